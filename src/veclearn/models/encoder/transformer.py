"""The transformer of BERT, its relatives and vision models, written once for every runtime."""

from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeVar

import numpy as np

T = TypeVar("T")
# The parts of a layer. Saved models name their weights by these.
LINEAR = ("query", "key", "value", "output", "expand", "contract")
NORMS = ("attention_norm", "feed_forward_norm")
_ROWS_AT_ONCE = 4096


class Operations(Protocol[T]):
    """What a runtime does to its tensors, which are (items, tokens, width). Names are weights'."""

    def add(self, first: T, second: T) -> T: ...

    def lookup(self, ids: T, name: str) -> T: ...

    def add_positions(self, x: T, name: str) -> T: ...

    def prepend(self, x: T, name: str) -> T:
        """Put the same tokens before each item's own."""

    def linear(self, x: T, name: str) -> T: ...

    def layer_norm(self, x: T, name: str, epsilon: float) -> T: ...

    def gelu(self, x: T) -> T: ...

    def distance_bias(self, x: T, name: str) -> T:
        """(1, heads, tokens, tokens), from a table whose middle column is for a distance of 0."""

    def attention(self, query: T, key: T, value: T, heads: int, bias: T | None) -> T: ...


@dataclass(frozen=True)
class Transformer:
    """The items of a batch have the same length, so nothing is padded or masked."""

    layers: int
    heads: int
    epsilon: float
    weights: dict[str, np.ndarray]  # matrices are (outputs, inputs), as floats or `in_bytes`

    def quantised(self) -> Self:
        weights = dict(self.weights)
        if not self.reads_tokens:  # a text model's norms feed the next layer too
            for layer in range(self.layers):
                weights |= _evened(weights, layer, "attention_norm", ("query", "key", "value"))
                weights |= _evened(weights, layer, "feed_forward_norm", ("expand",))
        for name in (f"{layer}.{part}" for layer in range(self.layers) for part in LINEAR):
            weights |= in_bytes(name, weights[f"{name}.weight"])
        return replace(self, weights=weights)

    @property
    def reads_tokens(self) -> bool:
        return "tokens.weight" in self.weights

    def forward(self, ops: Operations[T], inputs: T) -> T:
        """The last state of each token or patch."""
        return self._of_tokens(ops, inputs) if self.reads_tokens else self._of_patches(ops, inputs)

    def _of_tokens(self, ops: Operations[T], ids: T) -> T:
        """Text models normalise after each step."""
        x = ops.add_positions(ops.lookup(ids, "tokens"), "positions")
        x = ops.layer_norm(x, "norm", self.epsilon)
        bias = ops.distance_bias(x, "distances") if "distances" in self.weights else None
        for layer in range(self.layers):
            x = ops.add(x, self._attend(ops, x, layer, bias))
            x = ops.layer_norm(x, f"{layer}.attention_norm", self.epsilon)
            x = ops.add(x, self._feed_forward(ops, x, layer))
            x = ops.layer_norm(x, f"{layer}.feed_forward_norm", self.epsilon)
        return x

    def _of_patches(self, ops: Operations[T], patches: T) -> T:
        """Vision models normalise before each step."""
        x = ops.add_positions(ops.linear(patches, "patches"), "positions")
        x = ops.prepend(x, "class_token")
        for layer in range(self.layers):
            normalised = ops.layer_norm(x, f"{layer}.attention_norm", self.epsilon)
            x = ops.add(x, self._attend(ops, normalised, layer, None))
            normalised = ops.layer_norm(x, f"{layer}.feed_forward_norm", self.epsilon)
            x = ops.add(x, self._feed_forward(ops, normalised, layer))
        return ops.layer_norm(x, "norm", self.epsilon)

    def _attend(self, ops: Operations[T], x: T, layer: int, bias: T | None) -> T:
        query, key, value = (ops.linear(x, f"{layer}.{part}") for part in ("query", "key", "value"))
        return ops.linear(ops.attention(query, key, value, self.heads, bias), f"{layer}.output")

    def _feed_forward(self, ops: Operations[T], x: T, layer: int) -> T:
        return ops.linear(ops.gelu(ops.linear(x, f"{layer}.expand")), f"{layer}.contract")


def _evened(
    weights: dict[str, np.ndarray], layer: int, norm: str, readers: tuple[str, ...]
) -> dict[str, np.ndarray]:
    """The same function, with uneven channels shared between a norm and the matrices after it.

    Both are then rounded more finely (after SmoothQuant, Xiao et al. 2023).
    """
    gain, shift = weights[f"{layer}.{norm}.weight"], weights[f"{layer}.{norm}.bias"]
    matrices = {f"{layer}.{part}": weights[f"{layer}.{part}.weight"] for part in readers}
    sizes = np.sqrt(np.mean([(matrix**2).mean(axis=0) for matrix in matrices.values()], axis=0))
    moved = np.sqrt((np.abs(gain) + 1e-4) / (sizes + 1e-8))
    changed = {f"{layer}.{norm}.weight": gain / moved, f"{layer}.{norm}.bias": np.zeros_like(shift)}
    for name, matrix in matrices.items():
        changed[f"{name}.weight"] = matrix * moved
        changed[f"{name}.bias"] = weights[f"{name}.bias"] + matrix @ shift
    return changed


def in_bytes(name: str, matrix: np.ndarray) -> dict[str, np.ndarray]:
    """A matrix in 8 bits, with a scale for each row."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-20) / 127
    rounded = np.empty(matrix.shape, np.int8)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        rounded[rows] = np.rint(matrix[rows] / scales[rows, None])
    return {f"{name}.weight": rounded, f"{name}.scales": scales}


def from_bytes(
    arrays: dict[str, np.ndarray], name: str, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Some rows of a matrix that is `in_bytes`, as floats."""
    return np.asarray(arrays[f"{name}.weight"][rows] * arrays[f"{name}.scales"][rows, None])
