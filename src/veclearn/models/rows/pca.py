"""Principal component analysis: the directions of greatest variance."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from veclearn import store
from veclearn.data.open import open_data
from veclearn.errors import InputError, OptionError, option, require_choice
from veclearn.features.moments import WIDE, Moments, Survey, survey
from veclearn.features.rows import Rows, Sample
from veclearn.machine import require_memory
from veclearn.models.rows import pca_solvers
from veclearn.models.rows.base import RowModel, filled, fix_signs
from veclearn.progress import silent
from veclearn.run import Run
from veclearn.team import Team

SOLVERS = ("auto", "exact", "streamed", "randomized")
DEFAULT_SHARE, DEFAULT_MOST = 0.95, 128
REFILLS = 4  # passes that estimate missing cells again


@dataclass(eq=False, repr=False)
class PCA(RowModel):
    """Linear codes for a table, an array or images.

    n_components: a count, or a share of the variance between 0 and 1. None keeps 95% of the
        variance, in 2 to 128 components.
    whiten: scale each code to unit variance. A component without variance stays zero.
    solver: "exact" (SVD, in memory), "streamed" (the covariance, in one pass) or "randomized"
        (a few passes, for wide data). "auto" chooses from the data's shape.

    The other options are `RowModel`'s. Each component's largest loading is positive.
    """

    kind = "pca"
    _arrays = (
        "mean",
        "components",
        "explained_variance",
        "explained_variance_ratio",
        "noise_variance",
    )
    _takes_sparse = True

    n_components: int | float | None = None
    whiten: bool = False
    solver: str = "auto"

    def _wanted(self, most: int) -> int | None:
        """The count asked for, or None for a share."""
        wanted = self.n_components
        if wanted is None or (
            not isinstance(wanted, Integral) and isinstance(wanted, Real) and 0 < wanted < 1
        ):
            return None
        if not isinstance(wanted, Integral) or not 1 <= wanted <= most:
            raise OptionError(
                f"{option('n_components')} must be a share between 0 and 1, or a count from 1 to "
                f"{most} (the lesser of n_samples and n_features = {self.features_.width}), not "
                f"{wanted!r}."
            )
        return int(wanted)

    def _choose_solver(self, n: int, width: int, team: Team) -> str:
        require_choice("solver", self.solver, SOLVERS)
        solver = self.solver
        if solver == "auto":
            small = n * width * min(n, width) < 1e9 and team.size == 1
            solver = "exact" if small else "streamed" if width <= min(2 * n, 2500) else "randomized"
        size = {"exact": 24 * n * width, "streamed": 40 * width**2}.get(solver, 0)
        require_memory(size, f"The {solver} solver", f"Leave {option('solver')} at auto.")
        return solver

    def _learn(self, rows: Rows, run: Run, seed: int | None) -> np.ndarray:
        self._wanted(min(rows.n, rows.width))
        solver = self.settings_["solver"] = self._choose_solver(rows.n, rows.width, run.team)
        rng = np.random.default_rng(seed or 0)
        self._moments: Moments | None = None
        if run.team.size > 1:
            run.team.agree([rows.n, rows.encoder.to_meta()])
        if solver == "streamed":
            taken = Sample(rows.n, self.sample_size(rows.width), rng)
            if moments := _streamed(rows, taken, run.team):
                sample = taken.rows()
                self._adopt_moments(moments, sample.dtype)
                self.history_ = []
                return sample
        found = survey(rows, self.sample_size(rows.width), rng)
        self.mean_ = found.mean
        self.components_ = np.empty((0, rows.width))
        self.explained_variance_ = np.empty(0)
        self.noise_variance_ = np.zeros(())
        # Missing cells start at their column's mean, and are then predicted from the last fit.
        for _ in range(1 + REFILLS * found.has_gaps):
            self._solve(rows, solver, found, rng)
        self.history_ = []
        return found.sample

    def _solve(self, rows: Rows, solver: str, found: Survey, rng: np.random.Generator) -> None:
        spread, dtype = found.variance, found.sample.dtype

        def chunks(keep_sparse: bool = False) -> Iterator[Any]:
            for values in rows.chunks(keep_sparse=keep_sparse):
                yield self._centred(values) + self.mean_ if found.has_gaps else values

        if solver == "streamed":
            self._adopt_moments(Moments.of_all(chunks()), dtype)
        elif solver == "exact":
            centred = np.concatenate(list(chunks()), dtype=float)
            centred -= (mean := centred[0] + (centred - centred[0]).mean(axis=0))
            if rows.width <= 4 * WIDE:
                self._moments = Moments(rows.n, mean, centred.T @ centred)
            self._adopt(
                *pca_solvers.exact(centred), mean, centred.var(axis=0, ddof=1), rows.n, dtype, 1e-28
            )
        else:
            most = min(
                rows.n, rows.width, DEFAULT_MOST if self.n_components is None else rows.width
            )
            count = self._wanted(most) or min(64, most)
            while True:
                variances, axes = pca_solvers.randomised(
                    lambda: chunks(True), self.mean_, rows.n, count, rng
                )
                if (
                    self._wanted(most)
                    or count == most
                    or variances.sum() >= self._share() * spread.sum()
                ):
                    break
                count = min(2 * count, most)
            self._adopt(variances, axes, self.mean_, spread, rows.n, dtype, 1e-15)

    def _share(self) -> float:
        return DEFAULT_SHARE if self.n_components is None else float(self.n_components)

    def _adopt_moments(self, moments: Moments, dtype: np.dtype) -> None:
        self._moments, width = moments, len(moments.mean)
        spread = np.diag(moments.scatter) / max(moments.n - 1, 1)
        variances, axes = pca_solvers.from_moments(moments, self._wanted(width))
        self._adopt(
            variances,
            axes,
            moments.mean,
            spread,
            moments.n,
            dtype,
            1e-15,
            single=dtype == np.float32 and width > WIDE,
        )

    def _adopt(
        self,
        variances: np.ndarray,
        axes: np.ndarray,
        mean: np.ndarray,
        spread: np.ndarray,
        n: int,
        dtype: np.dtype,
        precision: float,
        single: bool = False,
    ) -> None:
        """Keep the wanted axes. The solver resolves a share `precision` of the top variance."""
        total, width = spread.sum(), len(mean)
        count = self._wanted(width)
        if count is None:
            count = 1 + int(
                np.searchsorted(np.cumsum(variances), self._share() * total * (1 - 1e-12))
            )
            count = min(max(count, 2), DEFAULT_MOST) if self.n_components is None else count
        variances, axes = variances[:count].copy(), axes[:count]
        # Variance that the input's rounding or the solver's could have made is none.
        rounding = axes**2 @ ((mean**2 + spread) * (np.finfo(dtype).eps / 2) ** 2)
        rounding += precision * width * variances[0] + single * 2e-6 * (
            axes**2 @ np.maximum(spread, 0)
        )
        variances[variances <= rounding] = 0
        self.mean_, self.components_ = mean, axes * fix_signs(axes)[:, None]
        self.explained_variance_ = variances
        self.explained_variance_ratio_ = variances / (total or 1)
        self.noise_variance_ = np.array(
            max(total - variances.sum(), 0) / max(min(n, width) - len(axes), 1)
        )

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Add rows to those already seen. The first call settles a table's columns and scales."""
        source, fitted = open_data(X), self.__sklearn_is_fitted__()
        if fitted and self._moments is None:
            raise InputError(
                "This PCA kept no covariance to add to, as its data is wide. "
                "Fit it with solver='streamed'."
            )
        if fitted:
            rows = Rows(source, self.features_, source.count())
        else:
            rows = self._prepare(source, Run(silent))
        require_memory(
            40 * rows.width**2, "partial_fit", "Use fit, which can stream wide data too."
        )
        size, seen = self.sample_size(rows.width), self.settings_["rows"] if fitted else 0
        rng = np.random.default_rng(seen)
        found = survey(rows, size, rng)

        def completed(values: np.ndarray) -> np.ndarray:
            if not found.has_gaps:
                return values
            if fitted:
                return self._centred(values) + self.mean_
            return filled(values, found.mean) + found.mean

        moments, sample = Moments.of_all(map(completed, rows.chunks())), found.sample
        if fitted and self._moments:
            moments += self._moments
            # The outlier reference keeps old and new rows in proportion.
            old = rng.permutation(self.reference_codes_)[: size * seen // moments.n]
            sample = np.concatenate([self.decode_rows(old), sample[: size - len(old)]])
        self._adopt_moments(moments, found.sample.dtype)
        self.settings_, self.history_ = {"rows": moments.n, "solver": "streamed"}, []
        self._remember(sample)
        self._fitted = True
        return self

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Rows less the mean. Missing cells are what probabilistic PCA expects, given the rest."""
        centred = filled(values, self.mean_)
        if np.isnan(values.sum()):
            gapped = np.flatnonzero(np.isnan(values).any(axis=1))
            gaps, rows = np.isnan(values[gapped]), centred[gapped].astype(float)
            signal = np.maximum(
                1 - self.noise_variance_ / np.maximum(self.explained_variance_, 1e-300), 0
            )
            for _ in range(25):
                rows = np.where(gaps, (rows @ self.components_.T * signal) @ self.components_, rows)
            centred[gapped] = rows
        return centred

    def _deviations(self) -> np.ndarray:
        return np.sqrt(self.explained_variance_) if self.whiten else np.ones(len(self.components_))

    def encode_rows(self, values: Any) -> np.ndarray:
        deviations = self._deviations()
        axes = self.components_.T * np.divide(
            1, deviations, out=np.zeros_like(deviations), where=deviations > 0
        )
        if sparse.issparse(values):
            return np.asarray(values @ axes - self.mean_ @ axes)
        return self._centred(values) @ axes.astype(values.dtype)

    def decode_rows(self, codes: np.ndarray) -> np.ndarray:
        return (codes * self._deviations()) @ self.components_ + self.mean_

    def _to_saved(self) -> store.Saved:
        saved = super()._to_saved()
        if self._moments is not None:
            saved.arrays["scatter"] = self._moments.scatter[np.triu_indices(len(self.mean_))]
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self._moments, width = None, len(self.mean_)
        if "scatter" in saved.arrays:
            scatter, upper = np.empty((width, width)), np.triu_indices(width)
            scatter[upper] = scatter.T[upper] = saved.arrays["scatter"]
            self._moments = Moments(self.settings_["rows"], self.mean_, scatter)


def _streamed(rows: Rows, taken: Sample, team: Team) -> Moments | None:
    """The rows' moments, or None if a cell is missing. The processes take the chunks in turn."""
    moments = None
    for number, values in enumerate(rows.chunks()):
        taken.offer(values)
        if number % team.size == team.rank:
            moments = moments + Moments.of(values) if moments else Moments.of(values)
            if np.isnan(moments.mean).any():
                break
    first, *others = filter(None, team.gather(moments))
    whole = sum(others, first)
    return None if np.isnan(whole.mean).any() else whole
