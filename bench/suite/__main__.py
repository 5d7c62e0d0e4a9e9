"""Measures jobsubmit, the machine's floors and the peers, one after another."""

import argparse
import json
import os
import platform
import re
import sys
import traceback
from pathlib import Path

from . import (
    chart,
    environments,
    extremes,
    features,
    files,
    fleet,
    history,
    hot_path,
    images,
    inside,
    million,
    peers,
    projects,
    python_client,
    shapes,
    soak,
    watching,
)
from .figures import Figure, table
from .http import Json
from .service import postgres_program
from .settings import Settings, sized
from .system import describe, run

PARTS = {
    "hot-path": hot_path.measure,
    "features": features.measure,
    "environments": environments.measure,
    "projects": projects.measure,
    "python": python_client.measure,
    "files": files.measure,
    "images": images.measure,
    "inside": inside.measure,
    "watching": watching.measure,
    "fleet": fleet.measure,
    "history": history.measure,
    "million": million.measure,
    "shapes": shapes.measure,
    "extremes": extremes.measure,
    "soak": soak.measure,
}
DEFAULT_PARTS = {
    "full": list(dict.fromkeys(["hot-path", "peers", *PARTS])),
    "quick": ["hot-path"],
    "tiny": list(PARTS),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(DEFAULT_PARTS['full'])}")
    for size, text in [("quick", "hot-path alone, in under two minutes"), ("tiny", "for tests")]:
        parser.add_argument(f"--{size}", dest="size", action="store_const", const=size, help=text)
    parser.add_argument("--peer", action="append", choices=list(peers.ALL), help="only this one")
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="for JSON and chart")
    parser.set_defaults(size="full")
    arguments = parser.parse_args()
    arguments.parts = arguments.parts or DEFAULT_PARTS[arguments.size]
    if unknown := set(arguments.parts) - set(DEFAULT_PARTS["full"]):
        parser.error(f"there is no part {unknown.pop()}")
    if "peers" in arguments.parts:
        # They are held against our figures of the same run.
        arguments.parts = list(dict.fromkeys(["hot-path", *arguments.parts]))
    return arguments


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["cores"]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} × {model[0]}, {memory:.0f} GiB, "
        f"Linux {platform.release()}, {run(postgres_program('postgres'), '--version').strip()}"
    )


def measure_peers(
    settings: Settings, arguments: argparse.Namespace, ours: list[Figure]
) -> list[Json]:
    others = peers.measure(settings, arguments.peer or list(peers.ALL))
    print(peers.table(ours, others), flush=True)
    (arguments.out / "performance.svg").write_text(chart.draw(peers.medians(ours, others)))
    return [vars(other) for other in others]


def main() -> None:
    arguments = parse_arguments()
    settings = sized(arguments.size, arguments.build.resolve())
    arguments.out.mkdir(parents=True, exist_ok=True)
    failed: dict[str, str] = {}
    results: Json = {"machine": machine(), "size": arguments.size, "failed": failed}
    measured: dict[str, list[Figure]] = {}
    print(results["machine"])
    for part in arguments.parts:
        print(f"\n## {part}\n", flush=True)
        try:
            if part != "peers":
                measured[part] = PARTS[part](settings)
                print(table(measured[part]), flush=True)
                results[part] = [figure.to_json() for figure in measured[part]]
            elif "hot-path" in failed:
                failed[part] = "There are no figures of hot-path to hold them against."
            else:
                results[part] = measure_peers(settings, arguments, measured["hot-path"])
                if faults := [
                    f"{it['name']}: {it['missing']}" for it in results[part] if it["missing"]
                ]:
                    failed[part] = " ".join(faults)
        except Exception as error:  # A whole run takes hours, and the other parts still count.
            traceback.print_exc()
            failed[part] = describe(error)
        (arguments.out / "results.json").write_text(json.dumps(results, indent=2) + "\n")
    print(f"\nThe same as JSON: {arguments.out / 'results.json'}", file=sys.stderr)
    if failed:
        sys.exit("\n".join(f"The part {part} failed. {why}" for part, why in failed.items()))


main()
