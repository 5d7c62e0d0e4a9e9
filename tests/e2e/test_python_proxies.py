"""The Python client behind an HTTP proxy. Everything here is on loopback."""

import os
import socket
import traceback
from itertools import takewhile

import pytest
from cli_tools import Proxy as ForwardProxy
from client_tools import OUTPUT, no_login  # noqa: F401
from harness.certificates import make_certificate
from harness.proxy import Proxy
from lab import write_files

import jobsubmit
from jobsubmit import _network


class Tunnel(Proxy):
    """Answers a CONNECT that has the login me:p@ss, and leads to its one server."""

    def __init__(self, url):
        self.heads = []
        super().__init__(url)

    def relay(self, client):
        with client.makefile("rb") as lines:
            head = b"".join(takewhile(bytes.strip, lines))
        self.heads.append(head)
        if b"Basic bWU6cEBzcw==" in head:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            return super().relay(client)
        with client:
            client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def loopback_is_proxied(monkeypatch):
    monkeypatch.setattr(_network, "_is_loopback", lambda _: False)


def test_proxies_are_chosen_as_by_the_cli(monkeypatch):
    """Only the choice: nothing is sent."""
    monkeypatch.setenv("HTTP_PROXY", "http://ignored.invalid")
    assert _network.proxy_for("http://a.invalid") is None
    monkeypatch.setenv("http_proxy", "plain.invalid:1")
    monkeypatch.setenv("HTTPS_PROXY", "http://tls.invalid")
    monkeypatch.setenv("no_proxy", ".lab.invalid, 192.0.2.0/25")
    assert _network.proxy_for("https://a.invalid").url == "http://tls.invalid"
    for host in ["collab.invalid", "192.0.2.200"]:
        assert _network.proxy_for(f"http://{host}").url == "http://plain.invalid:1"
    for host in ["LOCALHOST", "127.0.0.2", "[::1]", "lab.invalid", "a.lab.invalid", "192.0.2.9"]:
        assert _network.proxy_for(f"http://{host}:1") is None


@pytest.mark.usefixtures("loopback_is_proxied")
def test_a_proxy_at_fault_is_named_but_not_its_password(monkeypatch):
    password = "hunter2"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for proxy, text in [
            (f"http://me:{password}@{address}", f"through the proxy {address}"),
            (f"socks4://me:{password}@{address}", "The proxy in all_proxy"),
            (f"http://me:{password}/x@{address}", "percent-encoded"),
        ]:
            monkeypatch.setenv("all_proxy", proxy)
            with pytest.raises(jobsubmit.Error, match=text) as raised:
                jobsubmit.Client(address, retry_for=0).cluster()
            assert password not in "".join(traceback.format_exception(raised.value))


def run_a_job(client, folder):
    write_files(folder, {"code/file": "text"})
    job = client.submit(f"cat file; {OUTPUT} echo 1 > out", working_dir=folder / "code")
    assert "".join(job.logs(follow=True)) == "text"
    assert job.wait().read("out") == b"1\n"
    assert next(client.events(follow=True))["job_id"] == job.id


@pytest.mark.large
@pytest.mark.usefixtures("loopback_is_proxied")
def test_http_goes_through_a_proxy(api, tmp_path, monkeypatch):
    with ForwardProxy(api.url) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        run_a_job(jobsubmit.Client(api.url, token=api.token), tmp_path)
    assert "POST /jobs" in proxy.requests


@pytest.mark.large
@pytest.mark.usefixtures("loopback_is_proxied")
def test_https_goes_through_a_tunnel_that_never_sees_the_token(cluster, tmp_path, monkeypatch):
    certificate, key = make_certificate(tmp_path)
    server = cluster.start_server(tls_cert=certificate, tls_key=key)
    cluster.start_worker(ca_file=certificate)

    def client():
        return jobsubmit.Client(server.url, token=cluster.token, ca_file=certificate)

    with Tunnel(server.url) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        with pytest.raises(jobsubmit.Error, match="a proxy wants a password"):
            client().cluster()
        assert len(proxy.heads) == 1
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//me:p%40ss@"))
        run_a_job(client(), tmp_path)
    assert len(proxy.heads) > 1 and cluster.token.encode() not in b"".join(proxy.heads)
