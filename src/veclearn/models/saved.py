"""Models to and from what a file holds, whether the file is their own, an index or a classifier."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from veclearn import store
from veclearn.errors import InputError
from veclearn.models.methods import METHODS
from veclearn.models.protocols import Embedder
from veclearn.paths import PathLike

if TYPE_CHECKING:
    from veclearn.data.text.tokenizers import Tokenizer


def model_from(saved: store.Saved, path: PathLike, tokenizer: Tokenizer | None = None) -> Any:
    """A text model that was fitted with a function as its `tokenizer` needs it again."""
    if saved.kind == store.CHECKPOINT:
        raise InputError(f"{path} is a checkpoint, not a model. Finish its fit with --resume.")
    if saved.kind == store.CLASSIFIER:
        raise InputError(
            f"{path} is a classifier, which is for `veclearn predict`. Name a model or an index."
        )
    estimator = _class_of(saved.kind, path)
    if tokenizer is not None:
        parts = [part for part in ("words", "options") if part in saved.meta]
        told = {part: saved.meta[part] | {"tokenizer": tokenizer} for part in parts}
        saved = replace(saved, meta=saved.meta | told)
    with store.explained(path):
        return estimator.from_saved(saved)


def _class_of(kind: str, path: PathLike) -> Any:
    if kind in METHODS:
        return METHODS[kind].estimator()
    from veclearn.vectors.word_vectors import WordVectors

    if kind != WordVectors.kind:
        raise InputError(f"{path} is a {kind} model, which this veclearn lacks. Upgrade veclearn.")
    return WordVectors


def saved_form(embedder: Embedder) -> store.Saved | None:
    """What another file keeps of a model: nothing of a file of codes, or of another library's."""
    return embedder.to_saved() if hasattr(embedder, "to_saved") else None


def fingerprint_of(saved: store.Saved | None) -> int | None:
    """The same for two models only if they give the same codes."""
    if saved is None:
        return None
    # Opening a model fills in its tokenizer, which `words` has too.
    options = saved.meta.get("options", {}) | {"threads": None, "tokenizer": None}
    # A sketch follows from the vectors, and a model that was saved without one gains it.
    arrays = {name: a for name, a in saved.arrays.items() if not name.startswith("sketch.")}
    return store.Saved(saved.kind, saved.meta | {"options": options}, arrays).checksum()


def require_saveable(embedder: Embedder, holder: str) -> None:
    if hasattr(embedder, "transformer"):
        raise InputError(
            f"{holder} cannot keep {embedder.noun}, as only pickle could save it. "
            "Use a veclearn model, or give its codes in its place."
        )
