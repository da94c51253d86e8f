"""Logistic regression. scikit-learn's takes longer to import than a small table to classify."""

import numpy as np
from scipy import special

from veclearn.algebra import one_blas_thread

INVERSE_PENALTY = 20  # scikit-learn's C. Larger fits the few labels closer, and is surer of itself.
_STOPPING = {"maxiter": 300, "gtol": 1e-4, "ftol": 1e-14}  # scikit-learn's


def logistic_regression(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(dim + 1, classes), with the intercepts last. Every class counts the same.

    `points` are from a set whose mean square length is 1.
    """
    from scipy.optimize import minimize  # which a saved classifier does without

    (n, dim), counts = points.shape, np.bincount(classes)
    rows, weights = np.arange(n), (1 / (len(counts) * counts[classes])).astype(points.dtype)
    # Two classes have one plane between them, of which each gets half.
    penalty = (2 if len(counts) == 2 else 1) / (INVERSE_PENALTY * n)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        planes = values.reshape(dim + 1, -1).astype(points.dtype)
        slopes = planes[:-1]
        logs = special.log_softmax(points @ slopes + planes[-1], axis=1)
        errors = np.exp(logs)
        errors[rows, classes] -= 1
        errors *= weights[:, None]
        gradient = np.vstack([points.T @ errors + penalty * slopes, errors.sum(axis=0)])
        total = penalty / 2 * np.vdot(slopes, slopes) - weights @ logs[rows, classes]
        return float(total), gradient.ravel().astype(float)

    start = np.zeros((dim + 1) * len(counts))
    with one_blas_thread():
        found = minimize(loss, start, method="L-BFGS-B", jac=True, options=_STOPPING)
    return np.asarray(found.x.reshape(dim + 1, -1), np.float32)
