"""What the tests of the Python client's core share."""

import contextlib
import os
import select
import socket
import warnings

import pytest
from harness.proxy import Proxy

import jobsubmit

OUTPUT = 'cd "$JOBSUBMIT_OUTPUT_DIR"; '


@pytest.fixture(autouse=True)
def no_login(monkeypatch, tmp_path):
    """So that no client finds a service of whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith(("JOBSUBMIT_", "XDG_")) and not name.startswith("JOBSUBMIT_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("JOBSUBMIT_DIR", str(tmp_path / "service"))


@pytest.fixture
def client(shared_cluster):
    with jobsubmit.Client(shared_cluster.api.url, token=shared_cluster.token) as client:
        yield client


@contextlib.contextmanager
def heard(then=lambda warning: None):
    """Gives the list of JobWarnings, and calls `then` with each as it comes."""
    seen = []

    def show(warning, *_):
        if isinstance(warning, jobsubmit.JobWarning):
            seen.append(warning)
            then(warning)

    with warnings.catch_warnings():
        warnings.simplefilter("default")
        warnings.showwarning = show
        yield seen


def codes(seen):
    return [warning.code for warning in seen]


def until_file(path):
    """A shell command that waits for the test."""
    return f"until [ -e {path} ]; do sleep 0.02; done"


class WatchingProxy(Proxy):
    """Keeps what clients send, and cuts each connection after `allowance` bytes of replies.

    In replies, it replaces the first of `damage` with the second.
    """

    def __init__(self, url, allowance=1 << 60):
        self.allowance, self.sent, self.cuts = allowance, b"", 0
        self.damage = (b"", b"")
        super().__init__(url)

    def relay(self, client):
        left = self.allowance
        with contextlib.suppress(OSError), client, socket.create_connection(self.target) as server:
            while self.is_up:
                for source in select.select([client, server], [], [], 0.05)[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    if source is client:
                        self.sent += data
                        server.sendall(data)
                        continue
                    client.sendall(data[:left].replace(*self.damage))
                    if (left := left - len(data)) < 0:
                        self.cuts += 1
                        return
