"""Second opinions on an item's group, from its code and its words.

The graph sees only an item's nearest neighbours. What the groups have in common, once they are
known, places the items on their borders better, and places those that were not in the graph.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special

from veclearn.neighbours import Neighbours, centres_of
from veclearn.tasks.cluster.graph import Graph
from veclearn.tasks.cluster.partitions import count_of, members, without_gaps
from veclearn.tasks.word_votes import Voters, vote_shares

ROUNDS = 10
MOST_REFINED = 300  # groups; more are too small to learn from
FLOOR = 0.1  # is added to each opinion's shares, so that none has a veto
SOFTNESS = 0.3  # of the discriminant, which is too sure of itself in many dimensions
NEARBY_POWER, WORDS_POWER = 2, 3  # how much they count, beside 1 for the discriminant
SEEDS = 512  # of the cells that stand in for the graph


@dataclass(frozen=True)
class Judge:
    """A linear discriminant of the codes and, for texts, each word's vote."""

    weights: np.ndarray  # (code, groups)
    offsets: np.ndarray
    votes: np.ndarray | None  # (words, groups)
    shares: np.ndarray  # each group's, of the items

    @classmethod
    def learn(cls, points: np.ndarray, words: sparse.csr_array | None, labels: np.ndarray) -> Self:
        centres = centres_of(points, labels)
        rest = points - centres[labels]
        within = (rest.T @ rest).astype(float) / len(points)
        within += (np.trace(within) / len(within) + 1e-12) * np.eye(len(within))
        weights = np.linalg.solve(within, centres.T).astype(np.float32)
        shares = (np.bincount(labels) / len(labels)).astype(np.float32)
        votes = None
        if words is not None:
            voters = Voters(words)
            tallies = (members(labels) @ voters.holds.T).T.toarray()
            votes = voters.votes(voters.chances(tallies, shares), shares)
        return cls(weights, -np.sum(centres.T * weights, axis=0) / 2, votes, shares)

    def decide(
        self, nearby: np.ndarray, points: np.ndarray, words: sparse.csr_array | None
    ) -> np.ndarray:
        """`nearby` has each group's share of each item's neighbours."""
        by_code = special.softmax(SOFTNESS * (points @ self.weights + self.offsets), axis=1)
        belief = (nearby + FLOOR) ** NEARBY_POWER * (by_code + FLOOR)
        if words is not None:
            belief *= (vote_shares(words @ self.votes, self.shares) + FLOOR) ** WORDS_POWER
        return np.asarray(belief.argmax(axis=1))


def _nearby(graph: Graph, labels: np.ndarray) -> np.ndarray:
    weights = (graph.weights @ members(labels).T).astype(np.float32).toarray()
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def refined(
    graph: Graph, words: sparse.csr_array | None, labels: np.ndarray, keep_count: bool
) -> np.ndarray:
    """Without `keep_count`, a group can lose all its members."""
    for _ in range(ROUNDS if count_of(labels) <= MOST_REFINED else 0):
        judge = Judge.learn(graph.points, words, labels)
        new = judge.decide(_nearby(graph, labels), graph.points, words)
        if keep_count:
            new = _with_every_group(new, labels)
        if np.array_equal(new, labels):
            break
        labels = without_gaps(new)
    return labels


def _with_every_group(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """A group that would lose more than half of its size keeps its members."""
    old_sizes = np.bincount(old)
    while (dwindled := 2 * np.bincount(new, minlength=len(old_sizes)) < old_sizes).any():
        new = np.where(dwindled[old], old, new)
    return new


class Sorter:
    """Places items that were not in the graph. The nearest small cell speaks for the neighbours."""

    def __init__(self, graph: Graph, words: sparse.csr_array | None, labels: np.ndarray) -> None:
        points = graph.points
        seeds = Neighbours(points[:SEEDS]).search(points, 1)[1][:, 0]
        keys, cells = np.unique(labels * SEEDS + seeds, return_inverse=True)
        self._cells, self._labels = Neighbours(centres_of(points, cells)), keys // SEEDS
        self._judge = None
        if count_of(labels) <= MOST_REFINED:
            self._judge = Judge.learn(points, words, labels)
            self._nearby = centres_of(_nearby(graph, labels), cells)

    def place(self, points: np.ndarray, words: sparse.csr_array | None) -> np.ndarray:
        cells = self._cells.search(points, 1)[1][:, 0]
        if self._judge is None:
            return np.asarray(self._labels[cells])
        return self._judge.decide(self._nearby[cells], points, words)
