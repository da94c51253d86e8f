"""A classifier as a file, with its model inside."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from veclearn import store
from veclearn.data.reading import Settled
from veclearn.errors import InputError
from veclearn.models.protocols import Embedder, model_of
from veclearn.models.saved import model_from, require_saveable, saved_form
from veclearn.paths import PathLike
from veclearn.tasks.labels.judge import Judge

_KEPT_ANSWERS = ("id", "text_column", "unit", "missing")


@dataclass(frozen=True)
class SavedClassifier:
    judge: Judge
    classes: np.ndarray
    saved_model: store.Saved | None  # None if it takes codes
    fingerprint: int | None  # of the model as it was given
    facts: dict[str, Any] = field(default_factory=dict)
    name: str = "The classifier"

    @classmethod
    def of(
        cls,
        judge: Judge,
        classes: np.ndarray,
        embedder: Embedder | None,
        settled: Settled,
        facts: dict[str, Any],
    ) -> Self:
        """`settled` is how its items were read, which later ones will be too."""
        if embedder is not None:
            require_saveable(model_of(embedder), "A classifier")
        if (model := None if embedder is None else saved_form(model_of(embedder))) is None:
            return cls(judge, classes, None, None, facts)
        fingerprint, answers = model.fingerprint(), settled.to_meta()
        if "reading" in model.meta:
            kept = {name: answers[name] for name in _KEPT_ANSWERS if answers[name]}
            model = replace(model, meta=model.meta | {"reading": model.meta["reading"] | kept})
        return cls(judge, classes, model, fingerprint, facts)

    @cached_property
    def model(self) -> Embedder | None:
        return model_from(self.saved_model, self.name) if self.saved_model else None

    def write(self, path: PathLike) -> None:
        judge, arrays = self.judge.to_saved()
        meta = {"judge": judge, "classes": self.classes.tolist(), "facts": self.facts}
        saved = store.Saved(store.CLASSIFIER, meta | {"fingerprint": self.fingerprint}, arrays)
        store.write(path, saved.holding("model", self.saved_model))

    @classmethod
    def from_saved(cls, saved: store.Saved, path: PathLike) -> Self:
        if saved.kind != store.CLASSIFIER:
            kind = "an index" if saved.kind == store.INDEX else f"a {saved.kind} model"
            raise InputError(
                f"{path} is {kind}, not a classifier. Make one with `veclearn classify --save`."
            )
        meta = saved.meta
        with store.explained(path):
            judge, model = (
                Judge.from_saved(meta["judge"], saved.arrays),
                store.inner("model", saved),
            )
            classes = np.array(meta["classes"])
            return cls(judge, classes, model, meta["fingerprint"], meta["facts"], str(path))

    def described(self) -> dict[str, Any]:
        model = self.saved_model.kind if self.saved_model else None
        return {
            "kind": store.CLASSIFIER,
            "model": model,
            "classes": self.classes.tolist(),
        } | self.facts
