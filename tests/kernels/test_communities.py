import numpy as np
from scipy import sparse

from veclearn.kernels.communities import move_nodes
from veclearn.tasks.cluster.louvain import NODE, Edges


def moved_by_numpy(weights, masses, price, order, labels):
    labels = labels.copy()
    for node in order:
        others = np.arange(len(labels)) != node
        links = np.bincount(labels[others], weights[node, others], len(labels))
        totals = np.bincount(labels[others], masses[others], len(labels))
        is_open = (links > 0) | (np.arange(len(labels)) == labels[node])
        labels[node] = np.where(is_open, links - price * masses[node] * totals, -np.inf).argmax()
    return labels


def random_weights(rng):
    half = np.triu(rng.random((40, 40)) * (rng.random((40, 40)) < 0.3), 1)
    return half + half.T


def test_moving_nodes_matches_numpy():
    rng = np.random.default_rng(0)
    weights = random_weights(rng)
    masses, order = weights.sum(axis=1), rng.permutation(40).astype(NODE)
    labels, edges = rng.integers(9, size=40, dtype=NODE), Edges.of(sparse.csr_array(weights))
    price, before = 1.5 / masses.sum(), labels.copy()
    totals, (links, linked) = np.bincount(labels, masses, 40), edges.scratch()
    moved = move_nodes(*edges, masses, price, order, labels, totals, links, linked)
    np.testing.assert_array_equal(labels, moved_by_numpy(weights, masses, price, order, before))
    np.testing.assert_allclose(totals, np.bincount(labels, masses, 40), atol=1e-9)
    assert moved == np.sum(labels != before) > 10 and not links.any()


def test_joining_groups_matches_numpy():
    rng = np.random.default_rng(0)
    weights, labels = random_weights(rng), rng.permutation(40) % 13
    starts, ends, found = Edges.of(sparse.csr_array(weights)).between(labels)
    members = np.eye(13)[labels]
    twin = members.T @ weights @ members * (1 - np.eye(13))
    np.testing.assert_allclose(sparse.csr_array((found, ends, starts), (13, 13)).toarray(), twin)
