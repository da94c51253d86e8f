"""Models in other tools' formats."""

from veclearn.atomic import replacing
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Denoises, ExportsOnnx, can, require
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.progress import Shown, remark, reporting


def export_onnx(
    model: ModelLike, path: PathLike, *, overwrite: bool = False, progress: Shown = None
) -> None:
    """Write an autoencoder's encoder or a denoiser as ONNX, with its input in the metadata."""
    network = require(as_embedder(model), ExportsOnnx, "ONNX export")
    Outputs([model], overwrite).file(path)
    with replacing(path) as draft:
        network.write_onnx(draft)
    if can(network, Denoises) and network.defects():
        with reporting(progress) as report:
            remark(report, f"{path} is the network alone, and leaves {network.defects()} in place.")
