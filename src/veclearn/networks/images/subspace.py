"""Principal axes of rows that are made on the fly, by subspace iteration."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

# Each pass shrinks what is left of an unwanted axis by its variance over the last wanted one's.
PASSES = 4


def leading_axes(
    chunks: Callable[[], Iterable[Tensor]], width: int, count: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Up to `count` axes of centred rows as columns, and the variances along them."""
    spare = count // 2 + 8  # axes, which widen that gap
    axes = torch.from_numpy(rng.standard_normal((width, min(count + spare, width)), np.float32))
    for _ in range(PASSES):
        product, n = torch.zeros(()), 0
        for rows in chunks():
            axes = axes.to(rows.device)
            product = product + rows.T @ (rows @ axes)
            n += len(rows)
        axes, variances, _ = torch.linalg.svd(product / n, full_matrices=False)
    return axes[:, :count], variances[:count]
