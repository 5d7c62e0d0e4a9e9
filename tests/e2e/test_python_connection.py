"""How the Python client finds its server, keeps its token, and gets through faults."""

import json
import multiprocessing
import pickle
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from client_tools import (  # noqa: F401
    OUTPUT,
    WatchingProxy,
    client,
    codes,
    heard,
    no_login,
    until_file,
)
from harness import ROOT, wait_for
from harness.certificates import make_certificate
from harness.proxy import Proxy
from lab import write_files

import jobsubmit
from jobsubmit import _logs, _outage

# ruff: noqa: F811


@pytest.fixture
def closed_url():
    """A port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def outages_are_told_at_once(monkeypatch):
    monkeypatch.setattr(_outage, "QUIET_OUTAGE", 0)


def test_it_finds_the_server_and_token_that_the_cli_finds(programs, tmp_path, monkeypatch):
    """Neither `jobsubmit token` nor a new client makes a request."""
    a, b, c = (f"http://127.0.0.1:{port}" for port in (1, 2, 3))
    write_files(
        tmp_path,
        {
            "home/.config/jobsubmit/login.json": json.dumps({"url": f"{a},{b}", "token": "login"}),
            "service/endpoint.json": json.dumps({"url": c, "token": "up"}),
            "config/jobsubmit/login.json": '{"token": "secret", ',
        },
    )
    no_dir = {"JOBSUBMIT_DIR": ""}
    cases = [
        ({}, (c,), "up"),
        (no_dir, (a, b), "login"),
        ({"JOBSUBMIT_TOKEN": " own\n"}, (c,), "own"),
        ({"JOBSUBMIT_URL": "127.0.0.1:2/"}, (b,), "login"),
        ({"JOBSUBMIT_URL": c}, (c,), "up"),
        ({"JOBSUBMIT_URL": f"{a}, {c}"}, (a, c), None),
        ({"JOBSUBMIT_URL": a, "JOBSUBMIT_SERVERS": f"{a},{b}"}, (a, b), "login"),
        ({"JOBSUBMIT_URL": b, "JOBSUBMIT_SERVERS": f"{a},{b}"}, (b,), "login"),
        ({"JOBSUBMIT_DIR": str(tmp_path / "absent")}, "No service is running", None),
        ({**no_dir, "XDG_CONFIG_HOME": str(tmp_path / "config")}, "is damaged", None),
    ]
    for variables, urls, token in cases:
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            cli = subprocess.run([programs / "jobsubmit", "token"], capture_output=True, text=True)
            assert (cli.stdout.strip() or None) == token, variables
            if isinstance(urls, str):
                with pytest.raises(jobsubmit.Error, match=urls) as raised:
                    jobsubmit.Client()
                assert urls in cli.stderr and raised.value.__context__ is None
            else:
                endpoint = jobsubmit.Client()._session.service.endpoint
                assert (endpoint.urls, endpoint.token) == (urls, token), variables


@pytest.mark.large
def test_the_token_is_in_no_repr_error_or_pickle(shared_cluster, closed_url, monkeypatch):
    url, token = shared_cluster.api.url, shared_cluster.token
    monkeypatch.setenv("JOBSUBMIT_TOKEN", token)
    monkeypatch.setenv("http_proxy", closed_url)
    client = jobsubmit.Client(url.replace("//", f"//me:{token}@"))
    job = client.submit("true")
    texts = [repr(client), repr(job), repr(vars(client._session.service)), repr(pickle.dumps(job))]
    assert pickle.loads(pickle.dumps(job)).wait() == job
    for wrong in [
        lambda: jobsubmit.Client(closed_url, retry_for=0).cluster(),
        lambda: jobsubmit.Client(url, token=token + "x").cluster(),
        lambda: jobsubmit.Client(url, token=token + "\nx"),
        lambda: jobsubmit.Client(f"ftp://me:{token}@127.0.0.1"),
        lambda: pickle.dumps(jobsubmit.Client(url, token=token)),
    ]:
        with pytest.raises((jobsubmit.Error, TypeError)) as raised:
            wrong()
        assert raised.value.__context__ is None
        texts += [*traceback.format_exception(raised.value), repr(pickle.dumps(raised.value))]
    assert not any(token in text for text in texts)


@pytest.mark.large
def test_a_job_submits_with_its_own_variables(client):
    code = "import jobsubmit; print(jobsubmit.Client().submit('true').wait().info['parent'])"
    job = client.submit([sys.executable, "-c", code], env_vars={"PYTHONPATH": ROOT / "python"})
    assert "".join(job.wait().logs()) == f"{job.id}\n"


@pytest.mark.large
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forks_share_a_client(client, shared_cluster):
    go = shared_cluster.dir / "fork"
    job = client.submit(f"echo one; {until_file(go)}; echo two")
    log = job.logs(follow=True)
    assert next(log) == "one\n"

    def child():
        assert client.submit("true").wait().state == "succeeded"
        go.touch()
        assert list(log) == ["two\n"]

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: client.get(job.id).wait().state, range(8))) == {
            "succeeded"
        }
    process.join()
    assert process.exitcode == 0 and list(log) == ["two\n"]


@pytest.mark.large
def test_a_lost_reply_does_nothing_twice(shared_cluster, closed_url):
    api = shared_cluster.api
    with Proxy(api.url) as proxy:
        client = jobsubmit.Client([closed_url, proxy.url], token=api.token)
        proxy.refused = b"201 Created"
        job = client.submit("true", name="once").wait()
        client.submit_batch([{"entrypoint": "true", "name": "once"}])
        job.rerun()
        assert len(api.jobs(name="once")) == 3 and client.url == proxy.url
        proxy.refused = b"204 No Content"
        job.delete()
        with pytest.raises(jobsubmit.NotFound):
            job.delete()
        proxy.refused = b"HTTP/1.1 20"
        with pytest.raises(jobsubmit.Unavailable, match="may have been submitted"):
            jobsubmit.Client(proxy.url, token=api.token, retry_for=0).submit("true")


@pytest.mark.large
def test_cut_streams_go_on_where_they_stopped(client, shared_cluster, tmp_path):
    start = client.event_cursor()
    command = OUTPUT + "seq -f '€%g' 20000 | tee numbers"
    text = "".join(f"€{n}\n" for n in range(1, 20001))
    done = client.submit(command).wait()
    client.submit("true", sweep={"count": 8}).wait()
    with WatchingProxy(shared_cluster.api.url, allowance=60_000) as proxy:
        cut = jobsubmit.Client(proxy.url, token=shared_cluster.token)
        job = cut.get(done.id)
        assert "".join(job.logs()) == "".join(cut.submit(command).logs(follow=True)) == text
        assert job.download(tmp_path / "out")[0].read_text() == text
        assert proxy.cuts >= 6 and b"Range: bytes=" in proxy.sent

        proxy.allowance, listed = 4000, list(client.events(start))
        cut.close()
        live = cut.events(start, follow=True)
        assert [next(live) for _ in listed] == listed

        proxy.allowance = 60_000
        job = jobsubmit.Client(proxy.url, token=shared_cluster.token, retry_for=0).get(done.id)
        with pytest.raises(jobsubmit.Unavailable):
            job.download(tmp_path / "half")
        assert list((tmp_path / "half").iterdir()) == []


@pytest.mark.large
def test_damaged_bytes_are_not_kept(shared_cluster, tmp_path):
    write_files(tmp_path, {"set/file": "pristine"})
    with WatchingProxy(shared_cluster.api.url) as proxy:
        client = jobsubmit.Client(proxy.url, token=shared_cluster.token)
        client.put_dataset("set", tmp_path / "set")
        job = client.submit("true", working_dir=tmp_path / "set", outputs=["file"]).wait()
        proxy.damage = (b"pristine", b"tampered")
        for fetch in [
            lambda: job.read("file"),
            lambda: job.download(tmp_path / "out"),
            lambda: client.download_dataset("set", tmp_path / "out"),
        ]:
            with pytest.raises(jobsubmit.Error, match="SHA-256"):
                fetch()
        proxy.damage = (b'"path":"file"', b'"path":"../f"')
        with pytest.raises(jobsubmit.Error, match="outside"):
            job.download(tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == [] and not (tmp_path / "f").exists()


@pytest.mark.large
def test_a_follower_hears_of_a_stall(client, monkeypatch):
    monkeypatch.setattr(_logs, "CHECK_INTERVAL", 0.2)
    job = client.submit("echo begun; sleep 600", stall_after="1s")
    with heard(lambda _: job.cancel()) as seen:
        assert "".join(job.logs(follow=True, stream="stdout")) == "begun\n"
    assert codes(seen) == ["stalled"]


@pytest.mark.large
@pytest.mark.usefixtures("outages_are_told_at_once")
def test_waiters_ride_out_a_restart_and_say_so(cluster, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = cluster.start_server(tls_cert=certificate, tls_key=key, max_log="256KiB")
    cluster.start_worker(ca_file=certificate)
    with pytest.raises(jobsubmit.Error, match="not trusted"):
        jobsubmit.Client(server.url, token=cluster.token).cluster()
    client = jobsubmit.Client(server.url, token=cluster.token, ca_file=certificate, retry_for=0)
    events = client.events(client.event_cursor(), follow=True)
    job = client.submit(f"echo before; {until_file(cluster.dir / 'go')}; echo after")
    log = job.logs(follow=True)
    assert (next(log), next(events)["type"]) == ("before\n", "job.queued")
    server.kill()
    with pytest.raises(jobsubmit.Unavailable, match="Cannot reach"):
        job.refresh()

    def rest_of_events():
        return next(it for it in events if it["type"] == "job.finished")["job_id"]

    patient = jobsubmit.Client(server.url, token=cluster.token, ca_file=certificate)
    patient._session.service.contacted = True
    with heard() as seen, ThreadPoolExecutor() as threads:
        with pytest.raises(TimeoutError, match="when last seen"):
            job.wait(0.1)
        del seen[:]
        calls = [job.wait, lambda: list(log), rest_of_events, lambda: patient.submit("seq 200000")]
        futures = [threads.submit(call) for call in calls]
        wait_for(lambda: len(seen) >= len(calls))
        server.start()
        long = futures[3].result().wait()
        (cluster.dir / "go").touch()
        assert [it.result() for it in futures[:3]] == [job, ["after\n"], long.id]
        assert "server_unavailable" in codes(seen)

    for follow in (False, True):
        with heard() as seen:
            text = "".join(client.get(long.id).logs(follow=follow))
        assert text.startswith("1\n2\n") and text.endswith("\n200000\n") and len(text) < 600_000
        assert any("missing here" in str(it) for it in seen)


@pytest.mark.large
@pytest.mark.usefixtures("outages_are_told_at_once")
def test_a_second_server_takes_over_and_a_full_queue_is_waited_for(cluster):
    first, second = cluster.start_server(), cluster.start_server()
    cluster.start_worker(), cluster.start_worker()
    client = jobsubmit.Client([first.url, second.url], token=cluster.token)
    job = client.submit(f"echo $NODE_RANK; {until_file(cluster.dir / 'go')}; echo end", nodes=2)
    log = job.logs(follow=True, rank=1)
    assert next(log) == "1\n"
    first.kill()
    (cluster.dir / "go").touch()
    with heard():
        assert list(log) == ["end\n"] and job.wait() and client.url == second.url

    second.api.put("/queues/one", {"limits": {"queued": 1}}).expect(200)
    later = {"queue": "one", "start_at": "2999-01-01T00:00:00Z"}
    blocker = client.submit("true", **later)
    with pytest.raises(jobsubmit.Unavailable) as raised:
        jobsubmit.Client(second.url, token=cluster.token, retry_for=0).submit("true", **later)
    assert (raised.value.status, raised.value.code) == (429, "queue_full")
    with heard(lambda _: blocker.cancel()) as seen:
        client.submit("true", queue="one").wait()
    assert len(seen) == 1

    job = client.submit("true", **later)
    second.freeze()
    with heard(), pytest.raises(TimeoutError, match="did not answer"):
        job.wait(0.1)
    second.thaw()


@pytest.mark.large
def test_no_waiter_outlives_its_token_or_its_job(client, shared_cluster, monkeypatch):
    monkeypatch.setattr(_logs, "CHECK_INTERVAL", 0.2)
    api = shared_cluster.api
    made = api.post("/tokens", {"role": "user", "owner": "ada"}).expect(201)
    own = jobsubmit.Client(api.url, token=made["token"])
    job = own.submit("echo begun; sleep 600")
    streams = [job.watch(), job.logs(follow=True), own.events(follow=True)]
    for stream in streams:
        next(stream)
    api.delete(f"/tokens/{made['id']}").expect(204)
    for call in [job.wait, *(partial(list, stream) for stream in streams)]:
        with pytest.raises(jobsubmit.Error, match="revoked") as raised:
            call()
        assert raised.value.status == 401

    job = client.get(job.id)
    changes = job.watch()
    next(changes)
    client.get(job.id).cancel().wait(check=False).delete()
    for call in [job.wait, lambda: list(changes), lambda: list(job.logs(follow=True))]:
        with pytest.raises(jobsubmit.NotFound, match=job.id):
            call()


@pytest.mark.large
def test_a_server_of_the_first_release_does_what_it_can_and_refuses_the_rest(
    cluster, first_release, monkeypatch
):
    monkeypatch.setattr("harness.api.check_reply", lambda *_: None)
    cluster.bin = first_release
    server = cluster.start_server()
    cluster.start_worker()
    client = jobsubmit.Client(server.url, token=cluster.token)
    job = client.submit(OUTPUT + "echo hi | tee file")
    assert list(job.logs(follow=True)) == ["hi\n"] and job.wait().read("file") == b"hi\n"
    assert list(job.rerun().watch())[-1]["state"] == "succeeded"
    sweep = client.submit("true", sweep={"count": 2}).wait()
    assert [it.index for it in sweep.trials()] == [0, 1]
    with pytest.raises(jobsubmit.Error, match="cannot rerun a job with changes"):
        job.rerun(cpus=2)
    for call in [job.metrics, client.datasets, lambda: client.cancel(name="any")]:
        with pytest.raises(jobsubmit.Error, match="older than this client"):
            call()
