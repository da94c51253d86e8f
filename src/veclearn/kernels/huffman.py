"""The Huffman tree of hierarchical softmax."""

import numpy as np

from veclearn.kernels.compile import kernel


@kernel
def _join(weights: np.ndarray, parents: np.ndarray, depths: np.ndarray) -> None:
    """Nodes are the leaves by falling weight, then the inner nodes as they are made."""
    leaves = (len(weights) + 1) // 2
    leaf, inner = leaves - 1, leaves  # the lightest of each kind that has no parent yet
    for node in range(leaves, len(weights)):
        for branch in range(2):
            if leaf >= 0 and (inner == node or weights[leaf] < weights[inner]):
                child = leaf
                leaf -= 1
            else:
                child = inner
                inner += 1
            weights[node] += weights[child]
            parents[child] = 2 * node + branch
    for node in range(len(weights) - 2, -1, -1):
        depths[node] = depths[parents[node] >> 1] + 1


def huffman_paths(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Word w's path from the root is `paths[starts[w]:starts[w + 1]]`, as 2 * node + branch.

    Counts fall from the first word to the last. Inner nodes are numbered from the root, 0.
    """
    words = len(counts)
    weights = np.concatenate([counts, np.zeros(words - 1)]).astype(np.float64)
    parents, depths = np.zeros((2, len(weights)), np.int64)
    _join(weights, parents, depths)
    starts = np.concatenate([[0], np.cumsum(depths[:words])])
    paths = np.empty(starts[-1], np.int32)
    # Every word climbs to the root at once, filling in its path from the end.
    root = len(weights) - 1
    nodes = np.arange(words)
    at = starts[1:] - 1
    while len(nodes):
        above = parents[nodes] >> 1
        paths[at] = 2 * (root - above) + (parents[nodes] & 1)
        climbing = above != root
        nodes = above[climbing]
        at = at[climbing] - 1
    return starts, paths
