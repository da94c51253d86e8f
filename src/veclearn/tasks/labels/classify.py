"""A label for every item, from a few known ones."""

from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.models.loading import ModelLike
from veclearn.progress import Callback, Shown, reporting
from veclearn.tasks.items import Items, items_of
from veclearn.tasks.labels.classifier import FewLabelClassifier
from veclearn.tasks.labels.known import known_labels


@dataclass(frozen=True)
class Labelling:
    table: pl.DataFrame  # item, label, confidence
    known: int
    accuracy: float | None  # by cross-validation


def label_items(items: Items, labels: Any, report: Callback, cv: int = 0) -> Labelling:
    """An item without a usable code keeps its given label, and otherwise has none."""
    known, rows = known_labels(items, labels, report), items.usable_rows()
    classifier = FewLabelClassifier(cv=cv)
    classifier.fit_items(items, known.gather(rows).to_list(), report)
    found = known.clone().scatter(rows, classifier.transduction_)
    confidence = known.is_not_null().cast(pl.Float64).scatter(rows, classifier.confidence_)
    table = pl.DataFrame({"item": items.names, "label": found, "confidence": confidence})
    return Labelling(table, known.count(), classifier.cv_accuracy_)


def classify(
    model: ModelLike,
    data: Any = None,
    labels: Any = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`item`, `label` and `confidence` for every item of `data`.

    `labels` is a column of `data`, a table with the columns item and label, or a dict.
    """
    with reporting(progress) as report:
        items = items_of(model, data, Reading(id=id, text_column=text_column, **reading), report)
        return label_items(items, labels, report).table
