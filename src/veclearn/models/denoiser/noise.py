"""Noise that is added to clean images, whose range is 0 to 1."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from veclearn.errors import OptionError, option

_USUAL = {"gaussian": "5-50", "poisson": "25", "salt-pepper": "5", "multiplicative": "1"}


@dataclass(frozen=True)
class Noise:
    """A level is a deviation in 255ths (at white, for Poisson), or a percentage of the pixels."""

    kind: str
    low: float
    high: float

    @classmethod
    def parse(cls, text: object) -> Self:
        kind, _, levels = str(text).lower().replace(" ", "").partition(":")
        kind = kind.replace("_", "-").replace("-and-", "-")
        match = re.fullmatch(r"(\d*\.?\d+)(?:-(\d*\.?\d+))?(%?)", levels or _USUAL.get(kind, ""))
        if kind in _USUAL and match and not (levels and kind == "multiplicative"):
            low, high = float(match[1]), float(match[2] or match[1])
            # A share, as scikit-image has it.
            if kind == "salt-pepper" and high < 1 and not match[3]:
                low, high = 100 * low, 100 * high
            if low <= high and 0 < high <= (100 if kind == "salt-pepper" else 1000):
                return cls(kind, low, high)
        raise OptionError(
            f"{option('noise')} {text!r} is not known. "
            "Use gaussian:25, gaussian:5-50, poisson:25, salt-pepper:5% or multiplicative."
        )

    def add(self, clean: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A noisy copy of (n, height, width, channels) images, and each one's level."""
        levels = rng.uniform(self.low, self.high, (len(clean), 1, 1, 1)).astype(np.float32)
        if self.kind == "gaussian":
            noisy = clean + levels / 255 * rng.standard_normal(clean.shape, np.float32)
        elif self.kind == "poisson":
            photons = (255 / np.maximum(levels, 0.1)) ** 2
            noisy = rng.poisson(np.maximum(clean, 0) * photons) / photons
        elif self.kind == "salt-pepper":
            draws = rng.random(clean.shape, np.float32) * 100
            noisy = np.where(draws < levels, draws < levels / 2, clean)
        else:
            noisy = (clean + 0.25) * 0.1 * rng.random(clean.shape, np.float32)
        return noisy.astype(np.float32), levels
