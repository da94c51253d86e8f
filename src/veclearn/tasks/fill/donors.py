"""The rows that are nearest to one with gaps, going only by the cells that it has.

`Neighbours` compares whole rows. Searching it with guesses in the gaps finds the rows that agree
with the guesses, which adds little to them.
"""

import numpy as np

_NEAREST = 24
# Each pile gives its nearest, which is far quicker than sorting and misses few of the nearest.
_PILES = 64
_CACHED_DISTANCES = 2**19
_LEAST_DISTANCE = 1e-3  # squared, so that an equal row does not get an endless weight


class Donors:
    def __init__(self, rows: np.ndarray, lacking: np.ndarray) -> None:
        """`rows` are in random order, with guesses where they are `lacking` a cell."""
        self.rows, self.lacking = rows, lacking
        n = len(rows)
        self.piles = min(_PILES, n)
        self.depth = -(-n // self.piles)
        self.numbers = (np.arange(self.piles * self.depth) % n).reshape(-1, self.piles).T.ravel()
        self.terms = np.hstack([rows**2, -2 * rows])[self.numbers].T.astype(np.float32, order="C")

    def nearest(self, rows: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, nearest, features), and their squared distances."""
        terms = np.hstack([~gaps, np.where(gaps, 0, rows)]).astype(np.float32)
        step = max(_CACHED_DISTANCES // len(self.numbers), 64)
        parts = (terms[start : start + step] for start in range(0, len(rows), step))
        near = self.numbers[np.concatenate(list(map(self._candidates, parts)))]
        donors = self.rows[near]
        differences = (donors - terms[:, None, rows.shape[1] :]) * ~gaps[:, None]
        distances = np.einsum("ijk,ijk->ij", differences, differences) + _LEAST_DISTANCE
        # A donor that lacks the same cells has nothing to give, and may be the row itself.
        distances[~(gaps[:, None] & ~self.lacking[near]).any(axis=2)] = 1e30
        return donors, distances

    def _candidates(self, terms: np.ndarray) -> np.ndarray:
        distances = terms @ self.terms  # less each row's own squared length
        best = distances.reshape(len(terms), self.piles, -1).argmin(axis=2)
        best += self.depth * np.arange(self.piles)
        order = np.take_along_axis(distances, best, axis=1).argsort(axis=1)
        return np.take_along_axis(best, order[:, :_NEAREST], axis=1)
