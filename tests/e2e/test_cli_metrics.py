"""`jobsubmit metrics`."""

import csv
import json
import re

from cli_tools import ok, on_terminal, refused
from curve_tools import append, append_steps


def test_charts_of_jobs_and_of_a_sweep(shared_cluster):
    api, cli = shared_cluster.api, shared_cluster.cli
    api.run(append_steps(0, 100, '$1 == 90 ? "NaN" : 100 - $1') + append("junk"), name="falling")
    api.run(append_steps(0, 50) + append('{"huge": 1e308}', '{"huge": -1e308}'), name="rising")

    alone = cli("metrics", "falling")
    print(alone.stdout)
    title, marks, top, *_, bottom, _, steps, _, legend = ok(alone).splitlines()
    assert (title, marks.strip(), steps.split()) == ("loss, by step", "!", ["0", "100"])
    assert re.match("100 \\|[\u2801-\u28ff]", top) and re.match(r"  0 \| {60}", bottom)
    assert legend.split()[1:] == ["falling", "0", "100", "0", "100", "90"]
    assert "is not a JSON object" in alone.stderr

    both = ok(cli("metrics", "falling", "rising"))
    print(both)
    assert "\n100 |a" in both and "\n  0 |b" in both and re.search(r"a +\w+ falling +none", both)
    assert "#" in both
    assert ok(cli("metrics", "falling", env={"LC_ALL": "C"})).isascii()
    assert "huge" not in ok(cli("metrics", "falling", "rising", "-s", "lo*"))
    shown = re.sub(r"\x1b\[\d+m", "", on_terminal(shared_cluster, "metrics", "rising"))
    assert max(map(len, shown.splitlines())) <= 80
    assert "There are: huge, loss" in refused(cli("metrics", "rising", "-s", "loss,los"), 1)

    flags = ["--name", "search", "--sweep", "LR=1,2,3", "--metric", r"loss=loss=(\d+)"]
    ok(cli("run", *flags, "--", "echo loss=9 loss=$LR"))
    trials = cli("metrics", "search", "--limit", 2)
    print(trials.stdout)
    assert re.search(r"b +search/1 +LR=2 +2 +1 +2 +9\n$", ok(trials))
    assert "first 2 trials" in trials.stderr
    assert len(json.loads(ok(cli("metrics", "search", "--json")))["trials"]) == 3
    rows = csv.DictReader(ok(cli("metrics", "search", "--csv", "-s", "loss")).splitlines())
    assert [row["value"] for row in rows if row["index"] == "2"] == ["9", "3"]


def test_other_local_ranks_close_values_and_single_points(shared_cluster):
    first = {"loss": 1.0000001, "one": 5, **{f"local-rank-{n}/loss": n for n in range(1, 8)}}
    job = shared_cluster.api.run(append(json.dumps(first), '{"loss": 1.0000002}'))
    charts = ok(shared_cluster.cli("metrics", job["id"]))
    assert re.findall("(.*), by step", charts) == ["loss", "one"]
    assert " 1.0000002 |" in charts and re.search(r"\n5 \| +\*\n", charts)


def test_csv_keeps_names_text_and_values_exact(shared_cluster):
    api, cli = shared_cluster.api, shared_cluster.cli
    line = '{"step": 0.5, "=1+1,\\"x": 0.30000000000000004, "a\\u202e": NaN}'
    job = api.run(append(line), name="@home")
    table = ok(cli("metrics", job["id"], "--csv", "-s", '=1+1,"x', "-s", "a*"))
    assert "\u202e" not in table
    first, second = csv.DictReader(table.splitlines())
    assert first == {
        "job": job["id"],
        "name": "'@home",
        "index": "",
        "series": "'=1+1,\"x",
        "attempt": "1",
        "step": "0.5",
        "time": first["time"],
        "value": "0.30000000000000004",
    }
    assert second["value"] == "NaN"
    reply = json.loads(ok(cli("metrics", job["id"], "--json")))
    assert reply == {"id": job["id"], **api.get(f"/jobs/{job['id']}/metrics").expect(200)}
    refused(cli("metrics", job["id"], "--json", "--csv"), 2)
    held = api.submit(start_at="2099-01-01T00:00:00Z")
    assert "There are no points" in refused(cli("metrics", held["id"]), 0)
