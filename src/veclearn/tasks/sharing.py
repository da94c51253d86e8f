"""Codes that several processes compute between them, and that each gets whole and in order."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.images.source import Images
from veclearn.data.shares import outline, own_places, place_of
from veclearn.data.source import Chunk, Source
from veclearn.data.text.shares import TextShare
from veclearn.data.text.source import Texts
from veclearn.models.protocols import Embedder, HoldsItems, can
from veclearn.models.rows.base import RowModel
from veclearn.models.saved import fingerprint_of, saved_form
from veclearn.team import Team, differing_inputs

Placed = tuple[np.ndarray, Chunk]  # with each item's number in the input


def shared_chunks(embedder: Embedder, source: Source, team: Team) -> Iterator[Chunk]:
    """As `embedder.code_chunks(source)`."""
    if can(embedder, HoldsItems) and not embedder.holds(source):
        embedder = embedder.inner_model()
    saved = None if can(embedder, HoldsItems) else saved_form(embedder)
    team.agree([fingerprint_of(saved), outline(source)])
    if saved and isinstance(source, Texts):
        share = TextShare(source, team)
        yield from _in_order(_text_codes(embedder, share, team), team)
        team.agree(share.checksum)
    elif saved and isinstance(source, Images):
        yield from _in_order(_image_codes(embedder, source, team), team)
    elif isinstance(embedder, RowModel):
        yield from _in_order(_row_codes(embedder, source, team), team)
    else:  # codes that are stored already, or another library's, which come all at once
        yield from embedder.code_chunks(source)
    source.remarks[:] = dict.fromkeys(itertools.chain(*team.gather(source.remarks)))


def _counted(chunks: Iterable[Chunk]) -> Iterator[Placed]:
    done = 0
    for chunk in chunks:
        yield np.arange(done, done + chunk.values.shape[0]), chunk
        done += chunk.values.shape[0]


def _text_codes(embedder: Embedder, share: TextShare, team: Team) -> Iterator[Placed]:
    for numbers, chunk in _counted(embedder.code_chunks(share)):
        yield place_of(numbers, team), chunk


def _image_codes(embedder: Embedder, images: Images, team: Team) -> Iterator[Placed]:
    """A file's frames stay together, so that it is decoded once."""
    stacks = zip(images.stacks, images.sizes, strict=True)
    groups = [[size] if isinstance(holder, Path) else [1] * size for holder, size in stacks]
    sizes = np.concatenate(groups).astype(int)
    is_own = np.zeros(len(sizes), bool)
    is_own[own_places(0, len(sizes), team)] = True
    rows = np.flatnonzero(is_own.repeat(sizes))
    if len(rows):
        for numbers, chunk in _counted(embedder.code_chunks(images.only(rows))):
            yield rows[numbers], chunk


def _row_codes(model: RowModel, source: Source, team: Team) -> Iterator[Placed]:
    """The processes take turns at the chunks. Each has to read the others' too."""
    every = _counted(model.row_chunks(source))
    for places, chunk in itertools.islice(every, team.rank, None, team.size):
        yield places, model.encode_chunk(chunk, source)


def _in_order(own: Iterator[Placed], team: Team) -> Iterator[Chunk]:
    """Items that arrive before their turn wait for it."""
    waiting: list[Placed] = []
    done, total = 0, None
    for arrived in team.gather_each(own):
        if not done and not waiting:
            total = sum(chunk.total or 0 for _, chunk in arrived) or None
        places, chunks = zip(*waiting, *arrived, strict=True)
        numbers = np.concatenate(places)
        order = np.argsort(numbers)
        ready = int(np.count_nonzero(numbers[order] == done + np.arange(len(order))))
        if ready:
            yield replace(_picked(chunks, order[:ready]), total=total)
        done += ready
        later = order[ready:]
        waiting = [(numbers[later], _picked(chunks, later))] if len(later) else []
    if waiting:
        raise differing_inputs()


def _picked(chunks: Sequence[Chunk], rows: np.ndarray) -> Chunk:
    """Some items of one model's chunks, counted through them all."""

    def pick(parts: list[Any]) -> Any:
        if parts[0] is None:
            return None
        return (pl.concat if isinstance(parts[0], pl.Series) else np.concatenate)(parts)[rows]

    names = ("values", "items", "usable", "pretrained")
    return Chunk(**{name: pick([getattr(chunk, name) for chunk in chunks]) for name in names})
