"""Arrays kept on disk while a job runs, unless they are few."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np

from veclearn.errors import OutputError

MOST_IN_MEMORY = 2**26  # bytes. Writing a file takes several times as long, even to the cache.


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write working data to {tempfile.tempdir or 'a temporary folder'}: "
            f"{error.strerror}. Set TMPDIR to a folder with more room."
        ) from error


class Spill:
    """A nameless temporary file, so nothing is left behind even if the process is killed."""

    def __init__(self) -> None:
        self._memory = np.empty(MOST_IN_MEMORY, np.uint8)  # whose pages cost nothing until used
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.size = 0

    def append(self, array: np.ndarray) -> "Spilled":
        with self._lock:
            at = self.size
            if self._file is None and at + array.nbytes > len(self._memory):
                self._move_to_disk()
            self._write(at, array)
            self.size += array.nbytes
        return Spilled(self, at, len(array), array.dtype, array.shape[1:])

    def _move_to_disk(self) -> None:
        with _explained():
            self._file = file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as this object
        weakref.finalize(self, file.raw.close)
        self._write(0, self._memory[: self.size])
        self._memory = np.empty(0, np.uint8)

    def write(self, at: int, array: np.ndarray) -> None:
        with self._lock:
            self._write(at, array)

    def _write(self, at: int, array: np.ndarray) -> None:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        if self._file is None:
            self._memory[at : at + len(data)] = data
            return
        with _explained():
            self._file.seek(at)
            self._file.write(data.data)
            self._file.flush()

    def read(self, at: int, out: np.ndarray) -> np.ndarray:
        data = out.reshape(-1).view(np.uint8)
        with self._lock:
            if self._file is None:
                data[:] = self._memory[at : at + len(data)]
            else:
                self._file.seek(at)
                self._file.readinto(data.data)  # type: ignore[attr-defined]
        return out

    def mapped(self, dtype: np.typing.DTypeLike) -> np.ndarray:
        """All of it as one read-only array."""
        if self._file is not None:
            return np.asarray(np.memmap(self._file, dtype, "r"))
        whole = self._memory[: self.size].view(dtype)
        whole.flags.writeable = False
        return whole


@dataclass(frozen=True)
class Spilled:
    """One array in a `Spill`."""

    spill: Spill
    at: int
    length: int
    dtype: np.dtype
    row_shape: tuple[int, ...]

    def _offset(self, row: int) -> int:
        return self.at + int(row) * self.dtype.itemsize * int(np.prod(self.row_shape))

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        rows = (self.length if stop is None else stop) - start
        return self.spill.read(self._offset(start), np.empty((rows, *self.row_shape), self.dtype))

    def write(self, start: int, rows: np.ndarray) -> None:
        self.spill.write(self._offset(start), rows.astype(self.dtype, copy=False))
