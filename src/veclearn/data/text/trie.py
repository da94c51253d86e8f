"""Words as a trie, which cuts a text into the likeliest of them."""

import numpy as np

from veclearn.kernels.lexicon import build_trie, cheapest_cuts, part_words


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def parted(text: str, stops: np.ndarray, mark: int) -> np.ndarray:
    """A text's UTF-8, with the byte `mark` after each word that is not a NUL."""
    data = np.frombuffer(text.encode(), np.uint8)
    out = np.empty(len(data) + len(stops), np.uint8)
    return out[: part_words(data, stops, mark, out)]


class Trie:
    def __init__(self, words: str) -> None:
        """From words that each end in a NUL."""
        size = 2 ** len(words).bit_length()  # more than there are nodes, as a NUL makes none
        self._edges, self._ends = np.zeros(size, np.int64), np.full(size, -1, np.int32)
        build_trie(code_points(words), self._edges, self._ends)

    def word_numbers(self) -> np.ndarray:
        """In no order. Of two equal words only the later is there."""
        return self._ends[self._ends >= 0]

    def cut(
        self, text: str, costs: np.ndarray, *, known_first: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the words with the least sum of costs, and where each stops.

        A character that is no word is -1, and has the last cost. With `known_first` it is
        taken only where no word starts.
        """
        totals = np.empty(len(text) + 1, costs.dtype)
        found, stops = np.empty((2, len(text)), np.int32)
        trie = self._edges, self._ends
        n = cheapest_cuts(code_points(text), *trie, costs, known_first, totals, found, stops)
        return found[:n], stops[:n]
