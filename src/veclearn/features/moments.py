"""Means and covariances that are added up a chunk at a time (Chan, Golub and LeVeque 1983)."""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from veclearn.features.rows import Rows, Sample
from veclearn.progress import remark

WIDE = 256  # wider float32 rows are multiplied in float32, which is twice as fast


@dataclass
class Moments:
    n: int
    mean: np.ndarray
    scatter: np.ndarray  # the centred rows' X'X

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        values = values if values.shape[1] > WIDE else values.astype(float, copy=False)
        # Shifting by nearly the mean keeps the digits that X'X - n mean mean' would lose.
        shift = values[:: 1 + len(values) // 64].mean(axis=0, dtype=float).astype(values.dtype)
        shifted = values - shift
        rest = (np.ones(len(values), values.dtype) @ shifted).astype(float) / len(values)
        scatter = (shifted.T @ shifted).astype(float, copy=False)
        scatter -= np.outer(rest * len(values), rest)
        return cls(len(values), shift + rest, scatter)

    @classmethod
    def of_all(cls, chunks: Iterable[np.ndarray]) -> "Moments":
        return functools.reduce(operator.add, map(cls.of, chunks))

    def __add__(self, other: "Moments") -> "Moments":
        n, apart = self.n + other.n, other.mean - self.mean
        scatter = np.outer(apart * (self.n * other.n / n), apart)
        scatter += self.scatter
        scatter += other.scatter
        return Moments(n, self.mean + apart * (other.n / n), scatter)


@dataclass(frozen=True)
class Survey:
    """What one pass shows about each feature, leaving out its missing cells."""

    n: int
    mean: np.ndarray
    variance: np.ndarray
    has_gaps: bool
    sample: np.ndarray


def survey(rows: Rows, sample_size: int, rng: np.random.Generator) -> Survey:
    taken = Sample(rows.n, sample_size, rng)
    shift, counts, sums, squares = np.zeros((4, rows.width))
    for values in rows.chunks(keep_sparse=True):
        taken.offer(values)
        if sparse.issparse(values):
            values = sparse.csr_array(values, dtype=float)
            counts += values.shape[0]
        else:
            known = ~np.isnan(values)
            first = np.nan_to_num(values[known.argmax(axis=0), np.arange(rows.width)]).astype(float)
            shift = np.where(counts > 0, shift, first)
            values = np.where(known, values - shift, 0)
            counts += known.sum(axis=0)
        sums += values.sum(axis=0)
        squares += (values * values).sum(axis=0)
    # A category is missing in all its features at once, and is one cell.
    by_column = dict(zip(rows.features.column_names(), rows.n - counts, strict=True))
    if gaps := int(sum(by_column.values())):
        remark(rows.report, f"Filled in {gaps:,} missing cell(s).")
    offset = sums / np.maximum(counts, 1)
    variance = np.maximum(squares - offset * sums, 0) / np.maximum(counts - 1, 1)
    return Survey(rows.n, shift + offset, variance, bool(counts.min() < rows.n), taken.rows())
