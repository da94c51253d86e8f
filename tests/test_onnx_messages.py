import numpy as np
import onnx
from onnx import helper, numpy_helper

from veclearn.runtimes import messages


def test_the_onnx_package_reads_what_it_would_have_written():
    values = np.arange(600, dtype=np.float32).reshape(2, 300)
    attributes = {"axis": -1, "epsilon": 1e-5, "mode": "CRD", "pads": [0, 300]}
    ours = messages.model(
        [messages.node("Any", ["x", "w", ""], "y", **attributes)],
        [messages.tensor("w", values.T), messages.tensor("n", np.array(-3))],
        {"x": np.int64},
        {"y": np.float32},
    )
    graph = helper.make_graph(
        [helper.make_node("Any", ["x", "w", ""], ["y"], "", None, "", **attributes)],
        "graph",
        [helper.make_tensor_value_info("x", onnx.TensorProto.INT64, None)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values.T, "w"), numpy_helper.from_array(np.array(-3), "n")],
    )
    assert onnx.load_from_string(ours).graph == graph
    for name, number in messages.TYPES.items():
        assert helper.np_dtype_to_tensor_dtype(np.dtype(name)) == number
