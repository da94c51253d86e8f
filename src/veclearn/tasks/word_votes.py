"""What a text's words say of its group or class.

A word votes for the groups of the texts that hold it, and loudly if they are unlike those of all
texts: by the square of the Kullback-Leibler divergence.
"""

import numpy as np
from scipy import sparse, special

from veclearn.features.bags import text_counts

USUAL_TEXTS = 5  # of all groups, are added to each word's, so that a rare word says little
HALF_HEEDED = 20  # the number of texts at which a word has half its weight
QUIET_VOTE = 0.2  # for all groups by their sizes, which is all that a text of vague words says


class Voters:
    """The words of some texts. Throughout, `usual` is each group's share of all the texts."""

    def __init__(self, words: sparse.csr_array) -> None:
        self.holds = words.sign().T  # (words, texts)
        self._counts = text_counts(words)[:, None]
        self.heeded = self._counts / (self._counts + HALF_HEEDED)

    def chances(self, tallies: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Of each group given each word, from the number of the word's texts in the group."""
        return np.asarray((tallies + USUAL_TEXTS * usual) / (self._counts + USUAL_TEXTS))

    def votes(self, chances: np.ndarray, usual: np.ndarray) -> np.ndarray:
        divergences = special.rel_entr(chances, usual).sum(axis=1, keepdims=True)
        return np.ascontiguousarray(self.heeded * divergences**2 * chances)


def vote_shares(sums: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Each group's share of each text's words' votes, from their `sums`."""
    sums = sums + QUIET_VOTE * usual
    return np.asarray(sums / sums.sum(axis=1, keepdims=True), np.float32)
