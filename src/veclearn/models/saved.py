"""Models to and from what a file holds, whether the file is their own, an index or a classifier."""

from dataclasses import replace
from typing import Any

from veclearn import store
from veclearn.data.text.tokenizers import Tokenizer
from veclearn.errors import InputError
from veclearn.models.methods import METHODS
from veclearn.models.protocols import Embedder
from veclearn.paths import PathLike


def model_from(saved: store.Saved, path: PathLike, tokenizer: Tokenizer | None = None) -> Any:
    """A text model that was fitted with a function as its `tokenizer` needs it again."""
    from veclearn.vectors.word_vectors import WordVectors

    if saved.kind == store.CHECKPOINT:
        raise InputError(f"{path} is a checkpoint, not a model. Finish its fit with --resume.")
    if saved.kind == store.CLASSIFIER:
        raise InputError(
            f"{path} is a classifier, which is for `veclearn predict`. Name a model or an index."
        )
    if saved.kind not in (*METHODS, WordVectors.kind):
        raise InputError(
            f"{path} is a {saved.kind} model, which this veclearn lacks. Upgrade veclearn."
        )
    if tokenizer is not None:
        parts = [part for part in ("words", "options") if part in saved.meta]
        told = {part: saved.meta[part] | {"tokenizer": tokenizer} for part in parts}
        saved = replace(saved, meta=saved.meta | told)
    estimator = METHODS[saved.kind].estimator() if saved.kind in METHODS else WordVectors
    with store.explained(path):
        return estimator.from_saved(saved)


def saved_form(embedder: Embedder) -> store.Saved | None:
    """What another file keeps of a model: nothing of a file of codes, or of another library's."""
    return embedder.to_saved() if hasattr(embedder, "to_saved") else None


def fingerprint_of(saved: store.Saved | None) -> int | None:
    """The same for two models only if they give the same codes."""
    if saved is None:
        return None
    # Opening a model fills in its tokenizer, which `words` has too.
    options = saved.meta.get("options", {}) | {"threads": None, "tokenizer": None}
    return replace(saved, meta=saved.meta | {"options": options}).checksum()


def require_saveable(embedder: Embedder, holder: str) -> None:
    if hasattr(embedder, "transformer"):
        raise InputError(
            f"{holder} cannot keep {embedder.noun}, as only pickle could save it. "
            "Use a veclearn model, or give its codes in its place."
        )
