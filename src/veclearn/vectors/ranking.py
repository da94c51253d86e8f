"""The words that lie nearest to a word, a vector or an analogy."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from veclearn.errors import require_choice, require_count
from veclearn.neighbours import top, unit
from veclearn.vectors.table import WordTable

ANALOGY_METHODS = ("3cosadd", "3cosmul")
Asked = Sequence[Sequence[str]]  # each query's own words, which are no answer to it


class Neighbour(NamedTuple):
    word: str
    similarity: float


def cosine(table: WordTable, first: str, second: str) -> float:
    a, b = unit(table[[first, second]])
    return float(a @ b)


def nearest(table: WordTable, queries: np.ndarray, asked: Asked, n: int) -> list[list[Neighbour]]:
    return _best(table, table.neighbours.cosines(queries), asked, n)


def analogies(table: WordTable, questions: Asked, n: int, method: str) -> list[list[Neighbour]]:
    require_choice("method", method.lower(), ANALOGY_METHODS)
    terms = unit(table[[word for a, b, c in questions for word in (a, b, c)]])
    if method.lower() == "3cosadd":
        return nearest(table, terms[1::3] - terms[::3] + terms[2::3], questions, n)
    return _best(table, map(_multiplied, table.neighbours.cosines(terms, 3)), questions, n)


def _multiplied(cosines: np.ndarray) -> np.ndarray:
    """3CosMul (Levy and Goldberg 2014), from rows of cosines with a, b and c in turn."""
    shifted = (1 + cosines) / 2
    return shifted[1::3] * shifted[2::3] / (shifted[::3] + 1e-6)


def _best(
    table: WordTable, blocks: Iterable[np.ndarray], asked: Asked, n: int
) -> list[list[Neighbour]]:
    require_count(n=n)
    found = []
    for scores, words in zip((row for block in blocks for row in block), asked, strict=True):
        own = {table.spelling(word) for word in words}
        rows = [i for i in top(scores, n + len(own)) if table.words[i] not in own]
        found.append([Neighbour(table.words[i], float(scores[i])) for i in rows[:n]])
    return found
