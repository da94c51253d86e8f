"""Digits for the examples: MNIST from a Keras-style mnist.npz, or scikit-learn's small ones."""

import argparse

import numpy as np
from sklearn import datasets


def from_command_line() -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Training images, test images, the test labels, and whether to be quick."""
    parser = argparse.ArgumentParser()
    parser.add_argument("mnist", nargs="?", help="the path of mnist.npz")
    parser.add_argument("--quick", action="store_true", help="train only briefly")
    args = parser.parse_args()
    if args.mnist:
        sets = np.load(args.mnist)
        return sets["x_train"], sets["x_test"], sets["y_test"], args.quick
    digits = datasets.load_digits()
    images = np.rint(digits.images * 255 / 16).astype(np.uint8)
    return images[:1400], images[1400:], digits.target[1400:], args.quick
