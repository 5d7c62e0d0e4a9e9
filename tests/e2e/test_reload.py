"""What the server tells its supervisor, and what it reads again on SIGHUP."""

import contextlib
import shutil
import signal
import socket
import ssl

import pytest
from harness import Api, wait_for
from harness.certificates import DAY, make_certificate
from harness.processes import TIMEOUT
from queueing import start_parent

pytestmark = pytest.mark.server

NEW_TOKEN = "js_" + "a1" * 24


def reload(server):
    """Gives what it logged about it. The admin's token is read last."""
    before = len(server.log)
    server.popen.send_signal(signal.SIGHUP)
    ends = ("Read the admin's token", "The old admin token stays")
    return wait_for(lambda: any(end in server.log[before:] for end in ends) and server.log[before:])


def status_of(server, token):
    return server.api.with_token(token).get("/jobs").status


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


def start_with_tls(cluster, cert, key):
    """The server reads copies."""
    return cluster.start_server(
        tls_cert=shutil.copy(cert, cluster.dir), tls_key=shutil.copy(key, cluster.dir)
    )


def test_a_certificate_is_warned_of_and_renewed_without_cutting_a_connection(cluster):
    old = make_certificate(cluster.dir, "old", starts=-80 * DAY, ends=10 * DAY)
    new = make_certificate(cluster.dir, "new")
    server = start_with_tls(cluster, *old)
    (problem,) = server.api.problems()
    assert (problem["code"], "expires at" in problem["message"]) == ("certificate_expiring", True)

    with contextlib.closing(server.api.connect()) as kept:
        kept.connect()
        for file in new:
            shutil.copy(file, cluster.dir)
        assert "is valid until" in reload(server)
        kept.request("GET", "/healthz")
        assert kept.getresponse().status == 200
    Api(server.url, cluster.token, new[0]).until_no_problem()
    with pytest.raises(ssl.SSLCertVerificationError):
        Api(server.url, None, old[0]).get("/healthz")


def test_a_bad_certificate_leaves_the_old_one_in_use(cluster):
    cert, key = make_certificate(cluster.dir)
    other = make_certificate(cluster.dir, "other")
    past = make_certificate(cluster.dir, "past", starts=-2 * DAY, ends=-DAY)
    future = make_certificate(cluster.dir, "future", starts=DAY)
    server = start_with_tls(cluster, cert, key)
    for (new_cert, new_key), said in [
        ((other[0].read_text(), key.read_text()), "do not match"),
        ((other[0].read_text()[:300], other[1].read_text()), "not a PEM certificate"),
        (("", ""), "not a PEM certificate"),
        ([file.read_text() for file in past], "valid only from"),
        ([file.read_text() for file in future], "valid only from"),
        ((cert.read_text(), None), "No such file"),
    ]:
        (cluster.dir / "cert.pem").write_text(new_cert)
        (cluster.dir / "key.pem").unlink()
        if new_key is not None:
            (cluster.dir / "key.pem").write_text(new_key)
        log = reload(server)
        assert "The old certificate stays in use" in log and said in log
        assert Api(server.url, cluster.token, cert).problems() == []


def test_a_short_certificate_is_no_problem_until_its_last_quarter(cluster):
    server = start_with_tls(cluster, *make_certificate(cluster.dir, starts=-DAY, ends=DAY))
    assert server.api.problems() == []


def test_a_server_starts_with_an_expired_certificate_and_says_so(cluster):
    server = start_with_tls(cluster, *make_certificate(cluster.dir, starts=-2 * DAY, ends=-DAY))
    assert "certificate expired at" in server.log


@pytest.mark.parametrize("how", ["reload", "restart", "remove"])
def test_a_new_admin_token_ends_the_old_one_but_not_its_jobs(cluster, how):
    server = cluster.start_server()
    cluster.start_worker()
    old, other = cluster.token, server.api.as_role("admin", "admin").token
    old_id = server.api.get("/tokens").json["tokens"][0]["id"]
    _, job = start_parent(server.api)
    cluster.token_file.write_text(NEW_TOKEN)
    if how == "remove":
        cluster.token_file.unlink()
    if how == "reload":
        reload(server)
    else:
        server.stop()
        server.start()

    assert "replaced" in server.api.with_token(old).get("/jobs").expect(401)["detail"]
    assert (status_of(server, cluster.token), status_of(server, other)) == (200, 200)
    job.submit()
    assert f"token revoke {old_id}" in server.log
    assert cluster.cli("token", "revoke", old_id).returncode == 0
    job.post("/jobs", {"entrypoint": "true"}).expect(403)


def test_a_bad_admin_token_file_leaves_the_old_token_in_use(cluster):
    server = cluster.start_server()
    revoked = server.api.post("/tokens", {"role": "admin"}).expect(201)
    server.api.delete(f"/tokens/{revoked['id']}").expect(204)
    for content, said in [
        ("", "one word"),
        ("two words " * 9, "one word"),
        (server.api.as_role("worker").token, "role worker"),
        (revoked["token"], "has been revoked"),
        (server.api.as_role("admin", expires_in="1ms").token, "has expired"),
        (None, "only a start makes one"),
    ]:
        cluster.token_file.unlink()
        if content is not None:
            cluster.token_file.write_text(content)
        log = reload(server)
        assert "The old admin token stays in use" in log and said in log
        server.api.get("/tokens").expect(200)


def test_a_reload_outlasts_a_database_that_is_away(cluster):
    server = cluster.start_server()
    old, name = cluster.token, cluster.database
    cluster.postgres.sql("postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    cluster.postgres.sql(
        "postgres",
        f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}'",
    )
    cluster.token_file.write_text(NEW_TOKEN)
    assert "for now" in reload(server)
    cluster.postgres.sql("postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    wait_for(lambda: (status_of(server, old), status_of(server, NEW_TOKEN)) == (401, 200))


def start_with_own_file(cluster, token=None):
    file = cluster.dir / f"token{len(cluster.servers)}"
    if token:
        file.write_text(token)
    return cluster.start_server(admin_token_file=file), file


def test_a_rolling_change_of_the_admin_token_locks_nobody_out(cluster):
    first, old = cluster.start_server(), cluster.token
    second, copy = start_with_own_file(cluster, old)
    cluster.token_file.write_text(NEW_TOKEN)
    reload(first)
    second.stop()
    second.start()
    late, _ = start_with_own_file(cluster, old)
    for server in (second, late):
        assert "copy that file here" in server.log
        assert (status_of(server, old), status_of(server, NEW_TOKEN)) == (401, 200)
    copy.write_text(NEW_TOKEN)
    reload(second)
    assert (status_of(first, old), status_of(first, NEW_TOKEN)) == (401, 200)

    cluster.token_file.write_text(old)
    reload(first)
    assert (status_of(second, old), status_of(second, NEW_TOKEN)) == (200, 401)


def test_a_server_that_makes_its_own_token_ends_no_other_servers(cluster):
    first = cluster.start_server()
    second, file = start_with_own_file(cluster, cluster.token)
    second.stop()
    file.unlink()
    second.start()
    third, third_file = start_with_own_file(cluster)
    for token in (cluster.token, file.read_text().strip(), third_file.read_text().strip()):
        assert status_of(first, token) == 200
    assert "tokens work too" in third.log and str(cluster.token_file) in third.log
