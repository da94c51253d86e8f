"""Where a classifier puts codes before it compares them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from veclearn import store
from veclearn.tasks.labels.focus import Focus
from veclearn.tasks.labels.pool import Batch

FARTHEST = 6e4  # lengths from the centre, which still fits 16 bits


class Scale(NamedTuple):
    """What takes points to a mean of 0 and a mean square length of 1."""

    centre: np.ndarray
    length: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        centre = points.mean(axis=0)
        length = np.sqrt(np.mean((points - centre) ** 2) * points.shape[1])
        return cls(centre, np.array([length or 1], points.dtype))

    def apply(self, points: np.ndarray) -> np.ndarray:
        return np.clip((points - self.centre) / self.length, -FARTHEST, FARTHEST).astype(np.float32)


@dataclass(frozen=True)
class Space:
    scale: Scale
    focus: Focus | None = None
    rescale: Scale | None = None

    def points_of(self, batch: Batch) -> np.ndarray:
        points = self.scale.apply(batch.points)
        if self.focus is None or self.rescale is None:
            return points
        return self.rescale.apply(self.focus.apply(points, batch.words))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = store.prefixed("scale", self.scale._asdict())
        if self.focus is None or self.rescale is None:
            return arrays
        arrays |= store.prefixed("focus", self.focus.to_arrays())
        return arrays | store.prefixed("rescale", self.rescale._asdict())

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        scale = Scale(**store.part("scale", arrays))
        if not (focus := store.part("focus", arrays)):
            return cls(scale)
        return cls(scale, Focus.from_arrays(focus), Scale(**store.part("rescale", arrays)))
