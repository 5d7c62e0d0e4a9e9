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
AS_POSTGRES = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
AS_OWNER = AS_POSTGRES if os.getuid() == 0 else []


class SmallDisk:
    """A tmpfs at `path`, which only the commands behind `prefix` see. It needs root."""

    def __init__(self, path, size):
        path.mkdir()
        mount = f'mount -t tmpfs -o size={size},mode=700,uid=postgres disk "$0" && echo && exec cat'
        # The namespace lasts until the pipe to its first process closes.
        self.anchor = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", mount, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.anchor.stdout.readline(), "cannot mount a tmpfs"
        self.prefix = ["nsenter", f"--mount=/proc/{self.anchor.pid}/ns/mnt"]
        self.filler = Path(f"/proc/{self.anchor.pid}/root{path}/filler")

    def fill(self, leave=0):
        """Takes what is free now, but for `leave` bytes. What is freed later stays free."""
        with self.filler.open("ab", buffering=0) as filler:
            with contextlib.suppress(OSError):
                while True:
                    filler.write(bytes(1 << 20))
            filler.truncate(max(filler.tell() - leave, 0))

    def free(self):
        self.filler.unlink(missing_ok=True)

    def close(self):
        self.anchor.communicate()


class Postgres:
    """Without `durable` it skips fsync, which only a power cut would show.

    With a `disk` size, such as "200m", its tables and its WAL are on `self.disk`, a SmallDisk. With
    `standby_of`, it is a streaming standby of that one.
    """

    def __init__(self, durable=False, address="", disk=None, standby_of=None):
        self.dir = Path(tempfile.mkdtemp(prefix="js-pg-"))
        self.durable = durable
        self.address = address
        self.names = (f"test{number}" for number in itertools.count())
        if AS_OWNER:
            shutil.chown(self.dir, "postgres")
        self.disk = SmallDisk(self.dir / "disk", disk) if disk else None
        self.data = self.dir / ("disk/data" if disk else "data")
        self.prefix = [*(self.disk.prefix if disk else []), *AS_OWNER, "env", "-C", self.dir]
        if standby_of:
            make = ["pg_basebackup", "-NR", "-c", "fast", "-d", standby_of.url("postgres")]
        else:
            make = ["initdb", "-N", "-A", "trust", "-U", "test", "-E", "UTF8", "--locale=C"]
        command = [*self.prefix, BIN / make[0], *make[1:], "-D", self.data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        rules = self.dir / "rules"
        rules.write_text("local all,replication all trust\nhost all all samenet trust\n")
        rules.chmod(0o644)
        self.start()

    def spawn(self):
        settings = [
            f"listen_addresses={self.address}",
            f"fsync={self.durable}",
            f"hba_file={self.dir}/rules",
            "max_connections=300",
        ]
        command = [*self.prefix, BIN / "postgres", "-D", self.data, "-k", self.dir]
        with (self.dir / "log").open("ab") as log:
            self.popen = subprocess.Popen(
                [*command, *(f"--{setting}" for setting in settings)], stdout=log, stderr=log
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
        if self.disk:
            self.disk.close()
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

    def set_read_only(self, is_read_only):
        """For every session, as a managed database does when it is fenced off or nearly full."""
        setting = f"ALTER SYSTEM SET default_transaction_read_only = {is_read_only}"
        self.tool("psql", "postgres", "-Xq", "-c", setting, "-c", "SELECT pg_reload_conf()")

    def create_database(self):
        name = next(self.names)
        self.sql("postgres", f"CREATE DATABASE {name}")
        return name
