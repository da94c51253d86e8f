"""The rows of a table that lie nearest by angle to some queries."""

from collections.abc import Iterator

import numpy as np

_SCORES_AT_ONCE = 2**23


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def inverse_norms(table: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("ij,ij->i", table, table))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def scores(table: np.ndarray, inverse: np.ndarray, terms: np.ndarray) -> Iterator[np.ndarray]:
    """Every row's score for each of (queries, 1 or 3, dim) unit vectors.

    One term is scored by cosine, and three by 3CosMul (Levy and Goldberg 2014).
    """
    step = max(16, _SCORES_AT_ONCE // len(table)) // terms.shape[1]
    for start in range(0, len(terms), step):
        cosines = terms[start : start + step].reshape(-1, table.shape[1]) @ table.T
        cosines *= inverse
        if terms.shape[1] == 3:
            shifted = (1 + cosines) / 2
            cosines = shifted[1::3] * shifted[2::3] / (shifted[::3] + 1e-6)
        yield from cosines


def top(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n highest scores, highest first."""
    # The nth best of a prefix is a floor that few other scores reach.
    head = scores[: max(n, 16 * int(len(scores) ** 0.5))]
    places = np.flatnonzero(scores >= np.sort(head)[-min(n, len(head))])
    return places[np.argsort(-scores[places], kind="stable")[:n]]
