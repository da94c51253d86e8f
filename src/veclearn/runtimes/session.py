"""Opening graphs. One that runs on the calling thread lets several threads each run a batch."""

from functools import cache

import numpy as np
import onnxruntime

from veclearn.runtimes import messages


def open_session(
    graph: bytes, unsigned: bool = False, n_threads: int = 1
) -> onnxruntime.InferenceSession:
    """With `unsigned`, signed 8-bit weights are made unsigned."""
    onnxruntime.disable_telemetry_events()  # in case another library imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # once a run is over
    options.enable_mem_pattern = False  # which plans anew, and keeps the plan, for every shape
    options.log_severity_level = 4  # its errors are raised as well
    if unsigned:
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        # The fused kernel takes four times as long as the two that it replaces.
        disabled_optimizers=["SkipLayerNormFusion"],
    )


@cache
def bytes_overflow() -> bool:
    """Whether this processor clips products with large signed weights, as those without VNNI do.

    Unsigned weights avoid it, but take twice as long, so they are used only then.
    """
    side = 64
    weights = messages.tensor("weights", np.full((side, side), 127, np.int8))
    product = messages.node("MatMulInteger", ["bytes", "weights"], "sums")
    session = open_session(
        messages.model([product], [weights], {"bytes": np.uint8}, {"sums": np.int32})
    )
    (sums,) = session.run(None, {"bytes": np.full((side, side), 255, np.uint8)})
    return bool((sums != side * 255 * 127).any())
