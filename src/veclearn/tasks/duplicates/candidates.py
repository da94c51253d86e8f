"""Pairs that may be copies: a few for each item, in time that grows as the items do."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from veclearn.data.arrays import blocks, dense
from veclearn.neighbours import Neighbours, unit
from veclearn.progress import Callback, Progress

STAGE = "looking for copies"
ORDERS = 32  # in which the items are sorted
REACH = 2  # places ahead in an order
MOST_PARTNERS = 6
TREES = 4
_EXACT_PAIRS = 1.5e9
_LEAF_QUERIES, _LEAF_POINTS = 1024, 2**15  # a leaf has at most as many of each
_BLOCK = 2**14

Agreement = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of two sketches, row by row


def unique_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each once, with its lower number first, and none of an item with itself."""
    pairs = np.sort(pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int64), axis=1)
    packed = np.sort(pairs[:, 0] << 32 | pairs[:, 1])
    packed = packed[np.diff(packed, prepend=-1) != 0]
    return np.column_stack([packed >> 32, packed & (2**32 - 1)])


def pairs_by_sorting(
    keys: Iterable[np.ndarray],
    sketches: np.ndarray,
    agreement: Agreement,
    least: float,
    report: Callback,
) -> np.ndarray:
    """Items that lie side by side when sorted by one of `ORDERS` keys, and whose sketches agree.

    Unlike buckets of equal hashes, an order costs the same however many items are alike.
    """
    partners = _Partners(len(sketches))
    for done, key in enumerate(keys, 1):
        order = np.argsort(key)
        for start in range(0, len(order), _BLOCK):
            rows = order[start : start + _BLOCK + REACH]
            block = sketches.take(rows, axis=0)
            for step in range(1, REACH + 1):
                scores = agreement(block[:-step], block[step:])
                good = np.flatnonzero(scores >= least)
                partners.offer(rows[good], rows[good + step], scores[good])
                partners.offer(rows[good + step], rows[good], scores[good])
        report(Progress(STAGE, done, ORDERS))
    return partners.pairs()


class _Partners:
    """Each item's best partners so far."""

    def __init__(self, count: int) -> None:
        self.rows = np.arange(count, dtype=np.int32)[:, None].repeat(MOST_PARTNERS, axis=1)
        self.scores = np.zeros(self.rows.shape, np.float32)
        self.floors = np.zeros(count, np.float32)  # each item's lowest score

    def offer(self, rows: np.ndarray, others: np.ndarray, scores: np.ndarray) -> None:
        """No row may come twice."""
        taken = np.flatnonzero(scores > self.floors[rows])
        taken = taken[(self.rows.take(rows[taken], axis=0) != others[taken, None]).all(axis=1)]
        rows = rows[taken]
        worst = self.scores.take(rows, axis=0).argmin(axis=1)
        self.rows[rows, worst], self.scores[rows, worst] = others[taken], scores[taken]
        self.floors[rows] = self.scores.take(rows, axis=0).min(axis=1)

    def pairs(self) -> np.ndarray:
        rows, places = np.nonzero(self.scores)
        return unique_pairs(np.column_stack([rows, self.rows[rows, places]]))


def near_points(
    points: np.ndarray, queries: int, k: int, report: Callback
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest points to each of the first `queries`, as squared distances and rows.

    Many points are cut into leaves by random planes, several times over, and a query looks only in
    its own leaves. That misses many neighbours, but few that are as near as a copy is.
    """
    distances = np.full((queries, k), np.inf, np.float32)
    rows = np.arange(queries)[:, None].repeat(k, axis=1)
    is_exact = queries * len(points) <= _EXACT_PAIRS
    trees, done = 1 if is_exact else TREES, 0
    for tree in range(trees):
        everything = np.arange(len(points))
        leaves = [everything] if is_exact else _leaves(points, everything, queries, tree)
        for leaf in leaves:
            index = Neighbours(points if is_exact else points[leaf])
            asking = leaf[leaf < queries]
            for start in range(0, len(asking), 2 * _LEAF_QUERIES):
                own = asking[start : start + 2 * _LEAF_QUERIES]
                found, places = index.search(points[own], k)
                if tree:
                    found[(leaf[places][:, :, None] == rows[own, None]).any(axis=2)] = np.inf
                found = np.hstack([distances[own], found])
                best = np.argsort(found, axis=1)[:, :k]
                distances[own] = np.take_along_axis(found, best, axis=1)
                rows[own] = np.take_along_axis(np.hstack([rows[own], leaf[places]]), best, axis=1)
                done += len(own)
                report(Progress(STAGE, done, trees * queries))
    return distances, rows


def _leaves(points: np.ndarray, rows: np.ndarray, queries: int, seed: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    waiting = [rows]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= _LEAF_POINTS and np.count_nonzero(rows < queries) <= _LEAF_QUERIES:
            yield rows
            continue
        one, other = points[rng.choice(rows, 2, replace=False)].astype(np.float32)
        parts = np.array_split(rows, 1 + len(rows) // _BLOCK)
        heights = np.concatenate([points.take(part, axis=0) @ (one - other) for part in parts])
        order = np.argpartition(heights, len(rows) // 2)
        waiting += [np.sort(rows[half]) for half in np.split(order, [len(rows) // 2])]


def projected(values: np.ndarray, width: int, to_unit: bool = False) -> np.ndarray:
    """Rows with at most `width` numbers and much the same distances, without a copy of them all."""
    columns = values.shape[1]
    directions = np.random.default_rng(0).standard_normal((columns, width), np.float32)
    points, done = np.empty((values.shape[0], min(width, columns)), np.float32), 0
    for block in blocks(values, "The array"):
        block = np.nan_to_num(block) if isinstance(block, np.ndarray) else block
        part = block @ directions if columns > width else dense(block)
        points[done : done + len(part)] = unit(part) if to_unit else part
        done += len(part)
    return points
