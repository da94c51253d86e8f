"""What a model holds."""

from typing import Any

from veclearn.models.loading import ModelLike, as_embedder


def describe(model: ModelLike) -> dict[str, Any]:
    """What `veclearn info` shows of a model, word vectors, codes, or a file of any of these."""
    facts = as_embedder(model).facts()
    return {name: value for name, value in facts.items() if value is not None}
