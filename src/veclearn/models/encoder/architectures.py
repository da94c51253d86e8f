"""From a publisher's configuration and safetensors to a `Transformer`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from veclearn.models.encoder.transformer import LINEAR, NORMS, Transformer, in_bytes

Weights = dict[str, np.ndarray]


class Names(NamedTuple):
    """What a family of models calls a layer, and its parts in the order of `LINEAR` and `NORMS`."""

    layer: str
    linear: tuple[str, ...]
    norms: tuple[str, ...]
    counts_from_padding: bool = False  # the first position is the one after the padding token's


def _attention(prefix: str) -> tuple[str, ...]:
    return f"{prefix}.query", f"{prefix}.key", f"{prefix}.value", "attention.output.dense"


_FEED_FORWARD = ("intermediate.dense", "output.dense")
_BERT = Names(
    "encoder.layer",
    (*_attention("attention.self"), *_FEED_FORWARD),
    ("attention.output.LayerNorm", "output.LayerNorm"),
)
_ROBERTA = _BERT._replace(counts_from_padding=True)
TEXT_FAMILIES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "distilbert": Names(
        "transformer.layer",
        (*(f"attention.{part}_lin" for part in ("q", "k", "v", "out")), "ffn.lin1", "ffn.lin2"),
        ("sa_layer_norm", "output_layer_norm"),
    ),
    "mpnet": Names(
        "encoder.layer",
        (*(f"attention.attn.{part}" for part in "qkvo"), *_FEED_FORWARD),
        ("attention.LayerNorm", "output.LayerNorm"),
        counts_from_padding=True,
    ),
}
IMAGE_FAMILIES = {
    "dinov2": Names(
        "encoder.layer",
        (*_attention("attention.attention"), "mlp.fc1", "mlp.fc2"),
        ("norm1", "norm2"),
    ),
    "vit": Names(
        "encoder.layer",
        (*_attention("attention.attention"), *_FEED_FORWARD),
        ("layernorm_before", "layernorm_after"),
    ),
}
# The only value of each setting that the graph computes.
_USUAL = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
    "use_swiglu_ffn": False,
    "is_decoder": False,
    "auto_map": None,  # which names code of the model's own
    "quantization_config": None,
}


def obstacle(config: Mapping[str, Any]) -> str | None:
    """What keeps the graph from computing this model, if anything."""
    if config.get("model_type") not in (*TEXT_FAMILIES, *IMAGE_FAMILIES):
        return f"the architecture {config.get('model_type')!r}"
    for name, usual in _USUAL.items():
        if config.get(name, usual) != usual:
            return "Python code of its own" if name == "auto_map" else f"{name} {config[name]!r}"
    return None


def first_position(config: Mapping[str, Any]) -> int:
    names = TEXT_FAMILIES.get(config.get("model_type", ""))
    return config.get("pad_token_id", 1) + 1 if names and names.counts_from_padding else 0


def text_transformer(config: Mapping[str, Any], published: Mapping[str, np.ndarray]) -> Transformer:
    positions = published["embeddings.position_embeddings.weight"][first_position(config) :]
    if "embeddings.token_type_embeddings.weight" in published:
        positions = positions + published["embeddings.token_type_embeddings.weight"][0]
    weights = {"positions": positions}
    weights |= in_bytes("tokens", published["embeddings.word_embeddings.weight"])
    weights |= _norm("norm", published, "embeddings.LayerNorm")
    if "encoder.relative_attention_bias.weight" in published:
        buckets = published["encoder.relative_attention_bias.weight"]
        weights["distances"] = _by_distance(buckets, len(positions))
    return _with_layers(config, TEXT_FAMILIES[config["model_type"]], published, weights)


def image_transformer(
    config: Mapping[str, Any], published: Mapping[str, np.ndarray], height: int, width: int
) -> Transformer:
    """For images of this size, as patches whose values are in the order row, column, channel."""
    kernel = published["embeddings.patch_embeddings.projection.weight"]
    positions, patch = published["embeddings.position_embeddings"][0], kernel.shape[-1]
    weights = {
        "patches.weight": kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1),
        "patches.bias": published["embeddings.patch_embeddings.projection.bias"],
        "class_token": published["embeddings.cls_token"] + positions[0],
        "positions": _interpolated(positions[1:], height // patch, width // patch),
    }
    weights |= _norm("norm", published, "layernorm")
    return _with_layers(config, IMAGE_FAMILIES[config["model_type"]], published, weights)


def _with_layers(
    config: Mapping[str, Any], names: Names, published: Mapping[str, np.ndarray], weights: Weights
) -> Transformer:
    layers = config.get("num_hidden_layers") or config["n_layers"]
    for layer in range(layers):
        theirs = f"{names.layer}.{layer}"
        for part, name in zip(NORMS, names.norms, strict=True):
            weights |= _norm(f"{layer}.{part}", published, f"{theirs}.{name}")
        for part, name in zip(LINEAR, names.linear, strict=True):
            matrix = published[f"{theirs}.{name}.weight"]
            weights[f"{layer}.{part}.weight"] = matrix
            no_bias = np.zeros(len(matrix), np.float32)
            weights[f"{layer}.{part}.bias"] = published.get(f"{theirs}.{name}.bias", no_bias)
        for part, name in (("output", "layer_scale1"), ("contract", "layer_scale2")):
            if (scale := published.get(f"{theirs}.{name}.lambda1")) is not None:
                weights[f"{layer}.{part}.weight"] = (
                    weights[f"{layer}.{part}.weight"] * scale[:, None]
                )
                weights[f"{layer}.{part}.bias"] = weights[f"{layer}.{part}.bias"] * scale
    heads = config.get("num_attention_heads") or config["n_heads"]
    return Transformer(layers, heads, config.get("layer_norm_eps", 1e-12), weights)


def _norm(ours: str, published: Mapping[str, np.ndarray], theirs: str) -> Weights:
    return {f"{ours}.{part}": published[f"{theirs}.{part}"] for part in ("weight", "bias")}


def _by_distance(buckets: np.ndarray, length: int) -> np.ndarray:
    """MPNet's attention bias for each head and signed distance.

    Half of the buckets look back and half ahead. Half of those are for one distance each, and the
    rest widen logarithmically up to 128.
    """
    distances = np.arange(1 - length, length)
    half, exact, far = len(buckets) // 2, len(buckets) // 4, np.abs(distances)
    ratios = np.maximum(far, exact).astype(np.float32) / exact
    widened = exact + (np.log(ratios) / np.float32(np.log(128 / exact)) * exact).astype(int)
    bucket = np.where(far < exact, far, np.minimum(widened, half - 1))
    return np.ascontiguousarray(buckets[bucket + np.where(distances > 0, half, 0)].T)


def _interpolated(positions: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """A square grid of position vectors, resampled to another."""
    side = round(len(positions) ** 0.5)
    grid = positions.reshape(side, side, -1)
    resampled = np.einsum(
        "ra,cb,abw->rcw", _bicubic(side, rows), _bicubic(side, columns), grid, optimize=True
    )
    return resampled.reshape(rows * columns, -1).astype(np.float32)


def _bicubic(before: int, after: int) -> np.ndarray:
    """The (after, before) matrix of PyTorch's bicubic resampling, which does not antialias."""
    centres = (np.arange(after)[:, None] + 0.5) * before / after - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = np.abs(taps - centres)
    shares = np.where(x <= 1, 1.25 * x**3 - 2.25 * x**2 + 1, -0.75 * (x**3 - 5 * x**2 + 8 * x - 4))
    matrix = np.zeros((after, before))
    np.add.at(matrix, (np.arange(after)[:, None], taps.clip(0, before - 1)), shares)
    return matrix
