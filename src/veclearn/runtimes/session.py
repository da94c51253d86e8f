"""Graphs that run on the calling thread, so that several threads can each run a batch."""

from functools import cache

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    return _session(graph, widens=_bytes_overflow())


def _session(graph: bytes, widens: bool) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()  # in case another library imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # which plans anew, and keeps the plan, for every shape
    options.log_severity_level = 4  # its errors are raised as well
    if widens:
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        # The fused kernel takes four times as long as the two that it replaces.
        disabled_optimizers=["SkipLayerNormFusion"],
    )


@cache
def _bytes_overflow() -> bool:
    """Whether this processor clips products of large bytes, as those without VNNI do.

    The kernels that avoid it by widening take twice as long, so they are used only then.
    """
    side = 64
    weights = numpy_helper.from_array(np.full((side, side), 127, np.int8), "weights")
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["bytes", "weights"], ["sums"])],
        "probe",
        [helper.make_tensor_value_info("bytes", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, None)],
        [weights],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    session = _session(model.SerializeToString(), widens=False)
    (sums,) = session.run(None, {"bytes": np.full((side, side), 255, np.uint8)})
    return bool((sums != side * 255 * 127).any())
