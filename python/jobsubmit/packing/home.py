"""A notebook often starts in the user's home, where "." would take their keys along."""

from __future__ import annotations

import os

from .paths import real, relative_to, with_slash
from .problems import invalid, shown
from .selection import Options, given_rules, rule_against

_CREDENTIALS = (
    *(b".ssh", b".gnupg", b".netrc", b".git-credentials", b".aws", b".azure", b".kube"),
    *(b".config/gcloud", b".docker/config.json", b".cache/huggingface/token"),
    *(b".config/jobsubmit", b".local/share/jobsubmit", b".local/state/jobsubmit"),
)


def check_no_credentials(root: bytes, options: Options) -> None:
    """Before the walk, which takes long there. What `include` names is sent on purpose."""
    home = real(os.path.expanduser("~"))
    if relative_to(root, home) is None:
        return
    includes = given_rules(root, options.includes, b"!", "")
    for path in (with_slash(home) + name for name in _CREDENTIALS):
        inside = path[len(with_slash(root)) :]
        if (
            os.path.exists(path)
            and not includes.match(path, os.path.isdir(path))
            and not rule_against(root, inside, options)
        ):
            raise invalid(
                f"{shown(root)} holds your home's {shown(inside)}, and whoever may read the upload "
                "would have your credentials. Send a folder that has only what the job needs, or "
                'leave hidden files out with exclude=[".*"].'
            )
