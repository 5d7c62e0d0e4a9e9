"""Uses only the client that openapi-python-client generated: run_a_job.py URL TOKEN ARCHIVE"""

import sys

from jobsubmit_client import AuthenticatedClient, models
from jobsubmit_client.api.cluster import get_cluster, list_nodes, list_queues
from jobsubmit_client.api.jobs import (
    cancel_job,
    download_output,
    explain_job,
    get_logs,
    list_attempts,
    list_events,
    list_jobs,
    list_outputs,
    submit_job,
)
from jobsubmit_client.api.packages import upload_package
from jobsubmit_client.types import File

url, token, archive = sys.argv[1:]
client = AuthenticatedClient(url, token, raise_on_unexpected_status=True)

with open(archive, "rb") as file:
    package = upload_package.sync(client=client, body=File(file))
request = models.JobRequest(
    entrypoint=["sh", "job.sh"],
    resources=models.ResourcesRequest(cpus=0.5, memory="1GiB"),
    runtime_env=models.RuntimeEnv(working_dir=package.id),
)
job = submit_job.sync(client=client, body=request, wait="1m")
assert (job.state, job.result) == (models.JobState.SUCCEEDED, {"answer": 42}), job
assert get_logs.sync(job.id, client=client) == "hello\n"
assert list_attempts.sync(job.id, client=client).attempts[0].exit_code == 0
assert list_events.sync(client=client).events[-1].type_ == "job.finished"
(output,) = list_outputs.sync(job.id, client=client).outputs
assert download_output.sync(job.id, output.path, client=client).payload.read() == b"kept\n"

request.resources.gpus = 8
hung = submit_job.sync(client=client, body=request)
assert hung.waiting.reason == "infeasible"
assert explain_job.sync(hung.id, client=client).suggestions
assert get_cluster.sync(client=client).demand[0].resources.gpus == 8
assert cancel_job.sync(hung.id, client=client).state == models.JobState.CANCELLED
assert [it.id for it in list_jobs.sync(client=client).jobs] == [hung.id, job.id]
assert list_nodes.sync(client=client).nodes[0].total.cpus == 2
assert list_queues.sync(client=client).queues[0].name == "default"

request.resources.gpus = -1
problem = submit_job.sync(client=client, body=request)
assert isinstance(problem, models.Problem) and problem.field == "resources.gpus", problem
