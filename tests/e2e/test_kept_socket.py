"""An exporter's replies after its first, which are read from a kept socket and not by libcurl."""

import gzip
import itertools
import socketserver
import threading

import pytest

from support.base import eventually, let_time_pass
from support.exporter import series

OK = b"HTTP/1.1 200 OK\r\n"


def sized(body, headers=b""):
    return OK + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


def chunked(body, headers=b"", line_end=b"\r\n", trailer=b""):
    halves = body[:40], body[40:]
    chunks = b"".join(b"%x%s%s\r\n" % (len(half), line_end, half) for half in halves)
    return OK + headers + b"Transfer-Encoding: chunked\r\n\r\n" + chunks + b"0\r\n" + trailer + b"\r\n"


@pytest.fixture
def scripted(cleanup, start_hub):
    """Starts a hub on a server whose Nth reply is `reply(body, N)`, with a utilization of N %."""

    def start(reply, closes=False, piece_bytes=1 << 20):
        numbers, connections = itertools.count(1), []

        class Handler(socketserver.StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self):
                connections.append(self.client_address)
                for line in self.rfile:
                    if line != b"\r\n":
                        continue
                    number = next(numbers)
                    text = reply(series(GPU_UTIL=number).encode(), number)
                    for at in range(0, len(text), piece_bytes):
                        self.wfile.write(text[at:][:piece_bytes])
                        let_time_pass(0.002, "each piece is to arrive alone")
                    if closes:
                        return

        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        cleanup(server.server_close)
        cleanup(server.shutdown)
        hub = start_hub("--scrape", f"127.0.0.1:{server.server_address[1]}")
        return hub, connections

    return start


def wait_for_reply(hub, number):
    eventually(lambda: any((gpu["utilization"] or 0) >= number / 100 for gpu in hub.items("gpus")), 30)


def failures(hub):
    return hub.log.count("cut short")


@pytest.mark.parametrize(
    "reply",
    [
        lambda body, _: sized(body, b"X-Empty:\r\nX-Long-Name-Of-A-Header-With-No-Meaning: 1\r\n"),
        lambda body, _: chunked(body, line_end=b";x=1\r\n", trailer=b"Content-Encoding: gzip\r\nX: y\r\n"),
        lambda body, _: chunked(gzip.compress(body), b"X-Empty:\r\ncontent-encoding: GZIP\r\n"),
    ],
    ids=["sized", "chunks with extensions and trailers", "gzip in chunks"],
)
def test_a_reply_in_small_pieces_is_read_whole_and_its_connection_is_kept(scripted, reply):
    hub, connections = scripted(reply, piece_bytes=7)
    wait_for_reply(hub, 4)
    assert len(connections) == 2  # libcurl's, and the one that is kept


def test_a_reply_that_ends_with_its_connection_is_whole(scripted):
    hub, _ = scripted(lambda body, _: b"HTTP/1.0 200 OK\r\n\r\n" + body, closes=True)
    wait_for_reply(hub, 4)
    assert failures(hub) == 0


def test_a_reply_that_nobody_asked_for_is_not_believed(scripted):
    hub, connections = scripted(lambda body, _: sized(body) + sized(series(1, GPU_UTIL=0).encode()))
    wait_for_reply(hub, 4)
    assert len(connections) >= 4 and [gpu["index"] for gpu in hub.items("gpus")] == [0]


def test_a_reply_that_is_cut_short_is_a_failure(scripted):
    hub, _ = scripted(lambda body, number: sized(body)[: -1 if number == 3 else None], closes=True)
    wait_for_reply(hub, 4)
    assert failures(hub) == 1


def test_headers_with_no_end_are_given_up_on_and_libcurl_asks_again(scripted):
    hub, _ = scripted(lambda body, number: OK + b"X: y\r\n" * 20000 if number == 3 else sized(body))
    wait_for_reply(hub, 4)
    assert "timed out" not in hub.log


def test_a_server_that_only_libcurl_understands_is_left_to_it(scripted):
    hub, _ = scripted(lambda body, _: chunked(body, line_end=b"\n"))
    wait_for_reply(hub, 14)
    assert failures(hub) == 5
