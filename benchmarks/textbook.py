"""The textbook's MNIST autoencoder, as a baseline."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn


def _stack(sizes: list[int]) -> list[nn.Module]:
    return [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.ReLU())][:-1]


def autoencoder(images: np.ndarray) -> tuple[nn.Module, nn.Module]:
    """784-1000-500-250-2 and its mirror: Adam at 1e-2, batches of 128, 10 epochs."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # its weight decay makes denormals, which would slow it
    sizes = [784, 1000, 500, 250, 2]
    encoder, decoder = nn.Sequential(*_stack(sizes)), nn.Sequential(*_stack(sizes[::-1]), nn.Tanh())
    whole = nn.Sequential(encoder, decoder)
    optimiser = torch.optim.Adam(whole.parameters(), 1e-2, weight_decay=1e-5)
    rows = torch.from_numpy(images)
    for _ in range(10):
        for batch in torch.randperm(len(rows)).split(128):
            optimiser.zero_grad()
            nn.functional.mse_loss(whole(rows[batch]), rows[batch]).backward()
            optimiser.step()
    return encoder.requires_grad_(False), decoder.requires_grad_(False)
