"""Text read once into a vocabulary and a memory-mapped stream of word numbers."""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from veclearn import store
from veclearn.data.spill import Spill
from veclearn.data.text import counting, phrases, token_buffers
from veclearn.data.text import source as sources
from veclearn.data.text.tokenizers import Tokenizer
from veclearn.errors import InputError, option
from veclearn.kernels.tokens import RARE, renumber
from veclearn.machine import Threads
from veclearn.progress import Callback, Progress, silent

PIECE = 1024
_IDS_AT_ONCE = 2**20


@dataclass
class Corpus:
    """Words are numbered by falling count, and -1 ends a line."""

    words: list[str]
    counts: np.ndarray
    ids: np.ndarray
    n_tokens: int  # rare words too
    min_count: int
    tokenizer: str | Tokenizer  # the rule that suits queries
    phrases: list[phrases.Pairs]
    checksum: int  # of the words and their order

    def pieces(self) -> np.ndarray:
        """(start, stop) pairs that cover the stream once, cut at line ends where lines allow."""
        cuts = np.arange(0, len(self.ids), PIECE)
        for first in range(1, len(cuts) - 1, 4096):
            last = min(first + 4096, len(cuts) - 1)
            ahead = self.ids[first * PIECE : last * PIECE].reshape(-1, PIECE)
            cuts[first:last] += (ahead == -1).argmax(axis=1)  # 0 where the line runs on
        return np.column_stack([cuts, np.append(cuts[1:], len(self.ids))])

    def thinned(self, keep: np.ndarray, rng: np.random.Generator) -> "Corpus":
        """The text with each word w kept at the rate `keep[w]`, and the counts to expect of it."""
        rates = np.append(keep, 1).astype(np.float32)  # the last is for line ends
        parts = (part[rng.random(len(part), np.float32) < rates[part]] for part in _parts(self.ids))
        return replace(self, ids=_stream(parts)[0], counts=self.counts * keep)


def read_corpus(
    source: Any,
    *,
    tokenizer: str | Tokenizer = "words",
    min_count: int | None = None,
    join: bool | Sequence[phrases.Pairs] = False,
    keep_rare: bool = False,
    encoding: str | None = None,
    n_threads: int = 1,
    report: Callback = silent,
) -> Corpus:
    """`join` is True to learn phrases, or those to apply. `keep_rare` leaves RARE in gaps."""
    blocks, query_rule = _blocks(source, tokenizer, encoding, report)
    rule = "whitespace" if callable(tokenizer) else tokenizer
    spill = Spill()
    numbered = []
    n_tokens = 0

    def number(block: token_buffers.Block) -> counting.NumberedBlock:
        return counting.number_block(token_buffers.token_buffer(block, rule), spill)

    with Threads(n_threads) as threads:
        report(Progress("reading", 0, unit="words"))
        for block in threads.map(number, blocks):
            numbered.append(block)
            n_tokens += block.n_tokens
            report(Progress("reading", n_tokens, unit="words"))
        if n_tokens == 0:
            raise InputError(f"{sources.describe(source)} holds no words. Give text to learn from.")
        min_count = min_count or default_min_count(n_tokens, keep_rare)
        words, counts = counting.count_words(numbered, min_count, threads)
        words, counts, numbers = _ranked(words, counts, min_count, source, n_tokens)
        gaps = keep_rare or bool(join)  # a phrase must not be made across a rare word
        ids, checksum = _stream(
            threads.map(lambda b: counting.final_ids(b, numbers, gaps), numbered)
        )
    rounds: list[phrases.Pairs] = []
    for known in [None] * phrases.ROUNDS if join is True else join or []:
        report(Progress("joining phrases", len(rounds), phrases.ROUNDS))
        rounds.append(phrases.find_pairs(ids, words, counts, min_count) if known is None else known)
        ids, words, counts = phrases.join_stream(ids, words, rounds[-1])
    if rounds:
        words, counts, numbers = _ranked(words, counts, min_count, source, n_tokens)
        ids, checksum = _stream(part[: renumber(part, numbers, keep_rare)] for part in _parts(ids))
    checksum = zlib.crc32(store.pack_strings(words).data, checksum)
    return Corpus(words, counts, ids, n_tokens, min_count, query_rule, rounds, checksum)


def _ranked(
    words: list[str], counts: np.ndarray, min_count: int, source: Any, n_tokens: int
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The frequent enough words by falling count, their counts, and every old word's new number."""
    order = np.array(sorted(range(len(words)), key=words.__getitem__), int)
    order = order[np.argsort(-counts[order], kind="stable")][
        : np.count_nonzero(counts >= min_count)
    ]
    if len(order) < 2:
        raise InputError(
            f"{sources.describe(source)} has {n_tokens:,} words, and fewer than two different "
            f"ones occur {min_count} times or more. Give more text, or lower {option('min_count')}."
        )
    numbers = np.full(len(words), RARE, np.int32)
    numbers[order] = np.arange(len(order))
    return [words[i] for i in order], counts[order], numbers


def _parts(ids: np.ndarray) -> Iterator[np.ndarray]:
    return (np.array(ids[i : i + _IDS_AT_ONCE]) for i in range(0, len(ids), _IDS_AT_ONCE))


def _stream(parts: Iterator[np.ndarray]) -> tuple[np.ndarray, int]:
    spill, checksum = Spill(), 0
    for ids in parts:
        spill.append(ids)
        checksum = zlib.crc32(ids.data, checksum)
    return spill.mapped(np.int32), checksum


def default_min_count(n_tokens: int, keep_rare: bool) -> int:
    """A short text has too few words that occur five times."""
    return 5 if n_tokens >= 100_000 else 3 if n_tokens >= 20_000 else 1 if keep_rare else 2


def _blocks(
    source: Any, tokenizer: str | Tokenizer, encoding: str | None, report: Callback
) -> tuple[Iterator[token_buffers.Block], str | Tokenizer]:
    def note(text: str) -> None:
        report(Progress(note=text))

    if callable(tokenizer):  # called on this thread, as it may not be safe on several
        cut = (
            tokenizer(t) if isinstance(t, str) else t for t in sources.each_text(source, encoding)
        )
        return token_buffers.text_blocks(sources.each_text(cut)), tokenizer
    if paths := sources.paths_in(source):
        each = sources.each_file(paths, encoding, note)
        blocks = itertools.chain.from_iterable(map(token_buffers.file_blocks, each))
        return token_buffers.joined(blocks), tokenizer
    items = sources.each_text(source, encoding)
    first = next(items, "")
    rule = tokenizer if isinstance(first, str) else "whitespace"  # given tokens stay as they are
    return token_buffers.text_blocks(itertools.chain([first], items)), rule
