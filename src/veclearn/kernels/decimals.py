"""Lines that each have a word and its numbers, from text to floats."""

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.simd import get, put

# Float64 holds these, and whole numbers of this many digits, exactly. So one product or quotient of
# the two is rounded just as `float` rounds (Clinger 1990).
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_MOST_DIGITS = 15
_SPACE, _NEWLINE, _RETURN, _ZERO, _NINE, _POINT, _PLUS, _MINUS, _E, _BIG_E = b" \n\r09.+-eE"


@inline
def _digits(text: np.ndarray, at: int, number: int) -> tuple[int, int]:
    """`number` with the digits from a place on behind it, and their end. It stops when too long."""
    while _ZERO <= get(text, at) <= _NINE and number < 10 ** (_MOST_DIGITS - 1):
        number, at = 10 * number + get(text, at) - _ZERO, at + 1
    return number, at


@inline
def _sign(text: np.ndarray, at: int) -> tuple[int, int]:
    is_negative = get(text, at) == _MINUS
    return 1 - 2 * is_negative, at + (is_negative | (get(text, at) == _PLUS))


@inline
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """The number at a place, or NaN, and its end."""
    sign, start = _sign(text, at)
    whole, at = _digits(text, start, 0)
    is_number, exponent = at > start, 0
    if get(text, at) == _POINT:
        start = at + 1
        whole, at = _digits(text, start, whole)
        exponent = start - at
    if get(text, at) == _E or get(text, at) == _BIG_E:
        direction, start = _sign(text, at + 1)
        shift, at = _digits(text, start, 0)
        is_number &= at > start
        exponent += direction * shift
    if not is_number or abs(exponent) >= len(_POWERS):
        return np.nan, at
    power = _POWERS[abs(exponent)]
    return sign * (whole / power if exponent < 0 else whole * power), at


@kernel
def read_rows(text: np.ndarray, starts: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    """Write the length of each line's word, and its numbers. The text ends with a line end.

    The length is 0 unless the line has one space before each number, as many of those as `out` has
    columns, and none that needs more than one rounding.
    """
    dim = out.shape[1]
    for line in range(len(starts)):
        at = starts[line]
        while get(text, at) > _SPACE:
            at += 1
        length, done = at - starts[line], 0
        while done < dim and get(text, at) == _SPACE:
            value, at = _number(text, at + 1)
            if np.isnan(value):
                break
            put(out, line * dim + done, value)
            done += 1
        while get(text, at) == _SPACE or get(text, at) == _RETURN:
            at += 1
        lengths[line] = length if done == dim and get(text, at) == _NEWLINE else 0
