"""drive_hyperqueue.py MEASURE COUNT SLOTS: ends with one figure, from a cluster of its own."""

import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from hyperqueue import Client, Job, LocalCluster
from hyperqueue.cluster import WorkerConfig

# Its client has no more than one request open, and each further one costs a Python process.
CLIENTS = 4


def job_of(tasks: int) -> Job:
    job = Job()
    for _ in range(tasks):
        job.program(["true"])
    return job


def seconds_to_finish(client: Client, tasks: int) -> float:
    job = job_of(tasks)
    start = time.perf_counter()
    submitted = client.submit(job)
    # Below the call that draws a progress bar.
    if client.connection.wait_for_jobs([submitted.id], lambda _: None):
        raise SystemExit("A task failed.")
    return time.perf_counter() - start


def seconds_to_start(client: Client, pipe: Path) -> float:
    """Its call that waits looks only once a second, so the task itself says that it has run."""
    job = Job()
    job.program(["sh", "-c", f": > {pipe}"])
    start = time.perf_counter()
    client.submit(job)
    pipe.read_bytes()
    seconds = time.perf_counter() - start
    time.sleep(0.1)  # So that each finds the cluster idle.
    return seconds


def submit_many(folder: str, count: int) -> tuple[float, float]:
    client, job = Client(folder), job_of(1)
    start = time.monotonic()
    for _ in range(count):
        client.submit(job)
    return start, time.monotonic()


def submissions_a_second(folder: str, count: int) -> float:
    with ProcessPoolExecutor(CLIENTS, get_context("spawn")) as pool:
        spans = list(pool.map(submit_many, [folder] * CLIENTS, [count] * CLIENTS))
    return CLIENTS * count / (max(end for _, end in spans) - min(start for start, _ in spans))


def main(measure: str, count: int, slots: int) -> float:
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder, LocalCluster(folder) as cluster:
        if measure == "submitted":
            return submissions_a_second(cluster.cluster.server_dir, count)
        cluster.start_worker(WorkerConfig(cores=slots))
        client = cluster.client()
        seconds_to_finish(client, 1)
        if measure == "finished":
            return count / seconds_to_finish(client, count)
        os.mkfifo(pipe := Path(folder, "pipe"))
        return 1000 * statistics.median(seconds_to_start(client, pipe) for _ in range(count))


if __name__ == "__main__":
    print(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
