"""Shifted, mirrored and relit copies of images, which make a few hundred go as far as thousands.

Pixels are moved whole, so that the copies are as sharp as the images that will be restored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from veclearn.networks.objective import Batch

COLOUR_GAIN = 0.3  # how far the channels' gains differ, as a share of the whole image's


@dataclass(frozen=True)
class Moves:
    shift: float  # at most, as a share of a side
    mirrored: float = 0.0  # the chance of it
    upturned: float = 0.0
    gain: float = 0.0  # the largest change of contrast

    def draw(self, shape: Sequence[int], n: int, share: float, rng: np.random.Generator) -> Batch:
        """For n images, of which a `share` are moved."""
        height, width, channels = shape
        is_moved = rng.random((n, 1)) < share

        def sources(length: int, reversed_share: float) -> np.ndarray:
            """Where each line comes from. What is shifted in is a reflection."""
            shifts = np.rint(rng.uniform(-self.shift, self.shift, (n, 1)) * length * is_moved)
            lines = (np.arange(length) + shifts.astype(int)) % (2 * length)
            lines = np.minimum(lines, 2 * length - 1 - lines)
            return np.where(is_moved & (rng.random((n, 1)) < reversed_share), lines[:, ::-1], lines)

        change = rng.uniform(-1, 1, (n, 1)) + COLOUR_GAIN * rng.uniform(-1, 1, (n, channels))
        return {
            "lines": sources(height, self.upturned),
            "columns": sources(width, self.mirrored),
            "gains": 1 + self.gain * change * is_moved,
        }


def moved(images: Tensor, drawn: Mapping[str, Tensor]) -> Tensor:
    each = torch.arange(len(images), device=images.device)[:, None, None]
    pixels = images.permute(0, 2, 3, 1)[each, drawn["lines"][:, :, None], drawn["columns"][:, None]]
    return (pixels * drawn["gains"][:, None, None]).permute(0, 3, 1, 2)
