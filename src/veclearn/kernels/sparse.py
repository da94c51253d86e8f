"""A step in which each of a block's hidden vectors meets rows of its own."""

from typing import Any, NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.logistic import descend
from veclearn.kernels.row_type import Width
from veclearn.kernels.simd import AVX512, LANES, get, if_above, load, put, splat, store
from veclearn.kernels.work import floats, integers


class Pairs(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    products: np.ndarray  # for each, lanes whose total is its score
    steps: np.ndarray


def make_pairs(most: int) -> Pairs:
    size = most + LANES
    return Pairs(integers(size), floats(size), floats(size * LANES), floats(size))


@inline
def list_pair(table: np.ndarray, pairs: Pairs, k: int, hidden: Any, row: int, width: Width) -> None:
    put(pairs.rows, k, row)
    store(pairs.products, k * LANES, r.products(hidden, r.load_row(table, row, width)))


@inline
def find_steps(pairs: Pairs, n: int, rate: float) -> Any:
    """Returns lanes whose total is the loss."""
    loss = splat(0.0)
    store(pairs.labels, n, splat(-1.0))  # the lanes past the last pair have no cases
    for k in range(0, n, LANES):
        labels = load(pairs.labels, k)
        cases = if_above(labels, splat(-0.5), splat(1.0), splat(0.0))
        steps, losses = descend(r.totals_at(pairs.products, k * LANES), labels * cases, cases, rate)
        store(pairs.steps, k, steps)
        loss += losses
    return loss


@inline
def step_pairs(
    table: np.ndarray,
    pairs: Pairs,
    start: int,
    stop: int,
    vectors: np.ndarray,
    at: int,
    error: Any,
    width: Width,
) -> None:
    """Step the rows that are paired with the vector at `vectors[at]`.

    Its own step, added to `error`, then takes its place.
    """
    hidden = r.load_row(vectors, at, width)
    for k in range(start, stop):
        row, step = get(pairs.rows, k), get(pairs.steps, k)
        output = r.load_row(table, row, width)
        error = r.times_plus(step, output, error)
        if AVX512:  # which has registers for both vectors
            r.store_row(table, row, r.times_plus(step, hidden, output))
    if not AVX512:
        hidden = r.load_row(vectors, at, width)
    r.store_row(vectors, at, error)
    if not AVX512:
        for k in range(start, stop):
            row, step = get(pairs.rows, k), get(pairs.steps, k)
            r.store_row(table, row, r.times_plus(step, hidden, r.load_row(table, row, width)))
