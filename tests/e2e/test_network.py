"""Real clients through the proxy, against servers on loopback."""

import base64
import http.server
import io
import json
import random
import shutil
import subprocess
import tarfile
import threading
import urllib.request
import zipfile

import pytest
from servers import PINS, free_port, git_answer, is_listening, make_certificates, web_server

SECRET = "Zq81-plain-looking-value"
APPROVE = ["--approve", "all"]


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    make_certificates(folder)
    return folder


@pytest.fixture(autouse=True)
def no_way_out(box):
    """Whatever is granted by mistake ends at a closed port."""
    dead = f"http://127.0.0.1:{free_port()}"
    box.env |= {"http_proxy": dead, "https_proxy": dead, "no_proxy": ".test,localhost,127.0.0.1"}


@pytest.fixture
def web():
    with web_server() as server:
        server.url = f"http://api.test:{server.port}"
        yield server


@pytest.fixture
def tls(box, certificates):
    authority = str(shutil.copy(certificates / "ca.pem", box.home))
    box.env |= {"SSL_CERT_FILE": authority, "CURL_CA_BUNDLE": authority}
    box.write(box.home / ".gitconfig", "[user]\nname = A\nemail = a@api.test\n[credential]\nhelper = store\n")
    with web_server(certificates) as server:
        server.url = f"https://api.test:{server.port}"
        yield server


def allowing(box, *hosts, more=""):
    return box.policy(f"{PINS}allow = {json.dumps(hosts)}\n{more}")


def credential(prefix="Bearer"):
    table = '[[network.credential]]\nhost = "api.test"\nenv = "PLAIN"\n'
    return f'{table}header = "Authorization"\nformat = "{prefix} {{}}"\n'


def unseen(box, code):
    """A command that runs the code without screening having seen it."""
    box.write("Makefile", "all:\n\t@" + code.replace("$", "$$") + "\n")
    return "make -s"


def succeeded(result):
    assert (result["status"], result["exit_code"]) == ("exited", 0), result["stderr"]
    return result["stdout"]


@pytest.mark.parametrize("way", ["", "--proxytunnel", '--proxy "socks5h://${http_proxy#*//}"'])
def test_only_the_granted_host_and_port_are_reached(box, web, way):
    policy = allowing(box, f"api.test:{web.port}")
    assert succeeded(box.run(unseen(box, f"curl -fsS {way} {web.url}"), *policy)) == "pong"
    with web_server() as other:
        for target in (f"other.test:{web.port}", f"api.test:{other.port}"):
            result = box.run(unseen(box, f"curl -fsS {way} http://{target}"), *policy)
            assert result["exit_code"] != 0
            assert result["denials"][0]["grant"] == f"--allow-host {target}"
        assert (len(web.seen), other.seen) == (1, [])


def test_approving_curl_grants_its_host_alone(box, web):
    hidden = unseen(box, f"curl -fsS http://other.test:{web.port}")
    result = box.run(f"curl -fsS {web.url}; {hidden}", *box.policy(PINS), *APPROVE)
    assert (result["stdout"], len(web.seen)) == ("pong", 1)
    assert [denial["target"] for denial in result["denials"]] == [f"other.test:{web.port}"]


def test_an_unknown_host_is_granted_nothing_and_then_named(box, web):
    box.write("url", web.url)
    result = box.run('curl -fsS "$(cat url)"', *box.policy(PINS), *APPROVE)
    assert "approving grants none" in result["check"]["findings"][0]["message"]
    assert (result["denials"][0]["grant"], web.seen) == (f"--allow-host api.test:{web.port}", [])


def test_tls_has_to_name_the_granted_host(box, tls):
    policy = allowing(box, f"api.test:{tls.port}")
    assert succeeded(box.run(f"curl -fsS {tls.url}", *policy)) == "pong"
    other = f"https://other.test:{tls.port}"
    assert box.call("curl", "-fsS", "--connect-to", "::127.0.0.1:", other).stdout == b"pong"
    result = box.run(unseen(box, f"curl -fsS --connect-to ::api.test: {other}"), *policy)
    assert (result["stdout"], len(tls.seen)) == ("", 2)
    assert result["denials"]


def test_urllib(box, web, tls):
    for server in (web, tls):
        code = f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{server.url}\").read().decode())'"
        assert succeeded(box.run(code, *box.policy(PINS), *APPROVE)) == "pong\n"


def test_the_callers_proxy_is_used(box, tls):
    with web_server() as upstream:
        box.env |= {"https_proxy": f"http://127.0.0.1:{upstream.port}", "no_proxy": ""}
        assert succeeded(box.run(f"curl -fsS {tls.url}", *APPROVE)) == "pong"
        assert [request.path for request in upstream.seen] == [f"api.test:{tls.port}"]


def test_a_granted_local_port_appears_inside(box, web):
    code = f"curl -fsS http://localhost:{web.port}"
    assert box.run(code)["stdout"] == ""
    assert succeeded(box.run(code, "--allow-host", f"localhost:{web.port}")) == "pong"


def test_a_published_port_leads_inside(box):
    port = free_port()
    box.write("page", "inside")
    server = ["python3", "-u", "-m", "http.server", "-b", "127.0.0.1", "8000"]
    with box.spawn(box.binary, "run", "--publish", f"{port}:8000", "--", *server, stdout=subprocess.PIPE) as run:
        try:
            assert b"Serving" in run.stdout.readline()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(f"http://127.0.0.1:{port}/page", timeout=30).read() == b"inside"
        finally:
            run.terminate()
    assert not is_listening(port)


@pytest.mark.parametrize("text", ["0", "65536", "http", "1:2:3", ":80", "80:"])
def test_a_wrong_port_is_not_published(box, text):
    done = box.stockade("run", "--publish", text, "-c", "touch ran")
    assert (done.returncode, b"HOSTPORT:PORT" in done.stderr) == (125, True)
    assert not (box.workspace / "ran").exists()


@pytest.mark.parametrize("kind", ["web", "tls"])
def test_a_credential_is_sent_and_stays_outside(box, request, kind):
    server = request.getfixturevalue(kind)
    server.answer = lambda request: (200, {}, str(request.headers).encode())
    box.env |= {"PLAIN": SECRET, "COPY": f"x{SECRET}"}
    policy = allowing(box, "api.test", "other.test", more=credential() + '[env]\npass = ["PLAIN", "COPY"]')
    fetch = f"curl -fsS {server.url} {server.url.replace('api', 'other')}"
    code = unseen(box, f"{fetch}; env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true")
    output = succeeded(result := box.run(code, *policy))
    assert [request.headers["Authorization"] for request in server.seen] == [f"Bearer {SECRET}", None]
    assert "PLAIN=stockade-placeholder-PLAIN" in output
    assert SECRET not in json.dumps(result)
    succeeded(box.run(f"true {SECRET}", *policy))
    assert [path for path in box.home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


def test_a_credential_that_cannot_be_sent_is_named(box, web):
    arguments = ["run", *allowing(box, "api.test", more=credential()), "-c", f"curl -fsS {web.url}"]
    done = box.stockade(*arguments)
    assert (done.stdout, b"PLAIN is not set" in done.stderr) == (b"pong", True)
    box.env["PLAIN"] = f"{SECRET}\nX-More: 1"
    done = box.stockade(*arguments)
    assert (done.returncode, b"PLAIN holds a line break" in done.stderr, len(web.seen)) == (125, True, 1)
    assert SECRET.encode() not in done.stderr


def test_git_clones_and_pushes_over_http(box, web):
    box.call("git", "init", "--bare", "-b", "main", box.home / "repo.git")
    web.answer = git_answer(box.home)
    policy = [*box.policy(PINS), *APPROVE]
    succeeded(box.run(f"git clone {web.url}/repo.git", *policy))
    commit = "git -c user.name=A -c user.email=a@api.test commit --allow-empty -m one"
    succeeded(box.run(f"cd repo && {commit} && git push origin HEAD:main", *policy))
    assert box.call("git", "-C", box.home / "repo.git", "log", "--format=%s").stdout == b"one\n"


def test_git_pushes_over_https_with_a_credential(box, tls):
    box.env["PLAIN"] = base64.b64encode(f"user:{SECRET}".encode()).decode()
    tls.answer = git_answer(box.home, f"Basic {box.env['PLAIN']}")
    box.call("git", "init", "--bare", "-b", "main", box.home / "repo.git")
    box.call("sh", "-c", f"git init -b main && git commit --allow-empty -m one && git remote add up {tls.url}/repo.git")
    push = 'GIT_SSL_CAINFO="$SSL_CERT_FILE" git push up main'
    assert "[[network.credential]]" in box.run(push, *box.policy(PINS), *APPROVE)["stderr"]
    succeeded(box.run("git push up main", *box.policy(PINS + credential("Basic")), *APPROVE))
    assert box.call("git", "-C", box.home / "repo.git", "log", "--format=%s").stdout == b"one\n"


def serving(files):
    return lambda request: (200, *files[request.path]) if request.path in files else (404, {}, b"")


def test_npm_installs_from_the_users_registry(box, web):
    manifest = {"name": "tiny", "version": "1.0.0"}
    box.write(box.home / "package/package.json", json.dumps(manifest))
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        tar.add(box.home / "package", "package")
    versions = {"1.0.0": {**manifest, "dist": {"tarball": f"{web.url}/tiny.tgz"}}}
    listing = json.dumps({"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": versions}).encode()
    web.answer = serving({"/tiny": ({}, listing), "/tiny.tgz": ({}, archive.getvalue())})
    box.write(box.home / ".npmrc", f"registry={web.url}/\n//api.test:{web.port}/:_authToken={SECRET}\n")
    box.write("package.json", "{}")

    code = 'npm install --no-audit tiny && cat "$npm_config_userconfig"'
    assert SECRET not in succeeded(box.run(code, *box.policy(PINS), *APPROVE))
    assert (box.workspace / "node_modules/tiny/package.json").exists()


def test_pip_installs_from_the_users_index(box, web):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    name = "/tiny-1-py3-none-any.whl"
    page = ({"Content-Type": "text/html"}, f'<!DOCTYPE html><a href="{name}">tiny</a>'.encode())
    web.answer = serving({"/simple/tiny/": page, name: ({}, archive.getvalue())})
    index = web.url.replace("//", f"//me:{SECRET}@") + "/simple"
    box.write(box.home / ".config/pip/pip.conf", f"[global]\nindex-url = {index}\ntrusted-host = api.test\n")

    code = "/usr/bin/python3 -m pip install --disable-pip-version-check --target lib tiny && env"
    assert SECRET not in succeeded(box.run(code, *box.policy(PINS), *APPROVE))
    assert (box.workspace / "lib/tiny.py").exists()


@pytest.mark.parametrize("way", ["", "--proxytunnel"])
def test_large_downloads_arrive_whole_on_one_connection(box, way):
    content = random.Random(1).randbytes(24 << 20)

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"api.test:{server.server_port}"
        fetch = f"curl -fsS {way} -w '%{{num_connects}}' -o a http://{host}/a -o b http://{host}/b"
        connections = succeeded(box.run(fetch, *allowing(box, host)))
        server.shutdown()
    assert connections == "10"
    assert [(box.workspace / name).read_bytes() == content for name in "ab"] == [True, True]
