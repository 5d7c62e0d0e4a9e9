"""Hosts in network namespaces of their own, on a bridge in ours, which has no route out."""

import os
import subprocess

from harness import wait_for

HUB = "10.77.0.1"


def run(command, prefix=()):
    subprocess.run([*prefix, *command.split()], check=True)


def make_hub():
    links = subprocess.check_output(["ip", "-o", "link", "show", "up"], text=True)
    assert not links, "The chaos run needs a fresh network namespace: unshare --net"
    run("ip link set lo up")
    run("ip link add hub type bridge")
    run(f"ip address add {HUB}/24 dev hub")
    run("ip link set hub up")


class Host:
    """The namespace lasts until the pipe to its first process closes, at our exit."""

    def __init__(self, number):
        self.address = f"10.77.0.{10 + number}"
        self.anchor = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        namespace = f"/proc/{self.anchor.pid}/ns/net"
        wait_for(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.prefix = ["nsenter", f"--net={namespace}"]
        run(f"ip link add host{number} type veth peer name eth0 netns {self.anchor.pid}")
        run(f"ip link set host{number} master hub up")
        run(f"ip address add {self.address}/24 dev eth0", self.prefix)
        run("ip link set eth0 up", self.prefix)
        run("ip link set lo up", self.prefix)

    def cut(self, hook):
        """Drops its packets in silence: those that come ("input"), or those that go ("output")."""
        rules = f"table ip cut {{ chain rules {{ type filter hook {hook} priority 0; policy drop; }}; }}"
        subprocess.run([*self.prefix, "nft", "-f", "-"], input=rules, text=True, check=True)

    def mend(self):
        run("nft delete table ip cut", self.prefix)
