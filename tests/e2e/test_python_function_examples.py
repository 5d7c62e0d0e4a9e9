"""examples/notebook and examples/optuna, each in a Python of its own, as a user would run them."""

import json
import re
import subprocess

import pytest
from function_calls import run_script
from harness import ROOT
from harness.downloads import python_environment

pytestmark = pytest.mark.large

EXAMPLES = ROOT / "examples"
# Shows a job that is not due yet, and waits for the table's last update in the same cell, since
# nbclient listens to one cell at a time.
LIVE_TABLE = """
import threading
from IPython.display import display

before = set(threading.enumerate())
command = 'echo \\'"<img src=x>"\\' > $JOBSUBMIT_RESULT_FILE'
job = client.submit(command, name="<b>$x$</b>", start_at="2099-01-01T00:00:00Z")
display(job)
(table,) = (it for it in set(threading.enumerate()) - before if it.name == "jobsubmit-table")
job.update(start_at=None)
table.join()
"""
# By default the kernel's ports may be taken before it binds them, and late outputs are dropped.
EXECUTE = """
import nbclient, nbformat, traitlets.config

config = traitlets.config.Config({"KernelManager": {"transport": "ipc", "ip": "kernel"}})
notebook = nbformat.read("it.ipynb", as_version=4)
nbclient.NotebookClient(notebook, config=config, startup_timeout=300, iopub_timeout=300).execute()
nbformat.write(notebook, "it.ipynb")
"""


def run_in(example, cluster, cwd, program, *arguments):
    lists = [EXAMPLES / example / "requirements.txt", ROOT / "scripts/requirements/client.txt"]
    lines = [line for path in lists for line in path.read_text().splitlines()]
    venv = python_environment(example, *(line for line in lines if not line.startswith("#")))
    env = cluster.cli_environment(
        PYTHONPATH=ROOT / "python", PATH=f"{venv}/bin:/usr/bin:/bin", PYTHONDONTWRITEBYTECODE=1
    )
    command = [venv / "bin" / program, *arguments]
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_notebook(shared_cluster, tmp_path):
    notebook = json.loads((EXAMPLES / "notebook/functions.ipynb").read_text())
    notebook["cells"].append({**notebook["cells"][-1], "id": "live", "source": LIVE_TABLE})
    (tmp_path / "it.ipynb").write_text(json.dumps(notebook))
    run_in("notebook", shared_cluster, tmp_path, "python", "-c", EXECUTE)

    cells = json.loads((tmp_path / "it.ipynb").read_text())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    text = "".join(
        "".join(it.get("text") or it["data"].get("text/html") or it["data"]["text/plain"])
        for it in outputs
    )
    for expected in [
        "(throw_darts)</td>",
        "Estimate(seed=0, pi=3.1",
        "pi is about 3.14",
        "seed=11",
    ]:
        assert expected in text
    assert 'raise ValueError(f"{seed} is no seed")\nValueError: -1 is no seed' in text
    table = "".join(outputs[-1]["data"]["text/html"])
    assert ">succeeded<" in table and "as of" not in table
    assert "&lt;b&gt;$x$" in table and "&lt;img" in table and "<img" not in table


def test_optuna(shared_cluster):
    arguments = ["search.py", "--trials", "4", "--epoch-seconds", "0.05"]
    output = run_in("optuna", shared_cluster, EXAMPLES / "optuna", "python", *arguments)
    *trials, best = (line.split() for line in output.splitlines())
    states = [trial[2] for trial in trials]
    # The third would run for minutes, and is behind both baselines from its first step.
    assert len(trials) == 6 and states[:3] == ["COMPLETE", "COMPLETE", "PRUNED"]
    assert states[int(best[-1])] == "COMPLETE"
    for _, job_id, state, _, loss in trials:
        (job,) = shared_cluster.api.jobs(prefix=job_id)
        assert job["done"] and "pip" not in job["spec"]["runtime_env"]
        curves = shared_cluster.api.get(f"/jobs/{job['id']}/metrics").expect(200)["series"]
        if state == "COMPLETE":
            assert job["state"] == "succeeded"
            assert curves["loss"][-1]["value"] == pytest.approx(float(loss.removeprefix("loss=")))
        else:
            assert (state, job["state"]) == ("PRUNED", "cancelled") and len(curves["loss"]) > 2


def test_the_manuals_examples(shared_cluster, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/functions.md").read_text(), re.S)
    lines = run_script(shared_cluster, tmp_path, "".join(blocks)).stdout.splitlines()
    assert lines[0].endswith("} succeeded")
    assert lines[1:] == ["[{'loss': 1.0}, {'loss': 2.0}]", "1.0", "division by zero", "0.5"]
    sweep = next(it for it in shared_cluster.api.jobs(name="train") if "counts" in it)
    shared_cluster.api.wait(sweep)
    table = shared_cluster.cli("status", "--sort", "-returned.loss", sweep["id"]).stdout
    assert re.findall(r"^(\d) +succeeded", table, re.M) == ["1", "0"]
