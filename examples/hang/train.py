"""Hangs as real training does: the loader runs out of data, and never tells the loop."""

import queue
import threading

batches: queue.Queue[int] = queue.Queue()


def load() -> None:
    for batch in range(3):
        batches.put(batch)


def train() -> None:
    for step in range(1, 101):
        batches.get()
        print(f"step {step}  loss {1 / step:.2f}")


if __name__ == "__main__":
    threading.Thread(target=load).start()
    train()
