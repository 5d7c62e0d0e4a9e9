"""Optuna chooses the learning rates and prunes by the jobs' curves. Each trial is a job."""

import argparse
import concurrent.futures
import random
import time
from typing import TYPE_CHECKING

import optuna
from optuna.trial import TrialState

import jobsubmit

if TYPE_CHECKING:
    from jobsubmit.functions.future import Future

# Optuna prunes only against trials that have finished, so these come first.
BASELINES = (0.3, 0.2)
HOPELESS = 1e-6


def train(lr: float, epoch_seconds: float) -> float:
    """Fits y = 3x. This runs on a node, which needs no Optuna."""
    generator = random.Random(0)
    xs = [generator.gauss(0, 1) for _ in range(200)]
    weight = 0.0
    for epoch in range(10_000):
        weight -= lr * sum((weight - 3) * x * x for x in xs) / len(xs)
        loss = sum((weight * x - 3 * x) ** 2 for x in xs) / len(xs)
        jobsubmit.report(step=epoch, loss=loss)
        if loss < 1e-4:
            break
        time.sleep(epoch_seconds)  # In place of real work.
    return loss


def is_losing(trial: optuna.Trial, job: jobsubmit.Job, steps_seen: set[int]) -> bool:
    """Hands Optuna the new points of the job's curve, one at a time."""
    for point in job.metrics().get("loss", []):
        if (step := int(point["step"])) not in steps_seen:
            steps_seen.add(step)
            trial.report(point["value"], step)
            if trial.should_prune():
                return True
    return False


def settle(
    study: optuna.Study, trial: optuna.Trial, future: "Future[float]", seen: set[int]
) -> bool:
    """Tells the study of a trial that has ended or should end, and says whether it has."""
    has_ended = future.done()  # Asked first, so that the curve below is whole if it has.
    if is_losing(trial, future.job, seen):
        future.cancel()  # False if it has ended meanwhile. Its result then counts.
    if future.cancelled():
        study.tell(trial, state=TrialState.PRUNED)
    elif not has_ended:
        return False
    elif error := future.exception():
        print(f"Trial {trial.number} failed: {error!r}")
        study.tell(trial, state=TrialState.FAIL)
    else:
        study.tell(trial, future.result())
    return True


def search(study: optuna.Study, count: int, parallel: int, epoch_seconds: float) -> None:
    running: dict[Future[float], tuple[optuna.Trial, set[int]]] = {}
    with jobsubmit.Client().executor(cpus=0.5, metadata={"study": study.study_name}) as pool:
        while count or running:
            while count and len(running) < parallel:
                trial, count = study.ask(), count - 1
                lr = trial.suggest_float("lr", HOPELESS, 1, log=True)
                future = pool.submit(train, lr, epoch_seconds)
                trial.set_user_attr("job", future.job.id)
                running[future] = (trial, set())
            concurrent.futures.wait(running, 0.5, concurrent.futures.FIRST_COMPLETED)
            for future, (trial, seen) in list(running.items()):
                if settle(study, trial, future, seen):
                    del running[future]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12, help="after the baselines")
    parser.add_argument("--parallel", type=int, default=4)
    parser.add_argument("--epoch-seconds", type=float, default=0.1)
    options = parser.parse_args()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=len(BASELINES), n_warmup_steps=2)
    study = optuna.create_study(pruner=pruner)
    for lr in (*BASELINES, HOPELESS):
        study.enqueue_trial({"lr": lr})
    for count in (len(BASELINES), options.trials):
        search(study, count, options.parallel, options.epoch_seconds)

    for trial in study.trials:
        job, lr = trial.user_attrs["job"][:8], trial.params["lr"]
        print(f"{trial.number:3} {job} {trial.state.name:8} lr={lr:<8.2g} loss={trial.value}")
    print(f"best: trial {study.best_trial.number}")


if __name__ == "__main__":
    main()
