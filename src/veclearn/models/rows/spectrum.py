"""From rows to the principal axes that are wanted, by each of PCA's solvers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from veclearn.features.moments import Moments, Survey, summed_as
from veclearn.models.rows import pca_solvers
from veclearn.models.rows.base import fix_signs
from veclearn.neighbours import unit

Chunks = Callable[[bool], Iterator[Any]]  # a pass over rows without gaps; True leaves them sparse

# The share of the top variance below which a solver sees only its own rounding: a few times
# float64's epsilon for those that square the data, and the square of that for the SVD.
SQUARED_PRECISION, SVD_PRECISION = 1e-15, 1e-28
FLOAT32_PRECISION = 2e-6  # of a feature's variance, if summed in float32: 16 times its epsilon
FIRST_TRY = 64  # components that the randomised solver finds, before it knows how many are needed
WIDEST_WITH_MOMENTS = 1024  # features of a few rows, whose covariance is kept for `partial_fit`


@dataclass(frozen=True)
class Wanted:
    """A `count` of components, or as many as hold a `share` of the variance."""

    count: int | None = None
    share: float = 1.0
    fewest: int = 1
    most: int = 2**31

    def count_for(self, variances: np.ndarray, total: float) -> int:
        if self.count is not None:
            return self.count
        enough = 1 + int(np.searchsorted(np.cumsum(variances), self.share * total * (1 - 1e-12)))
        return min(max(enough, self.fewest), self.most)


@dataclass(frozen=True)
class Spectrum:
    n: int
    mean: np.ndarray
    spread: np.ndarray  # each feature's variance
    variances: np.ndarray  # along the axes, falling
    axes: np.ndarray  # rows
    moments: Moments | None = None  # where they were found or are cheap, for `partial_fit`

    @property
    def total(self) -> float:
        return float(self.spread.sum())

    @property
    def noise_variance(self) -> float:
        """The mean variance along the axes that were not kept."""
        others = max(min(self.n, len(self.mean)) - len(self.axes), 1)
        return max(self.total - float(self.variances.sum()), 0) / others

    def cut(
        self, wanted: Wanted, dtype: np.dtype, precision: float, sum_precision: float = 0.0
    ) -> Spectrum:
        """The wanted axes. Variance that rounding alone could have made counts as none."""
        count = wanted.count_for(self.variances, self.total)
        variances, axes = self.variances[:count].copy(), self.axes[:count]
        of_input = (self.mean**2 + self.spread) * (np.finfo(dtype).eps / 2) ** 2
        of_sums = sum_precision * np.maximum(self.spread, 0)
        rounding = axes**2 @ (of_input + of_sums) + precision * len(self.mean) * variances[0]
        variances[variances <= rounding] = 0
        axes = axes * fix_signs(axes)[:, None]
        return Spectrum(self.n, self.mean, self.spread, variances, axes, self.moments)


class Job(NamedTuple):
    """What a solver has besides the rows."""

    survey: Survey
    wanted: Wanted
    rng: np.random.Generator
    n_threads: int


def survive_squaring(variances: np.ndarray, sums: np.dtype) -> bool:
    """Whether the least of them keeps half its digits, if found from products of this type."""
    return bool(variances[-1] > variances[0] * np.finfo(sums).eps ** 0.5)


def of_moments(moments: Moments, wanted: Wanted, dtype: np.dtype) -> Spectrum:
    spread = moments.variance()
    variances, axes = pca_solvers.from_moments(moments, wanted.count)
    whole = Spectrum(moments.n, moments.mean, spread, variances, axes, moments)
    in_float32 = summed_as(dtype, len(spread)) == np.float32
    return whole.cut(wanted, dtype, SQUARED_PRECISION, FLOAT32_PRECISION if in_float32 else 0)


def _streamed(chunks: Chunks, job: Job) -> Spectrum:
    moments = Moments.of(chunks(False), job.n_threads)
    return of_moments(moments, job.wanted, job.survey.sample.dtype)


def _exact(chunks: Chunks, job: Job) -> Spectrum:
    """By the products of the columns or of the rows, and by the SVD where those lose too much."""
    centred = np.concatenate(list(chunks(False)), dtype=float)
    (n, width), first = centred.shape, centred[0].copy()
    centred -= first  # so that a constant column's mean is exact
    rest = centred.mean(axis=0)
    centred -= rest
    mean, spread = first + rest, np.einsum("ij,ij->j", centred, centred) / (n - 1)
    is_narrow = width <= max(n, WIDEST_WITH_MOMENTS)
    moments = Moments(n, mean, centred.T @ centred) if is_narrow else None

    def cut(found: pca_solvers.Axes, precision: float) -> Spectrum:
        whole = Spectrum(n, mean, spread, *found, moments)
        return whole.cut(job.wanted, job.survey.sample.dtype, precision)

    if moments and width <= n:
        squared = pca_solvers.from_moments(moments, job.wanted.count)
    else:
        variances, weights = pca_solvers.top_axes(centred @ centred.T / (n - 1), job.wanted.count)
        count = job.wanted.count_for(variances, spread.sum())
        squared = variances[:count], unit(weights[:count] @ centred)
    quick = cut(squared, SQUARED_PRECISION)
    if survive_squaring(quick.variances, centred.dtype):
        return quick
    return cut(pca_solvers.by_svd(centred), SVD_PRECISION)


def _randomised(chunks: Chunks, job: Job) -> Spectrum:
    """For a share of the variance, the count is doubled until it is enough."""
    found, wanted = job.survey, job.wanted
    most = min(found.n, len(found.mean), wanted.count or wanted.most)
    count = wanted.count or min(FIRST_TRY, most)
    while True:
        variances, axes = pca_solvers.randomised(
            lambda: chunks(True), found, count, job.rng, job.n_threads
        )
        if count == most or variances.sum() >= wanted.share * found.variance.sum():
            break
        count = min(2 * count, most)
    whole = Spectrum(found.n, found.mean, found.variance, variances, axes)
    return whole.cut(wanted, found.sample.dtype, SQUARED_PRECISION)


SOLVERS = {"exact": _exact, "streamed": _streamed, "randomized": _randomised}
