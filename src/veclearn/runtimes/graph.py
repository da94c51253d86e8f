"""A transformer's operations as an ONNX graph that multiplies in 8 bits.

Each token's activations are rounded by a scale of their own. ONNX Runtime's dynamic quantisation
takes one scale for a whole batch, which is less exact and makes a code depend on its company.
"""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from veclearn.runtimes import messages
from veclearn.runtimes.messages import MICROSOFT
from veclearn.runtimes.recorder import Recorder
from veclearn.runtimes.session import bytes_overflow

_Term = tuple[str, np.float32, np.uint8]  # bytes, their step and their zero


class _Bytes(NamedTuple):
    """How bytes stand for a token's values, as shares of its largest."""

    step: np.float32
    zero: np.uint8
    least_largest: float


_SIGNED = _Bytes(np.float32(1 / 127), np.uint8(128), 1e-20)
# GELU is never below -0.17, which is 32 steps at most, so the other steps go to what is above 0.
_AFTER_GELU = _Bytes(np.float32(1 / 223), np.uint8(32), 0.17 * 223 / 32)


class Graph(Recorder):
    """Records operations on named values. `weights` are the arrays that they ask for by name.

    With `finely`, what rounding takes from the activations is multiplied too, in twice the time.
    """

    def __init__(self, weights: Mapping[str, np.ndarray], finely: bool = False) -> None:
        super().__init__()
        self.weights, self.finely = weights, finely
        self._rounded: dict[str, tuple[str, list[_Term]]] = {}
        self._from_gelu: set[str] = set()

    def lookup(self, ids: str, name: str) -> str:
        self._tables[name] = self.weights[f"{name}.weight"]
        rows = self._node("Cast", self._node("Gather", name, ids), to=messages.TYPES["float32"])
        scales = self._node("Gather", self.weights[f"{name}.scales"][:, None], ids)
        return self._node("Mul", rows, scales)

    def add_positions(self, x: str, name: str) -> str:
        length = self._node("Shape", x, start=1, end=2)
        return self.add(x, self._node("Slice", self.weights[name], [0], length))

    def prepend(self, x: str, name: str) -> str:
        shape = self._node("Concat", self._node("Shape", x, end=1), [1, 1], axis=0)
        return self._node("Concat", self._node("Expand", self.weights[name], shape), x, axis=1)

    def linear(self, x: str, name: str) -> str:
        weight = np.ascontiguousarray(self.weights[f"{name}.weight"].T)
        if weight.dtype != np.int8:
            return self._node("Add", self._node("MatMul", x, weight), self.weights[f"{name}.bias"])
        offset: np.integer = np.int8(0)
        if bytes_overflow():
            weight, offset = (weight + np.int16(128)).astype(np.uint8), np.uint8(128)
        matrix, scales = self._constant(weight), self.weights[f"{name}.scales"]
        largest, terms = self._in_bytes(x)
        products = [
            self._node(
                "MatMulIntegerToFloat", term, matrix, step, scales, zero, offset, domain=MICROSOFT
            )
            for term, step, zero in terms
        ]
        product = self._node("Mul", reduce(self.add, products), largest)
        return self._node("Add", product, self.weights[f"{name}.bias"])

    def _in_bytes(self, x: str) -> tuple[str, list[_Term]]:
        """Each token's largest value, and bytes that add up to its values as shares of that."""
        if x in self._rounded:
            return self._rounded[x]
        step, zero, least = _AFTER_GELU if x in self._from_gelu else _SIGNED
        sizes = x if x in self._from_gelu else self._node("Abs", x)
        largest = self._node("Max", self._node("ReduceMax", sizes, [-1]), np.float32(least))
        shares = self._node("Div", x, largest)
        terms = [(self._node("QuantizeLinear", shares, step, zero), step, zero)]
        if self.finely:
            rest = self._node("Sub", shares, self._node("DequantizeLinear", *terms[0]))
            step, zero = step / np.float32(254), _SIGNED.zero
            terms.append((self._node("QuantizeLinear", rest, step, zero), step, zero))
        self._rounded[x] = largest, terms
        return largest, terms

    def layer_norm(self, x: str, name: str, epsilon: float) -> str:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self._node("LayerNormalization", x, weight, bias, epsilon=float(epsilon))

    def gelu(self, x: str) -> str:
        result = self._node("Gelu", x, domain=MICROSOFT)
        self._from_gelu.add(result)
        return result

    def distance_bias(self, x: str, name: str) -> str:
        table = self.weights[name]
        length = self._node("Squeeze", self._node("Shape", x, start=1, end=2))
        places = self._node("Range", 0, length, 1)
        distances = self._node("Sub", places, self._node("Unsqueeze", places, [1]))
        columns = self._node("Add", distances, table.shape[1] // 2)
        return self._node("Gather", table[None], columns, axis=2)

    def attention(self, query: str, key: str, value: str, heads: int, bias: str | None) -> str:
        inputs = [query, key, value] if bias is None else [query, key, value, "", "", bias]
        return self._node("MultiHeadAttention", *inputs, num_heads=heads, domain=MICROSOFT)
