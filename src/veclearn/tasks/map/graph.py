"""The graph over which a page spreads labels, small enough to answer each label at once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from veclearn.neighbours import Found, closeness

MOST_NODES = 16_000
MOST_EDGES = 12  # of a node that stands for several items


class PageGraph(NamedTuple):
    edges: sparse.csr_array  # symmetric, with whole weights up to 255
    nodes: np.ndarray  # each item's


def page_graph(near: Found) -> PageGraph:
    """Of many items, each shares the node of a random one that is near it."""
    distances, rows = near
    n, k = rows.shape
    nodes = np.arange(n) if n <= MOST_NODES else _nodes(rows)
    weights, size = closeness(distances).ravel() if k else np.empty(0), nodes.max() + 1
    heads, tails = nodes.repeat(k), nodes[rows.ravel()]
    apart = heads != tails
    edges = sparse.csr_array((weights[apart], (heads[apart], tails[apart])), (size, size))
    edges = _strongest(edges + edges.T) if n > MOST_NODES else edges
    edges = sparse.csr_array(edges + edges.T)
    edges.data = np.ceil(255 * edges.data / edges.data.max(initial=1e-30)).clip(1, 255)
    return PageGraph(edges, nodes)


def _nodes(rows: np.ndarray) -> np.ndarray:
    nodes = np.full(len(rows), -1)
    nodes[np.random.default_rng(0).permutation(len(rows))[:MOST_NODES]] = np.arange(MOST_NODES)
    spare = iter(range(MOST_NODES, 2**16))
    while len(waiting := np.flatnonzero(nodes < 0)):
        theirs = nodes[rows[waiting]]
        nodes[waiting] = theirs[np.arange(len(waiting)), (theirs >= 0).argmax(axis=1)]
        if (nodes[waiting] < 0).all():  # islands, such as copies of one text, that no node is on
            for row in waiting[:: 1 + len(waiting) // 2000].tolist():
                if (nodes[rows[row]] < 0).all():
                    nodes[row] = nodes[rows[row]] = next(spare, 2**16 - 1)
    return nodes


def _strongest(edges: sparse.csr_array) -> sparse.csr_array:
    heads = np.arange(edges.shape[0]).repeat(np.diff(edges.indptr))
    order = np.lexsort([-edges.data, heads])
    kept = order[np.arange(len(order)) - edges.indptr[heads] < MOST_EDGES]
    return sparse.csr_array((edges.data[kept], (heads[kept], edges.indices[kept])), edges.shape)
