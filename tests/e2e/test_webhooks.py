"""Webhooks, sent to receivers on loopback. Other addresses are judged in test_destination.c."""

import base64
import socket
import ssl
import subprocess

import pytest
from being_told import Receiver, Subscriber
from harness import wait_for
from harness.contract import DOCUMENT, strict
from jsonschema import validate
from on_node import needs_root
from standardwebhooks import Webhook, WebhookVerificationError

pytestmark = pytest.mark.server

KEY = base64.b64encode(b"twenty-five bytes of key!").decode()
SECRET = f"whsec_{KEY}"


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def server(cluster):
    return cluster.start_server(webhook_allow="127.0.0.1")


def announce(api, url, count=1, **webhook):
    """Jobs whose webhook is due at once, without a node."""
    spec = {"entrypoint": "true", "webhook": {"url": url, "events": ["job.queued"], **webhook}}
    return api.post("/jobs/batch", {"jobs": [spec] * count}).expect(201)["jobs"]


def until_settled(cluster):
    wait_for(lambda: cluster.sql("SELECT count(*) FROM outbox") == "0", "an empty outbox")


def test_a_finished_job_is_posted_and_signed(cluster, server, receiver):
    cluster.start_worker()
    webhook = {"url": f"{receiver.url}/hook?for=ada", "secret": SECRET}
    job = server.api.run("exit 3", name="naïve «模型»", webhook=webhook)
    (delivery,) = receiver.until(1)

    event = Webhook(SECRET).verify(delivery.body, delivery.headers)
    assert (delivery.path, delivery.headers["Content-Type"]) == (
        "/hook?for=ada",
        "application/json",
    )
    assert event == {**server.api.events(job)[-1], "job": job}
    assert (event["type"], event["data"]["state"]) == ("job.finished", "failed")
    validate(event, strict(DOCUMENT["components"]["schemas"]["WebhookEvent"]))
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(delivery.body.replace(b"failed", b"succeeded"), delivery.headers)

    again = server.api.post(f"/jobs/{job['id']}/rerun").expect(201)
    second = receiver.until(2)[1]
    assert Webhook(SECRET).verify(second.body, second.headers)["job_id"] == again["id"]
    assert second.headers["webhook-id"] != delivery.headers["webhook-id"]

    stored = cluster.postgres.tool("pg_dump", cluster.database).decode()
    assert KEY not in stored + server.log + delivery.body.decode() + str(server.api.jobs())


def test_a_hang_is_posted_by_default_and_other_events_on_request(cluster, server, receiver):
    cluster.start_worker()
    hung = server.api.submit(resources={"cpus": 99}, webhook={"url": receiver.url})
    (warning,) = receiver.until(1)
    assert (warning.event["type"], warning.event["data"]["code"]) == ("job.warning", "infeasible")
    assert warning.event["job"]["waiting"]["message"] == hung["waiting"]["message"]
    assert "webhook-signature" not in warning.headers

    types = ["job.queued", "job.running"]
    server.api.run(webhook={"url": receiver.url, "events": types})
    until_settled(cluster)
    assert sorted(it.event["type"] for it in receiver.deliveries[1:]) == types


def test_retries_go_on_across_a_restart_with_the_same_id(cluster, server, receiver):
    receiver.status = 503
    announce(server.api, f"{receiver.url}/private-path", secret=KEY.rstrip("="))
    first, second = receiver.until(2)
    assert second.time - first.time >= 0.9
    wait_for(lambda: "Try 2 of job" in server.log)
    server.stop()
    assert "it answered 503" in server.log and "private-path" not in server.log

    receiver.status = 204
    server.start()
    until_settled(cluster)
    assert len(receiver.deliveries) >= 3
    assert len({it.headers["webhook-id"] for it in receiver.deliveries}) == 1
    for delivery in receiver.deliveries:
        Webhook(SECRET).verify(delivery.body, delivery.headers)


def test_another_server_takes_over_from_one_that_died_in_mid_delivery(cluster, server, receiver):
    receiver.may_answer.clear()
    announce(server.api, receiver.url)
    receiver.until(1)
    server.kill()
    receiver.may_answer.set()
    cluster.start_server(webhook_allow="127.0.0.1")
    claimed_for = float(cluster.sql("SELECT extract(epoch FROM due - now()) FROM outbox") or 0)
    assert claimed_for <= 12
    cluster.sql("UPDATE outbox SET due = now()")
    first, second = receiver.until(2)
    assert first.headers["webhook-id"] == second.headers["webhook-id"]


def test_a_sweep_is_posted_once_and_outlives_its_keep_until_then(cluster, server, receiver):
    cluster.start_worker()
    receiver.may_answer.clear()
    sweep = server.api.submit(sweep={"count": 3}, keep="1ms", webhook={"url": receiver.url})
    receiver.until(1)
    later = server.api.cancel(server.api.submit(resources={"cpus": 99}, keep="1ms"))
    wait_for(lambda: server.api.get(f"/jobs/{later['id']}").status == 404)
    assert server.api.job(sweep)["done"]

    receiver.may_answer.set()
    wait_for(lambda: server.api.get(f"/jobs/{sweep['id']}").status == 404)
    (delivery,) = receiver.deliveries
    assert delivery.event["job"]["counts"]["succeeded"] == 3


@pytest.fixture
def https_receiver(cluster):
    """Its certificate is its own authority, and names only its address."""
    key, certificate = cluster.dir / "key.pem", cluster.dir / "authority.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    files = "-keyout", key, "-out", certificate
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    with Receiver(tls) as receiver:
        yield receiver


def test_https_needs_a_certificate_that_the_system_trusts(server, https_receiver):
    announce(server.api, https_receiver.url)
    wait_for(lambda: "failed: SSL peer certificate" in server.log, lambda: server.log)
    assert not https_receiver.deliveries


@needs_root
def test_https_reaches_a_receiver_whose_authority_the_system_trusts(cluster, https_receiver):
    """Only the server sees that authority among the system's, in a mount namespace of its own."""
    trust = 'mount --bind "$0" /etc/ssl/certs/ca-certificates.crt && exec "$@"'
    server = cluster.start_server(
        prefix=["unshare", "--mount", "sh", "-c", trust, cluster.dir / "authority.pem"],
        webhook_allow=["127.0.0.1", "hook.localhost"],
    )
    (job,) = announce(server.api, https_receiver.url, secret=SECRET)
    (delivery,) = https_receiver.until(1)
    assert Webhook(SECRET).verify(delivery.body, delivery.headers)["job_id"] == job["id"]
    until_settled(cluster)

    announce(server.api, f"https://hook.localhost:{https_receiver.server_port}")
    wait_for(lambda: "failed: SSL peer certificate" in server.log, lambda: server.log)
    assert len(https_receiver.deliveries) == 1


def test_webhooks_and_streams_go_on_after_the_database_drops_every_connection(
    cluster, server, receiver
):
    receiver.may_answer.clear()
    (first,) = announce(server.api, receiver.url)
    receiver.until(1)
    with Subscriber(server.api, cursor="now") as stream:
        cluster.sql("""SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
                       WHERE datname = current_database() AND pid <> pg_backend_pid()""")
        receiver.may_answer.set()
        until_settled(cluster)
        (second,) = announce(server.api, receiver.url)
        wait_for(lambda: stream.next()["job_id"] == second["id"])
    assert [it.event["job_id"] for it in receiver.until(2)] == [first["id"], second["id"]]


def test_two_servers_send_each_once(cluster, server, receiver):
    apis = [server.api, cluster.start_server(webhook_allow="127.0.0.1").api]
    jobs = [job for api in apis * 2 for job in announce(api, receiver.url, 25)]
    until_settled(cluster)
    assert sorted(it.event["job_id"] for it in receiver.deliveries) == sorted(j["id"] for j in jobs)


def test_the_pause_grows_to_an_hour_and_a_day_ends_it(cluster, server, receiver):
    receiver.status = 500
    receiver.may_answer.clear()
    jobs = announce(server.api, receiver.url, 3)
    receiver.until(3)
    cluster.sql("""
        UPDATE outbox SET tries = CASE job WHEN (SELECT min(key) FROM jobs) THEN 6 ELSE 30 END;
        UPDATE events SET time = time - interval '25 hours' WHERE job = (SELECT max(key) FROM jobs)
    """)
    receiver.may_answer.set()
    pauses = (
        "SELECT ceil(extract(epoch FROM due - now()) / 300) FROM outbox WHERE due > now() + '1m'"
    )
    wait_for(lambda: sorted(cluster.sql(pauses).split()) == ["1", "12"])
    wait_for(lambda: f"Job {jobs[2]['id']}'s webhook is given up" in server.log)
    assert cluster.sql("SELECT count(*) FROM outbox") == "2"


def test_dead_and_slow_receivers_delay_nothing_else(cluster, server, receiver):
    cluster.start_worker()
    with Receiver() as slow, Receiver() as endless, socket.socket() as dead:
        slow.may_answer.clear()
        endless.endless = True
        dead.bind(("127.0.0.1", 0))
        announce(server.api, f"http://127.0.0.1:{dead.getsockname()[1]}", 5)
        announce(server.api, endless.url)
        announce(server.api, slow.url, 20)
        slow.until(16)

        server.api.run(webhook={"url": receiver.url})
        receiver.until(1)
        # The order shows that nothing waited: no slow one has been answered or timed out yet.
        assert len(slow.deliveries) == 16 and "Timeout" not in server.log
        slow.may_answer.set()
        wait_for(lambda: cluster.sql("SELECT count(*) FROM outbox") == "5")
        assert (len(slow.deliveries), len(endless.deliveries)) == (20, 1)


@pytest.mark.large
def test_a_silent_receiver_is_given_ten_seconds(server, receiver):
    receiver.may_answer.clear()
    announce(server.api, receiver.url)
    first, second = receiver.until(2)
    assert second.time - first.time >= 10 and "Timeout was reached" in server.log


def test_neither_a_redirect_nor_a_proxy_is_followed(cluster, receiver):
    with Receiver() as proxy:
        env = {"http_proxy": proxy.url, "ALL_PROXY": proxy.url, "no_proxy": None, "NO_PROXY": None}
        server = cluster.start_server(env=env, webhook_allow="127.0.0.1")
        receiver.status = 307
        announce(server.api, f"{receiver.url}/hook")
        wait_for(lambda: "it answered 307" in server.log)
        assert {it.path for it in receiver.deliveries} == {"/hook"} and not proxy.deliveries


def test_a_name_is_judged_by_the_address_that_is_dialled(cluster, server, receiver):
    """libcurl resolves NAME.localhost to loopback by itself."""
    announce(server.api, f"http://hook.localhost:{receiver.server_port}")
    wait_for(lambda: "its address is not public" in server.log)
    assert not receiver.deliveries
    server.stop()
    server.start(webhook_allow="hook.localhost")
    receiver.until(1)


@pytest.mark.parametrize(
    ("webhook", "field", "detail"),
    [
        ({"url": "http://127.0.0.1/"}, "url", "--webhook-allow 127.0.0.1"),
        ({"url": "http://ada:pw@hook.localhost/"}, "url", "has a login"),
        ({"url": "ftp://hook.localhost/"}, "url", "http:// or https://"),
        ({"url": "http://hook.localhost/a b"}, "url", "malformed"),
        ({"url": None}, "url", "http:// or https://"),
        ({"secret": "whsec_not base64!"}, "secret", "base64"),
        ({"secret": "whsec_abcde"}, "secret", "base64"),
        ({"secret": 7}, "secret", "base64"),
        ({"events": ["job.finish"]}, "events", '"job.finished"'),
        ({"events": []}, "events", "empty"),
        ({"secrets": SECRET}, "secrets", "secret"),
    ],
)
def test_a_bad_webhook_is_refused(shared_cluster, webhook, field, detail):
    spec = {"entrypoint": "true", "webhook": {"url": "http://hook.localhost/", **webhook}}
    problem = shared_cluster.api.post("/jobs", spec, dry_run="true").expect(400)
    assert problem["field"] == f"webhook.{field}" and detail in problem["detail"]


def test_an_allowed_host_with_a_port_is_refused(cluster):
    server = cluster.start_server(start=False, webhook_allow="localhost:8000")
    server.spawn()
    assert server.wait() == 2 and "one host's name or address" in server.log
