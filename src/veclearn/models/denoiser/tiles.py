"""Running a network over images of any size, a tile at a time."""

import math
from collections.abc import Iterator

TILE = 768
Window = tuple[slice, slice]


def tiles(
    height: int, width: int, reach: int, multiple: int
) -> Iterator[tuple[Window, Window, Window]]:
    """What to read, the part of the result that is right, and where it goes.

    A tile reads `reach` pixels more than it writes and starts on the network's own grid, so the
    result is the one that the whole image would give.
    """
    halo = math.ceil(reach / multiple) * multiple

    def spans(length: int) -> Iterator[tuple[slice, slice, slice]]:
        step = length if length <= TILE + halo else TILE
        for start in range(0, length, step):
            first = max(start - halo, 0)
            stop = min(start + step, length)
            yield slice(first, stop + halo), slice(start - first, stop - first), slice(start, stop)

    for read_rows, valid_rows, out_rows in spans(height):
        for read_columns, valid_columns, out_columns in spans(width):
            yield (read_rows, read_columns), (valid_rows, valid_columns), (out_rows, out_columns)
