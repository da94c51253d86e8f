"""Which of PCA's solvers suits some rows."""

from veclearn.data.arrays import Array, is_sparse
from veclearn.errors import option, require_choice
from veclearn.features.rows import Rows
from veclearn.machine import require_memory
from veclearn.team import Team

SOLVERS = ("auto", "exact", "streamed", "randomized")
# Bytes that a solver holds: three float64 copies of the rows, or five of their covariance.
EXACT_BYTES, STREAMED_BYTES = 3 * 8, 5 * 8
# In rows times features times the lesser of the two: about a millisecond's SVD, and a second's.
_TINY, _SMALL = 1e6, 1e9
_WIDEST_STREAMED = 2500  # features, whose covariance takes about a second to solve
# Up to here, wider rows' products with each other take no longer than the randomised passes.
_MOST_HELD_ROWS, _MOST_HELD_CELLS = 1500, 2**25


def choose_solver(asked: str, rows: Rows, team: Team) -> str:
    require_choice("solver", asked, SOLVERS)
    solver = _suited(rows, team) if asked == "auto" else asked
    size = {"exact": EXACT_BYTES * rows.n * rows.width, "streamed": STREAMED_BYTES * rows.width**2}
    require_memory(
        size.get(solver, 0), f"The {solver} solver", f"Leave {option('solver')} at auto."
    )
    return solver


def is_small(rows: Rows, team: Team) -> bool:
    """Enough so for the exact solver, even where it needs the SVD."""
    return rows.n * rows.width * min(rows.n, rows.width) < _SMALL and team.size == 1


def _suited(rows: Rows, team: Team) -> str:
    n, width, source = rows.n, rows.width, rows.source
    if is_small(rows, team):
        return "exact" if n < width or n * width**2 < _TINY else "streamed"
    if width <= min(2 * n, _WIDEST_STREAMED):
        return "streamed"
    if team.size > 1 or (isinstance(source, Array) and is_sparse(source.values)):
        return "randomized"
    return "exact" if n <= _MOST_HELD_ROWS and n * width <= _MOST_HELD_CELLS else "randomized"
