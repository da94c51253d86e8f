"""Categories that are slips of the hand, though the model was fitted on them."""

import numpy as np

MOST_SLIPS = 3  # in the sample, of one misspelling
COMMONER = 20  # times, is what was meant
SHORTEST = 4  # letters of a word that can be told from its misspelling


def slips_among(levels: list[str], counts: np.ndarray) -> np.ndarray:
    """Rare ones that are a letter away from a common one, or the only rare ones of their column."""
    is_alone = counts <= 1
    if is_alone.sum() <= 2 and counts.sum() >= 100 and counts[~is_alone].min() >= COMMONER:
        return is_alone
    is_slip = np.zeros(len(levels), bool)
    words = [level.casefold() for level in levels]
    for rare in np.flatnonzero(counts <= MOST_SLIPS):
        common = np.flatnonzero(counts >= COMMONER * max(counts[rare], 1))
        is_slip[rare] = any(_is_misspelling(words[rare], words[meant]) for meant in common)
    return is_slip


def _is_misspelling(word: str, meant: str) -> bool:
    """Not of a code or a grade, such as "type a", whose neighbours are meant."""
    from rapidfuzz.distance import OSA  # which a table without rare levels does without

    changed = [own for own in meant.split() if own not in word.split()]
    is_word = all(own.isalpha() and len(own) >= SHORTEST for own in changed)
    return is_word and OSA.distance(word, meant) == 1
