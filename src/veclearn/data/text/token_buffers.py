"""Text cut into blocks, and blocks turned into the token buffers that the kernels read."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np
from more_itertools import constrained_batches

from veclearn.data import files
from veclearn.data.files import well_formed
from veclearn.data.text import tokenizers
from veclearn.data.text.lexicon import END, CutsRuns, Lexicon
from veclearn.data.text.source import Lines, Text, decoded
from veclearn.data.text.trie import parted
from veclearn.kernels.hashing import LINE_END, TOKEN_END
from veclearn.kernels.tokens import APOSTROPHE, GAP, fill_gaps, fold_ascii

Block = str | list[Text]
_TOKEN_END, _LINE_END = chr(0xDC00 + TOKEN_END), chr(0xDC00 + LINE_END)  # as surrogate escapes
_GAP = chr(0xDC00 + GAP)
_TOKEN_LENGTH = 6  # characters that a token in a list is reckoned at, with its end


@functools.cache
def _byte_table(name: str) -> np.ndarray:
    """What each byte becomes under a rule, so that the rule is written only once.

    GAP sends a byte's surroundings through the full rule.
    """
    table = np.arange(256, dtype=np.uint8)
    for byte in range(128):
        tokens = tokenizers.TOKENIZERS[name](chr(byte))
        table[byte] = ord(tokens[0]) if tokens else TOKEN_END
    table[ord("\n")] = LINE_END
    if name in tokenizers.MARKED:
        table[128:] = GAP
    if name == "words":
        table[list(b"+#")] = GAP
        table[APOSTROPHE] = APOSTROPHE  # too common for the full rule, so the kernel decides
    return table


_CONTRACTED = np.array([int.from_bytes(word.encode()) for word in tokenizers.CONTRACTED], np.int64)


def file_blocks(pieces: Iterable[str]) -> Iterator[str]:
    """One file's text in blocks that end between words, the last at a line end."""
    pending: list[str] = []
    for piece in pieces:
        cut = piece.rfind("\n") + 1
        if not cut:
            cut = max(piece.rfind(gap) for gap in " \t。") + 1
        if cut:
            yield "".join([*pending, piece[:cut]])
            pending = []
        if cut < len(piece):
            pending.append(piece[cut:])
    yield "".join([*pending, "\n"])


def joined(blocks: Iterable[str]) -> Iterator[str]:
    """Small blocks, as of many short files, put together."""
    return map("".join, constrained_batches(blocks, files.BLOCK // 2, strict=False))


def text_blocks(texts: Iterable[Text]) -> Iterator[list[Text]]:
    return map(list, constrained_batches(texts, files.BLOCK, get_len=_size, strict=False))


def _size(text: Text) -> int:
    """Roughly a text's characters, with its line end."""
    characters = len(text) if isinstance(text, str) else _TOKEN_LENGTH * len(text)
    return characters + 1


def token_buffer(
    block: Block | Lines,
    tokenizer: str,
    cut_han: tokenizers.HanCutter,
    uncut: re.Pattern[str] | None = None,
) -> np.ndarray:
    if isinstance(block, Lines):
        return _from_text(block, tokenizer, cut_han, uncut)
    parts = [np.empty(0, np.uint8)]
    for raw, texts in itertools.groupby(block, lambda text: isinstance(text, str)):
        if raw:
            parts.append(_from_text("\n".join([*map(str, texts), ""]), tokenizer, cut_han, uncut))
        else:
            lines = [_TOKEN_END.join(tokenizers.all_well_formed(list(tokens))) for tokens in texts]
            parts.append(_escaped(_LINE_END.join([*lines, ""])))
    return np.concatenate(parts)


def without_chinese(block: Block | Lines, lexicon: Lexicon) -> tuple[np.ndarray, list[str]]:
    """A buffer by the rule `words` with GAP for each run of Han characters, and those runs."""
    runs: list[str] = []

    def set_aside(run: str) -> list[str]:
        runs.append(run)
        return [_GAP]

    return token_buffer(block, "words", set_aside, lexicon.uncut), runs


def with_chinese(buffer: np.ndarray, runs: str, lexicon: CutsRuns) -> np.ndarray:
    """Its gaps filled with the words of the runs, which are `ended`."""
    return filled(buffer, parted(runs, lexicon.stops(runs), TOKEN_END))


def chinese_lines(runs: str, lexicon: Lexicon) -> np.ndarray:
    """A buffer with a line of words for each of the runs, which are `ended`."""
    words = parted(runs, lexicon.stops(runs), TOKEN_END)
    words[words == ord(END)] = LINE_END
    return words


def filled(buffer: np.ndarray, fillings: np.ndarray) -> np.ndarray:
    out = np.empty(len(buffer) + len(fillings), np.uint8)
    return out[: fill_gaps(buffer, fillings, out)]


def _escaped(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-8", "surrogateescape"), np.uint8)


def _from_text(
    block: Lines, tokenizer: str, cut_han: tokenizers.HanCutter, uncut: re.Pattern[str] | None
) -> np.ndarray:
    if uncut:  # its words may span spaces, so all of the text takes the full rule
        marked = decoded(block).replace("\0", " ").replace("\n", "\0")
        tokens = tokenizers.marked_words(well_formed(marked), cut_han, uncut)
        return _escaped(_TOKEN_END.join([*tokens, ""]).replace("\0", _LINE_END))
    try:
        data = block.encode() if isinstance(block, str) else block
    except UnicodeEncodeError:
        data = well_formed(decoded(block)).encode()
    table = _byte_table(tokenizer)
    if tokenizer == "whitespace":
        return np.frombuffer(data.translate(table.tobytes()), np.uint8)
    # ASCII needs only the table. The runs with other characters go through the full rule together.
    folded, rest = np.empty((2, len(data) + 1), np.uint8)
    n_folded, n_rest = fold_ascii(np.frombuffer(data, np.uint8), table, _CONTRACTED, folded, rest)
    if not n_rest:
        return folded[:n_folded]
    runs = rest[:n_rest].tobytes().decode()
    tokens = tokenizers.MARKED[tokenizer](runs, cut_han)
    return filled(folded[:n_folded], _escaped(_TOKEN_END.join(tokens)))
