"""An HTTP server that keeps what it is sent, and answers as a test tells it to."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Receiver:
    def __init__(self, answer=lambda request: (200, "")):
        self.answer, self.requests = answer, []
        self.headers = {"Content-Type": "application/json"}
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = SimpleNamespace(
                    method=self.command, path=self.path, headers=self.headers, body=body
                )
                request.status, reply = receiver.answer(request)
                receiver.requests.append(request)
                self.send_response(request.status)
                for name, value in receiver.headers.items():
                    self.send_header(name, value)
                with contextlib.suppress(ConnectionError):  # the hub may have been stopped
                    self.end_headers()
                    self.wfile.write(reply.encode())

            do_POST = do_PUT = do_GET

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
