"""What the server tells its supervisor, and what it reads again on SIGHUP."""

import signal
import socket

import pytest
from harness.processes import TIMEOUT

pytestmark = pytest.mark.server


@pytest.mark.parametrize("prefix", ["", "@"])
def test_systemd_is_told_once_the_server_serves(cluster, prefix):
    name = f"{prefix}{cluster.dir}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(TIMEOUT)
        server = cluster.start_server(env={"NOTIFY_SOCKET": name}, start=False)
        server.spawn()
        assert systemd.recv(100) == b"READY=1"
    assert cluster.token.startswith("js_")
    assert "serves at" in server.log


def test_neither_a_missing_supervisor_nor_a_hangup_stops_the_server(cluster):
    server = cluster.start_server(env={"NOTIFY_SOCKET": f"{cluster.dir}/nobody"})
    assert "Cannot tell systemd" in server.log
    server.popen.send_signal(signal.SIGHUP)
    server.api.get("/jobs").expect(200)
