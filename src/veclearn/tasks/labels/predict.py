"""Labels for new items, from a saved classifier."""

from typing import Any, Unpack

import polars as pl

from veclearn import store
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Source
from veclearn.errors import InputError
from veclearn.models.indexed import IndexedModel
from veclearn.models.loading import as_embedder
from veclearn.models.protocols import Embedder
from veclearn.models.saved import fingerprint_of
from veclearn.paths import PathLike, is_path
from veclearn.progress import Callback, Shown, reporting
from veclearn.tasks.destinations import Destinations
from veclearn.tasks.items import Items
from veclearn.tasks.labels.classify import label_column
from veclearn.tasks.labels.pool import Pool
from veclearn.tasks.labels.saved import SavedClassifier
from veclearn.tasks.sorting import copy_into_folders


def open_classifier(classifier: Any) -> SavedClassifier:
    if is_path(classifier):
        return SavedClassifier.from_saved(store.read(classifier), classifier)
    if not hasattr(classifier, "judge_"):
        raise InputError("predict takes a fitted FewLabelClassifier, or the path of a saved one.")
    return classifier.to_saved()


def _open_new(classifier: SavedClassifier, data: Any, reading: Reading) -> tuple[Embedder, Source]:
    """An index of the same model has its codes already."""
    if isinstance(data, IndexedModel) or (is_path(data) and store.kind_of(data) == store.INDEX):
        index = as_embedder(data)
        own = fingerprint_of(classifier.saved_model())
        if isinstance(index, IndexedModel) and index.about["fingerprint"] != own:
            raise InputError(
                f"{index.name} was made with another model than {classifier.name}. "
                "Give the input itself."
            )
        return index, index.open(None, reading)
    from veclearn.models.stored_codes import StoredCodes

    if not (classifier.model is None or isinstance(classifier.model, StoredCodes | IndexedModel)):
        return classifier.model, classifier.model.open(data, reading.after(classifier.settled))
    try:
        codes = StoredCodes(data)
        codes.codes()
    except InputError as error:
        cause = f"{classifier.name} was made from a file of codes, and takes codes."
        raise InputError(f"{cause} {error}") from None
    return codes, codes.open(None, reading)


def _predicted(classifier: SavedClassifier, items: Items, report: Callback) -> pl.DataFrame:
    judge = classifier.judge
    if items.codes.shape[1] != judge.dim:
        raise InputError(
            f"{items.source.name} has codes of {items.codes.shape[1]} numbers, and "
            f"{classifier.name} takes {judge.dim}. Make them with the same model as before."
        )
    parts = [
        pl.DataFrame(
            {
                "label": label_column(classifier.classes, found.best()),
                "confidence": found.chances.max(axis=1).astype(float),
                "unfamiliar": found.unfamiliar,
            }
        )
        for found in judge.verdicts(Pool.of(items), False, report)
    ]
    return pl.concat(parts).insert_column(0, items.names.alias("item"))


def predict_by_reading(
    classifier: SavedClassifier, data: Any, reading: Reading, report: Callback, to: Destinations
) -> pl.DataFrame:
    embedder, source = _open_new(classifier, data, reading)
    outputs = to.checked(source, classifier.path, None, data)
    table = _predicted(classifier, Items.of(embedder, source, report), report)
    to.write(table, outputs)
    copy_into_folders(source, table["label"], to.sort_into, report)
    return table


def predict(
    classifier: Any,
    data: Any,
    *,
    sort_into: PathLike | None = None,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`item`, `label`, `confidence` and `unfamiliar` for every item of `data`.

    `classifier` is a `FewLabelClassifier`, or the file of one. `sort_into` copies files by label.
    """
    opened = open_classifier(classifier)
    answers = Reading(id=id, text_column=text_column, **reading)
    with reporting(progress) as report:
        return predict_by_reading(opened, data, answers, report, Destinations(sort_into=sort_into))
