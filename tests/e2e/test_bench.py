"""The benchmark's code, at a tiny size. No time is asserted."""

import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import BUILD, ROOT

pytestmark = [pytest.mark.system, pytest.mark.timeout(900)]


def bench(out, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "suite", "--tiny", "--build", BUILD, "--out", out, *arguments],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": "bench:python"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, json.loads((out / "results.json").read_text())


def test_every_part_gives_its_figures(tmp_path):
    parts = [
        "features",
        "python",
        "files",
        "images",
        "inside",
        "watching",
        "fleet",
        "history",
        "million",
        "shapes",
        "extremes",
        "soak",
    ]
    table, results = bench(tmp_path, *parts)
    for part in parts:
        assert results[part]
        for figure in results[part]:
            assert figure["samples"]
            assert f"| {figure['name']} |" in table


def test_a_projects_run_is_held_against_python_and_a_no_op(tmp_path):
    _, results = bench(tmp_path, "projects")
    assert results["projects"][0]["ratio"] > 0


def test_environments_are_held_against_the_bare_installers(tmp_path):
    _, results = bench(tmp_path, "environments")
    found = [(it["name"].partition(":")[0], bool(it["ratio"])) for it in results["environments"]]
    installers = ["uv", "micromamba"] if shutil.which("micromamba") else ["uv"]
    assert found == [(name, is_build) for name in installers for is_build in (True, True, False)]


@pytest.mark.usefixtures("conda_tool")
def test_the_peers_are_held_against_the_hot_path(tmp_path):
    _, results = bench(tmp_path, "peers")
    assert all(figure["ratio"] > 0 for figure in results["hot-path"])
    assert [peer["missing"] for peer in results["peers"]] == [""] * 5
    chart = ElementTree.parse(tmp_path / "performance.svg")
    labels = [text.text for text in chart.iterfind(".//{*}text")]
    assert [labels.count(name) for name in ["jobsubmit", "Ray", "Slurm", "Nomad"]] == [4] * 4
