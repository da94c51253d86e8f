"""A classifier that needs few labels, because it uses the unlabelled items too."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from veclearn.data.reading import Reading
from veclearn.errors import InputError, require_count
from veclearn.neighbours import Neighbours, closeness
from veclearn.progress import Callback, Progress, silent
from veclearn.tasks.items import Items, items_of
from veclearn.tasks.labels.leaks import refuse_leak
from veclearn.tasks.labels.spelling import as_texts, classes_of
from veclearn.tasks.labels.spreader import Split, Spreader

NEIGHBOURS = 10


class FewLabelClassifier(ClassifierMixin, BaseEstimator):
    """Labels every item from a few known ones.

    model: a fitted model or transformer that turns X into codes. None takes X as the codes.
    n_neighbors: each item's neighbours in the graph that labels spread over.
    cv: folds for `cv_accuracy_`; 0 skips it.

    In `y`, None, NaN, "" and -1 mark the unlabelled items, by the rule that `classify` has. After
    `fit`, `transduction_` and `confidence_` hold every item's label and how sure it is;
    given labels are kept. `predict` is for items that arrive later. An item without a usable
    code, such as a text with no known word, gets None.
    """

    transduction_: np.ndarray
    confidence_: np.ndarray

    def __init__(self, model: Any = None, *, n_neighbors: int = NEIGHBOURS, cv: int = 5) -> None:
        self.model, self.n_neighbors, self.cv = model, n_neighbors, cv

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # the model stays fitted

    def fit(self, X: Any, y: Any) -> Self:
        if self.model is None:
            points = validate_data(self, X, dtype=[np.float64, np.float32])
            return self._fit(Spreader(points, self.n_neighbors), _labels_in(y, len(points)), silent)
        items = items_of(self.model, X, Reading())
        labels, rows = _labels_in(y, len(items)), items.usable_rows()
        refuse_leak(items, as_texts(labels))
        self.fit_items(items, [labels[row] for row in rows])
        if len(rows) < len(items):
            found, confidence = self.transduction_, self.confidence_
            self.transduction_ = np.array(labels, object)
            self.confidence_ = np.array([label is not None for label in labels], float)
            self.transduction_[rows], self.confidence_[rows] = found, confidence
        return self

    def fit_items(self, items: Items, labels: Sequence[Any], report: Callback = silent) -> Self:
        """As `fit`, for the usable items. Their labels are None where they are unknown."""
        return self._fit(Spreader.of(items, self.n_neighbors), labels, report)

    def _fit(self, spreader: Spreader, labels: Sequence[Any], report: Callback) -> Self:
        require_count(0, cv=self.cv)
        rows = np.flatnonzero([label is not None for label in labels])
        given = np.array([label for label in labels if label is not None])
        if len(given):
            with warnings.catch_warnings(
                action="ignore"
            ):  # few labels of many classes are the point
                check_classification_targets(given)
        self.classes_, classes = np.unique(given, return_inverse=True)
        if len(self.classes_) < 2:
            found = f"only one class, {given[0]}" if len(given) else "no class"
            raise InputError(f"The labels name {found}. Label items of at least two classes.")
        folds = folds_of(classes, self.cv)
        report(Progress("spreading labels", 0, 1 + len(folds)))
        spread = spreader.spread(rows, classes, len(self.classes_))
        self.label_distributions_ = spread.chances.astype(float)
        self.label_distributions_[rows] = np.eye(len(self.classes_))[classes]
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        self.confidence_ = self.label_distributions_.max(axis=1)
        self.index_, self.space_ = Neighbours(spread.points), spread.space
        marks = []
        for done, fold in enumerate(folds, 1):
            report(Progress("spreading labels", done, 1 + len(folds)))
            marks.append(spreader.marks(rows, classes, fold))
        self.cv_accuracy_ = float(np.concatenate(marks).mean()) if marks else None
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """All zeros for an item without a usable code."""
        check_is_fitted(self)
        if self.model is None:
            return self._votes(validate_data(self, X, reset=False, dtype=[np.float64, np.float32]))
        items = items_of(self.model, X, Reading())
        points = items.points if self.space_ is None else self.space_.points_of(items)
        return np.where(items.usable[:, None], self._votes(points), 0)

    def _votes(self, points: np.ndarray) -> np.ndarray:
        distances, rows = self.index_.search(points, self.n_neighbors)
        votes = np.einsum("ik,ikc->ic", closeness(distances), self.label_distributions_[rows])
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        best, usable = self.classes_[chances.argmax(axis=1)], chances.any(axis=1)
        return best if usable.all() else np.where(usable, best.astype(object), np.array(None))


def _labels_in(y: Any, count: int) -> list[Any]:
    """Each item's label in the first form that its class was given in, or None."""
    if y is None:
        raise InputError("FewLabelClassifier requires y to be passed, but the target y is None.")
    array = np.array(y, object) if isinstance(y, list) else np.asarray(y)
    given = column_or_1d(array, warn=True).tolist()
    if len(given) != count:
        raise InputError(
            f"There are {len(given):,} labels for {count:,} items. "
            "Give one for each, with None where it is unknown."
        )
    first: dict[str, Any] = {}
    classes = classes_of(as_texts(given), count).to_list()
    pairs = zip(classes, given, strict=True)
    return [None if name is None else first.setdefault(name, label) for name, label in pairs]


def folds_of(classes: np.ndarray, count: int) -> list[Split]:
    """Labels to teach and to ask, spread over the classes. A class's only one is never asked."""
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    order = order[np.bincount(classes)[classes[order]] > 1]
    asked = [order[fold::count] for fold in range(min(count, len(order)) if count > 1 else 0)]
    return [(np.setdiff1d(np.arange(len(classes)), part), part) for part in asked]
