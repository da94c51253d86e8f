"""Analogy and word-pair scores, counted as gensim counts them."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from veclearn.data.files import read_lines
from veclearn.errors import InputError, OptionError, require_count
from veclearn.paths import PathLike
from veclearn.vectors import ranking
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
    folded = {word.upper(): word for word in reversed(top.words)}

    def known(words: list[str]) -> list[str] | None:
        found = [folded.get(w.upper()) or folded.get(top.spelling(w).upper(), "") for w in words]
        return found if found and all(found) else None

    result = {}
    if analogies is not None:
        questions = [(name, known(words)) for name, words in _questions(analogies, encoding)]
        if not questions:
            raise InputError(
                f"{analogies} holds no analogy questions. Each is a line of four words."
            )
        result["analogies"] = _analogy_scores(top, questions, method)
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
    vectors: WordTable, questions: list[tuple[str, list[str] | None]], method: str
) -> dict[str, Any]:
    asked = [words[:3] for _, words in questions if words]
    answers = iter(ranking.analogies(vectors, asked, 5, method))
    sections: dict[str, list[bool | None]] = {}
    for name, words in questions:
        right = None
        if words:
            *given, wanted = (word.upper() for word in words)
            guesses = [guess.word.upper() for guess in next(answers)]
            right = next((guess for guess in guesses if guess not in given), None) == wanted
        sections.setdefault(name, []).append(right)

    def tally(names: list[str]) -> dict[str, Any]:
        marks = [mark for name in names for mark in sections[name]]
        scored = [mark for mark in marks if mark is not None]
        accuracy = sum(scored) / len(scored) if scored else None
        return {"accuracy": accuracy, **_coverage(len(scored), len(marks))}

    result = tally(list(sections))
    if syntactic := [name for name in sections if name.lower().startswith("gram")]:
        result["semantic"] = tally([name for name in sections if name not in syntactic])
        result["syntactic"] = tally(syntactic)
    return result | {"sections": {name: tally([name]) for name in sections}}


def _pair_scores(vectors: WordTable, rated: list[tuple[list[str] | None, float]]) -> dict[str, Any]:
    both = np.array([(ranking.cosine(vectors, *words), rating) for words, rating in rated if words])
    result: dict[str, Any] = {"spearman": None, "pearson": None}
    if len(both) > 1 and np.ptp(both, axis=0).all():
        from scipy import stats

        result = {
            "spearman": float(stats.spearmanr(*both.T).statistic),
            "pearson": float(stats.pearsonr(*both.T).statistic),
        }
    return result | _coverage(len(both), len(rated))


def _coverage(scored: int, total: int) -> dict[str, Any]:
    return {"scored": scored, "total": total, "coverage": scored / total if total else 0.0}
