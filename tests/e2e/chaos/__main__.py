"""Runs jobs on two servers and three workers while they are broken, and checks the promise."""

import argparse
import contextlib
import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Api, Cluster, Postgres, installed_programs, network, wait_for

from . import checker, workload
from .faults import NODE_TIMEOUT, Faults


def start(cluster):
    """Gives each program's host."""
    hosts = {}
    database = f"postgresql://test@{network.HUB}/{cluster.database}"
    for host in map(network.Host, range(2)):
        options = {"listen": f"{host.address}:8642", "node_timeout": f"{NODE_TIMEOUT}s"}
        hosts[cluster.start_server(prefix=host.prefix, database=database, **options)] = host
    for host in map(network.Host, range(2, 5)):
        hosts[cluster.start_worker(prefix=host.prefix, cpus=16)] = host
    return hosts


def disturb(cluster, faults, specs, fault_count):
    """Spreads the submissions evenly over the faults, and gives their replies."""
    apis = [Api(server.url, cluster.token, timeout=2) for server in cluster.servers]
    submissions = []
    with ThreadPoolExecutor(16) as pool:
        while faults.step(fault_count) or len(submissions) < len(specs):
            due = min(len(specs) * (faults.done.total() + 1) // fault_count, len(specs))
            for number in range(len(submissions), due):
                order = apis if number % 2 else apis[::-1]
                submissions.append(pool.submit(workload.submit, order, specs[number]))
            time.sleep(0.02)
        wait_for(lambda: faults.step(0) or all(s.done() for s in submissions), timeout=600)
    return [submission.result() for submission in submissions]


def gather(api, job):
    logs = [
        api.get(f"/jobs/{job['id']}/logs", attempt=n + 1, stream="stdout").body
        for n in range(job["attempt"])
    ]
    return {
        "job": job,
        "events": api.events(job),
        "attempts": api.attempts(job),
        "logs": [checker.fingerprint(log) for log in logs],
    }


def run(cluster, arguments):
    chance = random.Random(arguments.seed)
    starts = cluster.dir / "starts"
    starts.touch()
    specs = [workload.make_spec(number, chance, starts) for number in range(arguments.jobs)]
    faults = Faults(cluster, start(cluster), chance)
    acknowledged = disturb(cluster, faults, specs, arguments.faults)

    wait_for(lambda: faults.step(0) or all(s.ready_file.exists() for s in cluster.servers))
    api, live = cluster.api, "/jobs?limit=1&state=queued,preparing,running,stopping"
    wait_for(
        lambda: not workload.insist([api], "GET", live)["jobs"],
        lambda: f"every job to end: {api.get(live).text}",
        timeout=120 + arguments.jobs / 20,
    )
    return {
        "faults": faults.done,
        "acknowledged": acknowledged,
        "records": [gather(api, job) for job in api.jobs()],
        "starts": [line.split()[:2] for line in starts.read_text().splitlines()],
    }


def summary(evidence):
    records = evidence["records"]
    attempts = [attempt for record in records for attempt in record["attempts"]]
    return {
        "faults": evidence["faults"],
        "jobs": Counter(checker.kind_of(r["job"]) or r["job"]["state"] for r in records),
        "attempts": len(attempts),
        "attempts lost": sum(checker.kind_of(attempt) == "node_lost" for attempt in attempts),
        "log bytes": sum(size for record in records for size, _ in record["logs"]),
        "violations": checker.violations(evidence),
    }


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--evidence", type=Path, help="write what the checker was given here")
    arguments = parser.parse_args()

    with (
        network.isolated(),
        installed_programs() as programs,
        contextlib.closing(Postgres(durable=True, address=network.HUB)) as postgres,
        contextlib.redirect_stdout(sys.stderr),
        contextlib.closing(Cluster(postgres, programs)) as cluster,
    ):
        evidence = run(cluster, arguments)
    if arguments.evidence:
        arguments.evidence.write_text(json.dumps(evidence))
    result = summary(evidence)
    print(json.dumps(result, indent=2))
    return 1 if result["violations"] else 0


sys.exit(main())
