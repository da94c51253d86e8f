"""Noise that is added to clean images, whose range is 0 to 1."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from veclearn.errors import OptionError, option

_USUAL = {
    "gaussian": "5-50",
    "poisson": "25",
    "speckle": "20",
    "salt-pepper": "5",
    "multiplicative": "1",
}
_IN_PERCENT = ("speckle", "salt-pepper")
_LEVELS = re.compile(r"(?P<low>\d*\.?\d+)(?:%?-(?P<high>\d*\.?\d+))?(?P<percent>%?)")


@dataclass(frozen=True)
class Noise:
    """A level is a deviation in 255ths (at white, for Poisson), or a percentage: of the pixels for
    salt and pepper, and of each pixel's value for speckle's deviation.
    """

    kind: str
    low: float
    high: float

    @classmethod
    def parse(cls, text: object) -> Self:
        kind, _, levels = str(text).lower().replace(" ", "").partition(":")
        kind = kind.replace("_", "-").replace("-and-", "-")
        match = _LEVELS.fullmatch(levels or _USUAL.get(kind, ""))
        unwanted_levels = kind == "multiplicative" and levels != ""
        if kind in _USUAL and match and not unwanted_levels:
            low, high = float(match["low"]), float(match["high"] or match["low"])
            # scikit-image gives the amount as a fraction, so 0.05 without a % sign means 5%.
            if kind in _IN_PERCENT and high < 1 and not match["percent"]:
                low, high = 100 * low, 100 * high
            highest = 100 if kind in _IN_PERCENT else 1000
            if low <= high and 0 < high <= highest:
                return cls(kind, low, high)
        raise OptionError(
            f"{option('noise')} {text!r} is not known. "
            "Use gaussian:25, gaussian:5-50, poisson:25, speckle:20%, salt-pepper:5% "
            "or multiplicative."
        )

    @property
    def is_white(self) -> bool:
        """Whether it averages to nothing and touches every pixel, so that it can be measured."""
        return self.kind in ("gaussian", "poisson", "speckle")

    def add(self, clean: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A noisy copy of (n, height, width, channels) images, and each one's level."""
        levels = rng.uniform(self.low, self.high, (len(clean), 1, 1, 1)).astype(np.float32)
        if self.kind == "gaussian":
            noisy = clean + levels / 255 * rng.standard_normal(clean.shape, np.float32)
        elif self.kind == "poisson":
            photons = (255 / np.maximum(levels, 0.1)) ** 2
            noisy = rng.poisson(np.maximum(clean, 0) * photons) / photons
        elif self.kind == "speckle":
            noisy = clean * (1 + levels / 100 * rng.standard_normal(clean.shape, np.float32))
        elif self.kind == "salt-pepper":
            draws = rng.random(clean.shape, np.float32) * 100
            noisy = clean.copy()
            noisy[draws < levels] = 0
            noisy[draws < levels / 2] = 1  # half of the pixels that were hit
        else:
            noisy = (clean + 0.25) * 0.1 * rng.random(clean.shape, np.float32)
        return noisy.astype(np.float32), levels
