"""Arrays kept on disk while a job runs."""

import tempfile
import threading
import weakref
from dataclasses import dataclass

import numpy as np

from veclearn.errors import OutputError


class Spill:
    """A nameless temporary file, so nothing is left behind even if the process is killed."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as this object
        weakref.finalize(self, self._file.raw.close)
        self._lock = threading.Lock()
        self.size = 0

    def append(self, array: np.ndarray) -> "Spilled":
        with self._lock:
            at, self.size = self.size, self.size + array.nbytes
        self.write(at, array)
        return Spilled(self, at, len(array), array.dtype, array.shape[1:])

    def write(self, at: int, array: np.ndarray) -> None:
        try:
            with self._lock:
                self._file.seek(at)
                self._file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
                self._file.flush()
        except OSError as error:
            raise OutputError(
                f"Cannot write working data to {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def read(self, at: int, out: np.ndarray) -> np.ndarray:
        with self._lock:
            self._file.seek(at)
            self._file.readinto(out.reshape(-1).view(np.uint8).data)
        return out

    def mapped(self, dtype: np.typing.DTypeLike) -> np.ndarray:
        """The whole file as one read-only array."""
        return np.asarray(np.memmap(self._file, dtype, "r"))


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
