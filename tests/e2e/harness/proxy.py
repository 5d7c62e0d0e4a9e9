"""A TCP proxy on loopback, between workers and a server, that a test can take down."""

import contextlib
import select
import socket
import threading
from urllib.parse import urlsplit


class Proxy:
    """A piece of a request or a reply that holds the bytes `refused` ends its connection."""

    def __init__(self, url):
        self.target = ("127.0.0.1", urlsplit(url).port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.is_up, self.refused = True, None
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self.relay, args=[client], daemon=True).start()

    def relay(self, client):
        with contextlib.suppress(OSError), client, socket.create_connection(self.target) as server:
            while self.is_up:
                for source in select.select([client, server], [], [], 0.05)[0]:
                    data = source.recv(1 << 16)
                    if not data or not self.is_up or (self.refused and self.refused in data):
                        return
                    (server if source is client else client).sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.is_up = False
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
