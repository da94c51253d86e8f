"""Images of any size and depth as rows of pixels."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from veclearn.data.arrays import Array, dense
from veclearn.data.images import pixels as px
from veclearn.data.images.files import read_picture
from veclearn.data.images.source import Images
from veclearn.data.source import CELLS_AT_ONCE, Chunk, Features, Source
from veclearn.errors import InputError
from veclearn.machine import Threads, thread_count

DEFAULT_SIDE = 64
_SURVEYED = 256


@dataclass
class PixelFeatures(Features):
    """Images are stretched to one size, with 1 for the white of 8-bit and 16-bit pixels."""

    kind = "images"

    shape: list[int]  # height, width, channels
    dtype: str
    layout: str  # of restored arrays: "hw", "hwc" or "chw"
    white: float  # of pixels that are not 8-bit or 16-bit

    def __post_init__(self) -> None:
        self.width = int(np.prod(self.shape))

    @classmethod
    def fit(cls, source: Images | Array, side: int | None) -> Self:
        """Files take the median shape, with the longer side at most `side`. Arrays keep theirs."""
        if isinstance(source, Array):
            images = px.channels_last(source.values)
            shapes, dtype = np.array([images.shape[1:]]), images.dtype
            layout = (
                "hw" if source.values.ndim == 3 else "hwc" if images is source.values else "chw"
            )
            colour, side = images.shape[3] > 2, side or max(images.shape[1:3])
        else:
            side = side or DEFAULT_SIDE

            def survey(path: Path) -> tuple[tuple[int, ...], np.dtype, bool]:
                image = _one_frame(path, side)
                return (
                    image.shape,
                    image.dtype,
                    image.shape[2] > 2 and bool((image[..., :2] != image[..., 1:3]).any()),
                )

            with Threads(thread_count(None)) as threads:
                sample = np.random.default_rng(0).permutation(len(source.paths))[:_SURVEYED]
                found, dtypes, colours = zip(
                    *threads.map(survey, (source.paths[i] for i in sample)), strict=True
                )
            shapes = np.array(found)
            dtype = np.result_type(*set(dtypes))
            colour = any(colours)
            layout = "hwc" if colour else "hw"
        size = np.median(shapes[:, :2], axis=0)
        height, width = (
            np.maximum(np.rint(size * min(1, side / size.max())), 1).astype(int).tolist()
        )
        white = px.full_scale(dtype)
        if white == 1 and isinstance(source, Array) and 2 < float(np.nanmax(images[:1000])) <= 255:
            white = 255.0  # 8-bit pixels that were converted to another type
        return cls([height, width, 3 if colour else 1], dtype.name, layout, white)

    def summary(self) -> list[str]:
        height, width, channels = self.shape
        return [f"Images: {width} x {height}, {'colour' if channels == 3 else 'grey'}"]

    def _values(self, images: np.ndarray) -> np.ndarray:
        height, width, channels = self.shape
        white = px.full_scale(images.dtype)
        if white == 1 and images.dtype.name == self.dtype:
            white = self.white
        elif white == 1 and images.dtype.kind != "b":
            white = np.where(np.nanmax(images, axis=(1, 2, 3), keepdims=True) > 2, self.white, 1)  # type: ignore[assignment]
        values = px.flattened(images, channels, white)
        if values.shape[1:3] != (height, width):
            values = np.stack([px.resized(image, height, width) for image in values])
        return values.reshape(len(values), -1)

    def chunks(self, source: Source) -> Iterator[Chunk]:
        if isinstance(source, Images):
            step = min(256, 1 + CELLS_AT_ONCE // self.width)
            with Threads(thread_count(None)) as threads:
                rows = threads.map(
                    self._from_files,
                    (source.paths[i : i + 16] for i in range(0, len(source.paths), 16)),
                )
                images = itertools.chain.from_iterable(rows)
                for start in range(0, len(source.paths), step):
                    values = np.stack(list(itertools.islice(images, step)))
                    yield Chunk(values, pl.Series(source.items[start : start + step]))
        elif isinstance(source, Array) and (
            source.values.ndim > 2 or source.values.shape[1] == self.width
        ):
            for block in map(dense, source.blocks()):
                yield Chunk(
                    self._values(
                        px.channels_last(block)
                        if block.ndim > 2
                        else block.reshape(-1, *self.shape)
                    )
                )
        else:
            raise InputError(
                f"{source.name} is {source.noun}, but the model was fitted on images. "
                "Give image files, or an array with an image in each row."
            )

    def _from_files(self, paths: list[Path]) -> np.ndarray:
        return np.concatenate(
            [self._values(_one_frame(path, max(self.shape))[None]) for path in paths]
        )

    def images(self, values: np.ndarray) -> np.ndarray:
        """Rows as (images, height, width, channels) in the input's type."""
        return px.to_type(values.reshape(-1, *self.shape) * np.float32(self.white), self.dtype)

    def decode(self, values: np.ndarray) -> np.ndarray:
        images = self.images(values)
        layouts = {"hw": images[..., 0], "hwc": images, "chw": images.transpose(0, 3, 1, 2)}
        return layouts[self.layout]

    def to_meta(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("shape", "dtype", "layout", "white")}


def _one_frame(path: Path, at_least: int) -> np.ndarray:
    frames = read_picture(path, at_least).upright()
    if len(frames) > 1:
        raise InputError(
            f"{path} is a stack of {len(frames)} images. "
            "Give it alone as the input, or save each image to a file."
        )
    return frames[0]
