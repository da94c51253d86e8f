"""The inner steps of the Louvain method (Blondel et al. 2008).

Node i of a graph has the edges `starts[i]` to `starts[i + 1]`, which lead to `ends` and have
positive `weights`. `links` and `linked` are scratch, with a place for each node and one more;
`links` starts and ends as zeros.
"""

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.simd import look_ahead

_AHEAD = 4  # nodes, whose work takes about as long as memory does to answer


@inline
def _fetch_edges(node: int, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> None:
    """The first few cache lines, which hold all of a usual node's."""
    for edge in range(starts[node], starts[node] + 32, 8):
        look_ahead(ends, edge)
        look_ahead(weights, edge)


@inline
def _add_links(
    node: int,
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    linked: np.ndarray,
    count: int,
) -> int:
    """Add up a node's edges by their ends' groups, which are listed once in `linked[:count]`."""
    for edge in range(starts[node], starts[node + 1]):
        label = labels[ends[edge]]
        linked[count] = label
        count += links[label] == 0  # as a branch, it would be mispredicted half the time
        links[label] += weights[edge]
    return count


@kernel
def move_nodes(
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    price: float,
    order: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    links: np.ndarray,
    linked: np.ndarray,
) -> int:
    """Move each node to the neighbouring group where it gains most. Returns how many moved.

    In a group it gains the weight of its edges there, less `price` times its mass times the
    group's, which is in `totals`.
    """
    moved = 0
    for place, node in enumerate(order):
        if place + 2 * _AHEAD < len(order):
            look_ahead(starts, order[place + 2 * _AHEAD])
            _fetch_edges(order[place + _AHEAD], starts, ends, weights)
        own = labels[node]
        totals[own] -= masses[node]
        count = _add_links(node, starts, ends, weights, labels, links, linked, 0)
        cost = price * masses[node]
        best, best_gain = own, links[own] - cost * totals[own] + 1e-9
        for label in linked[:count]:
            gain = links[label] - cost * totals[label]
            links[label] = 0
            if gain > best_gain:
                best, best_gain = label, gain
        totals[best] += masses[node]
        labels[node] = best
        moved += best != own
    return moved


@kernel
def join_groups(
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    by_group: np.ndarray,
    links: np.ndarray,
    linked: np.ndarray,
    new_starts: np.ndarray,
    new_ends: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    """Write the graph of the edges between groups. `by_group` has the nodes sorted by label."""
    place = written = 0
    for group in range(len(new_starts) - 1):
        count = 0
        while place < len(by_group) and labels[by_group[place]] == group:
            count = _add_links(by_group[place], starts, ends, weights, labels, links, linked, count)
            place += 1
        for label in linked[:count]:
            if label != group:
                new_ends[written], new_weights[written] = label, links[label]
                written += 1
            links[label] = 0
        new_starts[group + 1] = written
