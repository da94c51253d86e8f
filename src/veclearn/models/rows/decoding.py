"""What the row methods with a way back from their codes share."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from veclearn import store
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.errors import InputError
from veclearn.features.reference import Reference
from veclearn.features.rows import Rows
from veclearn.machine import thread_count
from veclearn.models.protocols import Decodes
from veclearn.models.rows.base import RowModel


@dataclass(eq=False, repr=False, kw_only=True)
class DecodingModel(RowModel):
    """A subclass also sets `mean_` and fills in `decode_rows`, and then meets `Decodes`."""

    mean_: np.ndarray = field(init=False)
    _reference: Reference | np.ndarray = field(init=False)

    def decode_rows(self, codes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _finish(self, sample: np.ndarray) -> None:
        super()._finish(sample)
        self._reference = sample[: Reference.size_for(sample.shape[1])].copy()

    @property
    def reference_(self) -> Reference:
        """Made of the sample when it is first asked for, as codes alone do without it."""
        found = self._reference
        if isinstance(found, np.ndarray):
            codes = self.encode_rows(found)
            found = Reference.of(found, codes, self.decode_rows(codes), self.features_)
            self._reference = found
        return found

    @reference_.setter
    def reference_(self, reference: Reference) -> None:
        self._reference = reference

    def inverse_transform(self, codes: Any) -> Any:
        """Codes back in the input's form and units: a frame, an array or an array of images.

        A table comes back as a pandas frame if it came as one, and otherwise as a Polars frame.
        """
        self._require_fitted()
        return self.features_.decode(self.decode_rows(checked_codes(self, codes, "The codes")))

    def score(self, X: Any, y: None = None) -> float:
        """Minus the mean squared error of restoring X, in the model's units."""
        total, count = 0.0, 0
        for _, errors in squared_errors(self, self.open(X, Reading()), self.n_jobs):
            total += float(np.nansum(errors))
            count += int(np.count_nonzero(~np.isnan(errors)))
        return -total / count

    def _to_saved(self) -> store.Saved:
        saved = super()._to_saved()
        saved.arrays |= store.prefixed("reference", self.reference_.to_arrays())
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self.reference_ = Reference.from_arrays(store.part("reference", saved.arrays))
        if not self.mean_.shape == self.reference_.units.shape == (self.features_.width,):
            raise ValueError("its features do not fit its arrays")
        rows = self.reference_.rows
        if rows is not None and rows.shape != (len(self.reference_.codes), self.features_.width):
            raise ValueError("its sample does not fit its features")

    def _try_out(self) -> None:
        """Arrays that do not fit each other fail here, while the file can still be named."""
        self.decode_rows(self.encode_rows(np.zeros((1, self.features_.width))))


def squared_errors(
    model: Decodes, source: Source, n_jobs: int | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows of features, and the squared errors of restoring them, with NaN for missing cells."""
    for values in Rows(source, model.features_, 0, thread_count(n_jobs)).chunks():
        yield values, (values - model.decode_rows(model.encode_rows(values))) ** 2


def sample_of(model: Decodes) -> np.ndarray:
    """Some training rows, or their restorations if the model keeps only their codes."""
    reference = model.reference_
    if reference.rows is not None:
        return np.asarray(reference.rows)
    return model.decode_rows(np.asarray(reference.codes))


def checked_codes(model: Decodes, codes: Any, name: str) -> np.ndarray:
    values, dim = np.asarray(codes, float), model.reference_.codes.shape[1]
    if values.ndim != 2 or values.shape[1] != dim or not np.isfinite(values).all():
        raise InputError(
            f"{name} must be finite rows of {dim} numbers, and have shape {values.shape}. "
            "Use the model that made them."
        )
    return values
