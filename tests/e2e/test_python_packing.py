"""The Python client and the CLI make the same spec of the same files, and so the same trees."""

import json
import os
import re
import shutil
import warnings

import pytest
from cli_tools import ok, write_tree
from random_folders import RandomFolder, git

import jobsubmit
from jobsubmit import packing

MORE_SEEDS = range(10, int(os.environ.get("PACKING_SEEDS", 100)))
SEEDS = [*range(10), *(pytest.param(seed, marks=pytest.mark.large) for seed in MORE_SEEDS)]
# Where a message names a flag, the Python client's names its keyword.
KEYWORDS = {
    "--follow-links would": "follow_links=True would",
    "--include": "`include`",
    "--exclude": "`exclude`",
}


class Both:
    """Each method gives the spec as the server accepts it, or None; and what the user was told."""

    def __init__(self, cluster, client):
        self.cluster, self.transport = cluster, client._transport

    def cli(self, folder, spec, exclude=(), include=(), follow_links=False):
        flags = [f"--exclude={it}" for it in exclude] + [f"--include={it}" for it in include]
        words = ["submit", "--dry-run", "--json", "-f", "-", *flags]
        words += ["--follow-links"] * follow_links
        done = self.cluster.cli(*words, cwd=folder, input=json.dumps(spec))
        return json.loads(done.stdout).get("spec") if done.returncode == 0 else None, done.stderr

    def python(self, folder, spec, **options):
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always")
            try:
                spec = packing.prepare(spec, self.transport, folder, **options)
                reply = self.transport.request("POST", "/jobs", params={"dry_run": True}, json=spec)
            except jobsubmit.InvalidArgument as error:
                return None, [str(error)]
        return reply.json()["spec"], [re.sub(r" \[\w+]$", "", str(it.message)) for it in told]


@pytest.fixture
def both(shared_cluster, monkeypatch):
    monkeypatch.setenv("HOME", str(shared_cluster.dir / "home"))
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    with jobsubmit.Client(shared_cluster.api.url, token=shared_cluster.token) as client:
        yield Both(shared_cluster, client)


def comparable(text, folder):
    for flag, keyword in KEYWORDS.items():
        text = text.replace(flag, keyword)
    return "".join(text.replace(f"{folder}/", "").split())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_folder_packs_alike(both, tmp_path, seed):
    folder = RandomFolder(seed, tmp_path)
    (tmp_path / "sent").symlink_to(os.fsdecode(folder.sent))
    modules = ["sent", "outside"] if folder.chance(0.3) else []
    spec = {"entrypoint": "true", "runtime_env": {"working_dir": "sent", "py_modules": modules}}
    options = {
        "exclude": folder.patterns(),
        "include": folder.patterns(),
        "follow_links": folder.chance(0.4),
    }
    expected, said = both.cli(tmp_path, spec, **options)
    accepted, warned = both.python(tmp_path, spec, **options)
    assert accepted == expected, (said, warned)
    if not expected:  # UTF-16 with no mark and little ASCII.
        assert "other than text" in said and "other than text" in warned[0]
        return
    told = "".join(f"warning: {it}" for it in warned)
    assert comparable(told, tmp_path) == comparable(said, tmp_path)
    shutil.rmtree(tmp_path)


SCRIPT = '# /// script\n# requires-python = ">=3.9"\n# dependencies = ["a"]\n# ///\n'
PROJECT = '[project]\nname = "p"\nversion = "1"\nrequires-python = "{}"\ndependencies = ["a"]\n'
FILES = {
    "loose.txt": "a==1  \n\n# why\n-r more/loose.txt # too\n--pre\nb \\\n  --hash=sha256:00\n",
    "more/loose.txt": "c ; python_version < '3.9'\r\n".encode("utf-16"),
    "local.txt": "-e .\n",
    "loop.txt": "-r loop.txt\n",
    "empty.txt": "",
    "archive.tar": b"\0" * 1024,
    "module.py": "",
    "app/.gitignore": "hidden*\n",
    "app/hidden.txt": "a\n",
    "app/hidden.yml": "dependencies: [a]\n",
    "app/empty.txt": "\n",
    "app/requirements.txt": "-r sub/base.txt\n-e ./plain[x]\n",
    "app/sub/base.txt": "-c pins.txt\n",
    "app/sub/pins.txt": "a==1\n",
    "app/needs-hidden.txt": "-r hidden.txt\n",
    "app/environment.yml": "dependencies: [a]\n",
    "app/pylock.toml": 'lock-version = "1.0"\nrequires-python = "==3.11.*"\n[[packages]]\n',
    "app/script.py": SCRIPT,
    "app/windows.py": SCRIPT.replace("\n", "\r\n").encode("utf-8-sig"),
    "app/open.py": SCRIPT.removesuffix("# ///\n"),
    "app/gpus.py": "os.environ['CUDA_VISIBLE_DEVICES'] = '1'\n",
    "app/plain/pyproject.toml": PROJECT.format(">=3.10, <4"),
    "app/odd/pyproject.toml": PROJECT.format("any 3"),
    "app/broken/pyproject.toml": "[project\n",
    "app/blank/pyproject.toml": "",
    "app/old/setup.py": "",
    "app/poetry/pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9 || 3.8.*"\n',
    "app/poetry/poetry.lock": "",
    "app/unlocked/pyproject.toml": PROJECT.format("~=3.9"),
    "app/unlocked/uv.lock": "",
    "app/unlocked/.gitignore": "uv.lock\n",
    "app/space/pyproject.toml": PROJECT.format(">=3.9") + '[tool.uv.workspace]\nmembers = ["m/*"]',
    "app/space/m/one/pyproject.toml": PROJECT.format("<3.14"),
    "app/space/uv.lock": "",
    "app/tagged/pyproject.toml": PROJECT.format(">=3.9") + "[tool.setuptools_scm]\n",
    "app/needy/pyproject.toml": PROJECT.format(">=3.9") + "[tool.versioneer]\n",
}


def job(entrypoint="true", more=None, working_dir="app", **env):
    env |= {"working_dir": working_dir} if working_dir else {}
    return {"entrypoint": entrypoint, "runtime_env": env, **(more or {})}


ACCEPTED = [
    job(working_dir=None, pip="loose.txt"),
    job(working_dir=None, pip="empty.txt"),
    job(working_dir="archive.tar", pip="inside.txt"),
    job(py_modules=["module.py", "more/", "archive.tar"]),
    *(job(pip=it) for it in ("requirements.txt", "app/requirements.txt", "loose.txt")),
    *(job(pip=it) for it in ("pylock.toml", "empty.txt", ["-r requirements.txt", "a @ ./old"])),
    job(pip=["./gone", "/opt/wheel.whl", "-f sub"]),
    job(pip="base.txt", subdir="sub"),
    *(job(conda=it) for it in ("environment.yml", "app/environment.yml", "base")),
    *(job(project=it) for it in ("plain", "odd", "old", "poetry", "space", "space/m/one")),
    *(job(project=it) for it in ("tagged", "needy")),
    job(project="plain", pip_options=["--ignore-requires-python"]),
    job(script="script.py"),
    *(job(it) for it in ("python -u script.py", "./windows.py", "python -m ruff script.py")),
    job(["env", "bash", "-lc", "uv run script.py", "name"]),
    job("python script.py", pip=["a"]),
    *(job(it) for it in ("a\nb", "set -e\na\nb", "a &&\nb # c\n", "a 'b\nc'", "a <<X\nb\nX")),
    *(job(it) for it in ("python gpus.py", "HIP_VISIBLE_DEVICES=0 a")),
    job(env_vars={"A": "$HOME/a"}, more={"secrets": {"B": "${B}"}}),
    job("echo $lr", more={"sweep": {"grid": {"lr": [1]}}}),
    job(more={"mounts": {"sub/new": "cache:a"}}),
]
REFUSED = [
    *(job(working_dir=it) for it in ("gone", "module.py")),
    *(job(subdir=it) for it in ("gone", "../more")),
    job(py_modules=["gone"]),
    *(job(pip=it) for it in ("gone.txt", "local.txt", "loop.txt", "environment.yml")),
    *(job(pip=it) for it in ("hidden.txt", "needs-hidden.txt", ["-r gone.txt"])),
    *(job(conda=it) for it in ("gone.yml", "hidden.yml")),
    *(job(project=it) for it in ("gone", "sub", "broken", "blank", "unlocked")),
    job(working_dir="app/space/m/one", project="."),
    *(job(script=it) for it in ("gone.py", "gpus.py", "open.py")),
    job(["echo", "${lr}"], more={"sweep": {"grid": {"lr": [1]}}}),
    *(job(more={"mounts": {it: "cache:a"}}) for it in ("sub", "script.py/a")),
]


@pytest.mark.large
def test_environments_are_read_alike(both, tmp_path):
    write_tree(tmp_path, FILES)
    for words in ("init -q", "add .", "commit -qm first", "tag v1.2"):
        git(tmp_path / "app", *words.split())
    for spec in ACCEPTED + REFUSED:
        expected, said = both.cli(tmp_path, spec)
        accepted, warned = both.python(tmp_path, spec)
        assert accepted == expected, (spec, said, warned)
        assert bool(accepted) == (spec in ACCEPTED), (spec, said)
        assert not accepted or len(warned) == said.count("warning: "), (spec, said, warned)


def test_a_dataset_packs_alike(both, tmp_path):
    write_tree(tmp_path, {"d/.gitignore": "*", "d/.git/a": "1", "d/b.tmp": "2"})
    (tmp_path / "d/big").write_bytes(os.urandom(1 << 20) * 4 + b"end")
    for path in (tmp_path / "d", tmp_path / "d/big"):
        put = both.cluster.cli("data", "put", "--json", "--exclude=*.tmp", "alike", path)
        tree = packing.upload_folder(path, both.transport, "dataset", exclude=["*.tmp"])
        assert tree == json.loads(ok(put))["tree"]
