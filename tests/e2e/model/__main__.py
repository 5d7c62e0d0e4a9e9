"""Runs the model-based test of the life cycle for many seeds, each on a new database."""

import argparse
import contextlib
import io
import sys

from harness import Cluster, Postgres, installed_programs

from .scenario import OPERATIONS, Scenario


def passes(postgres, programs, seed, arguments):
    cluster = Cluster(postgres, programs)
    try:
        scenario = Scenario(cluster, seed, arguments.patience)
        found = scenario.run(arguments.operations)
    finally:
        complaints = [
            line for it in cluster.servers for line in it.log.splitlines() if " info: " not in line
        ]
        with contextlib.redirect_stdout(io.StringIO()):
            cluster.close()
        postgres.sql("postgres", f"DROP DATABASE {cluster.database} WITH (FORCE)")
    broken = {name: len(cases) for name, cases in found.items()}
    jobs = scenario.history.jobs.values()
    sizes = f"{len(jobs)} jobs, {sum(job.taken_back for job in jobs)} taken back"
    print(f"Seed {seed}: {sizes}, {broken or 'passed'}", flush=True)
    if found:
        print(scenario.describe(found), *complaints, sep="\n", file=sys.stderr)
    return not found


def main():
    parser = argparse.ArgumentParser(prog="scripts/model", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--seeds", type=int, default=50, help="how many")
    parser.add_argument("--operations", type=int, default=OPERATIONS, help="for each seed")
    parser.add_argument("--patience", type=float, default=30, help="seconds to wait for a rest")
    arguments = parser.parse_args()

    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    with installed_programs() as programs, contextlib.closing(Postgres()) as postgres:
        results = [passes(postgres, programs, seed, arguments) for seed in seeds]
    return 0 if all(results) else 1


sys.exit(main())
