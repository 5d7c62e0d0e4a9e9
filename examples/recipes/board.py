"""Writes a loss for TensorBoard into runs/, once a second for an hour."""

import time

from tensorboard.summary import Writer

writer = Writer("runs")
for step in range(1, 3601):
    writer.add_scalar("loss", 1 / step, step)
    writer.flush()
    time.sleep(1)
