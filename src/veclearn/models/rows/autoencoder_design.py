"""The shape of an autoencoder's network, and how it follows from the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from veclearn.models.rows.pca import PCA

if TYPE_CHECKING:
    from veclearn.networks.autoencoder import Coder

MAP = 3  # a code of up to this many numbers is one to look at
USUAL_DIM = 32
# Learned patterns, and each convolution's feature maps: what two cores afford in a minute or two.
PATTERNS, MAPS = 256, 48
# Images get a number for this many pixel values, as digits do at 32, up to a limit. Photos hardly
# compress, and a longer code can spare more numbers for likeness and still restore as PCA does.
VALUES_PER_NUMBER, MOST_IMAGE_DIM = 24, 128
# The share of a code for images that keeps neighbours together. It is about what the convolutions
# win back: they restore photos from the rest as well as PCA does from all.
MAIN_SHARE = 1 / 8
MOST_MAIN = 32  # later directions of likeness differ as much between views as between images
# In a long code for many rows, a few numbers keep neighbours together and the rest restore detail.
LONG_CODE, MAIN_NUMBERS = 24, 5
# Under this many rows, neighbours are too few to tell a cluster from a gap that chance left, or
# from one that a category makes.
FEW_ROWS = 2000
KEPT_VARIANCE = 0.99  # of few rows, where a shorter code saves nothing worth the loss


@dataclass(frozen=True)
class Design:
    width: int
    dim: int
    hidden: list[int]
    shape: Sequence[int] | None  # of the images, if they are convolved
    main: int  # how many of a code's numbers keep neighbours together
    # Of the network for images. Saved models that convolve without them have an earlier one.
    patterns: int = 0
    maps: int = 0

    def build(self) -> "Coder":
        from veclearn.networks.autoencoder import AutoencoderNetwork
        from veclearn.networks.images.network import ImageNetwork

        if self.shape and self.patterns:
            return ImageNetwork(
                self.shape, self.dim, self.hidden, self.main, self.patterns, self.maps, matcher
            )
        return AutoencoderNetwork(self.width, self.dim, self.hidden, self.shape, self.main)

    def to_meta(self) -> dict[str, Any]:
        sizes = {"width": self.width, "dim": self.dim, "hidden": self.hidden, "main": self.main}
        sizes |= {"patterns": self.patterns, "maps": self.maps}
        return sizes | {"shape": self.shape and list(self.shape)}

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        sizes = meta["width"], meta["dim"], meta["hidden"], meta["shape"], meta["main"]
        return cls(*sizes, meta.get("patterns", 0), meta.get("maps", 0))


def matcher(*arguments: Any) -> np.ndarray:
    """The CPU's kernel for many images' patches. Numba is loaded only if it is called."""
    from veclearn.kernels.patches import pooled_matches

    return pooled_matches(*arguments)


def default_dim(sample: np.ndarray, n: int, is_convolved: bool) -> int:
    """For n rows, of which `sample` is some, centred and without gaps."""
    width = sample.shape[1]
    dim = max(2, -(-width // 3))
    if is_convolved:
        dim = min(dim, int(np.clip(width // VALUES_PER_NUMBER, USUAL_DIM, MOST_IMAGE_DIM)))
        return min(dim, width)
    if n < FEW_ROWS and dim < USUAL_DIM:
        dim = max(dim, PCA(KEPT_VARIANCE).fit(sample).n_components_)
    return min(dim, USUAL_DIM, width)


def default_hidden(width: int, n: int, is_convolved: bool) -> list[int]:
    if is_convolved:
        return [256, 256]
    return [256, 256, 256] if width > USUAL_DIM and n > 5000 else [128, 128]


def main_numbers(dim: int, n: int, is_convolved: bool, neighbour_weight: float) -> int:
    if dim <= MAP:
        return dim
    if is_convolved:
        share = min(MAIN_SHARE * neighbour_weight, 0.5)  # half is always left to restore from
        return int(np.clip(share * dim, 2, MOST_MAIN)) if neighbour_weight else 0
    is_split = dim >= LONG_CODE and n >= FEW_ROWS and neighbour_weight
    return MAIN_NUMBERS if is_split else dim
