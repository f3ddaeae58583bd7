"""Interactive programs, typed at through a real pty on which an interactive bash plays the user's shell."""

import fcntl
import os
import select
import shutil
import struct
import termios
import time

import pytest
from waiting import wait_until

PROMPT = "outer> "


class User:
    def __init__(self, box, backend):
        self.keyboard, self.terminal = os.openpty()
        self.resize(24, 80)
        self.unread = ""
        self.run = f"{box.binary} run --approve all --backend {backend}"
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.terminal)
        env = {**box.env, "PS1": PROMPT, "TERM": "xterm"}
        # Without a line editor the shell leaves the modes alone, so any change is stockade's.
        self.shell = box.spawn("bash", "--norc", "--noediting", "-i", env=env, preexec_fn=self.log_in, **streams)
        self.sees(PROMPT)

    @staticmethod
    def log_in():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    def resize(self, rows, columns):
        fcntl.ioctl(self.keyboard, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def types(self, keys):
        os.write(self.keyboard, keys.encode())

    def sees(self, text):
        """Waits for `text`, and returns what came before it."""
        while text not in self.unread:
            assert select.select([self.keyboard], [], [], 20)[0], f"{text!r} is not in {self.unread!r}"
            self.unread += os.read(self.keyboard, 65536).decode(errors="replace")
        before, _, self.unread = self.unread.partition(text)
        return before

    def enters(self, line):
        self.types(line + "\r")
        self.sees(line + "\r\n")

    def starts(self, code, rest=""):
        self.enters(f"{self.run} -c '{code}' {rest}")

    def modes(self):
        return termios.tcgetattr(self.terminal)

    def is_raw(self):
        return not self.modes()[3] & termios.ISIG

    def close(self):
        os.close(self.keyboard)
        os.close(self.terminal)
        self.shell.wait(20)


@pytest.fixture(params=["native", "landlock"])
def user(box, request):
    user = User(box, request.param)
    yield user
    user.close()


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def test_lines_are_echoed_once_and_output_is_unchanged(user):
    user.starts("test -t 0 -a -t 1 -a -t 2 && echo ready; cat; echo end")
    user.sees("ready\r\n")
    user.types("mistake\x15one\r")
    user.sees("one\r\n")
    assert user.sees("\r\n") == "one"
    user.types("\x04")
    assert user.sees(PROMPT) == "end\r\n"


def test_the_users_terminal_is_out_of_reach(user, box):
    real = os.fstat(user.terminal)
    box.write(
        "probe.py",
        f"""import os
def is_real(fd):
    try: return (os.fstat(fd).st_dev, os.fstat(fd).st_rdev) == {(real.st_dev, real.st_rdev)}
    except OSError: return False
try: os.open({os.ttyname(user.terminal)!r}, os.O_RDWR | os.O_NOCTTY)
except OSError: pass
print('reached', any(map(is_real, range(64))))
""",
    )
    box.write("Makefile", "all:\n\t@/usr/bin/python3 probe.py\n")
    user.enters("make")
    user.sees("reached True")
    user.starts("make")
    user.sees("reached False")


def test_the_command_cannot_type(user, box):
    box.write(
        "type.py", "import fcntl, termios\nfor b in b'touch typed\\n': fcntl.ioctl(0, termios.TIOCSTI, bytes([b]))"
    )
    box.write("Makefile", "all:\n\t@/usr/bin/python3 type.py\n")
    user.enters("make")
    if "Error" in user.sees(PROMPT):
        pytest.skip("this kernel lets this user type into no terminal")
    user.sees(PROMPT)
    (box.workspace / "typed").unlink()
    user.starts("make")
    assert "PermissionError" in user.sees(PROMPT)
    user.enters("true")
    user.sees(PROMPT)
    assert not (box.workspace / "typed").exists()


def test_a_password_is_asked_on_dev_tty_and_not_shown(user):
    user.enters(f"echo piped | {user.run} -c 'read -sp word: w </dev/tty; echo ${{#w}} $(cat)'")
    user.sees("word:")
    user.types("hunter2\r")
    assert user.sees(PROMPT) == "7 piped\r\n"


def test_type_ahead_is_left_for_the_shell(user):
    user.starts("echo ready; read first; sleep 0.3; echo got $first")
    user.sees("ready")
    user.types("one\recho $((6 * 7))\r")
    user.sees("got one")
    user.sees("42")


@pytest.mark.parametrize(
    "wait",
    [
        "select.select([0], [], [])",
        "p = select.poll(); p.register(0, select.POLLIN); p.poll()",
        "p = select.epoll(); p.register(0, select.EPOLLIN); p.poll()",
    ],
    ids=["select", "poll", "epoll"],
)
def test_a_program_that_polls_gets_its_line(user, box, wait):
    box.write("wait.py", f"import select; print('ready'); {wait}; print(input().upper())")
    user.starts("/usr/bin/python3 wait.py")
    user.sees("ready")
    user.types("line\r")
    user.sees("LINE")


def test_a_second_enter_reaches_a_program_that_only_glances(user):
    user.starts("echo ready; until read -t 0; do sleep 0.05; done; read line; echo got $line")
    user.sees("ready")
    user.types("it\r")
    time.sleep(0.5)
    user.types("\r")
    user.sees("got it")


def test_the_size_follows(user):
    user.starts('trap "stty size; exit" WINCH; stty size; while :; do sleep 0.05; done')
    user.sees("24 80")
    user.resize(40, 100)
    user.sees("40 100")


@pytest.mark.parametrize("prelude", ["", "stty -echo;"], ids=["cooked", "raw"])
def test_a_job_is_suspended_resumed_and_interrupted(user, prelude):
    before = user.modes()
    user.starts(f"{prelude} echo ready; exec sed s/^/got-/")
    user.sees("ready")
    user.types("\x1a")
    user.sees("Stopped")
    user.sees(PROMPT)
    assert user.modes() == before
    user.enters("fg")
    wait_until(lambda: user.is_raw() == bool(prelude))
    user.types("more\r")
    user.sees("got-more")
    user.types("\x03")
    user.sees(PROMPT)
    user.enters("echo $?")
    user.sees("130")
    assert user.modes() == before


@pytest.mark.parametrize("ending", ["exit 3", "kill -9 $$", "sleep 30"])
def test_modes_are_restored_however_it_ends(user, ending):
    before = user.modes()
    user.starts(f"stty raw -echo; echo ready; head -c 1; {ending}", "--timeout 2s")
    user.sees("ready")
    assert user.is_raw()
    user.types("x")
    user.sees(PROMPT)
    assert user.modes() == before


def test_a_background_job_takes_no_keys_and_sets_no_modes(user):
    before = user.modes()
    user.starts("stty -icanon; echo ready; head -c 3 | tr a-z A-Z", "&")
    user.sees("ready")
    user.enters("echo $((6 * 7))")
    user.sees("42")
    assert user.modes() == before
    user.enters("fg")
    wait_until(user.is_raw)
    user.types("abc")
    user.sees("ABC")


def test_a_shell_inside_has_job_control(user):
    user.starts('PS1="inner"">" exec bash --norc -i')
    user.sees("inner>")
    user.types("sh -c 'echo $((6 * 7)); exec sleep 30'\r")
    user.sees("42")
    user.types("\x1a")
    user.sees("Stopped")
    user.sees("inner>")
    user.types("kill -9 %1; wait; exit\rexit\r")
    user.sees(PROMPT)


def test_output_to_a_terminal_is_limited_too(user):
    user.starts("test -t 1 && seq 100000", "--max-output 1KiB")
    shown = user.sees(PROMPT)
    assert shown.startswith("1\r\n2\r\n")
    assert "\r\n100000\r\n" in shown
    assert len(shown) < 2000


def test_all_of_a_flood_arrives(user):
    user.starts("seq 50000")
    assert user.sees(PROMPT) == "".join(f"{number}\r\n" for number in range(1, 50001))


@needs("less")
def test_a_pager_outside_gets_its_keys(user):
    before = user.modes()
    user.starts("seq 1000 1100; until test -e done; do sleep 0.05; done", "| { less; touch done; }")
    user.sees("1022")
    user.types(" ")
    user.sees("1045")
    user.types("q")
    user.sees(PROMPT)
    assert user.modes() == before


@needs("vim")
def test_vim_edits_a_file(user, box):
    user.starts("vim -u NONE note")
    user.sees("[New")
    user.types("ihello\x1b:wq\r")
    user.sees(PROMPT)
    assert (box.workspace / "note").read_text() == "hello\n"
