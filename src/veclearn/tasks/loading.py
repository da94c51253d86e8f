"""Any of our files, told apart by what it holds."""

from collections.abc import Callable
from typing import Any

from veclearn import store
from veclearn.models.saved import model_from
from veclearn.paths import PathLike


def load(path: PathLike, *, tokenizer: Callable[[str], list[str]] | None = None) -> Any:
    """Open a saved model, index or classifier. Its arrays are mapped, and nothing in it is run.

    A text model that was fitted with a function as its `tokenizer` needs it again to read texts.
    """
    saved = store.read(path)
    if saved.kind == store.INDEX:
        from veclearn.tasks.search.index import Index

        with store.explained(path):
            index = Index.from_saved(saved, path)
        if tokenizer and index.saved_model:
            index.model = model_from(index.saved_model, path, tokenizer)
        return index
    if saved.kind == store.CLASSIFIER:
        from veclearn.tasks.labels.classifier import FewLabelClassifier
        from veclearn.tasks.labels.saved import SavedClassifier

        return FewLabelClassifier.from_saved(SavedClassifier.from_saved(saved, path, tokenizer))
    return model_from(saved, path, tokenizer)
