"""How well a model's codes keep their input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.features.rows import filled
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Decodes, require
from veclearn.models.rows.decoding import squared_errors
from veclearn.neighbours import Neighbours

NEIGHBOURS = 10
COMPARED = 3000  # rows among which neighbours are compared


@dataclass(frozen=True)
class Restoration:
    scores: dict[str, Any]
    originals: np.ndarray  # a random sample of the preprocessed rows
    restored: np.ndarray


def score_restoration(model: Decodes, source: Source) -> Restoration:
    """Errors are in standard deviations for scaled columns, and from 0 to 1 for pixels."""
    rng, mean = np.random.default_rng(0), model.mean_
    n, known, error, spread = 0, 0, 0.0, 0.0
    # The number of rows is not known yet, so the sample is those with the lowest random keys.
    sample, keys = np.empty((0, len(mean))), np.empty(0)
    size = min(COMPARED, 2 + 2**24 // len(mean))
    for values, errors in squared_errors(model, source.original()):
        n += len(values)
        known += int(np.count_nonzero(~np.isnan(errors)))
        error += float(np.nansum(errors))
        spread += float(np.nansum((values - mean) ** 2))
        keys = np.concatenate([keys, rng.random(len(values))])
        best = np.argsort(keys)[:size]
        sample, keys = np.concatenate([sample, values])[best], keys[best]
    codes = model.encode_rows(sample)
    scores = {
        "rows": n,
        "mse": error / max(known, 1),
        "variance_kept": 1 - error / spread if spread else None,
        "neighbours_kept": _neighbours_kept(filled(sample, mean), codes) if n > 2 else None,
        "neighbours_among": len(sample),
        "compression_ratio": len(mean) / codes.shape[1],
    }
    return Restoration(scores, sample, model.decode_rows(codes))


def _neighbours_kept(rows: np.ndarray, codes: np.ndarray) -> float:
    """The share of a row's nearest rows that are also nearest by their codes."""
    k = min(NEIGHBOURS, len(rows) // 3)
    before, after = (Neighbours(points).own_neighbours(k)[1] for points in (rows, codes))
    return float((before[:, :, None] == after[:, None, :]).any(axis=2).mean())


def evaluate_restoration(model: ModelLike, data: Any = None) -> dict[str, Any]:
    """The error of restoring `data`, the share of neighbours kept, and the compression ratio."""
    embedder = as_embedder(model)
    decoder = require(embedder, Decodes, "evaluate")
    return score_restoration(decoder, embedder.open(data, Reading())).scores
