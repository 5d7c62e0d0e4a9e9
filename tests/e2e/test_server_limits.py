"""Every input is bounded, and the refusal names the limit."""

import contextlib
import os
import socket
from urllib.parse import urlsplit

import pytest
from harness import tar_of, wait_for, zip_of

pytestmark = pytest.mark.server


def raw_connection(api):
    address = urlsplit(api.url)
    return socket.create_connection((address.hostname, address.port), timeout=30)


def test_bodies_headers_and_packages(cluster):
    api = cluster.start_server(max_package="1MiB", max_unpacked="2MiB", max_entries=10).api
    big = tar_of({"a": os.urandom(2 << 20)})
    refusals = [
        (api.post("/jobs", b" " * (5 << 20)), 413, "4 MiB"),
        (api.get("/jobs", {"X-Padding": "x" * 20_000}), 431, "16 KiB"),
        (api.post("/packages", big), 413, "--max-package"),
        (api.post("/packages", iter([big])), 413, "--max-package"),
        (api.post("/packages", zip_of({"zeros": bytes(3 << 20)})), 413, "2 MiB"),
        (api.post("/packages", tar_of({str(n): "" for n in range(11)})), 413, "10"),
        (api.with_token("unknown").post("/packages", big[: 1 << 19]), 401, "unknown"),
    ]
    for reply, status, limit in refusals:
        assert limit in reply.expect(status)["detail"]
    assert cluster.sql("SELECT count(*) FROM blobs") == "0"


@pytest.mark.parametrize(("token", "size", "status"), [("", 10**6, 401), (None, 10**11, 413)])
def test_a_large_upload_is_refused_before_it_is_sent(shared_cluster, token, size, status):
    api = shared_cluster.api
    with raw_connection(api) as client:
        client.sendall(
            f"POST /packages HTTP/1.1\r\nHost: x\r\nContent-Length: {size}\r\n"
            f"Authorization: Bearer {api.token if token is None else 'wrong'}\r\n"
            "Expect: 100-continue\r\n\r\n".encode()
        )
        assert client.recv(100).startswith(f"HTTP/1.1 {status}".encode())


@pytest.mark.parametrize(
    "start",
    [b"GET /healthz HTTP/1.1\r\nX: ", b"POST /jobs HTTP/1.1\r\nContent-Length: 9999\r\n\r\n"],
)
def test_a_client_that_trickles_is_cut_off(cluster, start):
    api = cluster.start_server(client_timeout="1s").api

    def is_cut():
        try:
            client.sendall(b"x")
        except ConnectionError:
            return True
        return False

    with raw_connection(api) as client:
        client.sendall(start)
        wait_for(is_cut, "the connection to be closed")


def test_past_its_connections_the_server_says_so_and_still_serves_workers(cluster):
    api = cluster.start_server(max_connections=20).api
    cluster.start_worker()
    job = api.submit(f"echo ready; until [ -e {cluster.dir}/go ]; do sleep 0.05; done")
    api.until_logged(job, "ready")
    with contextlib.ExitStack() as held:
        for _ in range(25):
            held.enter_context(raw_connection(api))
        assert "--max-connections" in api.get("/jobs").expect(503)["detail"]
        api.get("/healthz").expect(200)
        (cluster.dir / "go").touch()
        wait_for(lambda: cluster.sql("SELECT state FROM ended") == "succeeded", "the job's end")
    wait_for(lambda: api.get("/jobs").status == 200, "room for a connection")
