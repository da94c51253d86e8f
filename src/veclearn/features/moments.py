"""Means and covariances that are added up a chunk at a time (Chan, Golub and LeVeque 1983)."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from veclearn.data.arrays import is_sparse
from veclearn.features.rows import Rows, Sample
from veclearn.progress import remark

WIDE = 256  # wider float32 rows are multiplied in float32, which is twice as fast
ROUNDING = 8 * np.finfo(float).eps  # of its mean; a column that varies by no more is constant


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
    def of_all(cls, chunks: Iterable[np.ndarray]) -> Moments:
        return functools.reduce(operator.add, map(cls.of, chunks))

    def __add__(self, other: Moments) -> Moments:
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


class ColumnSums:
    """Each feature's mean and variance, leaving out its missing cells."""

    def __init__(self, width: int) -> None:
        # Sums are of the differences from each feature's first value, which keeps their digits.
        self.shift, self.counts, self.sums, self.squares = np.zeros((4, width))

    def add(self, values: Any) -> None:
        if is_sparse(values):
            from scipy import sparse

            values = sparse.csr_array(values, dtype=float)
            self.counts += values.shape[0]
            self.squares += (values * values).sum(axis=0)
        else:
            gaps = np.isnan(values)
            has_gaps = gaps.any()
            first = values[gaps.argmin(axis=0) if has_gaps else 0, np.arange(len(self.shift))]
            self.shift = np.where(self.counts > 0, self.shift, np.nan_to_num(first))
            values = values - self.shift
            self.counts += len(values)
            if has_gaps:
                values[gaps] = 0
                self.counts -= gaps.sum(axis=0)
            self.squares += np.einsum("ij,ij->j", values, values)
        self.sums += values.sum(axis=0)

    def mean(self) -> np.ndarray:
        return self.shift + self.sums / np.maximum(self.counts, 1)

    def variance(self, ddof: int) -> np.ndarray:
        scatter = self.squares - self.sums / np.maximum(self.counts, 1) * self.sums
        return np.maximum(scatter, 0) / np.maximum(self.counts - ddof, 1)


def survey(rows: Rows, sample_size: int, rng: np.random.Generator) -> Survey:
    taken, sums = Sample(rows.n, sample_size, rng), ColumnSums(rows.width)
    for values in rows.chunks(keep_sparse=True):
        taken.offer(values)
        sums.add(values)
    if has_gaps := bool(sums.counts.min() < rows.n):
        # A category is missing in all its features at once, and is one cell.
        by_column = dict(zip(rows.features.column_names(), rows.n - sums.counts, strict=True))
        remark(rows.report, f"Filled in {int(sum(by_column.values())):,} missing cell(s).")
    return Survey(rows.n, sums.mean(), sums.variance(ddof=1), has_gaps, taken.rows())
