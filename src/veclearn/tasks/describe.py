"""What a file holds."""

from typing import Any

import numpy as np

from veclearn import store
from veclearn.atomic import PathLike
from veclearn.vectors.formats.detect import load_vectors


def describe(path: PathLike) -> dict[str, Any]:
    saved = store.read(path) if store.is_model(path) else None
    facts: dict[str, Any] = {"kind": saved.kind if saved else "vectors"}
    if saved is None or "words" in saved.arrays:
        vectors = load_vectors(path)
        facts |= {"words": len(vectors), "dim": vectors.dim, "first_words": vectors.words[:8]}
    if saved is None:
        return facts
    for name, value in saved.meta.get("settings", {}).items():
        facts |= value if isinstance(value, dict) else {name: value}
    if history := saved.meta.get("history"):
        facts |= {f"last_{name}": value for name, value in history[-1].items() if "loss" in name}
    if "encoder" in saved.meta:
        facts |= _row_facts(path)
    return {name: value for name, value in facts.items() if value is not None}


def _row_facts(path: PathLike) -> dict[str, Any]:
    from veclearn.models.methods import load

    model = load(path)
    facts = {"dim": model.n_components_, "features": model.features_.width}
    facts |= {
        title.lower(): rest
        for title, _, rest in (line.partition(": ") for line in model.features_.summary())
    }
    if model.kind == "pca":
        names = model.features_.feature_names()
        shares = model.explained_variance_ratio_
        facts["components"] = [
            {"component": i, "explained_variance": share, "cumulative": total}
            | ({} if model.features_.kind == "images" else {"columns": _loadings(axis, names)})
            for i, (axis, share, total) in enumerate(
                zip(model.components_, shares, shares.cumsum(), strict=True)
            )
        ]
    return facts


def _loadings(axis: np.ndarray, names: list[str]) -> list[str]:
    top = np.argsort(-np.abs(axis))[:4]
    return [f"{axis[j]:+.2f} {names[j]}" for j in top if abs(axis[j]) >= abs(axis[top[0]]) / 3]
