"""The words that lie nearest to a word, a vector or an analogy."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from veclearn.errors import require_choice, require_count
from veclearn.neighbours import Neighbours, top, unit
from veclearn.vectors.sketch import Sketch
from veclearn.vectors.table import WordTable, require_numbers

ANALOGY_METHODS = ("3cosadd", "3cosmul")
Asked = Sequence[Sequence[str]]  # each query's own words, which are no answer to it
_FEW_QUERIES = 16  # more than these share one pass over the vectors themselves
_FIRST_TRIED = 4  # times the rows that are wanted, to learn how near the last of those is
_MOST_LEFT = 1 / 8  # of the rows; picking out more takes longer than a scan of all
_ROWS_AT_ONCE = 512


class Neighbour(NamedTuple):
    word: str
    similarity: float


def cosine(table: WordTable, first: str, second: str) -> float:
    a, b = unit(table[[first, second]])
    return float(a @ b)


def nearest(table: WordTable, queries: np.ndarray, asked: Asked, n: int) -> list[list[Neighbour]]:
    require_count(n=n)
    if len(queries) <= _FEW_QUERIES and (sketch := table.sketch):
        scored = (
            _near(table, sketch, query, n + len(words))
            for query, words in zip(unit(queries), asked, strict=True)
        )
        return _best(table, scored, asked, n)
    return _best(table, _every_row(table.neighbours.cosines(queries)), asked, n)


def analogies(table: WordTable, questions: Asked, n: int, method: str) -> list[list[Neighbour]]:
    require_choice("method", method.lower(), ANALOGY_METHODS)
    require_count(n=n)
    terms = unit(table[[word for a, b, c in questions for word in (a, b, c)]])
    if method.lower() == "3cosadd":
        return nearest(table, terms[1::3] - terms[::3] + terms[2::3], questions, n)
    blocks = map(shifted, table.neighbours.cosines(terms, 3))
    scores = (ratio(block[::3], block[1::3]) * block[2::3] for block in blocks)
    return _best(table, _every_row(scores), questions, n)


def shifted(cosines: np.ndarray) -> np.ndarray:
    """From 0 to 1, for 3CosMul (Levy and Goldberg 2014), whose score is `ratio(a, b) * c`."""
    return np.maximum((1 + cosines) / 2, 0)


def ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return b / (a + 1e-6)


class _Scored(NamedTuple):
    scores: np.ndarray
    rows: np.ndarray | None = None  # ascending, or None for all of them


def _every_row(blocks: Iterable[np.ndarray]) -> Iterator[_Scored]:
    return (_Scored(scores) for block in blocks for scores in block)


def _near(table: WordTable, sketch: Sketch, query: np.ndarray, n: int) -> _Scored:
    """The cosines of some rows, among which are the n nearest."""
    ceilings = require_numbers(sketch.ceilings(query))
    tried = _cosines(table, top(ceilings, _FIRST_TRIED * n), query)
    left = np.flatnonzero(ceilings >= np.sort(tried)[-n:][0])
    if len(left) > _MOST_LEFT * len(table):
        return _Scored(next(table.neighbours.cosines(query[None]))[0])
    return _Scored(_cosines(table, left, query), left)


def _cosines(table: WordTable, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    parts = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = Neighbours(table.vectors[rows[start : start + _ROWS_AT_ONCE]])
        parts.append(np.vecdot(some.points, query) * require_numbers(some.inverse_norms))
    return np.concatenate(parts)


def _best(
    table: WordTable, scored: Iterable[_Scored], asked: Asked, n: int
) -> list[list[Neighbour]]:
    found = []
    for (scores, rows), words in zip(scored, asked, strict=True):
        own = {table.spelling(word) for word in words}
        places = top(scores, n + len(own))
        best = (table.word_list[row] for row in (places if rows is None else rows[places]).tolist())
        answers = map(Neighbour, best, scores[places].tolist())
        found.append([answer for answer in answers if answer.word not in own][:n])
    return found
