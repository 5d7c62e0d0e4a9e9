"""The executor as concurrent.futures has it: waiting, map, cancelling, outages and nesting."""

import asyncio
import concurrent.futures as cf
import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import pytest
from function_calls import client, gated, pool, run_script, script_command  # noqa: F401
from harness import metrics_of, wait_for
from harness.processes import TIMEOUT
from harness.proxy import Proxy

import jobsubmit

# ruff: noqa: F811


def requests_to(api, route=""):
    counts = metrics_of(api).items()
    return sum(n for name, n in counts if name.startswith("http_requests_total") and route in name)


def test_waiting_callbacks_and_asyncio(pool, tmp_path):
    slow, quick = pool.submit(gated(), tmp_path / "gate", "slow"), pool.submit(str, "quick")
    called = []
    slow.add_done_callback(lambda done: called.append(done.result()))
    assert isinstance(pool, cf.Executor) and isinstance(slow, cf.Future)
    assert cf.wait([slow, quick], return_when=cf.FIRST_COMPLETED).done == {quick}
    with pytest.raises(TimeoutError, match=slow.job.id[:8]):
        slow.result(0.01)
    wait_for(lambda: "running" in repr(slow))
    assert "running" in repr(slow.job) and "succeeded" in repr(quick.job)
    assert slow.running() and not quick.running() and not quick.cancel()

    async def in_a_loop():
        loop = asyncio.get_running_loop()
        abandoned = loop.run_in_executor(pool, gated(), tmp_path / "never")
        assert await loop.run_in_executor(pool, pow, 2, 3) == 8
        abandoned.cancel()
        await asyncio.sleep(0)

    asyncio.run(in_a_loop())
    (tmp_path / "gate").touch()
    assert [it.result() for it in cf.as_completed([slow])] == ["slow"]
    pool.shutdown()
    assert called == ["slow"]
    with pytest.raises(RuntimeError, match="after shutdown"):
        pool.submit(int)


def test_callbacks_may_wait_raise_and_shut_down(pool, tmp_path):
    gate, seen = tmp_path / "gate", []
    first = [pool.submit(gated(), gate) for _ in range(5)]
    last = pool.submit(gated(), tmp_path / "later", "last")
    for future in first:
        future.add_done_callback(lambda _: sys.exit(1))
        future.add_done_callback(lambda _: seen.append(last.result(TIMEOUT)))
    last.add_done_callback(lambda _: (pool.shutdown(), seen.append("shut down")))
    gate.touch()
    assert not cf.wait(first, TIMEOUT).not_done
    (tmp_path / "later").touch()
    pool.shutdown()
    assert seen == ["last"] * 5 + ["shut down"]


def test_map_is_one_sweep_and_one_upload(pool, shared_cluster):
    api = shared_cluster.api
    before = requests_to(api, 'method="POST",route="/trees",')
    results = pool.map(lambda a, b: a * b, range(1000), range(2000), chunksize=300)
    assert list(results) == [n * n for n in range(1000)]
    assert results.job.wait().info["counts"]["succeeded"] == 4
    assert requests_to(api, 'method="POST",route="/trees",') - before == 1
    assert list(pool.map(str, [])) == []
    with pytest.raises(ValueError, match="chunksize"):
        pool.map(str, [1], chunksize=0)


def test_an_items_failure_spares_the_others(pool):
    def inverse(number):
        if number == "die":
            os._exit(9)
        return next(iter(())) if number == "stop" else 1 / number

    results = pool.map(inverse, [0, 1, "stop", 2, "die", 3, 4], chunksize=2)
    seen = []
    for _ in range(7):
        try:
            seen.append(next(results))
        except Exception as error:
            seen.append(type(error).__name__)
    assert seen == ["ZeroDivisionError", 1, "RuntimeError", 0.5, "JobFailed", "JobFailed", 0.25]
    assert list(results) == []


@pytest.mark.large
def test_leaving_a_map_cancels_the_rest(pool, tmp_path):
    gates, sweeps = [tmp_path, tmp_path / "never", tmp_path / "never"], []

    def noted(results):
        sweeps.append(results.job)
        return results

    for _ in noted(pool.map(gated(), gates)):
        break
    with pytest.raises(TimeoutError):
        list(noted(pool.map(gated(), gates[1:], timeout=0.01)))
    with (
        pytest.warns(jobsubmit.JobWarning, match="2 unfinished items are cancelled"),
        pytest.raises(AttributeError),
    ):
        list(noted(pool.map(gated(), [None, *gates[1:]])))
    noted(pool.map(os.mkdir, [tmp_path / "unread"]))
    pool.shutdown()
    assert [it.wait(check=False).state for it in sweeps] == [*["cancelled"] * 3, "succeeded"]


def test_cancelling(client, tmp_path):
    with client.executor(cpus=8) as pool:
        running = pool.submit(gated(), tmp_path / "never")
        wait_for(running.running)
        queued, by_another, at_once = (pool.submit(int) for _ in range(3))
        assert at_once.cancel()
        assert queued.job.state == "queued" and queued.cancel() and queued.job.state == "cancelled"
        client.get(by_another.job.id).cancel()
        assert running.cancel() and running.job.state in ("stopping", "cancelled")
        assert not cf.wait([running, queued, by_another, at_once], TIMEOUT).not_done
        assert "cancelled" in repr(by_another.job)
        with pytest.raises(cf.CancelledError):
            by_another.result()

        spared = pool.submit(gated(), tmp_path / "gate", "spared")
        wait_for(lambda: spared.job.state == "running")
        dropped = [pool.submit(int) for _ in range(3)]
        dropped[0].job  # noqa: B018
        pool.shutdown(wait=False, cancel_futures=True)
        assert not cf.wait(dropped, TIMEOUT).not_done and all(it.cancelled() for it in dropped)
        (tmp_path / "gate").touch()
    assert spared.result(0) == "spared" and running.job.state == "cancelled"


@pytest.mark.parametrize("last_line", ["future.result()", "pass"])
@pytest.mark.large
def test_ctrl_c_in_a_with_block_cancels(shared_cluster, tmp_path, last_line):
    script = f"""
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with client.executor(cpus=0.1) as pool:
            future = pool.submit(time.sleep, 600)
            print(future.job.id, pool.map(time.sleep, [600]).job.id, flush=True)
            {last_line}
    """
    command = script_command(shared_cluster, tmp_path, script)
    with subprocess.Popen(**command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        ids = process.stdout.readline().split()
        shared_cluster.api.until_state(ids[0], "running")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=TIMEOUT)[1].endswith("KeyboardInterrupt\n")
    assert [shared_cluster.api.wait(it)["state"] for it in ids] == ["cancelled"] * 2


def test_leaving_a_with_block_by_an_exception_says_that_it_waits(client, tmp_path):
    def open_gate(message, *_):
        if getattr(message, "code", None) == "executor_waits":
            (tmp_path / "gate").touch()

    with warnings.catch_warnings(), pytest.raises(KeyError), client.executor() as pool:
        warnings.showwarning = open_gate
        future = pool.submit(gated(), tmp_path / "gate", "kept")
        raise KeyError
    assert future.result(0) == "kept"


@pytest.mark.large
def test_a_script_that_does_not_wait_still_submits(shared_cluster, tmp_path):
    script = "import os\nclient.executor(name='unawaited').submit(len, os.urandom(9 << 20))"
    assert run_script(shared_cluster, tmp_path, script).stderr == ""
    (job,) = shared_cluster.api.jobs(name="unawaited")
    assert shared_cluster.api.wait(job)["state"] == "succeeded"


@pytest.mark.large
def test_warnings_reach_the_waiter(client):
    with client.executor(gpus=64) as pool, warnings.catch_warnings():
        warnings.simplefilter("error", jobsubmit.JobWarning)
        future = pool.submit(int)
        with pytest.raises(jobsubmit.JobWarning, match="64 GPUs") as caught:
            future.result(TIMEOUT)
        assert (caught.value.code, caught.value.job_id) == ("infeasible", future.job.id)
        assert future.cancel()
    with client.executor(gpus=64) as pool, warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        future = pool.submit(int)
        wait_for(lambda: [it for it in seen if "infeasible" in str(it.message)])
        assert future.cancel()


@pytest.mark.large
def test_a_thousand_futures_take_few_threads_and_requests(cluster):
    api = cluster.start_server().api
    before = requests_to(api), set(threading.enumerate())
    with Proxy(api.url) as proxy, warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", jobsubmit.JobWarning)
        pool = jobsubmit.Client(proxy.url, token=api.token, retry_for=TIMEOUT).executor(cpus=1)
        proxy.is_up = False  # Or the batches' sizes would depend on which thread is faster.
        futures = [pool.submit(abs, number) for number in range(1000)]
        proxy.is_up = True
        assert len({it.job.id for it in futures}) == 1000
        pool.shutdown(cancel_futures=True)
        pool._tracker.notices.flush()  # Or a timer might tell of the outage in the next test.
    assert all(it.cancelled() for it in futures) and len(seen) < 20
    new_threads = set(threading.enumerate()) - before[1]
    assert sum(it.name.startswith("jobsubmit-") for it in new_threads) < 10
    assert requests_to(api) - before[0] < 500


@pytest.mark.large
def test_retries_outages_and_a_lost_node(cluster, tmp_path, monkeypatch):
    server = cluster.start_server(node_timeout="5s")
    worker = cluster.start_worker(cpus=4)

    def attempt(gate=None):
        number = int(os.environ["JOBSUBMIT_ATTEMPT"])
        while gate and not gate.exists():
            time.sleep(0.02)
        return number if gate or number > 1 else 1 / 0

    with Proxy(server.url) as proxy, warnings.catch_warnings():
        warnings.simplefilter("ignore", jobsubmit.JobWarning)
        client = jobsubmit.Client(proxy.url, token=cluster.token)
        pool = client.executor(retries=1)
        retried, requeued = pool.submit(attempt), pool.submit(attempt, tmp_path / "one")
        cluster.api.until_state(requeued.job.id, "running")
        requeued.job.requeue()
        cluster.api.until(requeued.job.id, lambda job: job["attempt"] >= 2)
        proxy.is_up = False
        (tmp_path / "one").touch()
        cluster.api.wait(requeued.job.id)
        proxy.is_up = True
        for future in (retried, requeued):
            assert future.result(TIMEOUT) == future.job.info["attempt"] >= 2

        unwanted = pool.submit(attempt, tmp_path / "never")
        cluster.api.until_state(unwanted.job.id, "running")
        proxy.is_up = False
        monkeypatch.setattr("jobsubmit.functions.cancelling.CANCEL_WAIT", 0.1)
        assert not unwanted.cancel()
        proxy.is_up = True
        assert cf.wait([unwanted], TIMEOUT).done and unwanted.cancelled()

        moved = pool.submit(attempt, tmp_path / "two")
        cluster.api.until_state(moved.job.id, "running")
        worker.kill()
        server.kill()
        server.start()
        cluster.start_worker()
        cluster.api.until(moved.job.id, lambda job: job["attempt"] >= 2)
        (tmp_path / "two").touch()
        assert moved.result(TIMEOUT) == moved.job.info["attempt"] >= 2


@pytest.mark.large
def test_a_function_submits_functions(cluster, tmp_path):
    cluster.start_server(warn_after="1s")
    cluster.start_worker(cpus=2)
    (tmp_path / "mine.py").write_text("def square(x): return x * x")
    script = """
        import mine, sys, warnings

        def parent(cpus, **options):
            jobsubmit.report(step=1, loss=0.5)
            with client.executor(cpus=cpus, **options) as pool:
                return sum(pool.map(mine.square, [1, 2])) + pool.submit(grandparent).result()

        def grandparent():
            return jobsubmit.Client().executor(cpus=0).submit(mine.square, 3).result()

        with client.executor(cpus=1) as pool:
            fits = pool.submit(parent, 0.5)
            print(fits.result(), "pip" in fits.job.info["spec"]["runtime_env"])
            print(fits.job.metrics()["loss"][0]["value"])
            error = pool.submit(parent, 2).exception()
            print(type(error).__name__, error.kind)

        warnings.simplefilter("error", jobsubmit.JobWarning)
        patient = client.executor(cpus=1).submit(parent, 2, on_unschedulable="warn")
        while True:
            try:
                sys.exit(f"It returned {patient.result()}")
            except jobsubmit.JobWarning as warning:
                if warning.code in ("held_by_parent", "deadlock"):
                    break
        warnings.simplefilter("ignore")
        patient.cancel()
    """
    done = run_script(cluster, tmp_path, script)
    assert done.stdout.splitlines() == ["14 False", "0.5", "JobFailed deadlock"]
