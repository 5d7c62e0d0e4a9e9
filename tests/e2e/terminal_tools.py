"""A real terminal for tests: a tmux of the test's own, whose screen is read as a user sees it."""

import subprocess
import tempfile

from harness import wait_for


class Terminal:
    def __init__(self, cluster, *command, width=80, height=24, env=None):
        socket = tempfile.mkdtemp(dir=cluster.dir) + "/tmux"
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        self.env = cluster.cli_environment(SHELL="/bin/sh", PS1="$ ", **(env or {}))
        shell = command or ("bash", "--norc", "--noprofile")
        size = ["-x", str(width), "-y", str(height)]
        # Whoever runs the tests may be ignoring Ctrl-C.
        program = ["env", "--default-signal=INT", *shell]
        self.control("new-session", "-d", *size, "-c", cluster.dir / "home", *program)
        wait_for(self.screen, "a prompt")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.control("kill-server")

    def control(self, *words):
        return subprocess.check_output([*self.tmux, *words], env=self.env, text=True)

    def screen(self):
        return self.control("capture-pane", "-p").rstrip()

    def type(self, text):
        self.control("send-keys", "-l", text)
        return self

    def press(self, *keys):
        self.control("send-keys", *keys)
        return self

    def enter(self, line):
        return self.type(line).press("Enter")

    def until(self, *texts):
        """The screen, once it shows all these."""

        def showing():
            screen = self.screen()
            return all(text in screen for text in texts) and screen

        return wait_for(showing, lambda: f"{texts} on the screen:\n{self.screen()}")

    def run(self, line):
        """What the screen shows after the command, without the command itself."""
        self.enter(f"clear; {line}; echo DONE-$((6 * 7))")
        screen = self.until("DONE-42").rpartition("DONE-42")[0]
        self.enter("clear")
        wait_for(lambda: "DONE-42" not in self.screen(), "the screen to clear")
        return screen
