"""How odd each item is by its code alone: how far it lies from its nearest in the same input."""

import numpy as np
import polars as pl

from veclearn.errors import InputError
from veclearn.neighbours import Neighbours
from veclearn.tasks.items import Items

FEWEST_ITEMS = 10
# A smaller group of odd items cannot vouch for itself.
NEAR_SHARE, MOST_NEAR = 0.05, 50
FENCE = 1.5  # interquartile ranges above the upper quartile


def isolation_frame(items: Items) -> pl.DataFrame:
    """An item without a usable code has no score, and is no outlier."""
    rows = items.usable_rows()
    # Adapting draws an odd item towards the usual ones, and its copies would vouch for it.
    before = items.usable_pretrained()
    points, copy_of = np.unique(
        items.usable_points() if before is None else before, axis=0, return_inverse=True
    )
    if len(points) < FEWEST_ITEMS:
        raise InputError(
            f"With {items.embedder.noun}, items are compared with each other, and "
            f"{items.source.name} has {len(points)} different ones. Give {FEWEST_ITEMS} or more."
        )
    k = min(3 + int(NEAR_SHARE * len(points)), MOST_NEAR)
    distances = np.sqrt(Neighbours(points).own_neighbours(k)[0].mean(axis=1))
    low, middle, high = np.quantile(distances, [0.25, 0.5, 0.75])
    scores = pl.repeat(None, len(items), dtype=pl.Float64, eager=True)
    scores = scores.scatter(rows, distances[copy_of] / middle)
    is_outlier = scores > (high + FENCE * (high - low)) / middle
    return pl.DataFrame(
        {"item": items.names, "score": scores, "outlier": is_outlier.fill_null(False)}
    )
