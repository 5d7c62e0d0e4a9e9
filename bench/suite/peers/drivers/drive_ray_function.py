"""Calls a function through Ray Jobs, as its users do, and prints each call's seconds.

The pickled call goes in a working dir, and the value comes back in the log.
"""

import base64
import sys
import tempfile
import time
from pathlib import Path

import cloudpickle
from ray.job_submission import JobSubmissionClient

RUNNER = """
import base64, cloudpickle
value = cloudpickle.load(open("call.pkl", "rb"))()
print("value", base64.b64encode(cloudpickle.dumps(value)).decode())
"""


def call(client: JobSubmissionClient, number: int) -> object:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "run.py").write_text(RUNNER)
        Path(folder, "call.pkl").write_bytes(cloudpickle.dumps(lambda: number))
        job = client.submit_job(entrypoint="python run.py", runtime_env={"working_dir": folder})
    while not client.get_job_status(job).is_terminal():
        time.sleep(0.005)
    return cloudpickle.loads(base64.b64decode(client.get_job_logs(job).split("value ")[-1]))


def main(first: int, count: int) -> None:
    client = JobSubmissionClient("http://127.0.0.1:8265")
    for number in range(first, first + count):
        start = time.perf_counter()
        if call(client, number) != number:
            sys.exit("The function returned another value.")
        print(time.perf_counter() - start)


main(int(sys.argv[1]), int(sys.argv[2]))
