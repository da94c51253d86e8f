"""Japanese, which shares the Han characters but not the words. Its kana set most of them apart."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from veclearn.data.text.lexicon import costs_of

# Between kana, runs of kanji have about 2 characters, where Chinese clauses have 5 or more.
MOST_MEAN_RUN = 3
# Of the characters, those in forms that only Japan uses. Its prose has three times this share.
LEAST_OWN_FORMS = 0.03
LONGEST_WORD = 3  # kanji; a longer run is a compound


def is_japanese(runs: Sequence[str]) -> bool:
    """From a text's runs of Han characters."""
    size = sum(map(len, runs))
    if size >= MOST_MEAN_RUN * len(runs):
        return False
    own = sum(n for character, n in Counter("".join(runs)).items() if _is_japans_own(character))
    return own >= LEAST_OWN_FORMS * size


def _is_japans_own(character: str) -> bool:
    """Whether Japan's character set has it, and neither China's nor Taiwan's."""
    in_japan, in_china, in_taiwan = (
        character.encode(encoding, "ignore") for encoding in ("shift_jis", "gb2312", "big5")
    )
    return bool(in_japan) and not (in_china or in_taiwan)


def kanji_words(runs: Sequence[str]) -> dict[str, int]:
    """The costs of the short runs, into which compounds are then cut.

    A lone kanji is left out, so that it costs more than any word, and no word is split.
    """
    counts: Counter[str] = Counter()
    for run in runs:
        if len(run) == 4:  # nearly always two and two
            counts.update([run[:2], run[2:]])
        elif 1 < len(run) <= LONGEST_WORD:
            counts[run] += 1
    shares = np.array(list(counts.values())) / len(runs)
    return dict(zip(counts, costs_of(shares).tolist(), strict=True))
