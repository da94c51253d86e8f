"""A classifier that needs few labels, because it uses the unlabelled items too."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from veclearn.data.reading import Reading
from veclearn.errors import InputError, require_count
from veclearn.neighbours import Index, closeness
from veclearn.tasks.items import items_of
from veclearn.tasks.labels import propagation
from veclearn.tasks.labels.leaks import refuse_leak
from veclearn.tasks.labels.spelling import as_texts, classes_of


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

    def __init__(self, model: Any = None, *, n_neighbors: int = 10, cv: int = 5) -> None:
        self.model, self.n_neighbors, self.cv = model, n_neighbors, cv

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # the model stays fitted

    def fit(self, X: Any, y: Any) -> Self:
        if self.model is None:
            points = validate_data(self, X, dtype=[np.float64, np.float32])
            return self.fit_points(points, _labels_in(y, len(points)))
        items = items_of(self.model, X, Reading())
        labels, rows = _labels_in(y, len(items)), items.usable_rows()
        refuse_leak(items, as_texts(labels))
        self.fit_points(items.usable_points(), [labels[row] for row in rows])
        if len(rows) < len(items):
            found, confidence = self.transduction_, self.confidence_
            self.transduction_ = np.array(labels, object)
            self.confidence_ = np.array([label is not None for label in labels], float)
            self.transduction_[rows], self.confidence_[rows] = found, confidence
        return self

    def fit_points(self, points: np.ndarray, labels: Sequence[Any]) -> Self:
        """As `fit`, from codes and from labels that are None where they are unknown."""
        require_count(n_neighbors=self.n_neighbors)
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
        centred = points - points.mean(axis=0)
        length = np.sqrt(np.mean(centred**2) * centred.shape[1]) or 1
        centred = (centred / length).astype(np.float32)
        graph = Index(centred).graph(self.n_neighbors).astype(np.float32)

        def chances(taught: np.ndarray) -> np.ndarray:
            present, numbered = np.unique(classes[taught], return_inverse=True)
            found = np.zeros((len(points), len(self.classes_)), np.float32)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                warnings.filterwarnings("ignore", "The number of unique classes")
                found[:, present] = propagation.propagate(
                    centred, graph, rows[taught], numbered, len(present)
                )
            return found / found.sum(axis=1, keepdims=True)

        self.label_distributions_ = chances(np.arange(len(rows))).astype(float)
        self.label_distributions_[rows] = np.eye(len(self.classes_))[classes]
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        self.confidence_ = self.label_distributions_.max(axis=1)
        self.index_ = Index(points)
        marks = [
            chances(taught)[rows[asked]].argmax(axis=1) == classes[asked]
            for taught, asked in _folds(classes, self.cv)
        ]
        self.cv_accuracy_ = float(np.concatenate(marks).mean()) if marks else None
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """All zeros for an item without a usable code."""
        check_is_fitted(self)
        if self.model is None:
            return self._votes(validate_data(self, X, reset=False, dtype=[np.float64, np.float32]))
        items = items_of(self.model, X, Reading())
        return np.where(items.usable[:, None], self._votes(items.points), 0)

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


def _folds(classes: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Labels to teach and to ask, spread over the classes. A class's only one is never asked."""
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    order = order[np.bincount(classes)[classes[order]] > 1]
    asked = [order[fold::count] for fold in range(min(count, len(order)) if count > 1 else 0)]
    return [(np.setdiff1d(np.arange(len(classes)), part), part) for part in asked]
