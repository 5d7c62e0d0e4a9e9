"""The guest's kernel and disk: a small Debian with systemd, and nothing of ours."""

import hashlib
import platform
import shutil
import subprocess

from harness.downloads import cached

SYSTEM = "systemd systemd-sysv udev dbus libpam-systemd kmod procps iproute2 qemu-guest-agent"
# The kernel needs no initrd; tiny-initramfs only satisfies its package.
KERNEL = "linux-image-cloud-amd64 tiny-initramfs"
# The guest has no network, so what our package depends on and recommends is there ahead.
DEPENDENCIES = """postgresql postgresql-client python3-venv ca-certificates libarchive13
    libcurl4 libjansson4 libmicrohttpd12 libpcre2-8-0 libwslay1 libyaml-0-2 libzstd1"""
TOOLS = "curl openssl needrestart"
PACKAGES = " ".join([SYSTEM, KERNEL, DEPENDENCIES, TOOLS]).split()

# They would only use up the emulated processor.
MASKED = """serial-getty@ttyS0.service getty@tty1.service getty-static.service apt-daily.timer
    apt-daily-upgrade.timer e2scrub_reap.service fstrim.timer ldconfig.service"""


def run(*command):
    subprocess.run(command, check=True)


def fill(folder):
    root = folder / "root"
    # This machine's release, since the package is built against its libraries.
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    options = ["--variant=apt", "--dpkgopt=force-unsafe-io", "--include", ",".join(PACKAGES)]
    # In a namespace, so that a mount that it leaves cannot reach the folder's removal.
    run("unshare", "--mount", "mmdebstrap", *options, suite, root)
    run("systemctl", "--quiet", "--root", root, "mask", *MASKED.split())
    (root / "etc/hostname").write_text("guest\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost guest\n")
    (root / "etc/resolv.conf").write_text("")
    (kernel,) = root.glob("boot/vmlinuz-*")
    shutil.copy(kernel, folder / "kernel")
    run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "root.img", "3G")
    shutil.rmtree(root)


def image():
    """A folder with `kernel` and `root.img`. It is made once for each list of packages."""
    return cached(f"guest-{hashlib.sha256(repr(PACKAGES).encode()).hexdigest()[:8]}", fill)
