"""How well a model's codes classify, on the user's own labels."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.errors import InputError
from veclearn.models.loading import ModelLike
from veclearn.progress import Callback, Progress, Shown, reporting
from veclearn.tasks.items import Items, items_of
from veclearn.tasks.labels.known import known_labels
from veclearn.tasks.labels.pool import Batch, Pool
from veclearn.tasks.labels.spreader import Spreader
from veclearn.tasks.labels.training import MOST_SPREAD, Split, folds_of, working_set

FEW, ROUNDS = 5, 5  # labels a class; draws of them, or folds


def score_labels(items: Items, labels: Any, report: Callback) -> pl.DataFrame:
    known, pool = known_labels(items, labels, report).labels, Pool.of(items)
    rows = np.intersect1d(known.is_not_null().arg_true().to_numpy(), items.usable_rows())
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_SPREAD])
    _, classes = np.unique(known.gather(rows).to_list(), return_inverse=True)
    if np.sum(np.bincount(classes) > 1) < 2:
        raise InputError(
            "An accuracy needs two classes with two labels each. Label more items of "
            f"{items.source.name}; `veclearn suggest` says which."
        )
    chosen = working_set(pool, rows, classes.max() + 1)
    spreader = Spreader(pool.sample(chosen)[0], is_general=pool.is_general, is_table=pool.is_table)
    stages = {"codes": spreader.unfocused()}
    if items.pretrained is not None:
        pretrained = Spreader(Batch(items.pretrained[chosen].astype(np.float32)))
        stages = {"pretrained": pretrained, "adapted": stages["codes"]}
    if spreader.focuses:
        stages["focused"] = spreader
    trials = {"all": folds_of(classes, ROUNDS)}
    if np.median(np.bincount(classes)) >= 2 * FEW:
        trials = {f"{FEW} a class": list(_draws(classes))} | trials
    table, done = [], 0
    for taught, splits in trials.items():
        first = None
        for stage, stage_spreader in stages.items():
            report(Progress("spreading labels", done, len(trials) * len(stages)))
            marks = [_marks(stage_spreader, classes, split) for split in splits]
            first = marks if first is None else first
            table.append({"labels": taught, "codes": stage, **_scores(marks, first, splits)})
            done += 1
    return pl.DataFrame(table)


def _marks(spreader: Spreader, classes: np.ndarray, split: Split) -> np.ndarray:
    """Whether each label that is asked for is found from those that are taught."""
    taught, asked = split
    signs = spreader.spread(taught, classes[taught]).signs(spreader.items.take(asked)).values
    return np.asarray((signs @ spreader.weights).argmax(axis=1) == classes[asked])


def _draws(classes: np.ndarray) -> Iterator[Split]:
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(classes == number) for number in range(classes.max() + 1)]
    for _ in range(ROUNDS):
        taught = np.concatenate([rng.permutation(own)[:FEW] for own in members])
        yield taught, np.setdiff1d(np.arange(len(classes)), taught)


def _scores(
    marks: list[np.ndarray], first: list[np.ndarray], splits: list[Split]
) -> dict[str, float]:
    """The margin is two standard errors of the gain: between items, or between splits if larger."""
    gains = [own.astype(float) - base for own, base in zip(marks, first, strict=True)]
    pooled = np.concatenate(gains)
    asked = len(np.unique(np.concatenate([asked for _, asked in splits])))
    between_items = pooled.std() / np.sqrt(asked)
    between_splits = np.std([gain.mean() for gain in gains], ddof=1) / np.sqrt(len(gains))
    return {
        "accuracy": round(float(np.concatenate(marks).mean()), 3),
        "gain": round(float(pooled.mean()), 3),
        "margin": round(float(2 * max(between_items, between_splits)), 3),
    }


def evaluate_labels(
    model: ModelLike,
    data: Any = None,
    labels: Any = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """The accuracy of `classify` on labels that it was not shown, and what each step adds to it.

    An encoder's rows are for the `pretrained` model alone, its `adapted` codes, and those `focused`
    by the labels, which `classify` uses. `gain` is over the first, and may be off by `margin`.
    """
    with reporting(progress) as report:
        items = items_of(model, data, Reading(id=id, text_column=text_column, **reading), report)
        return score_labels(items, labels, report)
