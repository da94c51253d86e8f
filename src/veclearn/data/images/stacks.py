"""From files and arrays to stacks of frames, with each frame's name."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from more_itertools import chunked

from veclearn.data.images.files import find_parts, read_part
from veclearn.data.images.picture import Part
from veclearn.errors import InputError
from veclearn.machine import Threads, thread_count

FILES_AT_ONCE = 16  # for one thread, since a small file decodes faster than it is handed over
Entry = tuple[Path | np.ndarray, str]  # a file or an array of frames, with its name


@dataclass(frozen=True, slots=True)
class Stack:
    """Frames of one size: an array, a file, or some of a file's pages."""

    holder: Path | np.ndarray
    holder_name: str
    part: Part
    first: int = 0  # the number of its first frame among those of its holder
    is_whole: bool = True

    @property
    def name(self) -> str:
        return self.holder_name if self.is_whole else f"{self.holder_name}#{self.first}"

    def frame_names(self) -> list[str]:
        if self.is_whole and self.part.count == 1:
            return [self.holder_name]
        return [f"{self.holder_name}#{self.first + i}" for i in range(self.part.count)]


def stacks_of(entry: Entry) -> list[Stack]:
    holder, name = entry
    if not isinstance(holder, Path):
        return [Stack(holder, name, Part(len(holder)))]
    parts = [part for part in find_parts(holder) if part.is_item]
    stacks, first = [], 0
    for part in parts:
        stacks.append(Stack(holder, name, part, first, is_whole=len(parts) == 1))
        first += part.count
    return stacks


def sound_stacks(entries: Sequence[Entry]) -> tuple[list[Stack], dict[str, InputError]]:
    """The stacks of the files that can be decoded to their end, and the errors of the others.

    Items are counted and named before any is used, and only decoding shows that a file is whole.
    """

    def tried(entry: Entry) -> list[Stack] | InputError:
        try:
            stacks = stacks_of(entry)
            for stack in stacks:
                if isinstance(stack.holder, Path):
                    read_part(stack.holder, stack.part, at_least=1)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds on to pixels
        return stacks

    with Threads(thread_count(None)) as threads:
        batches = threads.map(lambda some: list(map(tried, some)), chunked(entries, FILES_AT_ONCE))
        results = [result for batch in batches for result in batch]
    sound, broken = [], {}
    for (_, name), result in zip(entries, results, strict=True):
        if isinstance(result, InputError):
            broken[name] = result
        else:
            sound += result
    return sound, broken
