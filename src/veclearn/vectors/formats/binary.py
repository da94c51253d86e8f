"""word2vec's binary format: after the first line, each row is a key, a space and float32s."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from veclearn.data.files import BLOCK
from veclearn.vectors.formats.keys import is_utf8

_LONGEST_KEY = 2**20
_PHRASE = 100  # bytes that a key may go on for after its first space
_MORE_OF_KEY = re.compile(rb"[^\0-\x1f ]* ")


class Rows:
    """Keys and vectors from `start` and then the stream.

    Once they are all read, `is_cut` says whether bytes were left that make no whole row.
    """

    def __init__(self, stream: IO[bytes], start: bytes, dim: int) -> None:
        self.stream = stream
        self.start = start
        self.dim = dim
        self.is_cut = False

    def __iter__(self) -> Iterator[tuple[list[bytes], np.ndarray]]:
        data, size = self.start, 4 * self.dim
        while True:
            more = self.stream.read(BLOCK)
            stop = len(data) - size - (_PHRASE if more else 0)
            keys, vectors, at = [], [], 0
            while 0 <= (space := data.find(b" ", at)) < stop:
                if _MORE_OF_KEY.match(data, space + 1, space + _PHRASE):
                    space = self._end_of_key(data, space)
                keys.append(data[at:space].lstrip(b"\n"))  # word2vec.c ends a row with a newline
                at = space + 1 + size
                vectors.append(data[space + 1 : at])
            yield keys, np.frombuffer(b"".join(vectors), "<f4").reshape(-1, self.dim)
            if not more or len(data) - at > size + _LONGEST_KEY:
                self.is_cut = bool(data[at:].strip(b"\r\n"))
                return
            data = data[at:] + more

    def _end_of_key(self, data: bytes, first: int) -> int:
        """The first space, unless only a later one is followed by a likely vector.

        gensim writes keys such as "new york" as they are. Their letters, and floats that are read
        out of step, come out as absurdly large or small numbers.
        """
        space = first
        while not self._is_likely(data[space + 1 : space + 1 + 4 * self.dim]):
            more = _MORE_OF_KEY.match(data, space + 1, first + _PHRASE)
            if more is None:
                return first
            space = more.end() - 1
        return space if is_utf8(data[first:space]) else first

    def _is_likely(self, vector: bytes) -> bool:
        if len(vector) < 4 * self.dim:
            return False
        sizes = np.abs(np.frombuffer(vector, "<f4"))
        return bool(((sizes == 0) | ((sizes > 1e-18) & (sizes < 1e6))).all())


def write_rows(file: IO[bytes], words: list[str], vectors: np.ndarray) -> None:
    for word, vector in zip(words, vectors, strict=True):
        file.write(b"%s %s\n" % (word.encode(), vector.astype("<f4").tobytes()))
