"""The autoencoder's network for images."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.networks.autoencoder import DETAIL_SPREAD, MAIN_SPREAD, Coder, dense_layers
from veclearn.networks.images import likeness
from veclearn.networks.images.layout import Layout, as_images, as_rows
from veclearn.networks.images.patches import Matcher

GRID = 8  # places along a side, at which the convolutions work; a code holds little that is finer
ENCODER_BLOCKS, DECODER_BLOCKS = 2, 4  # what two cores train in about a minute
CORRECTION = 0.3  # the usual size of one, as a share of the pixels' deviation
MAP_AXES = 32  # principal components that a map is drawn from, beside the likeness
# This many main numbers hold the likeness itself. Fewer must be folded by dense layers, which keep
# neighbours together but lose some of the larger distances.
UNFOLDED = 12
INPUT_GAIN = 3.0  # a description has length 1, and dense layers are made for larger inputs


class Corrector(nn.Module):
    """Convolutions from images to a change in them, which starts at zero.

    The same weights serve every place, so a few hundred images are enough to learn them. The outer
    layers go straight between pixels and a coarse grid: layers with many pixels and few channels
    are what a CPU does worst.
    """

    def __init__(self, shape: Sequence[int], maps: int, blocks: int) -> None:
        super().__init__()
        self.height, self.width, channels = shape
        self.step = step = math.ceil(math.sqrt(self.height * self.width) / GRID)
        self.grid = math.ceil(self.height / step), math.ceil(self.width / step)
        self.first = nn.Conv2d(channels, maps, step + step // 2 * 2, step, step // 2)
        self.blocks = nn.ModuleList(nn.Conv2d(maps, maps, 3, 1, 1) for _ in range(blocks))
        self.last = nn.Conv2d(maps, channels * step**2, 3, 1, 1)
        self.last.outer = True  # type: ignore[assignment]
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)
        # Neighbouring pixels move together, so the steps of a wide kernel's weights add up.
        self.gain = min(1, 4 / step) ** 2

    def forward(self, images: Tensor, hint: Tensor | None = None) -> Tensor:
        below, right = -self.height % self.step, -self.width % self.step
        if below or right:
            images = F.pad(images, (0, right, 0, below))
        state = self.first(images * self.gain)
        if hint is not None:
            state = state + as_images(hint, (*self.grid, self.first.out_channels))
        for block in self.blocks:
            state = state + block(state.relu())
        change = F.pixel_shuffle(self.last(state.relu()), self.step)
        return CORRECTION * as_rows(change[:, :, : self.height, : self.width]).float()


class ImageNetwork(Coder):
    """A code's `main` numbers say what an image is like, and the rest what is where in it.

    The first are drawn from its likeness. The rest are principal components, with convolutions
    before and after that learn what those miss. A map has only main numbers.
    """

    def __init__(
        self,
        shape: Sequence[int],
        dim: int,
        hidden: Sequence[int],
        main: int,
        patterns: int,
        maps: int,
        matcher: Matcher | None = None,
    ) -> None:
        super().__init__()
        self.main, self.is_map = main, main == dim
        width = math.prod(shape)
        self.axes = nn.Buffer(torch.zeros(width, MAP_AXES if self.is_map else dim - main))
        self.spread = nn.Buffer(torch.ones(()))  # the usual length of a row's components
        self.likeness = likeness.Likeness(shape, patterns, matcher)
        self.detail_spread = DETAIL_SPREAD if main else MAIN_SPREAD
        self.before = None if self.is_map else Corrector(shape, maps, ENCODER_BLOCKS)
        self.after = Corrector(shape, maps, DECODER_BLOCKS)
        self.is_folded = 0 < main < UNFOLDED
        if self.is_folded:
            described = likeness.DIM + (MAP_AXES if self.is_map else 0)
            self.encoder = dense_layers([described, *hidden, main])
            self.encoder[-1].outer = True  # type: ignore[assignment]
            nn.init.zeros_(self.encoder[-1].weight)  # type: ignore[arg-type]
            self.shortcut = nn.Parameter(torch.eye(described, main))
        if main:
            hints = math.prod(self.after.grid) * maps
            self.decoder = dense_layers([main, *hidden[::-1], hints])
            self.decoder[-1].outer = True  # type: ignore[assignment]
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def layout(self) -> Layout:
        return self.likeness.layout

    def _components(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):  # bfloat16 is too coarse for codes
            return rows @ self.axes / self.spread

    def describe(self, rows: Tensor) -> Tensor:
        """What the main numbers are drawn from. Training does not change it."""
        found = self.likeness.describe(rows)
        return torch.cat([found, self._components(rows)], 1) if self.is_map else found

    def place(self, descriptions: Tensor) -> Tensor:
        """The main numbers."""
        if not self.is_folded:
            return MAIN_SPREAD * F.normalize(descriptions[:, : self.main])
        inner = self.encoder[:-1](descriptions * INPUT_GAIN)
        with torch.autocast(inner.device.type, enabled=False):
            return MAIN_SPREAD * (self.encoder[-1](inner.float()) + descriptions @ self.shortcut)

    def detail(self, rows: Tensor) -> Tensor:
        """The numbers after the main ones."""
        if self.before is None:
            return rows[:, :0]
        return self.detail_spread * self._components(rows + self.before(self.layout.images(rows)))

    def encode(self, rows: Tensor) -> Tensor:
        if not self.main:
            return self.detail(rows)
        main = self.place(self.describe(rows))
        return main if self.is_map else torch.cat([main, self.detail(rows)], 1)

    def decode(self, codes: Tensor) -> Tensor:
        main, detail = codes[:, : self.main], codes[:, self.main :]
        with torch.autocast(codes.device.type, enabled=False):
            axes = self.axes[:, : detail.shape[1]]
            rows = detail * (self.spread / self.detail_spread) @ axes.T
            inner = self.decoder[0](main * (2 / MAIN_SPREAD)) if self.main else None
        hint = None if inner is None else self.decoder[1:](inner)
        return rows + self.after(self.layout.images(rows), hint)
