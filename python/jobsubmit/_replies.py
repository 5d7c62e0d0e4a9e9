"""The errors that replies and broken connections stand for."""

from __future__ import annotations

import ssl
from typing import Any

import httpx

from . import __version__
from ._errors import Error, InvalidArgument, NotFound, Unavailable, printable
from ._network import proxy_for

UNREACHABLE = "unreachable"  # Nothing was sent.
CONNECTION_LOST = "connection_lost"
NO_ANSWER = "no_answer"

_CLASSES: dict[int, type[Error]] = {
    400: InvalidArgument,
    404: NotFound,
    **dict.fromkeys((408, 429, 502, 503, 504), Unavailable),
}

# For a status that came without a problem, and so not from a jobsubmit server.
_ADVICE = {
    **dict.fromkeys((401, 403), "access was refused, by that site or by a proxy on the way."),
    404: "there is nothing at that address. Check the URL.",
    407: "a proxy wants a password. Put it in the proxy's variable, or name the server in "
    "no_proxy.",
    413: "the request is too large for a proxy in front of the server. Raise the proxy's limit "
    "on bodies (client_max_body_size in nginx), or send less.",
    **dict.fromkeys((502, 503, 504), "a proxy could not reach the server behind it."),
}
_OTHER_ADVICE = "the reply is not a jobsubmit server's. Check the URL, and any proxy on the way."


def _problem(response: httpx.Response) -> dict[str, Any]:
    try:
        problem = response.json()
    except ValueError:
        return {}
    return problem if isinstance(problem, dict) and isinstance(problem.get("detail"), str) else {}


def error_of_reply(server: str, response: httpx.Response) -> Error:
    status = response.status_code
    if status < 400:
        target = printable(response.headers.get("Location", "another address"))
        return Error(f"{server} redirects to {target}. Use that site's URL.", status=status)
    problem = _problem(response)
    advice = _ADVICE.get(status, _OTHER_ADVICE)
    message = problem.get("detail", f"{server} answered with HTTP status {status}: {advice}")
    field = problem.get("field")
    if field and field not in message:
        message = f"{field}: {message}"
    if status == 401:
        message += f" Set JOBSUBMIT_TOKEN, pass token=, or run `jobsubmit login {server}`."
    if problem.get("code") in ("route_not_found", "method_not_allowed"):
        message += f" The server may be older than this client ({__version__}), or the URL wrong."
    kind = _CLASSES.get(status, Error)
    return kind(printable(message), code=problem.get("code"), status=status, field=field)


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def error_of_connection(server: str, error: Exception) -> Error:
    """The result does not refer to `error`, whose request holds the token."""
    cause = str(error).rstrip(".") or type(error).__name__
    if _is_untrusted(error):
        return Error(
            f"The certificate of {server} is not trusted ({cause}). If a private authority signed "
            "it, name that authority's certificate with ca_file= or JOBSUBMIT_CA_FILE.",
            code="untrusted",
        )
    if isinstance(error, httpx.ProxyError) and cause.startswith("407"):
        return Error(f"Cannot reach {server}: {_ADVICE[407]}", status=407)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        proxy = proxy_for(server)
        way = f" through the proxy {proxy.url.netloc.decode()}" if proxy else ""
        return Unavailable(f"Cannot reach {server}{way}: {cause}.", code=UNREACHABLE)
    if isinstance(error, httpx.TimeoutException):
        return Unavailable(f"{server} did not answer in time.", code=NO_ANSWER)
    return Unavailable(f"The connection to {server} failed: {cause}.", code=CONNECTION_LOST)


def may_have_acted(error: Error) -> bool:
    return error.code in (CONNECTION_LOST, NO_ANSWER) or error.status in (502, 503, 504)


def json_of(response: httpx.Response, key: str) -> dict[str, Any]:
    """The reply's object, which must have `key` to count as a jobsubmit server's."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if not isinstance(body, dict) or key not in body:
        raise Error(
            f"{response.extensions['server']} did not answer as a jobsubmit server does. Check "
            "the URL, and any proxy on the way."
        )
    return body
