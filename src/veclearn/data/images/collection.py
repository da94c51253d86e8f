"""Images at their own sizes, from files or arrays, as the denoiser takes them."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from veclearn.atomic import split_member
from veclearn.data import array_files, files
from veclearn.data.images import pixels as px
from veclearn.data.images.files import SUFFIXES, read_picture
from veclearn.data.images.source import Images, folders_of
from veclearn.data.source import Source
from veclearn.errors import InputError

DIM = 1 / 8  # images whose brightest pixel is below this share of white have their own range


def as_frames(array: np.ndarray, name: str = "The array") -> np.ndarray:
    """A view as (frames, height, width, channels). (h, w, 3 or 4) is one colour image."""
    if array.dtype.kind not in "biuf" or not 2 <= array.ndim <= 4 or not array.size:
        raise InputError(
            f"{name} has shape {array.shape} and type {array.dtype}. "
            "Give an image, or images along the first axis."
        )
    if array.ndim == 2:
        return array[None, :, :, None]
    return (
        array[None] if array.ndim == 3 and array.shape[2] in (1, 3, 4) else px.channels_last(array)
    )


def colour_part(frames: np.ndarray) -> np.ndarray:
    return frames[..., :-1] if px.has_alpha(frames) else frames


class Collection(Source):
    """Named stacks of frames: one for each file or array."""

    noun = "images"

    def __init__(self, data: Any) -> None:
        self.name = "The images"
        self.beside: dict[str, np.ndarray] = {}
        self.stacks: list[Path | np.ndarray] = []
        self.names: list[str] = []
        listed = list(data) if isinstance(data, list | tuple) else [data]
        if listed and all(map(files.is_path, listed)):
            self._add_files(listed)
        else:
            self.stacks = [as_frames(np.asarray(array)) for array in listed]
            self.names = [str(i) for i in range(len(listed))]
        if not self.stacks:
            raise InputError("No images were given. Give a folder, a file or an array.")

    def _add_files(self, listed: list[Any]) -> None:
        self.name, pictures = ", ".join(map(str, listed[:3])), []
        for path, member in map(split_member, listed):
            if not Path(path).exists():
                raise InputError(f"Cannot read {path}: no such file or folder. Check the path.")
            if array_files.is_array_file(path):
                array, self.beside = array_files.read_array(path, member)
                self.stacks.append(as_frames(np.asarray(array), str(path)))
                self.names.append(Path(path).name)
            elif Path(path).is_dir() or Path(path).suffix.lower() in SUFFIXES:
                pictures.append(path)
            else:
                raise InputError(
                    f"{path} is not an image, a folder or an array file. "
                    "A denoiser takes only those."
                )
        if pictures:
            images = Images(pictures)
            self.stacks, self.names = [*self.stacks, *images.paths], self.names + images.items
            self.remarks, self.paths = images.remarks, images.paths

    @classmethod
    def of(cls, data: Any) -> "Collection":
        return data if isinstance(data, Collection) else cls(data)

    def details(self) -> pl.DataFrame:
        if len(self.stacks) == 1:
            return pl.DataFrame(self.beside)
        return folders_of(self.names)

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        frames = functools.lru_cache(1)(self.frames)
        stacks = np.searchsorted(self._starts, rows, "right") - 1
        found = {
            row: px.preview(frames(number)[row - self._starts[number]], size)
            for number, row in sorted(zip(stacks.tolist(), rows.tolist(), strict=True))
        }
        return [found[row] for row in rows.tolist()]

    @functools.cached_property
    def _starts(self) -> np.ndarray:
        """The number of each stack's first frame."""
        return np.cumsum([0, *(len(self.frames(number)) for number in range(len(self.stacks) - 1))])

    def frames(self, number: int) -> np.ndarray:
        stack = self.stacks[number]
        return read_picture(stack).upright() if isinstance(stack, Path) else stack

    def paired(
        self, targets: "Collection | None"
    ) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Each stack's colour channels, with those of the target that has its name."""
        partners = self._partners(targets) if targets else []
        for number, name in enumerate(self.names):
            frames = colour_part(self.frames(number))
            wanted = colour_part(targets.frames(partners[number])) if targets else None
            if wanted is not None and wanted.shape != frames.shape:
                raise InputError(
                    f"{name} has {frames.shape} frames, rows, columns and channels, but its "
                    f"target has {wanted.shape}. Give targets of the same size."
                )
            yield frames, wanted

    def _partners(self, targets: "Collection") -> list[int]:
        if len(self.names) == len(targets.names) and (
            len(self.names) == 1 or not isinstance(targets.stacks[0], Path)
        ):
            return list(range(len(self.names)))
        places: dict[str, int] = {}
        for key in (lambda n: n.lower().rpartition(".")[0], str):  # an exact name wins
            places |= {key(name): i for i, name in enumerate(targets.names)}
        found = [
            places.get(name, places.get(name.lower().rpartition(".")[0], -1)) for name in self.names
        ]
        if -1 in found:
            raise InputError(
                f"{targets.name} has no image named like {self.names[found.index(-1)]}. "
                "Give each image a target with its name."
            )
        return found


@dataclass(frozen=True)
class Range:
    """The values of black and white, which noise levels are measured against."""

    low: float
    high: float

    @classmethod
    def of(cls, stacks: list[np.ndarray]) -> "Range":
        """The type's whole range, or the data's own for dim and float images."""
        samples = np.concatenate(
            [stack.flat[:: 1 + stack.size // 2**20] for stack in stacks]
        ).astype(float)
        samples = samples[np.isfinite(samples)]
        white = px.full_scale(stacks[0].dtype)
        if not len(samples) or (white > 1 and samples.max() >= DIM * white):
            return cls(0.0, white)
        low, high = np.quantile(samples, [1e-5, 1 - 1e-5], method="nearest")
        return cls(float(low), float(high if high > low else low + 1))

    def to_unit(self, pixels: np.ndarray) -> np.ndarray:
        return ((pixels - np.float64(self.low)) / (self.high - self.low)).astype(np.float32)

    def from_unit(self, values: np.ndarray) -> np.ndarray:
        return values * np.float64(self.high - self.low) + self.low
