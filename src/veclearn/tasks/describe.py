"""What a file holds."""

from typing import Any

from veclearn import store
from veclearn.output import PathLike
from veclearn.vectors.formats import load_vectors


def describe(path: PathLike) -> dict[str, Any]:
    saved = store.read(path) if store.is_model(path) else store.Saved("vectors")
    vectors = load_vectors(path)
    facts = {
        "kind": saved.kind,
        "words": len(vectors),
        "dim": vectors.dim,
        "first_words": vectors.words[:8],
    }
    facts |= saved.meta.get("settings", {})
    if history := saved.meta.get("history"):
        facts["last_loss"] = history[-1]["loss"]
    return facts
