"""A description of images that tells alike ones better than their pixels do."""

import numpy as np

DIRECTIONS, CELLS = 8, 7


def _pooling(side: int) -> np.ndarray:
    """(cells, side) Gaussian weights, wide enough that a small shift changes little."""
    cells = min(CELLS, side)
    centres = (np.arange(cells) + 0.5) * side / cells - 0.5
    step = side / cells
    weights = np.exp(-0.5 * ((np.arange(side) - centres[:, None]) / (0.5 * step)) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def edge_features(images: np.ndarray) -> np.ndarray:
    """Edge strengths by direction and place, and colours, for (n, height, width, channels)."""
    n, height, width, channels = images.shape
    grey = images.mean(axis=3)
    rows = _pooling(height)
    columns = _pooling(width)

    def pooled(planes: np.ndarray) -> np.ndarray:
        across = (planes.reshape(-1, width) @ columns.T).reshape(n, height, -1)
        return (across.transpose(0, 2, 1).reshape(-1, height) @ rows.T).reshape(n, -1)

    down, right = np.gradient(grey, axis=(1, 2))
    size = np.hypot(down, right)
    # An edge counts towards a direction only if it is less than one step of angle from it.
    angle_step = 2 * np.pi / DIRECTIONS
    threshold = size * float(np.cos(angle_step))
    parts = []
    for angle in np.arange(DIRECTIONS) * angle_step:
        along = right * float(np.cos(angle)) + down * float(np.sin(angle))
        parts.append(pooled(np.maximum(along - threshold, 0)))
    edges = np.sqrt(np.concatenate(parts, axis=1))
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-12
    by_channel = [pooled(np.ascontiguousarray(images[..., c])) for c in range(channels)]
    colours = np.concatenate(by_channel, axis=1)
    return np.concatenate([edges, colours / np.float32(np.sqrt(colours.shape[1]))], axis=1)
