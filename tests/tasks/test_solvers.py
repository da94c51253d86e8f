import numpy as np
import pytest
from scipy import special
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from veclearn.tasks.cluster import group
from veclearn.tasks.cluster.graph import Graph
from veclearn.tasks.labels.regression import INVERSE_PENALTY, logistic_regression


@pytest.mark.parametrize("n_classes", [2, 5])
def test_logistic_regression_matches_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    classes = np.arange(n_classes).repeat(3 + 4 * np.arange(n_classes))
    points = (rng.normal(size=(n_classes, 6))[classes] + rng.normal(size=(len(classes), 6))) / 3.5
    planes = logistic_regression(points.astype(np.float32), classes)
    twin = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced").fit(points, classes)
    found = special.softmax(points @ planes[:-1] + planes[-1], axis=1)
    np.testing.assert_allclose(found, twin.predict_proba(points), atol=0.005)


def test_kmeans_is_as_tight_as_scikit_learns_far_from_the_origin():
    rng = np.random.default_rng(0)
    points = 1e9 + 3 * rng.normal(size=(12, 5)).repeat(50, axis=0) + rng.normal(size=(600, 5))
    typical = group(points, 12).typical
    inertia = sum(points[rows].var(axis=0).sum() * len(rows) for rows in typical)
    assert len(typical) == 12
    assert inertia < 1.02 * KMeans(12, n_init=4, random_state=0).fit(points).inertia_


@pytest.mark.parametrize(("count", "gap"), [(2, 1), (7, 1), (3, 30), (12, 30), (599, 1)])
def test_the_levels_near_a_count_are_those_that_a_sweep_finds(count, gap):
    rng = np.random.default_rng(0)
    points = gap * rng.normal(size=(5, 4))[rng.integers(5, size=600)] + rng.normal(size=(600, 4))
    swept = [labels for labels in Graph(points).levels if labels.max() + 1 >= count]
    np.testing.assert_array_equal(Graph(points).levels_with(count, 4), swept[-4:])
