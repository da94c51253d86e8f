"""Token buffers for a model that has its lexicon already. Importing this loads Numba."""

import functools
from collections.abc import Callable

import numpy as np

from veclearn.data.text import earlier_chinese, token_buffers
from veclearn.data.text.earlier_trie import earlier_trie
from veclearn.data.text.lexicon import END, Lexicon, ended
from veclearn.data.text.source import Lines, decoded
from veclearn.kernels.hashing import LINE_END, TOKEN_END
from veclearn.kernels.tokens import GAP

_FIRST_HAN, _LAST_HAN = 0x4E00, 0x9FA5  # the usual characters, which no normalising changes
_SAMPLE_STEP = 101  # characters
_LEAST_HAN = 0.05  # of a text, for it to be worth taking apart


def token_buffer(lines: Lines, rule: str, lexicon: Callable[[], Lexicon | None]) -> np.ndarray:
    """For lines that each have their end. The lexicon is asked for only if it is needed."""
    if rule == "whitespace":
        return token_buffers.token_buffer(lines, rule, earlier_chinese.cut)
    is_chinese = _han_share(lines) > _LEAST_HAN
    own = lexicon() if is_chinese else None
    if not is_chinese or (rule == "words" and own and own.uncut):
        return _by_the_rule(lines, rule, lexicon)
    rest, runs, is_run = _apart(decoded(lines))
    tokens = _by_the_rule(rest, rule, lexicon)
    if not runs:
        return tokens
    places = np.flatnonzero(tokens == LINE_END)[is_run]
    tokens = np.insert(tokens, places.repeat(2), np.tile([TOKEN_END, GAP], len(places)))
    tokens[places + 2 * np.arange(1, len(places) + 1)] = TOKEN_END
    return token_buffers.with_chinese(tokens, runs, own or earlier_trie())


def _han_share(lines: Lines) -> float:
    """Roughly, of the characters."""
    if isinstance(lines, str):
        return float(_is_han(_code_points(lines[::_SAMPLE_STEP] + "\n")).mean())
    sample = np.frombuffer(lines[::_SAMPLE_STEP] + b"\n", np.uint8)
    firsts = sample[sample >> 6 != 0b10]  # of a character. A Han one's has its top four bits
    return float(((firsts >= 0xE0 | _FIRST_HAN >> 12) & (firsts <= 0xE0 | _LAST_HAN >> 12)).mean())


def _by_the_rule(lines: Lines, rule: str, lexicon: Callable[[], Lexicon | None]) -> np.ndarray:
    if rule == "words" and (own := lexicon()):
        tokens, runs = token_buffers.without_chinese(lines, own)
        return token_buffers.with_chinese(tokens, ended(runs), own) if runs else tokens

    def cut(run: str) -> list[str]:
        words = lexicon()
        return words.cut(run) if words else earlier_chinese.cut(run)

    return token_buffers.token_buffer(lines, rule, cut)


def _apart(lines: str) -> tuple[str, str, np.ndarray]:
    """The runs of Han characters between ASCII ones, which need none of the rule's patterns.

    Returns the text with a line end for each, the runs `ended`, and which line ends are runs.
    """
    codes = _code_points(lines)
    codes = np.where(codes < 2**16, _plain_forms().take(codes, mode="clip"), codes)
    edges = np.flatnonzero(np.diff(_is_han(codes), prepend=False))
    starts, stops = edges[::2], edges[1::2]
    is_bare = (codes[starts - 1] < 128) & (codes[stops] < 128)  # the text's last is a line end
    starts, stops = starts[is_bare], stops[is_bare]
    flips = np.zeros(len(codes), bool)
    flips[starts] = flips[stops] = True
    inside = np.logical_xor.accumulate(flips)
    runs = np.where(inside, codes, np.uint32(ord(END)))[inside | flips]
    codes[starts] = ord("\n")
    return _text(codes[~inside | flips]), _text(runs), inside[codes == ord("\n")]


@functools.cache
def _plain_forms() -> np.ndarray:
    """For each character up to FFFF, an ASCII one that the word rules treat alike, or itself."""
    forms = np.arange(2**16, dtype=np.uint32)
    forms[0xFF01:0xFF5F] = np.arange(0x21, 0x7F)  # the full-width forms
    forms[_code_points("\u3000、。〈〉《》「」『』【】〔〕“”—")] = ord(" ")
    forms[_code_points("‘’…")] = _code_points("''.")
    return forms


def _is_han(codes: np.ndarray) -> np.ndarray:
    return (codes >= _FIRST_HAN) & (codes <= _LAST_HAN)


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _text(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")
