"""Which of a TIFF's pages are frames, which are channels, and which belong together."""

import itertools
import json
import logging
import math
import struct
from dataclasses import dataclass
from typing import Any

import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from veclearn.data.images.picture import MOST_PIXELS, MOST_STACK_BYTES, ORIENTATION, Part, too_large
from veclearn.paths import PathLike

# Without a handler, Python would print what tifffile logs, on top of our own one-line error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Axes:
    """The shape of an array as a file stores it, with tifffile's letter for each axis."""

    shape: tuple[int, ...]
    letters: str

    @classmethod
    def of(cls, member: Any) -> "Axes":
        """`member` is a page or a series."""
        return cls(tuple(member.shape), member.axes)

    @property
    def of_frame(self) -> list[int]:
        """The places of the rows, the columns and any channels. Other axes number the frames."""
        channels = "S" if "S" in self.letters else "C"
        return [self.letters.index(axis) for axis in ("Y", "X", channels) if axis in self.letters]

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        height, width, *channels = (self.shape[place] for place in self.of_frame)
        return height, width, math.prod(channels)

    @property
    def count(self) -> int:
        return math.prod(self.shape) // math.prod(self.frame_shape)

    @property
    def order(self) -> list[int]:
        """The transposition that puts a frame's own axes last."""
        others = [place for place in range(len(self.shape)) if place not in self.of_frame]
        return others + self.of_frame


def open_tiff(path: PathLike) -> tifffile.TiffFile:
    # An OME-TIFF can take planes from other files, each of which is read in its own turn.
    return tifffile.TiffFile(path, _multifile=False)


def find_parts(path: PathLike) -> list[Part]:
    with open_tiff(path) as file:
        _require_whole(file)
        by_series = _is_described(file)
        members = members_of(file, by_series, range(len(file.series if by_series else file.pages)))
        has_full_page = not all(_is_auxiliary(member.keyframe) for member in members)
        parts: list[Part] = []
        for _, alike in itertools.groupby(members, _form):
            run = list(alike)
            height, width, _ = Axes.of(run[0]).frame_shape
            if height * width > MOST_PIXELS or sum(m.nbytes for m in run) > MOST_STACK_BYTES:
                raise too_large(path)
            start = parts[-1].members.stop if parts else 0
            count = sum(Axes.of(member).count for member in run)
            is_item = not (has_full_page and _is_auxiliary(run[0].keyframe))
            parts.append(Part(count, range(start, start + len(run)), by_series, is_item))
        return parts


def members_of(file: Any, by_series: bool, numbers: range) -> list[Any]:
    return [file.series[i] if by_series else file.pages.get(i).aspage() for i in numbers]


def _require_whole(file: Any) -> None:
    """tifffile stops without an error where the chain of pages breaks."""
    if not len(file.pages):
        raise ValueError("it has no pages, so it may be cut short")
    file.filehandle.seek(file.pages.next_page_offset)
    link = file.filehandle.read(file.tiff.offsetsize)
    is_there = len(link) == file.tiff.offsetsize
    if not is_there or struct.unpack(file.tiff.offsetformat, link)[0] >= file.filehandle.size:
        raise ValueError(f"it is cut short after page {len(file.pages)}")


def _is_described(file: Any) -> bool:
    """Whether the file's own description gives the axes of all its pages, in their order.

    Without one, tifffile sorts pages by their size, and takes those that halve for a pyramid.
    """
    if all(is_lone_array(file.pages.get(i).aspage()) for i in range(len(file.pages))):
        return False  # a page is found at once, but a series only by reading all the others
    numbers = []
    for series in file.series:
        if series.kind in ("generic", "uniform") or needs_conversion(series.keyframe):
            return False
        if not {"Y", "X"} <= set(series.axes):
            return False
        numbers += [None if page is None else page.index for page in series]
    return numbers == list(range(len(file.pages)))


def is_lone_array(page: Any) -> bool:
    """Whether tifffile wrote this page by itself, and recorded nothing but its shape."""
    return bool(page.shaped_description == json.dumps({"shape": list(page.shape)}))


def needs_conversion(page: Any) -> bool:
    """Whether its samples are not simply the brightness of each channel."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return bool(page.compression != COMPRESSION.JPEG)  # whose decoder gives RGB
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return bool(page.samplesperpixel - len(page.extrasamples) == 4)
    if page.photometric == PHOTOMETRIC.PALETTE and page.samplesperpixel > 1:
        return True
    few_bits = isinstance(page.bitspersample, int) and page.bitspersample < 8
    return bool(few_bits or page.photometric == PHOTOMETRIC.CIELAB)


def _is_auxiliary(page: Any) -> bool:
    return bool(page.is_reduced or page.is_mask)


def _form(member: Any) -> tuple[Any, ...]:
    page = member.keyframe
    return (
        Axes.of(member).frame_shape,
        member.dtype,
        page.bitspersample,
        page.photometric,
        tuple(page.extrasamples),
        page.is_reduced,
        page.is_mask,
        page.tags.valueof(ORIENTATION, 1),
        None if page.colormap is None else page.colormap.tobytes(),
    )
