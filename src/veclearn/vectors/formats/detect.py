"""Telling vector files apart by their content."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from veclearn.data import files
from veclearn.errors import InputError
from veclearn.paths import PathLike
from veclearn.vectors.formats import binary, fasttext, keys, text
from veclearn.vectors.table import LARGEST, WordTable

MAX_DIM = 2**16
_FOREIGN = {
    rb"\x80[\x02-\x05]": "a Python pickle, such as a gensim model. "
    "Export its vectors with save_word2vec_format",
    rb"\x93NUMPY": "a NumPy array, which has no words. Pair the two with WordVectors(words, array)",
    rb"(?i)\s*<(!doctype|html)": "a web page, so a download may have failed. Download it again",
    rb"[ -~]*\r[^\n]": "text with old Mac line ends. Save it with LF or CRLF",
    rb"PAR1": "a Parquet table. Read it with Polars, and pair its columns with "
    "WordVectors(words, array)",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the real file with `git lfs pull`",
    rb"\x89PNG|\xff\xd8\xff": "an image. Name a model or a file of word vectors",
    rb"(?s).{4}\0{4}\{": "a compressed model file. Decompress it",
    rb"\s*\Z": "empty. Name a model or a file of word vectors",
}
Rows = binary.Rows | text.Rows


def read_vectors(path: PathLike, limit: int | None) -> WordTable:
    with files.open_bytes(path) as stream:
        head = stream.read(files.BLOCK)
        if head.startswith(fasttext.MAGIC) or fasttext.is_old(head):
            return fasttext.read(stream, head, path, limit)
        promised, rows = _rows(head, stream, path, limit)
        return _collect(rows, promised, path, limit)


def _rows(
    head: bytes, stream: IO[bytes], path: PathLike, limit: int | None
) -> tuple[int | None, Rows]:
    """How many rows there should be, if the file says, and the rows."""
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, head):
            raise InputError(f"{path} is {what}.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16, as PowerShell writes
        head = (head + stream.read()).decode("utf-16", "replace").encode()
    head = head.removeprefix(b"\xef\xbb\xbf")
    first, _, body = head.lstrip().partition(b"\n")
    shape = text.header(first)
    if shape and 0 < shape[1] <= MAX_DIM:
        promised, dim = shape
        second = next((line for line in body.split(b"\n", 20)[:20] if line.strip()), b"")
        fits = text.is_row(second, dim)
        if not fits and not _is_text(body[: len(second) + 64 * dim]):
            return promised, binary.Rows(stream, body, dim)
        if fits or text.count_numbers(second) != 1:  # or else the first line is a row of one number
            lines = itertools.islice(_numbered_lines(head, stream), 1, limit and limit + 1)
            return promised, text.Rows(lines, dim, promised, path)
    # A key can end in a number, as "route 66" does, so the commonest count is the dimension.
    sample = [line for line in head.split(b"\n", 20)[:20] if line.strip()]
    with_keys = [line for line in sample if not line[:1].isspace()]
    counts = [text.count_numbers(line) for line in with_keys or sample]
    dim = max(sorted(counts), key=counts.count, default=0)
    if not dim or not text.is_row(sample[0], 1):
        raise InputError(
            f"{path} is not a model or a file of word vectors: it starts with "
            f"{first[:30].decode('utf-8', 'replace')!r}. "
            "To learn vectors from text, run `veclearn fit word2vec`."
        )
    return None, text.Rows(itertools.islice(_numbered_lines(head, stream), limit), dim, None, path)


def _is_text(data: bytes) -> bool:
    """Whether every line has some numbers, as no row of float32 bytes would."""
    lines = [line for line in data.split(b"\n")[:-1][:5] if line.strip()]
    return bool(lines) and all(text.count_numbers(line) for line in lines)


def _numbered_lines(head: bytes, stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    lines = itertools.chain(io.BytesIO(head + stream.readline()), stream)
    return ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())


def _collect(rows: Rows, promised: int | None, path: PathLike, limit: int | None) -> WordTable:
    """The first of duplicate keys wins, as in gensim."""
    found: dict[bytes, None] = {}
    repeated: list[bytes] = []
    data = bytearray()
    count = 0
    for chunk_keys, vectors in rows:
        if limit:
            chunk_keys, vectors = chunk_keys[: limit - count], vectors[: limit - count]
        _require_finite(vectors, count, path)
        fresh = []
        for key in chunk_keys:
            fresh.append(key not in found)
            found[key] = None
        repeated += itertools.compress(chunk_keys, [not is_fresh for is_fresh in fresh])
        data += vectors[fresh].astype(np.float32).tobytes()
        count += len(chunk_keys)
        if count == limit:
            break
    if not count or (rows.is_cut and count < (promised or 0)):
        raise _truncated(path, promised or 0, count)
    words, remarks = keys.decoded(list(found), path)
    if promised is not None and (count > promised or count < promised and count != limit):
        doubt = " If it was cut short by mistake, copy it again." if count < promised else ""
        remarks.append(
            f"{path}: the first line promises {promised:,} vectors, but {count:,} were found "
            f"and read.{doubt}"
        )
    if rows.is_cut and count != limit:
        remarks.append(f"{path}: what follows row {count:,} is not a vector, and was skipped.")
    if repeated:
        remarks.append(
            f"{path}: skipped {len(repeated):,} row(s) whose key came before: "
            f"{keys.shown(keys.decoded(repeated, path)[0])}."
        )
    array = np.frombuffer(memoryview(data).toreadonly(), np.float32).reshape(len(words), -1)
    table = WordTable(words, array)
    table.remarks = remarks
    return table


def _require_finite(vectors: np.ndarray, rows_before: int, path: PathLike) -> None:
    usable = (np.abs(vectors) < LARGEST).all(axis=1)
    if not usable.all():
        raise InputError(
            f"{path}, row {rows_before + int(usable.argmin()) + 1}: the vector holds a value that "
            "is huge or not a finite number. Remove the row, or export the vectors again."
        )


def _truncated(path: PathLike, promised: int, count: int) -> InputError:
    if not promised:
        return InputError(f"{path} holds no vectors, as its first line says. Export them again.")
    return InputError(
        f"{path} is truncated: its first line promises {promised:,} vectors, and it breaks off "
        f"after {count:,}. Copy or download it again."
    )
