"""Runs jobs on two servers and three workers while they are broken, and checks the promise."""

import argparse
import contextlib
import json
import random
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Cluster, Postgres, installed_programs, network, wait_for
from harness.ledger import ledger_faults

from . import checker, workload
from .faults import NODE_TIMEOUT, WARN_AFTER, Faults
from .nodes import Node
from .ticks import Ticks, is_scheduled

FAULTS_BETWEEN_RESTORES = 25
SAVED = re.compile(r"Saved the checkpoint: (\d+) file")


def start(cluster, chance):
    server_hosts = {}
    database = f"postgresql://test@{network.HUB}/{cluster.database}"
    options = {
        "client_timeout": "10s",  # So that logs move to the store while it is being broken.
        "database_reserve": "32MiB",
        "object_store": cluster.dir / "objects",
        "node_timeout": f"{NODE_TIMEOUT}s",
        "warn_after": f"{WARN_AFTER}s",
    }
    for host in map(network.Host, range(2)):
        listen = f"{host.address}:8642"
        server = cluster.start_server(
            prefix=host.prefix, database=database, listen=listen, **options
        )
        server_hosts[server] = host
    cluster.api.put("/queues/default", {"min_run_time": 0}).expect(200)
    nodes = [Node(cluster, f"node{n}", network.Host(n), chance) for n in range(2, 5)]
    return Faults(cluster, nodes, server_hosts, chance)


def go_back_to_a_dump(cluster, faults, evidence):
    """Some jobs are submitted after the dump, and are running or have ended when it is restored."""
    dump = cluster.dump()
    for _ in range(8):
        name = f"forgotten{len(evidence['forgotten'])}"
        spec = workload.make_spec(name, faults.random, cluster.dir, pauses=(0, 1, 4))
        evidence["forgotten"].append(workload.submit(faults.apis, spec)["id"])
    for server in cluster.servers:
        server.kill()
    cluster.restore(dump)
    evidence["rewound"] += cluster.sql("SELECT id FROM live").split()
    for server in cluster.servers:
        server.spawn()
    faults.done["restore a dump"] += 1


def disturb(cluster, faults, specs, fault_count):
    """Spreads the submissions evenly over the faults, and gives their replies."""
    submissions, evidence = [], {"forgotten": [], "rewound": []}
    ticks = Ticks(cluster)

    def is_calm():
        is_mended = not faults.step(0) and ticks.is_idle()
        return is_mended and all(it.done() for it in submissions) and are_ready(cluster)

    with ThreadPoolExecutor(16) as pool:
        while faults.step(fault_count) or len(submissions) < len(specs):
            due = min(len(specs) * (faults.done.total() + 1) // fault_count, len(specs))
            for number in range(len(submissions), due):
                order = faults.apis if number % 2 else faults.apis[::-1]
                submissions.append(pool.submit(workload.submit, order, specs[number]))
            if faults.done.total() // FAULTS_BETWEEN_RESTORES > faults.done["restore a dump"]:
                wait_for(is_calm, timeout=600)
                go_back_to_a_dump(cluster, faults, evidence)
            ticks.step(pool)
            time.sleep(0.02)
        wait_for(is_calm, timeout=600)
    acknowledged = [submission.result() for submission in submissions]
    return evidence | {"acknowledged": acknowledged, "ticks_due": ticks.count()}


def are_ready(cluster):
    return all(server.ready_file.exists() for server in cluster.servers)


def gather(api, job):
    logs = [
        api.get(f"/jobs/{job['id']}/logs", attempt=n + 1, stream="stdout").body
        for n in range(job["attempt"])
    ]
    setups = [api.logs(job, attempt=n + 1, stream="setup") for n in range(job["attempt"])]
    return {
        "job": job,
        "files_saved": [max(map(int, SAVED.findall(log)), default=0) for log in setups],
        "curves": api.get(f"/jobs/{job['id']}/metrics", series="n").expect(200),
        "events": api.events(job),
        "attempts": api.attempts(job),
        "logs": [
            checker.fingerprint(
                checker.with_gaps_filled(log, checker.whole_log(job["spec"], n + 1))
            )
            for n, log in enumerate(logs)
        ],
    }


def run(cluster, arguments):
    chance = random.Random(arguments.seed)
    starts, clashes, found = (cluster.dir / name for name in ("starts", "clashes", "found"))
    for file in starts, clashes, found:
        file.touch()
    specs = [workload.make_spec(f"job{n}", chance, cluster.dir) for n in range(arguments.jobs)]
    faults = start(cluster, chance)
    evidence = disturb(cluster, faults, specs, arguments.faults)

    api, live = cluster.api, "/jobs?limit=1&state=queued,preparing,running,stopping"
    wait_for(
        lambda: not faults.step(0) and not workload.insist([api], "GET", live)["jobs"],
        lambda: f"every job to end: {api.get(live).text}",
        timeout=120 + arguments.jobs / 20,
    )
    wait_for(lambda: not faults.step(0) and not faults.said() - {"node_conflict"}, faults.said)
    jobs = api.jobs()
    return evidence | {
        "faults": faults.done,
        "named_after": faults.named_after,
        "found": [line.split() for line in found.read_text().splitlines()],
        "ledger_faults": ledger_faults(cluster),
        "clashes": clashes.read_text().split(),
        "records": [gather(api, job) for job in jobs if not is_scheduled(job)],
        "ticks_fired": sum(map(is_scheduled, jobs)),
        "starts": [line.split()[:2] for line in starts.read_text().splitlines()],
    }


def summary(evidence):
    records = evidence["records"]
    attempts = [attempt for record in records for attempt in record["attempts"]]
    return {
        "faults": evidence["faults"],
        "named after": evidence["named_after"],
        "jobs": Counter(checker.kind_of(r["job"]) or r["job"]["state"] for r in records),
        "attempts": len(attempts),
        "attempts lost": sum(checker.kind_of(attempt) == "node_lost" for attempt in attempts),
        "attempts put back": Counter(
            kind for kind in map(checker.kind_of, attempts) if kind in checker.PUT_BACK
        ),
        "attempts that had a checkpoint": sum(len(it) > 2 for it in evidence["found"]),
        "ticks": evidence["ticks_due"],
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
        contextlib.closing(
            Postgres(durable=True, address=network.HUB, disk=f"{200 + arguments.jobs // 8}m")
        ) as postgres,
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
