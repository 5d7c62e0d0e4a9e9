"""jobsubmit.report, and the lines that it writes."""

import ast
import json
import math
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from harness import ROOT

import jobsubmit


class Tensor:
    """As numpy's and torch's."""

    def __init__(self, *values):
        self.values = values

    def item(self):
        if len(self.values) != 1:
            raise RuntimeError("a Tensor with 2 elements cannot be converted to Scalar")
        return self.values[0]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBSUBMIT_METRICS_FILE", str(tmp_path / "metrics"))
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    return tmp_path / "metrics"


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def run_python(code, file):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "JOBSUBMIT_METRICS_FILE": str(file)}
    return subprocess.Popen([sys.executable, "-Sc", code], env=env, stderr=subprocess.PIPE)


def test_what_it_writes(file, monkeypatch):
    jobsubmit.report(step=Tensor(3), loss=Tensor(0.5), values=Decimal("1.5"))
    jobsubmit.report({"train/loss": math.inf, "val": {"é": 1}}, step=None)
    monkeypatch.setenv("LOCAL_RANK", "2")
    jobsubmit.report(step=4, loss=1)
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("OMPI_COMM_WORLD_LOCAL_RANK", "3")
    jobsubmit.report(loss=1)
    assert lines_of(file) == [
        {"step": 3, "loss": 0.5, "values": 1.5},
        {"train/loss": math.inf, "val/é": 1},
        {"step": 4, "local-rank-2/loss": 1},
        {"local-rank-3/loss": 1},
    ]


@pytest.mark.parametrize(
    ("values", "error", "name"),
    [
        ({"loss": "0.5"}, TypeError, "'loss'"),
        ({"loss": None}, TypeError, "'loss'"),
        ({"loss": [1]}, TypeError, "'loss'"),
        ({"loss": Tensor(1, 2)}, ValueError, "'loss'"),
        ({"loss": 10**400}, ValueError, "'loss'"),
        ({"val": {"loss": object()}}, TypeError, "'val/loss'"),
        ({"a/b": 1, "a": {"b": 2}}, TypeError, "'a/b'"),
        ({"step": math.nan}, ValueError, "'step'"),
        ({"system/cpu": 1}, ValueError, "'system/cpu'"),
        ({"a\n": 1}, ValueError, r"'a\\n'"),
        ({"\udc80": 1}, ValueError, "udc80"),
        ({7: 1}, TypeError, "7"),
        ({f"s{n}": 1 for n in range(201)}, ValueError, "201"),
        (0.5, TypeError, "loss=0.5"),
    ],
)
def test_a_wrong_argument_is_named_outside_a_job_too(monkeypatch, values, error, name):
    monkeypatch.delenv("JOBSUBMIT_METRICS_FILE", raising=False)
    jobsubmit.report(loss=1)
    with pytest.raises(error, match=name):
        jobsubmit.report(values)


def test_lines_of_several_processes_do_not_mix(file):
    line = "{f'{i:099}': n for i in range(99)}"
    code = f"import jobsubmit\nfor n in range(100): jobsubmit.report({line})"
    for process in [run_python(code, file) for _ in range(3)]:
        assert process.communicate() == (None, b"")
    assert len(lines_of(file)) == 300


def test_a_file_that_takes_nothing_is_said_once(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for file in ("/dev/full", tmp_path / "fifo"):
        process = run_python("import jobsubmit\nfor n in range(3): jobsubmit.report(a=n)", file)
        assert process.communicate()[1].count(b"points are being lost") == 1
        assert process.returncode == 0


def test_it_is_written_for_python_3_8():
    ast.parse(Path(ROOT, "python/jobsubmit/curves.py").read_text(), feature_version=(3, 8))
