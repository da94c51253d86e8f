"""One file's or one array's pixels, with what is needed to show them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import ExifTags

from veclearn.errors import InputError
from veclearn.paths import PathLike

MOST_PIXELS = 175_000_000  # in one frame
MOST_STACK_BYTES = 2**33
ORIENTATION = ExifTags.Base.Orientation


@dataclass
class Picture:
    frames: np.ndarray  # (frames, height, width, channels), as they are stored
    alpha: bool = False  # whether the last channel is opacity, which only a file can say
    orientation: int = 1  # as in EXIF
    # icc_profile, exif and dpi, as Pillow names them.
    tags: dict[str, Any] = field(default_factory=dict)
    # A stack's shape and axes, and its calibration.
    tiff: dict[str, Any] = field(default_factory=dict)

    @property
    def colours(self) -> np.ndarray:
        """A view of the frames without their opacity."""
        return self.frames[..., :-1] if self.alpha else self.frames

    def upright(self) -> "Picture":
        frames = self.frames
        if self.orientation in (5, 6, 7, 8):
            frames = frames.transpose(0, 2, 1, 3)
        if self.orientation in (3, 4, 7, 8):
            frames = frames[:, ::-1]
        if self.orientation in (2, 3, 6, 7):
            frames = frames[:, :, ::-1]
        return replace(self, frames=frames, orientation=1)


def too_large(path: PathLike) -> InputError:
    return InputError(
        f"{path} declares a size past the limit of {MOST_PIXELS // 10**6} megapixels, or "
        f"{MOST_STACK_BYTES // 2**30} GB for a stack. Cut it into smaller images."
    )


def several_pages(path: PathLike, count: int) -> InputError:
    return InputError(
        f"{path} has {count} pages or frames, which are read together only in a grey or RGB TIFF "
        "with pages of one size. Save each as a file of its own."
    )
