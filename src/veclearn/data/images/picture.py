"""Frames of one size from a file or an array, with what is needed to show them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import ExifTags

from veclearn.errors import InputError, option
from veclearn.paths import PathLike

MOST_PIXELS = 175_000_000  # in one frame
MOST_STACK_BYTES = 2**33
DEEP_COLOUR = "its colour depth beyond 8 bits"  # as what is unread
ORIENTATION = ExifTags.Base.Orientation


@dataclass(frozen=True)
class Part:
    """Where a file keeps frames of one size and kind that follow each other."""

    count: int = 1  # of frames
    members: range = range(1)  # the numbers of its pages, or of a TIFF's series
    by_series: bool = False
    is_item: bool = True  # a TIFF's thumbnails, overviews and masks are not


@dataclass(frozen=True)
class Animation:
    durations: list[float]  # of each frame, in milliseconds
    plays: int  # 0 is for ever
    has_poster: bool = False  # the first frame is shown only where a PNG cannot be animated


@dataclass
class Picture:
    frames: np.ndarray  # (frames, height, width, channels), not turned; larger is brighter
    alpha: bool = False  # whether the last channel is opacity, which only a file can say
    orientation: int = 1  # as in EXIF
    # icc_profile, exif and dpi, as Pillow names them.
    tags: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)  # which only its own format can hold
    # A TIFF's axes, and the blocks that say how to store the frames as they were.
    tiff: dict[str, Any] = field(default_factory=dict)
    format: str | None = None  # of its file, by Pillow's name
    has_bands: bool = False  # its file has channels that are neither grey, RGB nor opacity
    is_calibrated: bool = False  # by such as OME or GeoTIFF, which only a TIFF can hold
    is_mask: bool = False  # it says where another page has data
    no_data: float | None = None  # the value of pixels that were not measured
    colour_table: np.ndarray | None = None  # (values, 3): the false colours of measured values
    animation: Animation | None = None
    # What else its file holds, which cannot be written back.
    unread: set[str] = field(default_factory=set)

    @property
    def colours(self) -> np.ndarray:
        """A view of the frames without their opacity."""
        return self.frames[..., :-1] if self.alpha else self.frames

    def coloured(self) -> "Picture":
        """With any colour table applied, as a viewer shows it."""
        if self.colour_table is None:
            return self
        return replace(self, frames=self.colour_table[self.frames[..., 0]], colour_table=None)

    def upright(self) -> "Picture":
        if self.orientation == 1:
            return self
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
        f"{MOST_STACK_BYTES // 2**30} GB for a stack. "
        f"Cut it into smaller images, or leave it out with {option('skip_broken')}."
    )
