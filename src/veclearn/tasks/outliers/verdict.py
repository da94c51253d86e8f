"""What a scorer says about some rows."""

from typing import NamedTuple

import numpy as np

BLAME_FROM = 1.25  # a lower score is ordinary, and has nothing to blame


class Verdict(NamedTuple):
    scores: np.ndarray
    is_outlier: np.ndarray
    explained: np.ndarray  # the numbers of the rows that score above `BLAME_FROM`
    blame: np.ndarray  # (explained, features): above 0 for those at fault, most for the worst


def leading(parts: np.ndarray, share: float) -> np.ndarray:
    """As shares of each row's largest, with 0 for those below `share`."""
    shares = parts / np.maximum(parts.max(axis=1, keepdims=True), 1e-300)
    return np.where(shares >= share, shares, 0)
