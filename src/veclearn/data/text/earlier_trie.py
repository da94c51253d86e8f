"""The cuts of `earlier_chinese`, by a kernel and for much text. Importing this loads Numba.

rjieba makes a string of each word, which takes several times as long as finding it. It has
jieba's dictionary, so the same costs, added up in the same order, give the same cuts.
"""

import functools
import math
import threading

import numpy as np

from veclearn.data.text import earlier_chinese
from veclearn.data.text.chinese.reference import data_of
from veclearn.data.text.trie import Trie, code_points
from veclearn.kernels.lexicon import read_entries

_UNASKED, _WHOLE, _GLUED = range(3)  # only a name of three characters can be glued
_LOADING = threading.Lock()


class EarlierTrie:
    def __init__(self) -> None:
        lines = code_points(data_of("jieba", "dict.txt"))
        words = np.empty(len(lines), np.int32)
        counts = np.empty(np.count_nonzero(lines == ord("\n")) + 1, np.int64)
        are_names = np.zeros(len(counts), bool)
        size, n = read_entries(lines, words, counts, are_names)
        self._trie = Trie(words[:size].tobytes().decode("utf-32-le"))
        # NumPy's logarithm may differ from rjieba's in the last bit, which settles ties.
        counts = np.append(counts[:n], 1)  # the last is for a character that is no word
        distinct = np.unique(counts)
        logs = np.array(list(map(math.log, distinct.tolist())))[np.searchsorted(distinct, counts)]
        self._costs = math.log(counts[self._trie.word_numbers()].sum()) - logs
        self._states = np.where(are_names, _UNASKED, _WHOLE).astype(np.uint8)

    def stops(self, runs: str) -> np.ndarray:
        """As `CutsRuns` asks, for the usual Han characters."""
        found, stops = self._trie.cut(runs, self._costs, known_first=True)
        threes = np.flatnonzero(np.diff(stops, prepend=np.int32(0)) == 3)
        words = found[threes]
        unasked = threes[self._states[words] == _UNASKED]
        new, first = np.unique(found[unasked], return_index=True)
        parts = (earlier_chinese.unglued(runs[i - 3 : i]) for i in stops[unasked[first]].tolist())
        self._states[new] = [_WHOLE if len(pieces) == 1 else _GLUED for pieces in parts]
        glued = threes[self._states[words] == _GLUED]
        return np.insert(stops, glued, stops[glued] - 1)


_loaded = functools.cache(EarlierTrie)


def earlier_trie() -> EarlierTrie:
    with _LOADING:  # or each thread would build its own
        return _loaded()
