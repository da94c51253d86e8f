"""The options that a model file records, so that a loaded model can be fitted again alike."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

# Each option's name in a file, which never changes, and its constructor parameter, which may.
# `device` and `start_from` are not here: they speak of the machine that made the model. Nor is
# `dictionary`, which may be a path too: its words are in the model's lexicon.
PARAMETERS = {
    "alpha": "alpha",
    "architecture": "architecture",
    "batch_size": "batch_size",
    "buckets": "buckets",
    "categories": "categories",
    "columns": "columns",
    "context": "context",
    "dim": "n_components",
    "drop": "drop",
    "encoding": "encoding",
    "epochs": "epochs",
    "gamma": "gamma",
    "hidden": "hidden",
    "id": "id",
    "image_size": "image_size",
    "landmarks": "landmarks",
    "learning_rate": "learning_rate",
    "loss": "loss",
    "max_n": "max_n",
    "memory": "memory",
    "min_count": "min_count",
    "min_n": "min_n",
    "minutes": "minutes",
    "negatives": "negatives",
    "neighbour_weight": "neighbour_weight",
    "ngram_counts": "ngram_counts",
    "noise": "noise",
    "phrases": "phrases",
    "sample": "sample",
    "scale": "scale",
    "seed": "random_state",
    "size": "size",
    "solver": "solver",
    "static": "static",
    "steps": "steps",
    "text_column": "text_column",
    "threads": "n_jobs",
    "tokenizer": "tokenizer",
    "unit": "unit",
    "weight_decay": "weight_decay",
    "whiten": "whiten",
    "window": "window",
    "x_max": "x_max",
}


def options_to_meta(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _storable(options[p]) for name, p in PARAMETERS.items() if p in options}


def options_from_meta(meta: Mapping[str, Any], parameters: Collection[str]) -> dict[str, Any]:
    return {p: meta[name] for name, p in PARAMETERS.items() if name in meta and p in parameters}


def _storable(value: Any) -> Any:
    """An option as JSON can hold it. Generators, functions and other objects are left out."""
    if isinstance(value, list | tuple | np.ndarray):
        return [_storable(item) for item in value]
    return value if isinstance(value, str | int | float | np.generic) else None
