"""The inner step of the Louvain method (Blondel et al. 2008)."""

import numpy as np

from veclearn.kernels.compile import kernel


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
) -> int:
    """Move each node to the neighbouring group where it gains most. Returns how many moved.

    Node i has the edges `starts[i]` to `starts[i + 1]`, which lead to `ends`. In a group it gains
    the weight of its edges there, less `price` times its mass times the group's, which is in
    `totals`. `links` is scratch, and starts and ends as zeros.
    """
    moved = 0
    for node in order:
        own = labels[node]
        totals[own] -= masses[node]
        for edge in range(starts[node], starts[node + 1]):
            if ends[edge] != node:
                links[labels[ends[edge]]] += weights[edge]
        cost = price * masses[node]
        best, best_gain = own, links[own] - cost * totals[own] + 1e-9
        for edge in range(starts[node], starts[node + 1]):
            label = labels[ends[edge]]
            gain = links[label] - cost * totals[label]
            if gain > best_gain:
                best, best_gain = label, gain
        for edge in range(starts[node], starts[node + 1]):
            links[labels[ends[edge]]] = 0
        totals[best] += masses[node]
        labels[node] = best
        moved += best != own
    return moved
