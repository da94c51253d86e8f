"""Graphs that run on the calling thread, so that several threads can each run a batch."""

import onnxruntime


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()  # in case another library imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # which plans anew, and keeps the plan, for every shape
    options.log_severity_level = 4  # its errors are raised as well
    # Without VNNI, the instruction that multiplies unsigned by signed bytes can overflow.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        # The fused kernel takes four times as long as the two that it replaces.
        disabled_optimizers=["SkipLayerNormFusion"],
    )
