"""Trains a small classifier with DistributedDataParallel, and goes on from its last checkpoint."""

import argparse
import json
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

STEPS_PER_EPOCH = 20


def make_batch(seed: int, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Points in a square, labelled by whether they lie in a circle."""
    points = torch.rand(size, 2, generator=torch.Generator().manual_seed(seed)) * 2 - 1
    return points, (points.norm(dim=1) < 0.8).long()


def train_epoch(model: nn.Module, optimizer: torch.optim.Optimizer, epoch: int) -> float:
    for step in range(epoch * STEPS_PER_EPOCH, (epoch + 1) * STEPS_PER_EPOCH):
        points, labels = make_batch(1 + step * dist.get_world_size() + dist.get_rank(), 64)
        loss = nn.functional.cross_entropy(model(points), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return float(loss.item())


def load_checkpoint(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Gives the next epoch. Rank 0 reads for all, so that they cannot disagree."""
    shared = [torch.load(path) if dist.get_rank() == 0 and path.exists() else None]
    dist.broadcast_object_list(shared)
    if (saved := shared[0]) is None:
        return 0
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    print(f"resuming at epoch {saved['epoch']}")
    return int(saved["epoch"])


def save_checkpoint(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, epoch: int
) -> None:
    # Through a rename, so that a node that dies never leaves half a checkpoint.
    draft = path.with_suffix(f".{os.environ['JOBSUBMIT_ATTEMPT']}")
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
    torch.save(state, draft)
    draft.replace(path)


def report(variable: str, **values: float) -> None:
    Path(os.environ[variable]).write_text(json.dumps(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    epochs = parser.parse_args().epochs

    dist.init_process_group("gloo")
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    checkpoint = Path(os.environ["JOBSUBMIT_CHECKPOINT_DIR"], "checkpoint.pt")
    first_epoch = load_checkpoint(checkpoint, network, optimizer)
    model = DistributedDataParallel(network)

    for epoch in range(first_epoch, epochs):
        loss = train_epoch(model, optimizer, epoch)
        print(f"epoch {epoch}: loss {loss:.4f}")
        if dist.get_rank() == 0:
            save_checkpoint(checkpoint, network, optimizer, epoch + 1)
            report("JOBSUBMIT_PROGRESS_FILE", epoch=epoch, loss=loss)

    print(f"sum of weights: {sum(p.sum().item() for p in network.parameters()):.6f}")
    if dist.get_rank() == 0:
        points, labels = make_batch(0, 2000)
        accuracy = (network(points).argmax(dim=1) == labels).float().mean().item()
        report("JOBSUBMIT_RESULT_FILE", accuracy=accuracy, processes=dist.get_world_size())
        torch.save(network.state_dict(), Path(os.environ["JOBSUBMIT_OUTPUT_DIR"], "model.pt"))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
