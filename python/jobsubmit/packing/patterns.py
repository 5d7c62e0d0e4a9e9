"""Git's patterns. Like git, they compare bytes, and none takes exponential time."""

from __future__ import annotations

import itertools
import re
import string

_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, [*range(32), 127])),
    b"digit": string.digits,
    b"graph": _GRAPHIC,
    b"lower": string.ascii_lowercase,
    b"print": _GRAPHIC + " ",
    b"punct": string.punctuation,
    b"space": string.whitespace,
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}
_NAMED_CLASS = re.compile(rb"\[:([^\]]*):\]")
_NOTHING = b"(?!)"
_STAR = b"*"
# Expressions are joined into one, so their groups' names must differ.
_group_numbers = itertools.count()


def _read_set(pattern: bytes, at: int) -> tuple[bytes, int] | None:
    """The expression for the set that starts after a "[", and its end. None if it is malformed."""
    negated = pattern[at : at + 1] in (b"!", b"^")
    first = at = at + negated
    members: set[int] = set()
    previous = None
    while at < len(pattern) and (pattern[at] != ord("]") or at == first):
        named, following = _NAMED_CLASS.match(pattern, at), pattern[at + 1 : at + 2]
        if named:
            if named[1] not in _CLASSES:
                return None
            members.update(_CLASSES[named[1]].encode())
            at, previous = named.end(), None
        elif pattern[at] == ord("-") and previous is not None and following not in (b"", b"]"):
            at += 2 + (following == b"\\")
            members.update(range(previous, max(pattern[at - 1 : at], default=0) + 1))
            previous = None
        else:
            at += 1 + (pattern[at] == ord("\\"))
            previous = max(pattern[at - 1 : at], default=0)
            members.add(previous)
    if at >= len(pattern):
        return None
    chosen = bytes(byte for byte in range(256) if (byte in members) != negated)
    return b"[%s]" % re.escape(chosen) if chosen else _NOTHING, at + 1


def _read_token(pattern: bytes, at: int) -> tuple[bytes, int]:
    """A star, or the expression for one byte; and its end."""
    byte, following = pattern[at : at + 1], pattern[at + 1 : at + 2]
    if byte == b"[":
        return _read_set(pattern, at + 1) or (_NOTHING, at + 1)
    if byte == b"\\":
        return (_NOTHING, at + 1) if following in (b"", b"/") else (re.escape(following), at + 2)
    return {b"*": _STAR, b"?": b"."}.get(byte, re.escape(byte)), at + 1


class Part:
    """What stands between two slashes of a pattern, and matches one name."""

    def __init__(self, tokens: list[bytes]) -> None:
        self.is_double_star = len(tokens) > 1 and set(tokens) == {_STAR}
        self.starts_with_star = tokens[:1] == [_STAR]
        runs = [b""]
        for token in tokens:
            if token == _STAR:
                runs.append(b"")
            else:
                runs[-1] += token
        self.expression = runs[0]
        # A run between two stars is taken at its first place, and a lookahead never gives it up.
        for run in runs[1:-1]:
            group = next(_group_numbers)
            self.expression += b"(?=(?P<g%d>.*?%s))(?P=g%d)" % (group, run, group)
        if len(runs) > 1:
            self.expression += b".*" + runs[-1]
        self._compiled: re.Pattern[bytes] | None = None

    def matches(self, name: bytes) -> bool:
        self._compiled = self._compiled or re.compile(self.expression, re.DOTALL)
        return self._compiled.fullmatch(name) is not None


def parse(pattern: bytes) -> list[Part]:
    parts: list[list[bytes]] = [[]]
    at = 0
    while at < len(pattern):
        token, at_next = _read_token(pattern, at)
        if pattern[at] == ord("/"):
            parts.append([])
        else:
            parts[-1].append(token)
        at = at_next
    return [Part(tokens) for tokens in parts]


def match_path(parts: list[Part], names: list[bytes]) -> bool:
    """On a mismatch the last double star takes one more name."""
    part = name = 0
    retry = None
    while name < len(names):
        if part < len(parts) and parts[part].is_double_star:
            part += 1
            if part == len(parts):
                return True
            retry = part, name + 1
        elif part < len(parts) and parts[part].matches(names[name]):
            part, name = part + 1, name + 1
        elif retry:
            part, name = retry
            retry = part, name + 1
        else:
            return False
    return part == len(parts)


def may_match_below(parts: list[Part], names: list[bytes], by_name: bool) -> bool:
    """With `by_name`, only a pattern that spells out the way to the folder counts."""
    for part, name in zip(parts, names, strict=False):
        if part.is_double_star:
            return not by_name
        if not part.matches(name) or (by_name and part.starts_with_star):
            return False
    return len(parts) > len(names)
