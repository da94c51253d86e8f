"""Words as a trie, which cuts a text into the likeliest of them."""

import numpy as np

from veclearn.kernels.lexicon import build_trie, cheapest_cuts


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


class Trie:
    def __init__(self, words: str) -> None:
        """From words that each end in a NUL."""
        size = 2 ** len(words).bit_length()  # more than there are nodes, as a NUL makes none
        self._edges, self._ends = np.zeros(size, np.int64), np.full(size, -1, np.int32)
        build_trie(_code_points(words), self._edges, self._ends)

    def cut(self, text: str, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the words with the least sum of costs, and where each stops.

        A character that is no word is -1, and has the last cost.
        """
        totals = np.empty(len(text) + 1, np.int64)
        found, stops = np.empty((2, len(text)), np.int32)
        n = cheapest_cuts(_code_points(text), self._edges, self._ends, costs, totals, found, stops)
        return found[:n], stops[:n]
