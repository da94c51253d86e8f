import numpy as np
import pytest
from scipy.spatial import KDTree

from veclearn import neighbours
from veclearn.neighbours import Neighbours

RNG = np.random.default_rng(0)
POINTS = {
    "plain": RNG.normal(size=(5000, 4)),
    "in order": np.sort(RNG.random((5000, 1)), axis=0),
    "copies": RNG.integers(3, size=(5000, 2)).astype(float),
    "all equal": np.ones((2500, 3)),
    "one far away": np.vstack([[[1e7, 0, 0]], RNG.normal(size=(3000, 3))]),
    "few": RNG.normal(size=(3, 5)),
}


@pytest.mark.parametrize("approximate", [False, True])
@pytest.mark.parametrize("name", POINTS)
def test_the_graph_is_a_trees(name, approximate, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_PAIRS", 0 if approximate else np.inf)
    points = POINTS[name]
    distances, rows = Neighbours(points).own_neighbours(7)
    wanted = KDTree(points).query(points, rows.shape[1] + 1)[0][:, 1:]
    assert np.isclose(distances**0.5, wanted, rtol=1e-3, atol=1e-4).mean() > 0.995
    actual = np.linalg.norm(points[rows] - points[:, None], axis=2)
    np.testing.assert_allclose(distances**0.5, actual, rtol=1e-3, atol=1e-4)
    assert (rows != np.arange(len(points))[:, None]).all()


@pytest.mark.parametrize("k", [1, 9, 2500])
def test_a_search_is_exact_whatever_is_asked_with_it(k):
    points, queries = POINTS["plain"], RNG.normal(size=(1100 if k < 99 else 9, 4))
    distances, rows = Neighbours(points).search(queries, k)
    wanted = KDTree(points).query(queries, range(1, k + 1))[0]
    np.testing.assert_allclose(distances**0.5, wanted, rtol=1e-3)
    assert np.array_equal(Neighbours(points).search(queries[-1:], k)[1][0], rows[-1])


@pytest.mark.parametrize("k", [1, 16, 37])
@pytest.mark.parametrize("name", ["plain", "copies", "one far away", "few"])
def test_the_kernel_finds_what_numpy_does(name, k, monkeypatch):
    points = POINTS[name]
    queries = points[-71:] + 0.1
    wanted = Neighbours(points).search(queries, k)
    monkeypatch.setattr(neighbours, "KERNEL_PAIRS", 0)
    monkeypatch.setattr(neighbours, "_nearest_in", None)
    distances, rows = Neighbours(points).search(queries, k)
    np.testing.assert_allclose(distances, wanted[0], rtol=1e-4)
    assert all(len(set(own)) == len(own) for own in rows)


def test_lloyd_moves_centres_to_the_means_and_drops_one_without_points():
    points = np.array([[0.0], [1], [2], [10], [12]])
    centres = neighbours.lloyd(points, np.array([[0.0], [99], [1]]), 10)
    np.testing.assert_allclose(centres, [[1], [11]])


def test_cells_with_too_few_points_repeat_the_nearest(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_PAIRS", 0)
    monkeypatch.setattr(neighbours, "PROBED_CELLS", 1)
    distances, rows = Neighbours(POINTS["plain"][:200]).own_neighbours(50)
    assert rows.min() >= 0 and np.isfinite(distances).all()
