"""The least of a WebSocket client, for streams into jobs: a client's side, or a scripted node's."""

import base64
import contextlib
import http.client
import io
import json
import os
import select
import ssl
import struct
import threading

from .api import Reply, id_of
from .contract import check_reply

INPUT, OUTPUT, ERRORS, END, CONTROL = (bytes([channel]) for channel in range(5))
BINARY, CLOSE, PING, PONG = 2, 8, 9, 10


class SharedTls(io.RawIOBase):
    """A TLS socket for a reader and a writer at once. OpenSSL takes one call at a time: with two,
    a read may report an end that has not come."""

    def __init__(self, socket):
        self.socket, self.timeout, self.lock = socket, socket.gettimeout(), threading.Lock()
        socket.setblocking(False)

    def call(self, method, data):
        while True:
            try:
                with self.lock:
                    return method(data)
            except ssl.SSLWantReadError:
                wanted = [self.socket], []
            except ssl.SSLWantWriteError:
                wanted = [], [self.socket]
            if not any(select.select(*wanted, [], self.timeout)):
                raise TimeoutError

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.call(self.socket.recv_into, buffer)

    def sendall(self, data):
        while data:
            data = data[self.call(self.socket.send, data) :]


class Stream(contextlib.AbstractContextManager):
    """It sends its request at once. It answers pings only while it reads."""

    def __init__(self, api, path, headers=None, /, **query):
        upgrade = {
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
        }
        self.path, self.sending = path, threading.Lock()
        self.socket = api.send("GET", path, None, {**upgrade, **(headers or {})}, **query).sock
        if isinstance(self.socket, ssl.SSLSocket):
            self.writer = SharedTls(self.socket)
            self.file = io.BufferedReader(self.writer)
        else:
            self.writer, self.file = self.socket, self.socket.makefile("rb")

    @classmethod
    def into(cls, api, job, route="exec", command=None, headers=None, **query):
        if command is not None:
            query["command"] = command if isinstance(command, str) else json.dumps(command)
        return cls(api, f"/jobs/{id_of(job)}/{route}", headers, **query)

    def __exit__(self, *error):
        self.file.close()
        self.socket.close()

    def reply(self):
        status = int(self.file.readline().split()[1])
        headers = http.client.parse_headers(self.file)
        reply = Reply(status, headers, self.file.read(int(headers.get("Content-Length", 0))))
        check_reply("GET", self.path, reply)
        return reply

    def opened(self):
        self.reply().expect(101)
        return self

    def refused(self, status):
        """Gives the problem."""
        with self:
            return self.reply().expect(status)

    def send(self, data, kind=BINARY):
        size = len(data)
        head = [size] if size < 126 else [127, *struct.pack("!Q", size)]
        with self.sending:
            self.writer.sendall(bytes([0x80 | kind, 0x80 | head[0], *head[1:], 0, 0, 0, 0]) + data)

    def receive(self):
        """The next message, or None after a close."""
        while start := self.file.read(2):
            kind, size = start[0] & 15, start[1]
            data = self.file.read(
                int.from_bytes(self.file.read(2 if size == 126 else 8)) if size > 125 else size
            )
            if kind == BINARY:
                return data
            with contextlib.suppress(OSError):
                if kind == CLOSE or (kind == PING and not self.sending.locked()):
                    self.send(data, PONG if kind == PING else CLOSE)
            if kind == CLOSE:
                break
        return None

    def rest(self):
        """What comes on OUTPUT until the close, and the one END, which is the last message."""
        *messages, last = iter(self.receive, None)
        assert last[:1] == END and END not in [it[:1] for it in messages]
        return b"".join(it[1:] for it in messages if it[:1] == OUTPUT), json.loads(last[1:])

    def end(self):
        with self:
            return self.rest()[1]
