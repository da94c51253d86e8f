"""Copies among images: proposed by their crops' descriptions and their codes, judged by pixels."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
from more_itertools import chunked

from veclearn.data.images.source import Images
from veclearn.data.stored.files import digests
from veclearn.machine import side_by_side, thread_count
from veclearn.models.protocols import Embedder, HasAxes, can, model_of
from veclearn.progress import Callback, Progress
from veclearn.tasks.duplicates import windows
from veclearn.tasks.duplicates.alignment import STRICT, USUAL, Guess, Overlay, Thumbnail, overlays
from veclearn.tasks.duplicates.candidates import near_points, projected, unique_pairs
from veclearn.tasks.duplicates.collection import distinct, first_of_equals
from veclearn.tasks.duplicates.windows import SIDE
from veclearn.tasks.items import Items

PREVIEW = 160  # pixels
CLOSE_UP = 768  # pixels at which pages are compared
BY_WINDOWS, BY_CODES = 20, 4  # neighbours that are proposed
LEAST_COARSE, LEAST_FINE = 0.65, 0.75  # cosines of descriptions
MOST_WINDOWS = 2**22  # of all the images, so that a large collection has fewer for each
MOST_HELD = 2**15  # thumbnails, of 11 kB each
CODE_WIDTH = 64
BURNT_COST = 7  # so that burning out a tenth of an image counts as halving its file
_ONE = 2**15 - 1  # in a description that is held. NumPy is slow to convert float16.
_AT_ONCE, _PAIRS_AT_ONCE = 1024, 2**13
_IMAGES_A_JOB, _PAIRS_A_JOB = 32, 256  # of a thread: some hundredths of a second

T = TypeVar("T")
R = TypeVar("R")


class _Match(NamedTuple):
    whole: int
    part: int
    overlay: Overlay


def needs_codes(embedder: Embedder, count: int) -> bool:
    """Principal components find no copy that the crops miss, if all of those are described."""
    is_described = count * len(windows.coarse().boxes) <= MOST_WINDOWS
    return not (is_described and can(model_of(embedder), HasAxes))


class ImageCollection:
    def __init__(self, items: Items, report: Callback) -> None:
        self.items, self.report = items, report
        self.held: dict[int, Thumbnail] = {}
        self.matches: dict[tuple[int, int], _Match] = {}
        self.has_look_alikes = np.zeros(len(items), bool)
        self.is_blank = np.zeros(len(items), bool)
        self.coverage = np.ones(len(items))  # of the widest image that each is a part of
        grid = windows.coarse(max(MOST_WINDOWS // len(items), 1))
        self.described = np.empty((len(grid.boxes), len(items), len(grid.weights)), np.int16)
        keys = []
        for row, preview in self._previews(np.arange(len(items))):
            thumbnail = Thumbnail.of(preview, SIDE)
            if row < MOST_HELD:
                self.held[row] = thumbnail
            self.is_blank[row] = thumbnail.is_mostly_blank
            self.described[:, row] = np.rint(_ONE * grid.describe(thumbnail.square))
            keys.append(digests([preview.tobytes() + str(preview.shape).encode()]).item())
            if row % 64 == 0:
                report(Progress("reading", row, len(items), "images"))
        self.firsts = first_of_equals(pl.Series(keys, dtype=pl.UInt64))

    def _previews(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        step = max(_AT_ONCE, len(self.items) // 256)  # each call looks through all the items
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            previews = self.items.source.pictures(some, PREVIEW) or []
            yield from zip(some.tolist(), previews, strict=True)

    def _thumbnails(self, rows: np.ndarray) -> dict[int, Thumbnail]:
        wanted = np.unique(rows)
        read = {
            row: Thumbnail.of(p, SIDE) for row, p in self._previews(wanted[wanted >= MOST_HELD])
        }
        return read | {row: self.held[row] for row in wanted[wanted < MOST_HELD].tolist()}

    def candidates(self) -> np.ndarray:
        """Those that pass the usual standard. The others show which images have look-alikes."""
        pairs = self._proposed()
        passes, misses = np.zeros((2, len(self.items)), int)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = pairs[start : start + _PAIRS_AT_ONCE]
            for pair, match in self._matches(some).items():
                if match.overlay.meets(USUAL):
                    self.matches[pair] = match
                    passes[list(pair)] += 1
                else:
                    misses[list(pair)] += 1
            self.report(Progress("aligning", start + len(some), len(pairs), "pairs"))
        self.has_look_alikes = 2 * misses > passes + 1
        return np.array(list(self.matches), int).reshape(-1, 2)

    def similarities(self, pairs: np.ndarray) -> np.ndarray:
        wanted = [(min(pair), max(pair)) for pair in pairs.tolist()]
        if unknown := [pair for pair in wanted if pair not in self.matches]:
            self.matches |= self._matches(np.array(unknown))
        found = np.zeros(len(pairs))
        for place, pair in enumerate(wanted):
            if pair not in self.matches:
                continue
            whole, part, laid = self.matches[pair]
            needs_care = self.has_look_alikes[list(pair)].any() or self.is_blank[whole]
            if not any(map(laid.meets, STRICT if needs_care else [USUAL])):
                continue
            found[place] = laid.agreement * min(laid.coverage, 1 / laid.coverage) ** 0.25
            self.coverage[part] = min(self.coverage[part], laid.coverage)
            self.coverage[whole] = min(self.coverage[whole], 1 / laid.coverage)
        return found

    def _proposed(self) -> np.ndarray:
        rows = distinct(self.firsts)
        pairs = [self._by_windows(rows)]
        if needs_codes(self.items.embedder, len(self.items)):
            pairs.append(self._by_codes(rows))
        return rows[unique_pairs(np.vstack(pairs))]

    def _by_windows(self, rows: np.ndarray) -> np.ndarray:
        points = self.described.take(rows, axis=1).reshape(-1, self.described.shape[2])
        squares, near = near_points(points, len(rows), BY_WINDOWS, self.report)
        own, places = np.nonzero(squares <= (2 - 2 * LEAST_COARSE) * _ONE**2)
        return np.column_stack([own, near[own, places] % len(rows)])

    def _by_codes(self, rows: np.ndarray) -> np.ndarray:
        codes = self.items.codes if self.items.pretrained is None else self.items.pretrained
        points = projected(codes, CODE_WIDTH, self.items.embedder.metric == "cosine")[rows]
        _, near = near_points(points, len(rows), BY_CODES + 1, self.report)
        return np.column_stack([np.arange(len(rows)).repeat(BY_CODES + 1), near.ravel()])

    def _matches(self, pairs: np.ndarray) -> dict[tuple[int, int], _Match]:
        """The pairs that can be laid on each other."""
        thumbnails, found = self._thumbnails(pairs), {}
        guesses = _first_guesses(pairs, thumbnails)
        tried = (Guess(thumbnails[whole], thumbnails[part], box) for whole, part, box in guesses)
        results = _in_threads(overlays, tried, _PAIRS_A_JOB)
        for (whole, part, _), laid in zip(guesses, results, strict=True):
            if laid and laid.meets(USUAL) and _may_hide_print(thumbnails[whole], thumbnails[part]):
                larger = self.items.source.pictures(np.array([whole, part]), CLOSE_UP) or []
                outer, inner = (Thumbnail.of(preview, CLOSE_UP) for preview in larger)
                (laid,) = overlays([Guess(outer, inner, laid.box)])
            if laid:
                found[min(whole, part), max(whole, part)] = _Match(whole, part, laid)
        return found

    def merits(self, rows: np.ndarray) -> list[np.ndarray]:
        """Size and coverage together, so that neither a thumbnail nor an enlarged crop wins."""
        images = self.items.source.original()
        assert isinstance(images, Images)
        measures = images.each_frame(_measured, rows.tolist(), 2**16, thread_count(None))
        numbers, burnt = np.transpose(list(measures))
        coverage = self.coverage[self.firsts[rows]]
        worth = np.log(numbers) + 4 * np.log(np.where(coverage > 0.97, 1, coverage))
        files = images.item_files()
        sizes = [os.path.getsize(files[row]) if files else 1 for row in rows]
        return [worth.round(2), np.log(sizes) - BURNT_COST * burnt]


def _measured(pixels: np.ndarray, alpha: bool) -> tuple[int, float]:
    """How many numbers its grey or colours take, and the share of them that are burnt out."""
    colours = pixels[..., :-1] if alpha else pixels
    sample = np.nan_to_num(colours[::3, ::3, :3].astype(np.float32), posinf=0, neginf=0)
    sample -= sample.min()
    is_grey = np.ptp(sample, axis=2).max() <= 0.01 * sample.max()
    # Not the maximum, which a JPEG's ringing lifts above a plain bright part.
    white = np.quantile(sample, 0.99) or sample.max()
    burnt = float(np.mean(sample >= 0.98 * white))
    return pixels.shape[0] * pixels.shape[1] * (1 if is_grey else 3), burnt


def _may_hide_print(one: Thumbnail, other: Thumbnail) -> bool:
    return one.is_mostly_blank and min(max(one.shape), max(other.shape)) == PREVIEW


def _first_guesses(
    pairs: np.ndarray, thumbnails: dict[int, Thumbnail]
) -> list[tuple[int, int, np.ndarray]]:
    """Which of each pair is the whole, which the part, and about where that lies."""
    grid = windows.fine()
    uncropped = {row: windows.fine(1).describe(t.square)[0] for row, t in thumbnails.items()}
    partners = defaultdict(list)
    for one, other in pairs.tolist():
        partners[one].append(other)
        partners[other].append(one)

    def best_windows(whole: int) -> tuple[list[float], list[int]]:
        parts = np.array([uncropped[part] for part in partners[whole]])
        cosines = parts @ grid.describe(thumbnails[whole].square).T
        return cosines.max(axis=1).tolist(), cosines.argmax(axis=1).tolist()

    best: dict[frozenset[int], float] = {}
    guesses = {}
    found = _in_threads(lambda some: list(map(best_windows, some)), partners, _IMAGES_A_JOB)
    for whole, (cosines, places) in zip(partners, found, strict=True):
        for part, cosine, window in zip(partners[whole], cosines, places, strict=True):
            if cosine > best.get(pair := frozenset([whole, part]), LEAST_FINE):
                best[pair], guesses[pair] = cosine, (whole, part, grid.boxes[window])
    return list(guesses.values())


def _in_threads(work: Callable[[list[T]], list[R]], items: Iterable[T], step: int) -> list[R]:
    """A result for each item, from work on `step` of them at a time."""
    with side_by_side(work, chunked(items, step), thread_count(None)) as results:
        return [result for some in results for result in some]
