"""All the ONNX Runtime: writing a graph, and running it or a publisher's."""

import os

# ONNX Runtime reports on its use unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
