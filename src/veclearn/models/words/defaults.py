"""Options of the text methods that follow the size and the script of the text."""

import re

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.models.words.sgd.table_layout import keep_probability

_HAN = re.compile("[\u3400-\u9fff]")
_SYLLABIC = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")  # kana, Han and Hangul


def _share_in(script: re.Pattern[str], corpus: Corpus) -> float:
    found = [bool(script.match(word)) for word in corpus.words[:5000]]
    return float(np.average(found, weights=corpus.counts[:5000]))


def is_chinese(corpus: Corpus) -> bool:
    """Chinese has few function words, so a window spans more, and frequent words mean more.

    With the usual defaults its words are placed by their topic alone, and hardly by their kind.
    """
    return _share_in(_HAN, corpus) > 0.6


def default_window(corpus: Corpus, usual: int) -> int:
    return usual // 2 if is_chinese(corpus) else usual


def default_ngram_lengths(corpus: Corpus) -> tuple[int, int]:
    return (1, 3) if _share_in(_SYLLABIC, corpus) > 0.5 else (3, 6)


def default_epochs(n_tokens: int) -> int:
    """15 for ten million words, 30 for one million, and 4 for a billion."""
    return int(np.clip(round(15 * (1e7 / n_tokens) ** 0.3), 3, 200))


def default_decay(n_tokens: int, epochs: int) -> float:
    """Many passes over a short text overfit it; but a tiny text would decay to nothing."""
    strength = min(15 * (1e7 / n_tokens) ** 0.15, 20, n_tokens / 2000)
    return round(strength * min(1, (epochs / default_epochs(n_tokens)) ** 0.5), 1)


def default_sample(corpus: Corpus) -> float:
    """1e-4, or more for Chinese and where a small vocabulary would lose most of its text."""
    for step in (1e-3, 3e-3, 1e-2) if is_chinese(corpus) else (1e-4, 3e-4, 1e-3, 3e-3, 1e-2):
        if np.average(keep_probability(corpus.counts, step), weights=corpus.counts) > 0.4:
            return step
    return 0.0
