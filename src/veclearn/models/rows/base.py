"""What the methods for tables, arrays and images share: preprocessing, there and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from threadpoolctl import threadpool_limits

from veclearn import store
from veclearn.data.arrays import Array, ArrayFeatures
from veclearn.data.images.source import Images
from veclearn.data.open import open_data
from veclearn.data.source import Chunk, Features, Source
from veclearn.data.tables.table import Table
from veclearn.errors import InputError, OptionError, option, require_count
from veclearn.features.pixels import PixelFeatures
from veclearn.features.rows import Rows, densified
from veclearn.features.table import TableFeatures
from veclearn.machine import thread_count
from veclearn.models.base import Model, seed_of
from veclearn.progress import Progress
from veclearn.run import Run

FEATURES: dict[str, type[Features]] = {
    e.kind: e for e in (ArrayFeatures, PixelFeatures, TableFeatures)
}


@dataclass(eq=False, repr=False, kw_only=True)
class RowModel(Model, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A subclass learns from `Rows`, and maps rows of numbers to codes and back.

    columns, drop: the table's columns to learn from, or to leave out.
    categories: columns to take as categories, spelled exactly, whatever they hold.
    id: the column that names the items.
    scale: whether to standardise. None does so for table files and mixed frames.
    image_size: the longest side that images are shrunk to. None is 64 for files.
    """

    # What a subclass learns and saves, as attribute names without their final underscore.
    _arrays: ClassVar[tuple[str, ...]]
    _takes_sparse: ClassVar[bool] = False

    columns: Sequence[str] | None = None
    drop: Sequence[str] | None = None
    categories: Sequence[str] | None = None
    id: str | None = None
    scale: bool | None = None
    image_size: int | None = None
    random_state: Any = None
    n_jobs: int | None = None

    def _learn(self, rows: Rows, run: Run, seed: int | None) -> np.ndarray:
        """Set the arrays, `settings_` and `history_`. Returns a random sample of the rows."""
        raise NotImplementedError

    def encode_rows(self, values: np.ndarray) -> np.ndarray:
        """Codes for preprocessed rows, which may hold NaN."""
        raise NotImplementedError

    def decode_rows(self, codes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _fit(self, X: Any, run: Run) -> None:
        self._fitted = False  # so that a failed fit leaves no mix of two models
        with threadpool_limits(thread_count(self.n_jobs)):
            rows = self._prepare(open_data(X), run)
            if rows.n < 2:
                raise InputError(
                    f"{rows.source.name} has only 1 sample. Give at least two rows or images."
                )
            self.settings_ = {"rows": rows.n}
            self._remember(self._learn(rows, run, seed_of(self.random_state)))

    def _prepare(self, source: Source, run: Run) -> Rows:
        require_count(1, 4096, image_size=self.image_size)
        encoder: Features
        if isinstance(source, Table):
            options = self.columns, self.drop, self.categories, self.id, self.scale
            encoder, n = TableFeatures.fit(
                source, *options, lambda n: run.report(Progress("surveying", n, unit="rows"))
            )
        elif named := [
            name
            for name in ("columns", "drop", "categories", "id")
            if getattr(self, name) is not None
        ]:
            raise OptionError(
                f"{option(named[0])} is for tables, and {source.name} is {source.noun}. "
                "Leave it out."
            )
        elif isinstance(source, Array) and source.values.ndim == 2:
            encoder = ArrayFeatures.fit(source, self.scale, type(self).__name__)
            n = source.values.shape[0]
        elif self.scale:
            raise OptionError(
                f"{option('scale')} is for columns, and pixels share one scale. Leave it out."
            )
        else:
            assert isinstance(source, Images | Array)
            encoder = PixelFeatures.fit(source, self.image_size)
            n = source.count()
        self.features_: Features = encoder
        for line in [
            f"Read {n:,} rows of {encoder.width:,} features.",
            *encoder.summary(),
            *source.remarks,
        ]:
            run.note(line)
        return Rows(source, encoder, n, run.report)

    def _remember(self, sample: np.ndarray) -> None:
        """Keep codes and their errors, which new rows are compared with to find outliers."""
        sample = sample[: self.sample_size(sample.shape[1])]
        self.reference_codes_ = self.encode_rows(sample)
        restored = self.decode_rows(self.reference_codes_)
        spread = np.ones(sample.shape[1])
        if not isinstance(self.features_, PixelFeatures):
            known = np.where(np.isnan(sample), restored, sample)
            spread = known.std(axis=0, dtype=float)
            constant = spread <= 8 * np.finfo(sample.dtype).eps * np.abs(known[0])
            spread[constant] = np.median(spread[~constant]) if not constant.all() else 1
            levels = np.not_equal(self.features_.feature_names(), self.features_.column_names())
            spread[levels] = 1  # a rare category would otherwise count as far out
        self.reference_units_ = spread
        self.reference_errors_ = np.nansum(
            ((sample - restored) / spread.astype(sample.dtype)) ** 2, axis=1
        )

    @staticmethod
    def sample_size(width: int) -> int:
        return int(np.clip(2**20 // width, 128, 2048))

    def open(self, data: Any, **reading: Any) -> Source:
        """New data, as `open_data` gives it."""
        self._require_fitted()
        return open_data(data, **reading)

    def trained_columns(self) -> tuple[str, ...]:
        return (
            tuple(dict.fromkeys(self.features_.column_names()))
            if isinstance(self.features_, TableFeatures)
            else ()
        )

    def dropped_columns(self) -> tuple[str, ...]:
        reasons = self.features_.left_out if isinstance(self.features_, TableFeatures) else {}
        return tuple(name for name, why in reasons.items() if why in ("dropped", "not asked for"))

    def code_chunks(self, X: Any) -> Iterator[Chunk]:
        """As `transform`, some rows at a time, with their items."""
        source = self.open(X)
        for chunk in self.features_.chunks(source):
            parts = [chunk.values] if self._takes_sparse else densified(chunk.values)
            codes = np.concatenate([self.encode_rows(values) for values in parts])
            yield Chunk(codes.astype(chunk.values.dtype, copy=False), chunk.items)

    def transform(self, X: Any) -> np.ndarray:
        """A code for each row or image. It depends on nothing but that item and the model."""
        return self._codes(X)

    def _codes(self, X: Any) -> np.ndarray:
        """Always an array: scikit-learn wraps `transform`, and would give a frame a new index."""
        return np.concatenate([chunk.values for chunk in self.code_chunks(X)])

    def fit_transform(self, X: Any, y: None = None, **fit_options: Any) -> np.ndarray:
        source = open_data(X)
        return self.fit(source, **fit_options)._codes(source)

    def inverse_transform(self, codes: Any) -> Any:
        """Codes back in the input's form and units: a frame, an array or an array of images.

        A table comes back as a pandas frame if it came as one, and otherwise as a Polars frame.
        """
        self._require_fitted()
        restored = self.features_.decode(self.decode_rows(self.checked_codes(codes)))
        if getattr(self.features_, "frame_library", None) == "pandas":
            import pandas

            return pandas.DataFrame({column.name: column.to_numpy() for column in restored})
        return restored

    def checked_codes(self, codes: Any, name: str = "The codes") -> np.ndarray:
        values = np.asarray(codes, float)
        if (
            values.ndim != 2
            or values.shape[1] != self.n_components_
            or not np.isfinite(values).all()
        ):
            raise InputError(
                f"{name} must be finite rows of {self.n_components_} numbers, and have shape "
                f"{values.shape}. Use the model that made them."
            )
        return values

    def score(self, X: Any, y: None = None) -> float:
        """Minus the mean squared error of restoring X, in the model's units."""
        self._require_fitted()
        sums = np.zeros(2)
        for values in Rows(open_data(X), self.features_, 0).chunks():
            errors = (values - self.decode_rows(self.encode_rows(values))) ** 2
            sums += np.nansum(errors), np.count_nonzero(~np.isnan(errors))
        return float(-sums[0] / sums[1])

    @property
    def n_components_(self) -> int:
        return int(self.reference_codes_.shape[1])

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    @property
    def n_features_in_(self) -> int:
        return (
            len(self.features_.all_names)
            if isinstance(self.features_, TableFeatures)
            else self.features_.width
        )

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not isinstance(self.features_, TableFeatures):
            raise AttributeError("feature_names_in_")
        return np.array(self.features_.all_names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _saved_names(self) -> tuple[str, ...]:
        return (*self._arrays, "reference_codes", "reference_errors", "reference_units")

    def _to_saved(self) -> store.Saved:
        meta = {
            "settings": self.settings_,
            "input": self.features_.kind,
            "encoder": self.features_.to_meta(),
        }
        return store.Saved(
            self.kind, meta, {name: getattr(self, f"{name}_") for name in self._saved_names()}
        )

    def _from_saved(self, saved: store.Saved) -> None:
        self.settings_ = saved.meta["settings"]
        self.features_ = FEATURES[saved.meta["input"]].from_meta(saved.meta["encoder"])
        for name in self._saved_names():
            setattr(self, f"{name}_", saved.arrays[name])


def default_dim(width: int) -> int:
    """32 for wide data, and a third of the features for narrow data."""
    return min(width, max(2, min(32, -(-width // 3))))


def filled(values: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Rows less their mean, with 0 for missing cells. Precise even in float32 far from zero."""
    rounded = mean.astype(values.dtype)
    centred = values - rounded
    if values.dtype != mean.dtype:
        centred -= (mean - rounded).astype(values.dtype)
    if np.isnan(centred.sum()):
        centred[np.isnan(centred)] = 0
    return centred


def fix_signs(axes: np.ndarray) -> np.ndarray:
    """The sign that makes each row's largest entry positive; the first of near ties counts."""
    sizes = np.abs(axes)
    largest = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-6)).argmax(axis=1)
    return np.where(axes[np.arange(len(axes)), largest] < 0, -1.0, 1.0)
