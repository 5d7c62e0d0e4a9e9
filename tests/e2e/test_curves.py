"""Curves, from a real job's file and output to the API."""

import re

import pytest
from cli_tools import until_exists
from curve_tools import FILE, append, append_steps, curves_of, own_series, series_of, until_series
from harness import wait_for

LOSS = {"loss": r"\bloss ([0-9.e-]+)"}


@pytest.fixture
def api(shared_cluster):
    return shared_cluster.api


def finished(api, entrypoint, **spec):
    """The series and the notes of a job that must succeed."""
    job = api.run(entrypoint, **spec)
    assert job["state"] == "succeeded", job["failure"]
    curves = curves_of(api, job)
    setup = api.logs(job, stream="setup")
    assert all(setup.count(note) == 1 for note in curves["notes"])
    return own_series(curves), curves["notes"]


def test_points_show_while_the_job_runs_and_a_half_line_waits(api, shared_cluster):
    gate = shared_cluster.dir / "half-line"
    job = api.submit(
        f"""printf '{{"step": 1, "loss": 0.5}}\\n{{"step": 2, "loss": 0.2' >> {FILE}
        echo accuracy 7; {until_exists(gate)}
        printf '5}}\\n{{"step": 3, "loss": 0.125}}' >> {FILE}""",
        metrics={"accuracy": r"accuracy (\d+)"},
    )
    until_series(api, job, {"loss": [(1, 0.5)], "accuracy": [(0, 7)]})
    gate.touch()
    api.wait(job)
    curves = curves_of(api, job, series="loss")
    assert own_series(curves) == {"loss": [(1, 0.5), (2, 0.25), (3, 0.125)]}
    assert (curves["collected"], curves["notes"], curves["ranks"]) == (True, [], [0])
    assert {"accuracy", "loss"} <= set(curves["names"])
    assert series_of(api, job, series="nothing,acc*") == {"accuracy": [(0, 7)]}
    assert series_of(api, job, points=1) == {"loss": [(3, 0.125)], "accuracy": [(0, 7)]}
    for query, status in [({"attempt": 2}, 404), ({"rank": 1}, 404), ({"points": 0}, 400)]:
        api.get(f"/jobs/{job['id']}/metrics", **query).expect(status)


def test_odd_lines_are_taken_or_noted_once(api):
    series, notes = finished(
        api,
        append(
            '{"step": 0, "a": NaN, "b": -Infinity, "c": 1e999, "d": -nan, "e": "Infinity"}',
            "not json hunter22",
            "[1]",
            '{"step": "x", "a": 1}',
            "",
            '{"step": 1.5, "val": {"top": {"1": 0.30000000000000004}}, "tag": "x", "ok": true}\r',
            '{"count": 5e-324, "list": [1]}',
            '{"count": 123456789012345678901234567890, "system/cpu": 1, "": 1, "a\\u001b": 1}',
            '{"step": 2, "key hunter22": 1, "NaN": 2}',
        )
        + f"head -c 200000 /dev/zero | tr '\\0' 1 >> {FILE}\n"
        + append("", '{"step": 9, "a": 9}'),
        secrets={"KEY": "hunter22"},
    )
    assert series == {
        "a": [(0, "NaN"), (9, 9)],
        "b": [(0, "-Infinity")],
        "c": [(0, "Infinity")],
        "d": [(0, "NaN")],
        "e": [(0, "Infinity")],
        "val/top/1": [(1.5, 0.30000000000000004)],
        "count": [(0, 5e-324), (1, 1.2345678901234568e29)],
        "key ***": [(2, 1)],
        "NaN": [(2, 2)],
    }
    bad_name, malformed, no_number = notes
    assert '"system/cpu" is skipped' in bad_name
    assert malformed.endswith(": not json ***")
    assert '"tag"' in no_number


def test_a_fifo_or_link_is_not_read(api, shared_cluster):
    other = shared_cluster.dir / "not-the-jobs"
    other.write_text('{"loss": 1}\n')
    for command in (f"mkfifo {FILE}", f"ln -s {other} {FILE}", f"mkdir {FILE}"):
        series, (note,) = finished(api, command)
        assert series == {} and "not a plain file" in note


@pytest.mark.large
def test_a_file_that_is_written_anew(api, shared_cluster):
    first, second = shared_cluster.dir / "anew-1", shared_cluster.dir / "anew-2"
    job = api.submit(
        f"""{append_steps(1, 1)}{until_exists(first)}
        (cat {FILE}; echo '{{"step": 2, "loss": 2}}') > new; mv new {FILE}; {until_exists(second)}
        printf '{{"step": %s, "loss": 7}}\\n' 3 4 > {FILE}"""
    )
    until_series(api, job, {"loss": [(1, 1)]})
    first.touch()
    until_series(api, job, {"loss": [(1, 1), (2, 2)]})
    assert curves_of(api, job)["notes"] == []
    second.touch()
    curves = curves_of(api, api.wait(job))
    assert own_series(curves) == {"loss": [(1, 1), (2, 2), (3, 7), (4, 7)]}
    assert "emptied or replaced" in curves["notes"][0]


def test_too_many_series(api):
    series, (note,) = finished(api, f"seq 250 | sed 's/.*/{{\"s&\": 1}}/' >> {FILE}")
    assert len(series) == 200 and '"s201" is skipped' in note


def test_patterns(api):
    series, notes = finished(
        api,
        r"""printf 'step 1 loss 0.5, loss 0.4\r\n'
        printf 'step 2 \033[1;31mloss\033[0m 0.25.\n'
        printf '\rstep 3 loss 3\rstep 3 loss 3\rstep 3 loss 3\n'
        printf 'step 4 \xff\0 loss 1.5e+03\nstep 5 loss nan\nstep 6 loss -inf\nloss information\n'
        printf 'loss -\nloss %s\n' $PIN
        printf '%4089s loss 12345\n'
        printf 'step 7 loss 7'""",
        metrics={**LOSS, "step": r"step (\d+)", "never": r"never (\d+)"},
        secrets={"PIN": "98765432"},
    )
    assert series == {
        "loss": [
            (1, 0.5),
            (1, 0.4),
            (2, 0.25),
            (3, 3),
            (4, 1500),
            (5, "NaN"),
            (6, "-Infinity"),
            (7, 7),
        ]
    }
    bad_match, long_line, no_match = notes
    assert 'captured "-"' in bad_match and "4096" in long_line and '"never"' in no_match


def test_a_number_that_is_cut_at_a_comma_is_noted(api):
    series, (note,) = finished(
        api,
        "echo pair 3,4 loss 0.5, val_loss 0.9; echo loss 1,234.5",
        metrics={"pair": r"pair (\d+),", **LOSS},
    )
    assert series == {"pair": [(0, 3)], "loss": [(0, 0.5), (1, 1)]}
    assert '"loss" has stopped at a comma between digits, so it has read 1 ' in note


def test_a_pattern_that_backtracks_is_cut_short(api):
    series, (note,) = finished(api, f"echo {'1' * 3000}x=; echo 12=", metrics={"n": r"((?:\d+)+)="})
    assert series == {"n": [(0, 12)]} and "takes too long" in note


@pytest.mark.parametrize(
    ("metrics", "complaint"),
    [
        ({"loss": "loss [0-9]+"}, "metrics.loss has 0 groups"),
        ({"loss": "(a) (b)"}, "metrics.loss has 2 groups"),
        ({"loss": "loss ([0-9"}, "metrics.loss is not a regular expression"),
        ({"loss": 1}, "metrics.loss must be"),
        ({"system/cpu": "(1)"}, "begins with system/"),
        ({"step": "(1)"}, "there is no other"),
        ({f"s{n}": "(1)" for n in range(33)}, "at most 32"),
        (["(1)"], "metrics must be"),
    ],
)
def test_patterns_are_checked_at_submission(api, metrics, complaint):
    problem = api.post("/jobs", {"entrypoint": "true", "metrics": metrics}).expect(400)
    assert complaint in problem["detail"]


def test_a_resumed_attempt_replaces_the_steps_that_it_repeats(api):
    job = api.run(
        f"""echo loss $JOBSUBMIT_ATTEMPT
        if [ $JOBSUBMIT_ATTEMPT = 1 ]; then {append_steps(1, 4, "1")} exit 1; fi
        {append_steps(3, 5, "2")}""",
        retries=1,
        metrics={"printed": LOSS["loss"]},
    )
    curves = curves_of(api, job)
    assert own_series(curves) == {
        "loss": [(1, 1), (2, 1), (3, 2), (4, 2), (5, 2)],
        "printed": [(0, 1), (1, 2)],
    }
    assert all(point["attempt"] == point["value"] for point in curves["series"]["loss"])
    assert "gone back to an earlier step" in curves["notes"][0]
    assert series_of(api, job, attempt=1)["loss"] == [(1, 1), (2, 1), (3, 1), (4, 1)]


def test_thinning_keeps_the_ends_and_the_spikes(api, shared_cluster):
    value = '$1 == 7777 ? 900 : $1 == 12345 ? -900 : $1 == 15001 ? "NaN" : $1 % 7'
    job = api.run(append_steps(0, 19999, value))
    due = "SELECT count(*) FROM curves WHERE is_due"
    wait_for(lambda: shared_cluster.sql(due) == "0")
    for most, query in [(2010, {}), (100, {"points": 100}), (5, {"points": 5})]:
        points = series_of(api, job, **query)["loss"]
        assert most // 3 < len(points) <= most
        assert {(0, 0), (7777, 900), (12345, -900), (15001, "NaN"), (19999, 0)} <= set(points)


def test_a_sweep_gives_its_trials_curves_by_pages(api):
    sweep = api.run("echo loss $X", metrics=LOSS, sweep={"grid": {"X": [5, 6, 7]}})
    first = curves_of(api, sweep, limit=2, series="loss")
    last = curves_of(api, sweep, limit=2, cursor=first["next"])
    assert last["next"] is None
    assert [
        (it["index"], it["params"], own_series(it)) for it in first["trials"] + last["trials"]
    ] == [(index, {"X": str(5 + index)}, {"loss": [(0, 5 + index)]}) for index in range(3)]


def test_a_later_job_reads_the_curves_of_the_sweep_that_it_comes_after(api):
    sweep = api.submit("echo loss 1", metrics=LOSS, sweep={"count": 2})
    rows = api.output(f"jobsubmit metrics {sweep['id']} -s loss --csv", after=[sweep["id"]])
    assert rows.count('"loss"') == 2


@pytest.mark.large
def test_a_deleted_jobs_curves_go(api, shared_cluster):
    job = api.run(append('{"doomed": 1}', "doomed"))
    left = """SELECT (SELECT count(*) FROM curves WHERE name = 'doomed')
                     + (SELECT count(*) FROM curve_notes WHERE note LIKE '%doomed')"""
    assert shared_cluster.sql(left) == "2"
    api.delete(f"/jobs/{job['id']}").expect(200, 204)
    wait_for(lambda: shared_cluster.sql(left) == "0")


@pytest.mark.large
def test_floods_are_skipped_and_said(api):
    padded = f"""awk 'BEGIN {{ for (i = 0; i <= 20000; i++)
        printf "{{\\"step\\": %d, \\"loss\\": 1}}%1000s\\n", i, "" }}' > big; mv big {FILE}"""
    series, (note,) = finished(api, padded)
    steps = [step for step, _ in series["loss"]]
    assert (steps[0], steps[-1]) == (0, 20000) and "grows faster" in note

    sparse = f"truncate -s 100G {FILE}\n" + append("", '{"loss": 1}')
    assert finished(api, sparse)[0] == {"loss": [(0, 1)]}

    job = api.run("yes 'loss 1' | head -n 4000000; echo loss 2", metrics=LOSS)
    curves = curves_of(api, job, points=2)
    assert [value for _, value in own_series(curves)["loss"]] == [1, 2]
    assert any(re.search("prints faster", note) for note in curves["notes"])
    assert api.logs(job, tail=1) == "loss 2\n"
