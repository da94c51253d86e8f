"""Features from small patterns that are learned from the images (Coates, Lee and Ng 2011)."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.algebra import principal_axes

SIDE = 6  # pixels, which did best in the paper
MOST_VALUES = 512  # in a patch, whose covariance is inverted; many channels get smaller patches
MOST_PLACES = 32  # along a side; looking at more costs time and tells no more
CELLS = 4  # along a side: enough for a subject's layout, and few enough to forgive a shift
PATCHES_PER_PATTERN, KMEANS_ROUNDS = 150, 8  # patterns need to be varied, and not exact
# Shares of the mean variance, added before dividing by one, so that noise is not blown up.
CONTRAST_FLOOR = WHITENING_FLOOR = 0.1
THRESHOLD = 0.7  # deviations of a match; weaker ones are chance, and count for nothing
# Patches at a time: what stays in a core's cache, and what keeps a card busy.
CPU_PATCHES, GPU_PATCHES = 2**12, 2**19
MANY_PATCHES = 2**17  # fewer, as a query has, are not worth loading a kernel for

# `kernels.patches.pooled_matches`, which this layer cannot import, and so is handed.
Matcher = Callable[..., np.ndarray]


def _pooling(places: int) -> Tensor:
    """(CELLS, places) Gaussian weights, which overlap so that a small shift changes little."""
    in_cells = (torch.arange(places) + 0.5) * CELLS / places
    offsets = in_cells - (torch.arange(CELLS)[:, None] + 0.5)
    return torch.softmax(-2 * offsets**2, 1)  # a deviation of half a cell


def _means(length: int, side: int, stride: int) -> Tensor:
    """(places, length): the weights that average each patch's part of a line."""
    offsets = torch.arange(length) - torch.arange(0, length - side + 1, stride)[:, None]
    return ((offsets >= 0) & (offsets < side)) / side


class Patches(nn.Module):
    """How strongly each pattern shows in each cell of an image, as (n, cells, patterns)."""

    def __init__(self, shape: Sequence[int], count: int, matcher: Matcher | None = None) -> None:
        super().__init__()
        self.matcher = matcher
        height, width, channels = shape
        widest = max(2, math.isqrt(MOST_VALUES // channels))
        self.side = min(SIDE, widest, math.ceil(min(height, width) / 2))
        self.stride = [math.ceil(side / MOST_PLACES) for side in (height, width)]
        self.row_means = nn.Buffer(_means(height, self.side, self.stride[0]), persistent=False)
        self.column_means = nn.Buffer(_means(width, self.side, self.stride[1]), persistent=False)
        self.down, self.across = _pooling(len(self.row_means)), _pooling(len(self.column_means))
        self.pooling = nn.Buffer(torch.kron(self.down, self.across), persistent=False)
        self.patterns = nn.Buffer(torch.zeros(count, channels, self.side, self.side))
        self.biases = nn.Buffer(torch.zeros(count))
        self.floor = nn.Buffer(torch.ones(()))

    def forward(self, images: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # a graph cannot loop over a batch of any size
            return self._pooled(images)
        places = self.pooling.shape[1]
        is_plain = images.is_cpu and images.dtype == torch.float32 and not images.requires_grad
        if self.matcher and is_plain and len(images) * places >= MANY_PATCHES:
            return self._pooled_by(self.matcher, images)
        at_once = CPU_PATCHES if images.is_cpu else GPU_PATCHES
        return torch.cat([self._pooled(part) for part in images.split(max(1, at_once // places))])

    def _gains(self, images: Tensor) -> Tensor:
        """(n, rows, columns): what evens out each patch's contrast."""

        def patch_means(values: Tensor) -> Tensor:
            """By products, which take a CPU a third of the time of `avg_pool2d`."""
            return self.row_means @ (values.mean(1) @ self.column_means.T)

        variances = (patch_means(images.square()) - patch_means(images).square()).clamp_min(0)
        return (variances + self.floor).rsqrt()

    def _pooled(self, images: Tensor) -> Tensor:
        gains = self._gains(images).flatten(1)[:, :, None]
        matches = F.conv2d(images, self.patterns, stride=self.stride).flatten(2).transpose(1, 2)
        strengths = torch.addcmul(self.biases, matches, gains).relu_()  # (n, places, patterns)
        return (self.pooling @ strengths).sqrt()

    def _pooled_by(self, matcher: Matcher, images: Tensor) -> Tensor:
        """As `_pooled`, which spends most of its time in writing and reading the strengths."""
        pixels, patterns = (values.permute(0, 2, 3, 1) for values in (images, self.patterns))
        given = pixels, self._gains(images), patterns, self.biases, self.down, self.across
        pooled = matcher(*(part.numpy() for part in given), self.stride, torch.get_num_threads())
        return torch.from_numpy(pooled).sqrt_()

    def learn(self, images: Tensor, rng: np.random.Generator) -> None:
        """The patterns are k-means centres of patches, evened out in contrast and whitened."""
        patches = self._sample(images, rng)
        patches -= patches.mean(axis=1, keepdims=True)
        variances = np.mean(patches**2, axis=1, keepdims=True)
        floor = CONTRAST_FLOOR * float(variances.mean()) or 1.0
        patches /= np.sqrt(variances + floor)
        mean = patches.mean(axis=0)
        patches -= mean
        squares, axes = principal_axes(patches)
        squares += WHITENING_FLOOR * squares.mean() or 1.0
        whitening = (axes / np.sqrt(squares)).astype(np.float32)
        patterns = _spherical_kmeans(patches @ whitening, len(self.patterns), rng) @ whitening.T
        patterns /= float(np.std(patches @ patterns.T)) or 1.0
        self.biases.copy_(torch.from_numpy(-patterns @ mean - THRESHOLD))
        # A pattern that adds up to zero ignores a patch's mean.
        patterns -= patterns.mean(axis=1, keepdims=True)
        self.patterns.copy_(torch.from_numpy(patterns).view(self.patterns.shape))
        self.floor.fill_(floor)

    def _sample(self, images: Tensor, rng: np.random.Generator) -> np.ndarray:
        every = images.unfold(2, self.side, 1).unfold(3, self.side, 1).movedim(1, 3)
        count = min(PATCHES_PER_PATTERN * len(self.patterns), math.prod(every.shape[:3]))
        image, row, column = (
            torch.from_numpy(rng.integers(n, size=count)) for n in every.shape[:3]
        )
        return every[image, row, column].flatten(1).cpu().numpy()


def _spherical_kmeans(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Centres of length 1. Each is added to its own update, so that none is ever left empty."""
    rows = torch.from_numpy(points)
    drawn = rng.standard_normal((count, points.shape[1]), np.float32)
    centres = F.normalize(torch.from_numpy(drawn))
    for _ in range(KMEANS_ROUNDS):
        sums = centres.clone()
        for part in rows.split(CPU_PATCHES):
            matches, nearest = (part @ centres.T).max(1)
            sums.index_add_(0, nearest, part * matches[:, None])
        centres = F.normalize(sums)
    return centres.numpy()
