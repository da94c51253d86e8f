"""Word vectors as a network's input layer."""

from typing import Any

import numpy as np
import torch
from torch import nn


def layer(weights: np.ndarray, **options: Any) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.from_numpy(weights), **options)


def padded(rows: list[list[int]], length: int, padding: int) -> torch.Tensor:
    ids = [row[:length] + [padding] * (length - len(row)) for row in rows]
    return torch.tensor(ids, dtype=torch.long).reshape(len(rows), length)
