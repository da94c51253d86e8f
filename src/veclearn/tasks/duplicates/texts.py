"""Copies among texts: proposed by MinHash (Broder, 1997), and judged word by word."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cpdist

from veclearn.data.files import well_formed
from veclearn.data.text.source import Texts, as_string
from veclearn.progress import Callback, Progress
from veclearn.tasks.duplicates.candidates import ORDERS, pairs_by_sorting
from veclearn.tasks.duplicates.collection import distinct, first_of_equals
from veclearn.tasks.duplicates.wording import Wording, plain, unsigned

HASHES = 64
LEAST_SHARED = 0.3  # of two texts' runs of four bytes
LEAST_SIMILARITY = 0.6
LONG = 2000  # bytes, from which texts are compared by words, as characters would take too long
FEW = 5  # texts that can share a phrase before it looks like a formula
_BYTES_AT_ONCE = 2**17  # whose hashes stay in a core's cache
_MOST_PHRASES = 2**25  # that are counted; beyond it, a sample is


class TextCollection:
    def __init__(self, source: Texts, report: Callback) -> None:
        keys, texts, lengths, done = [], [], [], 0
        for batch, _ in source.batches():
            raw = pl.Series([well_formed(as_string(text)) for text in batch], dtype=pl.String)
            raw = raw.str.strip_chars()
            words = plain(raw)
            words = words.zip_with(words != "", raw)  # a text of punctuation is as it is typed
            keys.append(raw.hash().scatter((raw == "").arg_true(), None))
            texts.append(words)
            lengths.append(words.str.count_matches(" ", literal=True))
            done += len(raw)
            report(Progress("reading", done, None, "texts"))
        self.firsts, self.report = first_of_equals(pl.concat(keys)), report
        self.texts, self.lengths = pl.concat(texts, rechunk=True), pl.concat(lengths).to_numpy() + 1
        # Texts that differ only in case, spacing and punctuation are looked for as one.
        self.alike = first_of_equals(self.texts.hash())
        self.rows = np.intersect1d(distinct(self.alike), distinct(self.firsts), assume_unique=True)

    def candidates(self) -> np.ndarray:
        sketches = np.empty((len(self.rows), HASHES), np.uint16)
        for places, texts in self._blocks("sketching", _BYTES_AT_ONCE):
            sketches[places] = min_hashes(unsigned(texts))
        rng = np.random.default_rng(0)
        choices = (rng.choice(HASHES, 4, replace=False) for _ in range(ORDERS))
        keys = (sketches.take(chosen, axis=1).view(np.uint64)[:, 0] for chosen in choices)
        near = pairs_by_sorting(keys, sketches, _share_equal, LEAST_SHARED, self.report)
        respelt = np.setdiff1d(distinct(self.firsts), self.rows, assume_unique=True)
        return np.vstack([np.column_stack([self.alike[respelt], respelt]), self.rows[near]])

    def similarities(self, pairs: np.ndarray) -> np.ndarray:
        ones, others = (self.texts.gather(side) for side in pairs.T)
        found = (ones == others).to_numpy().astype(float)
        is_near = _likeness(unsigned(ones), unsigned(others)) >= LEAST_SIMILARITY
        places = np.flatnonzero(is_near & (found < 1))
        if len(places):
            evidence = self._evidence[self.alike[pairs[places]]].min(axis=1).tolist()
            verdicts = map(self._wording.are_copies, ones[places], others[places], evidence)
            places = places[np.fromiter(verdicts, bool)]
            found[places] = _likeness(ones[places], others[places])
        return found

    def merits(self, rows: np.ndarray) -> list[np.ndarray]:
        return [self.lengths[rows].astype(int)]

    def _blocks(self, stage: str, size: int) -> Iterator[tuple[slice, pl.Series]]:
        """The distinct texts, about `size` bytes at a time, with their places among `rows`."""
        ends = np.cumsum(self.texts.str.len_bytes().to_numpy()[self.rows] + 1, dtype=np.int64)
        starts = np.flatnonzero(np.diff(ends // size, prepend=-1)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(ends)], strict=False):
            yield slice(start, stop), self.texts.gather(self.rows[start:stop])
            self.report(Progress(stage, stop, len(ends), "texts"))

    @cached_property
    def _wording(self) -> Wording:
        tallies = [
            texts.str.split(" ").list.unique().explode().alias("word").value_counts()
            for _, texts in self._blocks("counting words", 2**23)
        ]
        counts = pl.concat(tallies).group_by("word").sum().filter(pl.col("count") > 1)
        return Wording(dict(counts.iter_rows()))

    @cached_property
    def _evidence(self) -> np.ndarray:
        """How many of each text's three-word phrases are shared, but with only a few others.

        That is what copies have in common, unlike the texts of one template or a stock question.
        """
        step = 1 + int(self.lengths[self.rows].sum()) // _MOST_PHRASES
        owners, phrases = [], []
        for places, texts in self._blocks("counting phrases", 2**22):
            own, hashes = _phrases(texts)
            sampled = (hashes >> 32) % step == 0
            owners.append(self.rows[places][own[sampled]].astype(np.int32))
            phrases.append(hashes[sampled])
        hashes = np.concatenate(phrases)
        del phrases
        order = np.argsort(hashes)
        hashes, rows = hashes[order], np.concatenate(owners)[order]
        del order
        counts = np.diff(np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1], True]))
        weights = np.where(counts > 1, np.minimum(1, FEW / counts) ** 2, 0).astype(np.float32)
        rare = np.bincount(rows, weights.repeat(counts), len(self.texts))
        shared = np.bincount(rows[(counts > 1).repeat(counts)], minlength=len(self.texts))
        # Among stock phrases, a few rare ones in common are easily luck.
        return step * rare * rare / np.maximum(shared, 1)


def _likeness(ones: pl.Series, others: pl.Series) -> np.ndarray:
    """The share of their characters that each two texts have in common, in order."""
    is_long = ones.str.len_bytes() > LONG
    found = np.zeros(len(ones))
    short = (side.filter(~is_long).to_list() for side in (ones, others))
    found[~is_long.to_numpy()] = cpdist(*short, scorer=Indel.normalized_similarity)
    for place in is_long.arg_true():
        found[place] = Levenshtein.normalized_similarity(ones[place].split(), others[place].split())
    return found


def min_hashes(texts: pl.Series) -> np.ndarray:
    """(texts, HASHES). Two texts agree in about the share of four-byte runs that they share."""
    padded = "  " + texts + "  "
    sizes = padded.str.len_bytes().to_numpy().astype(int)
    starts = np.cumsum(sizes) - sizes
    data = np.frombuffer(padded.str.join("").item().encode(), np.uint8)
    runs = np.ndarray(len(data) - 3, "<u4", data, strides=(1,)) * np.uint32(0x9E3779B1)
    for back in (1, 2, 3):  # runs that reach into the next text repeat the last whole one
        runs[starts[1:] - back] = runs[starts[1:] - 4]
    runs ^= runs >> 15
    factors = np.random.default_rng(0).integers(2**32, size=HASHES, dtype=np.uint32) | 1
    least = np.column_stack([np.minimum.reduceat(runs * factor, starts) for factor in factors])
    return (least ^ least >> 16).astype(np.uint16)


def _share_equal(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.bitwise_count((ones == others).view(np.uint64)).sum(axis=1) / HASHES


def _phrases(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The place of a text and a hash, once for each run of three words that it has."""
    words = pl.DataFrame({"word": ("^ " + texts + " $").str.split(" ")}).with_row_index()
    words = words.explode("word")
    owners, hashes = words["index"].to_numpy(), words["word"].hash().to_numpy()
    runs = hashes[:-2] * np.uint64(3) + hashes[1:-1] * np.uint64(5) + hashes[2:] * np.uint64(7)
    inside = owners[:-2] == owners[2:]
    found = pl.DataFrame({"owner": owners[2:][inside], "hash": runs[inside]}).unique()
    return found["owner"].to_numpy(), found["hash"].to_numpy()
