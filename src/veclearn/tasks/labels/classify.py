"""A label for every item, from a few known ones."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.errors import InputError, listed
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import model_of
from veclearn.paths import PathLike
from veclearn.progress import Callback, Shown, remark, reporting
from veclearn.tasks.destinations import Destinations
from veclearn.tasks.items import Items
from veclearn.tasks.labels.judge import NONE
from veclearn.tasks.labels.known import Known, known_labels
from veclearn.tasks.labels.labelling import FOLDS, Labelling
from veclearn.tasks.labels.saved import SavedClassifier
from veclearn.tasks.sorting import copy_into_folders


@dataclass(frozen=True)
class Classified:
    items: Items
    known: Known
    labelling: Labelling  # of the items, and then of any examples from outside them

    @cached_property
    def table(self) -> pl.DataFrame:
        """An item without a usable code keeps its given label, and otherwise has none."""
        found, given, n = self.labelling, self.known.labels, len(self.items)
        columns = {
            "item": self.items.names,
            "label": given.fill_null(label_column(found.classes, found.labels[:n])),
            "confidence": np.where(given.is_null(), found.confidence[:n], 1),
            "unfamiliar": found.unfamiliar[:n],
            "doubt": pl.Series(found.doubts[:n], nan_to_null=True),
        }
        return pl.DataFrame(columns)

    def doubtful(self, most: int) -> pl.DataFrame:
        """The given labels that are more likely wrong than right, with the class that fits."""
        found = self.labelling
        doubts = np.nan_to_num(found.doubts[: len(self.items)])
        rows = np.flatnonzero(doubts > 0.5)
        rows = rows[np.argsort(-doubts[rows], kind="stable")[:most]]
        ours = {
            "label": label_column(found.classes, found.given[rows]),
            "likely": label_column(found.classes, found.found[rows]),
            "doubt": doubts[rows],
        }
        item, *details = self.items.describe(rows, self.items.telling_columns()[:1], ours)
        return pl.DataFrame([item, *pl.DataFrame(ours), *details])

    def save(self, path: PathLike) -> None:
        found, model = self.labelling, model_of(self.items.embedder)
        settled = self.items.source.settled()
        SavedClassifier(found.judge, found.classes, model, settled, found.facts()).write(path)


def label_column(classes: np.ndarray, found: np.ndarray) -> pl.Series:
    return pl.Series(classes).gather(pl.Series(found).replace(NONE, None))


def label_items(items: Items, known: Known, report: Callback, cv: int = FOLDS) -> Classified:
    items.usable_rows()
    pool, labels = known.with_examples(items)
    counts = Counter(filter(None, labels))
    if (lone := [name for name in counts if counts[name] == 1]) and median(counts.values()) >= 20:
        remark(report, f"Only one item each has the label {listed(lone, 5)}. Check the spelling.")
    return Classified(items, known, Labelling.of(pool, labels, report, cv=cv))


def classify_by_reading(
    model: ModelLike, data: Any, labels: Any, reading: Reading, report: Callback, to: Destinations
) -> Classified:
    embedder = as_embedder(model)
    source = embedder.open(data, reading)
    outputs = to.checked(source, model, labels)
    items = Items.of(embedder, source, report)
    result = label_items(items, known_labels(items, labels, report), report)
    to.write(result.table, outputs)
    if to.classifier is not None:
        result.save(to.classifier)
    copy_into_folders(source, result.table["label"], to.sort_into, report)
    return result


def classify(
    model: ModelLike,
    data: Any = None,
    labels: Any = None,
    *,
    save: PathLike | None = None,
    sort_into: PathLike | None = None,
    overwrite: bool = False,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`item`, `label`, `confidence`, `unfamiliar` and `doubt` for every item of `data`.

    `labels` is a column of `data`, a table with the columns item and label, a dict, or a folder
    with a subfolder for each class. `save` keeps the classifier; `sort_into` copies files by label.
    """
    if labels is None:
        raise InputError("classify needs labels. With an index, pass them as `labels=`.")
    answers = Reading(id=id, text_column=text_column, **reading)
    with reporting(progress) as report:
        result = classify_by_reading(
            model, data, labels, answers, report, Destinations(None, sort_into, save, overwrite)
        )
    return result.table
