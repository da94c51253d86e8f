"""From a file, or whatever else stands for a model, to an `Embedder`."""

from collections.abc import Callable
from typing import Any, cast

from veclearn import store
from veclearn.data import files, suffixes
from veclearn.errors import InputError
from veclearn.models.methods import METHODS
from veclearn.models.protocols import Embedder
from veclearn.paths import PathLike, is_path, split_member, suffix
from veclearn.vectors.word_vectors import WordVectors, load_vectors

# A model or word vectors, a path to either, codes or a path to them, or a fitted transformer.
ModelLike = object


def load(path: PathLike, *, tokenizer: Callable[[str], list[str]] | None = None) -> Any:
    """Open a saved model. Its arrays are memory-mapped, and nothing in the file is run.

    A text model that was fitted with a function as its `tokenizer` needs it again to read texts.
    """
    saved = store.read(path)
    if saved.kind == store.CHECKPOINT:
        raise InputError(f"{path} is a checkpoint, not a model. Finish its fit with --resume.")
    if saved.kind not in (*METHODS, WordVectors.kind):
        raise InputError(
            f"{path} is a {saved.kind} model, which this veclearn lacks. Upgrade veclearn."
        )
    if tokenizer is not None:
        for part in ("words", "options"):
            saved.meta.get(part, {})["tokenizer"] = tokenizer
    estimator = METHODS[saved.kind].estimator() if saved.kind in METHODS else WordVectors
    with store.explained(path):
        return estimator.from_saved(saved)


def as_embedder(model: ModelLike) -> Embedder:
    """The one place that asks what kind of thing stands for a model."""
    if hasattr(model, "code_chunks"):
        return cast(Embedder, model)
    if is_path(model) and store.is_model(model):
        return cast(Embedder, load(model))
    if is_path(model) and not holds_codes(model):
        return load_vectors(model)
    if hasattr(model, "fit"):
        from veclearn.models.transformer import Transformer

        return Transformer(model)
    from veclearn.models.stored_codes import StoredCodes

    return StoredCodes(model)


def holds_codes(path: PathLike) -> bool:
    """Whether a file is an array or a table, and not a model or another tool's word vectors."""
    file = split_member(path)[0]
    if store.is_model(file):
        return False
    if suffix(file) in suffixes.TABLES:
        return not files.starts_like_vectors(file)
    return suffixes.is_array_file(file)
