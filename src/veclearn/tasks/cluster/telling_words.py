"""The words that tell a group of texts from the others, in any language.

There is no list of stop words. A word such as "how" may well be commoner in one group, but its
texts are no more alike than any others, and that gives it away.
"""

import os
import re
from itertools import pairwise

import numpy as np
from scipy import sparse

from veclearn.data.text.source import Texts
from veclearn.features.bags import Terms, text_counts
from veclearn.progress import silent
from veclearn.tasks.cluster.codes import words_of
from veclearn.tasks.cluster.partitions import members, squared_lengths
from veclearn.tasks.items import Items
from veclearn.tasks.points import parts_of, points_of

MOST_TERMS = 50_000
CONSIDERED = 12  # words of each group
FAINT = 0.1  # of the best word's score, below which a word is not worth showing
PHRASE_SHARE = 0.5  # of a word's texts in the group, which must have it in the phrase
# A word whose texts are this share as alike as those of the usual common word has half its weight.
EMPTY_WORD, COMMON_WORDS = 0.5, 500
LONE_WEIGHT = 0.2  # of a single letter or character, or a number
LONGEST_ENDING = {1: 0, 2: 1, 3: 4}  # of a short word, by its length
_UNSPACED = re.compile("[\u3005-\u30ff\u3400-\u9fff]")


class TellingWords:
    usual_parts, joint = 3, ", "

    def __init__(self, items: Items, texts: Texts, rows: np.ndarray) -> None:
        bags = ([*own, *map(" ".join, pairwise(own))] for own in words_of(items, texts, rows))
        terms, counts = Terms.shared_in(bags, MOST_TERMS)
        self._terms, self._holds = terms, counts.sign()
        self._counts = text_counts(counts)
        self._words = np.flatnonzero([" " not in term for term in terms.terms])
        words = [terms.terms[column] for column in self._words.tolist()]
        is_lone = np.array([len(word) == 1 or word.isdigit() for word in words], bool)
        likeness = _likeness(items, rows, self._holds[:, self._words])
        usual = np.median(likeness[:COMMON_WORDS]) if words else 0
        meaning = likeness**2 / (likeness**2 + (EMPTY_WORD * usual) ** 2)
        self._weights = np.sqrt(likeness) * meaning * np.where(is_lone, LONE_WEIGHT, 1)

    def parts(self, labels: np.ndarray, count: int) -> list[list[str]]:
        """For each group, its words and phrases, the most telling first."""
        groups = members(labels, count)
        tallies, sizes = sparse.csr_array(groups @ self._holds), groups.sum(axis=1)
        return [
            self._of_group(tallies[[number]].toarray()[0], sizes[number], len(labels))
            for number in range(count)
        ]

    def _of_group(self, tallies: np.ndarray, size: float, total: int) -> list[str]:
        own, everywhere = tallies[self._words], self._counts[self._words]
        inside, outside = own / max(size, 1), (everywhere - own + 1) / (total - size + 2)
        if size == total:
            scores = inside * self._weights
        else:
            scores = inside * np.log(np.maximum(inside / outside, 1)) * self._weights
        best = np.argsort(-scores, kind="stable")[:CONSIDERED]
        best = best[scores[best] > FAINT * scores.max(initial=0)]
        words = [self._terms.terms[column] for column in self._words[best]]
        parts, said = [], list[str]()
        for word in words:
            if not any(_is_near(word, earlier) for earlier in said):
                others = [w for w in words if not any(_is_near(w, e) for e in [word, *said])]
                phrase = self._phrase(word, others, tallies)
                said += phrase
                parts.append(("" if all(map(_UNSPACED.match, phrase)) else " ").join(phrase))
        return parts

    def _phrase(self, word: str, others: list[str], tallies: np.ndarray) -> list[str]:
        """The word, with the other one that it usually stands beside, as in "new york"."""
        columns = self._terms.columns

        def tally(phrase: list[str]) -> float:
            column = columns.get(" ".join(phrase))
            return 0 if column is None else tallies[column]

        pairs = [pair for other in others for pair in ([word, other], [other, word])]
        best = max(pairs, key=tally, default=[word])
        return best if tally(best) > PHRASE_SHARE * tally([word]) else [word]


def _likeness(items: Items, rows: np.ndarray, holds: sparse.csr_array) -> np.ndarray:
    """For each word, the mean product of the centred codes of two texts that hold it."""
    centre = points_of(items, rows[:: 1 + len(rows) // 2000]).mean(axis=0)
    sums, squares = np.zeros((holds.shape[1], len(centre))), np.zeros(holds.shape[1])
    for part in parts_of(items, rows, "", silent):
        points = points_of(items, rows[part]) - centre
        sums += holds[part].T @ points
        squares += holds[part].T @ squared_lengths(points)
    counts = text_counts(holds)
    likeness = np.maximum(squared_lengths(sums) - squares, 0) / (counts * (counts - 1))
    return likeness / likeness.max(initial=1e-300) + 1e-4  # so that no word has no weight at all


def _is_near(word: str, other: str) -> bool:
    """Whether two words are forms of one, such as card and cards, or verify and verification."""
    if _UNSPACED.match(word):
        return word in other or other in word
    shared, shorter = len(os.path.commonprefix([word, other])), min(len(word), len(other))
    if shared == shorter:
        return shorter >= 4 or abs(len(word) - len(other)) <= LONGEST_ENDING[shorter]
    return shared >= max(4, shorter - 2) or shared >= 7
