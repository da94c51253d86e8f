"""Embeddings from your own unlabelled text, tables and images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from veclearn.data.open import open_data as open_data
    from veclearn.errors import VeclearnError as VeclearnError
    from veclearn.models.denoiser.model import Denoiser as Denoiser
    from veclearn.models.estimators import FastText as FastText
    from veclearn.models.estimators import GloVe as GloVe
    from veclearn.models.estimators import NGramLanguageModel as NGramLanguageModel
    from veclearn.models.estimators import Word2Vec as Word2Vec
    from veclearn.models.methods import load as load
    from veclearn.models.rows.autoencoder import Autoencoder as Autoencoder
    from veclearn.models.rows.kernel_pca import KernelPCA as KernelPCA
    from veclearn.models.rows.pca import PCA as PCA
    from veclearn.progress import Progress as Progress
    from veclearn.tasks.cluster import cluster as cluster
    from veclearn.tasks.denoise import denoise_files as denoise_files
    from veclearn.tasks.denoise import evaluate_denoiser as evaluate_denoiser
    from veclearn.tasks.evaluate import evaluate_restoration as evaluate_restoration
    from veclearn.tasks.export import export_onnx as export_onnx
    from veclearn.tasks.labels.classifier import FewLabelClassifier as FewLabelClassifier
    from veclearn.tasks.labels.classify import classify as classify
    from veclearn.tasks.labels.suggest import suggest as suggest
    from veclearn.tasks.outliers import find_outliers as find_outliers
    from veclearn.tasks.similar import find_similar as find_similar
    from veclearn.vectors.formats.detect import load_vectors as load_vectors
    from veclearn.vectors.word_vectors import WordVectors as WordVectors
    from veclearn.views.diagnostics import plot_loss as plot_loss
    from veclearn.views.diagnostics import plot_restorations as plot_restorations
    from veclearn.views.diagnostics import plot_variance as plot_variance
    from veclearn.views.map_figure import plot_map as plot_map
    from veclearn.views.map_page import map_page as map_page
    from veclearn.views.strips import plot_denoising as plot_denoising

__version__ = "0.1.0"

# Names are imported on first use, so that word queries load no Numba, scikit-learn or PyTorch.
_HOMES = {
    "Autoencoder": "models.rows.autoencoder",
    "Denoiser": "models.denoiser.model",
    "FastText": "models.estimators",
    "FewLabelClassifier": "tasks.labels.classifier",
    "GloVe": "models.estimators",
    "KernelPCA": "models.rows.kernel_pca",
    "NGramLanguageModel": "models.estimators",
    "PCA": "models.rows.pca",
    "Progress": "progress",
    "VeclearnError": "errors",
    "Word2Vec": "models.estimators",
    "WordVectors": "vectors.word_vectors",
    "classify": "tasks.labels.classify",
    "cluster": "tasks.cluster",
    "denoise_files": "tasks.denoise",
    "evaluate_denoiser": "tasks.denoise",
    "evaluate_restoration": "tasks.evaluate",
    "export_onnx": "tasks.export",
    "find_outliers": "tasks.outliers",
    "find_similar": "tasks.similar",
    "load": "models.methods",
    "load_vectors": "vectors.formats.detect",
    "map_page": "views.map_page",
    "open_data": "data.open",
    "plot_denoising": "views.strips",
    "plot_loss": "views.diagnostics",
    "plot_map": "views.map_figure",
    "plot_restorations": "views.diagnostics",
    "plot_variance": "views.diagnostics",
    "suggest": "tasks.labels.suggest",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'veclearn' has no attribute {name!r}")
    return getattr(import_module(f"veclearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
