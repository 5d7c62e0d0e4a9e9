"""Every future ends, whatever becomes of its job, its events, its token or the server."""

import concurrent.futures as cf
import warnings

import pytest
from harness.processes import TIMEOUT
from harness.proxy import Proxy

import jobsubmit

pytestmark = [pytest.mark.large, pytest.mark.filterwarnings("ignore::jobsubmit.JobWarning")]


@pytest.fixture(autouse=True)
def quick_audits(monkeypatch):
    monkeypatch.setattr("jobsubmit.functions.tracker.AUDIT_EVERY", 0.1)
    monkeypatch.setattr("jobsubmit.functions.tracker.LONG_POLL", 1)


@pytest.fixture
def api(cluster):
    """No worker joins, so jobs stay queued."""
    return cluster.start_server().api


def executor(url, token, **options):
    return jobsubmit.Client(url, token=token).executor(cpus=1, **options)


def ended(*futures):
    """Unlike `result`, this does not have the futures' own jobs polled."""
    return not cf.wait(futures, TIMEOUT).not_done


def test_a_job_that_is_deleted_during_an_outage(api):
    with Proxy(api.url) as proxy:
        pool = executor(proxy.url, api.token)
        oldest, deleted = pool.submit(int), pool.submit(int)
        job_id = deleted.job.id
        with warnings.catch_warnings():
            warnings.simplefilter("error", jobsubmit.JobWarning)
            proxy.is_up = False
            while True:
                with pytest.raises(jobsubmit.JobWarning) as caught:
                    oldest.result(TIMEOUT)
                assert not oldest.done()
                if caught.value.code == "server_unavailable":
                    break
        api.cancel(job_id)
        api.delete(f"/jobs/{job_id}").expect(200, 204)
        proxy.is_up = True
        assert ended(deleted) and isinstance(deleted.exception(), jobsubmit.NotFound)
        api.cancel(oldest.job.id)
        assert ended(oldest) and oldest.cancelled()


def test_a_sweep_that_is_cancelled_from_outside(api):
    pool = executor(api.url, api.token, gpus=64)
    results = pool.map(abs, range(300))
    with warnings.catch_warnings():
        warnings.simplefilter("error", jobsubmit.JobWarning)
        with pytest.raises(jobsubmit.JobWarning):
            next(results)
    api.cancel(results.job.id)
    for _ in range(300):
        with pytest.raises(cf.CancelledError):
            next(results)
    pool.shutdown()


def test_a_token_that_is_revoked(api):
    token = api.post("/tokens", {"role": "user", "owner": "ada"}).expect(201)
    pool = executor(api.url, token["token"])
    futures = [pool.submit(int), pool.submit(int)]
    assert len({it.job.id for it in futures}) == 2
    api.delete(f"/tokens/{token['id']}").expect(200, 204)
    assert ended(*futures) and ended(late := pool.submit(int))
    assert [it.exception().status for it in (*futures, late)] == [401] * 3
    pool.shutdown()


def test_a_restore(cluster):
    server = cluster.start_server()
    pool = executor(server.url, cluster.token)
    kept = pool.submit(int)
    kept_id, saved = kept.job.id, cluster.dump()
    lost = [pool.submit(int), pool.submit(int)]
    assert len({it.job.id for it in lost}) == 2
    server.kill()
    cluster.restore(saved)
    server.start()
    assert ended(*lost) and all(isinstance(it.exception(), jobsubmit.NotFound) for it in lost)
    cluster.api.cancel(kept_id)
    assert ended(kept) and kept.cancelled()
