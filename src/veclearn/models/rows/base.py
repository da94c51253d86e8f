"""What the methods for tables, arrays and images share: preprocessing, and saving."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from veclearn import store
from veclearn.data.arrays import densified, is_sparse
from veclearn.data.open import open_rows
from veclearn.data.reading import Reading, Settled
from veclearn.data.source import Chunk, ColumnRoles, Source
from veclearn.errors import InputError, listed
from veclearn.features.base import ColumnChoice, Features
from veclearn.features.kinds import Wishes, features_from_meta, features_to_meta, fit_features
from veclearn.features.rows import Rows
from veclearn.machine import library_threads, side_by_side, thread_count
from veclearn.models.base import seed_of
from veclearn.models.estimator import LightEstimator
from veclearn.run import Run


@dataclass(eq=False, repr=False, kw_only=True)
class RowModel(LightEstimator):
    """A subclass fills in `_arrays`, `_learn` and `encode_rows`, and every task then works on it.

    columns, drop: the table's columns to learn from, or to leave out.
    categories: columns to take as categories, spelled exactly, whatever they hold.
    id: the column that names the items.
    scale: whether to standardise. None does so for table files and mixed frames.
    image_size: the longest side that images are shrunk to. None is 64 for files.
    random_state: makes the result repeat exactly.
    n_jobs: the number of threads. None is every core.
    """

    reads = "rows"
    # The names in a model file of what a subclass learns. Its attributes have "_" after them.
    _arrays: ClassVar[tuple[str, ...]]
    _takes_sparse: ClassVar[bool] = False
    _encodes_side_by_side: ClassVar[bool] = False  # whether threads may share `encode_rows`

    columns: Sequence[str] | None = None
    drop: Sequence[str] | None = None
    categories: Sequence[str] | None = None
    id: str | None = None
    scale: bool | None = None
    image_size: int | None = None
    random_state: Any = None
    n_jobs: int | None = None

    def _learn(self, rows: Rows, run: Run, seed: int | None) -> np.ndarray | None:
        """Set the arrays. A model with a way back returns a random sample of the rows."""
        raise NotImplementedError

    def encode_rows(self, values: np.ndarray) -> np.ndarray:
        """Codes for preprocessed rows, which may hold NaN."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, run: Run) -> None:
        self._fitted = False  # so that a failed fit leaves no mix of two models
        with library_threads(thread_count(self.n_jobs)):
            rows = self._prepare(X, run)
            if rows.n < 2:
                raise InputError(
                    f"{rows.source.name} has only 1 sample. Give at least two rows or images."
                )
            self.settings_, self.history_ = {"rows": rows.n}, []
            self._finish(self._learn(rows, run, seed_of(self.random_state)))

    def _prepare(self, X: Any, run: Run) -> Rows:
        source, n_threads = open_rows(X, Reading(id=self.id)), thread_count(self.n_jobs)
        choice = ColumnChoice(self.columns, self.drop, self.categories)
        wishes = Wishes(choice, self.scale, self.image_size, type(self).__name__)
        features, n = fit_features(source, wishes, n_threads, run.report)
        self.features_: Features = features
        self.settled_ = source.settled()
        run.note(f"Read {n:,} rows of {features.width:,} features.")
        for title, entries in features.facts().items():
            run.note(f"{title.capitalize()}: {listed(entries, 12)}")
        for remark in source.remarks:
            run.note(remark)
        return Rows(source, features, n, n_threads, run.report)

    def _finish(self, sample: Any) -> None:
        self.n_components_ = self.encode_rows(np.zeros((1, self.features_.width))).shape[1]

    def open(self, data: Any, reading: Reading) -> Source:
        self._require_input(data)
        return self.features_.open(data, reading.after(self.settled_))

    def row_chunks(self, source: Source) -> Iterator[Chunk]:
        """Preprocessed, for `encode_chunk`."""
        return self.features_.chunks(source, thread_count(self.n_jobs))

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        return (self.encode_chunk(chunk, source) for chunk in self.row_chunks(source))

    def _codes(self, source: Source) -> np.ndarray:
        n_threads = thread_count(self.n_jobs)
        chunks, work = self.row_chunks(source), partial(self.encode_chunk, of=source)
        with side_by_side(work, chunks, n_threads if self._encodes_side_by_side else 1) as encoded:
            return np.concatenate([chunk.values for chunk in encoded])

    def encode_chunk(self, chunk: Chunk, of: Source) -> Chunk:
        parts = [chunk.values] if self._takes_sparse else densified(chunk.values)
        codes = np.concatenate([self.encode_rows(values) for values in parts])
        if not np.isfinite(codes).all():
            raise InputError(
                f"Some codes of {of.name} are not numbers. Its values are too large, or "
                "the model file is damaged: copy or fit it again."
            )
        codes = codes.astype(chunk.values.dtype, copy=False)
        return Chunk(codes, chunk.items, _has_values(chunk.values))

    def roles(self) -> ColumnRoles:
        return self.features_.roles()

    def facts(self) -> dict[str, Any]:
        sizes = {"dim": self.n_components_, "features": self.features_.width}
        return super().facts() | sizes | self.features_.facts()

    def transform(self, X: Any) -> np.ndarray:
        """A code for each row or image. It depends on nothing but that item and the model."""
        return self._as_output(self._codes(self.open(X, Reading())), X)

    def fit_transform(self, X: Any, y: None = None, **fit_options: Any) -> np.ndarray:
        source = open_rows(X, Reading(id=self.id))
        return self._as_output(self.fit(source, **fit_options)._codes(source), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        from sklearn.base import ClassNamePrefixFeaturesOutMixin as Names

        return Names.get_feature_names_out(self, input_features)

    @property
    def _n_features_out(self) -> int:
        return int(self.n_components_)

    @property
    def n_features_in_(self) -> int:
        return self.features_.input_width()

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self.features_.input_names()) is None:
            raise AttributeError("feature_names_in_")
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags

        tags = super().__sklearn_tags__()
        tags.input_tags = InputTags(allow_nan=True, sparse=True, three_d_array=True)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _to_saved(self) -> store.Saved:
        meta = {
            "reading": self.settled_.to_meta(),
            "features": features_to_meta(self.features_),
            "dim": self.n_components_,
        }
        arrays = {name: getattr(self, f"{name}_") for name in self._arrays}
        return store.Saved(self.kind, meta, arrays)

    def _from_saved(self, saved: store.Saved) -> None:
        self.settled_ = Settled.from_meta(saved.meta["reading"])
        self.features_ = features_from_meta(saved.meta["features"])
        self.n_components_ = int(saved.meta["dim"])
        for name in self._arrays:
            setattr(self, f"{name}_", saved.arrays[name])


def _has_values(values: Any) -> np.ndarray | None:
    """Which rows have a cell that is not missing, or None if all do."""
    if is_sparse(values) or not np.isnan(values[:, 0]).any():
        return None
    return np.asarray(~np.isnan(values).all(axis=1))


def fix_signs(axes: np.ndarray) -> np.ndarray:
    """The sign that makes each row's largest entry positive; the first of near ties counts."""
    sizes = np.abs(axes)
    largest = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-6)).argmax(axis=1)
    return np.where(axes[np.arange(len(axes)), largest] < 0, -1.0, 1.0)
