"""Networks for other runtimes."""

import json
from typing import Any

from veclearn.atomic import PathLike, replacing
from veclearn.errors import InputError


def export_onnx(model: Any, path: PathLike) -> None:
    """Write an autoencoder's encoder or a denoiser as ONNX, with its input in the metadata."""
    kind = getattr(model, "kind", "vectors")
    if kind not in ("autoencoder", "denoiser"):
        raise InputError(f"ONNX is for autoencoder and denoiser models, and this is {kind}.")
    from veclearn.networks import onnx_export

    with replacing(path) as draft:
        if kind == "denoiser":
            onnx_export.write_denoiser(model.network(), draft)
        else:
            about = (
                {"features": model.features_.feature_names()}
                if model.features_.kind == "table"
                else {}
            )
            text = json.dumps({"input": model.features_.kind, **about, **model.features_.to_meta()})
            onnx_export.write_encoder(model.network(), model.mean_, float(model.unit_), text, draft)
