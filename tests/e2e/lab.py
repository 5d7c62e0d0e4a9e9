"""A cluster for the tests of environments, whose installers reach only the tests' own indexes.

Its nodes start when first named: "a" and "b" have every tool, "without-uv" has only Python.
"""

import contextlib
import os
import subprocess
from functools import cached_property
from pathlib import Path

import pytest
from harness import Cluster, tar_of, wait_for
from repositories import Channel, Index


def versions(*modules):
    """A command that prints the VERSION of each."""
    names = ", ".join(modules)
    return f"python -c 'import {names}; print({', '.join(f'{m}.VERSION' for m in modules)})'"


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def files_holding(folder, text):
    found = subprocess.run(["grep", "-rlF", text, folder], capture_output=True, text=True)
    assert found.returncode in (0, 1) or "No such file" in found.stderr, found.stderr
    return found.stdout.splitlines()


def git_repository(folder, files):
    """Commits the files on the branch main, and gives the repository's URL."""
    write_files(folder, files)
    commit = "git -c user.name=test -c user.email=test@localhost commit -qm change"
    subprocess.run(["sh", "-ec", f"git init -qb main; git add .; {commit}"], cwd=folder, check=True)
    return folder.as_uri()


class Job:
    def __init__(self, api, json):
        self.api, self.json = api, json

    def wait(self, **options):
        self.json = self.api.wait(self.json, **options)
        return self

    def cancel(self):
        self.api.cancel(self.json)

    def rerun(self):
        return Job(self.api, self.api.post(f"/jobs/{self.json['id']}/rerun").expect(201)).wait()

    def wait_for_setup_line(self, text):
        log = self.api.until_logged(self.json, text, stream="setup")
        return next(line for line in log.splitlines() if text in line)

    @property
    def setup(self):
        return self.api.logs(self.json, stream="setup")

    @property
    def output(self):
        """Of a job that must have succeeded."""
        log = self.api.logs(self.json)
        assert self.json["state"] == "succeeded", (self.json["failure"], self.setup, log)
        return log.strip()

    @property
    def failure(self):
        assert self.json["state"] == "failed", (self.setup, self.api.logs(self.json))
        return self.json["failure"]

    @property
    def built(self):
        return "Building the environment" in self.setup

    @property
    def lock(self):
        return self.api.get(f"/jobs/{self.json['id']}/environment").expect(200)


class Lab:
    def __init__(self, cluster, **server_options):
        self.cluster = cluster
        self.api = cluster.start_server(**server_options).api
        self.nodes = {}
        self.home = cluster.dir / "home"
        self.default_index, self.default_channel = Index(), Channel()
        self.default_channel.files["/nodefaults/noarch/repodata.json"] = b"{}"
        settings = {
            ".config/pip/pip.conf": f"[global]\nindex-url = {self.default_index.url}\n",
            "condarc": f"channels: [{self.default_channel.channel}]\n"
            f"channel_alias: {self.default_channel.url}\nenvs_dirs: [{self.home}/envs]\n",
        }
        write_files(self.home, settings)

    @cached_property
    def programs_without_uv(self):
        folder = self.cluster.dir / "bin"
        folder.mkdir()
        for program in self.cluster.bin.glob("jobsubmit*"):
            os.link(program, folder / program.name)
        return folder

    def add_node(self, name, online=False, **options):
        """With `online`, its conda tool has this machine's own channels."""
        prefixes = ("PIP_", "UV_") if online else ("PIP_", "UV_", "CONDA_", "MAMBA_")
        env = {variable: None for variable in os.environ if variable.startswith(prefixes)}
        env |= {} if online else {"CONDARC": self.home / "condarc"}
        with pytest.MonkeyPatch.context() as patch:
            if name == "without-uv":
                patch.setattr(self.cluster, "bin", self.programs_without_uv)
                env["PATH"] = "/usr/bin:/bin"
            self.nodes[name] = self.cluster.start_worker(name, env, cpus=32, **options)

    def run_gang(self, command, **env):
        """On two nodes that meet on loopback."""
        names = ["gang-a", "gang-b"]
        for name in set(names) - set(self.nodes):
            self.add_node(name, address="127.0.0.1")
        job = self.api.run(command, nodes=2, node_selector={"name": names}, runtime_env=env)
        return Job(self.api, job)

    def upload(self, files):
        return self.api.upload(tar_of(files))

    def submit(self, command, files=None, node="a", api=None, secrets=None, retries=0, **env):
        """Other keyword arguments are the runtime_env."""
        if node not in self.nodes:
            self.add_node(node)
        if files:
            env = {"working_dir": self.upload(files), "subdir": ".", **env}
        spec = {"runtime_env": env, "secrets": secrets, "retries": retries}
        api = api or self.api
        return Job(api, api.submit(command, node_selector={"name": node}, **spec))

    def run(self, command, files=None, **settings):
        return self.submit(command, files, **settings).wait()

    def cli(self, subcommand, *arguments, **options):
        if "a" not in self.nodes:
            self.add_node("a")
        return self.cluster.cli(subcommand, "--node-selector", "name=a", *arguments, **options)

    def cache(self, node):
        (folder,) = {path.parent for path in self.nodes[node].dir.glob("*/*/turns")}
        return folder

    def processes(self):
        """The command line of each that has a word or a variable inside the cluster's folder."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                line = (folder / "cmdline").read_bytes()
                if bytes(self.cluster.dir) in line + (folder / "environ").read_bytes():
                    found[int(folder.name)] = line.replace(b"\0", b" ").decode(errors="replace")
        return found

    def wait_until_unused(self, prefix):
        users = Path(prefix).with_name("users")
        wait_for(lambda: not any(link.exists() for link in users.iterdir()), "its run to go")


@pytest.fixture(scope="session")
def lab(postgres, programs):
    with contextlib.closing(Cluster(postgres, programs)) as cluster:
        lab = Lab(cluster)
        with lab.default_index, lab.default_channel:
            yield lab


@pytest.fixture
def index():
    with Index() as index:
        yield index
