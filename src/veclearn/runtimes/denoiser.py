"""The denoiser's network for a CPU, where importing PyTorch takes longer than cleaning a photo.

It follows `networks/denoiser.py`, and takes the weights by their names there.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from veclearn.runtimes.recorder import Recorder


class _UNet(Recorder):
    def __init__(self, weights: Mapping[str, np.ndarray], blocks: Sequence[int]) -> None:
        super().__init__()
        self.weights, self.blocks = weights, blocks

    def _convolved(self, x: str, name: str, stride: int = 1, margin: int = 0) -> str:
        weight = self.weights[f"{name}.weight"]
        return self._node("Conv", x, weight, strides=[stride] * 2, pads=[margin] * 4)

    def _stage(self, x: str, name: str, level: int) -> str:
        for block in (f"{name}.{level}.{i}" for i in range(self.blocks[level])):
            inner = self._node("Relu", self._convolved(x, f"{block}.first", margin=1))
            x = self.add(self._convolved(inner, f"{block}.second", margin=1), x)
        return x

    def _unfolded(self, x: str) -> str:
        return self._node("DepthToSpace", x, blocksize=2, mode="CRD")

    def change(self, images: str) -> str:
        scales = [self._stage(self._convolved(images, "head", 2), "encoders", 0)]
        for level in range(1, len(self.blocks)):
            smaller = self._convolved(scales[-1], f"downs.{level - 1}", 2)
            scales.append(self._stage(smaller, "encoders", level))
        *skips, x = scales
        for level in reversed(range(len(skips))):
            larger = self._unfolded(self._convolved(x, f"ups.{level}"))
            x = self._stage(self.add(larger, skips[level]), "decoders", level)
        return self._unfolded(self._convolved(x, "tail", margin=1))


def compile_denoiser(
    weights: Mapping[str, np.ndarray], blocks: Sequence[int], gain: float | None, n_threads: int
) -> Callable[[np.ndarray], np.ndarray]:
    """A function that cleans images. The channels come last, in and out."""
    head = weights["head.weight"]
    head = head * gain if gain else head - head.mean((2, 3), keepdims=True)
    graph = _UNet({**weights, "head.weight": head}, blocks)
    change_of, multiple = graph.compile(_UNet.change, np.float32, n_threads), 2 ** len(blocks)

    def clean(images: np.ndarray) -> np.ndarray:
        _, height, width, _ = images.shape
        planes = np.moveaxis(images, 3, 1).astype(np.float32)
        padded = planes.take(_places(height, multiple), 2).take(_places(width, multiple), 3)
        change = np.moveaxis(change_of(padded), 1, 3)[:, :height, :width]
        return images[..., : change.shape[3]] * (gain or 1) + change

    return clean


def _places(side: int, multiple: int) -> np.ndarray:
    """An axis, mirrored up to whole cells, with the first layer's margin."""
    places = np.pad(np.arange(side + -side % multiple), 2, "edge")
    return np.minimum(places, 2 * side - 2 - places).clip(0)
