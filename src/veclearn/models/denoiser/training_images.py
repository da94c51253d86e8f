"""The images that a denoiser learns from: in memory, from 0 to 1, all grey or all in colour."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veclearn.data.images.pairs import paired
from veclearn.data.images.pixels import Range
from veclearn.data.images.source import Images

MOST_VALUES = 2**27  # held in memory; larger sets are cropped
USUAL_CROP, SMALLEST_CROP = 256, 64  # pixels a side; a stack loses frames before it goes below


@dataclass(frozen=True)
class Stack:
    """Frames that follow each other in a file or an array, as (n, height, width, channels)."""

    frames: np.ndarray
    targets: np.ndarray | None

    def part(self, frames: np.ndarray, channels: slice) -> "Stack":
        kept = slice(None) if frames.all() else frames  # a view, where it can be
        targets = None if self.targets is None else self.targets[kept, ..., channels]
        return Stack(self.frames[kept, ..., channels], targets)


def load_stacks(images: Images, targets: Images | None, note: Callable[[str], None]) -> list[Stack]:
    """The colour images if most are in colour, and otherwise every plane as a grey image."""
    stacks = _in_unit_range(_cropped(images, targets))
    in_colour = [_are_colour(stack.frames) for stack in stacks]
    colour, count = sum(map(np.count_nonzero, in_colour)), sum(map(len, in_colour))
    if 2 * colour > count:
        if colour < count:
            note(f"Left out {count - colour} grey image(s), as most are in colour.")
        pairs = zip(stacks, in_colour, strict=True)
        return [stack.part(kept, slice(3)) for stack, kept in pairs if kept.any()]
    return [
        stack.part(kept, slice(channel, channel + 1))
        for stack in stacks
        for channel in range(stack.frames.shape[3])
        if (kept := _are_distinct(stack.frames, channel)).any()
    ]


def _cropped(images: Images, targets: Images | None) -> list[Stack]:
    rng = np.random.default_rng(0)
    room = MOST_VALUES // len(images.stacks) // (2 if targets else 1)
    stacks = []
    for frames, wanted in paired(images, targets):
        n, height, width, channels = frames.shape
        crop = min(height, USUAL_CROP) * min(width, USUAL_CROP) * channels
        chosen = np.sort(rng.permutation(n)[: max(1, room // crop)])
        shrink = min(1.0, (room / (len(chosen) * height * width * channels)) ** 0.5)
        h, w = (min(side, max(SMALLEST_CROP, int(side * shrink))) for side in (height, width))
        top, left = rng.integers(height - h + 1), rng.integers(width - w + 1)
        place = np.s_[chosen, top : top + h, left : left + w]
        stacks.append(Stack(frames[place], None if wanted is None else wanted[place]))
    return stacks


def _in_unit_range(stacks: list[Stack]) -> list[Stack]:
    """Arrays of one type share a range. What is not a number becomes its stack's median."""
    arrays = [s.frames for s in stacks] + [s.targets for s in stacks if s.targets is not None]
    ranges = {
        kind: Range.of([array for array in arrays if array.dtype == kind])
        for kind in {array.dtype for array in arrays}
    }

    def unit(array: np.ndarray) -> np.ndarray:
        values = ranges[array.dtype].to_unit(array)
        known = np.isfinite(values)
        if not known.all():
            values[~known] = np.median(values[known]) if known.any() else 0
        return values

    return [Stack(unit(s.frames), None if s.targets is None else unit(s.targets)) for s in stacks]


def _are_colour(frames: np.ndarray) -> np.ndarray:
    if frames.shape[3] < 3:
        return np.zeros(len(frames), bool)
    return np.asarray((frames[..., :2] != frames[..., 1:3]).any(axis=(1, 2, 3)))


def _are_distinct(frames: np.ndarray, channel: int) -> np.ndarray:
    """The first channel is, and any other that is neither a copy of it nor constant."""
    if channel == 0:
        return np.ones(len(frames), bool)
    planes = frames[..., channel]
    return (np.ptp(planes, axis=(1, 2)) > 0) & (planes != frames[..., 0]).any(axis=(1, 2))
