"""A short chaos run, and proof that its checker notices each way of breaking the promise."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from chaos import checker


def plain_success(evidence):
    """The record of a job that ran once, and succeeded."""
    return next(
        record
        for record in evidence["records"]
        if (record["job"]["state"], record["job"]["attempt"]) == ("succeeded", 1)
        and record["job"]["id"] not in evidence["rewound"]
    )


def run_again(evidence, record):
    record["attempts"].append({**record["attempts"][0], "attempt": 2})
    record["logs"].append(record["logs"][0])


def start_again_from_nothing(evidence, record):
    record["attempts"][0].update(failure={"kind": "exit"})
    record["files_saved"] = [1]
    run_again(evidence, record)
    evidence["found"].append([record["job"]["id"], "2"])


TAMPERINGS = {
    "less than a stored save": start_again_from_nothing,
    "checkpoint in silence": start_again_from_nothing,
    "was lost": lambda evidence, record: evidence["records"].remove(record),
    "started 2 times": lambda evidence, record: evidence["starts"].append([record["job"]["id"], 1]),
    "the API lacks": lambda evidence, record: evidence["starts"].append([record["job"]["id"], 2]),
    "ran again": run_again,
    "final states": lambda _, record: record["events"].append(record["events"][-1]),
    "wrong log": lambda _, record: record.update(logs=[checker.fingerprint(b"1\n")]),
    "wrong curve": lambda _, record: record["curves"]["series"]["n"].pop(),
    "wrong exit code": lambda _, record: record["attempts"][0].update(exit_code=8),
    "put back": lambda _, record: record["job"].update(failure={"kind": "preempted"}),
    "not its own": lambda _, record: record["job"].update(result="another"),
    "in use": lambda evidence, record: evidence["clashes"].append(record["job"]["id"]),
    "nothing named": lambda evidence, _: evidence["named_after"].update({"lose a GPU": None}),
    "ticks made": lambda evidence, _: evidence.update(ticks_fired=evidence["ticks_due"] + 1),
    "its start_at": lambda _, record: record["job"]["spec"].update(start_at="2099-01-01T00:00:00Z"),
    "cancelled by nobody": lambda _, record: record["job"].update(
        state="cancelled",
        spec={**record["job"]["spec"], "metadata": {"lines": 1, "cancel": "", "requeue": ""}},
    ),
}


@pytest.mark.large
@pytest.mark.timeout(400)
def test_the_promise_holds_under_chaos_and_the_checker_can_fail(tmp_path):
    if os.getuid() != 0 and not os.environ.get("CI"):
        pytest.skip("network namespaces need root")
    path = tmp_path / "evidence.json"
    command = [sys.executable, "-m", "chaos", "--evidence", path]
    subprocess.run(
        [*command, "--jobs", "200", "--faults", "32"], cwd=Path(__file__).parent, check=True
    )

    evidence = json.loads(path.read_text())
    assert len(evidence["records"]) == 200
    assert evidence["faults"]["restore a dump"] == 1
    assert any(len(found) > 2 for found in evidence["found"])
    attempts = [attempt for record in evidence["records"] for attempt in record["attempts"]]
    assert {"hang", "requeued"} <= set(map(checker.kind_of, attempts))
    assert any(record["job"]["spec"].get("start_at") for record in evidence["records"])
    assert evidence["ticks_due"] > 1
    assert checker.violations(evidence) == []
    for symptom, tamper in TAMPERINGS.items():
        broken = copy.deepcopy(evidence)
        tamper(broken, plain_success(broken))
        assert symptom in " ".join(checker.violations(broken))
