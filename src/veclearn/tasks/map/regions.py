"""Named parts of a map: the groups of `cluster`, and within each, finer ones for zooming in."""

from typing import NamedTuple

import numpy as np

from veclearn.data.text.column import table_of
from veclearn.data.text.source import Texts
from veclearn.neighbours import lloyd, nearest_centres, rows_by_label
from veclearn.progress import Callback, without_remarks
from veclearn.tasks.cluster import Grouper, Namer
from veclearn.tasks.map.colouring import Colouring
from veclearn.tasks.map.content import MapContent

PARTS = (40, 250, 1200)  # of the whole map, at each depth below the groups
FEWEST_ITEMS = 20  # of a part
_SAMPLED, _ROUNDS = 2000, 5


class Region(NamedTuple):
    name: str
    item: int  # on the map, where it is densest
    radius: float
    depth: int


def named_regions(found: MapContent, report: Callback) -> tuple[Colouring, list[Region]]:
    """The groups, and the regions with the widest first."""
    items, rng = found.items, np.random.default_rng(0)
    labels, namer = Grouper(items, without_remarks(report, "items")).groups(), Namer(items)
    groups = Colouring(labels[found.rows], namer.names(labels))
    members = _members(groups.values)
    # Other items' names are those of single files or rows, which would mislead on a map.
    is_named = isinstance(items.source, Texts) or table_of(items.source) is not None
    names = groups.levels or []
    regions = _regions(found.places, members, names if is_named else [], 0) if names[1:] else []
    for depth, count in enumerate(PARTS, 1):
        size = max(len(found.rows) / count, FEWEST_ITEMS)
        parts = [part for rows in members for part in _parts(found.places, rows, size, rng)]
        if len(parts) < 2 * len(members):
            continue
        members = parts
        for number, rows in enumerate(members):
            labels[found.rows[rows]] = number
        names = namer.names(labels, [found.rows[rows] for rows in members]) if is_named else []
        regions += _regions(found.places, members, names, depth)
    return groups, regions


def _members(labels: np.ndarray) -> list[np.ndarray]:
    return [rows for rows in rows_by_label(labels) if len(rows)]


def _parts(
    places: np.ndarray, rows: np.ndarray, size: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """By a few rounds of k-means on the map, so that each lies in one place."""
    if (count := round(len(rows) / size)) < 2:
        return [rows]
    points = places[rows] - places[rows].mean(axis=0)
    sample = points[rng.permutation(len(rows))[:_SAMPLED]]
    centres = lloyd(sample, sample[:count], _ROUNDS)
    return [rows[own] for own in _members(nearest_centres(points, centres))]


def _regions(
    places: np.ndarray, members: list[np.ndarray], names: list[str], depth: int
) -> list[Region]:
    regions = []
    for number, rows in enumerate(members):
        sample = rows[:: 1 + len(rows) // 100]
        across, down = (np.subtract.outer(axis, axis) for axis in places[sample].T)
        squares = np.sort(across**2 + down**2, axis=1)
        radii = np.sqrt(squares[:, [(len(sample) - 1) // 2, len(sample) // 2]]).mean(axis=1)
        name = names[number] if names else ""
        regions.append(Region(name, int(sample[radii.argmin()]), float(radii.min()), depth))
    return regions
