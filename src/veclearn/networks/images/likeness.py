"""Short descriptions of images, which are near each other where the images are alike.

They are the directions in patch features that differ most between images, and least between
distorted views of one: linear discriminant analysis, with every image as a class of its own.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.networks.images.layout import Layout
from veclearn.networks.images.patches import Matcher, Patches
from veclearn.networks.images.subspace import leading_axes
from veclearn.networks.images.views import distorted

DIM = 48
SEARCHED = 200  # principal axes; a few thousand images cannot tell more of them apart from chance
VIEWS_IN_ALL, MOST_VIEWS = 8000, 6  # forty to an axis, unless the images are very few
# Textures have an alignment of about 0.01, photos of a subject 0.05, and centred objects on a
# plain ground 0.2 or more. Position counts in full from the first of these limits.
SUBJECT_ALIGNMENT, OBJECT_ALIGNMENT = 0.06, 0.12
FAINT = 0.1  # a spread between images, against that between views, which is not worth enlarging


class Likeness(nn.Module):
    def __init__(self, shape: Sequence[int], patterns: int, matcher: Matcher | None = None) -> None:
        super().__init__()
        self.layout = Layout(shape)
        self.patches = Patches(shape, patterns, matcher)
        width = len(self.patches.pooling) * patterns
        self.alignment = nn.Buffer(torch.zeros(()))
        self.centre = nn.Buffer(torch.zeros(width))
        self.axes = nn.Buffer(torch.zeros(width, DIM))

    @property
    def is_aligned(self) -> bool:
        """Whether the images are framed alike, as digits and portraits are."""
        return float(self.alignment) > OBJECT_ALIGNMENT

    def position_weight(self) -> Tensor:
        """From 0, where a pattern means the same anywhere in an image, to 1."""
        return (self.alignment / SUBJECT_ALIGNMENT).clamp(0, 1)

    def _features(self, cells: Tensor, axes: Tensor | None = None) -> Tensor:
        """Each of length 1. With `axes`, their parts along those, which saves a pass over them."""
        anywhere = cells.square().mean(1, keepdim=True).sqrt()
        features = torch.lerp(anywhere, cells, self.position_weight()).flatten(1)
        lengths = features.norm(dim=1, keepdim=True).clamp_min(1e-12)
        return (features if axes is None else features @ axes) / lengths

    def describe(self, rows: Tensor) -> Tensor:  # (n, width) -> (n, DIM), of length 1
        found = self._features(self.patches(self.layout.images(rows)), self.axes)
        return F.normalize(found - self.centre @ self.axes)

    def learn(self, rows: Tensor, rng: np.random.Generator) -> None:
        images = self.layout.images(rows)
        self.patches.learn(images, rng)
        cells = self.patches(images)
        self.alignment.copy_(_alignment(cells))
        features = self._features(cells)
        self.centre.copy_(features.mean(0))
        features -= self.centre
        searched = min(SEARCHED, len(features))
        basis, _ = leading_axes(lambda: [features], len(self.centre), searched, rng)
        views = [features @ basis]
        for _ in range(int(np.clip(VIEWS_IN_ALL // len(images), 2, MOST_VIEWS))):
            view = distorted(images, self.is_aligned, rng)
            views.append(self._features(self.patches(view), basis))
        steady = _steady_axes(torch.stack(views).cpu().double()).to(basis)
        self.axes.copy_(basis @ steady)


def _alignment(cells: Tensor) -> Tensor:
    """Of the differences between an image's cells, the share that all images have in common.

    If they have none, then anything can be anywhere, and where it is says nothing.
    """
    layouts = (cells - cells.mean(1, keepdim=True)).flatten(1)
    common = layouts.mean(0).square().sum() / layouts.square().sum(1).mean().clamp_min(1e-12)
    return common - 1 / len(cells)  # which chance would give


def _steady_axes(views: Tensor) -> Tensor:
    """(features, DIM), from (views, images, features)."""
    views = views - views.mean(1, keepdim=True)
    means = views.mean(0)
    changes = (views - means).flatten(0, 1)
    within = changes.T @ changes / (len(changes) - len(means))
    variances, axes = torch.linalg.eigh(within)
    # Shrunk halfway to their mean, or else a direction in which nothing happens would win.
    whitening = axes * (variances + variances.mean() + 1e-12).rsqrt()
    _, spreads, turns = torch.linalg.svd(means @ whitening / len(means) ** 0.5, False)
    # Half whitened: the first few directions would otherwise decide every distance.
    weights = spreads.sqrt() / (spreads + FAINT)
    found = (whitening @ turns.T * weights)[:, :DIM]
    return F.pad(found, (0, DIM - found.shape[1]))
