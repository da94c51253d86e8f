"""Four signs of an item's class, each as log odds, which `calibration` weighs.

They are its neighbours' votes, linear discriminant analysis, the classes' sizes, and a second
opinion: logistic regression where labels are few, and where they are many, a text's words.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from veclearn import store
from veclearn.algebra import one_blas_thread
from veclearn.neighbours import Neighbours, closeness
from veclearn.tasks.labels.pool import Batch
from veclearn.tasks.labels.space import Scale, Space

VOTERS = 20
STRAY_VOTE = 0.01  # shared by all classes, so that none is ruled out
SHRINKAGE = 0.3  # of the classes' covariance, towards a sphere
WIDEST_COVARIANCE = 1024  # beyond which it is taken for a sphere
LEAST_LOG_ODDS = -40.0
USUAL_TEXTS = 2  # of all classes, are added to each word's, so that a rare word says little


class Signs(NamedTuple):
    values: np.ndarray  # (items, classes, 4)
    points: np.ndarray
    distances: np.ndarray  # (items, voters), squared, nearest first


@dataclass(frozen=True)
class Evidence:
    space: Space
    references: np.ndarray  # the points that vote
    memberships: sparse.csr_array  # (references, classes)
    discriminant: np.ndarray  # (dim + 1, classes), with the intercepts last
    regression: np.ndarray | None  # the same
    word_odds: sparse.csr_array | None  # (words, classes)

    @classmethod
    def of_spread(
        cls, space: Space, points: np.ndarray, chances: np.ndarray, regression: np.ndarray
    ) -> Self:
        """From all the items, with the chances that spreading gave them."""
        memberships = sparse.csr_array(np.where(chances > STRAY_VOTE / 10, chances, 0))
        discriminant = _discriminant(points, memberships)
        return cls(space, points.astype(np.float16), memberships, discriminant, regression, None)

    @classmethod
    def of_labelled(cls, batch: Batch, classes: np.ndarray) -> Self:
        """From labelled items alone."""
        space = Space(Scale.of(batch.points))
        points, n = space.points_of(batch), len(classes)
        ones = np.ones(n, np.float32), classes, np.arange(n + 1)
        memberships = sparse.csr_array(ones, (n, classes.max() + 1))
        odds = None if batch.words is None else _word_odds(batch.words, memberships)
        discriminant = _discriminant(points, memberships)
        return cls(space, points.astype(np.float16), memberships, discriminant, None, odds)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.references.astype(np.float32))

    @cached_property
    def _log_sizes(self) -> np.ndarray:
        return np.log(self.memberships.mean(axis=0))

    def signs(self, batch: Batch) -> Signs:
        points, (n, n_classes) = self.space.points_of(batch), self.memberships.shape
        distances, voters = self._neighbours.search(points, int(np.clip(n // 8, 2, VOTERS)))
        weights = closeness(distances) / np.sqrt(np.arange(1, voters.shape[1] + 1))
        weights /= weights.sum(axis=1, keepdims=True)
        parts = weights.ravel(), voters.ravel(), np.arange(len(points) + 1) * voters.shape[1]
        votes = sparse.csr_array(parts, (len(points), n)) @ self.memberships
        values = np.zeros((len(points), n_classes, 4), np.float32)
        values[..., 0] = np.log(votes.toarray() + STRAY_VOTE / n_classes)
        values[..., 1] = _log_odds(points, self.discriminant)
        values[..., 2] = self._log_sizes
        if self.regression is not None:
            values[..., 3] = _log_odds(points, self.regression)
        elif self.word_odds is not None and batch.words is not None:
            holds = batch.words.sign()
            values[..., 3] = (holds @ self.word_odds).toarray()
            values[..., 3] /= np.sqrt(holds.sum(axis=1) + 1)[:, None]
        return Signs(values, points, distances)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"references": self.references, "discriminant": self.discriminant}
        arrays |= store.prefixed("space", self.space.to_arrays())
        arrays |= store.prefixed("memberships", _sparse_arrays(self.memberships))
        if self.word_odds is not None:
            arrays |= store.prefixed("word_odds", _sparse_arrays(self.word_odds))
        return arrays if self.regression is None else arrays | {"regression": self.regression}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        odds = store.part("word_odds", arrays)
        return cls(
            Space.from_arrays(store.part("space", arrays)),
            arrays["references"],
            _sparse_from(store.part("memberships", arrays)),
            arrays["discriminant"],
            arrays.get("regression"),
            _sparse_from(odds) if odds else None,
        )


def _log_odds(points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Against the best class."""
    scores = points @ planes[:-1].astype(float) + planes[-1]
    return np.maximum(scores - scores.max(axis=1, keepdims=True), LEAST_LOG_ODDS)


def _discriminant(points: np.ndarray, memberships: sparse.csr_array) -> np.ndarray:
    (n, dim), sizes = points.shape, memberships.sum(axis=0)[:, None]
    means = memberships.T @ points / sizes
    within = np.einsum("ij,ij->", points, points, dtype=float) - np.sum(sizes * means**2)
    sphere = max(within / n, 1e-3) / dim
    if dim > WIDEST_COVARIANCE:
        slopes = means.T / sphere
    else:
        covariance = ((points.T @ points).astype(float) - means.T @ (sizes * means)) / n
        shrunk = (1 - SHRINKAGE) * covariance + SHRINKAGE * sphere * np.eye(dim)
        with one_blas_thread():
            slopes = np.linalg.solve(shrunk, means.T)
    return np.vstack([slopes, -np.sum(means.T * slopes, axis=0) / 2]).astype(np.float32)


def _word_odds(words: sparse.csr_array, memberships: sparse.csr_array) -> sparse.csr_array:
    """Naive Bayes: how much likelier each word is in each class than in all."""
    tallies = sparse.csr_array(words.sign().T @ memberships)
    tallies.data = np.log1p(
        tallies.data / (USUAL_TEXTS * memberships.mean(axis=0)[tallies.indices])
    )
    return tallies


def _sparse_arrays(matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    parts = {"values": matrix.data, "columns": matrix.indices, "starts": matrix.indptr}
    return parts | {"shape": np.array(matrix.shape)}


def _sparse_from(arrays: dict[str, np.ndarray]) -> sparse.csr_array:
    parts = arrays["values"], arrays["columns"], arrays["starts"]
    return sparse.csr_array(parts, tuple(arrays["shape"]), copy=True)
