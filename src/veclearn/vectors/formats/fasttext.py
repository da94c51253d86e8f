"""fastText's .bin files."""

import struct
from typing import IO

import numpy as np

from veclearn.data.files import BLOCK
from veclearn.errors import InputError
from veclearn.machine import require_memory
from veclearn.paths import PathLike
from veclearn.vectors.ngrams import Ngrams, SubwordTable
from veclearn.vectors.table import WordTable

MAGIC = struct.pack("<i", 793712314)
_HEADER = struct.Struct("<4si12id3i2q")
_MATRIX = struct.Struct("<?2q")
_ENTRY = struct.Struct("<qb")
_SUPERVISED, _VERSION = 3, 12
_ROWS_AT_ONCE = 2**13


class _Reader:
    def __init__(self, stream: IO[bytes], start: bytes, path: PathLike) -> None:
        self.stream, self.data, self.at, self.path = stream, start, 0, path

    def _more(self) -> None:
        if not (more := self.stream.read(BLOCK)):
            raise InputError(
                f"{self.path} is a truncated fastText model. Copy or download it again."
            )
        self.data, self.at = self.data[self.at :] + more, 0

    def take(self, size: int) -> bytes:
        while len(self.data) - self.at < size:
            self._more()
        self.at += size
        return self.data[self.at - size : self.at]

    def key(self) -> bytes:
        while (end := self.data.find(b"\0", self.at)) < 0:
            self._more()
        return self.take(end + 1 - self.at)[:-1]


def read(stream: IO[bytes], start: bytes, path: PathLike, limit: int | None) -> WordTable:
    reader = _Reader(stream, start, path)
    _, version, dim, *args, _, size, n_words, n_labels, _, pruned = _HEADER.unpack(
        reader.take(_HEADER.size)
    )
    model, buckets, min_n, max_n = args[6:10]
    if version > _VERSION:
        raise InputError(
            f"{path} is a fastText model of version {version}, and we read up to {_VERSION}. "
            "Use its .vec file."
        )
    entries = [(reader.key(), _ENTRY.unpack(reader.take(_ENTRY.size))[0]) for _ in range(size)]
    reader.take(8 * max(pruned, 0))
    quantised, rows, columns = _MATRIX.unpack(reader.take(_MATRIX.size))
    if quantised or model == _SUPERVISED or n_labels:
        what = "quantised (.ftz)" if quantised else "supervised"
        raise InputError(
            f"{path} is a {what} fastText model, made to classify text. "
            "Give an unsupervised .bin or a .vec file."
        )
    if (rows, columns) != (n_words + buckets, dim) or min(n_words, dim) < 1 or buckets < 0:
        raise InputError(
            f"{path} is a damaged fastText model: its matrix does not match its header. "
            "Copy it again."
        )
    keys, counts = map(list, zip(*entries[:n_words][:limit], strict=True))
    require_memory(
        4 * dim * (len(keys) + buckets), f"Loading {path}", "Use its .vec file with --limit."
    )

    def matrix(n: int, kept: int) -> np.ndarray:
        out, step = np.empty((kept, dim), np.float32), 1 + BLOCK // (4 * dim)
        for first in range(0, n, step):
            part = np.frombuffer(reader.take(4 * dim * min(step, n - first)), "<f4").reshape(
                -1, dim
            )
            out[first : first + step] = part[: max(kept - first, 0)]
        return out

    vectors, table = matrix(n_words, len(keys)), None
    if buckets and max_n:
        table = SubwordTable(
            Ngrams(min_n, max_n, buckets),
            np.arange(buckets, dtype=np.int32),
            matrix(buckets, buckets),
        )
        for first in range(0, len(keys), _ROWS_AT_ONCE):
            own = vectors[first : first + _ROWS_AT_ONCE]
            sums, number = table.sums(keys[first : first + _ROWS_AT_ONCE])
            own[:] = (own + sums) / (number + 1)
    words = [key.decode("utf-8", "backslashreplace") for key in keys]
    return WordTable(words, vectors, counts=np.array(counts), subwords=table)


def write(file: IO[bytes], vectors: WordTable) -> None:
    """The output matrix is zero, so fastText can answer queries but not go on training."""
    table = vectors.subwords
    keys = [word.encode() for word in vectors.words]
    counts = vectors.frequencies
    ngrams = table.ngrams if table else Ngrams(0, 0, 0)
    n = len(keys)
    dim = vectors.dim
    # Skip-gram's defaults.
    args = [dim, 5, 5, 5, 5, 1, 2, 2, ngrams.buckets, ngrams.min_n, ngrams.max_n, 100]
    file.write(_HEADER.pack(MAGIC, _VERSION, *args, 1e-4, n, n, 0, int(counts.sum()), -1))
    file.writelines(
        key + b"\0" + _ENTRY.pack(count, 0) for key, count in zip(keys, counts, strict=True)
    )
    file.write(_MATRIX.pack(False, n + ngrams.buckets, dim))
    for first in range(0, n, _ROWS_AT_ONCE):
        own = vectors.vectors[first : first + _ROWS_AT_ONCE]
        if table:  # the row that makes the word's mean with its n-grams come out right
            sums, number = table.sums(keys[first : first + _ROWS_AT_ONCE])
            own = own * (number + 1) - sums
        file.write(own.astype("<f4").tobytes())
    for first in range(0, ngrams.buckets, _ROWS_AT_ONCE):
        assert table is not None
        rows = table.rows(
            np.arange(first, min(first + _ROWS_AT_ONCE, ngrams.buckets), dtype=np.int32)
        )
        file.write((table.vectors[rows] * (rows >= 0)[:, None]).astype("<f4").tobytes())
    file.write(_MATRIX.pack(False, n, dim))
    file.writelines(bytes(4 * dim) for _ in range(n))
