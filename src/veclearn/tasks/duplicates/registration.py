"""Where one image lies in another. Many pairs are moved at once, as each alone is little work.

A box is a top, bottom, left and right, as shares of an image's sides.
"""

from functools import cache

import numpy as np

WHOLE = np.array([0.0, 1.0, 0.0, 1.0])
BLUR = 0.65  # samples; it hides how each image was resized
MOST_STEPS = 8
# A step's largest move, and one that is small enough to stop at, in samples.
LONGEST_STEP, LAST_STEP = 1.5, 0.03
FARTHEST = 0.65  # of a side, from the middle: a box that leaves the image so far is lost


def sampled(images: np.ndarray, boxes: np.ndarray, samples: int) -> np.ndarray:
    """A square of samples from each box. One box serves for all the images."""
    pixels = images.shape[-1]
    if boxes is WHOLE:
        down = across = _whole_weights(samples, pixels)
    else:
        weights = _weights(boxes[..., ::2], boxes[..., 1::2], samples, pixels)
        down, across = weights[..., 0, :, :], weights[..., 1, :, :]
    return down @ images @ across.mT


def _weights(starts: np.ndarray, stops: np.ndarray, samples: int, pixels: int) -> np.ndarray:
    """(..., samples, pixels): a Gaussian around each of some even steps along a part of a side."""
    steps = (stops - starts)[..., None] / samples
    centres = starts[..., None] + steps * (np.arange(samples) + 0.5)
    scales = 0.5**0.5 / np.maximum(BLUR * steps, 0.4 / pixels)
    places = (scales * (np.arange(pixels) + 0.5) / pixels).astype(np.float32)
    weights = places[..., None, :] - (scales * centres).astype(np.float32)[..., None]
    np.square(weights, out=weights)
    np.minimum(weights, 30, out=weights)  # as numbers near zero would slow the products
    np.exp(np.negative(weights, out=weights), out=weights)
    weights *= 1 / (weights @ np.ones((pixels, 1), np.float32))
    return weights


@cache
def _whole_weights(samples: int, pixels: int) -> np.ndarray:
    return _weights(np.array(0.0), np.array(1.0), samples, pixels)


def aligned(
    wholes: np.ndarray, parts: np.ndarray, boxes: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that fit best, by Gauss-Newton steps (Lucas and Kanade), and their correlations.

    The images are compared at `side` samples a side.
    """
    targets = sampled(parts, WHOLE, side)
    spreads = targets.std(axis=(1, 2))
    tones = targets - targets.mean(axis=(1, 2), keepdims=True)
    tones /= spreads[:, None, None] + 1e-6
    solvers = _solvers(targets, tones)
    tones = tones.reshape(len(tones), -1)
    at_rest = (solvers @ targets.reshape(*tones.shape, 1))[..., 0]
    boxes, fits, moving = boxes.copy(), np.empty(len(boxes)), np.arange(len(boxes))
    for _ in range(MOST_STEPS):
        seen = sampled(wholes[moving], boxes[moving], side).reshape(len(moving), -1)
        seen -= seen.mean(axis=1, keepdims=True)
        seen *= 1 / (np.sqrt(np.vecdot(seen, seen))[:, None] / side + 1e-6)
        fits[moving] = np.vecdot(seen, tones[moving]) / side**2
        seen *= spreads[moving, None]
        shifts = (solvers[moving] @ seen[..., None])[..., 0] - at_rest[moving]
        shifts = shifts.clip(-LONGEST_STEP, LONGEST_STEP)
        sizes = boxes[moving, 1::2] - boxes[moving, ::2]
        boxes[moving] -= shifts * sizes.repeat(2, axis=1) / side
        is_inside = np.abs(boxes[moving] - 0.5).max(axis=1) <= FARTHEST
        moving = moving[is_inside & (np.abs(shifts).max(axis=1) >= LAST_STEP)]
        if not len(moving):
            break
    return boxes, fits


def _solvers(targets: np.ndarray, tones: np.ndarray) -> np.ndarray:
    """(pairs, 4, samples): the shifts of a box's edges that explain a change in its samples.

    A change of tone may explain some of it too.
    """
    count, side, _ = targets.shape
    along = ((np.arange(side) + 0.5) / side).astype(np.float32)
    down, across = np.gradient(targets, axis=(1, 2))
    moves = down * (1 - along[:, None]), down * along[:, None], across * (1 - along), across * along
    terms = np.stack([*moves, tones, tones**2, np.ones_like(tones)], axis=1, dtype=float)
    terms = terms.reshape(count, 7, -1)
    return np.linalg.inv(terms @ terms.mT + 1e-6 * np.eye(7))[:, :4] @ terms
