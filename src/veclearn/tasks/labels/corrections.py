"""A result of `classify` that comes back as labels, with some of its guesses corrected."""

import numpy as np
import polars as pl

from veclearn.errors import InputError
from veclearn.progress import Callback, remark
from veclearn.tasks.items import Items
from veclearn.tasks.labels.labelling import Labelling
from veclearn.tasks.labels.pool import Pool

_ROUNDING = 0.011  # of a confidence that a spreadsheet has shown with two digits


def without_guesses(
    items: Items, labels: pl.Series, confidence: np.ndarray, name: str, report: Callback
) -> pl.Series:
    """The guesses are made again from the sure labels, and one that now differs was corrected.

    If the confidences differ too, more has changed, and only the sure labels count.
    """
    is_guess = labels.is_not_null().to_numpy() & (confidence < 1)
    if not is_guess.any():
        return labels
    sure = labels.set(pl.Series(is_guess), None)
    if sure.drop_nulls().n_unique() < 2:
        raise InputError(
            f"The labels of {name} are guesses, and would pass for known. Set the confidence to 1 "
            "in the rows that you have checked."
        )
    again = Labelling.of(Pool.of(items), sure.to_list(), report)
    if np.quantile(np.abs(again.confidence - confidence)[is_guess], 0.9) >= _ROUNDING:
        remark(
            report,
            f"{name} is a result, and {int(is_guess.sum()):,} of its labels are left out as "
            "guesses. If you corrected any of those, set their confidence to 1.",
        )
        return sure
    is_same = is_guess & (again.classes[again.labels] == labels.fill_null("").to_numpy())
    remark(
        report,
        f"{name} is a result: {int(is_guess.sum() - is_same.sum()):,} corrected label(s) count, "
        f"and {int(is_same.sum()):,} guesses do not. A confidence of 1 confirms a guess.",
    )
    return labels.set(pl.Series(is_same), None)
