"""`stockade hook HOST --sandbox`: the rewritten line, its ticket, and the session behind it."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

import pytest
from waiting import wait_until


class Agent:
    """Plays a host: it asks the hook, then gives the rewritten line to a new bash."""

    def __init__(self, box, name="claude", session="one"):
        self.box, self.name, self.session = box, name, session
        self.cwd = box.workspace
        self.flags = []

    def send(self, **event):
        event = {"session_id": self.session, "cwd": str(self.cwd), "permission_mode": "default", **event}
        env = {**self.box.env, "CLAUDE_PROJECT_DIR": str(self.box.workspace)}
        done = self.box.stockade("hook", self.name, "--sandbox", *self.flags, stdin=json.dumps(event).encode(), env=env)
        assert done.returncode == 0, done
        return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})

    def tool(self, name, **arguments):
        return self.send(hook_event_name="PreToolUse", tool_name=name, tool_input=arguments)

    def line(self, code, **more):
        return self.tool("Bash", command=code, **more)["updatedInput"]["command"]

    def execute(self, line, **options):
        return self.box.call("bash", "-c", line, **{"cwd": self.cwd, **options})

    def run(self, code, **options):
        return self.execute(self.line(code), **options)

    def out(self, code, **options):
        done = self.run(code, **options)
        assert done.returncode == 0, done
        return done.stdout.decode().strip()

    def start(self, code, **more):
        """Returns once the code has printed a line."""
        process = self.box.spawn(
            "bash", "-c", self.line(code, **more), stdout=subprocess.PIPE, stdin=subprocess.DEVNULL
        )
        assert process.stdout.readline()
        return process

    def end(self):
        self.send(hook_event_name="SessionEnd")


@pytest.fixture
def claude(box):
    agent = Agent(box)
    yield agent
    agent.end()


@pytest.fixture
def codex(box):
    """Its hook has no end-of-session event, so the session ends when the box is removed."""
    return Agent(box, "codex")


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def tmp_name():
    path = Path(f"/tmp/stockade-test-{uuid.uuid4().hex}")
    yield path
    subprocess.run(["rm", "-rf", path], check=True)


def test_the_line_shows_the_code_and_passes_on_its_bytes_and_status(agent):
    code = "printf '%s\\n' \"it's\" 'é $HOME'\nprintf '\\377\\0' >&2; (exit 7)"
    line = agent.line(code)
    assert shlex.split(line)[1:3] + shlex.split(line)[4:] == ["run", "--ticket", "-c", code]
    done = agent.execute(line)
    assert (done.returncode, done.stdout, done.stderr) == (7, "it's\né $HOME\n".encode(), b"\xff\0")


def test_long_output_is_whole(agent):
    assert agent.out("seq 400000").split() == [str(n) for n in range(1, 400001)]


def test_the_code_is_confined_and_a_refusal_is_explained(agent, box):
    target = box.home / "outside.txt"
    box.write("Makefile", f"all:\n\techo x > {target}\n")
    done = agent.run("make -s")
    assert done.returncode != 0 and not target.exists() and b"stockade: refused to write" in done.stderr
    assert box.call("make", "-s").returncode == 0 and target.exists()


def test_a_lasting_shell_keeps_its_state_and_is_screened_with_it(claude, box):
    box.write("sub/a", "")
    claude.out("cd sub; X=1; undo() { echo fine; }")
    assert claude.out("echo $PWD $X; undo") == f"{box.workspace}/sub 1\nfine"
    claude.out("G='git reset --hard'")
    answer = claude.tool("Bash", command="$G")
    assert answer["permissionDecision"] == "ask" and "git.reset-hard" in answer["permissionDecisionReason"]
    other = Agent(box, session="two")
    assert other.out("echo $PWD ${X-unset}") == f"{box.workspace} unset"
    other.end()


def test_set_e_is_for_one_call(agent):
    assert agent.run("set -euo pipefail; false; echo not reached").stdout == b""
    assert agent.out("set -eu; echo one") == "one"
    assert agent.out("false; echo two$UNSET") == "two"


def test_the_shell_follows_a_host_that_has_moved(claude, box):
    box.write("a/f", ""), box.write("b/f", "")
    claude.out("cd a")
    claude.cwd = box.workspace / "b"
    assert claude.out("pwd") == str(claude.cwd)


def test_a_fresh_shell_starts_where_the_host_starts_it_and_has_its_stdin(codex, box):
    box.write("sub/a", "")
    codex.out("cd sub; export X=1")
    assert codex.out("echo $PWD ${X-unset}") == f"{box.workspace} unset"
    assert codex.out("ls; cat", cwd=box.workspace / "sub", stdin=b"typed") == "a\ntyped"


def test_a_server_outlives_its_call_and_its_process_group(agent, box):
    box.write("page.txt", "served")
    box.write(
        "get.py", "import urllib.request as u\nprint(u.urlopen('http://127.0.0.1:8123/page.txt').read().decode())"
    )
    with agent.start("python3 -m http.server -b 127.0.0.1 8123 & echo started") as process:
        process.stdout.read()
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: agent.run("python3 get.py").stdout.endswith(b"served\n"))
    assert agent.out("python3 get.py").endswith("served")


def test_killing_the_line_ends_the_code(agent, box):
    with agent.start("echo begun; timeout 600 sleep 601; touch after") as process:
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: agent.run("grep -qa '60[1]' /proc/[0-9]*/cmdline").returncode != 0)
    assert agent.out("echo alive").endswith("alive") and not (box.workspace / "after").exists()


def test_a_background_call_holds_up_no_other(agent):
    with agent.start("echo begun; until [ -e go ]; do sleep 0.05; done; echo done", run_in_background=True) as process:
        agent.out("touch go")
        assert process.stdout.read() == b"done\n" and process.wait() == 0


def test_a_call_that_is_left_running_holds_up_no_other(claude, box):
    box.write("sub/a", "")
    claude.out("X=1")
    with claude.start("X=2; echo begun; until [ -e go ]; do sleep 0.05; done") as process:
        assert claude.out("cd sub; echo $X") == "1"
        claude.out("touch ../go")
        assert process.wait() == 0
    assert claude.out("echo $X; ls") == "1\na"


def test_git_can_commit(agent, box):
    box.call("git", "init")
    agent.out("git -c user.name=a -c user.email=a@example.org commit --allow-empty -m first")
    assert b"first" in box.call("git", "log").stdout


def test_an_approval_opens_what_was_asked_for_one_call(claude, box):
    notes = box.write(box.home / "notes/log.txt", "")
    box.write("Makefile", f"all:\n\techo sneaked >> {notes}\n")
    answer = claude.tool("Bash", command=f"echo one >> {notes}")
    assert answer["permissionDecision"] == "ask"
    assert claude.execute(answer["updatedInput"]["command"]).returncode == 0
    assert claude.run("make -s").returncode != 0 and notes.read_text() == "one\n"
    (row,) = box.json("log", "--summary", "--json")["rules"]
    assert (row["asked"], row["approved"]) == (1, 1)


def test_a_ticket_works_once_for_its_own_bytes_and_not_for_long(claude, box):
    line = claude.line("echo x >> ran")
    assert [claude.execute(line).returncode for _ in range(2)] == [0, 125]
    assert claude.execute(claude.line("true").replace("-c true", "-c 'echo x >> ran'")).returncode == 125
    for forged in ["0" * 20, "../../audit.jsonl"]:
        assert box.stockade("run", "--ticket", forged, "-c", "echo x >> ran").returncode == 125
    assert claude.execute(claude.line("echo x >> ran") + " --allow-write ~").returncode == 125
    line = claude.line("echo x >> ran")
    os.utime(box.state / "hook/tickets" / shlex.split(line)[3], (0, 0))
    assert claude.execute(line).returncode == 125
    assert (box.workspace / "ran").read_text() == "x\n"


def test_a_declined_ticket_is_of_no_use_to_a_later_command(claude, box):
    notes = box.write(box.home / "notes/log.txt", "")
    shutil.copy(box.binary, box.workspace / "copy")
    declined = claude.line(f"echo one >> {notes}")
    box.write("Makefile", f"all:\n\t./copy {declined.split(' ', 1)[1]}\n")
    done = claude.run("make -s")
    assert b"ticket is unknown" in done.stderr
    claude.tool("Bash", command=declined)
    assert claude.execute(declined).returncode == 125 and notes.read_text() == ""


def test_a_line_that_meets_a_second_hook_is_screened_anew_and_runs(claude, box):
    assert claude.out(claude.line('echo "it\'s" $STOCKADE_SANDBOX')) == "it's 1"
    assert claude.tool("Bash", command=claude.line("git reset --hard"))["permissionDecision"] == "ask"


def test_codexs_workdir_opens_nothing(codex, box):
    other = box.write(box.home / "other/file", "").parent
    makefile = box.write("Makefile", f"all:\n\ttouch {other}/made\n")
    codex.cwd = other
    assert codex.run(f"make -sf {makefile}").returncode != 0 and not (other / "made").exists()
    codex.cwd = box.workspace
    assert codex.out("pwd") == str(box.workspace)
    assert box.call("make", "-s").returncode == 0 and (other / "made").exists()


def test_code_that_has_come_to_mean_something_else_is_declined(claude, box):
    notes = box.write(box.home / "notes/log.txt", "")
    box.write("job.sh", "true")
    line = claude.line("bash job.sh")
    box.write("job.sh", f"echo x >> {notes}")
    done = claude.execute(line)
    assert done.returncode == 126 and b"was not asked" in done.stderr and notes.read_text() == ""


def test_a_changed_policy_voids_tickets_and_keeps_the_directory(claude, box):
    box.write("sub/a", "")
    claude.flags = box.policy("")
    claude.out("cd sub")
    line = claude.line("touch ran")
    box.policy('[env]\nset = { NEW = "yes" }')
    assert claude.execute(line).returncode == 125
    done = claude.run("ls; echo $NEW")
    assert done.stdout == b"a\nyes\n" and b"the policy has changed" in done.stderr


def test_the_end_of_the_session_ends_its_jobs_and_tickets_whatever_the_policy(claude, box):
    line = claude.line("true")
    with claude.start("echo begun; sleep 600", run_in_background=True) as process:
        box.write("stockade.toml", "version = = 1")
        claude.end()
        assert process.wait(timeout=30) == 137
    (box.workspace / "stockade.toml").unlink(missing_ok=True)
    assert claude.execute(line).returncode == 125


def test_files_in_tmp_pass_between_the_hosts_tools_and_commands(claude, tmp_name):
    script = tmp_name / "job.txt"
    claude.tool("Write", file_path=str(script), content="from the host\n")
    tmp_name.mkdir()
    script.write_text("from the host\n")
    assert claude.out(f"cat {script}; echo more >> {script}; echo made > {tmp_name}/out.txt") == "from the host"
    assert script.read_text() == "from the host\nmore\n" and (tmp_name / "out.txt").read_text() == "made\n"
    claude.out(f"cd {tmp_name}; seq 3 | split -l 5")
    claude.tool("Read", file_path=f"{tmp_name}/xaa")
    assert (tmp_name / "xaa").read_text() == "1\n2\n3\n"
    claude.out(f"rm {script}")
    assert not script.exists()


def test_the_rest_of_tmp_is_neither_seen_nor_changed(claude, tmp_name):
    tmp_name.mkdir()
    secret = tmp_name / "other.txt"
    secret.write_text("another program's")
    claude.tool("Read", file_path=str(secret))
    claude.tool("Write", file_path=str(secret), content="declined, so never written")
    assert claude.run(f"cat {secret}").returncode == 1
    claude.out(f"mkdir {tmp_name}; echo x > {secret}; echo x > {tmp_name}/conftest.py")
    assert os.listdir(tmp_name) == ["other.txt"] and secret.read_text() == "another program's"


def test_no_link_in_the_sandboxs_tmp_is_followed(claude, box, tmp_name):
    private = box.write(box.home / "private/a.txt", "private")
    box.write("Makefile", f"all:\n\tln -s {private.parent} {tmp_name}\n")
    claude.out("make -s")
    claude.tool("Read", file_path=f"{tmp_name}/a.txt")
    assert not tmp_name.exists()
    claude.tool("Write", file_path=f"{tmp_name}/a.txt", content="new")
    box.write(tmp_name / "a.txt", "new")
    claude.out("true")
    assert private.read_text() == "private"
