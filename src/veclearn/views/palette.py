"""The colours of a map's categories."""

from matplotlib import colormaps
from matplotlib.colors import to_hex

GREY = "#c8c8c8"  # for items without a category, so the palette itself has no greys


def _palette() -> list[str]:
    """Matplotlib's ten hues, strong and then light, with two darker ones in place of its greys."""
    paired, dark = ([to_hex(colormaps[name](i)) for i in range(20)] for name in ("tab20", "tab20b"))
    paired[14], paired[15] = dark[0], dark[4]
    return paired[::2] + paired[1::2]


PALETTE = _palette()
