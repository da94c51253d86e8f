"""Digits for the examples: MNIST from a Keras-style mnist.npz, or scikit-learn's small ones."""

import argparse

import numpy as np
from sklearn import datasets


def from_command_line() -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Training and test images from 0 to 1, the test labels, and whether to be quick."""
    parser = argparse.ArgumentParser()
    parser.add_argument("mnist", nargs="?", help="the path of mnist.npz")
    parser.add_argument("--quick", action="store_true", help="train briefly, on few images")
    args = parser.parse_args()
    if args.mnist:
        sets = np.load(args.mnist)
        train, test = (sets[name].astype(np.float32) / 255 for name in ("x_train", "x_test"))
        return train[:1400] if args.quick else train, test, sets["y_test"], args.quick
    digits = datasets.load_digits()
    images = digits.images.astype(np.float32) / 16
    return images[:1400], images[1400:], digits.target[1400:], args.quick
