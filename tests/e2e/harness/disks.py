"""A small ext4 disk that a test can fill, or break as a bad block would. It needs root."""

import contextlib
import os
import subprocess
from pathlib import Path


class SmallDisk:
    """Mounted at `path` for commands that start with `prefix`; the test sees it as `inside`."""

    def __init__(self, path, mebibytes=48):
        self.path, self.image = path, path.with_suffix(".ext4")
        path.mkdir(exist_ok=True)
        self.image.unlink(missing_ok=True)
        self.image.touch()
        os.truncate(self.image, mebibytes << 20)
        subprocess.run(["mkfs.ext4", "-q", "-m0", "-b4096", self.image], check=True)
        # The namespace, its mount and the loop device last until the last process in it has gone.
        script = 'mount -o loop,errors=remount-ro "$1" "$2" && findmnt -no SOURCE "$2" && exec cat'
        self.anchor = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", script, "sh", self.image, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.device = Path(self.anchor.stdout.readline().strip()).name
        assert self.device, f"Cannot mount {self.image}"
        self.prefix = ["nsenter", f"--mount=/proc/{self.anchor.pid}/ns/mnt"]
        self.inside = Path(f"/proc/{self.anchor.pid}/root{path}")

    def fill(self):
        with (self.inside / "filler").open("ab", buffering=0) as filler:
            for size in 1 << 20, 4096:
                with contextlib.suppress(OSError):
                    while filler.write(bytes(size)):
                        pass
                os.fsync(filler.fileno())

    def free(self):
        (self.inside / "filler").unlink()

    def fail(self):
        """It is read-only from then on."""
        Path(f"/sys/fs/ext4/{self.device}/trigger_fs_error").write_text("a test's fault")

    def close(self):
        self.anchor.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
