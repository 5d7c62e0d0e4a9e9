"""For tests of the CLI: running it in the background or on a terminal, and a faulty proxy."""

import contextlib
import http.client
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from harness import wait_for
from harness.processes import TIMEOUT


def ok(done):
    """The standard output of a command that must have succeeded."""
    assert done.returncode == 0, done.stderr
    return done.stdout


def refused(done, status):
    """The standard error of a command that must have failed, and printed no result."""
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr


def follow_hint(cluster, text):
    """Runs the text's first `jobsubmit rerun` as a user would paste it, and gives the new job."""
    command = re.search(r"`jobsubmit (rerun [^`]*)`", text)[1]
    return cluster.api.job(ok(cluster.cli(*shlex.split(command))).strip())


def write_tree(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def until_exists(path):
    """A shell line that waits for the test."""
    return f"while [ ! -e {path} ]; do sleep 0.02; done"


class Background:
    """`jobsubmit`, running on. The cluster's end kills what is left of it."""

    def __init__(self, cluster, *arguments, env=None):
        self.dir = Path(tempfile.mkdtemp(dir=cluster.dir))
        with (self.dir / "out").open("wb") as out, (self.dir / "err").open("wb") as err:
            self.popen = subprocess.Popen(
                # Whoever runs the tests may be ignoring Ctrl-C.
                ["env", "--default-signal=INT", cluster.bin / "jobsubmit", *map(str, arguments)],
                env=cluster.cli_environment(**(env or {})),
                cwd=cluster.dir / "home",
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    @property
    def out(self):
        return (self.dir / "out").read_text()

    @property
    def err(self):
        return (self.dir / "err").read_text()

    def until(self, text):
        wait_for(lambda: text in self.out + self.err, lambda: f"{text!r} in {self.out + self.err}")
        return self

    def interrupt(self):
        self.popen.send_signal(signal.SIGINT)

    def wait(self):
        return self.popen.wait(TIMEOUT)


def on_terminal(cluster, *arguments, env=None):
    """All that the command writes to a terminal of 80 columns."""
    ours, theirs = pty.openpty()
    popen = subprocess.Popen(
        [cluster.bin / "jobsubmit", *map(str, arguments)],
        env=cluster.cli_environment(**(env or {})),
        cwd=cluster.dir / "home",
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    written = b""
    with contextlib.suppress(OSError):  # Reading fails once the other end is closed.
        while chunk := os.read(ours, 65536):
            written += chunk
    os.close(ours)
    popen.wait(TIMEOUT)
    return written.decode()


class Proxy:
    """Passes every request to one server, whichever host it names, with the faults that are set."""

    def __init__(self, server_url):
        self.upstream = urlsplit(server_url).netloc
        self.requests = []
        self.max_body = None
        self.answers_to_drop = 0  # Of submissions, which do reach the server.
        self.bytes_per_connection = None
        self.page_size = None  # Whatever limit is asked for.
        self.replies = {}  # JSON by path, in place of the server's.
        self.before_upload = lambda: None
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                self.close_connection = True
                proxy.forward(self)

            do_HEAD = do_POST = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # The CLI hangs up on polls that it gives up.
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def forward(self, request):
        target = urlsplit(request.path)._replace(scheme="", netloc="").geturl()
        line = f"{request.command} {target}"
        self.requests.append(line)
        if target in self.replies:
            request.send_response(200)
            request.end_headers()
            return request.wfile.write(json.dumps(self.replies[target]).encode())
        if self.page_size:
            target = re.sub(r"\blimit=\d+", f"limit={self.page_size}", target)
        size = int(request.headers["Content-Length"] or 0)
        if request.command == "POST" and line.endswith(("/packages", "/segments")):
            self.before_upload()
        body = request.rfile.read(size)
        if self.max_body and size > self.max_body:
            return request.send_error(413)
        with contextlib.closing(http.client.HTTPConnection(self.upstream)) as upstream:
            upstream.request(request.command, target, body, dict(request.headers))
            answer = upstream.getresponse()
            if line in ("POST /jobs", "POST /jobs/batch") and self.answers_to_drop:
                self.answers_to_drop -= 1
            else:
                is_bulk = "/logs" in target or "/outputs/" in target
                limit = self.bytes_per_connection if is_bulk else None
                self.relay(answer, request, limit)

    @staticmethod
    def relay(answer, request, limit):
        request.send_response(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                request.send_header(name, value)
        request.send_header("Connection", "close")
        request.send_header("Transfer-Encoding", "chunked")
        request.end_headers()
        while chunk := answer.read1(limit or 65536):
            request.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if limit:
                return  # Without the last chunk, this is a cut.
        if request.command != "HEAD" and answer.status != 304:
            request.wfile.write(b"0\r\n\r\n")
