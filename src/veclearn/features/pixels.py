"""Images of any size and depth as rows of pixels."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from more_itertools import constrained_batches

from veclearn.data.arrays import Array, blocks, dense
from veclearn.data.images import pixels as px
from veclearn.data.images.picture import Picture
from veclearn.data.images.source import Images
from veclearn.data.open import open_images, open_rows
from veclearn.data.reading import Reading
from veclearn.data.source import CELLS_AT_ONCE, Chunk, Source
from veclearn.errors import InputError
from veclearn.features.base import Features
from veclearn.machine import Threads

DEFAULT_SIDE = 64
_SURVEYED = 256  # files
_IMAGES_AT_ONCE = 256  # few enough for a progress bar to move


class _Form(NamedTuple):
    size: tuple[int, ...]
    dtype: np.dtype
    channels: int


@dataclass
class PixelFeatures(Features):
    """Images are stretched to one size, with 1 for the white of 8-bit and 16-bit pixels."""

    kind = "images"

    shape: tuple[int, int, int]  # height, width, channels
    dtype: str
    layout: str  # of restored arrays: "hw", "hwc" or "chw"
    white: float  # of pixels that are not 8-bit or 16-bit

    def __post_init__(self) -> None:
        self.width, self.image_shape = math.prod(self.shape), self.shape

    @classmethod
    def fit(cls, images: Images, side: int | None, n_threads: int) -> Self:
        """Files take the median shape, with the longer side at most `side`. Arrays keep theirs."""
        if not images.is_batch:
            side = side or DEFAULT_SIDE
            forms = _survey(images, side, n_threads)
            dtype = _common_type(images, {np.dtype(form.dtype) for form in forms})
            size = _shrunk(np.median([form.size for form in forms], axis=0), side)
            channels = _usual_channels(forms)
            for form in forms:
                _remark_on_channels(images, form.channels, channels)
            layout = "hw" if channels == 1 else "hwc"
            return cls((*size, channels), dtype.name, layout, px.full_scale(dtype))
        frames = images.picture(0).colours
        size = _shrunk(np.array(frames.shape[1:3]), side or max(frames.shape[1:3]))
        white = px.full_scale(frames.dtype)
        if white == 1 and 2 < float(np.nanmax(frames[:1000])) <= 255:
            white = 255.0  # 8-bit pixels that were converted to another type
        return cls((*size, frames.shape[3]), frames.dtype.name, _layout(images, frames), white)

    def facts(self) -> dict[str, list[str]]:
        height, width, channels = self.shape
        colours = {1: "grey", 3: "colour"}.get(channels, f"{channels} channels")
        return {"images": [f"{width} x {height}", colours]}

    def open(self, data: Any, reading: Reading) -> Source:
        """An array of (height, width, 3) is one colour image, unless ours are 3 pixels wide."""
        is_one = isinstance(data, np.ndarray) and data.ndim == 3 and data.shape[2] in (3, 4)
        if is_one and data.shape[2] != self.shape[1]:
            return open_images(data, reading)
        return open_rows(data, reading)

    def chunks(self, source: Source, n_threads: int) -> Iterator[Chunk]:
        if isinstance(source, Images):
            parts = self._parts(source, n_threads)
            most = min(_IMAGES_AT_ONCE, 1 + CELLS_AT_ONCE // self.width)
            for some in constrained_batches(parts, most, strict=False):
                yield Chunk(some[0] if len(some) == 1 else np.concatenate(some))
        elif isinstance(source, Array) and source.values.shape[1] == self.width:
            for block in blocks(source.values, source.name):
                yield Chunk(self._rows(Picture(dense(block).reshape(-1, *self.shape))))
        else:
            raise InputError(
                f"{source.name} is {source.noun}, but the model was fitted on images. "
                "Give image files, or an array with an image in each row."
            )

    def _parts(self, images: Images, n_threads: int) -> Iterator[np.ndarray]:
        def work(picture: Picture) -> tuple[np.ndarray, int | None]:
            return self._rows(picture), picture.colours.shape[3] if picture.format else None

        for rows, channels in images.each(work, max(self.shape), n_threads):
            if channels:
                _remark_on_channels(images, channels, self.shape[2])
            yield rows

    def _rows(self, picture: Picture) -> np.ndarray:
        height, width, channels = self.shape
        frames, given = picture.frames, picture.frames.shape[3]
        # An array cannot say that a channel is opacity, but a model of grey or colour images has
        # no other use for one more.
        seems_alpha = not picture.has_bands and given in (2, 4) and channels in (1, 3)
        alpha = given != channels and (picture.alpha or seems_alpha)
        if picture.has_bands and channels == 3 and picture.colours.shape[3] > 3:
            frames = frames[..., [0, 1, 2, -1] if alpha else [0, 1, 2]]
        values = px.flattened(frames, channels, self._white_of(frames), alpha)
        if values.shape[1:3] != (height, width):
            values = np.stack([px.resized(image, height, width) for image in values])
        return values.reshape(len(values), -1)

    def _white_of(self, frames: np.ndarray) -> float | np.ndarray:
        if px.full_scale(frames.dtype) > 1 or frames.dtype.kind == "b":
            return px.full_scale(frames.dtype)
        if frames.dtype.name == self.dtype:
            return self.white
        # Floats run either from 0 to 1 or over the model's own range.
        return np.where(np.nanmax(frames, axis=(1, 2, 3), keepdims=True) > 2, self.white, 1)

    def is_bounded(self, sample: np.ndarray) -> bool:
        return self.dtype in ("uint8", "uint16", "bool") or super().is_bounded(sample)

    def decode_images(self, values: np.ndarray) -> np.ndarray:
        return px.to_type(values.reshape(-1, *self.shape) * np.float32(self.white), self.dtype)

    def decode(self, values: np.ndarray) -> np.ndarray:
        images = self.decode_images(values)
        layouts = {"hw": images[..., 0], "hwc": images, "chw": images.transpose(0, 3, 1, 2)}
        return layouts[self.layout]

    def to_meta(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "dtype": self.dtype,
            "layout": self.layout,
            "white": self.white,
        }

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        height, width, channels = meta["shape"]
        return cls((height, width, channels), meta["dtype"], meta["layout"], meta["white"])


def _common_type(images: Images, types: set[np.dtype]) -> np.dtype:
    """Where only some images have a type that says what white is, the others follow those."""
    with_white = {dtype for dtype in types if px.full_scale(dtype) > 1}
    common = np.result_type(*(with_white or types))
    if with_white and (others := sorted(t.name for t in types - with_white if t.kind != "b")):
        images.remarks.append(
            f"Images of type {', '.join(others)} do not say what white is. It is taken as "
            f"{px.full_scale(common):,.0f}, as in the others, or as 1 if no value is above 2."
        )
    return common


def _survey(images: Images, side: int, n_threads: int) -> list[_Form]:
    def form_of(number: int) -> _Form:
        frames = images.picture(number, side).colours
        saved_as_colour = frames.shape[3] == 3 and (frames[..., :2] == frames[..., 1:]).all()
        return _Form(frames.shape[1:3], frames.dtype, 1 if saved_as_colour else frames.shape[3])

    sample = np.random.default_rng(0).permutation(len(images.stacks))[:_SURVEYED]
    with Threads(n_threads) as threads:
        return list(threads.map(form_of, sample))


def _usual_channels(forms: list[_Form]) -> int:
    """Grey images fit any number of channels, so the others decide."""
    counts = Counter(form.channels for form in forms if form.channels > 1)
    return max(counts, key=lambda channels: (counts[channels], channels), default=1)


def _remark_on_channels(images: Images, given: int, wanted: int) -> None:
    if given in (1, wanted) or (given, wanted) == (3, 1):
        return
    used = "their first three are" if given > wanted == 3 else "their mean is"
    remark = f"Some images have {given} channels and the model has {wanted}, so {used} used."
    if remark not in images.remarks:
        images.remarks.append(remark)


def _shrunk(size: np.ndarray, side: int) -> tuple[int, int]:
    height, width = np.maximum(np.rint(size * min(1, side / size.max())), 1)
    return int(height), int(width)


def _layout(images: Images, frames: np.ndarray) -> str:
    if images.array is None or images.array.ndim == 3:
        return "hw" if frames.shape[3] == 1 else "hwc"
    return "hwc" if images.array.shape == frames.shape else "chw"
