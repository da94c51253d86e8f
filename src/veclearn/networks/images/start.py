"""What the network for images learns before its first step, and then keeps."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from veclearn.networks.autoencoder import Examples
from veclearn.networks.devices import tensor, without_tf32
from veclearn.networks.images.likeness import Likeness
from veclearn.networks.images.moves import Moves, moved
from veclearn.networks.images.network import ImageNetwork
from veclearn.networks.images.subspace import leading_axes
from veclearn.progress import Callback, Progress

LIKENESS_IMAGES, LIKENESS_VALUES = 4000, 2**25  # the most that it is learned from, for memory
VALUES_AT_ONCE = 2**21  # 8 MB
# Principal axes are found among copies of the images. These moves keep them as likely as the
# images themselves, since the axes have no room to spare.
FREE_COPIES, ALIGNED_COPIES = Moves(1 / 16, mirrored=0.5), Moves(1 / 32)
MOST_COPIES, AXIS_ROWS = 16, 10_000  # of an image, and in a pass; more barely move the axes


def _rows(examples: Examples, which: np.ndarray | slice, module: nn.Module) -> Tensor:
    return torch.from_numpy(examples.rows(which)).to(next(module.buffers()).device)


@torch.no_grad()
def learn_likeness(
    likeness: Likeness, examples: Examples, mean: np.ndarray, rng: np.random.Generator
) -> None:
    """`mean` is the mean image, in the examples' original units."""
    likeness.layout.mean.copy_(torch.from_numpy((mean - mean.mean()) / examples.unit))
    count = int(np.clip(LIKENESS_VALUES // len(mean), 64, LIKENESS_IMAGES))
    likeness.learn(_rows(examples, examples.trained[:count], likeness), rng)


@torch.no_grad()
def learn_axes(network: ImageNetwork, examples: Examples, rng: np.random.Generator) -> None:
    layout = network.layout
    moves = ALIGNED_COPIES if network.likeness.is_aligned else FREE_COPIES
    width, count = network.axes.shape
    n = len(examples.trained)
    total, step = min(MOST_COPIES * n, AXIS_ROWS), 1 + VALUES_AT_ONCE // width

    def chunks() -> Iterator[Tensor]:
        chosen = np.resize(rng.permutation(examples.trained), total)
        for start in range(0, total, step):
            images = layout.images(_rows(examples, chosen[start : start + step], network))
            drawn = moves.draw(layout.shape, len(images), 1 - n / total, rng)
            yield layout.rows(moved(images, {k: tensor(v, network) for k, v in drawn.items()}))

    axes, variances = leading_axes(chunks, width, count, rng)
    network.axes[:, : axes.shape[1]] = axes
    network.spread.fill_(float(variances.sum().sqrt()) or 1.0)


@torch.no_grad()
def describe_all(
    module: Likeness | ImageNetwork, examples: Examples, report: Callback
) -> np.ndarray:
    n, width = examples.values.shape
    step, parts = 1 + VALUES_AT_ONCE // width, []
    with without_tf32():
        for start in range(0, n, step):
            rows = _rows(examples, slice(start, start + step), module)
            parts.append(module.describe(rows).cpu().numpy())
            report(Progress("describing", start + len(rows), n, "images"))
    return np.concatenate(parts)
