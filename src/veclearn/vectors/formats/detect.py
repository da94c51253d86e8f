"""Telling vector files apart by their content."""

import itertools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from veclearn.atomic import PathLike
from veclearn.data import files
from veclearn.errors import InputError
from veclearn.vectors.formats import binary, fasttext, text
from veclearn.vectors.table import WordTable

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
Chunks = Iterator[tuple[list[bytes], np.ndarray]]


def read_vectors(path: PathLike, limit: int | None) -> WordTable:
    with files.open_bytes(path) as stream:
        head = stream.read(files.BLOCK)
        if head.startswith(fasttext.MAGIC):
            return fasttext.read(stream, head, path, limit)
        promised, chunks = _rows(head, stream, path, limit)
        return _collect(chunks, promised, path)


def _rows(
    head: bytes, stream: IO[bytes], path: PathLike, limit: int | None
) -> tuple[int | None, Chunks]:
    """How many rows there should be, if the file says, and the rows."""
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, head):
            raise InputError(f"{path} is {what}.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16, as PowerShell writes
        head = (head + stream.read()).decode("utf-16", "replace").encode()
    first, _, body = head.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")
    shape = text.header(first)
    second = body.lstrip().partition(b"\n")[0]
    numbers = text.count_numbers(second)
    if shape and 0 < shape[1] <= MAX_DIM and not (numbers == 1 < shape[1] and _is_text(body)):
        rows, dim = min(shape[0], limit or shape[0]), shape[1]
        if numbers < dim and not _is_text(body[: len(second) + 64 * dim]):
            return rows, binary.read_rows(stream, body, rows, dim)
        lines = itertools.islice(_numbered_lines(head, stream), 1, rows + 1)
        return rows, text.read_rows(lines, dim, path)
    # A key can end in a number, as "route 66" does, so the commonest count is the dimension.
    counts = [text.count_numbers(line) for line in head.split(b"\n")[:20] if line.strip()]
    dim = max(sorted(counts), key=counts.count, default=0)
    if not dim or not text.count_numbers(first):
        raise InputError(
            f"{path} is not a model or a file of word vectors: it starts with "
            f"{first[:30].decode('utf-8', 'replace')!r}. "
            "To learn vectors from text, run `veclearn fit word2vec`."
        )
    return None, text.read_rows(itertools.islice(_numbered_lines(head, stream), limit), dim, path)


def _is_text(data: bytes) -> bool:
    """Whether every line has some numbers, as no row of float32 bytes would."""
    lines = [line for line in data.split(b"\n")[:-1][:5] if line.strip()]
    return bool(lines) and all(text.count_numbers(line) for line in lines)


def _numbered_lines(head: bytes, stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    start = (head + stream.readline()).removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n")
    lines = itertools.chain(start.split(b"\n"), stream)
    return ((number, line) for number, line in enumerate(lines, 1) if not line.isspace() and line)


def _collect(chunks: Chunks, promised: int | None, path: PathLike) -> WordTable:
    """The first of duplicate keys wins, as in gensim."""
    words: dict[str, None] = {}
    data, rows = bytearray(), 0
    for keys, vectors in chunks:
        usable = (np.abs(vectors) < np.finfo(np.float32).max).all(axis=1)
        if not usable.all():
            raise InputError(
                f"{path}, row {rows + int(usable.argmin()) + 1}: the vector holds a value that is "
                "not a finite number. Remove the row, or export the vectors again."
            )
        rows, fresh = rows + len(keys), []
        for key in keys:
            # Escapes keep apart the keys that were cut inside a character.
            word = key.decode("utf-8", "backslashreplace")
            fresh.append(word not in words)
            words[word] = None
        data += vectors[fresh].astype(np.float32).tobytes()
    if not words or rows < (promised or 0):
        raise InputError(
            f"{path} is truncated: its first line promises more vectors than the {rows:,} that it "
            "holds. Copy or download it again."
        )
    return WordTable(list(words), np.frombuffer(data, np.float32).reshape(len(words), -1))
