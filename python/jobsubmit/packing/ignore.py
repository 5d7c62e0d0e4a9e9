"""Ignore rules, with git's syntax and meaning. Paths are absolute."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from . import patterns
from .paths import name_of, with_slash
from .problems import shown
from .text import read_text

_UP_TO_TRAILING_BLANKS = re.compile(rb"(?:[ \t]*(?:\\.|[^ \t]))*", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    origin: str  # As ".gitignore, line 3 (data/)".
    pattern: bytes
    parts: list[patterns.Part]
    negated: bool
    folders_only: bool
    anchored: bool  # It matches the path from its folder; otherwise the name, at any depth.


def _parse(line: bytes, source: str) -> Rule | None:
    kept = _UP_TO_TRAILING_BLANKS.match(line)
    assert kept
    text = kept[0]
    body = text.removeprefix(b"!").removesuffix(b"/")
    if text.startswith(b"#") or not body:
        return None
    pattern = body.removeprefix(b"/")
    return Rule(
        origin=f"{source} ({shown(text)})",
        pattern=pattern,
        parts=patterns.parse(pattern),
        negated=text.startswith(b"!"),
        folders_only=text.endswith(b"/"),
        anchored=b"/" in body,
    )


class _Layer:
    """The rules of one file, the last first."""

    def __init__(self, folder: bytes, rules: list[Rule]) -> None:
        self.base = len(with_slash(folder))
        self.rules = rules[::-1]
        # Most names match no rule, which one expression tells far sooner than a loop.
        self._endings = re.compile(b"|".join(r.parts[-1].expression for r in rules), re.DOTALL)

    def match(self, path: bytes, name: bytes, is_folder: bool) -> Rule | None:
        if not self._endings.fullmatch(name):
            return None
        names = path[self.base :].split(b"/")
        for rule in self.rules:
            if (is_folder or not rule.folders_only) and (
                patterns.match_path(rule.parts, names)
                if rule.anchored
                else rule.parts[0].matches(name)
            ):
                return rule
        return None


@dataclass(frozen=True)
class Rules:
    """Those that reach a folder. The later wins."""

    layers: tuple[_Layer, ...] = ()

    def with_lines(self, folder: bytes, lines: Iterable[tuple[bytes, str]]) -> Rules:
        """Each line comes with what messages call its source."""
        rules = [rule for line, source in lines if (rule := _parse(line, source))]
        return Rules((_Layer(folder, rules), *self.layers)) if rules else self

    def with_file(self, folder: bytes, path: bytes, name: bytes) -> Rules:
        if not os.path.isfile(path):
            return self
        # As for git: GitHub's macOS template has "Icon[\r]", for a name that ends so.
        lines = enumerate(read_text(path, keep_returns=True).encode().split(b"\n"), 1)
        return self.with_lines(folder, ((line, f"{shown(name)}, line {n}") for n, line in lines))

    def match(self, path: bytes, is_folder: bool) -> Rule | None:
        for layer in self.layers:
            if rule := layer.match(path, name_of(path), is_folder):
                return rule
        return None

    def may_keep_below(self, folder: bytes, by_name: bool) -> bool:
        """Whether a negated rule could match something in the folder."""
        return any(
            patterns.may_match_below(rule.parts, folder[layer.base :].split(b"/"), by_name)
            if rule.anchored
            else not by_name
            for layer in self.layers
            for rule in layer.rules
            if rule.negated
        )
