"""Analogy and word-pair scores, counted as gensim counts them."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from veclearn.data.files import read_lines
from veclearn.errors import InputError, OptionError, require_choice, require_count
from veclearn.neighbours import unit
from veclearn.paths import PathLike
from veclearn.vectors import ranking
from veclearn.vectors.marking import mark
from veclearn.vectors.table import WordTable


def evaluate(
    vectors: WordTable,
    analogies: PathLike | None,
    pairs: PathLike | None,
    restrict: int,
    method: str,
    encoding: str | None,
) -> dict[str, Any]:
    """Only the `restrict` most frequent words count, in any letter case.

    A question or a pair with another word is left out, and lowers the coverage. So does a line
    among them that cannot be read.
    """
    if analogies is None and pairs is None:
        raise OptionError("Word vectors are scored against a file: give --analogies or --pairs.")
    require_count(restrict=restrict)
    top = vectors.head(restrict)
    require_choice("method", method.lower(), ranking.ANALOGY_METHODS)
    folded = [word.upper() for word in top.words]
    first_rows = dict(zip(reversed(folded), range(len(top) - 1, -1, -1), strict=True))

    @functools.cache
    def row_of(word: str) -> int | None:
        row = first_rows.get(word.upper())
        return first_rows.get(top.spelling(word).upper()) if row is None else row

    def known(words: list[str]) -> list[Any] | None:
        rows = list(map(row_of, words))
        return rows if rows and None not in rows else None

    result = {}
    if analogies is not None:
        questions = [(name, known(words)) for name, words in _questions(analogies, encoding)]
        if not questions:
            raise InputError(
                f"{analogies} holds no analogy questions. Each is a line of four words."
            )
        result["analogies"] = _analogy_scores(top, folded, questions, method.lower())
    if pairs is not None:
        rated = [(known(words), rating) for words, rating in _pairs(pairs, encoding)]
        if not rated:
            raise InputError(
                f"{pairs} holds no word pairs. Each is a line of two words and a number."
            )
        result["pairs"] = _pair_scores(top, rated)
    return result


def _lines(path: PathLike, encoding: str | None) -> Iterator[str]:
    return (unicodedata.normalize("NFC", line.strip()) for line in read_lines(path, encoding))


def _questions(path: PathLike, encoding: str | None) -> Iterator[tuple[str, list[str]]]:
    section, started = "", False
    for line in _lines(path, encoding):
        if line.startswith(":"):
            section = line.strip(": ")
        elif len(words := line.split()) == 4:
            started = True
            yield section, words
        elif started and words and not line.startswith("#"):
            yield section, []


def _pairs(path: PathLike, encoding: str | None) -> Iterator[tuple[list[str], float]]:
    pattern = re.compile(
        r'"?(.+?)"? *([\t;,|]| +) *"?(.+?)"? *\2 *"?([-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?)"?[\t;,|]*'
    )
    separator = None
    for line in _lines(path, encoding):
        if line.startswith("#"):
            continue
        if match := pattern.fullmatch(line[:1000]):
            separator = match[2]
            yield [match[1], match[3]], float(match[4].replace(",", "."))
        elif separator and separator in line.strip(separator):
            yield [], 0.0


def _analogy_scores(
    vectors: WordTable,
    folded: list[str],
    questions: list[tuple[str, list[int] | None]],
    method: str,
) -> dict[str, Any]:
    asked = np.array([rows for _, rows in questions if rows], int)
    cases: dict[str, list[int]] = {folded[row]: [] for row in set(asked.ravel().tolist())}
    for row in itertools.compress(itertools.count(), map(cases.__contains__, folded)):
        cases[folded[row]].append(row)
    marks = iter(mark(vectors, asked, {rows[0]: rows for rows in cases.values()}, method).tolist())
    sections: dict[str, list[bool | None]] = {}
    for name, rows in questions:
        sections.setdefault(name, []).append(next(marks) if rows else None)

    def tally(names: list[str]) -> dict[str, Any]:
        every = [right for name in names for right in sections[name]]
        scored = [right for right in every if right is not None]
        accuracy = sum(scored) / len(scored) if scored else None
        return {"accuracy": accuracy, **_coverage(len(scored), len(every))}

    result = tally(list(sections))
    if syntactic := [name for name in sections if name.lower().startswith("gram")]:
        result["semantic"] = tally([name for name in sections if name not in syntactic])
        result["syntactic"] = tally(syntactic)
    return result | {"sections": {name: tally([name]) for name in sections}}


def _pair_scores(vectors: WordTable, rated: list[tuple[list[int] | None, float]]) -> dict[str, Any]:
    both = np.array([(np.dot(*unit(vectors.vectors[rows])), r) for rows, r in rated if rows], float)
    result: dict[str, Any] = {"spearman": None, "pearson": None}
    if len(both) > 1 and np.ptp(both, axis=0).all():
        result = {
            "spearman": float(np.corrcoef([_ranks(column) for column in both.T])[0, 1]),
            "pearson": float(np.corrcoef(both.T)[0, 1]),
        }
    return result | _coverage(len(both), len(rated))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share their mean rank. Loading SciPy for this would treble the time."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]


def _coverage(scored: int, total: int) -> dict[str, Any]:
    return {"scored": scored, "total": total, "coverage": scored / total if total else 0.0}
