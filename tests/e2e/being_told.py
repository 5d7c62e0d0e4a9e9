"""The other ends of webhooks and of Server-Sent Events."""

import json
import socket
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Delivery:
    path: str
    headers: dict
    body: bytes
    time: float

    @property
    def event(self):
        return json.loads(self.body)


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.deliveries.append(Delivery(self.path, dict(self.headers), body, time.time()))
        self.server.may_answer.wait()
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        while self.server.endless:
            self.wfile.write(b"x" * 65536)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Records webhooks on loopback, and answers `status` while `may_answer` is set."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Hook)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.status, self.endless, self.deliveries = 200, False, []
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        """The sender may hang up."""

    def until(self, count):
        wait_for(lambda: len(self.deliveries) >= count, lambda: f"{count} of {self.deliveries}")
        return list(self.deliveries)

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class Subscriber:
    """Keeps `last_id` as a browser's EventSource does."""

    def __init__(self, api, last_id=None, **query):
        headers = {"Accept": "text/event-stream", **({"Last-Event-ID": last_id} if last_id else {})}
        self.connection = api.send("GET", "/events", None, headers, **query)
        self.reply = self.connection.getresponse()
        assert self.reply.status == 200, self.reply.read()
        assert self.reply.headers["Content-Type"] == "text/event-stream"
        self.last_id = self.block()["id"]

    def block(self):
        lines = iter(self.reply.readline, b"\n")
        fields = {}
        for line in lines:
            if not line:
                raise EOFError
            name, _, value = line.decode().rstrip("\n").partition(": ")
            fields[name] = value
        return fields

    def next(self):
        while "data" not in (fields := self.block()):
            continue
        event = json.loads(fields["data"])
        assert event["id"] == fields["id"]
        self.last_id = fields["id"]
        return event

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reply.close()
        self.connection.close()
