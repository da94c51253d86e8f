"""The few messages of ONNX's format that our graphs need, as protocol buffers.

The onnx package writes the same bytes, but importing it takes as long as all the rest of a search.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "float16": 10, "float64": 11}
MICROSOFT = "com.microsoft"  # the domain of ONNX Runtime's own operators
_IR_VERSION, _OPERATOR_SETS = 9, {"": 18, MICROSOFT: 1}
_FLOAT_ATTRIBUTE, _INTEGER_ATTRIBUTE, _STRING_ATTRIBUTE, _INTEGERS_ATTRIBUTE = 1, 2, 3, 7


def _varint(number: int) -> bytes:
    number, digits = number % 2**64, []
    while number >= 128:
        digits.append(128 | number % 128)
        number //= 128
    return bytes([*digits, number])


def _field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _fields(number: int, values: Iterable[Any]) -> bytes:
    return b"".join(_field(number, value) for value in values)


def tensor(name: str, values: np.ndarray) -> bytes:
    head = _fields(1, values.shape) + _field(2, TYPES[values.dtype.name]) + _field(8, name)
    return head + _field(9, values.tobytes())


def node(kind: str, inputs: list[str], output: str, domain: str = "", **attributes: Any) -> bytes:
    settings = _fields(5, (_attribute(name, attributes[name]) for name in sorted(attributes)))
    return _fields(1, inputs) + _field(2, output) + _field(4, kind) + settings + _field(7, domain)


def _attribute(name: str, value: float | str | list[int]) -> bytes:
    if isinstance(value, str):
        return _field(1, name) + _field(4, value) + _field(20, _STRING_ATTRIBUTE)
    if isinstance(value, list):
        return _field(1, name) + _fields(8, value) + _field(20, _INTEGERS_ATTRIBUTE)
    if isinstance(value, float):
        return _field(1, name) + _field(2, value) + _field(20, _FLOAT_ATTRIBUTE)
    return _field(1, name) + _field(3, int(value)) + _field(20, _INTEGER_ATTRIBUTE)


def _typed(values: Mapping[str, Any]) -> Iterable[bytes]:
    for name, dtype in values.items():
        yield _field(1, name) + _field(2, _field(1, _field(1, TYPES[np.dtype(dtype).name])))


def model(
    nodes: list[bytes],
    constants: list[bytes],
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
) -> bytes:
    """`inputs` and `outputs` have each value's type, by its name."""
    body = [_fields(1, nodes), _field(2, "graph"), _fields(5, constants)]
    graph = b"".join([*body, _fields(11, _typed(inputs)), _fields(12, _typed(outputs))])
    sets = (_field(1, domain) + _field(2, version) for domain, version in _OPERATOR_SETS.items())
    return b"".join([_field(1, _IR_VERSION), _field(7, graph), _fields(8, sets)])
