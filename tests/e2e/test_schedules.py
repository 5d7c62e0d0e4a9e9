"""Schedules. A test makes a tick due in the database, rather than wait for the clock."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from cli_tools import ok
from harness import tar_of, wait_for
from harness.locks import Lock, backends
from queueing import FOR_EVER
from test_backup import back_up, go_back
from test_database import refusal

pytestmark = pytest.mark.server

RARELY = "0 0 29 2 */7"  # A 29th of February that is a Sunday.
WAITS = "wait_event_type = 'Lock'"


def put(api, name, *jobs, **settings):
    body = {"cron": RARELY, "jobs": list(jobs) or [{"entrypoint": "true"}], **settings}
    return api.put(f"/schedules/{name}", body).expect(200, 201)


def get(api, name):
    return api.get(f"/schedules/{name}").expect(200)


def make_due(cluster, ago="1 s", where="true"):
    cluster.sql(f"""
        UPDATE schedules
        SET served_to = '-infinity', next_at = date_trunc('second', now()) - interval '{ago}'
        WHERE next_at IS NOT NULL AND {where}""")


def until_ticks(api, name, *states):
    """Oldest first. Gives the schedule."""

    def states_of(schedule):
        return tuple(tick["state"] for tick in reversed(schedule["ticks"]))

    return wait_for(
        lambda: states_of(now := get(api, name)) == states and now, lambda: str(get(api, name))
    )


def time_of(text):
    return datetime.fromisoformat(text)


@pytest.mark.large
def test_a_tick_fires_once_with_two_servers_and_a_crash(cluster):
    first, second = cluster.start_server(), cluster.start_server()
    api, names = second.api, [f"s{i}" for i in range(5)]
    for name in names:
        put(api, name, overlap="allow")

    # One server has made the jobs but not committed, and the other waits behind it.
    with Lock(cluster, "LOCK scheduled_jobs IN SHARE MODE"):
        make_due(cluster)
        wait_for(lambda: backends(cluster, WAITS) == 2, "both servers to try")
    for name in names:
        until_ticks(api, name, "submitted")

    second.stop()
    with Lock(cluster, "LOCK scheduled_jobs IN SHARE MODE"):
        make_due(cluster)
        wait_for(lambda: backends(cluster, WAITS) == 1, "the server to try")
        first.kill()
    # And a day of ticks is missed.
    cluster.sql("UPDATE schedules SET cron = '* * * * *' WHERE name = 's4'")
    make_due(cluster, "1 day", "name = 's4'")
    back = datetime.now(UTC)
    second.start()
    missed = wait_for(lambda: len((now := get(api, "s4"))["ticks"]) > 1 and now, "its tick")
    api.post("/schedules/s4/pause").expect(200)
    assert all(time_of(tick["due_at"]) > back for tick in missed["ticks"][:-2])
    assert time_of(missed["next_at"]) > back
    for name in names[:4]:
        assert time_of(until_ticks(api, name, "submitted", "submitted")["next_at"]) > back
        assert len(api.jobs(**{"metadata.schedule": name})) == 2


@pytest.mark.large
def test_a_scheduled_pipeline_keeps_its_code_and_secrets(cluster):
    cluster.start_server(keep_jobs="1s")
    cluster.start_worker()
    api = cluster.api.as_role(owner="ada")
    home = cluster.dir / "home"
    (home / "code").mkdir()
    (home / "code/make.sh").write_text('printf %s "$KEY" | rev > "$JOBSUBMIT_OUTPUT_DIR/made"')
    package = api.upload(tar_of({"use.sh": "cat got"}))
    make = {"name": "make", "entrypoint": "sh make.sh", "runtime_env": {"working_dir": "code"}}
    use = {"name": "use", "entrypoint": "sh use.sh", "runtime_env": {"working_dir": package}}
    use |= {"mounts": {"got": "job:make/made"}, "keep": "none"}
    alarm = {"entrypoint": "true", "after": ["make:failure"]}
    (home / "pipeline.json").write_text(json.dumps({"jobs": [make, use, alarm]}))
    env = {"JOBSUBMIT_TOKEN": api.token, "KEY": "abcdefgh", "TZ": "Asia/Tokyo"}

    def schedule(*arguments):
        return cluster.cli("schedule", *arguments, env=env)

    done = schedule("set", "build", "--cron", RARELY, "-f", "pipeline.json", "--secret", "KEY")
    assert "Asia/Tokyo" in ok(done)
    assert get(api, "build")["jobs"][0]["secret_names"] == ["KEY"]
    assert "abcdefgh" not in api.get("/schedules").text + cluster.sql("TABLE schedules")

    # Retention has had its turn at the code once a package that nothing needs has gone.
    api.upload(tar_of({"spare": ""}))
    cluster.sql("UPDATE packages SET used_at = '-infinity'; UPDATE trees SET kept_until = now()")
    go_back(cluster, back_up(cluster))
    left = "SELECT (SELECT count(*) FROM packages), (SELECT count(kept_until) FROM trees)"
    wait_for(lambda: cluster.sql(left) == "1|0", "retention")

    make_due(cluster)
    built = until_ticks(api, "build", "succeeded")
    assert built["problem"] is None
    assert api.logs(built["ticks"][0]["job_ids"][1]).strip() == "hgfedcba"
    assert "succeeded" in ok(schedule("list")) and "sh use.sh" in ok(schedule("list", "build"))

    assert "paused" in ok(schedule("pause", "build"))
    assert len(ok(schedule("run", "build")).split()) == 3
    assert "fires next" in ok(cluster.cli("schedule", "resume", "ada/build"))
    ok(schedule("delete", "build"))
    assert schedule("list", "build").returncode == 1
    log = cluster.api.get("/audit", kind="schedule").expect(200)["audit"]
    assert sorted((it["action"], it["by"]) for it in log) == [
        ("created", "ada"),
        ("deleted", "ada"),
        ("paused", "ada"),
        ("resumed", "admin"),
        ("run", "ada"),
    ]
    assert (
        cluster.sql("SELECT (SELECT count(*) FROM schedule_ticks), count(*) FROM scheduled_jobs")
        == "0|0"
    )


def test_a_schedule_says_what_goes_wrong(cluster, api):
    token = api.post("/tokens", {"role": "user", "owner": "ada"}).expect(201)
    ada, bob = api.with_token(token["token"]), api.as_role(owner="bob")
    api.put("/queues/gone", {}).expect(200, 201)
    put(ada, "fails", {"entrypoint": "exit 3"})
    put(ada, "slow", {"entrypoint": FOR_EVER})
    put(ada, "refused", {"entrypoint": "true", "queue": "gone"})
    put(ada, "resting", paused=True)
    deleted = cluster.cli("queue", "delete", "gone")
    assert ok(deleted) and deleted.stderr.count("Schedule") == 1 and "ada/refused" in deleted.stderr
    once = {"Idempotency-Key": "k"}
    (slow,) = ada.post("/schedules/slow/run", None, once).expect(201)["jobs"]
    assert ada.post("/schedules/slow/run", None, once).expect(200)["jobs"][0]["id"] == slow["id"]
    assert ada.post("/schedules/slow/run").expect(409)["code"] == "schedule_overlaps"

    make_due(cluster)
    # The job goes at once, which is likely before a server has looked at it.
    failed = ada.wait(wait_for(lambda: ada.jobs(name="fails"), "its job")[0])
    ada.delete(f"/jobs/{failed['id']}").expect(204)
    assert failed["failure"]["message"] in until_ticks(ada, "fails", "failed")["problem"]["message"]
    assert "gone" in until_ticks(ada, "refused", "refused")["problem"]["message"]
    assert slow["id"][:8] in until_ticks(ada, "slow", "submitted", "skipped")["problem"]["message"]
    assert (put(ada, "resting")["paused"], get(ada, "resting")["ticks"]) == (True, [])
    codes = ["schedule_failing", "schedule_failing", "schedule_skipped"]
    assert [it["code"] for it in ada.problems()] == codes and bob.problems() == []
    doctor, listed = cluster.cli("doctor"), cluster.cli("schedule", "list")
    assert doctor.returncode == 1 and "Schedule fails of ada failed" in doctor.stdout
    assert "`jobsubmit schedule run ada/refused`" in listed.stderr
    assert "Z." not in listed.stderr + doctor.stdout
    assert "ada" not in ok(cluster.cli("doctor", env={"JOBSUBMIT_TOKEN": bob.token})).split()
    assert all(word in listed.stdout for word in ("failed", "refused", "schedule_skipped"))

    assert put(ada, "fails")["problem"]
    ada.post("/schedules/fails/run").expect(201)
    assert until_ticks(ada, "fails", "failed", "succeeded")["problem"] is None

    api.delete(f"/tokens/{token['id']}").expect(204)
    make_due(cluster)
    assert "revoked" in api.until_problem("schedule_paused")["message"]
    for action in ("resume", "run"):
        assert api.post(f"/schedules/fails/{action}", owner="ada").status == 409
    ada = api.as_role(owner="ada", account="nobody")
    assert get(ada, "fails")["pause_reason"] == "token_ended"
    resumed = ada.post("/schedules/fails/resume").expect(200)
    assert (resumed["paused"], resumed["account"], len(resumed["ticks"])) == (False, "nobody", 2)
    (job,) = ada.post("/schedules/fails/run").expect(201)["jobs"]
    assert cluster.sql(f"SELECT account FROM jobs WHERE id = '{job['id']}'") == "nobody"
    ada.wait(ada.cancel(job))
    ada.wait(ada.cancel(slow))


def test_the_next_tick_is_by_the_zones_clocks(shared_cluster):
    api = shared_cluster.api
    # Of each zone, a time that is skipped on a Sunday, and one that comes twice.
    for zone, line, utc in [
        ("Europe/Berlin", "30 2 25-31 3", "01:00"),
        ("Europe/Berlin", "30 2 25-31 10", "00:30"),
        ("Atlantic/Azores", "0 0 25-31 3", "01:00"),  # At midnight.
        ("Atlantic/Azores", "0 0 25-31 10", "00:00"),
        ("Australia/Lord_Howe", "15 2 1-7 10", "15:30"),  # By half an hour.
        ("Australia/Lord_Howe", "45 1 1-7 4", "14:45"),
    ]:
        made = put(api, "change", cron=f"{line} */7", time_zone=zone.lower())
        assert (made["time_zone"], made["next_at"][11:16]) == (zone, utc)
    # Its history is bounded, but for the tick whose job has yet to end.
    put(api, "change", {"entrypoint": "true", "resources": {"gpus": 1}})
    (job,) = api.post("/schedules/change/run").expect(201)["jobs"]
    put(api, "change", overlap="allow")
    for _ in range(21):
        api.post("/schedules/change/run").expect(201)
    assert len(get(api, "change")["ticks"]) == 20
    put(api, "change")
    assert job["id"][:8] in api.post("/schedules/change/run").expect(409)["detail"]
    api.cancel(job)
    api.delete("/schedules/change").expect(204)


def test_a_wrong_schedule_is_refused_by_name_and_changes_nothing(shared_cluster):
    api = shared_cluster.api.as_role(owner="owl")
    put(api, "kept")
    before = get(api, "kept")
    job = {"entrypoint": "true"}
    for change, field, words in [
        ({"cron": "0 25 * * *"}, "cron", '"25"'),
        ({"cron": "0 0 30 2 *"}, "cron", "never fires"),
        ({"cron": None}, "cron", "needed"),
        ({"time_zone": "Europe/Berlim"}, "time_zone", "Berlim"),
        ({"time_zone": "EST"}, "time_zone", "abbreviation"),
        ({"time_zone": "UTC+2"}, "time_zone", "UTC+2"),
        ({"overlap": "queue"}, "overlap", "skip"),
        ({"timezone": "UTC"}, "timezone", "time_zone"),
        ({"jobs": None}, "jobs", "list"),
        ({"jobs": [7]}, "jobs[0]", "object"),
        ({"jobs": [{**job, "priority": 1}]}, "jobs[0].priority", "priority"),
        ({"jobs": [{**job, "start_at": "2099-01-01T00:00:00Z"}]}, "jobs[0].start_at", "cron"),
        ({"jobs": [{**job, "secret_names": ["A"]}]}, "jobs[0].secret_names", "again"),
        ({"jobs": [{**job, "metadata": {"schedule": "x"}}]}, "jobs[0].metadata.schedule", "kept"),
        ({"jobs": [job, {**job, "after": ["other"]}]}, "jobs[1].after[0]", "earlier"),
    ]:
        body = {"cron": "@daily", "jobs": [job], **change}
        problem = api.put("/schedules/kept", body).expect(400, 403)
        assert problem["field"] == field and words in problem["detail"], problem
    assert api.get("/schedules").expect(200)["schedules"] == [before]
    for flags, words in [
        (["--cron", "*/90 * * * *"], "*/90"),
        (["--cron", "@daily", "--time-zone", "Mars"], '--time-zone "Mars"'),
        ([], "--cron"),
        (["--cron", "@daily", "--dry-run"], "--dry-run"),
        (["--cron", "@daily", "--start-at", "+1h"], "--start-at"),
        (["--cron", "@daily", "--idempotency-key", "k"], "--idempotency-key"),
    ]:
        done = shared_cluster.cli("schedule", "set", "x", *flags, "--", "true")
        assert done.returncode == 2 and words in done.stderr, done.stderr


@pytest.mark.large
def test_a_lost_key_pauses_the_schedules_that_have_secrets(cluster):
    server = cluster.start_server(webhook_allow="127.0.0.1")
    api = server.api
    secret = {"entrypoint": "true", "secrets": {"KEY": "abcdefgh"}}
    hook = {"url": "http://127.0.0.1:1/", "secret": "whsec_" + "abcd" * 8}
    put(api, "secret", secret)
    put(api, "plain")
    env = {"env_vars": {"INDEX": "http://ada:password@127.0.0.1:1/"}}
    shown = json.dumps(
        put(api, "hook", {"entrypoint": "true", "webhook": hook, "runtime_env": env})
    )
    assert "password" not in shown and hook["secret"] not in shown
    api.post("/schedules/hook/run").expect(201)
    assert cluster.sql("SELECT count(secret) FROM webhooks") == "1"
    server.stop()
    (cluster.dir / "secret.key").unlink()
    server.start(lost_key=re.search(r"--lost-key (\w+)", refusal(cluster, 1))[1])

    make_due(cluster)
    until_ticks(api, "plain", "submitted")
    assert [get(api, name)["pause_reason"] for name in ("secret", "hook")] == ["key_lost"] * 2
    assert len(api.problems("schedule_paused")) == 2
    for action in ("resume", "run"):
        assert "lost" in api.post(f"/schedules/secret/{action}").expect(409)["detail"]
    assert put(api, "secret", secret)["paused"] is False
    assert api.post("/schedules/secret/run").expect(201)["jobs"][0]["secret_names"] == ["KEY"]


@pytest.mark.large
def test_a_tick_that_was_served_does_not_come_again(cluster):
    """As when a change to the schedule finds its next tick just before that one fires."""
    api = cluster.start_server(no_auth=True).api
    put(api, "once", overlap="allow")
    make_due(cluster)
    due = until_ticks(api, "once", "submitted")["ticks"][0]["due_at"]
    cluster.sql(f"UPDATE schedules SET next_at = '{due}'")
    soon = datetime.now(UTC) + timedelta(days=1)
    wait_for(lambda: time_of(get(api, "once")["next_at"]) > soon, "it to move on")
    assert len(api.jobs()) == 1

    # The database's clock was once far ahead, and has been put right.
    cluster.sql("""
        UPDATE schedules
        SET served_to = now() + interval '1 year', next_at = date_trunc('second', now())""")
    until_ticks(api, "once", "submitted", "submitted")


@pytest.mark.large
def test_a_name_never_means_an_old_job_in_silence(cluster, api):
    old = api.run(name="prepare")["id"]
    prepare = {"name": "prepare", "entrypoint": "true"}

    def set_file(content, *flags):
        (cluster.dir / "home/jobs.json").write_text(json.dumps(content))
        return cluster.cli("schedule", "set", "line", "--cron", RARELY, "-f", "jobs.json", *flags)

    def job(**keys):
        return {"entrypoint": "true", **keys}

    for content, flags, words in [
        ({"jobs": [job(after=["prepare"])]}, [], 'No step is named "prepare"'),
        ({"jobs": [prepare, job(resume_from="prepare")]}, [], "prepare is a job of this schedule"),
        ({"jobs": [prepare, job(after=["prepare/0"])]}, [], "prepare/0 is one trial of a step"),
        ({"jobs": [prepare, job(after=["prepare"])]}, ["--after", old], "--after"),
        ({"jobs": [prepare]}, ["--name", "other"], "--name"),
        (job(), ["--name", "prepare", "--after", "prepare"], "is a job of this schedule"),
        (job(), ["--resume-from", "line"], "line is a job of this schedule"),
    ]:
        done = set_file(content, *flags)
        assert done.returncode != 0 and words in " ".join(done.stderr.split()), done.stderr
    assert api.get("/schedules").expect(200)["schedules"] == []
    assert old[:8] in set_file(job(after=["prepare"])).stderr
    assert set_file({"jobs": [job(after=[old])]}).stderr == ""
    ok(set_file({"retries": 2, "jobs": [job(name="use", after="prepare"), prepare]}))
    stored = [(it["name"], int(it["retries"])) for it in get(api, "line")["jobs"]]
    assert stored == [("prepare", 2), ("use", 2)]

    # A job that is not needed is no failure, whatever else it follows.
    alarm = job(after=[old, {"job": "prepare", "on": "failure"}])
    put(api, "line", prepare, alarm)
    api.post("/schedules/line/run").expect(201)
    until_ticks(api, "line", "succeeded")
    put(api, "line", prepare, job(after=["prepare", {"job": old, "on": "failure"}]))
    api.post("/schedules/line/run").expect(201)
    until_ticks(api, "line", "succeeded", "failed")


def test_a_copy_is_its_own_and_warns_of_what_cannot_start(shared_cluster):
    api = shared_cluster.api.as_role(owner="lark")
    flags = ["--cron", RARELY, "--gpus", "1", "--", "true"]
    done = shared_cluster.cli("schedule", "set", "one", *flags, env={"JOBSUBMIT_TOKEN": api.token})
    assert done.returncode == 0 and "GPU" in done.stderr
    copy = put(api, "two", *get(api, "one")["jobs"])
    assert [warning["code"] for warning in copy["warnings"]] == ["infeasible"]
    assert "jobsubmit update" not in copy["warnings"][0]["hint"]
    (job,) = api.post("/schedules/two/run").expect(201)["jobs"]
    api.cancel(job)
    assert (job["name"], job["spec"]["metadata"]) == ("two", {"schedule": "two"})
