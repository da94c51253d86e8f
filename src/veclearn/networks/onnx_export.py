"""Networks as ONNX files."""

import copy
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from veclearn.errors import missing_extra
from veclearn.networks.autoencoder import Coder
from veclearn.networks.denoiser import DenoiserNetwork


class _Encoder(nn.Module):
    def __init__(self, network: Coder, mean: np.ndarray, unit: np.ndarray) -> None:
        super().__init__()
        self.network = network
        self.unit = nn.Buffer(torch.tensor(unit, dtype=torch.float32))
        self.mean = nn.Buffer(torch.tensor(mean, dtype=torch.float32))

    def forward(self, features: Tensor) -> Tensor:
        centred = (features - self.mean) / self.unit
        return self.network.encode(centred.masked_fill(centred.isnan(), 0))


def write_encoder(
    network: Coder, mean: np.ndarray, unit: np.ndarray, about: str, path: Path
) -> None:
    """The network takes each feature less its `mean`, divided by its `unit`."""
    _write(
        _Encoder(network, mean, unit),
        torch.zeros(2, len(mean)),
        {0: "n"},
        ("features", "codes"),
        about,
        path,
    )


def write_denoiser(network: DenoiserNetwork, path: Path) -> None:
    example = torch.zeros(2, network.head.in_channels, 37, 43)
    axes = {0: "n", 2: "height", 3: "width"}
    has_slices = network.head.in_channels > network.channels
    channels = "the channels of slices 0 -1 1 -2 2" if has_slices else "channels"
    _write(
        network,
        example,
        axes,
        ("noisy", "clean"),
        f'{{"input": "n, {channels}, height, width, in any units"}}',
        path,
    )


def _write(
    module: nn.Module,
    example: Tensor,
    axes: dict[int, str],
    names: tuple[str, str],
    about: str,
    path: Path,
) -> None:
    try:
        import onnx
    except ImportError as error:
        raise missing_extra("ONNX export needs the onnx package", "torch") from error
    plain: Any = copy.deepcopy(module).cpu().eval()
    plain = plain.to(memory_format=torch.contiguous_format)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            plain,
            (example,),
            path,
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes=dict.fromkeys(names, axes),
            dynamo=False,
        )
    written = onnx.load(path, format="protobuf")
    onnx.helper.set_model_props(written, {"veclearn": about})
    onnx.save(written, path, format="protobuf")
