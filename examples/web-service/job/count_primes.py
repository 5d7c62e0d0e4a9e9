"""The job: counts the primes below $BELOW, with progress, a result and an output file."""

import json
import math
import os
from pathlib import Path

STEPS = 10


def is_prime(number: int) -> bool:
    return number > 1 and all(number % factor for factor in range(2, math.isqrt(number) + 1))


def main() -> None:
    below = int(os.environ["BELOW"])
    primes: list[int] = []
    for step in range(STEPS):
        primes += filter(is_prime, range(below * step // STEPS, below * (step + 1) // STEPS))
        progress = {"percent": 100 * (step + 1) // STEPS}
        Path(os.environ["JOBSUBMIT_PROGRESS_FILE"]).write_text(json.dumps(progress))

    listing = "".join(f"{prime}\n" for prime in primes)
    Path(os.environ["JOBSUBMIT_OUTPUT_DIR"], "primes.txt").write_text(listing)
    Path(os.environ["JOBSUBMIT_RESULT_FILE"]).write_text(json.dumps({"count": len(primes)}))


if __name__ == "__main__":
    main()
