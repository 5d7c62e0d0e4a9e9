"""One request that makes many trials."""

import pytest
from harness import wait_for, warning_codes
from on_node import until_exists
from queueing import FOR_EVER, start

pytestmark = pytest.mark.server


def trials_of(api, sweep, **filters):
    return api.jobs(parent=sweep["id"], **{"sort": "index", **filters})


def counts_of(job):
    return {state: count for state, count in job["counts"].items() if count}


def until_counts(api, sweep, **counts):
    return api.until(sweep, lambda now: counts_of(now) == counts)


def test_a_grid_runs_every_combination_with_its_values_as_variables(api):
    grid = {"LR": [0.1, 1e-05], "OPT": ["sgd", "$(exit 1) 'x'", True]}
    line = 'echo "$JOBSUBMIT_INDEX $LR $OPT ${#KEY}"'
    sweep = api.submit(line, name="search", sweep={"grid": grid}, secrets={"KEY": "hunter2"})
    assert sum(sweep["counts"].values()) == 6
    sweep = api.wait(sweep)
    assert (sweep["state"], counts_of(sweep)) == ("succeeded", {"succeeded": 6})
    assert sweep["started_at"] and sweep["attempt"] == 0

    trials = trials_of(api, sweep)
    wanted = [(lr, opt) for lr in ("0.1", "1e-05") for opt in ("sgd", "$(exit 1) 'x'", "true")]
    assert [(trial["params"]["LR"], trial["params"]["OPT"]) for trial in trials] == wanted
    assert [api.logs(trial) for trial in trials] == [
        f"{index} {lr} {opt} 7\n" for index, (lr, opt) in enumerate(wanted)
    ]
    assert [trial["id"] for trial in api.jobs(parent=sweep["id"], index=4)] == [trials[4]["id"]]
    assert api.jobs(parent=sweep["id"], index=6) == []
    assert [job["id"] for job in api.jobs(trials="false")] == [sweep["id"]]
    assert [job["id"] for job in api.jobs(name="search")] == [sweep["id"]]


def test_parallel_bounds_the_trials_that_run(cluster, tmp_path):
    api = cluster.start_server().api
    cluster.start_worker(cpus=8)
    line = f"until [ -e {tmp_path}/$JOBSUBMIT_INDEX -o -e {tmp_path}/all ]; do sleep 0.02; done"
    sweep = api.submit(line, sweep={"count": 5, "parallel": 2})
    assert until_counts(api, sweep, running=2, queued=3)["state"] == "running"
    waiting = trials_of(api, sweep)[2]["waiting"]
    assert waiting["reason"] == "quota" and "2 trials at a time" in waiting["message"]
    (tmp_path / "1").touch()
    until_counts(api, sweep, running=2, queued=2, succeeded=1)
    assert [trial["index"] for trial in trials_of(api, sweep, state="running")] == [0, 2]
    (tmp_path / "all").touch()
    assert api.wait(sweep)["state"] == "succeeded"


def test_only_the_failed_trials_are_run_again(api, tmp_path):
    line = f'[ $N != 1 -a $N != 3 -o -e {tmp_path}/mended ] && echo "$N ${{#KEY}}"'
    values = [{"N": n} for n in range(4)]
    sweep = api.run(line, sweep={"list": values}, secrets={"KEY": "hunter2"})
    assert (sweep["state"], sweep["failure"]["kind"]) == ("failed", "trials")
    assert "2 of its 4 trials" in sweep["failure"]["message"]

    (tmp_path / "mended").touch()
    again = api.wait(api.post(f"/jobs/{sweep['id']}/rerun", failed="true").expect(201))
    assert counts_of(again) == {"succeeded": 2}
    assert [(t["index"], api.logs(t)) for t in trials_of(api, again)] == [
        (1, "1 7\n"),
        (3, "3 7\n"),
    ]
    assert api.post(f"/jobs/{again['id']}/rerun", failed="true").expect(409)["code"] == "no_trials"

    alone = api.wait(api.post(f"/jobs/{trials_of(api, sweep)[3]['id']}/rerun").expect(201))
    assert (alone["parent"], alone["index"], api.logs(alone)) == (None, 3, "3 7\n")
    assert api.post(f"/jobs/{alone['id']}/rerun", failed="true").expect(400)["field"] == "failed"


def test_trials_sort_by_their_results_across_pages(api):
    results = ['{"m": {"loss": 10}}', '{"m": {"loss": 2.5}}', "{}", '{"m": {"loss": -1e3}}', "[1]"]
    sweep = api.run('echo "$R" > $JOBSUBMIT_RESULT_FILE', sweep={"grid": {"R": results}})
    for sort, wanted in [("result.m.loss", [3, 1, 0, 2, 4]), ("-result.m.loss", [0, 1, 3, 2, 4])]:
        found, cursor = [], {}
        while cursor is not None:
            page = api.get("/jobs", parent=sweep["id"], sort=sort, limit=2, **cursor).expect(200)
            found += [trial["index"] for trial in page["jobs"]]
            cursor = page["next"] and {"cursor": page["next"]}
        assert found == wanted
    assert api.get("/jobs", parent=sweep["id"], sort="loss").expect(400)["field"] == "sort"
    assert api.get("/jobs", sort="index").expect(400)["field"] == "sort"


def test_a_large_sweep_is_cancelled_and_deleted_whole(cluster, api):
    sweep = api.submit(FOR_EVER, sweep={"count": 6000})
    until_counts(api, sweep, running=2, queued=5998)
    trial = api.jobs(parent=sweep["id"], index=5999)[0]
    api.cancel(sweep)
    sweep = api.wait(sweep)
    assert (sweep["state"], counts_of(sweep)) == ("cancelled", {"cancelled": 6000})
    assert api.delete(f"/jobs/{trial['id']}").expect(409)["code"] == "job_is_needed"
    api.delete(f"/jobs/{sweep['id']}").expect(204)
    wait_for(lambda: api.jobs() == [], "the trials to go")


def test_a_hold_and_a_patch_reach_the_queued_trials(api, tmp_path):
    sweep = api.submit(until_exists(tmp_path / "go"), sweep={"count": 4})
    until_counts(api, sweep, running=2, queued=2)
    api.post(f"/jobs/{sweep['id']}/hold").expect(200)
    api.patch(f"/jobs/{sweep['id']}", {"resources": {"cpus": 2}}).expect(200)
    (tmp_path / "go").touch()
    until_counts(api, sweep, succeeded=2, queued=2)
    assert api.run()["state"] == "succeeded"
    assert [t["waiting"]["reason"] for t in trials_of(api, sweep, state="queued")] == ["held"] * 2
    api.post(f"/jobs/{sweep['id']}/release").expect(200)
    assert api.wait(sweep)["state"] == "succeeded"
    assert [t["spec"]["resources"]["cpus"] for t in trials_of(api, sweep)] == [1, 1, 2, 2]


@pytest.mark.parametrize("parallel", [None, 1])
def test_a_sweep_that_cannot_run_says_so(api, parallel):
    sweep = api.submit(resources={"gpus": 1}, sweep={"count": 3, "parallel": parallel})
    assert (sweep["waiting"]["reason"], warning_codes(sweep)) == ("infeasible", ["infeasible"])
    assert {trial["waiting"]["reason"] for trial in trials_of(api, sweep)} == {"infeasible"}
    wait_for(lambda: api.jobs(warning="infeasible", trials="false"), "the warning to be stored")
    api.patch(f"/jobs/{sweep['id']}", {"resources": {"gpus": 0}}).expect(200)
    assert api.wait(sweep)["state"] == "succeeded"


def test_a_trials_hang_shows_on_its_running_sweep(api):
    sweep = start(api, sweep={"count": 3})
    until_counts(api, sweep, running=2, queued=1)
    last = trials_of(api, sweep)[2]
    api.patch(f"/jobs/{last['id']}", {"resources": {"gpus": 1}}).expect(200)
    assert last["id"][:8] in api.until_warning(sweep, "infeasible")["message"]
    api.cancel(last)
    api.until(sweep, lambda now: not now["warnings"])


def test_queue_timeout_counts_from_when_parallel_lets_a_trial_go(api, tmp_path):
    sweep = start(
        api, until_exists(tmp_path / "go"), sweep={"count": 2, "parallel": 1}, queue_timeout="2s"
    )
    assert api.run(resources={"gpus": 1}, queue_timeout="2s")["state"] == "failed"
    (tmp_path / "go").touch()
    assert api.wait(sweep)["state"] == "succeeded"


def test_a_bad_sweep_creates_nothing(cluster):
    api = cluster.start_server().api
    api.put("/queues/small", {"limits": {"queued": 5}}).expect(200)
    huge = {"grid": {f"P{n}": list(range(100)) for n in range(40)}}
    wordy = {"grid": {"A": ["x" * 100_000], "B": list(range(1000))}}
    for sweep in (huge, wordy):
        refusal = api.post("/jobs", {"entrypoint": "true", "sweep": sweep}).expect(400)
        assert refusal["field"] == "sweep.grid"
    six = {"entrypoint": "true", "sweep": {"count": 6}}
    assert api.post("/jobs", {**six, "queue": "small"}).expect(429)["code"] == "queue_full"
    most = {"entrypoint": "true", "sweep": {"count": 100_000}}
    assert api.post("/jobs/batch", {"jobs": [six, most]}).expect(400)["field"] == "jobs"
    assert api.post("/jobs", six, dry_run="true").expect(200)["counts"]["queued"] == 6
    assert api.jobs() == []
