"""Which entries of a folder are sent.

Git's rules come first. Ours override them, for the entry and all below it: .jobsubmitignore, then
`exclude`, then `include`. common/package/filter.c decides the same for the CLI.
"""

from __future__ import annotations

import enum
import os
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .git import Repository
from .ignore import Rule, Rules
from .paths import from_spec, name_of, with_slash
from .problems import invalid


@dataclass(frozen=True)
class Options:
    excludes: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    follow_links: bool = False  # Send the targets of links that leave the folder.
    keep_name: bool = False  # Entries go under the folder's own name, as a module's do.
    everything: bool = False  # For data: only `excludes` leave anything out.


def _patterns(given: object, field: str) -> tuple[str, ...]:
    if not isinstance(given, list | tuple) or not all(isinstance(it, str) for it in given):
        raise invalid("It must be a list of patterns, each a string.", field)
    return tuple(given)


def options_of(exclude: object, include: object, follow_links: object, **more: bool) -> Options:
    """From the user's arguments."""
    if not isinstance(follow_links, bool):
        raise invalid("It must be True or False.", "follow_links")
    return Options(
        _patterns(exclude, "exclude"), _patterns(include, "include"), follow_links, **more
    )


class Ours(enum.Enum):
    SILENT = enum.auto()
    KEEP = enum.auto()
    DROP = enum.auto()
    DROP_TOOLS = enum.auto()


class Verdict(NamedTuple):
    """What is decided for an entry, and inherited by what is below it."""

    omitted_by: str | None = None
    git_rule: str | None = None  # By which git would leave it out, were it not tracked.
    ours: Ours = Ours.SILENT


def given_rules(root: bytes, given: tuple[str, ...], sign: bytes, source: str) -> Rules:
    # Shells and editors complete paths as ./data, which as a pattern would match nothing.
    lines = (from_spec(it[1:] if it.startswith("./") else it) for it in given)
    escaped = (b"\\" + line if line.startswith(b"#") else line for line in lines)
    return Rules().with_lines(root, ((sign + line, source) for line in escaped))


def _tool_at(path: bytes, is_folder: bool) -> str | None:
    """What belongs to the user's tools rather than to the project, and would not work elsewhere."""
    if name_of(path) == b".git":
        return ".git"
    markers = (b"/pyvenv.cfg", b"/conda-meta/history")
    if is_folder and any(os.path.exists(path + marker) for marker in markers):
        return "a virtual environment"
    return None


def _omission(rule: Rule | None) -> str | None:
    return rule.origin if rule and not rule.negated else None


@dataclass(frozen=True)
class Selection:
    """The rules in force in one folder."""

    root: bytes
    everything: bool
    excludes: Rules
    includes: Rules
    repository: Repository
    git_rules: Rules
    own_rules: Rules = field(default_factory=Rules)
    verdict: Verdict = Verdict()

    @classmethod
    def at(cls, root: bytes, options: Options) -> Selection:
        repository = Repository(root)
        above = cls(
            root,
            options.everything,
            given_rules(root, options.excludes, b"", "`exclude`"),
            given_rules(root, options.includes, b"!", "`include`"),
            repository,
            Rules() if options.everything else repository.rules_from_above(),
        )
        return above.enter(root, Verdict())

    def enter(self, folder: bytes, verdict: Verdict) -> Selection:
        if self.everything:
            return replace(self, verdict=verdict)
        inside = with_slash(folder)
        repository, git_rules, own_rules = self.repository, self.git_rules, self.own_rules
        # A submodule, or any repository inside ours, goes by its own rules alone.
        if folder != self.root and not verdict.omitted_by and os.path.exists(inside + b".git"):
            repository = Repository(folder)
            git_rules = repository.rules_from_above()
            verdict = verdict._replace(git_rule=None)
        if not verdict.git_rule:
            git_rules = self._with_file(git_rules, folder, inside + b".gitignore")
        if not verdict.omitted_by:
            own_rules = self._with_file(own_rules, folder, inside + b".jobsubmitignore")
        return replace(
            self, repository=repository, git_rules=git_rules, own_rules=own_rules, verdict=verdict
        )

    def _with_file(self, rules: Rules, folder: bytes, path: bytes) -> Rules:
        return rules.with_file(folder, path, path[len(with_slash(self.root)) :])

    def _our_rule(self, path: bytes, is_folder: bool) -> Rule | None:
        rule = self.includes.match(path, is_folder)
        if rule or self.verdict.ours in (Ours.DROP, Ours.DROP_TOOLS):
            return rule
        return self.excludes.match(path, is_folder) or self.own_rules.match(path, is_folder)

    def judge(self, path: bytes, is_folder: bool) -> Verdict:
        rule = self._our_rule(path, is_folder)
        tool = None if self.everything else _tool_at(path, is_folder)
        # "!*" is about the project; only a rule that names a tool's folder brings it back.
        if tool and not (rule and rule.negated and not name_of(rule.pattern).startswith(b"*")):
            return Verdict(f"the defaults ({tool})", f"the defaults ({tool})", Ours.DROP_TOOLS)
        if rule:
            ours = Ours.KEEP if rule.negated else Ours.DROP
            return Verdict(_omission(rule), self.verdict.git_rule, ours)
        if self.verdict.ours is not Ours.SILENT:
            return self.verdict
        git_rule = self.verdict.git_rule or _omission(self.git_rules.match(path, is_folder))
        is_ignored = git_rule and not self.repository.tracks(path)
        return Verdict(git_rule if is_ignored else None, git_rule)

    def may_keep_below(self, folder: bytes, verdict: Verdict) -> bool:
        """Whether something in a folder that is left out may still be sent."""
        return self.includes.may_keep_below(folder, verdict.ours is Ours.DROP_TOOLS) or (
            verdict.ours is Ours.SILENT and self.own_rules.may_keep_below(folder, False)
        )


def rule_against(root: bytes, relative: bytes, options: Options) -> str | None:
    """The rule that keeps a path from being sent, found name by name as a walk would."""
    selection, path = Selection.at(root, options), root
    for name in relative.split(b"/"):
        path = with_slash(path) + name
        verdict = selection.judge(path, os.path.isdir(path))
        if verdict.omitted_by and not selection.may_keep_below(path, verdict):
            return verdict.omitted_by
        selection = selection.enter(path, verdict)
    return selection.verdict.omitted_by
