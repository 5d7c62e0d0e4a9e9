"""examples/batch-inference, as it stands, with the real model."""

import csv
import os

import pytest
from cli_tools import Proxy, ok
from harness import ROOT

EXAMPLE = ROOT / "examples" / "batch-inference"
HUB = [f"--env={key}={value}" for key, value in os.environ.items() if key.startswith("HF_HUB_")]


@pytest.mark.large
@pytest.mark.timeout(600)
def test_tickets_find_their_teams_and_the_model_is_downloaded_once(cluster, api):
    def predict(folder, *flags):
        ok(cluster.cli("run", "-f", EXAMPLE / "pipeline.yaml", *HUB, *flags, timeout=500))
        ok(cluster.cli("download", "--dir", folder, "report", "predictions.csv"))
        with (cluster.dir / "home" / folder / "predictions.csv").open() as file:
            teams = [row["team"] for row in csv.DictReader(file)]
        return teams, "".join(ok(cluster.cli("logs", f"predict/{shard}")) for shard in (0, 1))

    ok(cluster.cli("data", "put", "tickets", EXAMPLE / "tickets"))
    teams, log = predict("first")
    assert teams == ["billing", "shipping", "accounts"] * 4
    assert "downloading onnx/" in log

    with Proxy(api.url) as hub:
        again, log = predict("second", "-e", f"HF_ENDPOINT={hub.url}")
    assert (again, hub.requests) == (teams, [])
    assert log.count("is in the cache") == 4
