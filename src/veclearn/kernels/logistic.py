"""The gradient step of logistic regression between a hidden vector and a row of a table.

Such a pair stands for a number of cases, some of them positive, so its loss is
cases * log(1 + exp(score)) - positives * score.
"""

from typing import Any

from veclearn.kernels.compile import inline
from veclearn.kernels.simd import if_above, splat


@inline
def descend(score: Any, positives: Any, cases: Any, rate: float) -> Any:
    """Each lane's step and loss, to about 1e-5."""
    zero, one = splat(0.0), splat(1.0)
    size = if_above(score, zero, score, zero - score)
    # exp(-size) is exp(t) ** 16, where t = -size / 16 is small enough for a short Taylor series.
    t = if_above(size, splat(16.0), splat(16.0), size) * splat(-1 / 16)
    e = (((splat(1 / 24) * t + splat(1 / 6)) * t + splat(0.5)) * t + one) * t + one
    for _ in range(4):
        e = e * e
    sigmoid = if_above(score, zero, one, e) / (one + e)
    # A polynomial for log(1 + e), with e from 0 to 1.
    log = (splat(0.03215845) * e - splat(0.13606275)) * e + splat(0.28947478)
    log = ((log * e - splat(0.49190896)) * e + splat(0.99949556)) * e
    softplus = if_above(score, zero, score, zero) + log
    return (positives - cases * sigmoid) * splat(rate), cases * softplus - positives * score
