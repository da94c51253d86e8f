"""From pairs of copies to groups, each with one item to keep."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import polars as pl

from veclearn.progress import Callback, Progress
from veclearn.tasks.duplicates.collection import ALMOST, EMPTY, Collection

Links = dict[int, dict[int, float]]  # each item's copies, with their similarities
_PAIRS_AT_ONCE = 2**13


def copies_in(collection: Collection, report: Callback) -> pl.DataFrame:
    """`row`, `group`, `similarity` and `keep`. Large groups lead, and in each the one to keep."""
    links = _links(collection, report)
    firsts = collection.firsts
    centres, closeness = np.arange(len(firsts)), np.ones(len(firsts))
    repeats = np.bincount(firsts[firsts != EMPTY], minlength=len(firsts))
    for centre, members in stars(links, repeats, collection.similarities).items():
        centres[list(members)], closeness[list(members)] = centre, list(members.values())

    rows = np.flatnonzero(firsts != EMPTY)
    rows = rows[np.bincount(centres[firsts[rows]])[centres[firsts[rows]]] > 1]
    merits = collection.merits(rows) if len(rows) else []
    rows = rows[np.lexsort([rows, *(-merit for merit in reversed(merits))])]
    contents = firsts[rows]
    _, best, groups, sizes = np.unique(
        centres[contents], return_index=True, return_inverse=True, return_counts=True
    )
    kept = contents[best][groups]
    similarity = np.ones(len(rows))
    for place in np.flatnonzero(contents != kept):
        one, other = int(contents[place]), int(kept[place])
        by_way_of_centre = closeness[one] * closeness[other]
        similarity[place] = min(links[one].get(other, by_way_of_centre), ALMOST)

    numbers = np.argsort(np.lexsort([rows[best], -sizes]))
    table = pl.DataFrame(
        {
            "row": rows,
            "group": numbers[groups],
            "similarity": similarity.round(3),
            "keep": rows == rows[best][groups],
        }
    )
    return table.sort("group", "keep", "similarity", "row", descending=[False, True, True, False])


def _links(collection: Collection, report: Callback) -> Links:
    pairs = collection.candidates()
    links: Links = defaultdict(dict)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        found = collection.similarities(some)
        for (one, other), similarity in zip(
            some[found > 0].tolist(), found[found > 0].tolist(), strict=True
        ):
            links[one][other] = links[other][one] = similarity
        report(Progress("comparing", start + len(some), len(pairs), "pairs"))
    return links


def stars(
    links: Links, repeats: np.ndarray, similarities: Callable[[np.ndarray], np.ndarray]
) -> Links:
    """Groups, by their centres. Every member is a copy of its centre, so no chain can form.

    The item with the most and closest copies goes first, as it is the likeliest original. Its
    copies' copies are compared with it too, since an item is proposed only a few partners.
    """
    found: Links = {}
    taken: set[int] = set()
    for centre in sorted(
        links, key=lambda item: (-repeats[item] - sum(links[item].values()), item)
    ):
        if centre in taken:
            continue
        members = found[centre] = {centre: 1.0}
        tried = {centre, *links[centre]}
        joining = {item: value for item, value in links[centre].items() if item not in taken}
        while joining:
            members |= joining
            beyond = sorted({item for new in joining for item in links[new]} - tried - taken)
            tried.update(beyond)
            if not beyond:
                break
            values = similarities(np.array([(centre, item) for item in beyond]))
            joining = {item: value for item, value in zip(beyond, values, strict=True) if value}
        taken.update(members)
    return found
