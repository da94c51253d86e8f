"""From a file, or whatever else stands for a model, to an `Embedder`."""

from typing import cast

from veclearn import store
from veclearn.data import files, suffixes
from veclearn.models.protocols import Embedder
from veclearn.models.saved import model_from
from veclearn.paths import PathLike, is_path, split_member, suffix

# A model, an index, word vectors or codes, a path to any of these, or a fitted transformer.
ModelLike = object


def as_embedder(model: ModelLike) -> Embedder:
    """The one place that asks what kind of thing stands for a model."""
    if hasattr(model, "code_chunks"):
        return cast(Embedder, model)
    if is_path(model) and store.is_model(model):
        return _open_saved(model)
    if is_path(model) and not holds_codes(model):
        from veclearn.vectors.word_vectors import load_vectors

        return load_vectors(model)
    if hasattr(model, "fit"):
        from veclearn.models.transformer import Transformer

        return Transformer(model)
    from veclearn.models.stored_codes import StoredCodes

    return StoredCodes(model)


def _open_saved(path: PathLike) -> Embedder:
    saved = store.read(path)
    if saved.kind != store.INDEX:
        return cast(Embedder, model_from(saved, path))
    from veclearn.models.indexed import IndexedModel

    with store.explained(path):
        return IndexedModel.from_saved(saved, path)


def holds_codes(path: PathLike) -> bool:
    """Whether a file is an array or a table, and not a model or another tool's word vectors."""
    file = split_member(path)[0]
    if store.is_model(file):
        return False
    if suffix(file) in suffixes.TABLES:
        return not files.starts_like_vectors(file)
    return suffixes.is_array_file(file)
