"""A classifier that needs few labels, because it uses the unlabelled items too."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from veclearn import store
from veclearn.data.reading import Reading, Settled
from veclearn.errors import InputError
from veclearn.models.loading import as_embedder
from veclearn.models.protocols import model_of
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.progress import Shown, reporting, silent
from veclearn.tasks.items import items_of
from veclearn.tasks.labels.judge import NONE, Verdicts
from veclearn.tasks.labels.labelling import FOLDS, Labelling
from veclearn.tasks.labels.leaks import refuse_leak
from veclearn.tasks.labels.pool import Pool
from veclearn.tasks.labels.saved import SavedClassifier
from veclearn.tasks.labels.spelling import as_texts, classes_of
from veclearn.tasks.labels.spreader import NEIGHBOURS


class FewLabelClassifier(ClassifierMixin, BaseEstimator):
    """Labels every item from a few known ones.

    model: a fitted model or transformer that turns X into codes, or an index, with None for X.
        None takes X as the codes. A table's labels are spread more warily, so give its model,
        and not its codes, to get the answers of `classify`.
    n_neighbors: each item's neighbours in the graph that labels spread over.
    cv: the folds in which labels are hidden, to calibrate on. 0 is quicker, and assumes the usual.

    In `y`, None, NaN, "" and -1 mark the unlabelled items, by the rule that `classify` has. After
    `fit`, `transduction_`, `confidence_`, `unfamiliar_` and `doubt_` hold the columns of
    `classify`, and `accuracy_`, `per_class_` and `confused_` its report. `predict` is for later
    items. An item without a usable code, such as a text with no known word, gets None.
    """

    def __init__(
        self, model: Any = None, *, n_neighbors: int = NEIGHBOURS, cv: int = FOLDS
    ) -> None:
        self.model, self.n_neighbors, self.cv = model, n_neighbors, cv

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # the model stays fitted

    def fit(self, X: Any, y: Any, *, progress: Shown = None) -> Self:
        with reporting(progress) as report:
            if self.model is None:
                pool = Pool.of_points(validate_data(self, X, dtype=[np.float64, np.float32]))
                labels, self.settled_ = _labels_in(y, len(pool)), Settled()
            else:
                items = items_of(self.model, X, Reading(), report)
                pool, labels = Pool.of(items), _labels_in(y, len(items))
                self.settled_ = items.source.settled()
                refuse_leak(items, as_texts(labels))
            found = Labelling.of(pool, labels, report, self.n_neighbors, self.cv)
        self.judge_, self.classes_ = found.judge, found.classes
        self.transduction_, self.confidence_ = self._named(found.labels), found.confidence
        for row in np.flatnonzero(~pool.usable).tolist():
            self.transduction_[row], self.confidence_[row] = labels[row], labels[row] is not None
        self.unfamiliar_, self.doubt_ = found.unfamiliar, found.doubts
        self.accuracy_, self.cv_accuracy_ = found.accuracy, found.cv_accuracy()
        self.per_class_, self.confused_ = found.per_class(), found.confused()
        self._facts = found.facts()
        return self

    def _named(self, classes: np.ndarray) -> np.ndarray:
        named, is_known = self.classes_[classes], classes != NONE
        return named if is_known.all() else np.where(is_known, named.astype(object), np.array(None))

    def _verdicts(self, X: Any) -> Iterator[Verdicts]:
        check_is_fitted(self)
        if self.model is None:
            points = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
            return self.judge_.verdicts(Pool.of_points(points), False, silent)
        items = items_of(self.model, X, Reading(settled=self.settled_))
        return self.judge_.verdicts(Pool.of(items), False, silent)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated. All zeros for an item without a usable code."""
        chances = np.concatenate([found.chances for found in self._verdicts(X)], dtype=float)
        return chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-30)

    def predict(self, X: Any) -> np.ndarray:
        return self._named(np.concatenate([found.best() for found in self._verdicts(X)]))

    def unfamiliar(self, X: Any) -> np.ndarray:
        """From 0 to 1: how unlike every known class each item is."""
        return np.concatenate([found.unfamiliar for found in self._verdicts(X)])

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write it with its model to one file, for `load` and `veclearn predict`."""
        Outputs(overwrite=overwrite).of_kind(path, store.CLASSIFIER)
        self.to_saved().write(path)

    def to_saved(self) -> SavedClassifier:
        check_is_fitted(self)
        model = None if self.model is None else model_of(as_embedder(self.model))
        return SavedClassifier(self.judge_, self.classes_, model, self.settled_, self._facts)

    @classmethod
    def from_saved(cls, saved: SavedClassifier) -> Self:
        classifier = cls(saved.model)
        classifier.judge_, classifier.classes_ = saved.judge, saved.classes
        classifier.settled_, classifier._facts = saved.settled, saved.facts
        if saved.model is None:
            classifier.n_features_in_ = saved.judge.dim
        return classifier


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
    labels = [None if name is None else first.setdefault(name, label) for name, label in pairs]
    if first:
        with warnings.catch_warnings(action="ignore"):  # few labels of many classes are the point
            check_classification_targets(np.array(list(first.values())))
    return labels
