"""Failures that the sandbox causes name their grant, and other failures get no note."""

import shlex
import socket
import tempfile

import pytest


def job(box, python):
    """A command that runs this Python where screening does not read it."""
    box.write("job.py", python)
    return "python3 -m job"


def only_denial(result):
    assert result["exit_code"] != 0, result
    (denial,) = result["denials"]
    return denial


@pytest.mark.parametrize(
    ("python", "kind", "grant"),
    [
        ("open('{home}/notes/old.txt').read()", "read", "--allow-read {home}/notes/old.txt"),
        ("open('{home}/notes/old.txt', 'a')", "write", "--allow-write {home}/notes/old.txt"),
        ("open('{home}/notes/new file.txt', 'w')", "write", "--allow-write {home}/notes"),
        ("import os; os.execlp('cat', 'cat', '../notes/old.txt')", "read", "--allow-read {home}/notes/old.txt"),
        ("import os; os.execlp('touch', 'touch', '.git/marker')", "write", "--allow-write {home}/project/.git"),
        ("import os; os.execlp('cp', 'cp', 'job.py', '../notes/')", "write", "--allow-write {home}/notes"),
        ("import os; os.execlp('rm', 'rm', '../notes/old.txt')", "write", "--allow-write {home}/notes"),
    ],
)
def test_the_named_grant_lets_the_run_succeed(box, python, kind, grant):
    box.write(box.home / "notes/old.txt", "old")
    box.call("git", "init", "-q", check=True)
    command = job(box, python.format(home=box.home))
    denial = only_denial(box.run(command))
    assert (denial["kind"], denial["grant"]) == (kind, grant.format(home=box.home))
    assert box.run(command, *shlex.split(denial["grant"]))["exit_code"] == 0


@pytest.mark.parametrize(
    "python",
    [
        "open('missing.txt')",
        "exit('npm error ERESOLVE could not resolve')",
        "open('{home}/notes/missing.txt').read()",
        "open('{home}/nowhere/new.txt', 'w')",
        "import os; os.execlp('rm', 'rm', '../notes/missing.txt')",
        "import os; os.execlp('bash', 'bash', '../notes/missing.sh')",
        "import os; os.execlp('git', 'git', '-C', '../notes/missing', 'status')",
        "exit('cc1: fatal error: ../notes/missing.c: No such file or directory')",
        "import os; os.execlp('bash', 'bash', '-c', '/etc/passwd')",
        "open('/usr/share/no-such-file')",
        "open('/tmp/no-such-file')",
        "print('cat: {home}/notes/old.txt: No such file or directory')",
        "import socket; socket.create_connection(('127.0.0.1', 1))",
    ],
)
def test_an_ordinary_failure_and_a_success_get_no_note(box, python):
    box.write(box.home / "notes/old.txt", "old")
    assert box.run(job(box, python.format(home=box.home)))["denials"] == []


@pytest.mark.parametrize(
    "python", ["open('{home}/.ssh/id_rsa').read()", "open('.envrc', 'w')", "open('secrets/key').read()"]
)
def test_no_grant_is_offered_for_what_is_closed_on_purpose(box, python):
    for path in (box.home / ".ssh/id_rsa", ".envrc", "secrets/key"):
        box.write(path, "")
    result = box.run(job(box, python.format(home=box.home)), *box.policy('[filesystem]\ndeny = ["secrets"]'))
    assert only_denial(result)["grant"] == ""


def test_a_folder_in_the_hosts_tmp_names_its_grant(box):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        command = job(box, f"open('{folder}/new.txt', 'w')")
        assert only_denial(box.run(command))["grant"] == f"--allow-write {folder}"
        assert box.run(command, "--allow-write", folder)["exit_code"] == 0


def test_a_removal_does_not_name_a_folder_that_is_writable_already(box):
    box.call("git", "init", "-q", check=True)
    command = job(box, "exit('rmdir: failed to remove `.git`: Device or resource busy')")
    assert only_denial(box.run(command))["grant"] == f"--allow-write {box.workspace}/.git"


def test_read_only_mode_names_the_mode(box):
    assert only_denial(box.run(job(box, "open('a', 'w')"), "--mode", "read-only"))["grant"] == "--mode workspace-write"


def test_a_host_and_a_local_port_name_their_grants(box):
    box.write("Makefile", "all:\n\tcurl -sS http://api.test/\n")
    assert only_denial(box.run("make"))["grant"] == "--allow-host api.test"
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert only_denial(box.run(f"curl -sS 127.0.0.1:{port}"))["grant"] == f"--allow-host localhost:{port}"


def test_the_note_follows_the_error_on_stderr(box):
    path = box.write(box.home / "notes/old.txt", "old")
    lines = box.stockade("run", "-c", job(box, f"open('{path}').read()")).stderr.decode().splitlines()
    assert "FileNotFoundError" in lines[-2]
    assert lines[-1].startswith(f"stockade: refused to read {path}") and lines[-1].endswith(f"--allow-read {path}")


@pytest.mark.parametrize(
    "policy",
    [
        None,
        "version = 1",
        "version = 1\r\n# mine\r\n[filesystem]\r\ndeny = ['x']\r\n",
        'version = 1\n[filesystem]\nread = ["docs"]  # mine\nwrite = [\n  "out",\n]\n[limits]\ntimeout = "1m"\n',
    ],
)
def test_learn_gives_a_diff_that_applies_and_lets_the_runs_succeed(box, policy):
    if policy is not None:
        box.write("stockade.toml", policy)
    source = box.write(box.home / 'data/a "b".csv', "1")
    (box.home / "reports").mkdir()
    programs = [f"open({str(source)!r}).read()", f"open('{box.home}/reports/new.txt', 'w')"]
    assert all(box.run(job(box, python))["denials"] for python in programs)
    (box.home / "other").mkdir()
    assert box.stockade("policy", "learn", "-w", box.home / "other").stdout == b""

    diff = box.stockade("policy", "learn").stdout
    assert b'"~/reports",  # refused in 1 run' in diff
    box.call("git", "apply", stdin=diff, check=True)
    box.stockade("policy", "trust", check=True)
    assert [box.run(job(box, python))["exit_code"] for python in programs] == [0, 0]
    assert box.stockade("policy", "learn").stdout == b""


@pytest.mark.parametrize(
    ("entry", "is_learned"),
    [("a.api.test", False), ("*.api.test", False), ("*.api.test:80", False), ("*.api.test:1", True)],
)
def test_learn_leaves_out_a_host_that_is_granted_by_now(box, entry, is_learned):
    box.write("Makefile", "all:\n\tcurl -fsS http://a.api.test/\n")
    assert only_denial(box.run("make", "--allow-host", "other.test"))["target"] == "a.api.test:80"
    diff = box.stockade("policy", "learn", *box.policy(f'[network]\nallow = ["{entry}"]\n'), check=True).stdout
    assert (b"a.api.test:80" in diff) == is_learned
