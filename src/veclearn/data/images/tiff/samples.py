"""Between a TIFF's samples and channels in which larger is brighter and opacity comes last."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from veclearn.data.images import pixels as px


@dataclass(frozen=True)
class Samples:
    """How a page means its samples. The defaults are those of a plain grey or RGB image."""

    alpha: int | None = None  # the place of opacity among them
    is_premultiplied: bool = False
    black: int | None = None  # its value, where white is zero

    @classmethod
    def of(cls, page: Any) -> Self:
        black = None
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            black = {"u": 2**page.bitspersample - 1, "i": -1}.get(page.dtype.kind, 1)
        first_extra = page.samplesperpixel - len(page.extrasamples)
        for place, extra in enumerate(page.extrasamples, first_extra):
            if place > 0 and extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
                return cls(place, extra == EXTRASAMPLE.ASSOCALPHA, black)
        return cls(black=black)

    def to_channels(self, frames: np.ndarray) -> np.ndarray:
        if self.alpha is not None:
            frames = frames[..., self._order(frames)]
        if self.is_premultiplied:
            opacity = _opacity(frames)
            colours = frames[..., :-1] / np.where(opacity > 0, opacity, 1)
            frames[..., :-1] = px.to_type(colours, frames.dtype)
        return self._inverted(frames)

    def from_channels(self, frames: np.ndarray) -> np.ndarray:
        frames = self._inverted(frames)
        if self.is_premultiplied:
            colours = px.to_type(frames[..., :-1] * _opacity(frames), frames.dtype)
            frames = np.concatenate([colours, frames[..., -1:]], axis=3)
        return frames if self.alpha is None else frames[..., np.argsort(self._order(frames))]

    def _order(self, frames: np.ndarray) -> list[int]:
        return sorted(range(frames.shape[3]), key=lambda place: place == self.alpha)

    def _inverted(self, frames: np.ndarray) -> np.ndarray:
        if self.black is None:
            return frames
        # Cleaning can overshoot a black of 12 bits, and the difference would wrap round.
        within = np.minimum(frames, self.black) if frames.dtype.kind == "u" else frames
        inverted = self.black - within
        if self.alpha is not None:
            inverted[..., -1] = frames[..., -1]
        return inverted


def _opacity(frames: np.ndarray) -> np.ndarray:
    return frames[..., -1:] / np.float32(px.full_scale(frames.dtype))
