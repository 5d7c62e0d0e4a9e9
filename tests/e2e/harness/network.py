"""Hosts in network namespaces of their own, on a bridge that has no route out.

def test_something(network):        # this thread, and all that it starts, is now beside the bridge
    api = network.start_server(node_timeout="2s").api
    a, b = network.start_worker("a"), network.start_worker("b", cpus=4)
    a.host.cut()

Whatever the test needs from an index must be fetched first, by a fixture of wider scope.
"""

import contextlib
import ctypes
import os
import subprocess

from .processes import wait_for

HUB = "10.77.0.1"
OUR_NAMESPACE = "/proc/thread-self/ns/net"
CLONE_NEWNET = 0x40000000


def configure(*commands, prefix=()):
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def call_libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name} failed")


@contextlib.contextmanager
def isolated():
    """Moves the calling thread into a new namespace that holds the bridge, and back."""
    with open(OUR_NAMESPACE) as outside:
        call_libc("unshare", CLONE_NEWNET)
        try:
            configure(
                "link set lo up",
                "link add hub type bridge",
                f"address add {HUB}/24 dev hub",
                "link set hub up",
            )
            yield
        finally:
            call_libc("setns", outside.fileno(), CLONE_NEWNET)


class Host:
    """`prefix` runs a command on it. As on real machines, the interfaces' names differ."""

    def __init__(self, number):
        self.address = f"10.77.0.{10 + number}"
        self.interface = f"eth{number}"
        # The namespace lasts until the pipe to its first process closes.
        self.anchor = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        namespace = f"/proc/{self.anchor.pid}/ns/net"
        wait_for(lambda: os.readlink(namespace) != os.readlink(OUR_NAMESPACE))
        self.prefix = ["nsenter", f"--net={namespace}"]
        configure(
            f"link add host{number} type veth peer name {self.interface} netns {self.anchor.pid}",
            f"link set host{number} master hub up",
        )
        configure(
            f"address add {self.address}/24 dev {self.interface}",
            f"link set {self.interface} up",
            "link set lo up",
            prefix=self.prefix,
        )

    def cut(self, hook="input"):
        """Drops its packets in silence: those that come ("input"), or those that go ("output")."""
        self.drop(hook, "policy drop;")

    def cut_from(self, other):
        """Drops what comes from that host alone, so both still reach the server."""
        self.drop("input", f"ip saddr {other.address} drop;")

    def drop(self, hook, rule):
        rules = f"table ip cut {{ chain rules {{ type filter hook {hook} priority 0; {rule} }}; }}"
        subprocess.run([*self.prefix, "nft", "-f", "-"], input=rules, text=True, check=True)

    def mend(self):
        subprocess.run([*self.prefix, "nft", "delete", "table", "ip", "cut"], check=True)

    def close(self):
        self.anchor.communicate()


class Network:
    """Starts a cluster's programs: servers at the bridge, and each worker on a host of its own."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.hosts = []

    def add_host(self):
        self.hosts.append(Host(len(self.hosts)))
        return self.hosts[-1]

    def start_server(self, **options):
        return self.cluster.start_server(**{"listen": f"{HUB}:0", **options})

    def start_worker(self, name=None, prefix=(), **options):
        """The worker gets a `host`."""
        host = self.add_host()
        worker = self.cluster.start_worker(name, prefix=[*host.prefix, *prefix], **options)
        worker.host = host
        return worker

    def close(self):
        for host in self.hosts:
            host.close()
