"""word2vec's text format, and GloVe's, which is the same without the first line."""

import itertools
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from more_itertools import chunked, take

from veclearn.errors import InputError
from veclearn.machine import Threads
from veclearn.paths import PathLike

_NUMBERS_AT_ONCE = 2**18
_KERNEL_FROM = 4  # chunks, which Python parses in the time that Numba takes to start


def header(line: bytes) -> tuple[int, int] | None:
    """The rows and dimensions that a first line gives, if it is two whole numbers."""
    fields = line.split()
    if len(fields) == 2 and all(field.isdigit() and len(field) < 19 for field in fields):
        return int(fields[0]), int(fields[1])
    return None


def count_numbers(line: bytes) -> int:
    """How many numbers end a line, leaving at least one field for the key."""

    def is_number(field: bytes) -> bool:
        try:
            float(field)
        except ValueError:
            return False
        return True

    return len(list(itertools.takewhile(is_number, reversed(line.split()[1:]))))


def is_row(line: bytes, dim: int) -> bool:
    """Whether a line is a key, which may be blank, and at least `dim` numbers."""
    return count_numbers(b"key" + line if line[:1].isspace() else line) >= dim


class Rows:
    """Keys and vectors from numbered lines. A key is all but a line's last `dim` fields.

    After the `promised` number of rows, the first line that is no row ends them. Once they are all
    read, `is_cut` says whether that happened, or the file ends too early and within a line.
    """

    def __init__(
        self, lines: Iterable[tuple[int, bytes]], dim: int, promised: int | None, path: PathLike
    ) -> None:
        self.lines = lines
        self.dim = dim
        self.promised = promised
        self.path = path
        self.is_cut = False

    def __iter__(self) -> Iterator[tuple[list[bytes], np.ndarray]]:
        chunks = chunked(self._row_lines(), 1 + _NUMBERS_AT_ONCE // self.dim)
        first = take(_KERNEL_FROM, chunks)
        if len(first) < _KERNEL_FROM:
            yield from map(self._parsed, first)
            return
        with Threads(1) as thread:  # while this one cuts lines and takes keys
            yield from thread.map(self._parsed_by_kernel, itertools.chain(first, chunks))

    def _row_lines(self) -> Iterator[tuple[int, bytes]]:
        rows, line = 0, b"\n"
        for number, line in self.lines:
            if self.promised is not None and rows >= self.promised and not is_row(line, self.dim):
                self.is_cut = True
                return
            rows += 1
            yield number, line
        # A count that is one too high is a common slip, and so is a last line without its end.
        self.is_cut = rows + 1 < (self.promised or 0) and not line.endswith(b"\n")

    def _parsed_by_kernel(self, chunk: list[tuple[int, bytes]]) -> tuple[list[bytes], np.ndarray]:
        """As `_parsed`, which is left the lines that are in any way unusual."""
        from veclearn.kernels.decimals import read_rows

        lines = [line for _, line in chunk]
        text = np.frombuffer(b"".join([*lines, b"\n"]), np.uint8)
        starts = np.cumsum([0, *map(len, lines[:-1])])
        lengths, values = np.empty(len(lines), np.int64), np.empty((len(lines), self.dim))
        read_rows(text, starts, lengths, values)
        keys = [line[:length] for line, length in zip(lines, lengths.tolist(), strict=True)]
        unusual = np.flatnonzero(lengths == 0).tolist()
        their_keys, values[unusual] = self._parsed([chunk[row] for row in unusual])
        for row, key in zip(unusual, their_keys, strict=True):
            keys[row] = key
        return keys, values

    def _parsed(self, chunk: list[tuple[int, bytes]]) -> tuple[list[bytes], np.ndarray]:
        dim = self.dim
        keys, fields = [], []
        for number, line in chunk:
            key, *numbers = line.rsplit(None, dim)
            if len(numbers) == dim:
                keys.append(key.lstrip(b" \t"))
                fields += numbers
            elif len(numbers) == dim - 1 and line[:1].isspace():  # the key is blank, or empty
                keys.append(line[: len(line) - len(line.lstrip()) - 1])
                fields += [key.lstrip(), *numbers]
            else:
                raise InputError(
                    f"{self.path}, line {number}: expected a word and {dim} numbers, but the line "
                    f"has {len(numbers) + 1} fields. If the file is truncated, copy it again."
                )
        try:
            values = np.array(list(map(float, fields)))
        except ValueError as error:
            number = next(number for number, line in chunk if not is_row(line, dim))
            raise InputError(
                f"{self.path}, line {number}: expected a word and {dim} numbers. "
                "Correct or remove the line."
            ) from error
        return keys, values.reshape(-1, dim)


def write_rows(file: IO[bytes], words: list[str], vectors: np.ndarray) -> None:
    row_format = b"%s" + b" %.9g" * vectors.shape[1] + b"\n"  # nine digits restore any float32
    for word, vector in zip(words, vectors, strict=True):
        file.write(row_format % (word.encode(), *vector.tolist()))
