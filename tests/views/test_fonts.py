import functools
import string
from pathlib import Path

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.text import Text

import veclearn as vl
from veclearn.views import fonts

WORDS = ["猫", "狗", "曹操", "cat"]


@pytest.fixture
def installed(monkeypatch):
    """The system's font files, of which Matplotlib's list knows none."""
    files = []
    own = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    monkeypatch.setattr(fonts, "_installed", functools.cache(fonts._installed.__wrapped__))
    vl.WordVectors(WORDS, np.random.default_rng(0).normal(size=(4, 2))).save("v")
    return files


def made_font(family, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": family, "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path := str(Path(f"{family}.ttf").resolve()))
    return path


def test_any_font_with_the_glyphs_is_used(installed, cli):
    Path("broken.ttf").write_text("no font")
    installed += ["broken.ttf", made_font("Latin", string.ascii_letters)]
    installed += [made_font("Most", "猫狗曹"), made_font("Rest", "猫操")]
    (label,) = [text for text in vl.plot_map("v").findobj(Text) if text.get_text() == "曹操"]
    assert label.get_fontfamily() == ["DejaVu Sans", "Most", "Rest"]
    cli("map", "v", "-o", "map.png")
    assert "font" not in cli.err


def test_characters_without_a_font_are_named(installed, cli):
    installed.append(made_font("Some", "猫曹操"))
    cli("map", "v", "-o", "map.png")
    assert "No installed font has 狗," in cli.err
