"""What the field's tools make of openapi.yaml."""

import os
import subprocess
from pathlib import Path

import pytest
from being_told import Receiver
from harness import ROOT, tar_of
from harness.downloads import python_environment

pytestmark = pytest.mark.large

SCRIPTS = Path(__file__).with_name("from_openapi")
# The document cannot state every rule, so a request that fits it may be refused; and the server is
# laxer than it, for it takes a number as a string and null for any key.
UNFITTING_CHECKS = "positive_data_acceptance,negative_data_rejection"


@pytest.fixture(scope="module")
def tools():
    venv = python_environment("api-tools", "schemathesis==4.32.5", "openapi-python-client==0.29.1")
    return venv / "bin"


def run(cluster, *command, **env):
    env = cluster.environment(no_proxy="127.0.0.1", PYTHONDONTWRITEBYTECODE=1, **env)
    done = subprocess.run(command, cwd=cluster.dir, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_generated_client_runs_a_job(tools, cluster, api):
    document, path = ROOT / "openapi.yaml", f"{tools}:/usr/bin"
    generate = ["generate", "--path", document, "--meta", "none", "--fail-on-warning"]
    # It knows neither the type of /openapi.yaml itself nor those of a tree's segments.
    overrides = dict.fromkeys(["application/zstd", "application/zlib"], "application/octet-stream")
    overrides["application/yaml"] = "text/yaml"
    (cluster.dir / "config.yml").write_text(f"content_type_overrides: {overrides}")
    run(cluster, tools / "openapi-python-client", *generate, "--config", "config.yml", PATH=path)
    script = """
        echo hello; cd $JOBSUBMIT_OUTPUT_DIR; mkdir runs; echo kept > 'runs/a b'
        echo '{"answer": 42}' > $JOBSUBMIT_RESULT_FILE
    """
    (cluster.dir / "code.tar").write_bytes(tar_of({"job.sh": script}))
    arguments = SCRIPTS / "run_a_job.py", api.url, api.token, "code.tar"
    run(cluster, tools / "python", *arguments, PYTHONPATH=cluster.dir)


@pytest.mark.timeout(900)
def test_schemathesis_finds_no_fault(tools, network, cluster):
    """No worker is left to run what it submits. SCHEMATHESIS_SEED draws other requests."""
    api = cluster.start_server(webhook_allow="127.0.0.1", quiet=True).api
    worker = cluster.start_worker(gpus=1)
    job = api.run("echo hi; echo kept > $JOBSUBMIT_OUTPUT_DIR/file; exit 3")
    worker.stop()
    own_token = api.get("/tokens").expect(200)["tokens"][0]
    (cluster.dir / "schemathesis.toml").write_text(f"""
        [[operations]]
        include-path-regex = "^/(api/)?jobs/.id./(why|logs|events|attempts|environment|outputs)$"
        parameters = {{ "path.id" = "{job["id"]}" }}

        # Ray answers 500 to a taken id and to deleting a live job. The log tells real faults apart.
        [[operations]]
        include-operation-id = ["ray_submit_job", "ray_submit_job_without_slash", "ray_delete_job"]
        checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "500"]
    """)
    with Receiver() as receiver:
        report = run(
            cluster,
            *(tools / "schemathesis", "run", f"{api.url}/openapi.yaml", "--no-color"),
            *("--header", f"Authorization: Bearer {api.token}", "--exclude-tag", "workers"),
            *("--checks", "all", "--exclude-checks", UNFITTING_CHECKS, "--continue-on-failure"),
            *("--max-examples", "15", "--seed", os.environ.get("SCHEMATHESIS_SEED", "1")),
            *("--suppress-health-check", "all", "--request-timeout", "30", "--no-shrink"),
            SCHEMATHESIS_HOOKS=SCRIPTS / "schemathesis_hooks.py",
            RECEIVER_URL=receiver.url,
            OWN_TOKEN_ID=own_token["id"],
        )
    print(report)
    assert " error: " not in cluster.servers[0].log
    assert "Authentication failed" not in report and len(api.jobs()) > 10
