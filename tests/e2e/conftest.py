"""Fixtures for tests of the real programs.

def test_something(api):            # a server and a worker with two CPUs
    assert api.output("echo hi") == "hi\\n"

def test_something_else(cluster):   # nothing running yet
    api = cluster.start_server(warn_after="1s").api
    cluster.start_worker("big", cpus=8, gpus=2)
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "lab")

from harness import BUILD, Cluster, Postgres  # noqa: E402
from lab import index, lab  # noqa: E402, F401


@pytest.fixture(scope="session")
def programs():
    """The programs and uv, in a folder that jobs under any account can read."""
    with tempfile.TemporaryDirectory(prefix="js-bin-") as folder:
        os.chmod(folder, 0o755)
        for program in [*(BUILD / "bin").glob("jobsubmit*"), Path(sys.executable).with_name("uv")]:
            shutil.copy(program, folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def postgres():
    instance = Postgres()
    yield instance
    instance.close()


@pytest.fixture
def cluster(postgres, programs):
    cluster = Cluster(postgres, programs)
    yield cluster
    cluster.close()
    postgres.sql("postgres", f"DROP DATABASE {cluster.database} WITH (FORCE)")


@pytest.fixture
def api(cluster):
    cluster.start_server()
    cluster.start_worker()
    return cluster.api


@pytest.fixture(scope="module")
def shared_cluster(postgres, programs):
    """A server and a worker with eight CPUs, for a module's tests that leave both as they were."""
    cluster = Cluster(postgres, programs)
    try:
        cluster.start_server()
        cluster.start_worker(cpus=8)
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def conda_tool():
    tool = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if not tool and os.environ.get("CI"):
        pytest.fail("CI needs micromamba, mamba or conda")
    return tool or pytest.skip("needs micromamba, mamba or conda")
