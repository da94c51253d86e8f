"""How far the labels bear out that classes follow the neighbour graph.

Spreading takes the graph's thin places for the borders of classes. Where classes overlap, or the
clusters are those of a column that has nothing to do with them, it hands whole regions to whichever
label happens to lie there. So each item is given to its nearest label along the graph, and a
permutation test asks whether the regions that adjoin are of one class more than by chance.
"""

import numpy as np
from scipy import sparse

SHUFFLES = 400  # which find a share of 0.04 to within 0.01
# The shares of shuffles that beat the labels, at which support is full and at which it is none.
# Neighbours among images or texts mostly share a class, so the graph has the benefit of the doubt.
# Over many tables spreading lost more than it won, so there it has to be proved.
USUAL_LEVELS, TABLE_LEVELS = (0.04, 0.25), (0.005, 0.04)
MOST_TESTED = 100  # labels; more pass on the faintest likeness, and take longer to shuffle


def graph_support(
    graph: sparse.csr_array, rows: np.ndarray, classes: np.ndarray, is_table: bool
) -> float:
    """From 0 to 1. It is 1 if the labels can show nothing, as with one of each class."""
    if len(rows) > MOST_TESTED:
        return 1.0
    first, second, contacts = _contacts(graph, rows)
    shuffled = np.random.default_rng(0).permuted(np.tile(classes, (SHUFFLES, 1)), axis=1)
    orders = np.vstack([classes, shuffled]).T.astype(np.min_scalar_type(len(rows)))
    within = np.einsum("i,ij->j", contacts, orders[first] == orders[second])
    better = np.mean(within[1:] > within[0] * (1 + 1e-9))
    return float(np.interp(better, TABLE_LEVELS if is_table else USUAL_LEVELS, [1, 0]))


def _contacts(
    graph: sparse.csr_array, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of labels whose regions adjoin, and the weight between them for their sizes."""
    from scipy.sparse.csgraph import dijkstra

    lengths = graph.copy()
    lengths.data = 1 / lengths.data
    nearest = dijkstra(lengths, indices=rows, min_only=True, return_predecessors=True)[2]
    regions = sparse.csr_array(nearest[:, None] == rows, dtype=float)
    between = (regions.T @ graph @ regions).toarray()
    sizes = between.sum(axis=1)
    first, second = np.nonzero(np.triu(between, 1))
    return first, second, between[first, second] / np.sqrt(sizes[first] * sizes[second])
