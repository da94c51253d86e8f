"""A text's lexicon: how much Chinese it needs, and how it joins that of an earlier model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from veclearn.data.text import tokenizers
from veclearn.data.text.chinese.kanji import is_japanese, kanji_words
from veclearn.data.text.lexicon import Lexicon, costs_of
from veclearn.progress import Callback, Progress, remark

# Words are discovered in this many characters at most, which takes a few seconds and 200 MB. It
# is more than the longest classic novels have.
MOST_CHARACTERS = 3_000_000
# With less than this share of Han characters, and fewer than a short story has, a text is in
# another language and only quotes some Chinese. Its model is not made to carry a dictionary.
LEAST_SHARE, LEAST_CHARACTERS = 0.01, 20_000


@dataclass(frozen=True)
class Start:
    """What a lexicon is learned on top of: the user's words, and an earlier model's."""

    lexicon: Lexicon = field(default_factory=lambda: Lexicon.of({}, {}))
    vocabulary: Sequence[str] = ()


def learn_lexicon(
    start: Start, parts: Iterable[list[str]], n_han: int, size: int, report: Callback
) -> Lexicon:
    """`parts` hold a text's runs of Han characters: `n_han` characters of `size` in all.

    The earlier words keep their costs, so that only a new word can change how a text is cut.
    """
    if not n_han:
        return start.lexicon
    rng, share = np.random.default_rng(0), MOST_CHARACTERS / n_han  # the same for every seed
    runs = [run for part in parts for run in compress(part, rng.random(len(part)) < share)]
    costs, forms = start.lexicon.word_costs(), start.lexicon.forms
    # The earlier words count too, as a few more lines may not show their language.
    if not start.lexicon.knows_chinese and is_japanese([*runs, *costs]):
        costs = kanji_words(runs) | costs
    elif n_han >= min(LEAST_SHARE * size, LEAST_CHARACTERS):
        from veclearn.data.text.chinese.discovery import discover
        from veclearn.data.text.chinese.reference import simplified

        report(Progress("finding Chinese words"))
        found, forms = discover(runs), forms or simplified()
        dropped = found.glued - {word.translate(forms) for word in start.vocabulary}
        earlier = ((word.translate(forms), cost) for word, cost in costs.items())
        costs = found.costs | {word: cost for word, cost in earlier if word not in dropped}
        if found.n_new:
            remark(report, f"Found {found.n_new:,} Chinese word(s) that the dictionary lacks.")
    elif not start.lexicon.knows_chinese:
        costs = _quoted_words(runs) | costs
    return Lexicon.of(costs, forms).with_dictionary(start.lexicon.dictionary)


def lexicon_of_texts(start: Start, texts: Sequence[str], report: Callback) -> Lexicon:
    runs = [run for text in texts for run in tokenizers.han_runs(text)]
    return learn_lexicon(start, [runs], sum(map(len, runs)), sum(map(len, texts)), report)


def _quoted_words(runs: list[str]) -> dict[str, int]:
    """Only the dictionary's words that occur. rjieba finds them without reading it all."""
    import rjieba

    counts = Counter(word for run in runs for word in rjieba.cut(run, hmm=False))
    # As if they were spread over a Chinese text, so that they suit one that comes later.
    shares = np.array(list(counts.values())) / LEAST_CHARACTERS
    return dict(zip(counts, costs_of(shares).tolist(), strict=True))
