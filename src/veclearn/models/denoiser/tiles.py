"""Running a network over images of any size, a tile at a time."""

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
    halo = -(-reach // multiple) * multiple

    def spans(length: int) -> Iterator[tuple[slice, slice, slice]]:
        step = length if length <= TILE + halo else TILE
        for start in range(0, length, step):
            first, stop = max(start - halo, 0), min(start + step, length)
            yield slice(first, stop + halo), slice(start - first, stop - first), slice(start, stop)

    for rows in spans(height):
        for columns in spans(width):
            yield (rows[0], columns[0]), (rows[1], columns[1]), (rows[2], columns[2])
