"""Applying a trained denoiser to pixels of any size, depth and colour."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

from veclearn.data.images import pixels as px
from veclearn.models.denoiser import slices
from veclearn.models.denoiser.defects import Defects
from veclearn.models.denoiser.guard import WINDOW, Guard, Learned
from veclearn.models.denoiser.tiles import Window, tiles

PIXELS_AT_ONCE = 2**18  # of small frames

_thread_pools = functools.cache(ThreadpoolController)


@dataclass(frozen=True)
class Cleaner:
    """Frames are (n, height, width, channels). The network's inputs have an axis of slices before
    the channels, with the frame itself first.
    """

    network: Callable[[np.ndarray], np.ndarray]
    channels: int
    slices: int
    reach: int
    multiple: int
    ignores_level: bool  # adding a constant to its input adds it to its result
    learned: Learned
    defects: Defects

    def in_place(self, frames: np.ndarray) -> float:
        """Returns the least share of a change that was applied.

        Red, green and blue are cleaned together, and any other channel alone, unless it is a mask:
        an array cannot say that a channel is opacity.
        """
        together = 3 if frames.shape[3] >= 3 else 1
        others = (frames[..., c : c + 1] for c in range(together, frames.shape[3]))
        noisy = [plane for plane in others if not _is_mask(plane[0])]
        return min(self._in_place(part) for part in [frames[..., :together], *noisy])

    def _in_place(self, frames: np.ndarray) -> float:
        least = 1.0
        # NumPy's idle BLAS threads spin, which would halve the network's speed.
        with _thread_pools().select(internal_api="openblas").limit(limits=1):
            for inputs, results in self._inputs(frames):
                guards = [Guard.of(frame, self.learned, self._change) for frame in inputs]
                self._tiled(inputs, guards, results)
                least = min(least, *(guard.share for guard in guards))
        return least

    def _inputs(self, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Inputs for a few frames at a time, and those frames."""
        if self.slices == 1 and not self.defects:
            step = max(1, PIXELS_AT_ONCE // (frames.shape[1] * frames.shape[2]))
            for start in range(0, len(frames), step):
                some = frames[start : start + step]
                yield some[:, :, :, None], some
            return
        # A frame is first asked for before it is overwritten, and kept while it is a neighbour.
        noisy = functools.lru_cache(2 * self.slices)(lambda k: self.defects.removed(frames[k]))
        runs = slices.runs(frames) if self.slices > 1 else slices.apart(len(frames))
        for i, run in enumerate(runs):
            window = [noisy(k) for k in slices.window(i, run, self.slices)]
            yield np.stack(window, axis=2)[None], frames[i : i + 1]

    def _tiled(self, inputs: np.ndarray, guards: list[Guard], results: np.ndarray) -> None:
        pending: list[tuple[Window, np.ndarray]] = []
        reach = self.reach + WINDOW // 2
        for read, keep, write in tiles(inputs.shape[1], inputs.shape[2], reach, self.multiple):
            # A row of tiles is written only once no later tile reads those pixels.
            while pending and pending[0][0][0].stop <= read[0].start:
                place, pixels = pending.pop(0)
                results[:, *place] = pixels
            tile = inputs[:, *read]
            images = tile[:, :, :, 0]
            cleaned = images + np.array([*map(Guard.allowed, guards, images, self._change(tile))])
            pending.append((write, px.to_type(cleaned[:, *keep], results.dtype)))
        for place, pixels in pending:
            results[:, *place] = pixels

    def _change(self, inputs: np.ndarray) -> np.ndarray:
        """What the network would add to these frames."""
        values = inputs.astype(float)
        known, each = np.isfinite(values), (1, 2, 3, 4)
        middle = values.sum(each, keepdims=True, where=known)
        middle /= np.maximum(known.sum(each, keepdims=True), 1)
        values = np.where(known, values, middle)
        if self.ignores_level:  # faint detail on a high level would be lost in float32
            values -= middle
        channels = values.shape[4]
        if channels > self.channels:
            cleaned = np.concatenate([self.network(values[..., c]) for c in range(channels)], 3)
        else:
            widened = values.repeat(self.channels // channels, axis=4)
            cleaned = self.network(widened.reshape(*values.shape[:3], -1))
            cleaned = cleaned.mean(axis=3, keepdims=True) if channels == 1 else cleaned
        return cleaned - values[:, :, :, 0]


def _is_mask(plane: np.ndarray) -> bool:
    """Flat nearly everywhere, and fully on in a good part: in areas, not in single photons."""
    if plane.shape[1] < 2:
        return False
    same, on = plane[:, 1:] == plane[:, :-1], plane[:, 1:] == plane.max()
    return bool(same.mean() > 0.8 and on.mean() > 0.01 and same[on].mean() > 0.5)
