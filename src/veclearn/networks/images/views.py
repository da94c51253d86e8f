"""Images as another camera might have framed and lit them: changes that leave them alike.

None is so strong as to hide a difference that is plain to the eye, such as red against blue.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

CROP = 0.3  # of a side, at most
# Under a half, so that an image stays apart from its mirror image where that is what differs.
MIRRORED = 0.25
# Aligned objects, such as letters, often have a left and a right. They lean and slip instead.
TURN, SLIP = 0.2, 0.1  # radians, and half sides
TINT, CAST = 0.3, 0.5  # a channel's gain, and its offset in deviations of the pixels
CONTRAST = 2.0  # a factor, either way


def distorted(images: Tensor, is_aligned: bool, rng: np.random.Generator) -> Tensor:
    n, channels = images.shape[:2]

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.from_numpy(rng.uniform(low, high, (n, *shape))).to(images)

    stretch = 1 + CROP * uniform(-CROP, CROP, 2)
    sizes = (uniform(1 - CROP, 1, 1) * stretch).clamp(max=1)
    centres = (1 - sizes) * uniform(-1, 1, 2)
    frames = torch.diag_embed(sizes)
    if is_aligned:
        angles = uniform(-TURN, TURN)
        turns = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], 1)
        frames = frames @ turns.view(n, 2, 2)
        centres += uniform(-SLIP, SLIP, 2)
    else:
        frames[:, 0, 0] *= uniform(-MIRRORED, 1 - MIRRORED).sign()
    grid = F.affine_grid(torch.cat([frames, centres[:, :, None]], 2), list(images.shape), False)
    views = F.grid_sample(images, grid, "bicubic", "reflection", align_corners=False)
    views *= 1 + uniform(-TINT, TINT, channels, 1, 1)
    views += uniform(-CAST, CAST, channels, 1, 1)
    views.lerp_(views.mean(1, keepdim=True), uniform(0, 1, 1, 1, 1))  # towards grey
    views *= CONTRAST ** uniform(-1, 1, 1, 1, 1)
    return views.contiguous(memory_format=torch.channels_last)
