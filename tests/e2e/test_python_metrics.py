"""`job.metrics()`."""

import math

import pytest
from client_tools import client, codes, heard, no_login  # noqa: F401
from curve_tools import FILE, append

import jobsubmit

# ruff: noqa: F811


def test_values_are_floats_and_a_note_is_a_warning_once(client):
    lines = '{"loss": 1, "lr": 2}', "junk", '{"loss": -Infinity}', '{"loss": NaN}'
    job = client.submit(append(*lines)).wait()
    with heard() as seen:
        first, second, third = (point["value"] for point in job.metrics()["loss"])
        assert list(job.metrics("lr")) == list(job.metrics(["lr", "later"])) == ["lr"]
    assert (repr(first), second) == ("1.0", -math.inf) and math.isnan(third)
    assert codes(seen) == ["curve_note"]
    for missing in {"attempt": 2}, {"rank": 1}:
        with pytest.raises(jobsubmit.NotFound):
            job.metrics(**missing)
    for field, value in ("series", 5), ("series", []), ("points", 0), ("rank", -1):
        with pytest.raises(jobsubmit.InvalidArgument, match=field):
            job.metrics(**{field: value})


def test_a_sweep_gives_its_trials_points(client, monkeypatch):
    monkeypatch.setattr("jobsubmit._transport.PAGE_SIZE", 2)
    command = f"""printf 'junk\\n{{"loss": %s}}\\n' $X >> {FILE}"""
    sweep = client.submit(command, sweep={"grid": {"X": [5, 6, 7]}}).wait()
    with heard() as seen:
        points = sweep.metrics("loss")["loss"]
    assert [(point["index"], point["value"]) for point in points] == [(0, 5), (1, 6), (2, 7)]
    assert codes(seen) == ["curve_note"]
