"""From the arguments MODEL and INPUT to what the tasks take."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from veclearn import store
from veclearn.cli.options import refuse_unsuited
from veclearn.cli.printing import tell
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.models.loading import as_embedder, holds_codes
from veclearn.models.protocols import Embedder, HasWords, can, require

if TYPE_CHECKING:
    from veclearn.vectors.word_vectors import WordVectors


def open_model(path: str, limit: int | None = None, weighting: str | None = None) -> Embedder:
    """With `limit` or `weighting`, a text model's word vectors."""
    if not store.is_model(path) and not holds_codes(path):
        from veclearn.vectors.word_vectors import load_vectors

        vectors = load_vectors(path, limit=limit)  # which then reads no further
        while vectors.remarks:  # taken out, so that no task repeats them
            tell(vectors.remarks.pop(0))
    elif can(model := as_embedder(path), HasWords) and (limit or weighting):
        vectors = model.word_vectors().head(limit)
    else:
        refuse_unsuited(
            {"limit": limit, "weighting": weighting}, f"text models, and {path} is {model.noun}"
        )
        return model
    return vectors.weighted(weighting or vectors.weighting)


def open_input(embedder: Embedder, path: str | None, reading: Reading) -> Source:
    """For the commands that would make no sense of a text model's own words."""
    if path is None and can(embedder, HasWords):
        raise click.MissingParameter(param_hint="'INPUT'", param_type="argument")
    return embedder.open(path, reading)


def open_words(path: str, limit: int | None, job: str) -> WordVectors:
    return require(open_model(path, limit), HasWords, job).word_vectors()
