"""From each earlier model format to the next. Nothing here may follow the rest of the code."""

from typing import Any

import numpy as np

Meta = dict[str, Any]
Arrays = dict[str, np.ndarray]

# Format 1 named options after the constructors' parameters, which differ only in these.
_RENAMED = {"n_components": "dim", "random_state": "seed", "n_jobs": "threads"}
_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?", "\\n"]
_WITH_GAPS = ("shown", "snapshots")  # rows of training data, whose missing cells are NaN


def from_format_1(kind: str, old: Meta, arrays: Arrays) -> tuple[Meta, Arrays]:
    """Format 1 has no checksum, so numbers that cannot be right are the sign of damage."""
    for name, array in arrays.items():
        if name not in _WITH_GAPS and not np.isfinite(array.reshape(-1)[: 2**24]).all():
            raise ValueError(f"{name} holds numbers that are not finite")
    options = {_RENAMED.get(name, name): value for name, value in old.get("options", {}).items()}
    meta: Meta = {"reading": _reading(old, options)}
    if kind != "vectors":
        options.pop("start_from", None)  # a path on the machine that made it
        meta |= {"options": options, "settings": old["settings"], "history": old["history"]}
        meta["state"] = _state(kind, old)
    if "words" in arrays:
        tokenizer = "words-1" if old["tokenizer"] == "words" else old["tokenizer"]
        meta["words"] = {"tokenizer": tokenizer, "ngrams": old.get("ngrams")}
    if kind in ("pca", "kernel-pca", "autoencoder"):
        meta["features"] = _features(old["input"], old["encoder"])
        meta["dim"] = arrays["reference_codes"].shape[1]
    if kind in ("autoencoder", "denoiser", "lm"):
        meta["network"] = old["settings"]["network"]
    return meta, {name.replace("reference_", "reference."): a for name, a in arrays.items()}


def _reading(old: Meta, options: Meta) -> Meta:
    table = old["encoder"] if old.get("input") == "table" else {}
    return {
        "encoding": options.get("encoding"),
        "separator": None,
        "header": None,
        "columns": table.get("all_names", []),
        "decimal": {},
        "dates": {},
        "missing": [],
        "id": table.get("id"),
        "text_column": options.get("text_column"),
    }


def _state(kind: str, old: Meta) -> Meta:
    settings = old["settings"]
    if kind == "pca":
        return {"whiten": old["options"]["whiten"], "rows": settings["rows"]}
    if kind == "autoencoder":
        bounded = old["encoder"].get("dtype") in ("uint8", "uint16", "bool")
        return {"clips": bounded or settings["unit_range"]}
    if kind == "denoiser":
        state = {"white_noise": settings["white_noise"], "steps": settings["steps"]}
        return state | {"codes_assume_alpha": True}
    return {}


def _features(kind: str, old: Meta) -> Meta:
    if kind != "table":
        return {"kind": kind} | old
    columns = [_column(column) for column in old["columns"]]
    return {"kind": kind} | old | {"columns": columns, "named": True}


def _column(old: Meta) -> Meta:
    if "levels" in old:
        return old | {"missing": _MISSING}
    return old | {"last_year": 2069} if old["kind"] in ("date", "datetime") else old
