"""AsyncClient. Its logic is Client's, so this tests what differs: the loop and cancelling."""

import asyncio
import inspect
import re
import threading

import pytest
from checkpointing import files_in
from client_tools import OUTPUT, client, codes, heard, no_login, until_file  # noqa: F401
from harness.proxy import Proxy
from lab import write_files

import jobsubmit
from jobsubmit import _io

# ruff: noqa: F811


@pytest.fixture
def async_client(shared_cluster):
    return jobsubmit.AsyncClient(shared_cluster.api.url, token=shared_cluster.token)


@pytest.mark.parametrize("name", ["Client", "Job"])
def test_both_kinds_have_the_same_methods(name):
    def shapes(kind):
        return {
            name: re.sub(r"Async|(?<=None), None(?=\])", "", str(inspect.signature(member)))
            if callable(member)
            else "property"
            for name, member in inspect.getmembers(kind)
            if not name.startswith("_")
        }

    twin = getattr(jobsubmit, f"Async{name}")
    assert shapes(getattr(jobsubmit, name)) == shapes(twin)
    for method, shape in shapes(twin).items():
        is_plain = method == "executor" or re.search("^property|Iterator|Generator", shape)
        assert inspect.iscoroutinefunction(getattr(twin, method)) != bool(is_plain), method


@pytest.mark.large
def test_every_call_works_and_none_blocks_the_loop(async_client, tmp_path, monkeypatch):
    send = _io.BlockingIo.send

    def send_off_the_loop(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        return send(*arguments)

    monkeypatch.setattr(_io.BlockingIo, "send", send_off_the_loop)
    write_files(tmp_path, {"code/file": "text"})

    async def main():
        async with async_client as client:
            start = await client.event_cursor()
            await client.put_dataset("set", tmp_path / "code")
            job = await client.submit("cat file", working_dir=tmp_path / "code", outputs=["file"])
            (sweep,) = await client.submit_batch([{"entrypoint": "true", "sweep": {"count": 2}}])
            assert [text async for text in job.logs(follow=True)] == ["text"]
            assert await asyncio.gather(job.result(), sweep.wait()) == [None, sweep]
            assert [it async for it in sweep.watch()] == [sweep.info]
            assert [it.index async for it in sweep.trials()] == [0, 1]
            assert [it async for it in client.list(limit=1, trials=False)] == [sweep]
            assert (await anext(client.events(start, follow=True)))["job_id"] == job.id
            await job.download(tmp_path / "out")
            await client.download_dataset("set", tmp_path / "set")
            assert files_in(tmp_path / "out") == files_in(tmp_path / "set") == {"file": "text"}
            assert await job.read("file") == b"text"
            with pytest.raises(jobsubmit.JobFailed):
                await (await job.rerun("false")).wait()
            return job

    job = asyncio.run(main())
    # A second loop, and the first one's connections are of no use.
    assert asyncio.run(job.refresh()).state == asyncio.run(job.refresh()).state == "succeeded"


@pytest.mark.large
def test_many_waiters_leave_room_for_a_call_and_can_be_cancelled(async_client, shared_cluster):
    go = shared_cluster.dir / "go"

    async def follow(job, begun):
        async for _ in job.logs(follow=True):
            begun.set()

    async def main():
        job, begun = await async_client.submit(f"echo hi; {until_file(go)}"), asyncio.Event()
        tasks = [asyncio.create_task(job.wait()) for _ in range(110)]
        tasks.append(asyncio.create_task(follow(job, begun)))
        await begun.wait()
        assert (await job.why())["state"] in ("preparing", "running")
        for task in tasks:
            task.cancel()
        ends = await asyncio.gather(*tasks, return_exceptions=True)
        assert {type(end) for end in ends} == {asyncio.CancelledError}
        go.touch()
        await job.wait()
        await async_client.close()

    asyncio.run(main())


@pytest.mark.large
def test_a_cancelled_submission_stops_its_upload(shared_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("jobsubmit._outage.QUIET_OUTAGE", 0)
    write_files(tmp_path, {"code/file": "never sent"})

    async def main(url):
        client = jobsubmit.AsyncClient(url, token=shared_cluster.token, retry_for=3600)
        task = asyncio.create_task(client.submit("true", name="no", working_dir=tmp_path / "code"))
        loop = asyncio.get_running_loop()
        with heard(lambda _: loop.call_soon_threadsafe(task.cancel)) as seen:
            await asyncio.wait([task])
        assert task.cancelled() and codes(seen) == ["server_unavailable"]

    with Proxy(shared_cluster.api.url) as proxy:
        proxy.refused = b"POST /trees"
        asyncio.run(main(proxy.url))  # Its end waits for the upload's thread.
    assert shared_cluster.api.jobs(name="no") == []


@pytest.mark.large
def test_the_end_of_a_loop_harms_no_iterator(client, async_client, shared_cluster, caplog):
    """The blocking client is used under a running loop here, as in a notebook."""
    go = shared_cluster.dir / "loop"
    job = client.submit(f"echo one; {until_file(go)}; echo two")

    async def cell():
        blocking, twin = job.logs(follow=True), await async_client.get(job.id)
        unfinished = [twin.logs(follow=True), async_client.events(follow=True)]
        assert next(blocking) == await anext(unfinished[0]) == "one\n"
        await anext(unfinished[1])
        return blocking, unfinished

    blocking, _ = asyncio.run(cell())
    go.touch()
    assert list(blocking) == ["two\n"] and caplog.records == []
