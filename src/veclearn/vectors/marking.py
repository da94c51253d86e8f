"""Which analogy questions the vectors answer rightly.

Test sets ask thousands of questions about a few hundred words. A word's score for `a : b, c : ?`
is a term of the pair a, b joined to a term of c, so cosines are taken once for each word that is
asked about. The terms' maxima over a group of words bound its scores, and few groups can reach the
expected answer's. A question is dropped as soon as another word beats that.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from veclearn.neighbours import unit
from veclearn.vectors.ranking import ratio, shifted
from veclearn.vectors.table import WordTable

_GUESSES = 5  # gensim looks no further for one that is not a question's word in another case
_MOST_TERMS = 2048  # words or pairs at once
_MOST_ASKED = 2**15  # questions at once
_GROUP = 16  # words
_FIRST_TILE, _LARGEST_TILE = 128, 2048  # words; most wrong answers show among the first few
_ROUNDING = 1e-4  # more than two ways to compute a score differ by


def mark(
    table: WordTable, questions: np.ndarray, cases: Mapping[int, Sequence[int]], method: str
) -> np.ndarray:
    """For rows a, b, c and d, whether d is the answer.

    `cases` has, for each row that is named, those of that word in any letter case, its own first.
    """
    if not len(questions):
        return np.zeros(0, bool)
    marking = _Marking(table, questions, cases, method)
    if max(len(marking.words), len(marking.pairs)) > _MOST_TERMS or len(questions) > _MOST_ASKED:
        halves = np.array_split(questions, 2)
        return np.concatenate([mark(table, half, cases, method) for half in halves])
    return marking.marks()


def _tiles(n: int) -> Iterator[slice]:
    start = 0
    while start < n:
        stop = min(start + min(max(start, _FIRST_TILE), _LARGEST_TILE), n)
        yield slice(start, stop)
        start = stop


class _Marking:
    def __init__(
        self,
        table: WordTable,
        questions: np.ndarray,
        cases: Mapping[int, Sequence[int]],
        method: str,
    ) -> None:
        self.table, self.cases = table, cases
        self.adds = method == "3cosadd"
        self.join = np.add if self.adds else np.multiply
        self.words, places = np.unique(questions, return_inverse=True)
        self.a, self.b, self.c, self.d = places.reshape(-1, 4).T  # among `words`
        keys, self.pair = np.unique(self.a * len(self.words) + self.b, return_inverse=True)
        self.pairs = np.column_stack(np.divmod(keys, len(self.words)))

    def marks(self) -> np.ndarray:
        spellings = [self.cases[row] for row in self.words.tolist()]
        counts = np.array(list(map(len, spellings)))
        rows, owners = np.concatenate(spellings), np.arange(len(self.words)).repeat(counts)
        word_of = np.full(len(self.table), -1, np.int32)
        word_of[rows] = owners
        directions = unit(self.table.vectors[self.words])
        floors = self._expected_scores(directions, rows, counts)
        best, is_right = floors - _ROUNDING, np.zeros(len(floors), bool)
        live = np.flatnonzero((self.d != self.a) & (self.d != self.b) & (self.d != self.c))
        for tile in _tiles(len(self.table)):
            if not len(live):
                break
            cosines = self._cosines(directions, tile)
            own = (rows >= tile.start) & (rows < tile.stop)
            cosines[owners[own], rows[own] - tile.start] = np.nan  # no answer to its own questions
            asked, scores, places = self._best_in(cosines, live, best[live])
            best[asked] = scores
            is_right[asked] = word_of[tile.start + places] == self.d[asked]
            live = live[is_right[live] | (best[live] <= floors[live] + _ROUNDING)]
        others = counts[self.a] + counts[self.b] + counts[self.c] - 3
        for i in np.flatnonzero(is_right & (others >= _GUESSES)):
            given = [self.a[i], self.b[i], self.c[i]]
            alike = sorted({row for word in given for row in spellings[word][1:]})
            scores = self._scores(*directions[given] @ unit(self.table.vectors[alike]).T)
            is_right[i] = np.count_nonzero(scores > best[i]) < _GUESSES
        return is_right

    def _terms(self, cosines: np.ndarray) -> np.ndarray:
        return cosines if self.adds else shifted(cosines)

    def _pair_terms(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return b - a if self.adds else ratio(a, b)

    def _scores(self, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
        """From cosines with the three words."""
        return self.join(self._pair_terms(self._terms(a), self._terms(b)), self._terms(c))

    def _expected_scores(
        self, directions: np.ndarray, rows: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """The best that each question's d scores in any letter case."""
        cosines = directions @ unit(self.table.vectors[rows]).T
        firsts, best = np.cumsum(counts) - counts, np.full(len(self.d), -np.inf, np.float32)
        for case in range(counts.max()):
            column = firsts[self.d] + np.minimum(case, counts[self.d] - 1)
            scores = self._scores(*(cosines[word, column] for word in (self.a, self.b, self.c)))
            np.maximum(best, scores, out=best)
        return best

    def _cosines(self, directions: np.ndarray, tile: slice) -> np.ndarray:
        """(words, tile), filled up to whole groups with NaN."""
        points = self.table.vectors[tile] * self.table.neighbours.inverse_norms[tile, None]
        filling = np.full((-len(points) % _GROUP, self.table.dim), np.nan, np.float32)
        return directions @ np.concatenate([points, filling]).T

    def _best_in(
        self, cosines: np.ndarray, live: np.ndarray, so_far: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The questions for which a tile has a better word, its score, and its place there."""
        # A group's words lie a stride apart, so that its maximum is taken along whole rows.
        terms = self._terms(cosines).reshape(len(cosines), _GROUP, -1)
        stride = terms.shape[2]
        used, pair = np.unique(self.pair[live], return_inverse=True)
        pair_terms = self._pair_terms(terms[self.pairs[used, 0]], terms[self.pairs[used, 1]])
        c = self.c[live]
        bounds = np.fmax.reduce(pair_terms, axis=1)[pair]
        self.join(bounds, np.fmax.reduce(terms, axis=1)[c], out=bounds)
        asked, group = np.divmod(np.flatnonzero(bounds > so_far[:, None]), stride)
        scores = self.join(pair_terms[pair[asked], :, group], terms[c[asked], :, group])
        better, member = np.divmod(np.flatnonzero(scores > so_far[asked, None]), _GROUP)
        asked, places = asked[better], member * stride + group[better]
        scores = scores[better, member]
        order = np.lexsort([places, -scores, asked])  # of equal scores the first word's wins
        winners = order[np.flatnonzero(np.diff(asked[order], prepend=-1))]
        return live[asked[winners]], scores[winners], places[winners]
