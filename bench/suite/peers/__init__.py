"""Other job services, real ones, measured as jobsubmit is."""

import contextlib
import statistics
import sys
import traceback
from dataclasses import dataclass, field

from ..figures import Figure, markdown, number, spread
from ..hot_path import FINISHED, LATENCY, POLLED, SUBMITTED
from ..settings import Settings
from ..system import describe
from .hyperqueue import HyperQueue
from .nomad import Nomad
from .peer import Peer
from .ray import Ray
from .sandbox import sandbox
from .slurm import Slurm, Srun

ALL: dict[str, type[Peer]] = {
    "Ray": Ray,
    "Slurm": Slurm,
    "Slurm's srun": Srun,
    "Nomad": Nomad,
    "HyperQueue": HyperQueue,
}
MEASURES = [LATENCY, FINISHED, SUBMITTED, POLLED]
STARTS = 3


@dataclass
class Result:
    name: str
    guarantee: str
    version: str = ""
    missing: str = ""  # Why it lacks some of its measures, or all.
    faults: list[str] = field(default_factory=list)  # Also those that a new start got past.
    samples: dict[str, list[float]] = field(default_factory=dict)


def start(peer: Peer) -> contextlib.ExitStack:
    with contextlib.ExitStack() as stack:
        peer.start(stack.enter_context(sandbox()))
        return stack.pop_all()


def start_patiently(peer: Peer) -> contextlib.ExitStack:
    """On a busy machine, Ray gives up when its own parts are slow to start."""
    try:
        return start(peer)
    except OSError as error:
        print(f"It did not start, and is tried once more: {error}", file=sys.stderr)
        return start(peer)


def take_the_rest(peer: Peer, result: Result) -> None:
    with start(peer):
        for measure in peer.measures:
            samples = result.samples.setdefault(measure, [])
            while len(samples) < min(peer.settings.repeats, 3):
                samples.append(peer.take(measure))
            print(result.name, measure, samples, file=sys.stderr)


def measure_one(settings: Settings, name: str) -> Result:
    """A peer that fails is started anew, since slurmrestd resets a connection now and then."""
    peer = ALL[name](settings)
    result = Result(name, peer.guarantee)
    try:
        result.version = peer.install()
    except (OSError, RuntimeError) as error:
        result.missing = f"It could not be installed. {describe(error)}"
        return result
    for _ in range(STARTS):
        try:
            take_the_rest(peer, result)
            result.missing = ""
            break
        except Exception as error:
            traceback.print_exc()
            result.faults.append(describe(error))
            result.missing = f"It failed in each of {STARTS} starts. {result.faults[-1]}"
    return result


def measure(settings: Settings, names: list[str]) -> list[Result]:
    return [measure_one(settings, name) for name in names]


def medians(ours: list[Figure], others: list[Result]) -> dict[str, dict[str, float]]:
    own = {figure.name: figure.median for figure in ours}
    return {
        measure: {"jobsubmit": own[measure]}
        | {o.name: statistics.median(o.samples[measure]) for o in others if o.samples.get(measure)}
        for measure in MEASURES
    }


def table(ours: list[Figure], others: list[Result]) -> str:
    """Each cell ends with how many times better jobsubmit did."""
    values = medians(ours, others)

    def cell(other: Result, measure: str) -> str:
        if other.name not in values[measure]:
            return "missing" if other.missing else ""
        ratio = values[measure]["jobsubmit"] / values[measure][other.name]
        lead = 1 / ratio if measure == LATENCY else ratio
        return f"{spread(other.samples[measure])}; **{number(lead)}×**"

    rows = [
        [f"{o.name} {o.version}", *(cell(o, m) for m in MEASURES), o.missing or o.guarantee]
        for o in others
    ]
    return markdown(["peer", *MEASURES, "when it has answered a submission"], rows)
