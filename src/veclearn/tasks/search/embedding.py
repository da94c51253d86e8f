"""Codes for an index, of which only the new ones are computed."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from more_itertools import consume

from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.data.stored.files import FileRecord, digests
from veclearn.data.text.source import Text, TextList, Texts
from veclearn.models.protocols import Embedder
from veclearn.progress import Callback, silent, without_remarks
from veclearn.tasks.embed import checked_chunks
from veclearn.tasks.items import joined
from veclearn.tasks.search.codes import Codes
from veclearn.tasks.search.passages import Passages
from veclearn.team import ALONE, Team


def content_keys(source: Source, files: FileRecord | None) -> np.ndarray | None:
    """A digest of each text or image. Rows have none, as embedding one is quicker than that."""
    if isinstance(source, Texts):
        return digests(map(_bytes_of, source))
    if files is None or not source.has_pictures:
        return None
    from veclearn.data.images.source import Images

    if not isinstance(source, Images):
        return None
    contents = []
    frames_before: dict[Path, int] = {}
    for holder, size in zip(source.stacks, source.sizes, strict=True):
        if isinstance(holder, Path):
            digest = files.digests[files.numbers[os.path.abspath(holder)]]
            first = frames_before.get(holder, 0)
            contents.append(digests(b"%d %d" % (digest, first + i) for i in range(size)))
            frames_before[holder] = first + size
        else:
            form = f"{holder.dtype} {holder.shape[1:]}".encode()
            contents.append(digests(form + frame.tobytes() for frame in holder))
    return np.concatenate(contents)


def _bytes_of(text: Text) -> bytes:
    return (text if isinstance(text, str) else "\0".join(["", *text])).encode("utf-8", "replace")


def codes_of(
    embedder: Embedder,
    source: Source,
    keys: np.ndarray | None,
    earlier: Codes | None,
    report: Callback,
    team: Team,
) -> tuple[Codes, int]:
    """Also the number that were embedded. The others are the `earlier` codes of the same keys."""
    if keys is None or earlier is None or earlier.keys is None or not len(keys):
        team.first(None)  # which tells helpers that all are wanted
        codes = _embedded(embedder, source, report, team)
        return replace(codes, keys=keys), len(codes)
    order = np.argsort(earlier.keys)
    nearest = order[np.searchsorted(earlier.keys, keys, sorter=order) % len(order)]
    new = np.flatnonzero(earlier.keys[nearest] != keys)
    team.first(new)
    fresh = _embedded(embedder, source.only(new), report, team) if len(new) else None
    merged = {}
    for name in ("values", "usable", "pretrained"):
        if (before := getattr(earlier, name)) is not None:
            merged[name] = before[nearest]
            if fresh:
                merged[name][new] = getattr(fresh, name)
    return Codes(**merged, keys=keys), len(new)


def help_with_codes(embedder: Embedder, source: Source, team: Team) -> None:
    """Another process's side of rank 0's `codes_of`. It needs no earlier codes, and keeps none."""
    new: np.ndarray | None = team.first(None)
    if new is None or len(new):
        consume(checked_chunks(embedder, source if new is None else source.only(new), silent, team))


def passage_codes(
    embedder: Embedder,
    passages: Passages,
    earlier: Codes | None,
    report: Callback,
    team: Team = ALONE,
) -> Codes | None:
    """None if no text is long enough to have passages."""
    if not passages.texts:
        return None
    texts, quiet = TextList(passages.texts, Reading()), without_remarks(report, "passages")
    return codes_of(embedder, texts, content_keys(texts, None), earlier, quiet, team)[0]


def _embedded(embedder: Embedder, source: Source, report: Callback, team: Team) -> Codes:
    whole = joined(list(checked_chunks(embedder, source, report, team)))
    return Codes(whole.values, np.asarray(whole.usable), whole.pretrained)
