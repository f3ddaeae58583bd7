"""Snapshots of sessions: restoring one, forking, and resuming in a later process."""

import os
import signal
import socket
from pathlib import Path

import pytest
from stockade import AsyncSession, Session
from test_interpreter import PYTHONS, value
from test_sdk import failure, program, servers, with_async_session
from waiting import wait_until

SHELL_STATE = r"""
mkdir -p src/deep && cd src && pushd deep >/dev/null
export MODE=test; plain=$'it\'s "two"\nlines $x \\ ~'; declare -A table=([a b]=1 ['$]']=~); list=(1 '' 3); unset list[0]
declare -ir limit=3; declare -n other=plain; unset LANG; set -- one 'two words'; umask 027
greet() { echo "hello $1"; }; export -f greet; alias ll='echo long'; set -o pipefail; shopt -s nullglob
trap 'echo signalled' USR1
"""
SHOW_SHELL = """
dirs -l; declare -p MODE plain table list limit other; echo "${LANG-unset}" "$#" "$2"; umask; bash -c 'greet you'; ll
shopt nullglob; shopt -o pipefail; trap -p USR1
"""

# What a cell defines, and what has to be true afterwards.
PYTHON_STATE = [
    ("import math, json as j; from collections import Counter as C", "math.floor(j.loads('1.5')) == C('a')['a']"),
    (
        "import urllib.parse, xml.dom.minidom",
        "urllib.parse.quote(' ') == '%20' and xml.dom.minidom.parseString('<a/>')",
    ),
    ("import random; from random import randint", "len({random.seed(1) or randint(0, 1 << 60) for _ in 'ab'}) == 1"),
    ("a = [1]; b = a; c = {'a': a}; a.append(c)", "a is b is c['a'] and a[1] is c"),
    ("rate = 2\ndef cost(n, extra=1, *, k=0):\n    return n * rate + extra + k", "(rate := 3) and cost(2) == 7"),
    (
        "def counter():\n    n = 0\n    def step():\n        nonlocal n\n        n += 1\n    return step, lambda: n\n"
        "step, count = counter(); step()",
        "step() or count() == 2",
    ),
    (
        "import functools\n@functools.lru_cache(None)\ndef fib(n):\n    return n < 2 or fib(n - 1) + fib(n - 2)",
        "fib(59) == 1548008755920",
    ),
    ("import contextlib\n@contextlib.contextmanager\ndef held():\n    yield 5", "held().gen.send(None) == 5"),
    (
        "class Base:\n    kinds = []\n    def __init_subclass__(cls, tag):\n        cls.kinds.append(tag)\n"
        "    def name(self):\n        return 'base'\n"
        "class Child(Base, tag='c'):\n    __slots__ = ('x',)\n"
        "    def name(self):\n        return super().name() + '!'\n"
        "    @property\n    def twice(self):\n        return self.x * 2\n"
        "    @classmethod\n    def make(cls):\n        return cls()\n"
        "    @staticmethod\n    def one():\n        return 1\n"
        "child = Child(); child.x = 4; method = child.name",
        "(type(child), method(), child.twice, child.make().one(), Base.kinds) == (Child, 'base!', 8, 1, ['c'])",
    ),
    (
        "import dataclasses, typing\nT = typing.TypeVar('T')\n@dataclasses.dataclass(frozen=True)\n"
        "class Box(typing.Generic[T]):\n    item: T\n    tags: tuple = dataclasses.field(default_factory=tuple)\n"
        "boxes = {Box(1)}",
        "Box[int](1) in boxes and dataclasses.asdict(Box(2)) == {'item': 2, 'tags': ()} and 'item=3' in repr(Box(3))",
    ),
    (
        "import enum\nclass Colour(enum.Enum):\n    RED = 1\nclass Size(str, enum.Enum):\n    BIG = 'big'\n"
        "class Bits(enum.IntFlag):\n    A = 1\n    B = 2\npicked = {Colour.RED: Size.BIG, 2: Bits.A | Bits.B}",
        "picked[Colour(1)] is Size('big') == 'big' and picked[2] == 3 and list(Colour) == [Colour['RED']]",
    ),
    (
        "class Point(typing.NamedTuple):\n    x: int\n    y: int = 2\nclass Row(typing.TypedDict):\n    n: int\n"
        "point = Point(1)",
        "point._replace(y=3) == Point(1, 3) and type(point) is Point and Row(n=1) == {'n': 1}",
    ),
    (
        "import abc\nclass Shape(abc.ABC):\n    @abc.abstractmethod\n    def area(self): ...\n"
        "class Square(Shape):\n    @functools.cached_property\n    def area(self):\n        return 4\n"
        "class Oops(ValueError): ...\noops = Oops('no')",
        "isinstance(Square(), Shape) and Square().area == 4 and oops.args == ('no',) and type(oops) is Oops",
    ),
    (
        "import collections, datetime, re\nseen = collections.defaultdict(lambda: 7); day = datetime.date(2020, 1, 2)\n"
        "word = re.compile('a+'); show = print",
        "seen[0] == 7 and day.day == 2 and word.match('aa') and show is print",
    ),
]


def out(session, code):
    result = session.run(code)
    assert result.ok, result
    return result.stdout


def git(box, *words, **options):
    done = box.call("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *words, **options)
    assert done.returncode == 0, done
    return done.stdout.decode()


@pytest.mark.parametrize("backend", ["auto", "landlock"])
def test_restore_brings_back_the_files_the_shell_and_tmp_and_can_be_undone(box, open_session, backend):
    session = open_session(backend=backend)
    out(session, SHELL_STATE + "echo old >file; mkdir $TMPDIR/bin; echo 'echo ran' >$TMPDIR/bin/tool")
    out(session, "chmod +x $TMPDIR/bin/tool; ln -s bin/tool $TMPDIR/link")
    shell = out(session, SHOW_SHELL)
    value(session, "n = 1")
    first = session.snapshot("first")
    assert first.notices == []

    out(session, "echo new >file; touch extra $TMPDIR/extra; rm $TMPDIR/bin/tool; cd ..; MODE=x; added=1; unalias ll")
    value(session, "n = m = 2")
    replaced = session.restore(first)
    assert replaced.notices == []
    result = session.run(SHOW_SHELL)
    assert (result.stdout, result.state_lost) == (shell, False)
    assert out(session, "cat file; ls . ; $TMPDIR/link; ls $TMPDIR; echo ${added-}") == "old\nfile\nran\nbin\nlink\n\n"
    assert value(session, "[n, 'm' in dir()]") == [1, False]

    session.restore(replaced)
    assert out(session, "cat deep/file; ls $TMPDIR/extra >/dev/null; echo $added") == "new\n1\n"
    assert value(session, "n + m") == 4
    assert b"first" in box.stockade("snapshot", "list").stdout


@pytest.mark.parametrize("python", PYTHONS)
def test_pythons_imports_values_functions_and_classes_are_kept(box, open_session, python):
    session = open_session(python=python, allow_import=["urllib.parse", "xml"])
    box.write("own.py", "class Thing: ...\n")
    value(session, "from own import Thing; thing = Thing(); del Thing")
    for code, _ in PYTHON_STATE:
        value(session, code)
    value(session, "from __future__ import annotations\ndef broken():\n    return 1 / 0")
    # Twice, since what has been restored has to be kept again.
    for _ in range(2):
        snapshot = session.snapshot()
        assert snapshot.notices == []
        assert session.restore(snapshot).notices == []
    for _, claim in PYTHON_STATE:
        assert value(session, f"bool({claim})"), claim
    assert value(session, "import own; x: Undefined = 1; type(thing) is own.Thing")
    assert "return 1 / 0" in session.python("broken()").stderr


def test_what_is_not_kept_is_named_and_the_session_goes_on(session):
    session.add_tool("price", lambda: 3)
    value(session, "import threading\nwith open('f', 'w') as file: ...\nlock = threading.Lock(); alias = price")
    value(session, "huge = bytes(65 << 20); small = [1]; holder = [small, lock]")
    value(session, "class Fussy:\n    def __reduce__(self):\n        return int, ('x',)\nfussy = Fussy()")
    out(
        session,
        "sleep 600 & mkfifo fifo /tmp/pipe; truncate -s 65M /tmp/huge; echo kept >/tmp/small; trap 'echo bye' EXIT",
    )
    snapshot = session.snapshot()
    names = [
        "`file`",
        "`lock`",
        "`holder`",
        "`alias`",
        "`huge`",
        "fifo",
        "/tmp/pipe",
        "/tmp/huge",
        "background",
        "EXIT trap",
    ]
    assert [name for name in names if name not in str(snapshot.notices)] == []
    assert "small" not in str(snapshot.notices)
    assert value(session, "len(huge)") == 65 << 20
    assert "Running" in out(session, "jobs")

    notices = str(session.restore(snapshot).notices)
    assert [name for name in [*names, "`fussy` could not be restored"] if name not in notices] == []
    assert value(session, "[small, price(), 'huge' in dir()]") == [[1], 3, False]
    # What no snapshot holds is not removed.
    assert out(session, "jobs; ls /tmp") == "huge\npipe\nsmall\n"


def test_a_tmp_in_memory_is_named(box, open_session):
    session = open_session(policy=box.policy('[limits]\ntmp = "8MiB"\n')[1])
    assert "limits.tmp" in str(session.snapshot().notices)


def test_processes_are_still_while_the_files_are_read(box, session):
    for number in range(300):
        box.write(f"m/{number}", "filler")
    out(session, "(for ((n = 1; ; n++)); do echo $n >>a; echo $n >>z; done) & until [[ -s z ]]; do :; done")
    session.restore(session.snapshot())
    first, last = (int((box.workspace / name).read_text().split()[-1]) for name in "az")
    assert first - last in (0, 1)


def test_screening_knows_what_was_restored(box, open_session):
    session = open_session()
    defining = "target=~/.ssh; wipe() { git reset --hard; }; alias root=sudo"
    assert session.run(defining, approve=lambda request: True).ok
    value(session, "from pathlib import Path as P; key = '~/.ssh/id_rsa'; keys = {'a': [P(key).expanduser()]}")
    value(session, "def show(path):\n    return P(path).expanduser().read_text()")
    cases = [("cat $target/id_rsa", "bash"), ("wipe", "bash"), ("root true", "bash"), ("show('notes')", "python")]
    cases += [("show(key)", "python"), ("keys['a'][0].read_text()", "python")]

    def verdicts(of):
        return [of.check(code, lang=lang).verdict for code, lang in cases]

    assert verdicts(session) == ["deny", "ask", "deny", "allow", "deny", "deny"]
    assert verdicts(open_session(snapshot=session.snapshot())) == verdicts(session)
    assert verdicts(open_session()).count("deny") == 0


def test_no_approval_or_given_variable_travels(box, open_session):
    note = box.write(box.home / "note", "private")
    ask = box.policy('[verdicts]\n"python.import" = "ask"\n')[1]
    session = open_session(approve=lambda request: True, policy=ask, env={"TOKEN": "secret"})
    assert value(session, f"import shutil\nfrom os import getcwd\nopen({str(note)!r}).read()") == "private"
    assert out(session, "x=$TOKEN; echo $x") == "secret\n"
    resumed = open_session(snapshot=session.snapshot(), policy=ask)
    assert "`shutil` could not be restored" in str(resumed.notices)
    assert "`getcwd` could not be restored" in str(resumed.notices)
    assert resumed.python(f"open({str(note)!r}).read()").status == "declined"
    assert out(resumed, "echo ${TOKEN-none} $x") == "none secret\n"
    with session.fork() as fork:
        assert fork.run(f"cat {note}", approve=lambda request: False).status == "declined"


@pytest.mark.parametrize("whole", [True, False])
def test_restored_protected_files_stay_and_are_protected(box, session, whole):
    git(box, "init", "-q")
    git(box, "config", "core.editor", "my-editor")
    envrc = box.write(".envrc", "mine")
    snapshot = session.snapshot() if whole else box.json("snapshot", "create", "--json")["id"]
    envrc.unlink()
    git(box, "config", "--unset", "core.editor")
    box.write("Makefile", "all:\n\techo planted >.envrc\n")
    assert not session.run("true").json["set_aside"]

    session.restore(snapshot)
    box.write("Makefile", "all:\n\techo planted >.envrc\n")
    result = session.run("make")
    assert (result.ok, result.json["set_aside"], session.close()) == (False, [], [])
    assert (envrc.read_text(), git(box, "config", "core.editor")) == ("mine", "my-editor\n")


def test_what_a_job_has_planted_is_in_no_snapshot(box, session):
    box.write("Makefile", "all:\n\tuntil test -e go; do sleep 0.01; done; echo planted >.envrc; touch planted\n")

    def plant():
        out(session, "rm -f go planted; make >/dev/null &")
        box.write("go", "")
        wait_until((box.workspace / "planted").exists)
        assert (box.workspace / ".envrc").exists()

    plant()
    snapshot = session.snapshot()
    assert [item["what"] for item in session.run("true").json["set_aside"]] == [".envrc"]
    plant()
    replaced = session.restore(snapshot)
    assert not (box.workspace / ".envrc").exists()
    session.restore(replaced)
    assert not (box.workspace / ".envrc").exists()


def test_a_snapshot_of_files_alone_leaves_the_rest_as_it_is(box, session):
    box.write("file", "old")
    snapshot = box.json("snapshot", "create", "--json")["id"]
    out(session, "echo new >file; x=1; sleep 600 &")
    value(session, "lazy = iter(lambda: 5, 0)")
    replaced = session.restore(snapshot)
    assert out(session, "cat file; echo $x; jobs -p | wc -l") == "old1\n1\n"
    assert value(session, "next(lazy)") == 5
    session.restore(replaced)
    assert out(session, "cat file") == "new\n"


def test_a_restore_may_remove_the_directory_that_the_session_was_opened_in(box, open_session):
    snapshot = open_session().snapshot()
    session = open_session(cwd=box.write("later/file", "").parent)
    assert session.restore(snapshot).notices == []
    assert out(session, "pwd; ls") == f"{box.workspace}\n"


def test_a_fork_has_the_state_and_shares_nothing(box, open_session):
    asked = []
    session = open_session(approve=lambda request: asked.append(request.workspace))
    session.add_tool("price", lambda: 3)
    out(session, "mkdir src; cd src; echo old | tee file >/tmp/file; PATH=$PWD/bin:$PATH; beside=${OLDPWD}2")
    value(session, "from pathlib import Path; here = Path.cwd(); name = str(here / 'file')")
    with session.fork() as fork:
        copy = fork.workspace
        assert (type(fork), fork.notices, Path(copy).name) == (Session, [], "project")
        assert (
            out(fork, "echo $PWD $OLDPWD ${PATH%%:*} $beside") == f"{copy}/src {copy} {copy}/src/bin {box.workspace}2\n"
        )
        assert value(fork, "[str(here), name, str(Path.cwd()), price()]") == [
            f"{copy}/src",
            f"{copy}/src/file",
            f"{copy}/src",
            3,
        ]
        assert out(fork, "cat file /tmp/file; echo new | tee file >/tmp/file") == "old\nold\n"
        assert (fork.run("git reset --hard").status, asked) == ("declined", [copy])
        assert not fork.run(f"make -C {box.workspace} --version").ok
        assert out(session, "cat file /tmp/file") == "old\nold\n"
        assert box.json("snapshot", "list", "--all", "--json")["snapshots"] == []

        session.restore(fork.snapshot())
        assert out(session, "pwd; cat file /tmp/file") == f"{box.workspace}/src\nnew\nnew\n"
        session.close()
        assert out(fork, "cat file") == "new\n"
    assert not Path(copy).parent.exists()
    assert servers() == []


def test_a_fork_has_the_policy_but_its_folder_is_not_trusted(box, open_session):
    note = box.write(box.home / "note", "shown\n")
    box.write("secret", "hidden")
    box.write("vendor/file", "")
    box.write("stockade.toml", f'version = 1\n[filesystem]\nread = ["{note}", "vendor"]\ndeny = ["secret"]\n')
    box.write("Makefile", "secret-file:\n\tgrep hidden secret\nvendor-file:\n\ttouch vendor/new\n")
    assert box.stockade("policy", "trust").returncode == 0
    copy = box.home / "forks/one"
    with open_session().fork(copy) as fork:
        assert out(fork, f"cat {note}") == "shown\n"
        assert [fork.run(f"make {name}-file").exit_code for name in ("secret", "vendor")] == [2, 2]
    assert box.call("make", "secret-file", "vendor-file", cwd=copy).returncode == 0
    assert open_session(workspace=copy).run(f"cat {note}").status == "declined"


def test_a_fork_uses_its_own_copy_of_a_virtualenv(box, open_session):
    assert box.call("/usr/bin/python3", "-m", "venv", "--without-pip", ".venv").returncode == 0
    with open_session(python=".venv", allow_import=["sys"]).fork() as fork:
        assert value(fork, "import sys; sys.prefix") == f"{fork.workspace}/.venv"
        assert out(fork, "command -v python") == f"{fork.workspace}/.venv/bin/python\n"


def test_a_fork_of_a_linked_worktree_gets_a_repository_of_its_own(box, open_session):
    git(box, "init", "-q")
    git(box, "commit", "-q", "--allow-empty", "-m", "first")
    linked = box.home / "linked"
    git(box, "worktree", "add", "-q", "-b", "topic", linked)
    session = open_session(workspace=linked)
    out(session, "touch staged; git add staged")
    assert "outside the workspace" in str(session.snapshot().notices)
    with session.fork() as fork:
        assert out(fork, "git status -sb") == "## topic\nA  staged\n"
        out(fork, "git -c user.name=Dev -c user.email=dev@example.com commit -qm second")
        assert out(fork, "git log --format=%s") == "second\nfirst\n"
    assert out(session, "git log --format=%s; git status -s") == "first\nA  staged\n"


def test_a_later_process_resumes_and_overwrites_nothing(box, open_session):
    earlier = program(
        box,
        """
        import time, stockade
        session = stockade.Session(".")
        session.run("mkdir src; cd src; echo old | tee file >/tmp/file; x=1")
        session.python("def twice(n): return n * 2")
        fork = session.fork()
        print(session.snapshot(), fork.workspace, flush=True)
        time.sleep(600)
        """,
    )
    snapshot, abandoned = earlier.stdout.readline().split()
    os.kill(int(box.call("pgrep", "-P", earlier.pid).stdout), signal.SIGKILL)
    earlier.kill()
    earlier.communicate()
    box.write("src/file", "edited\n")

    here = open_session(snapshot=snapshot)
    assert "not empty" in here.notices[0]
    assert out(here, "echo $x; cat file") == "1\nedited\n"
    assert value(here, "twice(4)") == 8

    assert Path(abandoned).exists()
    wait_until(lambda: here.fork().close() == [] and not Path(abandoned).exists())


def test_an_exported_snapshot_resumes_under_another_home(box, open_session):
    box.write("stockade.toml", 'version = 1\n[commands]\ndeny = ["date"]\n')
    session = open_session()
    out(session, "mkdir src; cd src; echo old | tee file >/tmp/file")
    value(session, "n = 5")
    archive = box.home / "session.tar.zst"
    assert box.stockade("snapshot", "export", session.snapshot(), archive).returncode == 0

    box.env["HOME"] = str(box.write(box.home / "other/.profile", "").parent)
    snapshot = box.json("snapshot", "import", "--json", archive, "-w", box.home / "other/moved")["id"]
    resumed = open_session(workspace=box.home / "other/moved", snapshot=snapshot)
    assert [notice.split(" came from")[0] for notice in resumed.notices] == ["stockade.toml"]
    assert out(resumed, "pwd; echo ~; cat file /tmp/file") == f"{resumed.workspace}/src\n{box.env['HOME']}\nold\nold\n"
    assert (value(resumed, "n"), resumed.run("date").status) == (5, "denied")


def test_links_in_tmp_are_kept_as_links_and_never_followed(box, session):
    outside = box.write(box.home / "outside/file", "mine")
    out(session, "mkdir /tmp/folder; echo inside >/tmp/folder/file")
    snapshot = session.snapshot()
    out(session, f"rm -r /tmp/folder; ln -s {outside.parent} /tmp/folder")
    replaced = session.restore(snapshot)
    assert out(session, "cat /tmp/folder/file") == "inside\n"
    session.restore(replaced)
    assert (out(session, "readlink /tmp/folder"), outside.read_text()) == (f"{outside.parent}\n", "mine")


def test_a_workspace_under_tmp_is_no_part_of_tmp(open_session, tmp_path):
    session, neighbour = open_session(workspace=tmp_path), open_session(workspace=tmp_path)
    out(session, "echo old >file")
    snapshot = session.snapshot()
    out(session, "echo new >file")
    assert session.restore(snapshot).notices == []
    assert out(session, "cat file") == out(neighbour, f"cat {tmp_path}/file") == "old\n"
    with session.fork() as fork:
        assert not fork.run(f"test -e {tmp_path}").ok


def test_bad_requests_change_nothing(box, open_session):
    session = open_session()
    out(session, "x=1; touch file; sleep 600 &")
    assert "nonsense" in str(failure(session.restore, "nonsense"))
    assert "snapshot list" in str(failure(session.restore, "a\0" * 100_000))[:200]
    assert "nonsense" in str(failure(open_session, workspace=box.home / "new", snapshot="nonsense"))
    assert "outside" in str(failure(session.fork, box.workspace / "inner"))
    assert "empty" in str(failure(session.fork, box.write(box.home / "full/file", "").parent))
    assert "empty" in str(failure(session.fork, ""))
    assert "stockade's own" in str(failure(session.fork, box.state / "fork"))
    assert "workspace" in str(failure(open_session(workspace=None, cwd=box.home).snapshot))
    session.pause()
    assert "paused" in str(failure(session.snapshot))
    session.resume()
    assert out(session, "echo $x; ls; jobs -p | wc -l") == "1\nfile\n1\n"
    assert not (box.home / "new").exists()


def test_a_published_port_and_a_lease_outlast_a_restore(session):
    port = session.publish(8000)
    with session.lease():
        session.restore(session.snapshot())
        session.fork().close()
    server = session.start("/usr/bin/python3 -u -m http.server 8000 --bind 127.0.0.1")
    wait_until(lambda: "Serving" in server.read(1).stdout)
    with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
        client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.0 200"


def test_asyncio(box):
    async def scenario(session):
        await session.run("x=1; echo old >file")
        await session.python("n = 1")
        snapshot = await session.snapshot()
        async with await session.fork() as fork:
            assert type(fork) is AsyncSession
            assert (await fork.python("n += 1; n")).value == 2
        await session.run("x=2; echo new >file")
        replaced = await session.restore(snapshot)
        assert (await session.run("echo $x; cat file")).stdout == "1\nold\n"
        async with AsyncSession(box.home / "resumed", snapshot=replaced) as resumed:
            assert (await resumed.run("echo $x; cat file")).stdout == "2\nnew\n"

    with_async_session(box, scenario)
