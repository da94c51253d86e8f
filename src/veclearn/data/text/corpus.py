"""Text read once into a vocabulary and a memory-mapped stream of word numbers."""

import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from veclearn import store
from veclearn.data import files
from veclearn.data.text import counting, sources, token_buffers
from veclearn.data.spill import Spill
from veclearn.errors import InputError, option
from veclearn.machine import Threads
from veclearn.progress import Callback, Progress, silent

PIECE = 1024


@dataclass
class Corpus:
    """Words are numbered by falling count. In `ids` rare words are left out, and -1 ends a line."""

    words: list[str]
    counts: np.ndarray
    ids: np.ndarray
    n_tokens: int  # rare words too
    min_count: int
    tokenizer: str  # the rule that suits queries
    checksum: int  # of the words and their order

    def pieces(self) -> np.ndarray:
        """(start, stop) pairs that cover the stream once, cut at line ends where lines allow."""
        cuts = np.arange(0, len(self.ids), PIECE)
        for first in range(1, len(cuts) - 1, 4096):
            last = min(first + 4096, len(cuts) - 1)
            ahead = self.ids[first * PIECE : last * PIECE].reshape(-1, PIECE)
            cuts[first:last] += (ahead < 0).argmax(axis=1)  # 0 where the line runs on
        return np.column_stack([cuts, [*cuts[1:], len(self.ids)]])


def read_corpus(
    source: Any,
    *,
    tokenizer: str = "words",
    min_count: int | None = None,
    encoding: str | None = None,
    n_threads: int = 1,
    report: Callback = silent,
) -> Corpus:
    blocks, query_rule = _blocks(source, tokenizer, encoding, report)
    spill, numbered, n_tokens = Spill(), [], 0

    def number(block: token_buffers.Block) -> counting.NumberedBlock:
        return counting.number_block(token_buffers.token_buffer(block, tokenizer), spill)

    with Threads(n_threads) as threads:
        report(Progress("reading", 0, unit="words"))
        for block in threads.map(number, blocks):
            numbered.append(block)
            n_tokens += block.n_tokens
            report(Progress("reading", n_tokens, unit="words"))
        if n_tokens == 0:
            raise InputError(f"{sources.describe(source)} holds no words. Give text to learn from.")
        min_count = min_count or default_min_count(n_tokens)
        words, counts = counting.count_words(numbered, min_count, threads)
        if len(words) < 2:
            raise InputError(
                f"{sources.describe(source)} has {n_tokens:,} words, and fewer than two different "
                f"ones occur {min_count} times or more. Give more text, or lower {option('min_count')}."
            )
        order = np.array(sorted(range(len(words)), key=words.__getitem__))
        order = order[np.argsort(-counts[order], kind="stable")]
        words = [words[i] for i in order]
        checksum = zlib.crc32(store.pack_strings(words).data)
        numbers, stream = np.argsort(order), Spill()
        for ids in threads.map(lambda block: counting.final_ids(block, numbers), numbered):
            stream.append(ids)
            checksum = zlib.crc32(ids.data, checksum)
    return Corpus(
        words, counts[order], stream.mapped(np.int32), n_tokens, min_count, query_rule, checksum
    )


def default_min_count(n_tokens: int) -> int:
    """A short text has too few words that occur five times."""
    return 5 if n_tokens >= 100_000 else 3 if n_tokens >= 20_000 else 2


def _blocks(
    source: Any, tokenizer: str, encoding: str | None, report: Callback
) -> tuple[Iterator[token_buffers.Block], str]:
    def note(text: str) -> None:
        report(Progress(note=text))

    if paths := sources.paths_in(source):
        each = (files.read_text(path, encoding, note) for path in sources.text_files(paths, note))
        blocks = itertools.chain.from_iterable(map(token_buffers.file_blocks, each))
        return token_buffers.joined(blocks), tokenizer
    items = sources.each_text(source, encoding)
    first = next(items, "")
    rule = tokenizer if isinstance(first, str) else "whitespace"  # given tokens stay as they are
    return token_buffers.text_blocks(itertools.chain([first], items)), rule
