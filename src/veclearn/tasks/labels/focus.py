"""Codes that are turned towards what the labels tell apart.

After labels have spread once, two things are learned from the result and joined to each item's
code: which directions of the codes predict the classes and, for texts, which words do. The labels
then spread again, among the neighbours that this gives.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special

from veclearn.algebra import principal_axes
from veclearn.tasks.word_votes import Voters, vote_shares

DIM = 160  # of the joined codes, since the search for neighbours takes most of the time
WORD_WEIGHT, READOUT_WEIGHT = 0.7, 0.5  # beside a code of length 1
READOUT_DIRECTIONS = 32  # the ridge penalty halves the part of the direction of this rank

# The spread labels count as this many given ones in a word's classes. So a word that several
# labelled texts of one class share overrules a model that cannot tell it from its like.
SPREAD_AS_LABELS = 2
WORD_ROUNDS = 3
# Between rounds, the powers of what the words say and of the first spread, and their floors.
WORDS_POWER, SPREAD_POWER, WORDS_FLOOR, SPREAD_FLOOR = 2, 0.5, 0.01, 0.02


@dataclass(frozen=True)
class Focus:
    readout: np.ndarray  # (code, classes)
    word_votes: np.ndarray | None  # (words, classes)
    class_sizes: np.ndarray  # as shares
    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def learn(
        cls,
        points: np.ndarray,
        words: sparse.csr_array | None,
        spread: np.ndarray,
        rows: np.ndarray,
        classes: np.ndarray,
    ) -> tuple[Self, np.ndarray]:
        """Also the items' new points. `points` are centred, and `rows` have the given `classes`."""
        spread = spread.astype(np.float32)
        spread[rows] = np.eye(spread.shape[1])[classes]
        readout = _readout(points, spread)
        word_votes, shares = None, None
        if words is not None:
            word_votes, shares = _learn_from_words(words, spread, rows, classes)
        joined = _joined(points, readout, shares)
        centre = joined.mean(axis=0)
        joined -= centre
        axes = principal_axes(joined[:: 1 + len(joined) // 20_000])[1][:, :DIM]
        return cls(readout, word_votes, spread.mean(axis=0), centre, axes), joined @ axes

    def apply(self, points: np.ndarray, words: sparse.csr_array | None) -> np.ndarray:
        shares = None if words is None else vote_shares(words @ self.word_votes, self.class_sizes)
        return np.asarray((_joined(points, self.readout, shares) - self.centre) @ self.axes)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"readout": self.readout, "class_sizes": self.class_sizes}
        arrays |= {"centre": self.centre, "axes": self.axes}
        return arrays if self.word_votes is None else arrays | {"word_votes": self.word_votes}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        others = (arrays[name] for name in ("class_sizes", "centre", "axes"))
        return cls(arrays["readout"], arrays.get("word_votes"), *others)


def _joined(points: np.ndarray, readout: np.ndarray, shares: np.ndarray | None) -> np.ndarray:
    parts = [points, READOUT_WEIGHT * points @ readout]
    return np.hstack(parts if shares is None else [*parts, WORD_WEIGHT * shares], dtype=np.float32)


def _readout(points: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Ridge regression from codes to spread labels, scaled to a mean square length of 1."""
    variances, axes = principal_axes(points)
    penalty = variances[min(READOUT_DIRECTIONS, len(points) // 4, len(variances) - 1)] + 1e-6
    covariances = axes.T @ (points.T @ spread) / len(points)
    weights = covariances / (variances + penalty)[:, None]
    length = np.sqrt(variances @ np.sum(weights**2, axis=1)) + 1e-12
    return np.asarray(axes @ weights / length, np.float32)


def _learn_from_words(
    words: sparse.csr_array, spread: np.ndarray, rows: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's vote for each class, and each text's shares of its words' votes."""
    voters = Voters(words)
    given = voters.holds[:, rows] @ spread[rows]
    current = spread
    for _ in range(WORD_ROUNDS):
        usual = current.mean(axis=0) + 1e-9
        tallies = given + SPREAD_AS_LABELS * voters.chances(voters.holds @ current, usual)
        votes = voters.votes(tallies / tallies.sum(axis=1, keepdims=True), usual)
        sums = words @ votes
        sums[rows] = _without_own_label(words[rows], classes, tallies, usual, voters.heeded[:, 0])
        shares = vote_shares(sums, spread.mean(axis=0))
        current = (shares + WORDS_FLOOR) ** WORDS_POWER * (spread + SPREAD_FLOOR) ** SPREAD_POWER
        current /= current.sum(axis=1, keepdims=True)
        current[rows] = spread[rows]
    return votes, shares


def _without_own_label(
    labelled: sparse.csr_array,
    classes: np.ndarray,
    tallies: np.ndarray,
    usual: np.ndarray,
    heeded: np.ndarray,
) -> np.ndarray:
    """The labelled texts' sums of votes, each as if its label were unknown.

    Otherwise all its words would echo its label, and it would be unlike any unlabelled text.
    """
    text, word = labelled.tocoo().coords
    own, own_usual = tallies[word, classes[text]], usual[classes[text]]
    totals = tallies.sum(axis=1)[word] - 1
    terms = special.rel_entr(tallies, usual).sum(axis=1)[word]
    terms += special.rel_entr(np.maximum(own - 1, 0), own_usual) - special.rel_entr(own, own_usual)
    divergences = terms / totals - np.log(totals)
    weights = labelled.copy()
    weights.data *= heeded[word] * divergences**2 / totals
    sums = weights @ tallies
    sums[np.arange(len(classes)), classes] -= weights.sum(axis=1)
    return np.maximum(sums, 0)
