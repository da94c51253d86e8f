"""A publisher's own ONNX file."""

from collections.abc import Callable, Iterator

import numpy as np
import onnx
from google.protobuf.message import Message

from veclearn.runtimes.session import bytes_overflow, open_session

_STATES = ("last_hidden_state", "token_embeddings")
_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(float)": np.float32}


def compile_published(graph: bytes) -> Callable[[np.ndarray], np.ndarray]:
    """A function from token ids or pixel values to each token's last state.

    Raises ValueError for a graph that cannot be that, or that would read other files.
    """
    if any(tensor.external_data for tensor in _tensors(onnx.load_from_string(graph))):
        raise ValueError("its ONNX graph keeps weights in other files")
    session = open_session(graph, unsigned=bytes_overflow())
    outputs = [output.name for output in session.get_outputs() if output.name in _STATES]
    if not outputs:
        raise ValueError(f"its ONNX graph has no output {_STATES[0]}")
    types = {entry.name: _TYPES[entry.type] for entry in session.get_inputs()}

    def states(item: np.ndarray) -> np.ndarray:
        given = {
            "input_ids": item,
            "pixel_values": item,
            "attention_mask": np.ones_like(item),
            "token_type_ids": np.zeros_like(item),
            "position_ids": np.arange(item.shape[1])[None],
        }
        inputs = {name: given[name].astype(dtype) for name, dtype in types.items()}
        return np.asarray(session.run(outputs[:1], inputs)[0])

    # One item to a call, as a quantised graph may scale a whole batch alike.
    return lambda batch: np.concatenate([states(item[None]) for item in batch])


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Every tensor, those in attributes, subgraphs and functions included."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _tensors(inner)
