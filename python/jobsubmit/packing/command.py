"""What a job's command names, and the mistakes in it that the CLI warns of too."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from .paths import from_spec
from .problems import invalid, warn_of_spec
from .text import text_if_any

_WORD = re.compile(r"""([ \t\n;&|()<>"'`]*)([^ \t\n;&|()<>"'`]+)""")
_RUNNERS = ("python", "uv", "torchrun", "accelerate", "deepspeed")
_STOPS_AT_ERROR = re.compile(
    r"(^|[ \t;&(])(set|(ba|da|z)?sh)( +-[a-z]+| +pipefail)* +(-[a-zA-Z]*e|errexit)|trap .*ERR", re.M
)
# In a shell or in Python, to a number; outside a comment.
_PICKS_GPUS = re.compile(r"""^[^#\n]*(CUDA|HIP|ROCR)_VISIBLE_DEVICES(=|["']] *= *)["']?\d""", re.M)
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<(?!<)[-\s"'\\]*([^\s;&|()<>"'`]+)([^\n]*)\n.*?(?:^\t*\1$|\Z)""", re.M | re.S
)
_QUOTED_OR_COMMENT = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*""", re.S)
_VARIABLE = re.compile(r"\$\{?(\w+)", re.ASCII)
_REFERENCE = re.compile(r"\$(\{[A-Za-z_]\w*(:?-.*)?\}|[A-Z_][A-Z0-9_]*)", re.ASCII)
_HAS_REFERENCE = re.compile(r"\$(\{[A-Za-z_]\w*\}|[A-Z_][A-Z0-9_]+)", re.ASCII)


def _script_place(words: list[str]) -> int | None:
    """Of what a shell is given with -c."""
    follows_shell = False
    for place, word in enumerate(words[:-1]):
        if follows_shell and re.match(r"-(?!-).*c", word):
            return place + 1
        # In `bash train.sh -c 3`, the flag is the file's.
        is_option = word.startswith("-") or bool(place and re.fullmatch("-.*o", words[place - 1]))
        is_shell = word.endswith("sh") and not word.endswith(".sh")
        follows_shell = (follows_shell and is_option) or is_shell
    return None


class Command:
    """One of the wrong type counts as empty, and is left for the server to refuse."""

    def __init__(self, entrypoint: object) -> None:
        parts = entrypoint if isinstance(entrypoint, list) else [entrypoint]
        self.parts = [part for part in parts if isinstance(part, str)]
        place = 0 if isinstance(entrypoint, str) else _script_place(self.parts)
        self.script = "" if place is None else self.parts[place]
        self.arguments = [part for at, part in enumerate(self.parts) if at != place]
        # Less those that output is redirected to.
        in_script = [word for gap, word in _WORD.findall(self.script) if ">" not in gap]
        self.words = self.arguments[:place] + in_script + self.arguments[place:] * bool(place)

    def python_scripts(self) -> list[str]:
        """Each script that follows a program which runs one."""
        scripts, after_runner = [], False
        for place, word in enumerate(self.words):
            if (after_runner and word.endswith(".py")) if place else word.startswith("./"):
                scripts.append(word)
                after_runner = False
            elif word == "-m" and (module := self.words[place + 1 : place + 2]):
                # The files that follow a module are its input, as with `python -m ruff x.py`.
                after_runner &= module[0].startswith("torch.distributed")
            else:
                after_runner |= word.rpartition("/")[2].startswith(_RUNNERS)
        return scripts

    def local_file(self, base: Path, has_modules: bool) -> str | None:
        """The first that it names. An absolute path is taken to be on the nodes too."""
        for place, word in enumerate(self.words):
            names = [word, word.partition("=")[2]]
            if place == 0 and not re.search("[./]", word):
                names = []  # A program on the PATH.
            elif place and self.words[place - 1] == "-m":
                stem = word.replace(".", "/")
                names = [] if has_modules else [stem + ".py", stem + "/__main__.py"]
            for name in names:
                if not name.startswith("/") and os.path.isfile(os.path.join(base, name)):
                    return name
        return None


def _has_several_lines(script: str) -> bool:
    def flatten(found: re.Match[str]) -> str:
        return "" if found[0].startswith("#") or found[0] == "\\\n" else "x"

    bare = _QUOTED_OR_COMMENT.sub(flatten, _HERE_DOCUMENT.sub(lambda found: "x", script))
    lines = [line.strip() for line in bare.split("\n") if line.strip()]
    return any(not line.endswith(("&", "|")) for line in lines[:-1])


def _picks_gpus(text: str) -> bool:
    return "_VISIBLE_DEVICES" in text and bool(_PICKS_GPUS.search(text))


def warn_of_command(command: Command, start: bytes | None) -> None:
    if _has_several_lines(command.script) and not _STOPS_AT_ERROR.search(" ".join(command.parts)):
        warn_of_spec(
            "The command has several lines, and only the last decides whether the job succeeds. "
            "To fail at the first error, begin with the line `set -e`."
        )
    culprits = ["The command"] if any(map(_picks_gpus, command.parts)) else []
    for word in command.words:
        if start and word.endswith((".sh", ".py")):
            culprits += [word] * _picks_gpus(text_if_any(start + b"/" + from_spec(word)))
    if culprits:
        warn_of_spec(
            f"{culprits[0]} picks GPUs by number, with CUDA_VISIBLE_DEVICES or its like, and so "
            "may take another job's. Leave that out, and ask with gpus=1: the job's own GPU is "
            "then cuda:0."
        )


def check_sweep(command: Command, sweep: object) -> None:
    if not isinstance(sweep, dict):
        return
    tables = [sweep.get("grid"), *(sweep["list"] if isinstance(sweep.get("list"), list) else [])]
    known = {"JOBSUBMIT_INDEX"}.union(*(table for table in tables if isinstance(table, dict)))
    for word in command.arguments:
        if known.intersection(_VARIABLE.findall(word)):
            raise invalid(
                f"Every trial would get the text {word} itself, since no shell reads a list of "
                "words. Give the command as one string, which is a shell line.",
                "entrypoint",
            )


def _names_matching(values: object, test: Any) -> list[str]:
    items = values.items() if isinstance(values, dict) else ()
    return [name for name, value in items if isinstance(value, str) and test(value)]


def warn_of_variables(spec: dict[str, Any], env: dict[str, Any]) -> None:
    """No warning quotes a value, which may be a password that only looks like a reference."""
    for name in _names_matching(spec.get("secrets"), _REFERENCE.fullmatch):
        warn_of_spec(
            f"secrets.{name} looks like a variable, but the job gets that very text. To send the "
            "value from your environment, take it from os.environ."
        )
    variables = None if "expand_env_vars" in env else env.get("env_vars")
    for name in _names_matching(variables, _HAS_REFERENCE.search):
        warn_of_spec(
            f"env_vars.{name} names a variable, but the job gets that very text. To expand it on "
            "the node, pass expand_env_vars=True; to keep it so, False."
        )
