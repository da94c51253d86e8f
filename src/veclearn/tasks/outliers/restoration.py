"""Scores by a model's way back, for images and for models that keep no rows.

Two signs count: that the model restores the item badly, and that it is far from the
restorations of the training sample. The first misses extremes that lie along the model's own
directions, and the second misses broken relations between features.
"""

import numpy as np

from veclearn.models.protocols import Decodes
from veclearn.neighbours import Neighbours
from veclearn.tasks.outliers.verdict import BLAME_FROM, Verdict, leading

NEAR_SHARE = 0.1  # of the reference; a smaller group of odd items cannot vouch for itself
FENCE = 4.5  # interquartile ranges above the upper quartile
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
        odd = np.flatnonzero(scores > BLAME_FROM)
        usual = self.index.centres(rows[odd], self.k)
        parts = (rows[odd] - usual) ** 2 / self.usual_far + errors[odd] / self.usual_error
        blame = leading(parts * known[odd], 0.25)
        return Verdict(scores, scores > self.threshold, odd, blame)
