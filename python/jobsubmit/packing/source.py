"""A job's `source`: the commit of its working dir, as cli/submit/source.c records it."""

from __future__ import annotations

import os
from typing import Any

from . import git
from .checkout import Checkout
from .listing import Listing
from .paths import from_spec, name_of, real
from .problems import warn_of_files
from .text import text_if_any

_BUILD_SETTINGS = (b"pyproject.toml", b"setup.py", b"setup.cfg")
# What takes a project's version from git's tags, by a word of its configuration. These read the
# .git_archival.txt that the node writes.
_ARCHIVAL_READERS = (
    "setuptools_scm",
    "setuptools-scm",
    "use_scm_version",
    "hatch-vcs",
    "hatch_vcs",
    "flit_scm",
)
# And these need the repository itself.
_REPOSITORY_READERS = {
    "versioneer": "Versioneer",
    "versioningit": "versioningit",
    "setuptools-git-versioning": "setuptools-git-versioning",
    "dynamic-versioning": "Dunamai",
    "dunamai": "Dunamai",
    'source = "scm"': "pdm-backend",
    "pbr=True": "pbr",
}


def _own_settings(listing: Listing, settings: dict[bytes, str], env: dict[str, Any]) -> str:
    """Those of the job's own project, as opposed to one that it merely carries."""
    if not any(key in env for key in ("project", "pip", "conda")):
        return ""
    parts = (from_spec(env.get(key) or ".") for key in ("subdir", "project"))
    folder = real(os.path.join(listing.root, *parts))
    return "\n".join(text for path, text in settings.items() if os.path.dirname(path) == folder)


def _describe(listing: Listing, commit: str, env: dict[str, Any]) -> str:
    """Only where it is needed, since git may walk a long history for it."""
    if any(entry.path == b".git/HEAD" for entry in listing.entries):
        return ""
    files = (entry for entry in listing.entries if name_of(entry.path) in _BUILD_SETTINGS)
    settings = {entry.source: text_if_any(entry.source) for entry in files}
    own = _own_settings(listing, settings, env)
    if lacking := [tool for word, tool in _REPOSITORY_READERS.items() if word in own]:
        warn_of_files(
            f"This project takes its version from git by {lacking[-1]}, and the repository is not "
            'sent. If the job installs the project, pass include=[".git"].'
        )
    if not any(word in text for text in settings.values() for word in _ARCHIVAL_READERS):
        return ""
    # The tags that setuptools-scm looks at, and as many digits as it puts in a version.
    query = ("describe", "--tags", "--always", "--abbrev=9", "--match", "*[0-9]*")
    describe = git.ask(listing.root, *query).decode(errors="replace").strip()
    if describe and commit.startswith(describe) and any(it in own for it in _ARCHIVAL_READERS):
        warn_of_files(
            "This project takes its version from git's tags, and none leads to this commit, so it "
            "builds as 0.0. A shallow clone gets them by `git fetch --unshallow --tags`."
        )
    return describe


def source_of(checkout: Checkout, listing: Listing, env: dict[str, Any]) -> dict[str, Any] | None:
    if not checkout.commit:
        return None
    source: dict[str, Any] = {"commit": checkout.commit}
    if checkout.branch:
        source["branch"] = checkout.branch
    if checkout.is_dirty or not checkout.may_hide_changes:
        source["dirty"] = checkout.is_dirty
    if describe := _describe(listing, checkout.commit, env):
        source["describe"] = describe
    return source
