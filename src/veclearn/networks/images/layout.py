"""Rows of pixels as images, and back."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn


def as_images(rows: Tensor, shape: Sequence[int]) -> Tensor:
    """Channels stay last in memory, which is what a CPU convolves fastest."""
    return rows.reshape(-1, *shape).permute(0, 3, 1, 2)


def as_rows(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(1)


class Layout(nn.Module):
    """Rows have had the mean image taken off, which would show through as a ghost in each."""

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.shape = shape
        self.mean = nn.Buffer(torch.zeros(math.prod(shape)))  # less its own mean

    def images(self, rows: Tensor) -> Tensor:
        return as_images(rows + self.mean, self.shape)

    def rows(self, images: Tensor) -> Tensor:
        return as_rows(images) - self.mean
