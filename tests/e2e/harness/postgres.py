"""A throwaway PostgreSQL on a Unix socket, and at an `address` if one is given."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .processes import is_alive, wait_for

BIN = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
AS_OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.getuid() == 0 else {}


class Postgres:
    """Without `durable` it skips fsync, which only a power cut would show."""

    def __init__(self, durable=False, address=""):
        self.dir = Path(tempfile.mkdtemp(prefix="js-pg-"))
        self.durable = durable
        self.address = address
        self.names = (f"test{number}" for number in itertools.count())
        if AS_OWNER:
            shutil.chown(self.dir, "postgres")
        subprocess.run(
            [BIN / "initdb", "-N", "-A", "trust", "-U", "test", "-E", "UTF8", "--locale=C", "data"],
            cwd=self.dir,
            check=True,
            stdout=subprocess.DEVNULL,
            **AS_OWNER,
        )
        with (self.dir / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        self.start()

    def spawn(self):
        settings = [
            f"listen_addresses={self.address}",
            f"fsync={self.durable}",
            "max_connections=300",
        ]
        with (self.dir / "log").open("ab") as log:
            self.popen = subprocess.Popen(
                [BIN / "postgres", "-D", "data", "-k", self.dir, *(f"--{s}" for s in settings)],
                cwd=self.dir,
                stdout=log,
                stderr=log,
                **AS_OWNER,
            )

    def start(self):
        def is_ready():
            # It refuses to start while a backend that was forked during a crash has yet to go.
            if self.popen.poll() is not None:
                self.spawn()
            probe = [BIN / "pg_isready", "-q", "-d", self.url("postgres")]
            return subprocess.run(probe).returncode == 0

        self.spawn()
        wait_for(is_ready, (self.dir / "log").read_text)

    def crash(self):
        """kill -9 of all its processes at once."""
        self.popen.send_signal(signal.SIGSTOP)
        found = subprocess.run(["pgrep", "-P", str(self.popen.pid)], capture_output=True)
        pids = [int(pid) for pid in found.stdout.split()]
        for pid in [*pids, self.popen.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.popen.wait()
        wait_for(lambda: not any(map(is_alive, pids)), "PostgreSQL's processes to go")

    def close(self):
        self.popen.send_signal(signal.SIGQUIT)
        self.popen.wait()
        shutil.rmtree(self.dir)

    def url(self, database):
        return f"postgresql:///{database}?host={self.dir}&user=test"

    def tool(self, name, database, *arguments, input=None):
        command = [BIN / name, "-d", self.url(database), *arguments]
        done = subprocess.run(command, input=input, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def sql(self, database, query):
        return self.tool("psql", database, "-XAtq", "-c", query).decode().strip()

    def create_database(self):
        name = next(self.names)
        self.sql("postgres", f"CREATE DATABASE {name}")
        return name
