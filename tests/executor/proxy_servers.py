"""Servers on loopback for the proxy's tests. None of them connects anywhere.

Usage: proxy_servers.py FOLDER. Prints the ports of web, secure, greeter and upstream, and serves until stdin ends.
FOLDER gets `certificate.pem`, and `log` with a line for all that arrives.
"""

import http.server
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path

folder = Path(sys.argv[1])


def log(line):
    with (folder / "log").open("a") as file:
        file.write(line + "\n")


class Web(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def echo_credential_bytewise(self):
        value = self.headers["Authorization"]
        self.wfile.write(f"HTTP/1.1 200 OK\r\nX-Echo: {value}\r\nContent-Length: {len(value)}\r\n\r\n".encode())
        for character in value:
            self.wfile.write(character.encode())
            time.sleep(0.002)

    def do_GET(self):
        log(f"{self.path} {self.headers.get('Authorization', '-')}")
        if self.path == "/credential":
            self.echo_credential_bytewise()
        elif self.path == "/chunked":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\npo\r\n2\r\nng\r\n0\r\n\r\n")
        elif self.path == "/unframed":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\npong")
            self.close_connection = True
        elif self.headers.get("Connection") == "Upgrade":
            self.wfile.write(b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
            self.wfile.write(self.rfile.read().upper())
            self.close_connection = True
        else:
            self.answer(b"pong")
            self.close_connection = self.path == "/last"

    def do_POST(self):
        self.answer(self.read_body())


class Greeter(socketserver.StreamRequestHandler):
    """Speaks first, and answers only once the client has finished."""

    def handle(self):
        self.wfile.write(b"hello\n")
        heard = self.rfile.read()
        log(f"heard {len(heard)}")
        self.wfile.write(heard.upper())


class Upstream(Web):
    """Plays a proxy, and whatever lies behind it."""

    def handle(self):
        if self.rfile.peek(1)[:1] != b"\5":
            super().handle()
            return
        self.rfile.read(3)
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        user, password = self.read_counted(), self.read_counted()
        self.wfile.write(b"\1\0")
        self.rfile.read(4)
        log(f"socks {self.read_counted()}:{int.from_bytes(self.rfile.read(2), 'big')} {user}:{password}")
        self.wfile.write(b"\5\0\0\1" + bytes(6) + b"behind")

    def read_counted(self):
        return self.rfile.read(self.rfile.read(1)[0]).decode()

    def do_GET(self):
        log(f"{self.path} {self.headers['Proxy-Authorization']}")
        self.answer(b"behind")

    def do_CONNECT(self):
        log(f"{self.path} {self.headers['Proxy-Authorization']}")
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nbehind")
        self.close_connection = True


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512
    tls = None

    def finish_request(self, request, client_address):
        if self.tls is None:
            super().finish_request(request, client_address)
            return
        with self.tls.wrap_socket(request, server_side=True) as wrapped:
            super().finish_request(wrapped, client_address)

    def handle_error(self, *_):
        pass  # Refused clients hang up at any point.


def start(handler, tls=None):
    server = Server(("127.0.0.1", 0), handler)
    server.tls = tls
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address[1]


def make_tls():
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem "
        "-subj /O=test -addext subjectAltName=DNS:api.test,DNS:other.test"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    return context


(folder / "log").touch()
print(start(Web), start(Web, make_tls()), start(Greeter), start(Upstream), flush=True)
sys.stdin.read()
