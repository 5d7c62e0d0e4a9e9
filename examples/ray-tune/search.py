"""Searches for model.py's hyper-parameters with Ray Tune, on all of the job's nodes."""

import argparse
import json
import os
from pathlib import Path

import model
import ray
from ray import tune


def trial(config: dict[str, float]) -> None:
    for loss in model.train(config["learning_rate"], config["penalty"], epochs=5):
        tune.report({"loss": loss, "node": os.environ["JOBSUBMIT_NODE"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=8)
    trials = parser.parse_args().trials

    ray.init()  # Joins the job's cluster, which is running already.
    results = tune.Tuner(
        trial,
        param_space={
            "learning_rate": tune.loguniform(0.01, 0.3),
            "penalty": tune.loguniform(1e-5, 1e-2),
        },
        tune_config=tune.TuneConfig(metric="loss", mode="min", num_samples=trials),
        run_config=tune.RunConfig(storage_path=os.environ["JOBSUBMIT_CHECKPOINT_DIR"]),
    ).fit()
    if results.errors:
        raise results.errors[0]

    best = results.get_best_result()
    nodes = sorted({result.metrics["node"] for result in results})
    summary = {"loss": best.metrics["loss"], "config": best.config, "nodes": nodes}
    Path(os.environ["JOBSUBMIT_RESULT_FILE"]).write_text(json.dumps(summary))


if __name__ == "__main__":
    main()
