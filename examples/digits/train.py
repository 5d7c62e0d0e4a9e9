"""Trains a small neural network to read the digits that come with scikit-learn."""

import argparse
import pickle
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--lr", type=float, default=0.01)
    arguments = parser.parse_args()

    images, labels = load_digits(return_X_y=True)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images / 16, labels, random_state=0
    )
    print(f"Training on {len(train_images)} images, testing on {len(test_images)}")
    model = MLPClassifier(learning_rate_init=arguments.lr, batch_size=32, random_state=0)
    for epoch in range(1, arguments.epochs + 1):
        model.partial_fit(train_images, train_labels, classes=range(10))
        accuracy = model.score(test_images, test_labels)
        print(f"epoch {epoch:2}  loss {model.loss_:.3f}  test accuracy {accuracy:.1%}")
    Path("model.pkl").write_bytes(pickle.dumps(model))


if __name__ == "__main__":
    main()
