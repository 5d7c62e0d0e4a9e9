"""An emulated machine with a real kernel and systemd, driven through qemu's guest agent.

It can reach nothing. From here, one port on loopback leads to the server's port in it.
"""

import base64
import contextlib
import json
import random
import socket
import subprocess
import time

from image import image

# Emulation is ten times slower than the machine, and that may be busy.
PATIENCE = 900
MEMORY = "1024M"

KERNEL_LINE = """root=/dev/nvme0n1 rw console=ttyS0 quiet mitigations=off net.ifnames=0
    systemd.default_timeout_start_sec=600"""

# The disk stands for a cluster's shared storage, which systemd unmounts first.
SET_UP = """
echo 'LABEL=storage /storage ext4 _netdev' >/etc/fstab
cd /etc/systemd
printf '[Match]\\nName=eth0\\n[Network]\\nAddress=10.0.2.15/24\\nLinkLocalAddressing=no\\n' \\
    >network/eth0.network
printf '[Socket]\\nListenStream=8643\\n[Install]\\nWantedBy=sockets.target\\n' >system/door.socket
printf '[Service]\\nExecStart=/lib/systemd/systemd-socket-proxyd 127.0.0.1:8642\\n' \\
    >system/door.service
systemctl enable --now systemd-networkd door.socket
systemctl start storage.mount
chmod 1777 /storage
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what):
    """Unlike the harness's, it asks seldom, since each answer takes the guest's one processor."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited for {what() if callable(what) else what}"
        time.sleep(1)
    return value


def encode(data):
    return base64.b64encode(data).decode()


class Guest:
    """The one that runs in that folder, which is started if there is none."""

    def __init__(self, folder):
        self.folder = folder
        self.stream = None
        is_new = not (folder / "agent").exists()
        if is_new:
            self.start()
        self.port = int((folder / "port").read_text())
        self.wait_until_up()
        if is_new:
            self.shell(SET_UP)

    def start(self):
        made, port = image(), free_port()
        (self.folder / "port").write_text(str(port))
        storage = ["mke2fs", "-qF", "-t", "ext4", "-L", "storage", "storage.img", "16M"]
        subprocess.run(storage, cwd=self.folder, check=True)
        options = f"""-accel tcg -m {MEMORY} -smp 1 -nodefaults -display none -daemonize
            -pidfile pid -serial file:console.log -device nvme,drive=root,serial=root
            -drive file=storage.img,format=raw,if=virtio
            -nic user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:8643
            -chardev socket,id=agent,path={self.folder}/agent,server=on,wait=off
            -device virtio-serial -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0
            """.split()
        options += ["-drive", f"file={made}/root.img,format=raw,if=none,id=root,snapshot=on"]
        options += ["-kernel", made / "kernel", "-append", " ".join(KERNEL_LINE.split())]
        subprocess.run(["qemu-system-x86_64", *options], cwd=self.folder, check=True)

    def send(self, command, arguments):
        self.stream.write(json.dumps({"execute": command, "arguments": arguments}).encode() + b"\n")
        self.stream.flush()

    def ask(self, command, **arguments):
        self.send(command, arguments)
        reply = json.loads(self.stream.readline())
        assert "return" in reply, reply
        return reply["return"]

    def connect(self):
        """False while no agent answers. Replies to earlier tries are passed over."""
        if self.stream:
            self.stream.close()
        with socket.socket(socket.AF_UNIX) as channel, contextlib.suppress(TimeoutError):
            channel.settimeout(10)
            channel.connect(str(self.folder / "agent"))
            self.stream = channel.makefile("rwb")
            mark = random.getrandbits(48)
            self.send("guest-sync", {"id": mark})
            while str(mark).encode() not in self.stream.readline():
                pass
            channel.settimeout(PATIENCE)
            return True
        return False

    def wait_until_up(self):
        wait_for(self.connect, f"the guest to boot; see {self.folder}/console.log")
        self.shell("systemctl is-system-running --wait || true")

    def shell(self, script, stdin=b""):
        """Runs it as root, where it must succeed. Gives its standard output."""
        prelude = "export HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive; cd\n"
        started = self.ask(
            "guest-exec",
            path="/bin/bash",
            arg=["-eo", "pipefail", "-c", prelude + script],
            **{"input-data": encode(stdin or b"\n"), "capture-output": True},
        )
        status = wait_for(
            lambda: (now := self.ask("guest-exec-status", **started))["exited"] and now, script
        )
        out, err = (base64.b64decode(status.get(f"{it}-data", "")) for it in ("out", "err"))
        assert status.get("exitcode") == 0, f"{script}\n{(out + err).decode(errors='replace')}"
        return out.decode().strip()

    def put(self, path, data):
        self.shell(f"cat >{path}", data)

    def reboot(self):
        console = self.folder / "console.log"
        before = console.read_bytes().count(b"reboot: Restarting system")
        self.send("guest-exec", {"path": "/bin/systemctl", "arg": ["reboot"]})
        wait_for(
            lambda: console.read_bytes().count(b"reboot: Restarting system") > before,
            f"the guest to shut down; see {console}",
        )
        self.wait_until_up()
