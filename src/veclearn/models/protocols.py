"""What tasks may ask of a model: `Embedder` always, and each other protocol by `require`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeGuard, TypeVar

import numpy as np

from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Reads, Source
from veclearn.errors import InputError
from veclearn.models.methods import METHODS
from veclearn.neighbours import Metric

if TYPE_CHECKING:
    from veclearn.data.text.source import Text
    from veclearn.data.text.tokenizers import Tokenizer
    from veclearn.features.base import Features
    from veclearn.features.reference import Reference
    from veclearn.vectors.word_vectors import WordVectors

A = TypeVar("A")


class Embedder(Protocol):
    """Turns items into codes: a model, word vectors, a file of codes or another's transformer."""

    @property
    def noun(self) -> str:
        """What it is, for a message: "a pca model"."""

    @property
    def reads(self) -> Reads: ...

    @property
    def metric(self) -> Metric:
        """How its codes are compared."""

    def open(self, data: Any, reading: Reading) -> Source:
        """The input, read as the one that it was fitted on. None asks for its own items."""

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        """The items' codes, in order. Each depends on nothing but its item."""

    def roles(self) -> ColumnRoles: ...

    def facts(self) -> dict[str, Any]:
        """What `veclearn info` shows."""


class HoldsItems(Embedder, Protocol):
    """An index. Its model's abilities are asked of `model_of` it."""

    def holds(self, source: Source) -> bool: ...

    def inner_model(self) -> Embedder: ...


class Decodes(Embedder, Protocol):
    features_: Features
    reference_: Reference
    mean_: np.ndarray  # of the features

    def encode_rows(self, values: np.ndarray) -> np.ndarray: ...

    def decode_rows(self, codes: np.ndarray) -> np.ndarray: ...


class HasWords(Embedder, Protocol):
    def word_vectors(self) -> WordVectors: ...


class CutsText(Embedder, Protocol):
    def word_rule(self) -> Tokenizer:
        """The rule `words`, with the model's own lexicon."""


class ReadsQueries(Embedder, Protocol):
    def for_queries(self) -> Embedder:
        """The same model, reading texts as its publisher wants a search's query to be read."""


class Prediction(NamedTuple):
    word: str
    probability: float


class PredictsWords(Embedder, Protocol):
    def predict(self, text: Text, n: int) -> list[Prediction]: ...

    def sample(
        self, text: Text, length: int, temperature: float, random_state: Any
    ) -> list[str]: ...

    def sample_lines(
        self, text: Text, length: int, temperature: float, random_state: Any
    ) -> list[list[str]]: ...

    def evaluate(self, X: Any) -> dict[str, Any]: ...


class Denoises(Embedder, Protocol):
    noise: str | None

    def denoise(self, images: Any) -> Any: ...

    def denoise_in_place(self, frames: np.ndarray) -> float: ...

    def defects(self) -> str:
        """What it removes before its network, in words."""


class Variances(NamedTuple):
    each: np.ndarray  # along each code, falling
    shares: np.ndarray | None  # of the input's variance, where that means anything


class HasAxes(Embedder, Protocol):
    def variances(self) -> Variances: ...


class HasLoss(Embedder, Protocol):
    def losses(self) -> list[dict[str, float]]: ...


class ShowsTraining(Embedder, Protocol):
    def training_stages(self) -> dict[str, np.ndarray]:
        """A few rows of features, and their restorations after some epochs, by title."""


class ExportsOnnx(Embedder, Protocol):
    def write_onnx(self, path: Path) -> None: ...


_LACKS: dict[type, str] = {
    Decodes: "no way back from codes to items",
    HasWords: "no words",
    PredictsWords: "no model of the next word",
    Denoises: "no network that cleans images",
    HasAxes: "no components with variances",
    HasLoss: "no record of training",
    ExportsOnnx: "no network to export",
}


def can(model: Embedder, ability: type[A]) -> TypeGuard[A]:
    return _has_methods(type(model), ability)


def model_of(embedder: Embedder) -> Embedder:
    """An index's model, and anything else as it is."""
    return embedder.inner_model() if can(embedder, HoldsItems) else embedder


def word_rule_of(embedder: Embedder) -> Tokenizer:
    """How tasks find the words of its texts."""
    from veclearn.data.text.tokenizers import words

    return embedder.word_rule() if can(embedder, CutsText) else words


def require(embedder: Embedder, ability: type[A], job: str) -> A:
    """The model, if it has the ability. If not, the error says which methods have it."""
    if can(model := model_of(embedder), ability):
        return model
    *others, last = [
        k for k, method in METHODS.items() if _has_methods(method.estimator(), ability)
    ]
    remedy = f"Fit {', '.join(others)} or {last}" if others else f"Run `veclearn fit {last}`"
    raise InputError(f"{job} cannot use {model.noun}, with {_LACKS[ability]}. {remedy}.")


def _has_methods(candidate: type, ability: type) -> bool:
    """As `issubclass`, which refuses a protocol that has attributes too."""
    methods = [n for n, v in vars(ability).items() if callable(v) and not n.startswith("_")]
    return all(hasattr(candidate, name) for name in methods)
