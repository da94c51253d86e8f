"""Thinning out frequent words (Mikolov et al. 2013)."""

import numpy as np


def keep_probability(counts: np.ndarray, sample: float) -> np.ndarray:
    """The chance that an occurrence of each word is kept, by word2vec.c's formula."""
    if not sample:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1)
