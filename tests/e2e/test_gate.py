"""Approvers, remembered grants and the audit log; and all that needs a real terminal."""

import fcntl
import json
import os
import select
import signal
import subprocess
import termios

import pytest

QUESTION = b"Run it?"


class Terminal:
    """A program with a pty as its controlling terminal."""

    def __init__(self, box, *argv, typed_ahead=b"", **options):
        self.master, slave = os.openpty()
        self.seen = b""
        self.type(typed_ahead)
        options = {"stdin": slave, "stdout": slave, "stderr": slave, **options}
        self.process = box.spawn(*argv, preexec_fn=lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0), **options)
        os.close(slave)

    def type(self, keys):
        os.write(self.master, keys)

    def read(self):
        assert select.select([self.master], [], [], 30)[0], self.seen
        try:
            chunk = os.read(self.master, 65536)
        except OSError:  # Linux reports the end as EIO.
            chunk = b""
        self.seen += chunk
        return chunk

    def expect(self, text, times=1):
        while self.seen.count(text) < times:
            assert self.read(), self.seen

    def finish(self):
        while self.read():
            pass
        status = self.process.wait(30)
        os.close(self.master)
        return status

    def answer(self, keys):
        self.expect(QUESTION)
        self.type(keys)
        return self.finish()


@pytest.fixture
def note(box):
    """A file outside the workspace that does not exist yet."""
    (box.home / "notes").mkdir()
    return box.home / "notes/today.txt"


def prompt(box, code, **options):
    return Terminal(box, box.binary, "run", "-c", code, **options)


def audit(box):
    return [json.loads(line) for line in (box.state / "audit.jsonl").read_text().splitlines()]


def remembered(box):
    return box.json("grants", "list", "--json")["remembered"]


@pytest.mark.parametrize("keys", [b"y\n", b" YES \n"])
def test_yes_runs_it_once(box, note, keys):
    terminal = prompt(box, f"echo hi > {note}")
    assert terminal.answer(keys) == 0
    assert f"write the file {note}".encode() in terminal.seen
    assert note.read_text() == "hi\n"
    assert box.run(f"echo again > {note}")["status"] == "declined"


@pytest.mark.parametrize("keys", [b"n\n", b"\n", b"yeah\n", b"\x04", b"y\x04\x04"])
def test_anything_else_is_no(box, note, keys):
    assert prompt(box, f"touch ran; echo hi > {note}").answer(keys) == 126
    assert not note.exists() and not (box.workspace / "ran").exists()


def test_ctrl_c_at_the_prompt_runs_nothing(box, note):
    assert prompt(box, f"echo hi > {note}").answer(b"\x03") == -signal.SIGINT
    assert not note.exists()


def test_what_was_typed_ahead_is_not_an_answer(box, note):
    assert prompt(box, f"echo hi > {note}", typed_ahead=b"y\n").answer(b"n\n") == 126
    assert not note.exists()


def test_the_prompt_leaves_piped_streams_to_the_code(box, note):
    with box.write("input", "y\npiped\n").open() as stdin, (box.home / "output").open("w") as stdout:
        assert prompt(box, f"tee {note}", stdin=stdin, stdout=stdout).answer(b"y\n") == 0
    assert note.read_text() == (box.home / "output").read_text() == "y\npiped\n"


def test_the_prompt_shows_hidden_characters_and_a_whole_directory(box, note):
    note.touch()
    terminal = prompt(box, f"rm {note}; echo '\x1b[1A\r\u202e'", env={**box.env, "NO_COLOR": "1"})
    terminal.answer(b"n\n")
    assert rb"\x1b[1A\r\u202e" in terminal.seen and b"\x1b" not in terminal.seen
    assert f"whole directory {note.parent}".encode() in terminal.seen


def test_two_runs_on_one_terminal_ask_in_turn(box, note):
    both = f'"$0" run -c "echo > {note}.1" | "$0" run -c "echo > {note}.2"'
    terminal = Terminal(box, "sh", "-c", both, box.binary)
    terminal.expect(QUESTION)
    first = "1" if f"{note}.1".encode() in terminal.seen else "2"
    terminal.type(b"y\n")
    terminal.expect(QUESTION, times=2)
    terminal.answer(b"n\n")
    assert os.listdir(note.parent) == [f"{note.name}.{first}"]


def test_always_lasts_until_it_is_revoked(box, note):
    assert prompt(box, f"echo hi > {note}").answer(b"a\n") == 0
    assert box.run(f"printf again > {note}")["status"] == "exited" and note.read_text() == "again"
    assert box.run(f"echo hi > {note}.other")["status"] == "declined"
    (elsewhere := box.home / "elsewhere").mkdir()
    assert box.run(f"echo hi > {note}", cwd=elsewhere)["status"] == "declined"

    [entry] = remembered(box)
    assert (entry["workspace"], entry["grants"]) == (str(box.workspace), [{"kind": "write-file", "target": str(note)}])
    assert box.stockade("grants", "list").stdout.startswith(entry["id"].encode())
    assert box.stockade("grants", "revoke", "unknown").returncode == 2
    assert box.stockade("grants", "revoke").returncode == 2
    assert box.stockade("grants", "revoke", entry["id"]).returncode == 0
    assert box.run(f"echo hi > {note}")["status"] == "declined"


def test_revoking_everything(box, note):
    prompt(box, f"echo > {note}.1; echo > {note}.2").answer(b"always\n")
    assert len(remembered(box)) == 2
    assert box.stockade("grants", "revoke", "--all").returncode == 0
    assert remembered(box) == []


def test_unparsed_code_cannot_be_remembered(box):
    terminal = prompt(box, "echo 'never closed")
    assert terminal.answer(b"a\n") == 126
    assert b"always" not in terminal.seen and remembered(box) == []


def test_damaged_grants_stop_only_what_needs_them(box, note):
    damaged = box.write(box.state / "grants.json", "{oops")
    result = box.run(f"echo hi > {note}", "--approve", "all")
    assert result["status"] == "error" and str(damaged) in result["error"]
    assert not note.exists() and damaged.read_text() == "{oops"
    assert box.run("true")["status"] == "exited"


@pytest.mark.parametrize("flags", [[], ["--approve", "none"], ["--approve", "tty"], ["--approve", "cmd:/missing"]])
def test_nobody_to_ask_means_no(box, note, flags):
    done = box.stockade("run", *flags, "-c", f"echo hi > {note}", stdin=b"y\n")
    assert (done.returncode, done.stdout) == (126, b"")
    assert b": ask: " in done.stderr and b"stockade: declined: " in done.stderr
    assert not note.exists()


@pytest.mark.parametrize(("exit_status", "status"), [(0, "exited"), (1, "declined")])
def test_a_program_gets_the_request_and_decides(box, note, exit_status, status):
    script = f"#!/bin/sh\ncat > ~/request.json\necho chatter\nexit {exit_status}\n"
    box.write(box.home / "my approver", script, mode=0o755)
    result = box.run(f"cat > {note}", "--approve", "cmd:~/my approver", stdin=b"for the code")
    assert result["status"] == status
    assert (note.read_text() == "for the code") if status == "exited" else not note.exists()

    request = json.loads((box.home / "request.json").read_text())
    assert (request["code"], request["check"]["verdict"]) == (f"cat > {note}", "ask")
    assert request["grants"] == [{"kind": "write-file", "target": str(note)}]


def test_a_denial_is_put_to_nobody(box):
    approver = box.write(box.home / "approver", "#!/bin/sh\ntouch ~/asked\n", mode=0o755)
    result = box.run("mkdir first; ls", *box.policy('[commands]\ndeny = ["ls"]'), "--approve", f"cmd:{approver}")
    assert (result["status"], result["process_status"]) == ("denied", 126)
    assert not (box.home / "asked").exists() and not os.listdir(box.workspace)


def test_the_audit_log_ties_results_to_decisions_without_secrets(box, note):
    box.env["API_TOKEN"] = "canary-7f3a91c2"
    box.run("echo canary-7f3a91c2; exit 3")
    box.run(f"DB_PASSWORD=canary-too echo > {note}")
    allowed, result, declined = audit(box)[:3]
    assert (allowed["outcome"], allowed["code"]) == ("allowed", "echo [redacted]; exit 3")
    assert (result["id"], result["status"], result["exit_code"]) == (allowed["id"], "exited", 3)
    assert declined["outcome"] == "declined" and declined["findings"]
    assert "canary" not in json.dumps(audit(box))


def test_concurrent_runs_keep_their_audit_lines_whole(box):
    runs = [box.spawn(box.binary, "run", "-c", f": {'x' * 9000}", stdin=subprocess.DEVNULL) for _ in range(8)]
    assert [run.wait(60) for run in runs] == [0] * 8
    assert len(audit(box)) == 16


def test_nothing_runs_without_an_audit_log(box):
    (box.state / "audit.jsonl").mkdir(parents=True)
    result = box.run("touch ran")
    assert result["status"] == "error" and "audit.jsonl" in result["error"]
    assert not (box.workspace / "ran").exists()


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(box, env, coloured):
    terminal = Terminal(box, box.binary, "check", "-c", "sudo true", env={**box.env, **env})
    assert terminal.finish() == 1
    assert (b"\x1b[" in terminal.seen) == coloured


def test_ctrl_c_ends_the_calling_script_too(box):
    script = '"$0" run -c "echo started; exec sleep 50"; echo "went on"'
    terminal = Terminal(box, "bash", "-c", script, box.binary)
    terminal.expect(b"started")
    terminal.type(b"\x03")
    assert terminal.finish() == -signal.SIGINT
    assert b"went on" not in terminal.seen


def test_code_that_handles_ctrl_c_keeps_its_status(box):
    terminal = prompt(box, "trap 'exit 5' INT; echo started; while :; do sleep 0.1; done")
    terminal.expect(b"started")
    terminal.type(b"\x03")
    assert terminal.finish() == 5
