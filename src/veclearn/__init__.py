"""Embeddings from your own unlabelled text, tables and images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from veclearn.data.opening import open_data as open_data
    from veclearn.errors import VeclearnError as VeclearnError
    from veclearn.models.autoencoder import Autoencoder as Autoencoder
    from veclearn.models.denoiser import Denoiser as Denoiser
    from veclearn.models.estimators import FastText as FastText
    from veclearn.models.estimators import GloVe as GloVe
    from veclearn.models.estimators import NGramLanguageModel as NGramLanguageModel
    from veclearn.models.estimators import Word2Vec as Word2Vec
    from veclearn.models.kernel_pca import KernelPCA as KernelPCA
    from veclearn.models.loading import load as load
    from veclearn.models.pca import PCA as PCA
    from veclearn.progress import Progress as Progress
    from veclearn.tasks.clustering import cluster as cluster
    from veclearn.tasks.denoising import denoise_files as denoise_files
    from veclearn.tasks.denoising import evaluate_denoiser as evaluate_denoiser
    from veclearn.tasks.export import export_onnx as export_onnx
    from veclearn.tasks.few_labels import FewLabelClassifier as FewLabelClassifier
    from veclearn.tasks.labelling import classify as classify
    from veclearn.tasks.outliers import find_outliers as find_outliers
    from veclearn.tasks.restoration import evaluate_restoration as evaluate_restoration
    from veclearn.tasks.search import find_similar as find_similar
    from veclearn.tasks.suggesting import suggest as suggest
    from veclearn.vectors.formats import load_vectors as load_vectors
    from veclearn.vectors.word_vectors import WordVectors as WordVectors
    from veclearn.views.map_figure import plot_map as plot_map
    from veclearn.views.map_page import map_page as map_page
    from veclearn.views.strips import plot_denoising as plot_denoising
    from veclearn.views.training import plot_loss as plot_loss
    from veclearn.views.training import plot_restorations as plot_restorations
    from veclearn.views.training import plot_variance as plot_variance

__version__ = "0.1.0"

# Names are imported on first use, so that word queries load no Numba, scikit-learn or PyTorch.
_HOMES = {
    "Autoencoder": "models.autoencoder",
    "Denoiser": "models.denoiser",
    "FastText": "models.estimators",
    "FewLabelClassifier": "tasks.few_labels",
    "GloVe": "models.estimators",
    "KernelPCA": "models.kernel_pca",
    "NGramLanguageModel": "models.estimators",
    "PCA": "models.pca",
    "Progress": "progress",
    "VeclearnError": "errors",
    "Word2Vec": "models.estimators",
    "WordVectors": "vectors.word_vectors",
    "classify": "tasks.labelling",
    "cluster": "tasks.clustering",
    "denoise_files": "tasks.denoising",
    "evaluate_denoiser": "tasks.denoising",
    "evaluate_restoration": "tasks.restoration",
    "export_onnx": "tasks.export",
    "find_outliers": "tasks.outliers",
    "find_similar": "tasks.search",
    "load": "models.loading",
    "load_vectors": "vectors.formats",
    "map_page": "views.map_page",
    "open_data": "data.opening",
    "plot_denoising": "views.strips",
    "plot_loss": "views.training",
    "plot_map": "views.map_figure",
    "plot_restorations": "views.training",
    "plot_variance": "views.training",
    "suggest": "tasks.suggesting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'veclearn' has no attribute {name!r}")
    return getattr(import_module(f"veclearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
