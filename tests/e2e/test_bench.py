"""The benchmark's code, at a tiny size. No time is asserted."""

import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import BUILD, ROOT
from on_node import needs_root

pytestmark = [pytest.mark.system, pytest.mark.timeout(900)]


def bench(out, *arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "suite", "--tiny", "--build", BUILD, "--out", out, *arguments],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": "bench:python"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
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
    floors = [it["floor"] for it in results["projects"] if it["ratio"]]
    assert floors[0] == "Python and a no-op run"
    assert ("`ray job submit`" in floors) == (os.getuid() == 0)


def test_a_part_that_fails_stops_no_other(tmp_path):
    # The programs without the load generators, which only the first of these parts needs.
    shutil.copytree(BUILD / "bin", tmp_path / "build/bin")
    (tmp_path / "downloads").symlink_to(ROOT / "build/downloads")
    _, results = bench(tmp_path, "fleet", "python", "--build", tmp_path / "build", status=1)
    assert list(results["failed"]) == ["fleet"] and "bench-nodes" in results["failed"]["fleet"]
    assert results["python"]


@needs_root
@pytest.mark.parametrize("resets", [1, 3])
def test_a_peer_that_resets_a_connection_is_started_anew(monkeypatch, resets):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from suite import peers, settings

    faults = [ConnectionResetError("by the peer")] * resets

    def take(peer, measure):
        if measure == peer.measures[1] and faults:
            raise faults.pop()
        return 1.0

    monkeypatch.setattr(peers.Nomad, "install", lambda peer: "1")
    monkeypatch.setattr(peers.Nomad, "start", lambda peer, place: None)
    monkeypatch.setattr(peers.Nomad, "take", take)
    result = peers.measure_one(settings.sized("tiny", BUILD), "Nomad")
    assert result.faults == ["ConnectionResetError: by the peer"] * resets
    assert sum(result.samples.values(), []) == [1.0] * (4 if resets == 1 else 1)
    assert bool(result.missing) == (resets == 3)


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
