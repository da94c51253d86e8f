"""Principal component analysis: the directions of greatest variance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from more_itertools import side_effect, spy

from veclearn import store
from veclearn.data.arrays import is_sparse
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.errors import InputError, OptionError, option
from veclearn.features.array import ArrayFeatures
from veclearn.features.base import Features
from veclearn.features.moments import Moments, summed_as, survey
from veclearn.features.reference import Reference
from veclearn.features.rows import Rows, Sample, filled, needed_shift, rows_in_cache, shifted_by
from veclearn.machine import require_memory, thread_count
from veclearn.models.protocols import Variances
from veclearn.models.rows import spectrum
from veclearn.models.rows.decoding import DecodingModel, sample_of
from veclearn.models.rows.pca_choice import STREAMED_BYTES, choose_solver, is_small
from veclearn.models.rows.spectrum import Job, Spectrum, Wanted
from veclearn.progress import silent
from veclearn.run import Run
from veclearn.team import Team

DEFAULT = Wanted(share=0.95, fewest=2, most=128)
REFILLS = 4  # passes that estimate missing cells again
_SOLVED = (  # the attributes that `partial_fit` leaves until they are asked for
    *("components_", "explained_variance_", "explained_variance_ratio_", "noise_variance_"),
    "n_components_",
)


@dataclass(eq=False, repr=False)
class PCA(DecodingModel):
    """Linear codes for a table, an array or images. Each component's largest loading is positive.

    n_components: a count, or a share of the variance between 0 and 1. None keeps 95% of the
        variance, in 2 to 128 components.
    whiten: scale each code to unit variance. A component without variance stays zero.
    solver: "exact" (in memory), "streamed" (the covariance, in one pass) or "randomized"
        (a few passes, for wide data). "auto" chooses from the data's shape.
    """

    kind = "pca"
    distributable = True
    _arrays = (
        "mean",
        "components",
        "explained_variance",
        "explained_variance_ratio",
        "noise_variance",
    )
    _takes_sparse = _encodes_side_by_side = True

    n_components: int | float | None = None
    whiten: bool = False
    solver: str = "auto"

    def _wanted(self, most: int) -> Wanted:
        asked = self.n_components
        if asked is None:
            return DEFAULT
        if isinstance(asked, Integral) and 1 <= asked <= most:
            return Wanted(count=int(asked))
        if isinstance(asked, Real) and 0 < asked < 1:
            return Wanted(share=float(asked))
        raise OptionError(
            f"{option('n_components')} must be a share between 0 and 1, or a count from 1 to "
            f"{most} (the lesser of n_samples and n_features = {self.features_.width}), not "
            f"{asked!r}."
        )

    def _learn(self, rows: Rows, run: Run, seed: int | None) -> np.ndarray:
        wanted = self._wanted(min(rows.n, rows.width))
        solver = self.settings_["solver"] = choose_solver(self.solver, rows, run.team)
        rng, sample_size = np.random.default_rng(seed or 0), Reference.size_for(rows.width)
        if run.team.size > 1:
            run.team.agree([rows.n, rows.features.to_meta()])
        if solver == "streamed":
            # Gaps, or variances that a covariance blurs, send small data on to the exact solver.
            may_be_exact = self.solver == "auto" and is_small(rows, run.team)
            sample = Sample(rows.n, sample_size, rng)
            if moments := _moments_in_one_pass(rows, sample, run.team):
                kept = sample.rows()
                self._keep(spectrum.of_moments(moments, wanted, kept.dtype))
                sums = summed_as(kept.dtype, rows.width)
                if not may_be_exact or spectrum.survive_squaring(self.explained_variance_, sums):
                    return kept
            if may_be_exact:
                solver = self.settings_["solver"] = "exact"
        found = survey(rows, sample_size, rng)
        solve = partial(spectrum.SOLVERS[solver], job=Job(found, wanted, rng, rows.n_threads))
        # Missing cells start at their column's mean, and are then predicted from the last fit.
        chunks = _completed(rows, found.has_gaps, found.with_means)
        self._keep(solve(chunks))
        for _ in range(REFILLS if found.has_gaps else 0):
            self._keep(solve(_completed(rows, True, self._predicted)))
        return found.sample

    def _keep(self, found: Spectrum) -> None:
        self.mean_, self.components_, self._moments = found.mean, found.axes, found.moments
        self.explained_variance_ = found.variances
        self.explained_variance_ratio_ = found.variances / (found.total or 1)
        self.noise_variance_, self.n_components_ = np.array(found.noise_variance), len(found.axes)

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Add rows to those already seen. The first call settles a table's columns and scales.

        Later ones can add categories. The components are solved for when they are next used, as
        they are to fill missing cells.
        """
        before = self._moments if self._fitted else None
        if self._fitted and before is None:
            raise InputError(
                "This PCA kept no covariance to add to, as its data is wide. "
                "Fit it with solver='streamed'."
            )
        if before:
            source = self.open(X, Reading())
            features, places = self.features_.with_levels_of(source)
            rows = Rows(source, features, source.count(), thread_count(self.n_jobs))
        else:
            rows = self._prepare(X, Run(silent))
        remedy = "Use fit, which can stream wide data too."
        require_memory(STREAMED_BYTES * rows.width**2, "partial_fit", remedy)
        size, rng = Reference.size_for(rows.width), np.random.default_rng(before.n if before else 0)
        found = survey(rows, size, rng)  # which refuses a bad batch, before anything has changed
        if before and rows.width > len(places):
            before = before.widened(places, rows.width)
            self._widen(rows.features, places, before)
        complete = self._predicted if before else found.with_means
        moments = Moments.of(_completed(rows, found.has_gaps, complete)(False), rows.n_threads)
        sample = found.sample
        if before:
            moments += before
            # The reference keeps old and new rows in proportion.
            old = rng.permutation(self._sample())[: size * before.n // moments.n]
            sample = np.concatenate([old, sample[: size - len(old)]])
        self._keep_unsolved(moments, sample)
        self.settings_, self.history_ = {"rows": moments.n, "solver": "streamed"}, []
        self._fitted = True
        return self

    def _sample(self) -> np.ndarray:
        return self._reference if isinstance(self._reference, np.ndarray) else sample_of(self)

    def _keep_unsolved(self, moments: Moments, sample: np.ndarray) -> None:
        wanted = self._wanted(len(moments.mean))
        self._solve = partial(spectrum.of_moments, moments, wanted, sample.dtype)
        for name in _SOLVED:
            vars(self).pop(name, None)
        self.mean_, self._moments, self._reference = moments.mean, moments, sample

    def _widen(self, features: Features, places: np.ndarray, moments: Moments) -> None:
        """A category that is new in a batch gets a feature, which was zero in the earlier rows."""
        old = self._sample()
        sample = np.zeros((len(old), features.width), old.dtype)
        sample[:, places] = old
        for levels in features.categories():
            sample[np.isnan(sample[:, levels.start]), levels] = np.nan
        self.features_ = features
        self._keep_unsolved(moments, sample)

    def __getattr__(self, name: str) -> Any:
        """Solving takes seconds for thousands of columns, far longer than adding a batch."""
        if name in _SOLVED and "_solve" in vars(self):
            self._keep(self._solve())
        return object.__getattribute__(self, name)

    def _codes(self, source: Source) -> np.ndarray:
        _ = self.components_  # solved here, and not by each of the threads
        return super()._codes(source)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Rows less the mean. Missing cells are what probabilistic PCA expects, given the rest."""
        centred = filled(values, self.mean_)
        if np.isnan(values.sum()):
            gapped = np.flatnonzero(np.isnan(values).any(axis=1))
            gaps, rows = np.isnan(values[gapped]), centred[gapped].astype(float)
            noise_share = self.noise_variance_ / np.maximum(self.explained_variance_, 1e-300)
            signal = np.maximum(1 - noise_share, 0)
            # The count is fixed, so that a row's result does not depend on the others' convergence.
            for _ in range(25):
                rows = np.where(gaps, (rows @ self.components_.T * signal) @ self.components_, rows)
            centred[gapped] = rows
        return centred

    def _predicted(self, values: np.ndarray) -> np.ndarray:
        return self._centred(values) + self.mean_

    def _deviations(self) -> np.ndarray:
        return np.sqrt(self.explained_variance_) if self.whiten else np.ones(len(self.components_))

    def encode_rows(self, values: Any) -> np.ndarray:
        deviations = self._deviations()
        scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        axes = self.components_.T * scales
        if is_sparse(values):
            return np.asarray(values @ axes - self.mean_ @ axes)
        spread = self._moments.variance() if self._moments else np.zeros(len(axes))
        shift = needed_shift(self.mean_, spread).astype(values.dtype)
        narrow = axes.astype(values.dtype)
        codes, step = np.empty((len(values), axes.shape[1]), values.dtype), rows_in_cache(len(axes))
        for start in range(0, len(values), step):
            some = slice(start, start + step)
            np.matmul(shifted_by(shift, values[some]), narrow, out=codes[some])
        codes -= ((self.mean_ - shift) @ axes).astype(values.dtype)  # with what rounding left
        if np.isnan(codes).any():
            gapped = np.isnan(codes).any(axis=1)
            codes[gapped] = self._centred(values[gapped]) @ narrow
        return codes

    def decode_rows(self, codes: np.ndarray) -> np.ndarray:
        return (codes * self._deviations()) @ self.components_ + self.mean_

    def variances(self) -> Variances:
        self._require_fitted()
        return Variances(self.explained_variance_, self.explained_variance_ratio_)

    def facts(self) -> dict[str, Any]:
        facts, names = super().facts(), self.features_.feature_names()
        shares = self.explained_variance_ratio_
        components = []
        for number, (share, total) in enumerate(zip(shares, shares.cumsum(), strict=True)):
            entry = {"component": number, "explained_variance": share, "cumulative": total}
            if self.features_.image_shape is None:
                entry["columns"] = _loadings(self.components_[number], names)
            components.append(entry)
        return facts | {"components": components}

    def _to_saved(self) -> store.Saved:
        saved = super()._to_saved()
        saved.meta["state"] = {"whiten": self.whiten, "rows": self._moments and self._moments.n}
        if self._moments is not None:
            saved.arrays["scatter"] = self._moments.scatter[np.triu_indices(len(self.mean_))]
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self.whiten = saved.meta["state"]["whiten"]
        self._moments, width = None, len(self.mean_)
        if "scatter" in saved.arrays:
            scatter, upper = np.empty((width, width)), np.triu_indices(width)
            scatter[upper] = scatter.T[upper] = saved.arrays["scatter"]
            self._moments = Moments(saved.meta["state"]["rows"], self.mean_, scatter)
        self._try_out()


def principal_scores(points: np.ndarray, count: int) -> np.ndarray:
    """Points on their first components, as an array whatever scikit-learn's `set_config` says."""
    return PCA(count).fit(points).encode_rows(points)


def _completed(
    rows: Rows, has_gaps: bool, complete: Callable[[np.ndarray], np.ndarray]
) -> spectrum.Chunks:
    def chunks(keep_sparse: bool) -> Iterator[Any]:
        found = rows.chunks(keep_sparse=keep_sparse)
        return map(complete, found) if has_gaps else found

    return chunks


def _moments_in_one_pass(rows: Rows, sample: Sample, team: Team) -> Moments | None:
    """The rows' moments, or None if a cell is missing. The processes take the chunks in turn."""
    if isinstance(rows.features, ArrayFeatures):
        rows = replace(rows, features=rows.features.keeping_bytes())
    offered = side_effect(sample.offer, rows.chunks())
    some, own = spy(islice(offered, team.rank, None, team.size))
    moments = Moments.of(own, rows.n_threads) if some else None
    first, *others = filter(None, team.gather(moments))
    whole = sum(others, first)
    return None if np.isnan(whole.mean).any() else whole


def _loadings(axis: np.ndarray, names: list[str]) -> list[str]:
    top = np.argsort(-np.abs(axis))[:4]
    return [f"{axis[j]:+.2f} {names[j]}" for j in top if abs(axis[j]) >= abs(axis[top[0]]) / 3]
