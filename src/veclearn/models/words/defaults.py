"""Options of the text methods that follow the size and the script of the text."""

import re
from typing import TYPE_CHECKING

import numpy as np

from veclearn.models.words.subsampling import keep_probability

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus

_HAN = re.compile("[\u3400-\u9fff]")
_SYLLABIC = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")  # kana, Han and Hangul
_JUDGED_WORDS = 5000  # the commonest, from which a text's script is told
# From fastText's 1e-4 up through word2vec's 1e-3, in half decades.
_SAMPLES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2)
_CHINESE_SAMPLES = (1e-3, 3e-3, 1e-2)
# Of the text, after subsampling. Prose keeps more even at 1e-4. A small vocabulary does not, and
# its frequent words are not mere function words.
_LEAST_KEPT = 0.4
_SHORT_LINE = 16  # words, which is a headline or a short message


def _share_in(script: re.Pattern[str], corpus: "Corpus") -> float:
    found = [bool(script.match(word)) for word in corpus.words[:_JUDGED_WORDS]]
    return float(np.average(found, weights=corpus.counts[:_JUDGED_WORDS]))


def is_chinese(corpus: "Corpus") -> bool:
    """Chinese has few function words, so a window spans more, and frequent words mean more.

    With the usual defaults its words are placed by their topic alone, and hardly by their kind.
    """
    return _share_in(_HAN, corpus) > 0.6


def is_chinese_prose(corpus: "Corpus") -> bool:
    """Not headlines, each of which is on one topic, and is wanted for it."""
    return is_chinese(corpus) and corpus.line_length > _SHORT_LINE


def default_window(corpus: "Corpus", usual: int) -> int:
    if is_chinese_prose(corpus):
        return usual // 2
    return _SHORT_LINE if is_chinese(corpus) else usual


def default_ngram_lengths(corpus: "Corpus") -> tuple[int, int]:
    return (1, 3) if _share_in(_SYLLABIC, corpus) > 0.5 else (3, 6)


def default_epochs(n_tokens: int) -> int:
    """15 for ten million words, 30 for one million, and 4 for a billion.

    A short text needs more passes to settle, and can afford them: ten times the text takes five
    times as long. The largest get about word2vec's usual 5.
    """
    return int(np.clip(round(15 * (1e7 / n_tokens) ** 0.3), 3, 200))


def default_decay(n_tokens: int, epochs: int) -> float:
    """Many passes over a short text overfit it; but a tiny text would decay to nothing.

    The scores are flat around these values: twice as much costs about 0.01 of similarity.
    """
    strength = min(15 * (1e7 / n_tokens) ** 0.15, 20, n_tokens / 2000)
    return round(strength * min(1, (epochs / default_epochs(n_tokens)) ** 0.5), 1)


def default_sample(corpus: "Corpus") -> float:
    """1e-4, or more for Chinese and where a small vocabulary would lose most of its text."""
    samples = _CHINESE_SAMPLES if is_chinese(corpus) else _SAMPLES
    for sample in samples:
        kept = np.average(keep_probability(corpus.counts, sample), weights=corpus.counts)
        if kept > _LEAST_KEPT:
            return sample
    return 0.0
