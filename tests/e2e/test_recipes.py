"""The recipes of docs/recipes.md, and the README's hang, each run as it is written."""

import json
import re
import shutil
import subprocess
import textwrap
import urllib.request

import pytest
from cli_tools import Background, ok
from function_calls import run_script
from harness import ROOT, wait_for
from harness.processes import TIMEOUT
from harness.registry import login
from on_node import needs_root

pytestmark = pytest.mark.large

SECTIONS = dict(
    re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", (ROOT / "docs/recipes.md").read_text(), re.M)
)


def blocks(title, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", SECTIONS[title], re.S)


def shell(cluster, folder, script, **variables):
    """Runs it beside a copy of examples/, with its two streams in one, as on a terminal."""
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=cluster.cli_environment(**variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture
def run(shared_cluster, tmp_path):
    def run(script, cluster=shared_cluster, **variables):
        done = shell(cluster, tmp_path, script, **variables)
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


def test_the_readmes_job_hangs_and_names_its_line(shared_cluster, tmp_path):
    lines = re.search(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    commands = re.findall(r"^\$ (.*)", lines, re.M)
    done = shell(shared_cluster, tmp_path, "\n".join(commands))
    assert done.returncode == 124, done.stdout

    def words(text):
        return " ".join(re.sub(r"\b([0-9a-f]{8}|[\d.]+m?s)\b", "_", text).split())

    shown = [words(line) for line in lines.splitlines() if not line.startswith(("$", "..."))]
    assert [line for line in shown if line not in words(done.stdout)] == [], done.stdout


@pytest.mark.timeout(600)
def test_training_and_getting_the_model_back(run, tmp_path):
    assert "epoch 10" in run(*blocks("Train, and get the model back"))
    assert b"MLPClassifier" in (tmp_path / "examples/digits/trained/model.pkl").read_bytes()


def test_a_dataset(run):
    assert "epoch 5" in run(*blocks("Use a dataset"))


def test_a_models_cache(run):
    output = run(*blocks("Download a model only once"))
    assert re.findall("^(downloading|in the cache)$", output, re.M) == [
        "downloading",
        "in the cache",
    ]


def test_resuming(run):
    (quoted,) = blocks("Resume from a checkpoint", "python")
    assert textwrap.indent(quoted, "    ") in (ROOT / "examples/recipes/train.py").read_text()
    assert re.findall(r"^epoch (\d)", run(*blocks("Resume from a checkpoint")), re.M) == [*"12345"]


def test_a_search(run, tmp_path):
    output = run(*blocks("Search for hyperparameters"))
    assert re.findall(r"^(\d) +succeeded", output, re.M) == [*"210"]
    model = json.loads((tmp_path / "examples/recipes/best/model.json").read_text())
    assert model["w"] == pytest.approx(2, abs=0.1)


def test_debugging_a_hang(run, shared_cluster):
    submit, look = blocks("Debug a hang")
    run(submit)
    wait_for(lambda: "train.py:" in ok(shared_cluster.cli("why", "stuck")), "the hang's line")
    output = run(look)
    assert output.count("train.py:16 in train") >= 2 and "\ntrain.py\n" in output


def test_a_notebooks_cell(shared_cluster, tmp_path):
    (cell,) = blocks("Work from a notebook", "python")
    assert run_script(shared_cluster, tmp_path, cell).stdout == "{'lr': 0.1, 'loss': 0.0}\n"


@pytest.mark.timeout(600)
def test_tensorboard_through_forward(run, shared_cluster):
    submit, forward = blocks("Watch with TensorBoard")
    run(submit.replace("--port 6006", "--port 0"))
    logs = Background(shared_cluster, "logs", "-f", "board")
    address = r"TensorBoard .* at http://localhost:(\d+)"
    found = wait_for(lambda: re.search(address, logs.out + logs.err), lambda: logs.err, timeout=500)
    cli = Background(shared_cluster, *forward.replace("6006", found[1]).split()[1:]).until("/\n")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def tags():
        with direct.open(f"{cli.out.strip()}data/plugin/scalars/tags", timeout=TIMEOUT) as reply:
            return reply.read()

    wait_for(lambda: b"loss" in tags(), "the scalars to load")
    ok(shared_cluster.cli("cancel", "board"))
    cli.wait()
    logs.wait()


def test_a_nightly_pipeline(run, shared_cluster):
    (quoted,) = blocks("Run a pipeline every night", "yaml")
    assert quoted == (ROOT / "examples/recipes/nightly.yaml").read_text()
    output = run(*blocks("Run a pipeline every night"))
    ok(shared_cluster.cli("schedule", "delete", "nightly"))
    assert "[fit] epoch 5" in output and "[alarm]" not in output and "0 2 * * *" in output


@needs_root
def test_an_image(run, cluster, registry):
    cluster.start_server()
    cluster.start_worker(insecure_registry=registry.host)
    (script,) = blocks("Run in a container image")
    image = registry.push(base="debian").reference
    script = script.replace("registry.example.org/team/python:3", image)
    assert "epoch 5" in run(script, cluster, **login())
