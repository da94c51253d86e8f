"""A classifier that needs few labels, because it uses the unlabelled items too."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from veclearn import neighbours
from veclearn.errors import InputError, require_count
from veclearn.tasks.items import encode_items
from veclearn.tasks.labels import propagation

UNLABELLED = (None, "", -1)


class FewLabelClassifier(ClassifierMixin, BaseEstimator):
    """Labels every item from a few known ones.

    model: a fitted model that turns X into codes. None takes X as the codes.
    n_neighbors: each item's neighbours in the graph that labels spread over.
    cv: folds for `cv_accuracy_`; 0 skips it.

    In `y`, None, NaN, "" and -1 mark the unlabelled items. After `fit`, `transduction_` and
    `confidence_` hold every item's label and its chance of being right; given labels are kept.
    `predict` is for items that arrive later.
    """

    def __init__(self, model: Any = None, *, n_neighbors: int = 10, cv: int = 5) -> None:
        self.model, self.n_neighbors, self.cv = model, n_neighbors, cv

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # the model stays fitted

    def _points(self, X: Any, reset: bool) -> np.ndarray:
        if self.model is not None:
            return encode_items(self.model, X).points
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])

    def fit(self, X: Any, y: Any) -> Self:
        require_count(n_neighbors=self.n_neighbors)
        require_count(0, cv=self.cv)
        points, (rows, labels, n) = self._points(X, True), _known(y)
        if n != len(points):
            raise InputError(
                f"There are {n:,} labels for {len(points):,} items. "
                "Give one for each, with None where it is unknown."
            )
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            found = f"only one class, {labels[0]}" if len(labels) else "no class"
            raise InputError(f"The labels name {found}. Label items of at least two classes.")
        centred = points - points.mean(axis=0)
        centred = (centred / (np.sqrt(np.mean(centred**2) * centred.shape[1]) or 1)).astype(
            np.float32
        )
        graph = neighbours.graph(centred, self.n_neighbors).astype(np.float32)

        def chances(taught: np.ndarray) -> np.ndarray:
            present, numbered = np.unique(classes[taught], return_inverse=True)
            found = np.zeros((n, len(self.classes_)), np.float32)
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
        self.points_ = points
        marks = [
            chances(taught)[rows[asked]].argmax(axis=1) == classes[asked]
            for taught, asked in _folds(classes, self.cv)
        ]
        self.cv_accuracy_ = float(np.concatenate(marks).mean()) if marks else None
        self.cv_labels_ = sum(map(len, marks))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        distances, rows = neighbours.nearest(self.points_, self._points(X, False), self.n_neighbors)
        votes = np.einsum(
            "ik,ikc->ic", neighbours.closeness(distances), self.label_distributions_[rows]
        )
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def _known(y: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """The labelled rows, their labels, and the number of rows."""
    if y is None:
        raise InputError("FewLabelClassifier requires y to be passed, but the target y is None.")
    given = column_or_1d(
        np.array(y, object) if isinstance(y, list) else np.asarray(y), warn=True
    ).tolist()
    rows = np.array(
        [
            i
            for i, label in enumerate(given)
            if str(label) not in ("nan", "<NA>") and label not in UNLABELLED
        ],
        int,
    )
    labels = np.array([given[i] for i in rows])
    if len(labels):
        with warnings.catch_warnings(action="ignore"):  # few labels of many classes are the point
            check_classification_targets(labels)
    return rows, labels, len(given)


def _folds(classes: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Labels to teach and to ask, spread over the classes. A class's only one is never asked."""
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    order = order[np.bincount(classes)[classes[order]] > 1]
    asked = [order[fold::count] for fold in range(min(count, len(order)) if count > 1 else 0)]
    return [(np.setdiff1d(np.arange(len(classes)), part), part) for part in asked]
