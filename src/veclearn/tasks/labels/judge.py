"""A trained classifier of codes: what it says of items, and what is saved of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from veclearn import store
from veclearn.features.bags import Terms
from veclearn.progress import Callback, Progress
from veclearn.tasks.labels.calibration import Calibration
from veclearn.tasks.labels.evidence import Evidence
from veclearn.tasks.labels.familiarity import Familiarity
from veclearn.tasks.labels.pool import Pool

NONE = -1  # in place of a class
_ITEMS_AT_ONCE, _CHANCES_AT_ONCE = 2**14, 2**21


class Verdicts(NamedTuple):
    rows: slice
    chances: np.ndarray  # (items, classes), all zeros for an item without a usable code
    unfamiliar: np.ndarray
    signs: np.ndarray

    def best(self) -> np.ndarray:
        return np.where(self.chances.any(axis=1), self.chances.argmax(axis=1), NONE)


@dataclass(frozen=True)
class Judge:
    evidence: Evidence
    calibration: Calibration
    familiarity: Familiarity
    terms: Terms | None

    @property
    def dim(self) -> int:
        return len(self.evidence.space.scale.centre)

    def verdicts(self, pool: Pool, are_own: bool, report: Callback) -> Iterator[Verdicts]:
        """`are_own` is whether these are the items that it learned from."""
        size = min(_ITEMS_AT_ONCE, 1 + _CHANCES_AT_ONCE // len(self.calibration.biases))
        for rows, batch in pool.batches(size, self.terms):
            report(Progress("labelling", rows.start, len(pool), "items"))
            signs = self.evidence.signs(batch)
            chances = self.calibration.probabilities(signs.values)
            unfamiliar = self.familiarity.unfamiliar(batch, signs, chances, are_own)
            chances[~pool.usable[rows]], unfamiliar[~pool.usable[rows]] = 0, 1
            yield Verdicts(rows, chances, unfamiliar, signs.values)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        calibration = self.calibration
        arrays = {"weights": calibration.weights, "biases": calibration.biases}
        arrays |= store.prefixed("evidence", self.evidence.to_arrays())
        arrays |= store.prefixed("familiarity", self.familiarity.to_arrays())
        if self.terms is not None:
            arrays["terms"] = store.pack_strings(self.terms.terms)
        return {"noise": calibration.noise, "trust": calibration.trust}, arrays

    @classmethod
    def from_saved(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(
            Evidence.from_arrays(store.part("evidence", arrays)),
            Calibration(arrays["weights"], arrays["biases"], meta["noise"], meta["trust"]),
            Familiarity(**store.part("familiarity", arrays)),
            Terms(store.unpack_strings(arrays["terms"])) if "terms" in arrays else None,
        )
