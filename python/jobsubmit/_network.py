"""How to reach one server: through which proxy, and trusting which certificates."""

from __future__ import annotations

import ipaddress
import os
import ssl
import sys
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from ._errors import Error, InvalidArgument


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return host in ("localhost", "0.0.0.0") or (address is not None and address.is_loopback)


def _first_variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _matches(host: str, pattern: str) -> bool:
    address = _address(host)
    if address is None:
        return f".{host.rstrip('.')}".endswith(f".{pattern.strip('.').lower()}")
    try:
        return address in ipaddress.ip_network(pattern.strip("[]"), strict=False)
    except ValueError:
        return False


def proxy_for(url: str) -> httpx.Proxy | None:
    """Reads the variables as libcurl does, and so the CLI."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    exceptions = _first_variable("no_proxy", "NO_PROXY").replace(",", " ").split()
    # A proxy's loopback is not ours, and it would be handed the token.
    if _is_loopback(host) or exceptions == ["*"] or any(_matches(host, e) for e in exceptions):
        return None
    # Under CGI, a request's "Proxy" header sets HTTP_PROXY, so that one is ignored.
    names = ["https_proxy", "HTTPS_PROXY"] if parts.scheme == "https" else ["http_proxy"]
    names += ["all_proxy", "ALL_PROXY"]
    proxy = _first_variable(*names)
    if not proxy:
        return None
    with suppress(ValueError, httpx.InvalidURL):  # Their texts may quote the proxy's password.
        return httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}")
    name = next(name for name in names if os.environ.get(name))
    raise Error(
        f"The proxy in {name} must be like http://[USER:PASSWORD@]HOST:PORT, with the password "
        f"percent-encoded. Correct it, or name {host} in no_proxy."
    )


def _tls_context(url: str, ca_file: str | None) -> ssl.SSLContext:
    if not url.startswith("https:"):
        # Trusts nothing. Reading the system's authorities takes longer than a request.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InvalidArgument(
            f"ca_file: Cannot read certificates from {ca_file}: {error}", field="ca_file"
        ) from None
    # Python 3.13 turned this on, and it refuses many private authorities that the CLI accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if sys.platform == "darwin" and not ca_file:
        import certifi  # python.org's builds do not read the keychain.

        context.load_verify_locations(certifi.where())
    return context


def pool_options(url: str, ca_file: str | None) -> dict[str, Any]:
    """The arguments of httpx's transports."""
    return {
        "verify": _tls_context(url, ca_file),
        "trust_env": False,
        "proxy": proxy_for(url),
        # Each waiter holds a connection, so with a limit they would keep a cancel from being sent.
        "limits": httpx.Limits(max_connections=None, max_keepalive_connections=20),
    }
