"""The part of a text that one of several processes reads.

Shares are finely interleaved, so that each is like the whole even if the text is sorted by subject.
"""

import codecs
import copy
import io
import itertools
import math
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from veclearn.data import files, suffixes
from veclearn.data.reading import Reading
from veclearn.data.shares import own_places
from veclearn.data.text.documents import Documents
from veclearn.data.text.source import Batch, TextFiles, Texts, as_string
from veclearn.errors import InputError
from veclearn.paths import PathLike, suffix
from veclearn.team import Team

FEWEST_PARTS = 16  # of the input for each process, so that the shares are alike and even
LONGEST_LINE = 2**16  # bytes; a longer one may be cut between words
_HEAD = 4096  # bytes, from which a file is judged to be plain
_LINE_END, _GAP = re.compile(b"\n"), re.compile("[ \t\r]|。".encode())


class NotUtf8Error(InputError):
    """A file that began as UTF-8 goes on as something else, and has to be read from its start."""


class TextShare(Texts):
    """The items that `own_places` gives this process. `checksum` covers all that it has read."""

    def __init__(self, whole: Texts, team: Team) -> None:
        super().__init__(whole.name, whole.reading, whole.files)
        self.remarks, self.checksum = whole.remarks, 0
        self._whole, self._team = whole, team
        self._reads_all = True
        if isinstance(whole, Documents) and not whole.reading.skip_broken:
            self._whole, self._reads_all = _without_others(whole, team), False

    def _read(self) -> Iterator[Batch]:
        done = self.checksum = 0
        for texts, names in self._whole.batches():
            if self._reads_all:
                data = "\n".join(map(as_string, texts)).encode("utf-8", "replace")
                self.checksum = zlib.crc32(data + b"\n", self.checksum)
            own = own_places(done, done + len(texts), self._team) - done
            done += len(texts)
            if len(own):
                yield [texts[i] for i in own.tolist()], None if names is None else names.gather(own)


def _without_others(documents: Documents, team: Team) -> Documents:
    """With a blank for each of the other processes' documents, which are then not parsed."""
    own = {documents.files[i] for i in own_places(0, len(documents.files), team)}
    some = copy.copy(documents)
    some.known = documents.known | {file: " " for file in documents.files if file not in own}
    return some


class WordShare(TextShare):
    """To learn words from. Any lines will do for that, so `streams` need not count them."""

    def __init__(self, whole: Texts, team: Team, by_ranges: bool) -> None:
        """`by_ranges` allows `NotUtf8Error`."""
        super().__init__(whole, team)
        self._by_ranges = by_ranges

    def streams(self) -> Iterator[Iterator[str]] | None:
        whole = self._whole
        if isinstance(whole, Documents):
            return (iter([as_string(text).replace("\n", " ")]) for text in self)
        are_files = isinstance(whole, TextFiles) and all(map(os.path.isfile, whole.files))
        if not are_files or whole.reading.skip_broken:
            return None
        return None if whole.streams() is None else self._file_streams()

    def _file_streams(self) -> Iterator[Iterator[str]]:
        """Large plain files are read in ranges, and small files whole, by the least busy process.

        That leaves large files that are packed or in another encoding, which all have to decode.
        """
        team = self._team
        sizes = [os.path.getsize(path) for path in self.files]
        largest_whole = sum(sizes) / (FEWEST_PARTS * team.size)
        longest_range = min(largest_whole, files.BLOCK)
        loads = np.zeros(team.size)
        dealt, decoded = [], []
        for path, size in zip(self.files, sizes, strict=True):
            if self._by_ranges and size > longest_range and _is_plain(path, self.reading):
                yield _ranges(path, size, math.ceil(size / longest_range / team.size), team)
            elif size > largest_whole:
                decoded.append(path)
            else:
                rank = int(loads.argmin())
                loads[rank] += size
                if rank == team.rank:
                    dealt.append(path)
        yield from _streams_of(self._whole, dealt)
        for stream in _streams_of(self._whole, decoded):
            yield _parts_of_blocks(stream, team)


def _streams_of(source: Texts, paths: list[PathLike]) -> Iterable[Iterator[str]]:
    some = copy.copy(source)
    some.files = paths
    return some.streams() or []


def _is_plain(path: PathLike, reading: Reading) -> bool:
    """No packed file starts as UTF-8 does."""
    if suffix(path) in suffixes.FORMATTED:
        return False
    try:
        if reading.encoding and codecs.lookup(reading.encoding).name != "utf-8":
            return False
        with open(path, "rb") as file:
            head = file.read(_HEAD)
        return "\0" not in codecs.getincrementaldecoder("utf-8")().decode(head)
    except (OSError, LookupError, UnicodeError):  # which the usual reader explains
        return False


def _ranges(path: PathLike, size: int, each: int, team: Team) -> Iterator[str]:
    """This process's `each` parts of a file."""
    with open(path, "rb") as file:
        for part in range(team.rank, each * team.size, team.size):
            data = _part(file, size, part, each * team.size)
            if b"\0" in data:
                raise NotUtf8Error
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            try:
                text = data.decode("utf-8" if part else "utf-8-sig")
            except UnicodeError:
                raise NotUtf8Error from None
            yield text if text.endswith("\n") else text + "\n"


def _parts_of_blocks(stream: Iterable[str], team: Team) -> Iterator[str]:
    """This process's part of each block of a file. They take turns at having the first."""
    from veclearn.data.text.token_buffers import file_blocks  # which loads Numba

    for turn, block in zip(itertools.count(team.rank), file_blocks(stream)):
        data = block.encode()
        yield _part(io.BytesIO(data), len(data), turn % team.size, team.size).decode() + "\n"


def _part(file: IO[bytes], size: int, number: int, count: int) -> bytes:
    """One of `count` parts, which together are the file."""
    start = _next_cut(file, size * number // count) if number else 0
    stop = _next_cut(file, size * (number + 1) // count)
    file.seek(start)
    return file.read(max(stop - start, 0))


def _next_cut(file: IO[bytes], at: int) -> int:
    """The first place from `at` on that follows a line or, failing that, a word."""
    file.seek(at)
    while window := file.read(LONGEST_LINE):
        if found := _LINE_END.search(window) or _GAP.search(window):
            return at + found.end()
        at += len(window)
    return at
