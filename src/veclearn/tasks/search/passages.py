"""Long texts in parts, since one code for a whole document drowns any detail in it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from veclearn.data.files import well_formed
from veclearn.data.text.breaks import break_between
from veclearn.data.text.source import Texts, as_string

# In bytes of UTF-8, since a Chinese character says about as much as three letters.
LONG_TEXT, PASSAGE = 1000, 700


class Passages(NamedTuple):
    texts: list[str]
    places: np.ndarray  # (passages, 3): the item, and the first and the stop character in its text


def passages_of(source: Texts) -> Passages:
    texts, places = [], []
    for item, given in enumerate(source):
        text = as_string(given)
        if 4 * len(text) <= LONG_TEXT:
            continue
        text = well_formed(text)
        for start, stop in _spans(text):
            texts.append(text[start:stop])
            places.append((item, start, stop))
    return Passages(texts, np.array(places, np.int64).reshape(-1, 3))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    if (size := len(text.encode())) <= LONG_TEXT:
        return
    longest, place = PASSAGE * len(text) // size, 0
    while len(text) - place > 4 * longest // 3:
        cut = break_between(text, place + longest // 3, place + longest)
        yield place, cut
        place = cut
    yield place, len(text)
