"""word2vec's text format, and GloVe's, which is the same without the first line."""

import itertools
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from veclearn.errors import InputError
from veclearn.paths import PathLike

_NUMBERS_AT_ONCE = 2**18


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


def read_rows(
    lines: Iterable[tuple[int, bytes]], dim: int, path: PathLike
) -> Iterator[tuple[list[bytes], np.ndarray]]:
    """Keys and vectors from numbered lines. A key is all but a line's last `dim` fields."""
    lines = iter(lines)
    while chunk := list(itertools.islice(lines, 1 + _NUMBERS_AT_ONCE // dim)):
        keys, fields = [], []
        for number, line in chunk:
            key, *numbers = line.rsplit(None, dim)
            if len(numbers) != dim:
                raise InputError(
                    f"{path}, line {number}: expected a word and {dim} numbers, but the line has "
                    f"{len(numbers) + 1} fields. If the file is truncated, copy it again."
                )
            keys.append(key.lstrip(b" \t"))
            fields += numbers
        try:
            values = np.array(list(map(float, fields)))
        except ValueError as error:
            number = next(number for number, line in chunk if count_numbers(line) < dim)
            raise InputError(
                f"{path}, line {number}: expected a word and {dim} numbers. "
                "Correct or remove the line."
            ) from error
        yield keys, values.reshape(-1, dim)


def write_rows(file: IO[bytes], words: list[str], vectors: np.ndarray) -> None:
    row_format = b"%s" + b" %.9g" * vectors.shape[1] + b"\n"  # nine digits restore any float32
    for word, vector in zip(words, vectors, strict=True):
        file.write(row_format % (word.encode(), *vector.tolist()))
