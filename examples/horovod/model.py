"""The model and its data, which every process imports from the working dir."""

import torch


def make_model() -> torch.nn.Module:
    return torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))


def make_batch(size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Points in the plane, labelled by whether they lie in a circle."""
    points = torch.randn(size, 2)
    return points, (points.norm(dim=1) < 1.2).long()
