"""Fixtures for tests of the real programs.

def test_something(api):            # a server and a worker with two CPUs
    assert api.output("echo hi") == "hi\\n"

def test_something_else(cluster):   # nothing running yet
    api = cluster.start_server(warn_after="1s").api
    cluster.start_worker("big", cpus=8, gpus=2)
"""

import contextlib
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("browser", "harness", "lab", "ray_site")

from browser import chromium, page, user  # noqa: E402, F401
from harness import ROOT, Cluster, installed_programs  # noqa: E402
from harness.fixtures import cluster, conda_tool, network, postgres, programs  # noqa: E402, F401
from harness.registry import Registry  # noqa: E402
from lab import index, lab  # noqa: E402, F401
from ray_site import ray_site, ray_venv  # noqa: E402, F401


@pytest.fixture(scope="session")
def first_release():
    """As `programs`, but those of 0.1.0."""
    built = subprocess.run(ROOT / "scripts/build-first-release", capture_output=True, text=True)
    if built.returncode == 3:
        pytest.skip(built.stderr.strip())
    assert built.returncode == 0, built.stderr
    with installed_programs(Path(built.stdout.strip())) as folder:
        yield folder


@pytest.fixture
def api(cluster):  # noqa: F811
    cluster.start_server()
    cluster.start_worker()
    return cluster.api


@pytest.fixture(scope="module")
def shared_cluster(postgres, programs):  # noqa: F811
    """A server and a worker with eight CPUs, for a module's tests that leave both as they were."""
    cluster = Cluster(postgres, programs)  # noqa: F811
    try:
        cluster.start_server()
        cluster.start_worker(cpus=8)
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="session")
def private_registry_server():
    with contextlib.closing(Registry().start()) as server:
        yield server


@pytest.fixture(scope="session")
def open_registry_server():
    with contextlib.closing(Registry(private=False).start()) as server:
        yield server


@pytest.fixture
def registry(private_registry_server):
    """A repository of the test's own, behind a password: see harness/registry.py."""
    return private_registry_server.repository()


@pytest.fixture
def open_registry(open_registry_server):
    return open_registry_server.repository()


@pytest.fixture
def own_registry():
    """Gives a repository on a server that nobody shares. The arguments are those of Registry."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            contextlib.closing(Registry(**options).start())
        ).repository()
