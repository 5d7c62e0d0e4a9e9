"""Trains one model on every node of the job, with Horovod over MPI."""

import hashlib
import json
import os
import sys
from pathlib import Path

import horovod.torch as hvd
import torch
from model import make_batch, make_model

STEPS = 200


def train(model: torch.nn.Module) -> None:
    adam = torch.optim.Adam(model.parameters(), lr=0.02)
    optimizer = hvd.DistributedOptimizer(adam, named_parameters=model.named_parameters())
    for step in range(1, STEPS + 1):
        points, labels = make_batch(64)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(points), labels)
        loss.backward()
        optimizer.step()
        if hvd.rank() == 0 and step % 50 == 0:
            print(f"step {step}: loss {loss.item():.3f}")


def main() -> None:
    hvd.init()
    torch.manual_seed(hvd.rank())  # Each process sees data of its own.
    model = make_model()
    hvd.broadcast_parameters(model.state_dict(), root_rank=0)
    train(model)

    weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy()
    digest = hashlib.sha256(weights.tobytes()).hexdigest()[:16]
    # In one write, so that the lines of different processes do not mix.
    sys.stdout.write(f"process {hvd.rank()} on {os.environ['JOBSUBMIT_NODE']}: weights {digest}\n")
    if hvd.rank() == 0:
        points, labels = make_batch(1000)
        accuracy = (model(points).argmax(dim=1) == labels).float().mean().item()
        result = {"accuracy": round(accuracy, 3), "processes": hvd.size()}
        Path(os.environ["JOBSUBMIT_RESULT_FILE"]).write_text(json.dumps(result))
        torch.save(model.state_dict(), Path(os.environ["JOBSUBMIT_OUTPUT_DIR"]) / "model.pt")


if __name__ == "__main__":
    main()
