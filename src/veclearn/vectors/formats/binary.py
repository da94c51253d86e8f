"""word2vec's binary format: after the first line, each row is a key, a space and float32s."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from veclearn.data.files import BLOCK

_LONGEST_KEY = 2**20


def read_rows(
    stream: IO[bytes], start: bytes, rows: int, dim: int
) -> Iterator[tuple[list[bytes], np.ndarray]]:
    """Up to `rows` keys and vectors from `start` and then the stream."""
    data, size = start, 4 * dim
    while rows:
        keys, vectors, at = [], [], 0
        while rows and 0 <= (space := data.find(b" ", at)) < len(data) - size:
            keys.append(data[at:space].lstrip(b"\n"))  # word2vec.c ends each row with a newline
            at, rows = space + 1 + size, rows - 1
            vectors.append(data[space + 1 : at])
        yield keys, np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim)
        more = stream.read(BLOCK)
        if not more or len(data) - at > size + _LONGEST_KEY:
            return
        data = data[at:] + more


def write_rows(file: IO[bytes], words: list[str], vectors: np.ndarray) -> None:
    for word, vector in zip(words, vectors, strict=True):
        file.write(b"%s %s\n" % (word.encode(), vector.astype("<f4").tobytes()))
