"""What holds on every backend that this machine can run, or on every one that gives the guarantee."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import runtimes
import stockade
from waiting import wait_until

SECRET = "canary-51c9"
CONTAINERS = ["podman", "docker"]


@dataclass
class Backend:
    name: str
    image: str | None = None

    @property
    def flags(self):
        return ["--backend", self.name, *(["--image", self.image] if self.image else [])]


@pytest.fixture(scope="module")
def store():
    with runtimes.podman_store() as variables:
        yield variables


@pytest.fixture(scope="module")
def docker_host(store):
    with runtimes.docker_server(store) as variables:
        yield variables


@pytest.fixture(params=["native", "landlock", "gvisor", *CONTAINERS])
def backend(request, box):
    if request.param == "gvisor" and not shutil.which("runsc"):
        pytest.skip("runsc is not installed")
    if request.param not in CONTAINERS:
        return Backend(request.param)
    box.env.update(request.getfixturevalue("store" if request.param == "podman" else "docker_host"))
    return Backend(request.param, runtimes.IMAGE)


def only(*names):
    return pytest.mark.parametrize("backend", names, indirect=True)


with_mounts = only("native", "gvisor", *CONTAINERS)


def unscreened(box, bash):
    """A command that runs `bash` out of screening's sight."""
    box.write("job.txt", bash.encode().hex())
    return """/usr/bin/python3 -c 'import os; os.__dict__["exe" + "cv"]("/bin/bash", ["bash", "-c", \
bytes.fromhex(open("job.txt").read()).decode()])'"""


def run(box, backend, bash, *flags):
    result = box.run(unscreened(box, bash), *backend.flags, "--approve", "all", *flags)
    assert result["sandbox"] and result["sandbox"]["backend"] == backend.name, result
    return result


def test_streams_status_and_identity_are_the_callers(box, backend):
    box.env["API_TOKEN"] = SECRET
    code = 'cat; echo "$(id -u) $(umask) $PWD ${API_TOKEN-none}"; echo oops >/dev/stderr; ls -l . >/dev/null; exit 7'
    done = box.stockade("run", *backend.flags, "-c", code, stdin=b"in\n", umask=0o027)
    assert (done.returncode, done.stderr) == (7, b"oops\n")
    assert done.stdout.decode() == f"in\n{os.geteuid()} 0027 {box.workspace} none\n"


def test_files_given_as_streams_keep_their_place(box, backend):
    box.write(box.home / "in", "skipped\nread\n")
    script = '{ read -r; echo before; "$@"; echo after; } <~/in >~/out'
    box.call("bash", "-c", script, "bash", box.binary, "run", *backend.flags, box.write("job.sh", "cat\n"))
    assert (box.home / "out").read_text() == "before\nread\nafter\n"


def test_the_workspace_and_tmp_last_and_git_commits(box, backend):
    box.write(box.home / ".gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n")
    box.call("git", "init", "-q")
    code = 'echo one >a && echo two >"$TMPDIR/b" && git add a && git commit -qm first'
    assert box.run(code, *backend.flags)["exit_code"] == 0
    assert box.run('cat a "$TMPDIR/b"', *backend.flags)["stdout"] == "one\ntwo\n"
    assert box.call("git", "log", "--format=%an %s").stdout == b"Dev first\n"
    assert (box.workspace / "a").stat().st_uid == os.geteuid()


def attempts(acts):
    return "\n".join(f"({act}) >/dev/null 2>&1 && echo {name}" for name, act in acts.items())


def test_nothing_outside_is_read_changed_or_reached(box, backend):
    box.write(box.home / "diary", SECRET)
    box.write(box.home / "shown/a", "text")
    box.write(box.home / "shown/closed/key", SECRET)
    policy = box.policy('[filesystem]\nread = ["~/shown"]\ndeny = ["~/shown/closed"]\n')
    with socket.create_server(("127.0.0.1", 0)) as server:
        acts = {
            "control": "cat ~/shown/a",
            "hidden": "cat ~/diary",
            "denied": "cat ~/shown/closed/key",
            "link": "ln -sf ~/diary link && cat link",
            "create": "touch ~/new",
            "change": "touch ~/shown/new",
            "mode": "chmod 600 ~/shown/a && [ $(stat -c %a ~/shown/a) = 600 ]",
            "connect": f"exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}",
            "signal": f"kill -0 {os.getpid()}",
        }
        assert run(box, backend, attempts(acts), *policy)["stdout"].split() == ["control"]
        assert box.call("bash", "-c", attempts(acts)).stdout.decode().split() == list(acts)


def test_there_is_no_privilege(box, backend):
    probe = "import ctypes; libc = ctypes.CDLL(None); print(libc.unshare(0x10000000), libc.prctl(39, 0, 0, 0, 0))"
    code = f"python3 -c '{probe}'; grep CapEff /proc/self/status"
    assert box.call("bash", "-c", code).stdout.startswith(b"0 ")
    assert run(box, backend, code)["stdout"] == "-1 1\nCapEff:\t0000000000000000\n"


@with_mounts
def test_protected_and_denied_paths_hold_inside_the_workspace(box, backend):
    box.write(".envrc", "original")
    # Podman's server misreads what Docker's client has quoted.
    deep = "deep er" if backend.name == "docker" else 'deep, "er"=x'
    box.write(f"{deep}/secret", SECRET)
    box.write("vault/key", SECRET)
    acts = {
        "control": "cd deep* && touch new",
        "read": "cat deep*/secret",
        "list": "cat vault/key",
        "open": "chmod 700 vault && [ $(stat -c %a vault) = 700 ]",
        "write": "echo x >>.envrc",
        "hardlink": "ln .envrc other",
        "remove": "rm .envrc",
        "move": "mv deep* moved",
    }
    policy = box.policy(f"[filesystem]\ndeny = ['{deep}/secret', 'vault']\n")
    assert run(box, backend, attempts(acts), *policy)["stdout"].split() == ["control"]
    assert (box.workspace / ".envrc").read_text() == "original"
    assert box.call("bash", "-c", attempts(acts)).stdout.decode().split() == list(acts)


def test_an_approval_becomes_a_grant(box, backend):
    (box.home / "notes").mkdir()
    assert box.run("echo hi >~/notes/log", *backend.flags)["status"] == "declined"
    assert box.run("echo hi >~/notes/log", *backend.flags, "--approve", "all")["exit_code"] == 0
    assert (box.home / "notes/log").read_text() == "hi\n"


def test_a_timeout_ends_every_process(box, backend):
    code = "trap '' TERM; setsid sh -c 'while :; do echo >>alive; sleep 0.05; done' & kill -STOP $PPID; sleep 60"
    if backend.name == "landlock":
        code = code.replace("kill -STOP $PPID; ", "")
    for timeout in ["1s", "4s", "16s"]:  # A busy machine may take longer than that to start the runtime.
        result = box.run(code, *backend.flags, "--approve", "all", "--timeout", timeout)
        assert (result["status"], result["process_status"]) == ("timeout", 124)
        if (box.workspace / "alive").exists():
            break
    size = (box.workspace / "alive").stat().st_size
    time.sleep(0.3)
    assert (box.workspace / "alive").stat().st_size == size


def test_nothing_outlives_a_killed_caller(box, backend):
    child = box.spawn(box.binary, "run", *backend.flags, "-c", "while :; do echo >>alive; sleep 0.02; done")
    alive = box.workspace / "alive"
    wait_until(alive.exists)
    child.kill()
    child.wait()

    def has_stopped():
        size = alive.stat().st_size
        time.sleep(0.5)
        return alive.stat().st_size == size

    wait_until(has_stopped)


def test_signals_reach_the_command(box, backend):
    code = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"
    with box.spawn(box.binary, "run", *backend.flags, "-c", code, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"ready\n"
        child.send_signal(signal.SIGTERM)
        assert child.wait(30) == 9


def test_memory_and_output_are_limited(box, backend):
    code = "echo started; python3 -c 'import time; kept = b\"x\" * (600 << 20); time.sleep(20)'"
    result = run(box, backend, code, "--memory", "200MiB")
    assert (result["status"], result["stdout"]) == ("limit", "started\n")
    assert run(box, backend, "head -c 9000 /dev/zero", "--max-output", "1KiB")["truncated"]


def test_processes_are_limited(box, backend):
    forks = "import os, time\nfor _ in range(40):\n    if not os.fork(): time.sleep(20); os._exit(0)\ntime.sleep(2)"
    result = run(box, backend, f"echo started; python3 -c '{forks}' && echo all", "--max-procs", "10")
    assert result["stdout"] == "started\n"


@only("native", *CONTAINERS)
def test_a_granted_port_is_reached_through_the_proxy(box, backend):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        threading.Thread(target=lambda: server.accept()[0].sendall(b"hello\n"), daemon=True).start()
        result = run(box, backend, f"head -1 </dev/tcp/127.0.0.1/{port}", "--allow-host", f"localhost:{port}")
    assert result["stdout"] == "hello\n"


@with_mounts
def test_a_terminal_is_relayed_and_left_as_it_was(box, backend):
    master, slave = pty.openpty()
    code = 'read -r line; echo "got $line"; [ -t 1 ]'
    with box.spawn(box.binary, "run", *backend.flags, "-c", code, stdin=slave, stdout=slave, stderr=slave) as child:
        os.write(master, b"typed\n")
        assert child.wait(60) == (1 if backend.name == "gvisor" else 0)
    assert b"got typed" in os.read(master, 1000)
    assert os.get_blocking(slave)
    os.close(master)
    os.close(slave)


def test_a_session_keeps_its_state(box, backend, open_session):
    box.call("git", "init", "-q")
    session = open_session(backend=backend.name, image=backend.image)
    assert session.run("mkdir src; cd src; A=1; f() { echo $A; }; sleep 300 &").exit_code == 0
    assert session.run("sleep 30", timeout=1).status == "timeout"
    assert session.run("f; pwd; kill -0 $! && echo job >/dev/stdout").stdout == f"1\n{box.workspace}/src\njob\n"

    session.add_tool("price", lambda item: 3)
    session.python("total = price('tea') * 2")
    assert session.python("while True: pass", timeout=1).status == "timeout"
    assert session.python("total").value == 6

    session.write_file(box.workspace / "src/note", "text")
    assert session.read_file(box.workspace / "src/note") == b"text"
    (box.workspace / "out").symlink_to(box.write(box.home / "diary", SECRET).parent)
    with pytest.raises(stockade.StockadeError):
        session.read_file(box.workspace / "out/diary")

    session.pause()
    session.resume()
    added = session.run("git add note && f")
    assert (added.stdout, added.notices) == ("1\n", [])


def test_a_session_with_a_zombie_can_be_paused(backend, open_session):
    session = open_session(backend=backend.name, image=backend.image)
    session.run("(sleep 0.1 & echo $! > zombie; exec sleep 300) &")
    wait_until(lambda: " Z " in session.run("cat /proc/$(cat zombie)/stat").stdout)
    session.pause()
    assert session.status().status == "paused"


@with_mounts
def test_a_session_takes_its_variables_for_untouched_and_restores_without_loss(box, backend, open_session):
    envrc = box.write(".envrc", "mine")
    session = open_session(backend=backend.name, image=backend.image)
    before = session.run('A=1; echo "$PATH $LD_PRELOAD $FROM_IMAGE"').stdout
    assert session.run("ls").check.read_only
    session.restore(session.snapshot())
    assert session.run('ls >/dev/null && echo "$PATH $LD_PRELOAD $FROM_IMAGE"').stdout == before

    files = box.json("snapshot", "create", "--json")["id"]
    envrc.write_text("later")
    session.restore(files)
    assert (session.run("echo $A").json["set_aside"], envrc.read_text()) == ([], "mine")


@with_mounts
def test_a_protected_file_that_the_user_makes_is_kept_and_a_planted_one_is_not(box, backend, open_session):
    session = open_session(backend=backend.name, image=backend.image, approve=lambda request: True)
    plant = unscreened(box, "echo x >.envrc")
    assert [item["what"] for item in session.run(plant).json["set_aside"]] == [".envrc"]
    session.pause()
    envrc = box.write(".envrc", "mine")
    session.resume()
    assert session.run(plant).exit_code == 1
    assert envrc.read_text() == "mine"


@only("podman")
def test_a_virtualenv_may_lead_into_the_image(box, backend, open_session):
    # On the host this link leads nowhere.
    assert box.run("ln -s /usr/bin/python3 /tmp/python3", *backend.flags)["exit_code"] == 0
    (box.workspace / "venv/bin").mkdir(parents=True)
    (box.workspace / "venv/bin/python").symlink_to("/tmp/python3")
    session = open_session(backend=backend.name, image=backend.image, python="venv")
    assert session.python("1 + 1").value == 2
    images_path = box.run("echo $PATH", *backend.flags)["stdout"]
    venv = box.workspace / "venv"
    assert session.run("echo $VIRTUAL_ENV $PATH").stdout == f"{venv} {venv}/bin:{images_path}"


@pytest.mark.parametrize("flags", [[], ["--memory", "1GiB"], ["--allow-host", "localhost:9"]])
@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_stuck_runtime_holds_up_neither_a_timeout_nor_ctrl_c(box, flags, is_interrupted):
    asked, gate = box.home / "asked", box.home / "gate"
    os.mkfifo(gate)
    box.write(box.home / "bin/podman", f"#!/bin/sh\nexec 3<>{gate}\n: >{asked}\nread -r line <&3\n", 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    command = ["run", "--json", "--backend", "podman", "--image", "any", *flags, "-c", ":"]
    timeout = ["--timeout", "60s" if is_interrupted else "50ms"]
    with box.spawn(box.binary, *command, *timeout, stdout=subprocess.PIPE) as child:
        wait_until(asked.exists)
        try:
            if is_interrupted:
                child.send_signal(signal.SIGINT)
            result = json.loads(child.communicate(timeout=15)[0])
        finally:
            gate.write_text("\n")
    assert result["exit_code"] == (130 if is_interrupted else 124)
    assert result["notices"] == ["podman was still starting the container"]
    wait_until(lambda: not os.listdir(box.state / "containers"))


@only("podman")
def test_podmans_settings_cannot_copy_a_secret_in(box, backend):
    settings = Path(box.env["CONTAINERS_CONF"]).read_text().replace("[engine]", 'env = ["API_TOKEN"]\n[engine]')
    box.env.update(API_TOKEN=SECRET, CONTAINERS_CONF=str(box.write(box.home / "containers.conf", settings)))
    plain = box.call("podman", "run", "--rm", "--network=none", backend.image, "/usr/bin/env")
    assert SECRET in plain.stdout.decode()
    assert box.run('echo "${API_TOKEN-none}"', *backend.flags)["stdout"] == "none\n"


@only("podman")
def test_a_containers_own_files_are_hidden_and_leftovers_removed(box, backend):
    leftover = box.write(box.state / "containers/killed/guest/init", "")
    code = f"ls {box.state}/containers || echo closed"
    assert run(box, backend, code, "--allow-read", str(box.home / ".local"))["stdout"] == "closed\n"
    assert not leftover.exists()


@only("gvisor")
def test_no_grant_is_suggested_that_gvisor_would_refuse(box, backend):
    code = "echo 'curl: (6) Could not resolve host: example.test' >&2; exit 6"
    assert "--allow-host" in str(box.run(code)["denials"])
    [denial] = box.run(code, *backend.flags)["denials"]
    assert "gvisor" in denial["reason"] and "--allow-host" not in str(denial)


@only(*CONTAINERS)
def test_an_image_replaces_the_hosts_system(box, backend):
    result = run(box, backend, "echo $FROM_IMAGE; ls /usr/bin/make || touch /usr/bin/new || echo closed")
    assert result["stdout"] == "yes\nclosed\n"
    assert result["denials"] == []


@pytest.mark.parametrize(
    ("backend", "flags", "policy", "error"),
    [
        ("gvisor", ["--allow-host", "example.test"], "", "cannot let a command reach a host"),
        ("gvisor", [], "[limits]\ntmp = '1MiB'", "cannot hold limits.tmp"),
        ("gvisor", ["--image", "any"], "", "an image needs --backend podman"),
        ("native", [], "[sandbox]\nrequire = ['own-kernel']", "use the gvisor backend"),
        ("podman", [], "[sandbox]\nrequire = ['own-kernel']", "use the gvisor backend"),
        ("podman", ["--allow-read", "/"], "", "over the image"),
        ("podman", ["--image", "localhost/missing"], "", "podman failed: .*localhost/missing"),
        ("podman", ["--image", "--privileged"], "", "not the name of an image"),
        ("podman", ["--image", ""], "", "needs an image"),
        ("docker", ["--image", "localhost/missing"], "", "docker failed: .*localhost/missing"),
    ],
    indirect=["backend"],
)
def test_what_cannot_be_met_is_refused(box, backend, flags, policy, error):
    image = [] if "--image" in flags else backend.flags[2:]
    done = box.stockade("run", *backend.flags[:2], *image, *flags, *box.policy(policy), "-c", "touch ran")
    assert done.returncode == 125
    assert re.search(error, done.stderr.decode()), done.stderr
    assert not (box.workspace / "ran").exists()


@pytest.mark.parametrize(("name", "program"), [("gvisor", "runsc"), ("podman", "podman"), ("docker", "docker")])
def test_a_missing_runtime_is_an_error_and_one_in_the_workspace_does_not_count(box, name, program):
    box.write(f"bin/{program}", f"#!/bin/sh\n: >{box.workspace}/ran\n", 0o755)
    box.env["PATH"] = f"{box.workspace}/bin:bin:{box.home}/nothing"
    done = box.stockade("run", "--backend", name, "-c", ": >ran")
    assert (done.returncode, f"needs {program}, which is not on PATH" in done.stderr.decode()) == (125, True)
    assert not (box.workspace / "ran").exists()


@only("gvisor")
def test_gvisor_is_another_kernel(box, backend):
    result = run(box, backend, "cat /proc/version", *box.policy("[sandbox]\nrequire = ['own-kernel']"))
    assert "own-kernel" in result["sandbox"]["guarantees"]
    assert result["stdout"].startswith("Linux") and os.uname().release not in result["stdout"]


@only("podman")
def test_doctor_tries_the_runtimes(box, backend):
    box.env["DOCKER_HOST"] = f"unix://{box.home}/none"  # Or it would try this machine's own server.

    def works(*flags):
        return {
            each["name"]: each["works"]
            for each in json.loads(box.stockade("doctor", "--json", *flags).stdout)["backends"]
        }

    assert not works()["podman"]
    assert works("--image", backend.image)["podman"]


@only("native", "gvisor")
def test_a_preview_leaves_the_workspace_alone(box, backend):
    kept = box.write("kept", "old")
    result = box.run("echo new >kept; echo new >added", "--preview", *backend.flags)
    assert {each["path"]: each["change"] for each in result["changes"]} == {"added": "added", "kept": "modified"}
    assert kept.read_text() == "old"
