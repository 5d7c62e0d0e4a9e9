"""Breaks servers, workers, links and the database at random, several at a time."""

import os
import signal
import time
from collections import Counter
from pathlib import Path

NODE_TIMEOUT = 4
AT_ONCE = 2


class Faults:
    def __init__(self, cluster, hosts, random):
        self.cluster = cluster
        self.hosts = hosts
        self.random = random
        self.broken = {}  # {target: (when to mend it, how)}
        self.done = Counter()

    def choices(self):
        """(name, target, how to break it, how to mend it)"""
        postgres, hook = self.cluster.postgres, self.random.choice(["input", "output"])
        yield "crash PostgreSQL", postgres, postgres.crash, postgres.start
        for process, host in self.hosts.items():
            kind = type(process).__name__.lower()
            yield f"kill {kind}", process, process.kill, process.spawn
            yield f"freeze {kind}", process, process.freeze, process.thaw
            yield f"cut off {kind}", process, lambda host=host: host.cut(hook), host.mend
        yield "kill a keeper", None, self.kill_keeper, lambda: None

    def kill_keeper(self):
        """That of the job which started last, if it is still running."""
        starts = (self.cluster.dir / "starts").read_text().split("\n")[:-1]
        if not starts:
            return
        keeper = Path("/proc") / starts[-1].split()[2]
        try:
            if (keeper / "exe").resolve().parent == self.cluster.bin:
                os.kill(int(keeper.name), signal.SIGKILL)
        except (ProcessLookupError, FileNotFoundError):
            pass

    def break_something(self):
        name, target, damage, mend = self.random.choice(list(self.choices()))
        # One in five outlasts the node timeout.
        length = self.random.choice([0.1, 0.3, 0.7, 1.5, NODE_TIMEOUT + 2])
        if target not in self.broken:
            damage()
            self.broken[target] = (time.monotonic() + length, mend)
            self.done[name] += 1

    def step(self, wanted):
        """Whether there is more to do."""
        for target, (due, mend) in list(self.broken.items()):
            if time.monotonic() >= due:
                mend()
                del self.broken[target]
        # A server that starts while it has no database exits, for its supervisor to try again.
        for server in self.cluster.servers:
            if server not in self.broken and server.popen.poll() == 1:
                server.spawn()
        if self.done.total() < wanted and len(self.broken) < AT_ONCE:
            self.break_something()
        return self.done.total() < wanted or bool(self.broken)
