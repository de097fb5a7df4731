"""An exporter that answers as a test tells it to, and text to answer with."""

import gzip
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def series(gpu=0, host="node-a", labels=None, **values):
    """Lines for one GPU. A value's name follows DCGM_FI_DEV_, or DCGM_FI_ if it starts with PROF."""
    all_labels = {"gpu": gpu, "UUID": f"GPU-{host}-{gpu}", "modelName": "NVIDIA H100", "Hostname": host} | (
        labels or {}
    )
    text = ",".join(f'{key}="{value}"' for key, value in all_labels.items() if value is not None)
    return "".join(
        f"DCGM_FI_{'' if name.startswith('PROF') else 'DEV_'}{name}{{{text}}} {value}\n"
        for name, value in values.items()
    )


def answer(status, *headers):
    lines = [f"HTTP/1.1 {status} X", *headers, "Connection: close", "Content-Length: 0", "", ""]
    return lambda out: out.write("\r\n".join(lines).encode())


def make_certificate(folder):
    cert, key = folder / "cert.pem", folder / "key.pem"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            "/CN=test",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-out",
            cert,
            "-keyout",
            key,
        ],
        check=True,
        capture_output=True,
    )
    return cert, key


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        self.server.exporter.connections += 1
        super().setup()

    def do_GET(self):
        exporter = self.server.exporter
        exporter.paths.append(self.path)
        exporter.last_authorization = self.headers.get("Authorization")
        if exporter.raw:
            self.close_connection = True
            return exporter.raw(self.wfile)
        body = exporter.body(self.path) if callable(exporter.body) else exporter.body
        body = body.encode() if isinstance(body, str) else body
        allowed = self.headers.get("Authorization") == exporter.authorization
        self.send_response(200 if allowed else 401)
        if exporter.gzip:
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Exporter:
    def __init__(
        self, body="", host="127.0.0.1", port=0, certificate=None, authorization=None, gzip=False, raw=None
    ):
        self.body, self.authorization, self.gzip, self.raw, self.paths = body, authorization, gzip, raw, []
        self.connections = 0

        class Listener(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

            def handle_error(self, *arguments):
                """The hub hangs up on replies that it refuses."""

        self.server = Listener((host, port), Handler)
        self.server.exporter = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.address = f"{f'[{host}]' if ':' in host else host}:{self.server.server_address[1]}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.raw = lambda out: None
        self.server.shutdown()
        self.server.socket.close()
