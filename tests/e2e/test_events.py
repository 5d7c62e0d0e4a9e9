"""GET /events, and long polls of one job."""

import contextlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from being_told import Subscriber
from harness import wait_for
from harness.postgres import BIN
from on_node import until_exists
from queueing import start_parent

pytestmark = pytest.mark.server


def read_feed(api, cursor="0", limit=1000):
    events = []
    while cursor:
        page = api.get("/events", cursor=cursor, limit=limit).expect(200)
        events, cursor = events + page["events"], page["next"]
    return events


def until_parked(api, count=1):
    wait_for(lambda: f"jobsubmit_parked_requests {count}\n" in api.get("/metrics").text)


def test_each_caller_sees_the_events_of_the_jobs_that_it_may_read(api):
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    with Subscriber(bob) as stream:
        earlier = ada.run()
        parent, inside = start_parent(ada)
        child, other = inside.run(), bob.run()
        assert [stream.next() for _ in bob.events(other)] == bob.events(other)

    def job_ids(reader):
        return {event["job_id"] for event in read_feed(reader)}

    assert job_ids(inside) == {parent["id"], child["id"]}
    assert job_ids(ada) == {earlier["id"], parent["id"], child["id"]}
    assert job_ids(api.as_role("viewer")) == job_ids(ada) | {other["id"]}
    assert read_feed(bob, limit=1) == bob.events(other)


def test_now_gives_a_place_to_resume_from_before_any_event_has_come(shared_cluster):
    api = shared_cluster.api.as_role(owner="late")
    api.run()
    page = api.get("/events", cursor="now").expect(200)
    with Subscriber(api, cursor="now") as stream:
        place = stream.last_id
    events = api.events(api.run())
    assert page["events"] == [] and read_feed(api, page["next"]) == events
    with Subscriber(api, place, cursor="now") as stream:
        assert [stream.next() for _ in events] == events


def test_a_reader_far_behind_other_owners_events_gets_past_them(cluster):
    api = cluster.start_server().api
    api.submit()
    cluster.sql(
        "INSERT INTO events (job, type, data) SELECT key, 'job.updated', '{}' "
        "FROM jobs, generate_series(1, 21000)"
    )
    ada = api.as_role()
    job = ada.submit()
    assert read_feed(ada)[0]["job_id"] == job["id"]
    with Subscriber(ada) as stream:
        assert stream.next()["job_id"] == job["id"]


@contextlib.contextmanager
def uncommitted_event(cluster, ending):
    command = [BIN / "psql", "-XAtq", "-d", cluster.postgres.url(cluster.database)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
        psql.stdin.write(b"BEGIN; INSERT INTO events (job, type, data) ")
        psql.stdin.write(b"SELECT key, 'job.updated', '{}' FROM jobs RETURNING id;\n")
        psql.stdin.flush()
        yield psql.stdout.readline().decode().strip()
        psql.communicate(ending)


@pytest.mark.parametrize("ending", [b"COMMIT;", b"ROLLBACK;"])
def test_an_event_that_commits_late_is_not_passed(cluster, ending):
    api = cluster.start_server().api
    api.cancel(api.submit())
    with Subscriber(api, cursor="now") as stream:
        place = stream.last_id
        with uncommitted_event(cluster, ending) as late:
            job = api.submit()
            assert read_feed(api, place) == []
        api.cancel(job)
        first = stream.next()
    assert (first["id"] == late) == (ending == b"COMMIT;")
    assert first == read_feed(api, place)[0]


def test_none_is_missed_while_many_write_through_two_servers(cluster):
    apis = [cluster.start_server().api, cluster.start_server().api]

    def write(number):
        for _ in range(12):
            apis[number % 2].cancel(apis[number // 2 % 2].submit())

    def listen(turn):
        """Hangs up every few events, and resumes at the other server."""
        seen, last_id, finished = [], None, 0
        while finished < 8 * 12:
            turn += 1
            with Subscriber(apis[turn % 2], last_id) as stream:
                for _ in range(7):
                    seen.append(stream.next())
                    finished += seen[-1]["type"] == "job.finished"
                    if finished == 8 * 12:
                        break
                last_id = stream.last_id
        return [event["id"] for event in seen]

    with ThreadPoolExecutor(10) as pool:
        readers = [pool.submit(listen, turn) for turn in range(2)]
        list(pool.map(write, range(8)))
    stored = cluster.sql("SELECT id FROM events ORDER BY id").split()
    assert [reader.result() for reader in readers] == [stored, stored]


def test_a_stream_ends_with_its_server_or_its_token(cluster):
    server = cluster.start_server()
    token = server.api.post("/tokens", {"role": "viewer"}).expect(201)
    with (
        Subscriber(server.api) as staying,
        Subscriber(server.api.with_token(token["token"])) as cut,
    ):
        server.api.delete(f"/tokens/{token['id']}").expect(204)
        job = server.api.submit()
        assert staying.next()["job_id"] == job["id"]
        with pytest.raises(EOFError):
            cut.next()
        server.stop()
    server.start().api.cancel(job)
    with Subscriber(server.api, staying.last_id) as stream:
        missed = server.api.events(job)[1:]
        assert [stream.next() for _ in missed] == missed


@pytest.mark.large
def test_a_silent_stream_is_kept_alive_and_outlasts_the_client_timeout(cluster):
    api = cluster.start_server(client_timeout="2s").api
    with Subscriber(api) as stream:
        assert stream.block() == {"": "still here"}
        assert api.submit()["id"] == stream.next()["job_id"]


def test_a_caller_that_hangs_up_is_no_longer_parked(cluster):
    api = cluster.start_server().api
    path = f"/jobs/{api.submit()['id']}"
    with (
        Subscriber(api),
        contextlib.closing(api.send("GET", path, wait="1h")),
        contextlib.closing(api.send("POST", "/jobs", {"entrypoint": "true"}, wait="1h")),
    ):
        until_parked(api, 3)
    until_parked(api, 0)
    assert [job["state"] for job in api.jobs()] == ["queued", "queued"]


def test_a_cursor_past_retention_or_never_given_is_gone(cluster):
    api = cluster.start_server().api
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    job = ada.submit(keep="1ms")
    cursor = ada.events(job)[0]["id"]
    kept = bob.submit()
    ada.cancel(job)
    wait_for(lambda: ada.get(f"/jobs/{job['id']}").status == 404)

    stream = {"Accept": "text/event-stream", "Last-Event-ID": cursor}
    for reply in ada.get("/events", cursor=cursor), api.get("/events", stream):
        assert "cursor=now" in reply.expect(410)["detail"]
    assert read_feed(bob, cursor)[0]["job_id"] == kept["id"]
    assert "restored" in bob.get("/events", cursor=10**6).expect(410)["detail"]
    assert bob.get("/events", cursor="-1").expect(400)["field"] == "cursor"
    assert bob.get("/events", {"Last-Event-ID": "x"}).expect(400)["field"] == "Last-Event-ID"


def test_a_long_poll_answers_at_the_next_change_made_through_any_server(cluster):
    api, other = cluster.start_server().api, cluster.start_server().api
    path = f"/jobs/{api.submit(until_exists(cluster.dir / 'gate'))['id']}"
    known = {"If-None-Match": other.get(path).headers["ETag"]}
    unchanged = other.get(path, known, wait="50ms")
    assert (unchanged.status, unchanged.headers["ETag"]) == (304, known["If-None-Match"])

    with contextlib.closing(other.send("GET", path, None, known, wait="10m")) as poll:
        until_parked(other)
        api.post(f"{path}/hold").expect(200)
        assert json.load(poll.getresponse())["waiting"]["reason"] == "held"
    assert other.get(path, known, wait="10m").status == 200

    api.post(f"{path}/release").expect(200)
    cluster.start_worker()
    reply = other.get(path)
    while not reply.json["done"]:
        if reply.json["state"] == "running":
            (cluster.dir / "gate").touch()
        before = reply.headers["ETag"]
        reply = other.get(path, {"If-None-Match": before}, wait="10m")
        assert reply.status == 200 and reply.headers["ETag"] != before
    assert other.get(path, {"If-None-Match": reply.headers["ETag"]}, wait="10m").status == 304


def test_a_submission_that_waits(cluster):
    server = cluster.start_server()
    api, spec, key = server.api, {"entrypoint": "exit 4"}, {"Idempotency-Key": "k"}
    assert api.post("/jobs", spec, wait="soon").expect(400)["field"] == "wait"
    assert api.jobs() == []
    assert not api.post("/jobs", spec, wait="50ms").expect(201)["done"]

    # A server that stops still says which job it made.
    with contextlib.closing(api.send("POST", "/jobs", spec, key, wait="10m")) as waiting:
        until_parked(api)
        server.stop()
        reply = waiting.getresponse()
        made = json.load(reply)
    assert (reply.status, reply.headers["Location"]) == (201, f"/jobs/{made['id']}")

    server.start()
    cluster.start_worker()
    again = api.post("/jobs", spec, key, wait="10m").expect(200)
    assert (again["id"], again["exit_code"]) == (made["id"], 4)
    assert api.post("/jobs", spec, wait="10m").expect(201)["exit_code"] == 4
