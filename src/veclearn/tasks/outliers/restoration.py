"""Scores by a model's way back, for images and for models that keep no rows.

Two signs count: that the model restores the item badly, and that it is far from the
restorations of the training sample. The first misses extremes that lie along the model's own
directions, and the second misses broken relations between features. Among images a third catches
static, which is near the mean and has no large error: that next to nothing of it is restored.
"""

import numpy as np

from veclearn.models.protocols import Decodes
from veclearn.neighbours import Neighbours
from veclearn.tasks.outliers.verdict import BLAME_FROM, Verdict, leading

NEAR_SHARE = 0.1  # of the reference; a smaller group of odd items cannot vouch for itself
FENCE = 4.5  # interquartile ranges above the upper quartile
LOST_FENCE = 3.0  # likewise, for a logarithm: Tukey's "far out"
USUAL_ERRORS = 8.0  # times the median; a smaller error says nothing that the distance does not


class RestorationScorer:
    def __init__(self, model: Decodes) -> None:
        self.model, self.units = model, model.reference_.units
        restored = model.decode_rows(np.asarray(model.reference_.codes)) / self.units
        self.index = Neighbours(restored)
        self.k = max(1, min(len(restored) - 1, 3 + int(NEAR_SHARE * len(restored))))
        errors = model.reference_.errors
        # A reference row is its own nearest, at distance 0.
        far = self.index.surroundings(restored, self.k + 1) * (self.k + 1) / self.k + errors
        self.usual_far = float(np.median(far) or far.mean() or 1e-12)
        self.usual_error = max(float(np.median(errors)), 0.1 * self.usual_far)
        low, self.middle, high = np.quantile(self._combined(far, errors), [0.25, 0.5, 0.75])
        self.middle = self.middle or 1.0
        # Tukey's fence, but never so close that a tight bulk makes every variation an outlier.
        self.threshold = max((high + FENCE * (high - low)) / self.middle, 2.0)
        self.shape = model.features_.image_shape
        if self.shape:
            low, high = np.quantile(self._lost(restored, errors), [0.25, 0.75])
            self.most_lost = high + LOST_FENCE * max(high - low, 1)

    def _lost(self, restored: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The log of each image's error over the contrast of its restoration."""
        assert self.shape
        planes = restored.reshape(len(restored), -1, self.shape[-1])
        contrast = planes.var(axis=1).sum(axis=1) * planes.shape[1]
        floor = 1e-3 * self.usual_error  # for a blank image that comes back blank
        return np.log((errors + floor) / (contrast + floor))

    def _combined(self, far: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return np.sqrt(
            far / self.usual_far + np.maximum(errors / self.usual_error - USUAL_ERRORS, 0)
        )

    def __call__(self, values: np.ndarray) -> Verdict:
        restored = self.model.decode_rows(self.model.encode_rows(values))
        known = ~np.isnan(values)
        rows = np.where(known, values, restored) / self.units
        errors = (rows - restored / self.units) ** 2
        far = self.index.surroundings(rows, self.k)
        scores = self._combined(far, errors.sum(axis=1)) / self.middle
        if self.shape:
            excess = self._lost(restored / self.units, errors.sum(axis=1)) - self.most_lost
            scores = np.maximum(scores, self.threshold * (1 + excess / LOST_FENCE))
        odd = np.flatnonzero(scores > BLAME_FROM)
        usual = self.index.centres(rows[odd], self.k)
        parts = (rows[odd] - usual) ** 2 / self.usual_far + errors[odd] / self.usual_error
        blame = leading(parts * known[odd], 0.25)
        return Verdict(scores, scores > self.threshold, odd, blame)
