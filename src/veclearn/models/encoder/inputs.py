"""A source's items as an encoder takes them, some at a time."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from more_itertools import constrained_batches

from veclearn.data.source import Source
from veclearn.data.text.source import Texts, as_string

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")
Job = tuple[Sequence[Any], "pl.Series | None"]  # items, with their names if the source gives them
# About a second's work for two cores, in characters, and what an image counts as.
_WORK_AT_ONCE, _IMAGE_WORK = 2**17, 2**13
_GPU_FACTOR = 16


def in_jobs(inputs: Iterable[T], on_gpu: bool) -> Iterator[Sequence[T]]:
    """Texts or images in parts that are short enough for a progress bar, and for Ctrl-C."""

    def work(item: Any) -> int:
        return len(item) + 1 if isinstance(item, str) else _IMAGE_WORK

    most = _WORK_AT_ONCE * (_GPU_FACTOR if on_gpu else 1)
    return constrained_batches(inputs, most, get_len=work, strict=False)


def named_jobs(source: Texts, on_gpu: bool) -> Iterator[Job]:
    for texts, names in source.batches():
        done = 0
        for job in in_jobs(map(as_string, texts), on_gpu):
            yield job, None if names is None else names.slice(done, len(job))
            done += len(job)


def key_of(item: str | np.ndarray) -> str | bytes:
    """The same for two texts or images only if they are the same."""
    return item if isinstance(item, str) else hashlib.blake2b(item.data).digest()


def fingerprint(inputs: Iterable[str | np.ndarray]) -> int:
    checksum = 0
    for key in map(key_of, inputs):
        data = key.encode("utf-8", "surrogatepass") if isinstance(key, str) else key
        checksum = zlib.crc32(data + b"\xff", checksum)
    return checksum


def hold_if_read_once(source: Source) -> None:
    """Keep the items of a pipe or an iterator, which come only once."""
    if not (source.files and all(map(os.path.isfile, source.files))):
        source.hold()


def counted(source: Source) -> int:
    hold_if_read_once(source)
    return source.count()
