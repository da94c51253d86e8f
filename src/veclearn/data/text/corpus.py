"""Text read once into a vocabulary and a memory-mapped stream of word numbers."""

import itertools
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from veclearn import store
from veclearn.data.shares import outline
from veclearn.data.spill import Spill
from veclearn.data.text import counting, phrases, token_buffers
from veclearn.data.text.chinese.learning import Start
from veclearn.data.text.lexicon import Lexicon
from veclearn.data.text.numbering import number_blocks
from veclearn.data.text.shares import NotUtf8Error, WordShare
from veclearn.data.text.source import TextList, Texts
from veclearn.data.text.tokenizers import Tokenizer
from veclearn.errors import InputError, option
from veclearn.kernels.marks import END_OF_LINE, RARE
from veclearn.kernels.tokens import renumber
from veclearn.machine import Threads
from veclearn.progress import Callback, Progress, silent
from veclearn.team import ALONE, Team

PIECE = 1024
_IDS_AT_ONCE = 2**20


@dataclass
class Corpus:
    """Words are numbered by falling count, and `END_OF_LINE` ends a line.

    If a team read it, `ids` has this process's share, and all else is of the whole text.
    """

    words: list[str]
    counts: np.ndarray
    ids: np.ndarray
    n_tokens: int  # rare words too
    min_count: int
    tokenizer: str | Tokenizer  # the rule that suits queries
    phrases: list[phrases.Pairs]
    checksum: int  # of the words and their order
    lexicon: Lexicon | None
    line_length: float  # the mean near the start of the text, with the line end

    def pieces(self) -> np.ndarray:
        """(start, stop) pairs that cover the stream once, cut at line ends where lines allow."""
        cuts = np.arange(0, len(self.ids), PIECE)
        for first in range(1, len(cuts) - 1, 4096):
            last = min(first + 4096, len(cuts) - 1)
            ahead = self.ids[first * PIECE : last * PIECE].reshape(-1, PIECE)
            cuts[first:last] += (ahead == END_OF_LINE).argmax(axis=1)  # 0 where the line runs on
        return np.column_stack([cuts, np.append(cuts, len(self.ids))[1:]])

    def thinned(self, keep: np.ndarray, rng: np.random.Generator) -> "Corpus":
        """The text with each word w kept at the rate `keep[w]`, and the counts to expect of it."""
        rates = np.append(keep, 1).astype(np.float32)  # the last is for line ends
        parts = (part[rng.random(len(part), np.float32) < rates[part]] for part in _parts(self.ids))
        return replace(self, ids=_stream(parts)[0], counts=self.counts * keep)


def read_corpus(
    source: Texts,
    *,
    tokenizer: str | Tokenizer = "words",
    start: Start | None = Start(),  # noqa: B008 - it cannot change
    min_count: int | None = None,
    join: bool | Sequence[phrases.Pairs] = False,
    keep_rare: bool = False,
    n_threads: int = 1,
    team: Team = ALONE,
    report: Callback = silent,
) -> Corpus:
    """`join` is True to learn phrases, or those to apply. `keep_rare` leaves RARE in gaps.

    The rule "words" learns a lexicon on top of `start`, or with None does without one.
    """
    rule = "whitespace" if callable(tokenizer) else tokenizer
    start = start if rule == "words" else None
    with Threads(n_threads) as threads:

        def number(texts: Texts) -> _Numbered:
            blocks, query_rule = _blocks(texts, tokenizer)
            return _Numbered(*number_blocks(blocks, rule, start, threads, team, report), query_rule)

        numbered, lexicon, query_rule = (
            number(source) if team.size == 1 else _number_share(number, source, team)
        )
        n_tokens = sum(team.gather(sum(block.n_tokens for block in numbered)))
        if n_tokens == 0:
            parts = [f"{source.name} holds no words.", *source.remarks, "Give text to learn from."]
            raise InputError(" ".join(parts))
        min_count = min_count or default_min_count(n_tokens, keep_rare)
        words, counts = counting.count_words(numbered, min_count, threads, team)
        words, counts, numbers = _ranked(words, counts, min_count, source, n_tokens)
        gaps = keep_rare or bool(join)  # a phrase must not be made across a rare word
        ids, checksum = _stream(
            threads.map(lambda b: counting.final_ids(b, numbers, gaps), numbered)
        )
    rounds: list[phrases.Pairs] = []
    planned: Sequence[phrases.Pairs | None] = (
        [None] * phrases.ROUNDS if join is True else join or []
    )
    for known in planned:
        report(Progress("joining phrases", len(rounds), phrases.ROUNDS))
        pairs = phrases.find_pairs(ids, words, counts, min_count, team) if known is None else known
        ids, words, counts = phrases.join_stream(ids, words, pairs)
        team.add_up(counts)
        rounds.append(pairs)
    if rounds:
        words, counts, numbers = _ranked(words, counts, min_count, source, n_tokens)
        ids, checksum = _stream(part[: renumber(part, numbers, keep_rare)] for part in _parts(ids))
    checksum = zlib.crc32(store.pack_strings(words).data, checksum)
    checksum = sum(part << 32 * rank for rank, part in enumerate(team.gather(checksum)))
    head = ids[:_IDS_AT_ONCE]
    length = team.first(len(head) / max(1, int(np.count_nonzero(head == END_OF_LINE))))
    return Corpus(
        words, counts, ids, n_tokens, min_count, query_rule, rounds, checksum, lexicon, length
    )


class _Numbered(NamedTuple):
    blocks: list[counting.NumberedBlock]
    lexicon: Lexicon | None
    query_rule: str | Tokenizer


def _number_share(number: Callable[[Texts], _Numbered], source: Texts, team: Team) -> _Numbered:
    team.agree(outline(source))
    try:
        numbered = number(share := WordShare(source, team, by_ranges=True))
    except NotUtf8Error:
        numbered = number(share := WordShare(source, team, by_ranges=False))
    team.agree(share.checksum)
    source.remarks[:] = dict.fromkeys(itertools.chain(*team.gather(source.remarks)))
    if callable(numbered.query_rule):
        return numbered
    return numbered._replace(query_rule=team.first(numbered.query_rule))  # by the first text


def _ranked(
    words: list[str], counts: np.ndarray, min_count: int, source: Texts, n_tokens: int
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The frequent enough words by falling count, their counts, and every old word's new number."""
    order = np.array(sorted(range(len(words)), key=words.__getitem__), int)
    order = order[np.argsort(-counts[order], kind="stable")]
    order = order[counts[order] >= min_count]
    if len(order) < 2:
        raise InputError(
            f"{source.name} has {n_tokens:,} words, and fewer than two different "
            f"ones occur {min_count} times or more. Give more text, or lower {option('min_count')}."
        )
    numbers = np.full(len(words), RARE, np.int32)
    numbers[order] = np.arange(len(order))
    return [words[i] for i in order.tolist()], counts[order], numbers


def _parts(ids: np.ndarray) -> Iterator[np.ndarray]:
    return (np.array(ids[i : i + _IDS_AT_ONCE]) for i in range(0, len(ids), _IDS_AT_ONCE))


def _stream(parts: Iterator[np.ndarray]) -> tuple[np.ndarray, int]:
    spill, checksum = Spill(), 0
    for ids in parts:
        spill.append(ids)
        checksum = zlib.crc32(ids.data, checksum)
    return spill.mapped(np.int32) if spill.size else np.empty(0, np.int32), checksum


def default_min_count(n_tokens: int, keep_rare: bool) -> int:
    """A short text has too few words that occur five times."""
    if n_tokens >= 100_000:
        return 5
    if n_tokens >= 20_000:
        return 3
    return 1 if keep_rare else 2


def _blocks(
    source: Texts, tokenizer: str | Tokenizer
) -> tuple[Iterator[token_buffers.Block], str | Tokenizer]:
    """The text in blocks, and the rule that suits queries."""
    if callable(tokenizer):  # called on this thread, as it may not be safe on several
        cut = (tokenizer(text) if isinstance(text, str) else text for text in source)
        return token_buffers.text_blocks(TextList(cut, source.reading)), tokenizer
    if (streams := source.streams()) is not None:
        blocks = itertools.chain.from_iterable(map(token_buffers.file_blocks, streams))
        return token_buffers.joined(blocks), tokenizer
    texts = iter(source)
    first = next(texts, "")
    rule = tokenizer if isinstance(first, str) else "whitespace"  # given tokens stay as they are
    return token_buffers.text_blocks(itertools.chain([first], texts)), rule
