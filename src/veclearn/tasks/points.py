"""The items' points some at a time, since a million do not bear copying, and which are copies."""

from collections.abc import Iterator

import numpy as np

from veclearn.data.source import CELLS_AT_ONCE
from veclearn.neighbours import unit
from veclearn.progress import Callback, Progress
from veclearn.tasks.items import Items

SAMPLED = 5000  # items, which give the codes' spread
ROUNDING = 1e-6  # of the codes' spread. Other tools' codes of one item differ in their last digits.
MOST_AT_ONCE = 2**14  # items


def parts_of(items: Items, rows: np.ndarray, stage: str, report: Callback) -> Iterator[slice]:
    """Stretches of `rows`, with a report after each."""
    step = min(MOST_AT_ONCE, 1 + CELLS_AT_ONCE // items.codes.shape[1])
    for start in range(0, len(rows), step):
        yield slice(start, start + step)
        report(Progress(stage, min(start + step, len(rows)), len(rows), "items"))


def points_of(items: Items, rows: np.ndarray) -> np.ndarray:
    """Some rows of `items.points`."""
    codes = items.codes[rows].astype(np.result_type(items.codes.dtype, np.float32), copy=False)
    return unit(codes) if items.embedder.metric == "cosine" else codes


def fingerprints(items: Items, rows: np.ndarray, report: Callback) -> np.ndarray:
    """A number for each code, which only its copies share. Their order is as good as random."""
    some = points_of(items, rows[:: 1 + len(rows) // SAMPLED]).astype(float)
    spread = np.quantile(np.abs(some - np.median(some, axis=0)).max(axis=1), 0.99) or 1.0
    # Each number is another chance for copies to be rounded apart, so wide codes are rounded more.
    grain = 2 ** np.floor(np.log2(ROUNDING * some.shape[1] * spread))
    factors = np.random.default_rng(0).integers(2**64, size=some.shape[1], dtype=np.uint64) | 1
    found = np.empty(len(rows), np.uint64)
    for part in parts_of(items, rows, "finding copies", report):
        rounded = np.rint(points_of(items, rows[part]).astype(float) / grain) + 0.0  # without -0
        bits = rounded.view(np.uint64)
        bits ^= bits >> 32  # a product would lose the high bits, where round numbers differ
        found[part] = bits @ factors
    return found
