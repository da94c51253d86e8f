"""The files that an index was made from: where they are, and whether they are still the same."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from veclearn.machine import Threads, thread_count
from veclearn.paths import PathLike, split_member, suffix
from veclearn.progress import Callback, Progress


def digests(contents: Iterable[bytes | memoryview]) -> np.ndarray:
    """64 bits for each content, which no two of an index's share by chance."""
    found = (hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    return np.frombuffer(b"".join(found), "<u8")


def _stamp(path: str) -> tuple[int, int, int]:
    """A tool can set a file's modification time back, but not the time of its last change."""
    found = os.stat(path)
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def file_digest(path: PathLike) -> int:
    with open(path, "rb") as file:
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8], "little")


def relative_to(home: PathLike, path: PathLike) -> str:
    """As it is saved: a file's place as seen from the index, so that both can move together."""
    try:
        return os.path.relpath(path, home).replace(os.sep, "/")
    except ValueError:  # on another of Windows' drives
        return os.path.abspath(path)


def located(home: PathLike, relative: str) -> str:
    return os.path.normpath(os.path.join(home, relative))


@dataclass(frozen=True)
class FileRecord:
    home: str  # the folder that `names` start from
    names: np.ndarray  # in the file system's encoding, each ended by a zero byte
    stamps: np.ndarray
    digests: np.ndarray

    @classmethod
    def of(cls, files: Sequence[PathLike], earlier: "FileRecord | None", report: Callback) -> Self:
        """A file whose stamp is as `earlier` has it is not read again."""
        paths = [os.path.abspath(split_member(file)[0]) for file in files]
        paths = [path for path in paths if os.path.isfile(path)]
        stamps = list(map(_stamp, paths))

        def digest(number: int) -> int:
            known = earlier.digest_of(paths[number], stamps[number]) if earlier else None
            return file_digest(paths[number]) if known is None else known

        found: list[int] = []
        with Threads(thread_count(None)) as threads:
            for one in threads.map(digest, range(len(paths))):
                found.append(one)
                report(Progress("checking files", len(found), len(paths), "files"))
        stamps_array = np.array(stamps, np.int64).reshape(-1, 3)
        return cls("", _packed(paths), stamps_array, np.array(found, np.uint64))

    def __len__(self) -> int:
        return len(self.digests)

    @cached_property
    def _names(self) -> list[str]:
        return os.fsdecode(self.names.tobytes()).split("\0")[:-1]

    def path(self, number: int) -> str:
        return located(self.home, self._names[number])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By each file's absolute path."""
        return {self.path(number): number for number in range(len(self))}

    def digest_of(self, path: str, stamp: tuple[int, int, int]) -> int | None:
        number = self.numbers.get(path)
        is_same = number is not None and tuple(self.stamps[number]) == stamp
        return int(self.digests[number]) if is_same else None

    def content_of(self, number: int) -> tuple[int, str]:
        """The same for two files only if they are read alike."""
        return int(self.digests[number]), suffix(self._names[number])

    def first_change(self, numbers: Iterable[int]) -> str | None:
        """What has become of the first of these files that is no longer as it was indexed."""
        for number in numbers:
            if not os.path.isfile(path := self.path(number)):
                return f"{path} has moved or gone since it was indexed"
            stamp, before = _stamp(path), tuple(self.stamps[number])
            if stamp != before and (
                stamp[0] != before[0] or file_digest(path) != self.digests[number]
            ):
                return f"{path} has changed since it was indexed"
        return None

    def same_as(self, file: PathLike) -> list[int]:
        """The numbers of those that are this very file, under any name."""
        as_large = np.flatnonzero(self.stamps[:, 0] == os.path.getsize(file)).tolist()
        present = (number for number in as_large if os.path.exists(self.path(number)))
        return [number for number in present if os.path.samefile(self.path(number), file)]

    def to_arrays(self, home: PathLike) -> dict[str, np.ndarray]:
        names = _packed(relative_to(home, self.path(number)) for number in range(len(self)))
        return {"names": names, "stamps": self.stamps, "digests": self.digests}

    @classmethod
    def from_arrays(cls, home: str, arrays: dict[str, np.ndarray]) -> Self:
        return cls(home, arrays["names"], arrays["stamps"], arrays["digests"])


def _packed(paths: Iterable[str]) -> np.ndarray:
    return np.frombuffer(os.fsencode("".join(f"{path}\0" for path in paths)), np.uint8)
