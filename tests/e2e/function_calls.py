"""Fixtures for the tests of functions.

Their functions are closures, and have no `assert`, which pytest would rewrite into a use of itself.
"""

import subprocess
import sys
import textwrap
import time

import pytest
from harness import ROOT
from harness.processes import TIMEOUT

import jobsubmit


@pytest.fixture
def client(shared_cluster, monkeypatch):
    monkeypatch.setattr("jobsubmit.functions.cancelling.CANCEL_WAIT", TIMEOUT)
    with jobsubmit.Client(shared_cluster.api.url, token=shared_cluster.token) as client:
        yield client


@pytest.fixture
def pool(client):
    with client.executor(cpus=0.1) as pool:
        yield pool
        client.cancel(mine=True)  # Or a test that fails would wait here for its gates.


def gated():
    """A function that returns its second argument once the first, a path, exists."""

    def wait_for_gate(gate, value=None):
        while not gate.exists():
            time.sleep(0.02)
        return value

    return wait_for_gate


def script_command(cluster, folder, text, python=sys.executable, **env):
    """The arguments for subprocess of a user's script, which has the client as `client`."""
    header = "import jobsubmit\nclient = jobsubmit.Client()\n"
    (folder / "main.py").write_text(header + textwrap.dedent(text))
    path = f"{ROOT / 'python'}:{env.pop('PYTHONPATH', '')}".rstrip(":")
    return {
        "args": [python, "main.py"],
        "cwd": folder,
        "env": cluster.cli_environment(PYTHONPATH=path, **env),
        "text": True,
    }


def run_script(cluster, folder, text, **options):
    command = script_command(cluster, folder, text, **options)
    done = subprocess.run(**command, capture_output=True, timeout=2 * TIMEOUT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done
