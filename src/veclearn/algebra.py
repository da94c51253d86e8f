"""Linear algebra that several methods share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits


def one_blas_thread() -> AbstractContextManager[Any]:
    """For many small products. Threads that wait for each other at each are far slower than one."""
    return threadpool_limits(1, "blas")


def principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean squares along axes through the origin, largest first, and the axes as columns."""
    products = (points.T @ points).astype(float) / len(points)
    with one_blas_thread():
        squares, axes = np.linalg.eigh(products)
    return np.maximum(squares[::-1], 0), np.ascontiguousarray(axes[:, ::-1], np.float32)


def conjugate_gradients(
    times: Callable[[np.ndarray], np.ndarray],
    targets: np.ndarray,
    diagonal: np.ndarray,
    most_steps: int,
    tolerance: float,
) -> np.ndarray:
    """Solve `times(x) = targets` for all columns at once, preconditioned by the matrix's diagonal.

    It stops at the share `tolerance` of the first squared residual.
    """
    solution = np.zeros_like(targets)
    residual = targets.copy()
    direction = residual / diagonal
    error = first_error = np.einsum("ij,ij->j", residual, direction)
    for _ in range(most_steps):
        product = times(direction)
        step = error / np.maximum(np.einsum("ij,ij->j", direction, product), 1e-30)
        solution += step * direction
        residual -= step * product
        scaled = residual / diagonal
        last_error = error
        error = np.einsum("ij,ij->j", residual, scaled)
        if (error <= tolerance * first_error).all():
            break
        direction = scaled + error / np.maximum(last_error, 1e-30) * direction
    return solution
