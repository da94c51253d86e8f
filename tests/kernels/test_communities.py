import numpy as np
from scipy import sparse

from veclearn.kernels.communities import move_nodes


def moved_by_numpy(weights, masses, price, order, labels):
    labels = labels.copy()
    for node in order:
        others = np.arange(len(labels)) != node
        links = np.bincount(labels[others], weights[node, others], len(labels))
        totals = np.bincount(labels[others], masses[others], len(labels))
        is_open = (links > 0) | (np.arange(len(labels)) == labels[node])
        labels[node] = np.where(is_open, links - price * masses[node] * totals, -np.inf).argmax()
    return labels


def test_moving_nodes_matches_numpy():
    rng = np.random.default_rng(0)
    half = rng.random((40, 40)) * (rng.random((40, 40)) < 0.15)  # some nodes have a loop
    weights = half + half.T
    masses, order, labels = weights.sum(axis=1), rng.permutation(40), rng.integers(9, size=40)
    price, before = 1.5 / masses.sum(), labels.copy()
    graph, totals, scratch = (
        sparse.csr_array(weights),
        np.bincount(labels, masses, 40),
        np.zeros(40),
    )
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data
    moved = move_nodes(*edges, masses, price, order, labels, totals, scratch)
    np.testing.assert_array_equal(labels, moved_by_numpy(weights, masses, price, order, before))
    np.testing.assert_allclose(totals, np.bincount(labels, masses, 40), atol=1e-9)
    assert moved == np.sum(labels != before) > 10 and not scratch.any()
