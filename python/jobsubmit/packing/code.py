"""The working dir as the job will see it, for checks that are made before it is sent."""

from __future__ import annotations

import os
import posixpath
from functools import cached_property

from .entries import Kind
from .listing import Listing
from .paths import from_spec, real, relative_to
from .problems import invalid, shown
from .selection import Options, given_rules, rule_against


class Code:
    def __init__(self, listing: Listing, options: Options, subdir: str) -> None:
        self.listing, self._options, self._subdir = listing, options, subdir
        self.root = listing.root
        self.start = real(os.path.join(self.root, from_spec(subdir)))
        if not os.path.isdir(self.start):
            raise invalid(
                f"The working dir has no folder {subdir} for the job to start in.",
                "runtime_env.subdir",
            )
        self.require(self.start, "subdir")

    def locate(self, path: str) -> bytes:
        """The real path here of one in the job."""
        return real(os.path.join(self.start, from_spec(path)))

    def path_in_job(self, path: bytes) -> str | None:
        inside = relative_to(self.start, real(path)) if os.path.exists(path) else None
        return inside and inside.decode(errors="replace") or None

    @cached_property
    def _listed(self) -> set[bytes]:
        return {b".", *(entry.path for entry in self.listing.entries)}

    def is_sent(self, path: bytes) -> bool:
        """What lies outside counts as sent: it has had its warning, and the nodes may share it."""
        inside = relative_to(self.root, path)
        return inside in (None, b".") or inside in self._listed

    def is_wanted(self, path: bytes) -> bool:
        """Whether it is there, and was not left out on purpose, by `exclude`."""
        if not os.path.exists(path) or self.is_sent(path):
            return os.path.exists(path)
        rule = given_rules(self.root, self._options.excludes, b"", "").match(path, False)
        return not rule or rule.negated

    def require(self, path: bytes, key: str) -> None:
        """Refuses a job that needs a file or folder which is there, but is not sent."""
        inside = relative_to(self.root, real(path))
        if inside and os.path.exists(path) and not self.is_sent(real(path)):
            name, rule = shown(inside), rule_against(self.root, inside, self._options)
            cause = (
                f'{rule} keeps it from being sent. Pass include=["{name}"]'
                if rule
                else "no file is sent under that very name. On the node, case counts"
            )
            raise invalid(f"The job needs {name}, but {cause}.", f"runtime_env.{key}")

    def check_mount_point(self, path: str) -> None:
        """Ahead of the upload, which may be of the very data that the mount is to replace."""
        if path.startswith(("/", "~/")):
            return
        point = from_spec(posixpath.normpath(posixpath.join(self._subdir, path)))
        for entry in self.listing.entries:
            name, is_folder = shown(entry.path), entry.kind is Kind.FOLDER
            if entry.path.startswith(point + b"/") or (entry.path == point and not is_folder):
                raise invalid(
                    f"It would cover the uploaded '{name}'. Leave that out with "
                    f'exclude=["/{shown(point)}"], or mount on another path.',
                    f"mounts.{path}",
                )
            if not is_folder and point.startswith(entry.path + b"/"):
                kind = "link" if entry.kind is Kind.LINK else "file"
                raise invalid(f"It leads through the uploaded {kind} '{name}'.", f"mounts.{path}")
