"""Folders that try the rules of packing: odd names, ignore files, repositories and links."""

import os
import random
import subprocess

NAMES = [
    *(b"a", b"b", b"ab", b"a.b", b"a-", b"A", b"data", b"x.py", b"y.log", b"z.tmp", b".env"),
    *(b"a b", b"a ", b"#a", b"!a", b"*", b"[a]", b"a\\b", b"50%", b"a\nb", b"Icon\r", b"\x7f"),
    *("é".encode(), b"\xe9", b"7"),
]
WILDCARDS = [
    *(b"*", b"*", b"**", b"**", b"***", b"?", b"??", b"a*", b"*b", b"*a*", b"*a*a*", b"a**"),
    *(b"*.py", b"*.log", b".*", b"[ab]", b"[!a]*", b"[^/]", b"[a-c]?", b"[]a-]*", b"[z-a]"),
    *(b"[[:upper:][:digit:]]", b"[[:no:]a]", b"[a", b"[\\a-\\c]", b"\\#a", b"\\!a", b"\\*"),
    *(b"a\\ ", b"a\\", b"\\[a]", b"Icon[\r]", b".git", b"venv", b""),
]
# On both sides of each size at which the cutting of segments changes.
SIZES = [0, 1, 30, 30, 30, 1024, 1025, 4097, 16_384, 65_536, 65_536, 65_537, 262_143, 262_144]
ENCODINGS = ["utf-8"] * 5 + ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12345\n"


def git(folder, *words):
    settings = ["-c", "user.name=test", "-c", "user.email=t@localhost"]
    subprocess.run(["git", *settings, *words], cwd=folder, capture_output=True, check=True)


def write(path, content):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


class RandomFolder:
    """`sent` is the folder to send, which is `top` or lies in it."""

    def __init__(self, seed, place):
        self.random = random.Random(seed)
        self.top, self.outside = os.fsencode(place / "top"), os.fsencode(place / "outside")
        self.folders, self.files = [], []
        self.fill(self.outside, 1)
        self.fill(self.top, 3)
        inside = [it for it in self.folders if it.startswith(self.top)]
        self.sent = self.random.choice(inside) if self.chance(0.2) else self.top
        for _ in range(self.random.randrange(7)):
            self.add_link()
        if self.chance(0.15):
            self.add_repository(self.random.choice(inside))
        has_repository = self.chance(0.5)
        for folder in self.folders:
            for name, chance in (b"/.gitignore", 0.35), (b"/.jobsubmitignore", 0.2):
                if self.chance(chance * (2 if folder == self.top else 1)):
                    write(folder + name, self.ignore_file(folder))
        if has_repository:
            self.add_repository(self.top)
            if self.sent != self.top and self.chance(0.5):  # It ignores the folder that is sent.
                write(self.top + b"/.gitignore", b"*\n")

    def chance(self, probability):
        return self.random.random() < probability

    def fill(self, folder, depth):
        os.mkdir(folder)
        self.folders.append(folder)
        for name in self.random.sample(NAMES, self.random.randrange(2 * depth, 2 * depth + 4)):
            path = folder + b"/" + name
            if depth and self.chance(0.35):
                self.fill(path, depth - 1)
            elif self.chance(0.02):
                os.mkfifo(path)
            else:
                size = self.random.choice(SIZES)
                write(path, POINTER.encode() if self.chance(0.02) else (name * size)[:size])
                os.chmod(path, self.random.choice([0o644, 0o644, 0o755, 0o700, 0o654]))
                self.files.append(path)
        if self.chance(0.08):
            marker = self.random.choice([b"pyvenv.cfg", b"conda-meta/history"])
            write(folder + b"/venv/" + marker, b"")
            self.files.append(folder + b"/venv/" + marker)

    def add_link(self):
        folder = self.random.choice(self.folders)
        target = self.random.choice(
            [self.outside, self.top + b"/gone", *map(self.random.choice, [self.folders] * 2)]
            + self.random.sample(self.files, min(2, len(self.files)))
        )
        written = self.random.choice(
            [target, b"../" + os.path.relpath(target, os.path.dirname(folder))]
            + [os.path.relpath(target, folder)] * 2
        )
        os.symlink(written, folder + b"/link%d" % self.random.getrandbits(32))

    def pattern(self, folder):
        """It starts from a real path, so that it often matches."""
        below = [it for it in self.files + self.folders * 2 if it.startswith(folder + b"/")]
        names = self.random.choice(below or [folder + b"/a"])[len(folder) + 1 :].split(b"/")
        names = names[-1:] if self.chance(0.4) else names
        parts = [self.random.choice(WILDCARDS) if self.chance(0.35) else it for it in names]
        start = self.random.choice([b"", b"", b"", b"", b"/", b"**/"])
        end = self.random.choice([b""] * 6 + [b"/", b"/", b"/**", b"/*", b" ", b"\t"])
        return start + b"/".join(parts) + end

    def ignore_file(self, folder):
        signs = self.random.choices([b"", b"!", b"#"], [6, 3, 0.3], k=self.random.randrange(1, 7))
        ending = self.random.choice([b"\n", b"\n", b"\r\n", b"\r"])
        text = ending.join(sign + self.pattern(folder) for sign in signs).decode(errors="replace")
        return text.encode(self.random.choice(ENCODINGS), errors="replace")

    def add_repository(self, folder):
        git(folder, "init", "-qb", "main", "--template=")
        own = [
            it
            for it in self.files
            if it.startswith(folder + b"/") and self.top_of(os.path.dirname(it)) == folder
        ]
        if tracked := self.random.sample(own, len(own) // 3):
            git(folder, "--literal-pathspecs", "add", "-f", "--", *tracked)
        git(folder, "commit", "-qm", "first", "--allow-empty")
        if self.chance(0.3):
            write(folder + b"/.git/info/exclude", self.ignore_file(folder))
        if self.chance(0.3):
            write(folder + b"/.git/mine", self.ignore_file(folder))
            git(folder, "config", "core.excludesFile", folder + b"/.git/mine")

    def top_of(self, folder):
        return folder if os.path.exists(folder + b"/.git") else self.top_of(os.path.dirname(folder))

    def patterns(self):
        """For a flag."""
        count = self.random.choice([0, 0, 1, 3])
        start = self.random.choice([b"", b"", b"./"])
        return [os.fsdecode(start + self.pattern(self.sent)) or "a" for _ in range(count)]
