"""What a model holds."""

from typing import Any

from veclearn import store
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.paths import is_path


def describe(model: ModelLike) -> dict[str, Any]:
    """What `veclearn info` shows of a model, index, classifier, vectors or codes, or their file."""
    if hasattr(model, "judge_") or (is_path(model) and store.kind_of(model) == store.CLASSIFIER):
        from veclearn.tasks.labels.predict import open_classifier

        facts = open_classifier(model).described()
    else:
        facts = as_embedder(model).facts()
    return {name: value for name, value in facts.items() if value is not None}
