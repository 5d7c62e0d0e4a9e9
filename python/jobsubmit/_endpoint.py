"""Where the server and the token are found. The rules are those of cli/connection/endpoint.c."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from ._errors import Error, InvalidArgument, Unavailable

_ENDPOINT_FILE = "endpoint.json"


@dataclass(frozen=True)
class Endpoint:
    urls: tuple[str, ...]
    token: str | None = field(default=None, repr=False)
    ca_file: str | None = None
    local_dir: Path | None = None  # The folder of the `up` that serves it.
    is_known_good: bool = False  # The service gave this URL to the job that we run in.


def _variable(name: str) -> str | None:
    return os.environ.get(name) or None


def _normal_url(given: str) -> str:
    try:
        parts = urlsplit(given if "://" in given else f"http://{given}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment or not given.isprintable():
        # Not quoted, since it may hold a password.
        raise InvalidArgument(
            "url: The server's URL must be like https://HOST[:PORT][/PATH].", field="url"
        )
    # A login in it would not be sent, since the token takes that header.
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def split_urls(urls: str) -> tuple[str, ...]:
    pieces = [piece.strip() for piece in urls.split(",") if piece.strip()]
    return tuple(_normal_url(piece) for piece in pieces or [""])


def _user_folder(xdg_variable: str, under_home: str) -> Path:
    base = Path(_variable(xdg_variable) or "")
    home = _variable("HOME") or os.path.expanduser("~")
    return (base if base.is_absolute() else Path(home, under_home)) / "jobsubmit"


def _service_folder() -> Path:
    if given := _variable("JOBSUBMIT_DIR"):
        return Path(given).absolute()
    if sys.platform != "win32" and os.geteuid() == 0:
        return Path("/var/lib/jobsubmit")
    return _user_folder("XDG_DATA_HOME", ".local/share")


def _load(path: Path) -> Endpoint:
    try:
        saved = json.loads(path.read_bytes())
        return Endpoint(split_urls(saved["url"]), saved.get("token"), saved.get("ca_file"))
    except OSError as error:
        problem = f"Cannot read {path}: {error.strerror}."
    except (ValueError, LookupError, TypeError, AttributeError):
        problem = f"{path} is damaged. Run `jobsubmit login URL` again, or `jobsubmit logout`."
    # Raised out here, because a JSONDecodeError holds the file's text, with the token.
    raise Error(problem)


def _of_login() -> Endpoint | None:
    path = _user_folder("XDG_CONFIG_HOME", ".config") / "login.json"
    return _load(path) if os.path.exists(path) else None


def _of_local() -> Endpoint | None:
    folders = [_service_folder()]
    if not _variable("JOBSUBMIT_DIR"):
        folders.append(_user_folder("XDG_STATE_HOME", ".local/state") / "up")
    for folder in folders:
        try:
            return replace(_load(folder / _ENDPOINT_FILE), local_dir=folder.resolve())
        except Error:
            continue
    return None


def _no_server() -> Unavailable:
    folder = _service_folder()
    if os.path.exists(folder / _ENDPOINT_FILE):
        message = (
            f"The service in {folder} is another user's. Ask them for its URL and a token, and "
            "set JOBSUBMIT_URL and JOBSUBMIT_TOKEN."
        )
    elif _variable("JOBSUBMIT_DIR"):
        message = (
            f"No service is running in {folder}, which JOBSUBMIT_DIR names. Start it with "
            "`jobsubmit up --detach`."
        )
    else:
        message = (
            "No service is running here, and no server is named. Set JOBSUBMIT_URL and "
            "JOBSUBMIT_TOKEN, or pass url= and token=, or start one with `jobsubmit up --detach`."
        )
    return Unavailable(message, code="no_server")


def _of_url(url: str) -> Endpoint:
    """A saved token goes only to the servers that it was saved for."""
    # A job's JOBSUBMIT_URL is one URL, for curl's sake; JOBSUBMIT_SERVERS has the others after it.
    servers = _variable("JOBSUBMIT_SERVERS") or ""
    urls = split_urls(servers if servers.startswith(f"{url},") else url)
    for source in (_of_login, _of_local):
        try:
            saved = source()
        except Error:
            continue
        if saved and set(urls) <= set(saved.urls):
            return replace(saved, urls=urls)
    in_job = bool(_variable("JOBSUBMIT_JOB_ID")) and url == _variable("JOBSUBMIT_URL")
    return Endpoint(urls, is_known_good=in_job)


def _checked_token(token: object) -> str:
    if isinstance(token, str) and token.strip().isprintable() and token.isascii() and token.strip():
        return token.strip()
    raise InvalidArgument("token: A token is one line of ASCII text.", field="token")


def find_endpoint(url: str | None, token: str | None, ca_file: str | None) -> Endpoint:
    if url is None:
        url = _variable("JOBSUBMIT_URL")
    if url is not None:
        found: Endpoint | None = _of_url(url)
    elif _variable("JOBSUBMIT_DIR"):
        found = _of_local()
    else:
        found = _of_login() or _of_local()
    if found is None:
        raise _no_server()
    if token is None:
        token = _variable("JOBSUBMIT_TOKEN") or found.token
    ca_file = ca_file or _variable("JOBSUBMIT_CA_FILE")
    if ca_file and not os.access(ca_file, os.R_OK):
        raise InvalidArgument(f"ca_file: Cannot read the CA file {ca_file}.", field="ca_file")
    return replace(
        found,
        token=None if token is None else _checked_token(token),
        ca_file=os.path.abspath(ca_file) if ca_file else found.ca_file,
    )
