"""Images as a source, from files, folders and arrays."""

from __future__ import annotations

import copy
import itertools
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
from more_itertools import chunked

from veclearn.data import arrays, suffixes
from veclearn.data.array_files import read_array
from veclearn.data.images import pixels as px
from veclearn.data.images.files import read_part
from veclearn.data.images.folders import images_in
from veclearn.data.images.picture import Part, Picture
from veclearn.data.images.stacks import FILES_AT_ONCE, Entry, Stack, sound_stacks, stacks_of
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.errors import InputError, listed
from veclearn.machine import Threads, thread_count
from veclearn.paths import PathLike, item_name, split_member

if TYPE_CHECKING:
    import polars as pl  # which cleaning and an array's codes do without

T = TypeVar("T")
_NAMED = 20  # broken files, in a remark


class _Contents:
    def __init__(self, stacks: list[Stack]) -> None:
        self.stacks = stacks
        self.holders = [stack.holder for stack in self.stacks]
        self.names = [stack.name for stack in self.stacks]
        self.sizes = [stack.part.count for stack in self.stacks]


class Images(Source):
    """Stacks of frames, one for each file or array, or more if a file's pages differ in size.

    Every frame is an item. It is named by its file's path inside its folder, with `#` and its
    number if the file has several. The frames of a stack that is given alone go by their numbers.
    """

    noun = "images"
    has_pictures = True

    def __init__(self, name: str, reading: Reading) -> None:
        super().__init__(name, reading)
        self._entries: list[Entry] = []  # arrays are (frames, height, width, channels)
        # With and without broken files. Copies made by `reread` share it, so the work is done once.
        self._found: dict[bool, _Contents] = {}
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
                inside, remarks = images_in(path)
                images.remarks += remarks
                for file in inside:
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
            advice = "Name a folder of images, or a table's file instead of its folder."
            raise InputError(" ".join([f"{images.name} holds no images.", *images.remarks, advice]))
        images.files, images.paths = found, named
        if reading.skip_broken:
            images._contents()  # so that the remarks are whole from the start
        return images

    def _add(self, holder: Path | np.ndarray, name: str) -> None:
        self._entries.append((holder, name))

    def _contents(self) -> _Contents:
        skips = bool(self.reading.skip_broken)
        if skips not in self._found:
            if skips:
                stacks = self._without_broken()
            else:
                stacks = [stack for entry in self._entries for stack in stacks_of(entry)]
            self._found[skips] = _Contents(stacks)
        return self._found[skips]

    def _without_broken(self) -> list[Stack]:
        stacks, broken = sound_stacks(self._entries)
        if not stacks:
            cause = str(next(iter(broken.values()))).rpartition(". ")[0]
            raise InputError(f"{cause}. No image is left without it, so replace it.")
        if broken:
            self.remarks.append(
                f"Skipped {len(broken):,} broken image(s): {listed(list(broken), _NAMED)}."
            )
        return stacks

    def require_sound(self) -> None:
        """Refuse a broken file now, rather than after slow work on those before it."""
        if self.reading.skip_broken:
            return
        _, broken = sound_stacks(self._entries)
        if broken:
            raise next(iter(broken.values()))

    @property
    def stacks(self) -> list[Path | np.ndarray]:
        """Each stack's file or array."""
        return self._contents().holders

    @property
    def stack_names(self) -> list[str]:
        return self._contents().names

    @property
    def sizes(self) -> list[int]:
        """The number of frames in each stack."""
        return self._contents().sizes

    @property
    def has_image_files(self) -> bool:
        return any(isinstance(holder, Path) for holder, _ in self._entries)

    @property
    def is_batch(self) -> bool:
        """Whether the items are not files, but the frames of arrays or of one stack."""
        if not self.has_image_files:
            return True
        is_alone = len(self._entries) == 1 and not Path(self.name).is_dir()
        return is_alone and len(self.sizes) == 1 and self.sizes[0] > 1

    def count(self) -> int:
        return sum(self.sizes)

    def items(self) -> pl.Series | None:
        if self.reading.id is not None or self.is_batch:
            return super().items()
        import polars as pl

        return pl.Series([name for s in self._contents().stacks for name in s.frame_names()])

    def details(self) -> pl.DataFrame:
        import polars as pl

        if self.is_batch:
            return pl.DataFrame({k: v for k, v in self.beside.items() if len(v) == self.count()})
        folders = pl.Series(
            [name.rpartition("/")[0] or None for name in self.stack_names], dtype=pl.String
        )
        return pl.DataFrame({"folder": folders.gather(np.arange(len(folders)).repeat(self.sizes))})

    @property
    def are_files(self) -> bool:  # type: ignore[override]
        return not self.is_batch and all(isinstance(holder, Path) for holder, _ in self._entries)

    def item_files(self) -> list[Path] | None:
        if not self.are_files:
            return None
        return [cast(Path, s.holder) for s in self._contents().stacks for _ in range(s.part.count)]

    def only(self, rows: np.ndarray) -> Self:
        """Some of the images, in their order. `rows` has all of a file's frames, or none."""
        starts = np.cumsum([0, *self.sizes])
        by_stack = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        stacks = [
            stack
            if isinstance(stack.holder, Path)
            else Stack(stack.holder[own - start], stack.name, Part(len(own)))
            for stack, own, start in zip(self._contents().stacks, by_stack, starts, strict=False)
            if len(own)
        ]
        some = copy.copy(self)
        some._found = dict.fromkeys((False, True), _Contents(stacks))
        some.array = None if self.array is None else self.array[rows]
        return some

    def native(self) -> Any:
        return super().native() if self.array is None else self.array

    def picture(self, number: int, at_least: int | None = None) -> Picture:
        """One stack as a viewer shows it. It may be shrunk to `at_least` pixels a side."""
        return self.measured(number, at_least).coloured()

    def measured(self, number: int, at_least: int | None = None) -> Picture:
        """One stack, upright, with its own values rather than any false colours."""
        stack = self._contents().stacks[number]
        if isinstance(stack.holder, Path):
            return read_part(stack.holder, stack.part, at_least).upright()
        return Picture(stack.holder)

    def each(
        self, work: Callable[[Picture], T], at_least: int | None, n_threads: int
    ) -> Iterator[T]:
        """The result of `work` for each stack of a file, and each block of an array's frames."""
        if not self.has_image_files:
            for stack in self.stacks:
                yield from (work(Picture(block)) for block in arrays.blocks(stack, self.name))
            return

        def work_on(first: int) -> list[T]:
            numbers = range(first, min(first + FILES_AT_ONCE, len(self.stacks)))
            return [work(self.picture(number, at_least)) for number in numbers]

        with Threads(n_threads) as threads:
            for results in threads.map(work_on, range(0, len(self.stacks), FILES_AT_ONCE)):
                yield from results

    def each_frame(
        self,
        work: Callable[[np.ndarray, bool], T],
        rows: Iterable[int],
        at_least: int,
        n_threads: int,
    ) -> Iterator[T]:
        """For each of these items, `work` on its pixels and on whether they have opacity."""
        starts = [0, *itertools.accumulate(self.sizes)]
        picture_of = lru_cache(n_threads + 1)(self.picture)  # a stack's frames span several jobs

        def work_on(some: list[int]) -> list[T]:
            results = []
            for row in some:
                number = bisect_right(starts, row) - 1
                picture = picture_of(number, at_least)
                results.append(work(picture.frames[row - starts[number]], picture.alpha))
            return results

        with Threads(n_threads) as threads:
            for results in threads.map(work_on, chunked(rows, FILES_AT_ONCE)):
                yield from results

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        ordered = sorted(set(rows.tolist()))
        previews = self.each_frame(
            lambda pixels, alpha: px.preview(pixels, size, alpha), ordered, size, thread_count(None)
        )
        found = dict(zip(ordered, previews, strict=True))
        return [found[row] for row in rows.tolist()]
