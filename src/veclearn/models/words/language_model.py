"""An n-gram neural language model: the next word, from the few before it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from more_itertools import constrained_batches

from veclearn import store
from veclearn.data.open import open_texts
from veclearn.data.reading import Reading
from veclearn.data.text.source import Text
from veclearn.errors import InputError, require_count, require_number
from veclearn.kernels.marks import END_OF_LINE, RARE
from veclearn.models.base import seed_of
from veclearn.models.network import LazyNetwork, plan_seed, require_pytorch
from veclearn.models.protocols import Prediction
from veclearn.models.words.base import MAX_DIM, TextModel, vectors_of
from veclearn.run import Run
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus
    from veclearn.networks.language import Examples, LanguageNetwork

SHORT = 5000  # tokens; a shorter text is learned by heart, with nothing held out
MOST_HELD_OUT = 8192
STRETCH = 128
START_DEVIATION = 0.1  # of a new network's embeddings, which given vectors are scaled to


@dataclass(frozen=True)
class Design:
    tokens: int
    dim: int
    context: int
    hidden: int

    def build(self) -> LanguageNetwork:
        from veclearn.networks.language import LanguageNetwork

        return LanguageNetwork(self.tokens, self.dim, self.context, self.hidden)

    def to_meta(self) -> dict[str, Any]:
        return {
            "tokens": self.tokens,
            "dim": self.dim,
            "context": self.context,
            "hidden": self.hidden,
        }

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        return cls(meta["tokens"], meta["dim"], meta["context"], meta["hidden"])


@dataclass(eq=False, repr=False)
class NGramLanguageModel(TextModel):
    """Predicts the next word, and learns word vectors on the way. Needs PyTorch.

    n_components: the length of a word's embedding.
    context: how many words it looks back.
    hidden: the width of its hidden layer.

    Rare words count as one unknown token, and a line's end is a token too. `start_from` gives only
    the embeddings' first values.
    """

    kind = "lm"
    distributable = True
    _keeps_rare = True

    n_components: int = 128
    context: int = 5
    hidden: int = 512
    batch_size: int | None = None
    weight_decay: float = 0.1
    device: str = "auto"

    def _check_options(self) -> None:
        require_pytorch()
        require_count(1, MAX_DIM, n_components=self.n_components)
        require_count(1, 256, context=self.context)
        require_count(1, 2**16, hidden=self.hidden, batch_size=self.batch_size)
        require_number(zero=True, weight_decay=self.weight_decay)

    def _learn(
        self, corpus: Corpus, base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        from veclearn.networks import devices, training
        from veclearn.networks import language as nets

        ids, n_words = corpus.ids, len(corpus.words)
        short = len(ids) < SHORT
        size = self.batch_size or _default_batch(len(ids))
        epochs = self.epochs or _default_epochs(len(ids), size)
        batch, held_out = self._split(corpus, size, run.team.size)
        plan = training.Plan(
            learning_rate=self.learning_rate or (1e-2 if short else 4e-3),
            steps=-(-epochs * len(ids) // size),
            weight_decay=0 if short else self.weight_decay,
            patience=10,
            bfloat16=not short,
            seed=plan_seed(seed),
        )
        design = Design(
            n_words + 2, base.dim if base else self.n_components, self.context, self.hidden
        )
        sample = ids[:: 1 + len(ids) // 2**22]
        marks = [np.mean(sample == mark) * len(ids) for mark in (RARE, END_OF_LINE)]
        counts = np.append(corpus.counts, marks)
        with devices.using_threads(n_threads):
            network = devices.built(design.build, plan.seed)
            weights = devices.weights_of(network) | {"bias": np.log((counts + 0.1) / counts.sum())}
            if base:
                start = base.lookup(corpus.words)
                known = np.flatnonzero(start.any(axis=1))
                deviation = start[known].std() if len(known) else 1
                weights["embeddings"][known] = start[known] * (START_DEVIATION / deviation)
            network = devices.load_weights(network, weights).to(devices.pick_device(self.device))
            objective = nets.LanguageObjective(
                network, batch, held_out, counts, 0 if short else 0.25
            )
            record = training.Training(objective, plan, run)(run.restore(input=corpus.checksum))
        self.network_ = LazyNetwork.trained(design, network)
        self.history_ = record.history
        self.settings_ = {"network": design.to_meta(), "epochs": epochs, "steps": record.step}
        vectors = self.network_.weights["embeddings"][:n_words]
        return vectors_of(corpus, vectors - vectors.mean(axis=0))

    def _split(
        self, corpus: Corpus, size: int, processes: int
    ) -> tuple[Callable[[np.random.Generator], Examples], Examples | None]:
        """A source of batches, and stretches that are held out whole, with all their n-grams."""
        n = len(corpus.ids)
        examples = partial(_examples, corpus.ids, context=self.context, n_words=len(corpus.words))
        period = STRETCH * max(25, n // MOST_HELD_OUT)
        held = (np.arange(0, n - STRETCH, period)[:, None] + np.arange(STRETCH)).ravel()

        def batch(rng: np.random.Generator) -> Examples:
            count = n if size == n else max(size // processes, 32)
            if n < SHORT:
                return examples(np.arange(n) if size == n else rng.integers(n, size=count))
            # Numbers among the places that are not held out, moved past the stretches before them.
            places = rng.integers(n - len(held), size=count)
            stretches = np.minimum(places // (period - STRETCH) + 1, len(held) // STRETCH)
            return examples(places + STRETCH * stretches)

        return batch, examples(held) if n >= SHORT else None

    def network(self) -> LanguageNetwork:
        """The PyTorch module. Its tokens are the words, the unknown word and the line end."""
        self._require_fitted()
        return self.network_.module(self.device)

    def _ids(self, text: Text) -> list[int]:
        return [self.vectors_.index.get(word, RARE) for word in self.vectors_.tokenize(text)]

    def _examples_at(self, ids: np.ndarray, places: np.ndarray) -> Examples:
        return _examples(ids, places, self.network_.design.context, len(self.vectors_))

    def _next(self, ids: list[int]) -> np.ndarray:
        from veclearn.networks.language import log_probabilities

        contexts, _ = self._examples_at(np.array([*ids, END_OF_LINE]), np.array([len(ids)]))
        return log_probabilities(self.network(), contexts)[0].astype(float)

    def predict(self, text: Text, n: int = 10) -> list[Prediction]:
        """The likeliest next words. What they leave of 1 includes unknown words and line ends."""
        self._require_fitted()
        require_count(n=n)
        chances = np.exp(self._next(self._ids(text))[:-2])
        return [
            Prediction(self.vectors_.words[i], float(chances[i])) for i in np.argsort(-chances)[:n]
        ]

    def sample(
        self, text: Text = "", length: int = 20, temperature: float = 1.0, random_state: Any = None
    ) -> list[str]:
        """`length` random words that go on from a text. A lower temperature gives safer words."""
        self._require_fitted()
        require_count(length=length)
        require_number(zero=True, temperature=temperature)
        rng, ids = np.random.default_rng(seed_of(random_state)), self._ids(text)
        for _ in range(length):
            logs = self._next(ids[-self.network_.design.context :])[:-2]
            ids.append(int(np.argmax(logs + temperature * rng.gumbel(size=len(logs)))))
        return [self.vectors_.words[i] for i in ids[-length:]]

    def evaluate(self, X: Any) -> dict[str, Any]:
        """Perplexity and next-word error rate, over every word and line end of a text."""
        from veclearn.networks.language import losses

        network = self.network()
        source = open_texts(X, Reading(settled=self.vectors_.settled))
        lines = ([*line, END_OF_LINE] for line in map(self._ids, source) if line)
        tokens, loss, wrong, unknown = 0, 0.0, 0, 0
        for batch in constrained_batches(lines, 2**16, strict=False):
            ids = np.concatenate(batch)
            examples = self._examples_at(ids, np.arange(len(ids)))
            found, best = losses(network, examples)
            tokens += len(ids)
            loss += float(found.sum(dtype=float))
            wrong += int(np.sum(best != examples[1]))
            unknown += int(np.sum(ids == RARE))
        if not tokens:
            raise InputError(f"{source.name} holds no words. Give text to score.")
        return {
            "tokens": tokens,
            "perplexity": float(np.exp(loss / tokens)),
            "error_rate": wrong / tokens,
            "coverage": 1 - unknown / tokens,
        }

    def score(self, X: Any, y: None = None) -> float:
        """The mean log probability of a token."""
        return -float(np.log(self.evaluate(X)["perplexity"]))

    def _to_saved(self) -> store.Saved:
        saved = super()._to_saved()
        self.network_.add_to(saved)
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self.network_ = LazyNetwork.from_saved(Design.from_meta(saved.meta["network"]), saved)


def _default_batch(n: int) -> int:
    return n if n < 1024 else int(np.clip(n // 400, 256, 2048))


def _default_epochs(n: int, batch: int) -> int:
    if n < SHORT:
        return max(20, 400 * batch // n)
    return int(np.clip(round(6 * (2e6 / n) ** 0.25), 1, 12))


def _examples(ids: np.ndarray, places: np.ndarray, context: int, n_words: int) -> Examples:
    """The tokens before and at some places of a stream. Line ends stand before a line's start."""
    back = places[:, None] - np.arange(context + 1)
    tokens = np.where(back < 0, END_OF_LINE, ids[np.maximum(back, 0)])
    before = tokens[:, 1:]  # the nearest first
    before[np.logical_or.accumulate(before == END_OF_LINE, axis=1)] = END_OF_LINE
    tokens = np.where(tokens < 0, tokens + n_words + 2, tokens)  # the two marks follow the words
    return tokens[:, :0:-1], tokens[:, 0]
