"""A classifier as a file, with its model inside."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from veclearn import store
from veclearn.data.reading import Settled
from veclearn.data.text.tokenizers import Tokenizer
from veclearn.errors import InputError
from veclearn.models.protocols import Embedder
from veclearn.models.saved import model_from, require_saveable, saved_form
from veclearn.paths import PathLike
from veclearn.tasks.labels.judge import Judge


@dataclass(frozen=True)
class SavedClassifier:
    judge: Judge
    classes: np.ndarray
    model: Embedder | None  # None if it takes codes
    settled: Settled  # how its items were read, as later ones will be
    facts: dict[str, Any]
    path: PathLike | None = None

    @property
    def name(self) -> str:
        return "The classifier" if self.path is None else str(self.path)

    def saved_model(self) -> store.Saved | None:
        return None if self.model is None else saved_form(self.model)

    def write(self, path: PathLike) -> None:
        if self.model is not None:
            require_saveable(self.model, "A classifier")
        judge, arrays = self.judge.to_saved()
        meta = {"judge": judge, "classes": self.classes.tolist(), "facts": self.facts}
        saved = store.Saved(store.CLASSIFIER, meta | {"reading": self.settled.to_meta()}, arrays)
        store.write(path, saved.holding("model", self.saved_model()))

    @classmethod
    def from_saved(
        cls, saved: store.Saved, path: PathLike, tokenizer: Tokenizer | None = None
    ) -> Self:
        if saved.kind != store.CLASSIFIER:
            kind = "an index" if saved.kind == store.INDEX else f"a model ({saved.kind})"
            raise InputError(
                f"{path} is {kind}, not a classifier. Make one with `veclearn classify --save`."
            )
        with store.explained(path):
            meta, model = saved.meta, store.inner("model", saved)
            return cls(
                Judge.from_saved(meta["judge"], saved.arrays),
                np.array(meta["classes"]),
                model_from(model, path, tokenizer) if model else None,
                Settled.from_meta(meta["reading"]),
                meta["facts"],
                path,
            )

    def described(self) -> dict[str, Any]:
        model = getattr(self.model, "kind", None)
        return {
            "kind": store.CLASSIFIER,
            "model": model,
            "classes": self.classes.tolist(),
        } | self.facts
