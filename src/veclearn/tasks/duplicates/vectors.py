"""Copies among long rows of numbers, and among codes that come without their items."""

import numpy as np
import polars as pl

from veclearn.data.arrays import blocks, is_sparse
from veclearn.data.stored.files import digests
from veclearn.progress import Callback
from veclearn.tasks.duplicates.candidates import near_points, projected, unique_pairs
from veclearn.tasks.duplicates.collection import distinct, first_of_equals

WIDTH = 48  # numbers, which keep a distance to within a fifth
NEIGHBOURS = 10
NEAREST_SHARE = 0.05  # of the distance to the last neighbour, past which nothing is a copy
CHANCE = 0.01  # how many pairs in the whole collection may be so near by luck


class VectorCollection:
    """A copy is nearer than the spacing of the points around it can explain."""

    def __init__(self, values: np.ndarray, usable: np.ndarray, report: Callback) -> None:
        keys = pl.Series(_row_digests(values)).scatter(np.flatnonzero(~usable), None)
        self.firsts, self.report = first_of_equals(keys), report
        self.values, self.points = values, projected(values, WIDTH)
        self.spacing = np.zeros(len(usable))
        self.share = 0.0

    def candidates(self) -> np.ndarray:
        rows = distinct(self.firsts)
        if len(rows) <= NEIGHBOURS:
            return np.empty((0, 2), int)
        points = self.points if len(rows) == len(self.points) else self.points[rows]
        squares, near = near_points(points, len(rows), NEIGHBOURS + 1, self.report)
        distances = np.sqrt(squares[:, 1:]) + np.finfo(np.float32).tiny
        self.spacing[rows] = distances[:, -1]
        # In d dimensions, a ball of half the radius holds a 2**d-th of the points.
        # Luck is likeliest in the parts of the data that have the fewest.
        growth = np.quantile(np.log(distances[:, -1] / distances[:, NEIGHBOURS // 2 - 1]), 0.9)
        self.share = min(NEAREST_SHARE, (CHANCE / distances.size) ** (growth / np.log(2)))
        own, places = np.nonzero(squares <= (self.share * distances[:, -1:]) ** 2)
        return unique_pairs(np.column_stack([rows[own], rows[near[own, places]]]))

    def similarities(self, pairs: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(self.points[pairs[:, 0]] - self.points[pairs[:, 1]], axis=1)
        shares = distances / self.spacing[pairs].min(axis=1)
        # Rounding touches most numbers a little, and another item has other values in a few.
        ones, others = (self.values[side] for side in pairs.T)
        changed, used = (ones != others).sum(axis=1), (ones != 0).sum(axis=1)
        return np.where((shares <= self.share) & np.ravel(2 * changed > used), 1 - shares, 0)

    def merits(self, rows: np.ndarray) -> list[np.ndarray]:
        return []


def _row_digests(values: np.ndarray) -> np.ndarray:
    found = []
    for block in blocks(values, "The array"):
        if is_sparse(block):
            block = block.sorted_indices()
            parts = (np.split(part, block.indptr[1:-1]) for part in (block.indices, block.data))
            found.append(digests(a.tobytes() + b.tobytes() for a, b in zip(*parts, strict=True)))
        else:
            found.append(digests(row.tobytes() for row in block))
    return np.concatenate(found)
