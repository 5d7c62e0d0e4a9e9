"""The README and docs/: their commands run, and their flags and links exist.

A block under `<!-- not run: REASON -->` is left out. The pages that are not run here need an engine
or a system of their own, and the tests of those run the same examples.
"""

import json
import re
import subprocess
import sys

import pytest
from harness import ROOT
from lab import write_files

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")])
TRAIN = """
import json, os, pathlib
pathlib.Path("model.pt").write_text("weights")
pathlib.Path("metrics.csv").write_text("loss\\n")
json.dump({"loss": float(os.environ.get("LR", 1))}, open(os.environ["JOBSUBMIT_RESULT_FILE"], "w"))
print("trained")
"""


def run_page(page, env, cwd, replace=("", "")):
    blocks = re.findall(r"(?<!-->)\n```sh\n(.*?)```", (ROOT / page).read_text(), re.S)
    shell = ["bash", "-euo", "pipefail", "-c", "".join(blocks).replace(*replace)]
    done = subprocess.run(shell, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def project(cluster):
    folder = cluster.dir / "project"
    write_files(folder, {"train.py": TRAIN, "t.py": "print('quoted')", "requirements.txt": ""})
    # As on a node whose Python is not called python3.
    write_files(cluster.dir, {"tools/python": '#!/bin/sh\nexec /usr/bin/python3 "$@"\n'})
    for tool in (cluster.dir / "tools").iterdir():
        tool.chmod(0o755)
    cluster.start_server()
    path = f"{cluster.dir}/tools:{cluster.environment()['PATH']}"
    cluster.start_worker(env={"PATH": path}, cpus=8, gpus=8)
    return folder


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("cli", ["trained", "quoted", "model.pt"]),
        ("dashboard", ["http://127.0.0.1:"]),
        ("data", ["6 data/hamlet.txt"]),
        ("operations", []),
        ("results", ['"result":42']),
        ("scheduling", ['"cpus_per_gpu":8']),
        ("security", ["team-vision"]),
        ("sweeps", ["24", "data", "[sum] 5050"]),
        ("trees", ['"state":"succeeded"']),
    ],
)
def test_a_pages_commands(cluster, project, page, expected):
    env = cluster.cli_environment(no_proxy="127.0.0.1", URL=cluster.api.url, TOKEN=cluster.token)
    output = run_page(f"docs/{page}.md", env, project)
    assert [text for text in expected if text not in output] == []


def test_the_api_pages_commands(cluster, api):
    output = run_page("docs/api.md", cluster.cli_environment(no_proxy="127.0.0.1"), ROOT)
    result, package, state, events, *rest = output.splitlines()
    assert (result, state, rest) == ('{"count":25}', '"succeeded"', ["1", "hello"])
    assert "sha256:" in package and len(json.loads(events)["events"]) == 5


def test_the_python_pages_examples(cluster, project):
    write_files(project, {"corpus/hamlet.txt": "to be\n"})
    blocks = re.findall(r"\n```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    env = cluster.cli_environment(PYTHONPATH=ROOT / "python")
    command = [sys.executable, "-c", "".join(blocks)]
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "[infeasible]" in done.stderr, done.stderr
    expected = ["trained", "2 data/", "{'loss': 0.01}", "exit 3", "job.finished", "[1, 2, 3]"]
    assert [text for text in expected if text not in done.stdout] == []
    assert (project / "out/model.pt").read_text() == "weights"


def test_the_job_spec_pages_example(cluster, project):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/job-spec.md").read_text(), re.S)[1]
    (project / "job.yaml").write_text(example)
    done = cluster.cli("run", "-f", project / "job.yaml", "--memory", "1GiB")
    assert (done.returncode, done.stdout) == (0, "trained\n"), done.stderr


@pytest.mark.large
def test_the_readmes_commands(cluster):
    where = {"JOBSUBMIT_DIR": cluster.dir / "service"}
    up = cluster.cli("up", "--detach", "--json", "--listen", "127.0.0.1:0", env=where)
    try:
        ours = ("http://127.0.0.1:8642", json.loads(up.stdout)["url"])
        output = run_page("README.md", cluster.environment(**where), ROOT, ours)
    finally:
        cluster.cli("down", env=where)
    for text in ["test accuracy", "Needs 128 GPUs", '"state":"succeeded"', "is down"]:
        assert text in output


def test_every_flag_in_a_command_exists(programs):
    commands = []
    for page in PAGES:
        text = page.read_text().replace("\\\n", "")
        commands += re.findall(r"(?:^|[`(; ])(jobsubmit(?:-server|-worker)? [^`\n]*)", text, re.M)
    wrong, checked = [], 0
    for command in commands:
        words = re.split(r" -- | [|#>]", command)[0].split()
        flags = [word for word in words if re.fullmatch(r"--[a-z][a-z-]*", word)]
        names = re.match(r"(?: [a-z]+)*", command[len(words[0]) :])[0].split()
        if not flags or (words[0] == "jobsubmit" and not names):
            continue
        asked = [programs / words[0], *names, "--help"]
        known = subprocess.run(asked, capture_output=True, text=True).stdout.split()
        wrong += [(command, flag) for flag in flags if flag not in known]
        checked += len(flags)
    assert wrong == [] and checked > 50


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_is_listed():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, path, anchor))
    readme = (ROOT / "README.md").read_text()
    unlisted = [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme]
    assert (broken, unlisted) == ([], [])
