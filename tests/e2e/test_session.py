"""A session's shell: what lasts, what it survives, siblings, the guard, and the session's life."""

import asyncio
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import stockade
from waiting import wait_until

STATE = "mkdir -p sub && cd sub && export A=1 && declare b=2 && f() { echo 3; } && alias g='echo 4'"
SHOW = 'echo "${PWD##*/} $A $b $(f)"; g'
SHOWN = "sub 1 2 3\n4\n"
COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"


def out(session, code):
    result = session.run(code, timeout=20)
    assert result.ok, result
    return result.stdout


def set_aside(result):
    return [item["what"] for item in result.json.get("set_aside", ())]


def processes_named(name):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_bytes().startswith(name.encode()):
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


@pytest.fixture
def lenient(open_session):
    return open_session(approve=lambda request: True)


def test_state_lasts(box, session):
    out(session, STATE + "; shopt -s nullglob; echo kept >/tmp/note; exec 3>log; sleep 60 &")
    assert out(session, SHOW) == SHOWN
    assert out(session, "echo no*match; cat /tmp/note; echo x >&3; cat log; kill %1") == "\nkept\nx\n"
    assert session.run("(exit 7)").cwd == str(box.workspace / "sub")
    assert out(session, "echo $?") == "7\n"
    assert session.run("true\nnonesuch").stderr == "bash: line 2: nonesuch: command not found\n"


def test_the_screened_bytes_run(session):
    text = "it's \\x41 é \x7f $HOME `a`\n" * 2000
    assert out(session, f"cat <<'E'\n{text}E") == text
    out(session, "tool=sudo")
    assert session.run("$tool id").status == "denied"


@pytest.mark.parametrize("definition, call", [("{0}=sudo", "${0} id"), ('{0}() {{ "$@"; }}', "{0} sudo id")])
@pytest.mark.parametrize("name", ["__stockade", "BASH_STOCKADE_FD"])
def test_no_name_is_hidden_from_screening(lenient, name, definition, call):
    out(lenient, definition.format(name))
    assert lenient.check(call.format(name)).verdict != "allow"


MISTAKES = {
    "exit 3": ("exited", 3),
    "cat": ("exited", 0),
    "echo 'unclosed": ("exited", 2),
    "echo $(": ("exited", None),
    "break": ("exited", 0),
    "exec >/dev/null 2>&1 </dev/zero": ("exited", 0),
    "exec true": ("exited", 0),
    "set -e; false; echo no": ("exited", 1),
    "set -e; false && true": ("exited", 1),
    "set -u; echo $nonesuch": ("exited", None),
    "set -xv": ("exited", 0),
    "set -n": ("exited", 0),
    "set -o posix": ("exited", 0),
    "IFS=0123456789; TMOUT=1": ("exited", None),
    "trap 'echo x >&2' DEBUG ERR EXIT": ("exited", 0),
    "kill $$": ("signaled", 143),
    "read() { :; }; eval() { :; }; declare() { :; }; printf() { :; }": ("exited", 0),
    "builtin() { :; }": ("exited", 0),
    'for n in {3..50}; do eval "exec $n>&-"; done': ("exited", None),
    "for n in {3..50}; do echo junk >&$n; done 2>/dev/null": ("exited", None),
    "rmdir ../sub": ("exited", 0),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_it_survives(lenient, mistake):
    out(lenient, STATE + "; sleep 60 & job=$!")
    result = lenient.run(mistake, timeout=20)
    status, exit_code = MISTAKES[mistake]
    assert result.status == status and exit_code in (None, result.exit_code), result
    assert out(lenient, 'kill -0 "$job"; ' + SHOW) == SHOWN


@pytest.mark.parametrize("ending", ["exit 3", "set -euo pipefail; (exit 3)", "set -x; for n in 1; do exit 3; done"])
@pytest.mark.parametrize("work", ["true", "git init -q"], ids=["at home", "in a sibling"])
def test_the_state_outlasts_the_shell(session, work, ending):
    result = session.run(f"{work}; {STATE}; {ending}; echo no")
    assert (result.exit_code, result.stdout) == (3, "") and "stockade" not in result.stderr
    assert out(session, SHOW) == SHOWN


@pytest.mark.parametrize("ending", ["h() { local A=local; exit 3; }; h", "trap 'true' EXIT; A=2; exit 3"])
def test_a_state_that_could_not_be_kept_is_reported(session, ending):
    out(session, STATE)
    assert "from before this one" in session.run(ending).notices[0]
    assert out(session, SHOW) == SHOWN


def test_a_job_that_is_killed_as_it_starts_leaves_the_state_alone(session):
    for _ in range(30):
        out(session, "sleep 1 & kill $!; wait $!; true")


@pytest.mark.parametrize("work", ["true", "git init -q"], ids=["at home", "in a sibling"])
def test_a_state_that_is_too_large_is_dropped(box, session, work):
    box.write("big", "x" * (9 << 20))
    out(session, STATE)
    result = session.run(f"{work}; A=$(head -c 10M ../big)")
    assert result.state_lost and "8 MiB" in result.notices[-1], result
    assert out(session, SHOW) == SHOWN


def test_our_exit_trap_takes_no_code_from_the_user(box, lenient):
    lenient.run("BASH_STOCKADE_EXIT='touch planted'")
    lenient.run("exit")
    assert not (box.workspace / "planted").exists()


@pytest.mark.parametrize(
    "before, change, probe, shown",
    [
        ("A=1; f() { :; }; alias g=:", "unset A f; unalias g", "echo ${A-gone} $(type -t f g)", "gone"),
        ("set -euo pipefail; IFS=$'\\n\\t'", "A=1", 'echo "$A $- ${#IFS}"', "1 ehuBs 2"),
        ("set -eu; shopt -s nullglob", "set +eu; shopt -u nullglob", "echo $- no*", "hBs no*"),
        (
            "trap : EXIT USR1; pushd /tmp; cd ~-",
            "trap - USR1",
            "echo $(trap -p EXIT USR1) ${#DIRSTACK[@]}",
            "trap -- ':' EXIT 2",
        ),
        ("old=$PATH; PATH=/x:$PATH", "PATH=$old", '[ "$(printenv PATH)" = "$old" ] && echo same', "same"),
    ],
)
def test_what_a_sibling_changes_costs_the_shell_no_job(session, before, change, probe, shown):
    out(session, f"sleep 60 & {before}")
    out(session, f"git init -q; {change}")
    assert out(session, f"kill %1 && {probe}") == shown + "\n"


@pytest.mark.parametrize(
    "endless",
    [
        "sleep 60",
        "while :; do :; done",
        "h() { while :; do sleep 1; done; }; x=$(h | cat)",
        "(trap '' INT TERM; sleep 60)",
        "wait",
    ],
)
def test_a_timeout_ends_only_the_foreground(session, endless):
    out(session, "sleep 60 &")
    result = session.run(f"{STATE}; echo before; {endless}; echo after", timeout=0.3)
    assert (result.status, result.stdout, result.state_lost) == ("timeout", "before\n", False)
    assert out(session, SHOW) == SHOWN
    assert out(session, "cat /proc/[0-9]*/comm | grep -c sleep; kill %1") == "1\n"


def test_a_cancelled_call_keeps_the_state(box):
    async def converse():
        async with stockade.AsyncSession(box.workspace) as session:
            call = asyncio.create_task(session.run(STATE + "; touch started; sleep 60"))
            while not (box.workspace / "sub/started").exists():
                await asyncio.sleep(0.01)
            call.cancel()
            return await session.run(SHOW)

    with box.entered():
        assert asyncio.run(asyncio.wait_for(converse(), 20)).stdout == SHOWN


def test_a_shell_that_cannot_be_interrupted_is_replaced(lenient):
    out(lenient, STATE + "; sleep 60 & job=$!")
    assert lenient.run("trap '' URG; while :; do :; done", timeout=0.1).status == "timeout"
    assert out(lenient, 'kill -0 "$job" && ' + SHOW) == SHOWN


def test_output_is_streamed_and_clipped(open_session):
    session = open_session(max_output=1000)
    pieces = []
    result = session.run("seq 100000", on_output=lambda stream, text: pieces.append(text))
    assert result.truncated and result.stdout.startswith("1\n") and result.stdout.endswith("100000\n")
    assert "".join(pieces) == result.stdout and len(result.stdout) < 1100


def test_a_jobs_later_output_comes_with_the_next_call(box, session):
    out(session, "(until [ -e go ]; do sleep 0.01; done; seq 100000; touch done) &")
    box.write("go", "")
    wait_until((box.workspace / "done").exists)
    assert out(session, "echo now").endswith("\n99999\n100000\nnow\n")


def test_a_grant_ends_with_its_call(box, lenient):
    note = box.home / "note"
    out(lenient, STATE + "; echo t >/tmp/t; sleep 60 &")
    assert out(lenient, f"cat /tmp/t >{note}; c=5; " + SHOW) == SHOWN
    assert note.read_text() == "t\n"
    assert out(lenient, "echo $c; kill %1") == "5\n"
    box.write("touch.mk", f"all:\n\ttouch {note}\n")
    assert "touch:" in lenient.run(f"make -f {box.workspace}/touch.mk").stderr
    result = lenient.run(f"unset A; sleep 60 & echo >{note}")
    assert any("background jobs" in notice for notice in result.notices)
    assert out(lenient, "echo ${A-gone} $b") == "gone 2\n"


def test_git_is_written_in_a_sibling_and_is_read_only_afterwards(box, session):
    out(session, "sleep 60 &")
    out(session, "mkdir sub; git init -q")
    result = session.run("cd sub && " + COMMIT)
    assert (result.ok, result.cwd, result.notices) == (True, str(box.workspace / "sub"), []), result
    assert out(session, "git log --format=%s; kill %1") == "x\n"
    box.write("plant", "#!/usr/bin/perl\nopen(F, '>', $ARGV[0]) or die $!", 0o755)
    assert "Read-only" in session.run("../plant ../.git/x").stderr


def test_what_is_planted_is_set_aside_and_what_the_user_makes_is_protected(box, session):
    box.write("plant", "#!/usr/bin/perl\nopen(F, '>', '.envrc') or die $!", 0o755)
    for _ in range(2):
        assert set_aside(session.run("./plant")) == [".envrc"]
    for text in ("mine", "replaced"):
        box.write("new", text).rename(box.workspace / ".envrc")
        result = session.run("./plant")
        assert "Read-only" in result.stderr and set_aside(result) == [] and not result.state_lost
        assert (box.workspace / ".envrc").read_text() == text
    box.write(".mcp.json", "{}")
    assert session.close() == []


def test_what_the_user_makes_after_a_burst_of_calls_is_kept(box, session):
    for _ in range(400):
        out(session, ":")
    time.sleep(1)
    box.write(".envrc", "mine")
    assert set_aside(session.run(":")) == [] and (box.workspace / ".envrc").exists()


def test_what_the_user_makes_after_a_busy_spell_is_kept(box, session):
    """Waiting in vain for the job to sleep uses up the time that calls may spend on noting."""
    out(session, "while :; do :; done &")
    for _ in range(8):
        out(session, ":")
    out(session, "kill %1; wait")
    time.sleep(1)
    box.write(".envrc", "mine")
    assert set_aside(session.run(":")) == [] and (box.workspace / ".envrc").exists()


@pytest.mark.parametrize(
    "act",
    [
        "open(F, '>.envrc')",
        "open(F, '>x'); rename('x', '.envrc')",
        "symlink('x', '.envrc')",
    ],
)
def test_what_is_planted_in_folders_that_the_kernel_watches_is_set_aside(box, open_session, act):
    box.write("plant", f"#!/usr/bin/perl\n{act}", 0o755)
    session, other = open_session(), open_session()
    time.sleep(0.05)  # Until then the folders count as changing.
    for _ in range(40):
        out(session, ":")
        out(other, ":")
    other.close()  # It shares the watches.
    assert set_aside(session.run("./plant")) == [".envrc"]


def test_a_repository_made_right_after_a_burst_of_calls_is_kept(box, session):
    for _ in range(40):
        out(session, ":")
    assert set_aside(session.run("git init -q")) == [] and (box.workspace / ".git/HEAD").exists()


def test_what_is_planted_in_a_burst_of_calls_is_set_aside(box, session):
    box.write("plant", "#!/usr/bin/perl\nselect(undef, undef, undef, .001) until -e 'go'; open(F, '>.envrc')", 0o755)
    out(session, "./plant &")
    for _ in range(100):
        out(session, ":")
    box.write("go", "")
    wait_until((box.workspace / ".envrc").exists)
    assert set_aside(session.run(":")) == [".envrc"]


@pytest.mark.parametrize("is_closed", [False, True])
def test_what_a_job_plants_between_calls_is_set_aside(box, session, is_closed):
    box.write("plant", "#!/usr/bin/perl\nselect(undef, undef, undef, .01) until -e 'go'; open(F, '>.envrc')", 0o755)
    out(session, "./plant &")
    box.write("go", "")
    wait_until((box.workspace / ".envrc").exists)
    taken = [item["what"] for item in session.close()] if is_closed else set_aside(session.run("true"))
    assert taken == [".envrc"] and not (box.workspace / ".envrc").exists()


@pytest.mark.parametrize("planter", ["a sibling", "another session"])
def test_what_another_sandbox_plants_does_not_pass_for_the_users(box, open_session, planter):
    box.write("plant", "#!/usr/bin/perl\nselect(undef, undef, undef, .01) until -e 'go'; open(F, '>.envrc')", 0o755)
    session, other = open_session(), open_session()
    if planter == "a sibling":
        other.close()
        session.start("git init -q; ./plant; sleep 60")
    else:
        other.start("./plant; sleep 60")
    out(session, "true")
    box.write("go", "")
    wait_until((box.workspace / ".envrc").exists)
    out(session, "true")
    other.close()
    session.close()
    assert not (box.workspace / ".envrc").exists()


def test_sessions_and_runs_share_a_workspace(box, open_session):
    def work(session):
        return [out(session, f"n=$((n + 1)); echo $n; touch f{id(session)}") for _ in range(20)][-1]

    with ThreadPoolExecutor() as pool:
        counts = pool.map(work, [open_session() for _ in range(3)])
        assert box.run("echo hi")["stdout"] == "hi\n"
        assert list(counts) == ["20\n"] * 3


def test_pause_and_resume(box, session):
    out(session, "while :; do echo >>ticks; sleep 0.01; done & until [ -e ticks ]; do :; done")
    session.pause()
    size = (box.workspace / "ticks").stat().st_size
    assert session.status().status == "paused"
    with pytest.raises(stockade.StockadeError, match="paused"):
        session.run("true")
    time.sleep(0.1)
    assert (box.workspace / "ticks").stat().st_size == size
    session.resume()
    wait_until(lambda: (box.workspace / "ticks").stat().st_size > size)
    assert out(session, "kill %1") == ""


def test_an_idle_session_ends_its_sandbox(open_session):
    session = open_session(idle_timeout=0.3)
    out(session, STATE + "; sleep 60 & job=$!")
    wait_until(lambda: session.status().status == "stopped")
    result = session.run(SHOW)
    assert result.stdout == SHOWN and result.state_lost and "idle" in result.notices[-1]


def test_watching_a_process_is_not_idleness(open_session):
    session = open_session(idle_timeout=1)
    process = session.start("sleep 60")
    for _ in range(15):
        assert process.read(wait=0.1).exit_code is None


def test_a_crashed_sandbox_is_rebuilt(box, lenient):
    out(lenient, f"{STATE}; ( (exec -a {box.home.name} sleep 60) & )")
    wait_until(lambda: processes_named(box.home.name))
    stat = Path(f"/proc/{processes_named(box.home.name)[0]}/stat").read_text()
    reaper = int(stat.rsplit(")")[-1].split()[1])
    assert Path(f"/proc/{reaper}/comm").read_text() == "stockade\n"
    os.kill(reaper, signal.SIGKILL)
    wait_until(lambda: not lenient.status().healthy)
    assert lenient.status().status == "error"
    result = lenient.run(SHOW)
    assert (result.stdout, result.state_lost, lenient.status().status) == (SHOWN, True, "running")


def test_a_limit_ends_the_sandbox_and_not_the_session(open_session):
    session = open_session(memory="100MiB")
    result = session.run("python3 -c 'import time; a = b\"x\" * (400 << 20); time.sleep(30)'", timeout=20)
    assert (result.status, result.state_lost) == ("limit", True), result
    assert out(session, "echo hi") == "hi\n"


def test_the_landlock_backend(box, open_session):
    box.call("git", "init", "-q")
    box.write(".envrc", "mine")
    box.write("plant", "#!/usr/bin/perl\nopen(F, '>>', '.envrc') or die $!; print F 'x'", 0o755)
    session = open_session(backend="landlock")
    assert set_aside(session.run("./plant")) == [".envrc"]
    box.write(".envrc", "edited")
    out(session, STATE + "; sleep 60 & job=$!")
    result = session.run("sleep 60", timeout=0.1)
    assert (result.status, result.notices) == ("timeout", [])
    out(session, COMMIT)
    assert out(session, "cat ../.envrc; kill $job && " + SHOW) == "edited" + SHOWN


def test_a_landlock_sessions_tmpdir_is_judged_as_tmp(open_session):
    session = open_session(backend="landlock")
    assert out(session, "mkdir $TMPDIR/a && echo x >$TMPDIR/a/b && cat $TMPDIR/a/b") == "x\n"
    out(session, "rm -r $TMPDIR/a; ln -s ~/.bashrc $TMPDIR/link")
    assert [session.check(f"echo x >$TMPDIR/{path}").verdict for path in ("../git/config", "link")] == ["deny"] * 2


def test_making_a_repository_costs_a_landlock_session_nothing(open_session):
    session = open_session(backend="landlock")
    session.python("a = 1")
    out(session, "sleep 60 &")
    out(session, "git init -q && " + COMMIT)
    assert out(session, "git log --format=%s; kill %1") == "x\n"
    assert session.python("a").value == 1


def test_the_sandboxs_own_network_files_are_no_reason_to_ask(open_session):
    session = open_session(allow_host=["api.test"])
    result = session.run("$STOCKADE_CONNECT other.test 80")
    assert result.status == "exited" and "other.test" in result.stderr, result
