"""A label for every item, from a few known ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from veclearn.tasks.items import Items, encode_items
from veclearn.tasks.labels.classifier import FewLabelClassifier
from veclearn.tasks.labels.known import known_labels


@dataclass(frozen=True)
class Labelling:
    table: pl.DataFrame  # item, label, confidence
    known: int
    classifier: FewLabelClassifier


def label_items(items: Items, labels: Any, cv: int = 0) -> Labelling:
    known = known_labels(items, labels)
    given = known.is_not_null().to_numpy()
    # A text with no known word has no place in the graph, and gets the commonest label.
    usable = given | items.usable()
    classifier = FewLabelClassifier(cv=cv).fit(items.points[usable], known.filter(usable).to_list())
    shares = classifier.label_distributions_.mean(axis=0)
    found = np.full(len(items), classifier.classes_[shares.argmax()], classifier.classes_.dtype)
    confidence = np.full(len(items), shares.max())
    found[usable], confidence[usable] = classifier.transduction_, classifier.confidence_
    table = pl.DataFrame({"item": items.names, "label": found, "confidence": confidence})
    return Labelling(table, int(given.sum()), classifier)


def classify(model: Any, data: Any, labels: Any, **options: Any) -> pl.DataFrame:
    """`item`, `label` and `confidence` for every item of `data`.

    `labels` is a column of `data`, a table with the columns item and label, or a dict.
    """
    return label_items(encode_items(model, data, **options), labels).table
