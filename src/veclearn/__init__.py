"""Embeddings from your own unlabelled text, tables and images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from veclearn.data.opening import open_data as open_data
    from veclearn.models.autoencoder import Autoencoder as Autoencoder
    from veclearn.models.kernel_pca import KernelPCA as KernelPCA
    from veclearn.models.pca import PCA as PCA
    from veclearn.errors import VeclearnError as VeclearnError
    from veclearn.models.estimators import Word2Vec as Word2Vec
    from veclearn.models.loading import load as load
    from veclearn.progress import Progress as Progress
    from veclearn.vectors.formats import load_vectors as load_vectors
    from veclearn.vectors.word_vectors import WordVectors as WordVectors

__version__ = "0.1.0"

# Names are imported on first use, so that word queries load no Numba, scikit-learn or PyTorch.
_HOMES = {
    "Autoencoder": "models.autoencoder",
    "KernelPCA": "models.kernel_pca",
    "PCA": "models.pca",
    "open_data": "data.opening",
    "Progress": "progress",
    "VeclearnError": "errors",
    "Word2Vec": "models.estimators",
    "WordVectors": "vectors.word_vectors",
    "load": "models.loading",
    "load_vectors": "vectors.formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'veclearn' has no attribute {name!r}")
    return getattr(import_module(f"veclearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
