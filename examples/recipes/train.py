"""Fits a line to points. It stands in for your training in docs/recipes.md."""

import argparse
import json
import os
from pathlib import Path

import jobsubmit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="points/train.csv")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--lr", type=float, default=0.05)
    arguments = parser.parse_args()
    points = [[float(it) for it in line.split(",")] for line in arguments.data.read_text().split()]

    checkpoint = Path(os.environ["JOBSUBMIT_CHECKPOINT_DIR"], "state.json")
    state = json.loads(checkpoint.read_text()) if checkpoint.exists() else {"epoch": 0, "w": 0}
    while state["epoch"] < arguments.epochs:
        state = train_one_epoch(state, points, arguments.lr)
        jobsubmit.report(step=state["epoch"], loss=state["loss"])
        checkpoint.with_suffix(".new").write_text(json.dumps(state))
        checkpoint.with_suffix(".new").replace(checkpoint)

    Path("model.json").write_text(json.dumps({"w": state["w"]}))
    Path(os.environ["JOBSUBMIT_RESULT_FILE"]).write_text(json.dumps({"loss": state["loss"]}))


def train_one_epoch(
    state: dict[str, float], points: list[list[float]], lr: float
) -> dict[str, float]:
    epoch, w = state["epoch"] + 1, state["w"]
    w -= lr * sum(2 * x * (w * x - y) for x, y in points) / len(points)
    loss = sum((w * x - y) ** 2 for x, y in points) / len(points)
    print(f"epoch {epoch}  loss {loss:.3f}")
    return {"epoch": epoch, "w": w, "loss": loss}


if __name__ == "__main__":
    main()
