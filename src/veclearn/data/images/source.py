"""Images as a source, from files, folders and arrays."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from veclearn.data import arrays, files, suffixes
from veclearn.data.array_files import read_array
from veclearn.data.images import pixels as px
from veclearn.data.images.files import count_frames, read_picture
from veclearn.data.images.picture import Picture
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.errors import InputError, listed
from veclearn.machine import Threads, thread_count
from veclearn.paths import PathLike, item_name, split_member

T = TypeVar("T")
_UNREAD = (".heic", ".heif", ".avif", ".gif", ".dng", ".cr2", ".nef", ".arw", ".jxl")
_FILES_AT_ONCE = 16  # for one thread, since a small file decodes faster than it is handed over


class Images(Source):
    """Stacks of frames, one stack for each file or array. Every frame is an item.

    It is named by its file's path inside its folder, with `#` and its number if the file has
    several. The frames of a stack that is given alone go by their numbers.
    """

    noun = "images"
    has_pictures = True

    def __init__(self, name: str, reading: Reading) -> None:
        super().__init__(name, reading)
        self.stacks: list[Path | np.ndarray] = []  # arrays are (frames, height, width, channels)
        self.stack_names: list[str] = []
        self.array: np.ndarray | None = None  # as it was given, if that is all there is
        self.beside: dict[str, np.ndarray] = {}  # its file's arrays with a value for each frame

    @classmethod
    def from_batch(
        cls, array: np.ndarray, name: str, reading: Reading, beside: dict[str, np.ndarray] | None
    ) -> Self:
        """An array with an image in each row."""
        images = cls(name, reading)
        images._add(px.channels_last(array), name)
        images.array, images.beside, images.is_decoded = array, beside or {}, False
        return images

    @classmethod
    def from_arrays(cls, given: Sequence[Any], reading: Reading) -> Self:
        """Each array is an image or a stack."""
        if not given:
            raise InputError("No images were given. Give a folder, a file or an array.")
        images = cls("The images", reading)
        for number, array in enumerate(given):
            images._add(px.as_frames(np.asarray(array)), str(number))
        return images

    @classmethod
    def from_files(cls, named: Sequence[PathLike], reading: Reading) -> Self:
        images = cls(listed(named, 3), reading)
        found: list[PathLike] = []
        for given, member in map(split_member, named):
            path = Path(given)
            if path.is_dir():
                for file in images._files_in(path):
                    images._add(
                        file, item_name(file.relative_to(path) if len(named) == 1 else file)
                    )
                    found.append(file)
                continue
            if suffixes.is_array_file(path):
                array, images.beside = read_array(path, member)
                images._add(px.as_frames(array, str(path)), path.name)
            elif path.suffix.lower() in suffixes.IMAGES:
                images._add(path, item_name(Path(path.name) if len(named) == 1 else path))
            else:
                raise InputError(
                    f"{path} is not an image, a folder or an array file. Give one of those."
                )
            found.append(f"{path}:{member}" if member else path)
        if not found:
            raise InputError(
                f"{images.name} holds no PNG, JPEG, TIFF, WebP or BMP images. "
                "Convert them, or name a table's file instead of its folder."
            )
        images.files = found
        return images

    def _add(self, stack: Path | np.ndarray, name: str) -> None:
        self.stacks.append(stack)
        self.stack_names.append(name)

    def _files_in(self, folder: Path) -> list[Path]:
        found, unread, drawn = [], [], []
        for file in files.visible_files(folder):
            ending = file.suffix.lower()
            if ending == ".png" and files.our_figure(file):
                drawn.append(file.name)
            elif ending in suffixes.IMAGES:
                found.append(file)
            elif ending in _UNREAD:
                unread.append(file.name)
        if unread:
            self.remarks.append(
                f"Skipped {len(unread):,} image(s) in other formats, such as {unread[0]}."
            )
        if drawn:
            self.remarks.append(f"Skipped what veclearn drew itself: {listed(drawn, 3)}.")
        return found

    @cached_property
    def sizes(self) -> list[int]:
        """The number of frames in each stack."""
        return [count_frames(s) if isinstance(s, Path) else len(s) for s in self.stacks]

    @property
    def has_image_files(self) -> bool:
        return any(isinstance(stack, Path) for stack in self.stacks)

    @property
    def is_batch(self) -> bool:
        """Whether the items are not files, but the frames of arrays or of one stack."""
        if not self.has_image_files:
            return True
        return len(self.stacks) == 1 and self.sizes[0] > 1 and not Path(self.name).is_dir()

    def count(self) -> int:
        return sum(self.sizes)

    def items(self) -> pl.Series | None:
        if self.reading.id is not None or self.is_batch:
            return super().items()
        names = []
        for name, size in zip(self.stack_names, self.sizes, strict=True):
            names += [name] if size == 1 else [f"{name}#{frame}" for frame in range(size)]
        return pl.Series(names)

    def details(self) -> pl.DataFrame:
        if self.is_batch:
            return pl.DataFrame({k: v for k, v in self.beside.items() if len(v) == self.count()})
        folders = pl.Series(
            [name.rpartition("/")[0] or None for name in self.stack_names], dtype=pl.String
        )
        return pl.DataFrame({"folder": folders.gather(np.arange(len(folders)).repeat(self.sizes))})

    def rows_of(self, file: PathLike) -> list[int]:
        starts = np.cumsum([0, *self.sizes])
        same = [i for i, s in enumerate(self.stacks) if isinstance(s, Path) and s.samefile(file)]
        return [int(starts[i]) for i in same]

    def native(self) -> Any:
        return super().native() if self.array is None else self.array

    def picture(self, number: int, at_least: int | None = None) -> Picture:
        """One stack, upright. With `at_least`, it may be shrunk to that many pixels a side."""
        stack = self.stacks[number]
        return (
            read_picture(stack, at_least).upright() if isinstance(stack, Path) else Picture(stack)
        )

    def each(
        self, work: Callable[[Picture], T], at_least: int | None, n_threads: int
    ) -> Iterator[T]:
        """The result of `work` for every file, and for arrays a block of frames at a time."""
        if not self.has_image_files:
            for stack in self.stacks:
                yield from (work(Picture(block)) for block in arrays.blocks(stack, self.name))
            return

        def work_on(first: int) -> list[T]:
            numbers = range(first, min(first + _FILES_AT_ONCE, len(self.stacks)))
            return [work(self.picture(number, at_least)) for number in numbers]

        with Threads(n_threads) as threads:
            for results in threads.map(work_on, range(0, len(self.stacks), _FILES_AT_ONCE)):
                yield from results

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        starts = np.cumsum([0, *self.sizes])

        def previews(wanted: tuple[int, list[int]]) -> dict[int, np.ndarray]:
            number, own_rows = wanted
            picture = self.picture(number, size)
            frames = {row: picture.frames[row - starts[number]] for row in own_rows}
            return {row: px.preview(frame, size, picture.alpha) for row, frame in frames.items()}

        by_stack = itertools.groupby(
            sorted(rows.tolist()), lambda row: int(np.searchsorted(starts, row, "right")) - 1
        )
        found: dict[int, np.ndarray] = {}
        with Threads(thread_count(None)) as threads:
            for some in threads.map(previews, ((n, list(own)) for n, own in by_stack)):
                found |= some
        return [found[row] for row in rows.tolist()]
