"""The Python package against the real server: its surface, and its life among threads, tasks, signals and forks."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import stockade
from conftest import REPOSITORY
from stockade import AsyncSession, Session, StockadeError
from waiting import wait_until

ENDLESS = "echo started; sleep 600"


def servers():
    """The pids of this process's own."""
    listing = subprocess.run(["pgrep", "-P", str(os.getpid()), "-f", " serve$"], capture_output=True)
    return [int(pid) for pid in listing.stdout.split()]


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def failure(action, *args, **options):
    with pytest.raises(StockadeError) as caught:
        action(*args, **options)
    return caught.value


def program(box, source):
    """Starts a user's program, with its output as text."""
    env = {**box.env, "STOCKADE_BIN": box.binary, "PYTHONPATH": str(REPOSITORY / "python")}
    argv = [sys.executable, "-uB", "-Wdefault", "-c", textwrap.dedent(source)]
    return box.spawn(*argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def with_async_session(box, scenario, **options):
    async def main():
        async with AsyncSession(**options) as session:
            await asyncio.wait_for(scenario(session), 60)

    with box.entered():
        asyncio.run(main())
    assert servers() == []


def test_the_example_prints_what_it_promises(box):
    output, _ = program(box, (REPOSITORY / "examples/session.py").read_text()).communicate(timeout=60)
    assert output.splitlines() == [
        "2 today.csv",
        "total: 11",
        "asked: cd .. && rm -rf orders ['fs.delete-recursive']",
        "declined",
        "timeout",
        "2",
    ]


def test_results_have_the_fields_of_the_json(box, session):
    result = session.run("mkdir a; cd a; echo out; echo err >&2; (exit 3)")
    assert (result.status, result.exit_code, result.stdout, result.stderr) == ("exited", 3, "out\n", "err\n")
    assert (result.ok, result.cwd, result.check.verdict) == (False, str(box.workspace / "a"), "allow")
    assert "exit_code=3" in repr(result) and result.explanation == ""
    result = session.python("{'n': n + 1}", variables={"n": 1})
    assert (result.ok, result.value, result.repr, result.images) == (True, {"n": 2}, "{'n': 2}", [])


def test_a_refusal_and_a_timeout_are_results_that_explain_themselves(session):
    denied, late = session.run("sudo id"), session.run("sleep 600", timeout=0.1)
    assert (denied.status, late.status) == ("denied", "timeout")
    assert denied.check.findings[0].rule in denied.explanation and "timeout" in late.explanation
    assert session.run("echo on").stdout == "on\n"


def test_check_needs_no_session_and_a_sessions_own_knows_its_state(box, open_session):
    with box.entered():
        assert stockade.check("git reset --hard").verdict == "ask"
        assert stockade.check("import socket", lang="python", allow_import=["socket"]).verdict == "allow"
    assert servers() == []
    session = open_session()
    session.run("tool=sudo")
    assert session.check("$tool id").verdict == "deny"


def test_bad_input_is_an_error_that_costs_nothing(box, session, open_session):
    session.run("kept=1")
    assert "nowhere.toml" in str(failure(open_session, policy=Path("nowhere.toml")))
    assert "timeout" in str(failure(session.run, "true", timeout="soon"))
    nested = []
    for _ in range(300):
        nested = [nested]
    assert "nested" in str(failure(session.python, "1", variables={"deep": nested}))
    for value in (object(), float("nan"), "\ud800"):
        with pytest.raises((TypeError, ValueError)):
            session.python("1", variables={"bad": value})
    with pytest.raises(ValueError, match="name"):
        session.add_tool("two words", print)
    assert session.run("echo $kept").stdout == "1\n"
    session.close()
    assert "closed" in str(failure(session.run, "true")) and session.close() == []


def test_output_streams_before_the_end_and_another_thread_can_cancel(session):
    seen, started = [], threading.Event()

    def on_output(stream, text):
        seen.append((stream, text))
        started.set()

    with ThreadPoolExecutor() as pool:
        call = pool.submit(session.run, ENDLESS, on_output=on_output)
        assert started.wait(30)
        assert session.status().healthy
        session.cancel()
        assert call.result(30).status == "cancelled"
    assert seen[0] == ("stdout", "started\n")


def test_an_exception_in_a_callback_ends_the_call_and_reaches_the_caller(box, session):
    with pytest.raises(ZeroDivisionError):
        session.run(ENDLESS, on_output=lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        session.run("echo x > ~/note", approve=lambda _: 1 / 0)
    assert session.run("echo on").stdout == "on\n" and not (box.home / "note").exists()


async def agree(request):
    await asyncio.sleep(0)
    return True


@pytest.mark.parametrize(
    ("approve", "is_granted"),
    [(None, False), (lambda _: False, False), (lambda _: "no", False), (lambda _: True, True), (agree, True)],
)
def test_only_a_clear_yes_approves(box, open_session, approve, is_granted):
    assert open_session(approve=approve).run("echo x > ~/note").status == ("exited" if is_granted else "declined")
    assert (box.home / "note").exists() == is_granted


def test_the_approver_sees_the_grants_and_always_is_remembered(box, session):
    asked = []
    assert session.run("echo x > ~/note", approve=lambda request: asked.append(request) or "always").ok
    assert [(grant.kind, grant.target) for grant in asked[0].grants] == [("write-file", str(box.home / "note"))]
    assert session.run("echo y > ~/note").ok


def test_tools_run_here_and_their_failures_are_raised_there(session, open_session):
    other = open_session()
    session.add_tool("add", lambda a, b=0: a + b)
    session.add_tool("later", agree)
    session.add_tool("opaque", object)
    session.add_tool("elsewhere", lambda: other.run("echo hi").stdout)
    session.add_tool("again", lambda: session.run("true"))
    session.add_tool("finish", str.upper, final=True)
    assert session.python("[add(1, b=2), later(0), elsewhere()]").value == [3, True, "hi\n"]
    for code, complaint in [("add(1, 'x')", "TypeError"), ("opaque()", "JSON"), ("again()", "waiting for it")]:
        result = session.python(code)
        assert result.exit_code == 1 and complaint in result.stderr
    result = session.python("finish('done')\nprint('not reached')")
    assert (result.final, result.value, result.stdout) == (True, "DONE", "")


def test_files(box, session):
    blob = bytes(range(256)) * 4096
    session.write_file("data/blob", blob)
    session.write_file(Path("data/a.txt"), "één\ntwo\n")
    assert session.read_file("data/blob") == blob and session.read_file("data/blob", offset=1, length=2) == b"\1\2"
    assert session.edit_file("data/a.txt", "two", "2") == 1
    assert [(match.line, match.text) for match in session.grep("^[0-9]$", glob="*.txt")] == [(2, "2")]
    assert [entry.path for entry in session.glob("**/*.txt")] == [str(box.workspace / "data/a.txt")]
    session.remove("data/blob")
    listing = session.list_files("data")
    assert [(entry.type, entry.size) for entry in listing] == [("file", 8)] and not listing.truncated
    assert failure(session.read_file, "data/blob").kind == "not_found"
    assert failure(session.write_file, box.home / "note", "x").kind == "declined"


def read_until(process, text):
    seen = ""
    while text not in seen:
        output = process.read(30)
        assert output.stdout or output.stderr, (seen, output)
        seen += output.stdout
    return seen


def test_processes(session):
    process = session.start("while read -r; do stty size; done", terminal=(10, 20))
    process.resize(30, 40)
    process.write("\n")
    read_until(process, "30 40")
    assert [listed.id for listed in session.processes()] == [process.id]
    process.kill()
    assert wait_until(lambda: process.read(1).exit_code) == 137 == process.exit_code
    refused = session.start("sudo id")
    assert (refused.status, refused.check.verdict, failure(refused.read).kind) == ("denied", "deny", "denied")


def test_a_published_port_reaches_a_server_in_the_sandbox(box, session):
    box.write("page", "hello")
    read_until(session.start("/usr/bin/python3 -um http.server --bind 127.0.0.1 8000"), "Serving")
    port = session.publish(8000)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(f"http://127.0.0.1:{port}/page", timeout=30).read() == b"hello"
    session.unpublish(port)


def test_pause_and_resume(session):
    session.run("kept=1")
    session.pause()
    assert session.status().status == "paused" and "paused" in str(failure(session.run, "true"))
    session.resume()
    assert session.run("echo $kept").stdout == "1\n"


def test_a_key_names_one_session_even_if_the_environment_has_changed(box, open_session):
    first = open_session(scope="agent", key="a")
    first.run("kept=1")
    box.env["UNRELATED"] = "1"
    second, stranger = open_session(scope="agent", key="a"), open_session(scope="agent", key="b")
    assert (first.created, second.created, stranger.created) == (True, False, True)
    assert sorted(info.key for info in stockade.sessions()) == ["a", "b"]
    first.close()
    assert (second.run("echo $kept").stdout, stranger.run("echo $kept").stdout) == ("1\n", "\n")


def test_a_lease_keeps_out_other_objects_and_other_threads(open_session):
    first, second = open_session(scope="shared"), open_session(scope="shared")
    with first.lease(), ThreadPoolExecutor() as pool:
        assert first.run("true").ok and first.list_files() == []
        assert failure(second.run, "true").kind == "busy"
        assert pool.submit(failure, first.run, "true").result().kind == "busy"
    assert second.run("true").ok


def test_sessions_share_a_server_yet_get_the_environment_of_their_opening(box, open_session):
    box.env["COLOUR"] = "red"
    red = [open_session(env=["COLOUR"]), open_session(env={"COLOUR": "pink"})]
    assert len(servers()) == 1
    box.env["COLOUR"] = "blue"
    sessions = [*red, open_session(env=["COLOUR"])]
    assert [session.run("echo $COLOUR").stdout for session in sessions] == ["red\n", "pink\n", "blue\n"]
    for session in sessions:
        session.close()
    assert servers() == []


def test_a_relative_workspace_starts_at_the_directory_of_the_opening(box, session):
    inner = box.write("inner/file", "").parent
    with box.entered():
        os.chdir(inner)
        with Session(".") as other:
            assert other.workspace == str(inner)


def test_the_binary_is_found_by_variable_then_in_the_package_then_on_path(box, monkeypatch):
    on_path = box.write("bin/stockade", "#!/bin/sh\nexit 7\n", 0o755)
    with box.entered():
        os.environ["STOCKADE_BIN"] = "/no/such/binary"
        os.environ["PATH"] = str(on_path.parent)
        assert "/no/such/binary" in str(failure(Session))
        del os.environ["STOCKADE_BIN"]
        assert "status 7" in str(failure(Session))
        box.write("package/bin/stockade", "#!/bin/sh\necho nonsense\n", 0o755)
        with monkeypatch.context() as patch:
            patch.setattr(stockade._pool, "__file__", str(box.workspace / "package/_pool.py"))
            assert "not its protocol" in str(failure(Session))
        on_path.unlink()
        assert "cannot find" in str(failure(Session))


def test_threads_get_their_own_answers(open_session):
    sessions = [open_session() for _ in range(3)]
    for session in sessions:
        session.add_tool("double", lambda n: 2 * n)

    def call(n):
        session = sessions[n % 3]
        return session.python(f"double({n})").value if n % 2 else int(session.run(f"echo {2 * n}").stdout)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, range(400))) == list(range(0, 800, 2))


def test_a_slow_callback_holds_up_no_other_session(session, open_session):
    other = open_session()
    with ThreadPoolExecutor() as pool:
        session.add_tool("slow", lambda: pool.submit(other.run, "echo hi").result(30).stdout)
        assert session.python("slow()").value == "hi\n"


def test_the_servers_death_is_a_clear_error_and_the_next_session_starts_afresh(session, open_session):
    (server,) = servers()
    error = failure(session.run, ENDLESS, on_output=lambda *_: os.kill(server, signal.SIGKILL))
    assert error.kind == "server" and "signal 9" in str(error)
    assert failure(session.run, "true").kind == "server"
    assert open_session().run("echo new").stdout == "new\n"


def test_a_dropped_session_takes_its_server_along(box):
    with box.entered():
        assert Session().run("true").ok
    gc.collect()
    wait_until(lambda: servers() == [])


def test_ctrl_c_ends_the_call_and_not_the_session(box):
    source = f"""
        from stockade import Session
        with Session() as session:
            session.run("kept=1")
            try:
                session.run({ENDLESS!r}, on_output=lambda stream, text: print(text, end=""))
            except KeyboardInterrupt:
                print(session.run("echo $kept").stdout, end="")
    """
    with program(box, source) as user:
        assert user.stdout.readline() == "started\n"
        os.killpg(user.pid, signal.SIGINT)  # As a terminal does.
        assert user.communicate(timeout=30)[0] == "1\n"


def test_an_interrupt_at_any_moment_leaves_the_connection_sound(box):
    source = """
        import random, signal
        from stockade import Session
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        random.seed(1)
        with Session() as session, Session() as other:
            session.run("true")
            for n in range(300):
                try:
                    signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-6, 1e-3))
                    while True:
                        session.check("echo " + "x" * random.choice([1, 1, 1, 100_000]))
                        session.run(":")
                except KeyboardInterrupt:
                    assert other.run(f"echo {n}").stdout == f"{n}\\n"
            print(session.run("echo sound").stdout, end="")
    """
    assert program(box, source).communicate(timeout=120)[0] == "sound\n"


def test_a_forked_child_opens_its_own_and_leaves_the_parents_alone(box):
    source = """
        import os, sys
        from stockade import Session, StockadeError
        with Session() as session:
            session.run("who=parent")
            if os.fork() == 0:
                try:
                    session.run("true")
                except StockadeError as error:
                    print("fork" in str(error))
                print(Session().run("echo child $who").stdout, end="")
                sys.exit()
            os.wait()
            print(session.run("echo $who").stdout, end="")
    """
    assert program(box, source).communicate(timeout=30)[0] == "True\nchild\nparent\n"


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_nothing_outlives_a_program_that_never_closes(box, ending):
    source = f"""
        import os, subprocess
        from stockade import Session
        session = Session()
        session.run("sleep 600 &")
        pids = [str(os.getpid())]
        for pid in pids:
            pids += subprocess.run(["pgrep", "-P", pid], capture_output=True, text=True).stdout.split()
        print(*pids)
        {ending}
    """
    pids = program(box, source).communicate(timeout=30)[0].split()
    assert len(pids) >= 4
    wait_until(lambda: all(is_gone(int(pid)) for pid in pids))


def test_asyncio_runs_sessions_side_by_side_with_callbacks_on_the_loop(box):
    async def scenario(session):
        gate, seen = asyncio.Event(), []

        async def on_output(stream, text):
            seen.append(text)

        session.add_tool("wait", gate.wait)
        waiting = asyncio.create_task(session.python("wait()"))
        other = await AsyncSession(approve=agree)
        assert (await other.run("echo x > ~/note; echo hi", on_output=on_output)).ok and seen == ["hi\n"]
        await other.close()
        gate.set()
        assert (await waiting).value is True
        async with session.lease():
            await session.write_file("a", "text")
            process = await session.start("cat a")
        assert (await process.read(30)).stdout == "text"

    with_async_session(box, scenario)


def test_cancelling_a_task_ends_its_call(box):
    async def scenario(session):
        started = asyncio.Event()
        running = asyncio.create_task(session.run(f"kept=1; {ENDLESS}", on_output=lambda *_: started.set()))
        await started.wait()
        queued = asyncio.create_task(session.run("touch queued"))
        await asyncio.sleep(0)
        for task in (queued, running):
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        assert (await session.run("ls; echo on")).stdout == "on\n"

    with_async_session(box, scenario)


def test_a_cancelled_wait_for_the_lease_does_not_keep_it(box):
    async def scenario(session):
        async def hold():
            async with session.lease(wait=30):
                await asyncio.Event().wait()

        for turns in range(5):
            task = asyncio.create_task(hold())
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            async with session.lease(wait=30):
                assert (await session.run("true")).ok

    with_async_session(box, scenario)


def test_a_result_has_the_whole_object_and_shares_none_of_it(box, session):
    first, second = session.run("true"), session.run("true", timeout=20)
    assert set(first.json) == set(second.json) == {*box.run("true"), "cwd", "state_lost"} - {"process_status"}
    first.json["sandbox"]["guarantees"].clear()
    assert second.json["sandbox"] == session.run("true").json["sandbox"] == box.run("true")["sandbox"]
