"""Ridge regression by gradient descent. Each trial imports this from its own node's working dir."""

from collections.abc import Iterator

import numpy as np


def train(learning_rate: float, penalty: float, epochs: int) -> Iterator[float]:
    """Gives the loss on held-out data after each epoch."""
    random = np.random.default_rng(0)
    inputs = random.normal(size=(400, 20))
    targets = inputs @ random.normal(size=20) + random.normal(scale=0.1, size=400)
    weights = np.zeros(20)
    for _ in range(epochs):
        for batch in np.split(np.arange(300), 15):
            errors = inputs[batch] @ weights - targets[batch]
            weights -= learning_rate * (inputs[batch].T @ errors / len(batch) + penalty * weights)
        yield float(np.mean((inputs[300:] @ weights - targets[300:]) ** 2))
