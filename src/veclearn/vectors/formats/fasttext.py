"""fastText's .bin files."""

import struct
from typing import IO, NamedTuple

import numpy as np

from veclearn.data.files import BLOCK
from veclearn.errors import InputError
from veclearn.machine import require_memory
from veclearn.paths import PathLike
from veclearn.vectors.formats.keys import decoded
from veclearn.vectors.ngrams import Ngrams, SubwordTable
from veclearn.vectors.table import LARGEST, WordTable

MAGIC = struct.pack("<i", 793712314)
_SIGNATURE = struct.Struct("<4si")
_HEADER = struct.Struct("<12id3iq")
_PRUNED = struct.Struct("<q")
_SHAPE = struct.Struct("<2q")
_ENTRY = struct.Struct("<qb")
_NOT_QUANTISED = b"\0"
_SKIP_GRAM, _SUPERVISED, _VERSION = 2, 3, 12
_NEGATIVE_SAMPLING, _LAST_LOSS = 2, 4
_ROWS_AT_ONCE = 2**13


class _Header(NamedTuple):
    """The training options and the dictionary's sizes, in the file's order."""

    dim: int
    window: int = 5
    epochs: int = 5
    min_count: int = 5
    negatives: int = 5
    word_ngrams: int = 1
    loss: int = _NEGATIVE_SAMPLING
    model: int = _SKIP_GRAM
    buckets: int = 0
    min_n: int = 0
    max_n: int = 0
    rate_updates: int = 100
    sample: float = 1e-4
    n_entries: int = 0
    n_words: int = 0
    n_labels: int = 0
    n_tokens: int = 0


def is_old(head: bytes) -> bool:
    """Whether this starts as files from before 2017 do, which have no signature."""
    if len(head) < _HEADER.size:
        return False
    header = _Header(*_HEADER.unpack_from(head))
    return (
        1 <= header.loss <= _LAST_LOSS
        and 1 <= header.model <= _SUPERVISED
        and header.n_entries == header.n_words + header.n_labels
    )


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

    def matrix(self, rows: int, dim: int, kept: int) -> np.ndarray:
        """The first `kept` of the next rows."""
        out = np.empty((kept, dim), np.float32)
        step = 1 + BLOCK // (4 * dim)
        for first in range(0, rows, step):
            part = np.frombuffer(self.take(4 * dim * min(step, rows - first)), "<f4")
            if not (np.abs(part) < LARGEST).all():
                raise _damaged(self.path, "it holds values that are huge or not finite numbers")
            out[first : first + step] = part.reshape(-1, dim)[: max(kept - first, 0)]
        return out


def _damaged(path: PathLike, cause: str) -> InputError:
    return InputError(f"{path} is a damaged fastText model: {cause}. Copy it again.")


def _dictionary(reader: _Reader, signed: bool) -> tuple[_Header, list[tuple[bytes, int]]]:
    """All that comes before the matrix: the header, and each key with its count."""
    path = reader.path
    if signed and (version := _SIGNATURE.unpack(reader.take(_SIGNATURE.size))[1]) > _VERSION:
        raise InputError(
            f"{path} is a fastText model of version {version}, and we read up to {_VERSION}. "
            "Use its .vec file."
        )
    header = _Header(*_HEADER.unpack(reader.take(_HEADER.size)))
    pruned = _PRUNED.unpack(reader.take(_PRUNED.size))[0] if signed else 0
    if (
        min(header.dim, header.n_words) < 1
        or min(header.buckets, header.min_n, header.max_n, header.n_labels) < 0
        or header.n_entries != header.n_words + header.n_labels
    ):
        raise _damaged(path, "the sizes in its header do not agree")
    entries = [
        (reader.key(), _ENTRY.unpack(reader.take(_ENTRY.size))[0]) for _ in range(header.n_entries)
    ]
    reader.take(8 * max(pruned, 0))
    quantised = signed and reader.take(1) != _NOT_QUANTISED
    if quantised or header.model == _SUPERVISED or header.n_labels:
        what = "quantised (.ftz)" if quantised else "supervised"
        raise InputError(
            f"{path} is a {what} fastText model, made to classify text. "
            "Give an unsupervised .bin or a .vec file."
        )
    return header, entries


def read(stream: IO[bytes], start: bytes, path: PathLike, limit: int | None) -> WordTable:
    reader = _Reader(stream, start, path)
    header, entries = _dictionary(reader, signed=start.startswith(MAGIC))
    dim, buckets = header.dim, header.buckets
    if _SHAPE.unpack(reader.take(_SHAPE.size)) != (header.n_words + buckets, dim):
        raise _damaged(path, "its matrix does not match its header")
    keys = [key for key, _ in entries[:limit]]
    counts = np.array([count for _, count in entries[:limit]])
    if counts.min() < 0 or counts.sum(dtype=float) > 2**62:
        raise _damaged(path, "its words have impossible counts")
    require_memory(
        4 * dim * (len(keys) + buckets), f"Loading {path}", "Use its .vec file with --limit."
    )
    vectors = reader.matrix(header.n_words, dim, len(keys))
    subwords = None
    if buckets and header.max_n:
        bucket_vectors = reader.matrix(buckets, dim, buckets)
        ngrams = Ngrams(header.min_n, header.max_n, buckets)
        subwords = SubwordTable(ngrams, np.arange(buckets, dtype=np.int32), bucket_vectors)
        for first in range(0, len(keys), _ROWS_AT_ONCE):
            own = vectors[first : first + _ROWS_AT_ONCE]
            sums, number = subwords.sums(keys[first : first + _ROWS_AT_ONCE])
            own[:] = (own + sums) / (number + 1)
    words, remarks = decoded(keys, path)
    vectors.flags.writeable = False  # so that the table need not copy them
    table = WordTable(words, vectors, counts=counts if counts.any() else None, subwords=subwords)
    table.remarks = remarks
    return table


def write(file: IO[bytes], vectors: WordTable) -> None:
    """The output matrix is zero, so fastText can answer queries but not go on training."""
    table = vectors.subwords
    keys = [word.encode() for word in vectors.words]
    counts = vectors.frequencies
    ngrams = table.ngrams if table else Ngrams(0, 0, 0)
    n = len(keys)
    dim = vectors.dim
    header = _Header(
        dim,
        buckets=ngrams.buckets,
        min_n=ngrams.min_n,
        max_n=ngrams.max_n,
        n_entries=n,
        n_words=n,
        n_tokens=int(counts.sum()),
    )
    file.write(_SIGNATURE.pack(MAGIC, _VERSION) + _HEADER.pack(*header) + _PRUNED.pack(-1))
    file.writelines(
        key + b"\0" + _ENTRY.pack(count, 0) for key, count in zip(keys, counts, strict=True)
    )
    file.write(_NOT_QUANTISED + _SHAPE.pack(n + ngrams.buckets, dim))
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
    file.write(_NOT_QUANTISED + _SHAPE.pack(n, dim))
    file.writelines(bytes(4 * dim) for _ in range(n))
