"""Spreading a few labels over a neighbour graph.

The constants are empirical; each has a comment on what it trades off.
"""

import numpy as np
from scipy import sparse, special

from veclearn.algebra import conjugate_gradients
from veclearn.tasks.labels.regression import logistic_regression

LEAK = 0.003  # what fades at each step of a walk, so that parts with no label stay neutral
# Conjugate gradients stop at this share of the first squared residual. Smaller only costs time.
TOLERANCE = 1e-7
MOST_ITERATIONS = 200

# The log odds that the graph puts between a typical item's best and worst class. Larger trusts the
# graph more, and the linear model less.
GRAPH_WEIGHT = 5.0
TYPICAL_QUANTILE = 0.75  # of items, by that gap; the largest gaps are at the labels themselves
# The linear model has its full weight from one label in this many items. With fewer, the graph
# knows more that a plane does not.
ITEMS_PER_LABEL = 20

# More rounds or steps of voting clean up more stray items, but wear away small classes.
SHARPENINGS, VOTING_STEPS = 10, 3
RESTART = 0.1  # the share of a step's vote that goes back to an item's first probabilities
OWN_WEIGHT = 0.2  # their share of the result, since sharpened votes are nearly all 0 or 1
UNSUPPORTED_OWN_WEIGHT = 0.7  # where no thin place stops the votes, and one class can take them all


def _degrees(graph: sparse.csr_array) -> np.ndarray:
    """As a column, and never zero."""
    return (graph.sum(axis=1) + 1e-12).astype(np.float32)[:, None]


def poisson(
    graph: sparse.csr_array, rows: np.ndarray, classes: np.ndarray, n_classes: int
) -> np.ndarray:
    """Poisson learning (Calder et al. 2020): a label is its class's source, and others' sink.

    Every class's sources have the same total, however many labels it has.
    """
    degrees = _degrees(graph)
    sources = np.zeros((len(degrees), n_classes), np.float32)
    sizes = np.bincount(classes)[classes, None]
    sources[rows] = (np.eye(n_classes)[classes] - 1 / n_classes) / sizes
    return conjugate_gradients(
        lambda flow: (1 + LEAK) * degrees * flow - graph @ flow,
        sources,
        degrees,
        MOST_ITERATIONS,
        TOLERANCE,
    )


def smoothed(
    graph: sparse.csr_array, probabilities: np.ndarray, rows: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Votes among neighbours, sharpened in turn, which moves borders to where the graph is thin."""
    degrees = _degrees(graph)
    known = np.eye(probabilities.shape[1])[classes]
    votes = probabilities.astype(np.float32)
    restarts = RESTART * votes
    for _ in range(SHARPENINGS):
        votes = votes**2 / np.sum(votes**2, axis=1, keepdims=True)
        for _ in range(VOTING_STEPS):
            votes[rows] = known
            votes = (1 - RESTART) * (graph @ votes) / degrees + restarts
    return votes


def propagate(
    points: np.ndarray,
    graph: sparse.csr_array,
    rows: np.ndarray,
    classes: np.ndarray,
    support: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's chance of each class, and the linear model. Every class must have a label.

    With no `support` for the graph, the flow is left out, and the neighbours' votes count little.
    """
    planes = logistic_regression(points[rows], classes)
    by_planes = points @ planes[:-1] + planes[-1]
    probabilities = (1 - support) * special.softmax(by_planes, axis=1)
    if support:
        flow = poisson(graph, rows, classes, classes.max() + 1)
        flow /= np.quantile(np.ptp(flow, axis=1), TYPICAL_QUANTILE) + 1e-30
        linear_weight = min(1, ITEMS_PER_LABEL * len(rows) / len(points))
        scores = GRAPH_WEIGHT * flow + linear_weight * by_planes
        probabilities += support * special.softmax(scores, axis=1)
    votes = smoothed(graph, probabilities, rows, classes)
    own = support * OWN_WEIGHT + (1 - support) * UNSUPPORTED_OWN_WEIGHT
    chances = (1 - own) * votes + own * probabilities
    return chances / chances.sum(axis=1, keepdims=True), planes
