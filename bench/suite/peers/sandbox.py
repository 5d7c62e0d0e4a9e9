"""A network namespace with no route out, since some peers probe cloud metadata addresses."""

import contextlib
import ctypes
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..system import background, run

CLONE_NEWNET = 0x40000000


def call_libc(name: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name} failed; the peers need root")


class Sandbox:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.folder, self.stack = folder, stack
        self.daemons: list[subprocess.Popen[str]] = []
        # Nothing is inherited, so no proxy offers a way out either.
        self.variables = {"PATH": "/usr/sbin:/usr/bin:/bin", "HOME": str(folder)}

    def run(self, *words: object) -> str:
        return run(*words, env=self.variables, cwd=self.folder)

    def start(self, *words: object, **variables: str) -> None:
        """It is stopped when the sandbox ends, the last one first."""
        log = self.stack.enter_context((self.folder / "log").open("a"))
        env = self.variables | variables
        options = {"env": env, "cwd": self.folder, "stdout": log, "stderr": subprocess.STDOUT}
        self.daemons.append(self.stack.enter_context(background(*words, **options)))

    def until_up(self, ask: Callable[[], str]) -> str:
        """Gives the first answer that is no error."""
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and all(d.poll() is None for d in self.daemons):
            with contextlib.suppress(OSError, RuntimeError):
                return ask()
            time.sleep(0.2)
        return ask()


def end_strays() -> None:
    """A peer that fails can leave processes behind. All that are in our namespace are its."""
    ours = os.readlink("/proc/thread-self/ns/net")
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(process.name) != os.getpid() and os.readlink(process / "ns/net") == ours:
                os.kill(int(process.name), signal.SIGKILL)


@contextlib.contextmanager
def sandbox() -> Iterator[Sandbox]:
    """The calling thread is inside meanwhile, with all that it starts."""
    with open("/proc/thread-self/ns/net") as outside, contextlib.ExitStack() as stack:
        call_libc("unshare", CLONE_NEWNET)
        stack.callback(call_libc, "setns", outside.fileno(), CLONE_NEWNET)
        stack.callback(end_strays)
        run("ip", "link", "set", "lo", "up")
        # With 127.0.0.1 alone, Slurm cannot resolve even localhost.
        run("ip", "address", "add", "10.77.0.1/32", "dev", "lo")
        folder = tempfile.TemporaryDirectory(prefix="peer-", ignore_cleanup_errors=True)
        os.chmod(stack.enter_context(folder), 0o755)
        log = Path(folder.name, "log")
        log.touch()
        try:
            yield Sandbox(log.parent, stack)
        except Exception as error:
            error.add_note(f"The peer's log ends with:\n{log.read_text()[-3000:]}")
            raise
