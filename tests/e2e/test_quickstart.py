"""scripts/quickstart, as a new user runs it, but with a folder and a port of the test's own."""

import json
import os
import re
import subprocess

import pytest
from harness import ROOT


@pytest.mark.large
@pytest.mark.timeout(1800)
def test_quickstart_twice(cluster):
    env = {
        **os.environ,
        "JOBSUBMIT_DIR": str(cluster.dir / "service"),
        "JOBSUBMIT_LISTEN": "127.0.0.1:0",
        "JOBSUBMIT_TEST_CLUSTER": str(cluster.dir),
    }

    def shell(line):
        done = subprocess.run(
            ["bash", "-c", line], cwd=ROOT, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for _ in range(2):
        output = shell("scripts/quickstart")
        assert float(re.findall(r"test accuracy ([\d.]+)%", output)[-1]) > 90
        assert "Needs 128 GPUs" in output
        assert "(too-big) is cancelled" in output
    (curl,) = re.findall(r"^  curl .*", output, re.MULTILINE)
    job = json.loads(shell(curl))
    assert shell(f"build/release/bin/jobsubmit logs -f {job['id']}") == "hello\n"
    assert "epoch 10" in shell("build/release/bin/jobsubmit run -f examples/digits/job.yaml")
    assert "is down" in shell(output.splitlines()[-1])
