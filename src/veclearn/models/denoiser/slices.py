"""Frames of a stack that show nearly the same thing, and so help to clean each other.

Frames are (height, width, channels).
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from veclearn.models.denoiser.survey import mostly, spread

SLICES = 5  # that the network sees: a frame, and two on each side
SHORTEST = 32  # pixels a side
BIN = 4  # pixels a side, at least, that are averaged so that the scene outweighs the noise
MOST_BINS = 64  # along a side
ALIKE = 0.5  # the correlation of two frames' edges: halfway from unrelated ones to copies
OWN_NOISE = 0.75  # the share of a frame's noise that must be absent from the next
BLOCK = 16  # the side over which noise is compared
EXAMINED = 8  # pairs of frames


def apart(count: int) -> list[range]:
    """The runs of frames that have nothing to do with each other."""
    return [range(i, i + 1) for i in range(count)]


def runs(frames: Sequence[np.ndarray] | np.ndarray) -> list[range]:
    """For each frame, the unbroken run of like frames that it belongs to."""
    if len(frames) < 2 or min(frames[0].shape[:2]) < SHORTEST:
        return apart(len(frames))
    likeness = (a @ b for a, b in pairwise(map(_edges, frames)))
    cuts = [0, *(i + 1 for i, alike in enumerate(likeness) if alike < ALIKE), len(frames)]
    return [run for start, stop in pairwise(cuts) for run in [range(start, stop)] * (stop - start)]


def window(frame: int, run: range, slices: int) -> list[int]:
    """A frame, then its neighbours from the nearest, mirrored at the ends of its run.

    A frame that is alone stands in for them.
    """
    if len(run) == 1:
        return [frame] * slices
    found = [frame]
    for k in range(1, slices):
        step = (k + 1) // 2 * (-1) ** k
        places = (frame + step, frame - step, frame + 1, frame - 1)
        found.append(next(place for place in places if place in run))
    return found


def help_each_other(frames: Sequence[np.ndarray], frame_runs: list[range]) -> bool:
    """Whether most frames have a like neighbour, and its noise is not a copy of theirs."""
    if not mostly(len(run) > 1 for run in frame_runs):
        return False
    some = spread([i for i, run in enumerate(frame_runs) if i + 1 in run], EXAMINED)
    own = np.concatenate([_fine_powers(frames[i]) for i in some])
    change = np.concatenate([_fine_powers(frames[i + 1] - frames[i]) for i in some])
    ratios = change[own > 0] / own[own > 0]  # 2 where there is only noise, and it is independent
    return len(ratios) > 0 and bool(np.quantile(ratios, 0.75) > 2 * OWN_NOISE)


def _fine_powers(frame: np.ndarray) -> np.ndarray:
    """Each block's power in a checkerboard, by a mean of roots, in which edges count little."""
    checks = np.diff(np.diff(frame, axis=0), axis=1)
    return _binned(np.sqrt(np.abs(checks)), BLOCK).ravel() ** 4


def _binned(frame: np.ndarray, side: int) -> np.ndarray:
    height, width = frame.shape[0] // side, frame.shape[1] // side
    bins = frame[: height * side, : width * side].reshape(height, side, width, -1)
    return bins.mean(axis=(1, 3), dtype=float)


def _edges(frame: np.ndarray) -> np.ndarray:
    """The slopes of a coarse copy, as a unit vector."""
    coarse = _binned(frame, max(BIN, min(frame.shape[:2]) // MOST_BINS))
    slopes = np.nan_to_num(np.r_[np.diff(coarse, axis=0).ravel(), np.diff(coarse, axis=1).ravel()])
    return slopes / max(np.linalg.norm(slopes), 1e-30)
