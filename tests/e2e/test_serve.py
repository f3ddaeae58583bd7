"""`stockade serve`, through its raw protocol."""

import base64
import contextlib
import itertools
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from waiting import wait_until

PIPE = subprocess.PIPE


def line(method, params, **more):
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode() + b"\n"


def kind(answer):
    assert answer["error"]["code"] == -32000
    return answer["error"]["data"]["kind"]


class Server:
    def __init__(self, box, **options):
        self.process = box.spawn(box.binary, "serve", stdin=PIPE, stdout=PIPE, stderr=PIPE, **options)
        self.ids = itertools.count(1)
        self.unclaimed = []

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method, **params):
        request = next(self.ids)
        self.write(line(method, params, id=request))
        return request

    def reply(self, question, **members):
        self.write(json.dumps({"jsonrpc": "2.0", "id": question["id"], **members}).encode() + b"\n")

    def cancel(self, request):
        self.write(line("cancel", {"request": request}))

    def take(self, wanted=lambda message: True):
        while not (found := next(filter(wanted, self.unclaimed), None)):
            self.unclaimed.append(json.loads(self.process.stdout.readline()))
        self.unclaimed.remove(found)
        return found

    def answer(self, request):
        return self.take(lambda message: "method" not in message and message["id"] == request)

    def question(self, method):
        return self.take(lambda message: message.get("method") == method)

    def attempt(self, method, **params):
        return self.answer(self.send(method, **params))

    def call(self, method, **params):
        answer = self.attempt(method, **params)
        assert "result" in answer, answer
        return answer["result"]

    def open(self, **params):
        return self.call("session.open", **params)["session"]

    def begin_sleeping(self, session):
        request = self.send("session.run", session=session, code="echo asleep; sleep 600", stream=True)
        self.question("output")
        return request

    def count(self, what):
        return len(os.listdir(f"/proc/{self.process.pid}/{what}"))

    def resident_bytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * resource.getpagesize()


@pytest.fixture
def start(box):
    servers = []

    def start_server(**options):
        servers.append(Server(box, **options))
        return servers[-1]

    def hung(*_):
        raise TimeoutError("the server does not answer")

    previous = signal.signal(signal.SIGALRM, hung)
    signal.alarm(120)
    yield start_server
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)
    for each in servers:
        with contextlib.suppress(BrokenPipeError), each.process:
            each.process.terminate()


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def session(server):
    return server.open()


def test_bad_messages_get_errors_and_the_rest_goes_on(server):
    request = b'{"jsonrpc":"2.0","id":7,"method":"check","params":%s}'
    for text, request_id, code, words in [
        (b"nonsense", None, -32700, "JSON"),
        (b'{"jsonrpc":"2.0","id":7,', None, -32700, "JSON"),
        (request % b'{"code":"\xff"}', 7, -32700, "UTF-8"),
        (request % b'{"code":"\\ud800"}', 7, -32700, "JSON"),
        (request % (b"[" * 300 + b"]" * 300), 7, -32600, "256"),
        (request % (b'{"code":"' + b"x" * (97 << 20) + b'"}'), 7, -32600, "96"),
        (b"[]", None, -32600, "batches"),
        (b"3", None, -32600, "object"),
        (b'{"id":7,"method":"check"}', 7, -32600, "jsonrpc"),
        (b'{"jsonrpc":"2.0","id":"a","method":3}', "a", -32600, "method"),
        (b'{"jsonrpc":"2.0","id":1e999,"method":"check"}', None, -32600, "id"),
        (b'{"jsonrpc":"2.0","id":7,"method":"chek"}', 7, -32601, '"check"'),
        (request % b'["ls"]', 7, -32602, "object"),
        (request % b"{}", 7, -32602, '"code" is missing'),
        (request % b'{"code":3}', 7, -32602, "string"),
        (request % b'{"code":"ls","polcy":"strict"}', 7, -32602, '"policy"'),
        (request % b'{"code":"ls","env":"A"}', 7, -32602, "list"),
        (request % b'{"code":"ls","memory":-1}', 7, -32602, "integer"),
        (request % b'{"code":"ls","workspace":""}', 7, -32000, "empty"),
        (request % b'{"code":"ls","session":"gone"}', 7, -32000, "gone"),
        (line("initialize", {"protocol": 2}, id=7).strip(), 7, -32602, "speaks 1"),
    ]:
        server.write(text + b"\n")
        answer = server.take()
        assert (answer["id"], answer["error"]["code"]) == (request_id, code), text[:100]
        assert words in answer["error"]["message"]
    server.write(b'\n{"jsonrpc":"2.0","id":5,"result":{}}\n' + line("unknown", {}) + line("cancel", {"request": 99}))
    assert server.call("initialize", protocol=1)["protocol"] == 1
    assert server.unclaimed == []


def test_bad_parameters_run_nothing(box, server, session):
    for params in [{"timeout": 0}, {"timeout": "5s"}, {"timeout": 1e300}, {"stream": 1}, {"timout": 5}]:
        assert server.attempt("session.run", session=session, code="touch a", **params)["error"]["code"] == -32602
    for data in ["YQ", "Y=Q=", "YQ==\n", "====", None]:
        assert server.attempt("file.write", session=session, path="a", data=data)["error"]["code"] == -32602
    assert server.attempt("port.publish", session=session, port=65536)["error"]["code"] == -32602
    assert not (box.workspace / "a").exists()


def test_requests_from_a_file_are_answered_as_the_command_line_would(box):
    requests = box.write("requests", line("check", {"code": "git reset --hard"}, id=1).strip())
    with requests.open() as stdin, box.spawn(box.binary, "serve", stdin=stdin, stdout=PIPE) as process:
        result = json.load(process.stdout)["result"]
    assert {**result, "process_status": 3} == box.check("git reset --hard")
    assert process.returncode == 0


def test_unreadable_input_is_not_taken_for_its_end(box):
    done = box.call("sh", "-c", '"$0" serve <&-', box.binary)
    assert done.returncode == 2
    assert b"cannot read" in done.stderr


def test_calls_to_one_session_run_in_the_order_sent(box, server, session):
    calls = [server.send("session.run", session=session, code=f"n+=' {n}'; echo $n") for n in range(100)]
    results = [server.answer(call)["result"] for call in calls]
    assert results[-1]["stdout"].split() == [str(n) for n in range(100)]
    assert set(results[0]) == set(box.run("true")) - {"process_status"} | {"cwd", "state_lost"}


def test_a_running_call_holds_up_only_its_own_session_and_can_be_cancelled(box, server, session):
    running = server.begin_sleeping(session)
    waiting = server.send("session.run", session=session, code="touch never")
    assert server.call("session.run", session=server.open(), code="echo free")["stdout"] == "free\n"
    assert server.call("session.status", session=session) == {"status": "running", "healthy": True}
    server.write(line("initialize", {}, id=running))
    assert server.answer(running)["error"]["code"] == -32600
    for request in waiting, running:
        server.cancel(request)
        assert server.answer(request)["result"]["status"] == "cancelled"
    assert server.call("session.run", session=session, code="ls")["stdout"] == ""


def test_streamed_text_is_not_split_inside_a_character(server, session):
    code = r"printf 'a\360\237'; sleep 0.1; printf '\230\200b\342'"
    result = server.call("session.run", session=session, code=code, stream=True)
    assert "".join(message["params"]["text"] for message in server.unclaimed) == result["stdout"] == "a😀b\ufffd"

    code = r"printf 'a\360\237'; read; printf '\230\200'; read"
    process = {"session": session, "process": server.call("process.start", session=session, code=code)["process"]}
    assert server.call("process.read", **process, wait=30)["stdout"] == "a"
    server.call("process.write", **process, data="Cg==")
    assert server.call("process.read", **process, wait=30)["stdout"] == "😀"
    server.call("process.kill", **process)
    assert server.call("process.read", **process, wait=30)["exit_code"] == 137


def test_only_a_clear_yes_approves(box, server, session):
    code = "echo x > ~/note"
    assert server.call("session.run", session=session, code=code)["status"] == "declined"
    for reply, status in [
        ({"result": {"answer": "no"}}, "declined"),
        ({"result": {"answer": "yes"}}, "declined"),
        ({"result": True}, "declined"),
        ({"result": {"answer": "once"}, "error": {"code": 1, "message": "broken"}}, "declined"),
        ({"result": {"answer": "once", "odd": float("nan")}}, "declined"),
        ({"result": {"answer": "once"}}, "exited"),
    ]:
        assert not (box.home / "note").exists()
        request = server.send("session.run", session=session, code=code, ask=True)
        question = server.question("approve")
        assert (question["params"]["request"], question["params"]["approval"]["code"]) == (request, code)
        server.reply(question, **reply)
        assert server.answer(request)["result"]["status"] == status
    assert (box.home / "note").read_text() == "x\n"


def test_a_call_is_cancelled_while_it_waits_for_approval(box, server, session):
    request = server.send("session.run", session=session, code="echo x > ~/note", ask=True)
    question = server.question("approve")
    server.cancel(request)
    assert server.answer(request)["result"]["status"] == "cancelled"
    server.reply(question, result={"answer": "once"})
    assert server.call("session.run", session=session, code="true")["exit_code"] == 0
    assert not (box.home / "note").exists()


def test_a_client_makes_calls_while_it_answers_one(server, session):
    request = server.send("session.python", session=session, code="ask(1, b=2)", tools=[{"name": "ask"}])
    question = server.question("tool")
    assert question["params"] == {"name": "ask", "request": request, "args": [1], "kwargs": {"b": 2}}
    assert kind(server.attempt("session.run", session=session, code="true")) == "busy"
    assert kind(server.attempt("check", session=session, code="true")) == "busy"
    assert server.call("session.status", session=session)["healthy"]
    assert server.call("process.list", session=session) == {"processes": []}
    assert server.call("session.run", session=server.open(), code="echo other")["stdout"] == "other\n"
    queued = server.send("session.python", session=session, code="ask()", queue=True)
    server.reply(question, result={"value": 3})
    assert server.answer(request)["result"]["value"] == 3
    server.reply(server.question("tool"), error={"code": 1, "message": "out of tea"})
    assert "out of tea" in server.answer(queued)["result"]["stderr"]


def test_a_session_is_closed_from_within_its_own_tool(server, session):
    request = server.send("session.python", session=session, code="ask()", tools=[{"name": "ask"}])
    server.question("tool")
    assert kind(server.attempt("session.pause", session=session)) == "busy"
    server.call("session.close", session=session)
    assert server.answer(request)["result"]["status"] == "cancelled"


def test_values_pass_digit_for_digit(server, session):
    values = [2**100 + 1, 0.1 + 0.2, 1.7976931348623157e308, 5e-324, 1.0, {'"}:,\\': "\n"}]
    call = {"session": session, "code": "echo(x)", "tools": [{"name": "echo"}], "variables": {"x": values}}
    request = server.send("session.python", **call)
    question = server.question("tool")
    server.reply(question, result={"value": question["params"]["args"][0]})
    assert repr(server.answer(request)["result"]["value"]) == repr(values)


def test_a_key_may_be_written_with_escapes(server, session):
    request = line("session.python", {"session": session, "code": "x", "variables": {"x": 7}}, id="escaped")
    server.write(request.replace(b'"variables"', rb'"vari\u0061bles"').replace(b'"params"', rb'"p\u0061rams"'))
    assert server.answer("escaped")["result"]["value"] == 7


def test_files_travel_as_base64_and_errors_have_kinds(box, server, session):
    for content in b"", b"\0", b"\xff\xfe", bytes(range(256)):
        data = base64.b64encode(content).decode()
        server.call("file.write", session=session, path="a", data=data)
        assert (box.workspace / "a").read_bytes() == content
        assert server.call("file.read", session=session, path="a") == {"data": data, "size": len(content)}
    assert kind(server.attempt("file.read", session=session, path="missing")) == "not_found"
    assert kind(server.attempt("file.edit", session=session, path="a", old="zz", new="")) == "no_match"


def test_a_key_shares_a_session_until_its_last_opener_closes(box, server):
    key = {"scope": "agent", "key": "a", "policy": box.policy("")[1]}
    first, second = server.call("session.open", **key), server.call("session.open", **key)
    shared = first["session"]
    assert (second["session"], first["created"], second["created"]) == (shared, True, False)
    others = [server.open(), server.open(), server.open(key="a"), server.open(scope="shared", key="a")]
    assert [each["session"] for each in server.call("session.list")["sessions"]] == [shared, *others]
    assert "allow_host" in server.attempt("session.open", **key, allow_host=["api.test"])["error"]["message"]
    assert "key" in server.attempt("session.open", scope="agent")["error"]["message"]
    box.policy('[commands]\ndeny = ["ls"]\n')
    assert "policy" in server.attempt("session.open", **key)["error"]["message"]

    server.call("session.close", session=shared)
    running = server.begin_sleeping(shared)
    server.call("session.close", session=shared)
    assert server.answer(running)["result"]["status"] == "cancelled"
    assert kind(server.attempt("session.run", session=shared, code="true")) == "unknown_session"


def test_a_lease_keeps_other_callers_out(server, session):
    run = {"session": session, "code": "true"}
    lease = server.call("session.acquire", session=session)["lease"]
    assert kind(server.attempt("session.run", **run)) == "busy"
    assert kind(server.attempt("session.acquire", session=session, wait=0.01)) == "busy"
    waiting = server.send("session.acquire", session=session, wait=60, ttl=0.05)
    assert server.call("session.run", **run, lease=lease)["exit_code"] == 0
    server.call("session.release", session=session, lease=lease)
    lapsing = server.answer(waiting)["result"]["lease"]
    server.call("session.acquire", session=session, wait=60)
    server.call("session.release", session=session, lease=lapsing)
    assert kind(server.attempt("session.run", **run, lease=lapsing)) == "busy"
    assert kind(server.attempt("session.run", **run)) == "busy"
    waiting = server.send("session.acquire", session=session, wait=600)
    server.call("session.close", session=session)
    assert "error" in server.answer(waiting)


@pytest.mark.parametrize("by_signal", [False, True])
def test_the_end_cancels_calls_and_runs_the_guards(box, server, session, by_signal):
    box.write("Makefile", "all:\n\t@echo planted > .envrc; sleep 600\n")
    running = server.send("session.run", session=session, code="make")
    wait_until((box.workspace / ".envrc").exists)
    if by_signal:
        server.process.terminate()
    else:
        server.process.stdin.close()
    result = server.answer(running)["result"]
    assert result["status"] == "cancelled"
    assert server.process.wait() == (128 + signal.SIGTERM if by_signal else 0)
    assert not (box.workspace / ".envrc").exists()
    assert ".envrc" in str(result["set_aside"]) + server.process.stderr.read().decode()


def test_a_client_that_stops_reading_costs_bounded_memory_and_cannot_prevent_the_end(box, server, session):
    box.write("big", b"x" * (1 << 20))
    server.write(b"".join(line("file.read", {"session": session, "path": "big"}, id=n) for n in range(400)))
    server.process.stdout.peek(1)
    time.sleep(0.3)
    assert server.resident_bytes() < 200 << 20
    server.process.stdin.close()
    assert server.process.wait() == 0


def test_calls_and_sessions_leave_no_threads_or_descriptors(server):
    def use_a_session():
        session = server.open()
        calls = [server.send("session.run", session=session, code="true") for _ in range(5)]
        calls += [server.send("check", code="ls") for _ in range(20)]
        assert all("result" in server.answer(call) for call in calls)
        server.call("session.close", session=session)

    use_a_session()
    descriptors = server.count("fd")
    for _ in range(20):
        use_a_session()
    wait_until(lambda: server.count("fd") <= descriptors and server.count("task") <= 6)


def test_sessions_outnumber_the_soft_descriptor_limit_and_still_get_it(start):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    server = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)))
    for _ in range(30):
        session = server.open()
        assert server.call("session.run", session=session, code="ulimit -n")["stdout"] == "256\n"
    assert server.count("fd") > 256
    assert server.call("session.python", session=session, code="1")["value"] == 1


@pytest.mark.parametrize(
    "method, code",
    [
        ("session.run", ":"),
        ("session.run", "echo out; echo err >&2; (exit 3)"),
        ("session.run", "cd /tmp"),
        ("session.run", "sudo id"),
        ("session.python", "6 * 7"),
        ("session.python", "x = open('/dev/null')"),
    ],
)
def test_a_brief_result_lacks_only_what_is_usual(server, method, code):
    opened = server.call("session.open")
    brief, whole = (server.call(method, session=opened["session"], code=code, brief=each) for each in (True, False))
    defaults = {"final": False, "images": []} if method == "session.python" else {}
    assert len(brief) < len(whole)
    assert opened["usual"] | defaults | brief | {"usage": whole["usage"]} == whole
