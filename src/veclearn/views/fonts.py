"""Finding installed fonts for the characters that a figure's own font lacks."""

import functools
from contextlib import suppress

from matplotlib import font_manager, ft2font
from matplotlib.figure import Figure
from matplotlib.text import Text

USUAL = "DejaVu Sans"  # which comes with Matplotlib


def lacking(figure: Figure) -> set[str]:
    """The characters of a figure that none of their text's fonts has."""
    characters: dict[tuple[str, ...], set[str]] = {}
    for text in figure.findobj(Text):
        if text.get_visible() and not text.get_text().isascii():
            characters.setdefault(tuple(text.get_fontfamily()), set()).update(text.get_text())
    found = set()
    for families, wanted in characters.items():
        for family in families:
            wanted -= _drawn(
                font_manager.findfont(font_manager.FontProperties(family=[family])), wanted
            )
        found |= {character for character in wanted if character.isprintable()}
    return found


def families_for(characters: set[str]) -> list[str]:
    """Few families that have as many of the characters as the installed ones can."""
    if not characters:
        return []
    offers = {family: _drawn(path, characters) for family, path in _installed().items()}
    chosen = []
    while any(offers.values()):
        # Of equally complete families, a sans-serif one suits the rest of the figure.
        best = max(offers, key=lambda family: (len(offers[family]), "Sans" in family))
        chosen.append(best)
        offers = {family: offer - offers[best] for family, offer in offers.items()}
    return chosen


def _drawn(path: str, characters: set[str]) -> set[str]:
    try:
        font = ft2font.FT2Font(path)
    except (OSError, RuntimeError):  # removed or damaged since it was listed
        return set()
    if not font.scalable:  # such as colour emoji, which are bitmaps
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


@functools.cache
def _installed() -> dict[str, str]:
    """The file of each family's regular font."""
    manager = font_manager.fontManager
    # Matplotlib lists the fonts once and for ever, and so misses any that were installed later.
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)

    def irregularity(font: font_manager.FontEntry) -> tuple[bool, float]:
        return font.style != "normal", manager.score_weight("normal", font.weight)

    files: dict[str, str] = {}
    for font in sorted(manager.ttflist, key=irregularity):
        if "lastresort" not in font.name.replace(" ", "").lower():  # its glyphs are all boxes
            files.setdefault(font.name, font.fname)
    return files
