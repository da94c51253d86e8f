"""From a model file to the estimator that wrote it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from veclearn import store
from veclearn.atomic import PathLike
from veclearn.errors import InputError

_CLASSES = {
    "vectors": "vectors.word_vectors.WordVectors",
    "pca": "models.rows.pca.PCA",
    "kernel-pca": "models.rows.kernel_pca.KernelPCA",
    "autoencoder": "models.rows.autoencoder.Autoencoder",
    "denoiser": "models.denoiser.model.Denoiser",
    "fasttext": "models.estimators.FastText",
    "glove": "models.estimators.GloVe",
    "lm": "models.estimators.NGramLanguageModel",
    "word2vec": "models.estimators.Word2Vec",
}


def load(path: PathLike, *, tokenizer: Callable[[str], list[str]] | None = None) -> Any:
    """Open a saved model. Its arrays are memory-mapped, and nothing in the file is run.

    A text model that was fitted with a function as its `tokenizer` needs it again to read texts.
    """
    saved = store.read(path)
    if saved.kind == "checkpoint":
        raise InputError(f"{path} is a checkpoint, not a model. Finish its fit with --resume.")
    if saved.kind not in _CLASSES:
        raise InputError(
            f"{path} is a {saved.kind} model, which this veclearn lacks. Upgrade veclearn."
        )
    if tokenizer is not None:
        saved.meta["tokenizer"] = saved.meta.setdefault("options", {})["tokenizer"] = tokenizer
    module, _, name = _CLASSES[saved.kind].rpartition(".")
    return getattr(import_module(f"veclearn.{module}"), name).from_saved(saved)
