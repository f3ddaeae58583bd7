"""Servers on loopback for the network tests, and a certificate authority for their .test names."""

import contextlib
import http.server
import os
import select
import socket
import ssl
import subprocess
import threading
from urllib.parse import urlsplit

from waiting import wait_until

NAMES = ["api.test", "other.test"]
PINS = "[network]\nresolve = { " + ", ".join(f'"{name}" = "127.0.0.1"' for name in NAMES) + " }\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_certificates(folder):
    """Leaves ca.pem, server.pem and server.key in the folder."""
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    authority = ["-subj", "/CN=Test CA", "-keyout", "ca.key", "-out", "ca.pem", "-addext", "keyUsage=keyCertSign"]
    server = ["-subj", "/CN=api.test", "-keyout", "server.key", "-out", "server.pem", "-CA", "ca.pem"]
    server += ["-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    server += ["-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in NAMES)]
    for arguments in (authority, server):
        subprocess.run(new + arguments, cwd=folder, check=True, capture_output=True)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append(self)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.server.answer(self)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def do_CONNECT(self):
        """As an upstream proxy for which every name is loopback."""
        self.server.seen.append(self)
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            while True:
                source = select.select([far, self.connection], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (far if source is self.connection else self.connection).sendall(data)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web_server(certificates=None):
    """Has `port`, the requests that it has `seen`, and an `answer` that tests may replace."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.port, server.seen, server.answer = server.server_port, [], lambda _: (200, {}, b"pong")
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def git_answer(root, authorization=None):
    """Serves the repositories in a folder through git's own CGI program."""

    def answer(request):
        if authorization and request.headers["Authorization"] != authorization:
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        url = urlsplit(request.path)
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=variables, capture_output=True, check=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, body

    return answer


@contextlib.contextmanager
def running(process, is_ready):
    try:
        wait_until(is_ready)
        yield
    finally:
        process.terminate()
        process.wait()
