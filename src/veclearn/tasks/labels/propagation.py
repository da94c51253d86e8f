"""Spreading a few labels over a neighbour graph."""

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

LEAK = 0.003  # what fades at each step of a walk, so that parts with no label stay neutral
GRAPH_SAY = 5.0  # log odds between a typical item's best and worst class
OWN = 0.2  # the share of an item's chances that its neighbours' votes do not replace
SHARPENINGS = 10


def poisson(
    graph: sparse.csr_array, rows: np.ndarray, classes: np.ndarray, n_classes: int
) -> np.ndarray:
    """Poisson learning (Calder et al. 2020): a label is its class's source, and others' sink.

    Every class's sources have the same total, however many labels it has.
    """
    degrees = (graph.sum(axis=1) + 1e-12).astype(np.float32)[:, None]
    sources = np.zeros((len(degrees), n_classes), np.float32)
    sizes = np.bincount(classes)[classes, None]
    sources[rows] = (np.eye(n_classes)[classes] - 1 / n_classes) / sizes
    # Conjugate gradients, for all the classes at once.
    solution, residual = np.zeros_like(sources), sources
    direction = residual / degrees
    size = first = np.einsum("ij,ij->j", residual, direction)
    for _ in range(200):
        product = (1 + LEAK) * degrees * direction - graph @ direction
        length = size / np.maximum(np.einsum("ij,ij->j", direction, product), 1e-30)
        solution += length * direction
        residual -= length * product
        scaled = residual / degrees
        size, before = np.einsum("ij,ij->j", residual, scaled), size
        if (size <= 1e-7 * first).all():
            break
        direction = scaled + size / np.maximum(before, 1e-30) * direction
    return solution


def smoothed(
    graph: sparse.csr_array, chances: np.ndarray, rows: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Votes among neighbours, sharpened in turn, which moves borders to where the graph is thin."""
    degrees = (graph.sum(axis=1) + 1e-12).astype(np.float32)[:, None]
    known = np.eye(chances.shape[1])[classes]
    votes = chances.astype(np.float32)
    for _ in range(SHARPENINGS):
        votes = votes**2 / np.sum(votes**2, axis=1, keepdims=True)
        for _ in range(3):
            votes[rows] = known
            votes = 0.9 * (graph @ votes) / degrees + 0.1 * chances.astype(np.float32)
    return votes


def linear(points: np.ndarray, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Log odds by logistic regression on the labels alone. `points` have mean square length 1."""
    model = LogisticRegression(C=20, class_weight="balanced", max_iter=300).fit(
        points[rows], classes
    )
    return np.log(model.predict_proba(points) + 1e-9)


def propagate(
    points: np.ndarray,
    graph: sparse.csr_array,
    rows: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    """Each item's chance of each class. Every class must have a label."""
    flow = poisson(graph, rows, classes, n_classes)
    flow /= np.quantile(np.ptp(flow, axis=1), 0.75) + 1e-30
    # The more unlabelled items for each label, the more the graph knows that a plane does not.
    linear_say = min(1, 20 * len(rows) / len(points))
    scores = GRAPH_SAY * flow + linear_say * linear(points, rows, classes)
    chances = special.softmax(scores, axis=1)
    return (1 - OWN) * smoothed(graph, chances, rows, classes) + OWN * chances
