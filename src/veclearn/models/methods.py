"""The table of methods. Loading, `veclearn fit` and error messages all read it."""

from importlib import import_module
from typing import Any, Literal, NamedTuple


class Method(NamedTuple):
    home: str  # its class, from `veclearn.models`
    reads: Literal["texts", "rows", "images", "texts or images"]
    summary: str

    def estimator(self) -> Any:
        """The class, which is imported only now."""
        module, _, name = self.home.rpartition(".")
        return getattr(import_module(f"veclearn.models.{module}"), name)


METHODS = {
    "encoder": Method(
        "encoder.model.Encoder", "texts or images", "A pretrained model, adapted to your data."
    ),
    "word2vec": Method("words.word2vec.Word2Vec", "texts", "Word vectors from raw text."),
    "fasttext": Method("words.fasttext.FastText", "texts", "Word vectors for unseen words too."),
    "glove": Method("words.glove.GloVe", "texts", "Word vectors from counts of word pairs."),
    "lm": Method("words.language.model.NGramLanguageModel", "texts", "A model of the next word."),
    "pca": Method("rows.pca.PCA", "rows", "Linear codes for a table, an array or images."),
    "kernel-pca": Method(
        "rows.kernel_pca.KernelPCA", "rows", "Codes that follow curved structure."
    ),
    "autoencoder": Method(
        "rows.autoencoder.Autoencoder", "rows", "Codes that cluster and restore."
    ),
    "denoiser": Method("denoiser.model.Denoiser", "images", "A denoiser, even from noisy images."),
}
