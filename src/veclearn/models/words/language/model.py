"""An n-gram neural language model: the next word, from those before it in its line."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from more_itertools import constrained_batches

from veclearn import store
from veclearn.data.open import open_texts
from veclearn.data.reading import Reading
from veclearn.data.text.source import Text
from veclearn.errors import InputError, OptionError, option, require_count, require_number
from veclearn.kernels.marks import END_OF_LINE, RARE
from veclearn.models.base import seed_of
from veclearn.models.loading import as_embedder
from veclearn.models.network import LazyNetwork, plan_seed, require_pytorch
from veclearn.models.protocols import Prediction
from veclearn.models.words.base import MAX_DIM, TextModel, vectors_of
from veclearn.models.words.language import fitting, starts
from veclearn.models.words.language.counts import Counts
from veclearn.models.words.language.design import Design
from veclearn.models.words.language.recipe import Recipe
from veclearn.models.words.language.stream import Stream, in_parts
from veclearn.run import Run
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus
    from veclearn.networks.language import Adjust, LanguageNetwork

# A word outside the vocabulary is scored as one of so many that share the unknown token's
# probability. It is about how many different words a text of a hundred million has.
UNKNOWN_WORDS = 10**6


@dataclass(eq=False, repr=False)
class NGramLanguageModel(TextModel):
    """Predicts the next word, and learns word vectors on the way. Needs PyTorch.

    n_components: the length of a word's embedding.
    context: how many words it looks back, within a line. It sees the nearest five in their order,
        pools the others, and can repeat any of them.
    hidden: the width of its hidden layers.
    minutes: a time for training, instead of `epochs`. It ends sooner if more would only overfit.
    ngram_counts: whether to mix in counts of the text's n-grams, which help where passages recur.
        The model then holds them, and the text can be read from it.

    Rare words count as one unknown token, and a line's end is a token too. A language model as
    `start_from` goes on as in `partial_fit`; other vectors give the embeddings' first values.
    """

    kind = "lm"
    distributable = True
    _keeps_rare = True

    n_components: int = 128
    context: int = 48
    hidden: int = 512
    batch_size: int | None = None
    weight_decay: float | None = None
    device: str = "auto"
    minutes: float | None = None
    ngram_counts: bool = False

    def _check_options(self) -> None:
        require_pytorch()
        require_count(1, MAX_DIM, n_components=self.n_components)
        require_count(1, 256, context=self.context)
        require_count(1, 2**16, hidden=self.hidden, batch_size=self.batch_size)
        require_count(min_count=self.min_count)
        require_number(zero=True, weight_decay=self.weight_decay)
        require_number(minutes=self.minutes)
        if self.minutes and self.epochs:
            raise OptionError(f"Give only one of {option('minutes')} and {option('epochs')}.")
        if self.ngram_counts not in (True, False):
            raise OptionError(
                f"{option('ngram_counts')} is True or False, not {self.ngram_counts!r}."
            )

    def partial_fit(self, X: Any, y: None = None, **options: Any) -> Self:
        """Learn more text, and keep what was learned.

        The whole network goes on, with the new words added. Beside the new text it rehearses text
        that it writes itself beforehand, so the old text is not needed.
        """
        start = self.start_from
        self.start_from = copy.copy(self) if self._fitted else start
        try:
            return self.fit(X, **options)
        finally:
            self.start_from = start

    def _fit(self, X: Any, y: Any, run: Run) -> None:
        given = self.start_from
        self.start_from = None if given is None else as_embedder(given)
        try:
            super()._fit(X, y, run)
        finally:
            self.start_from = given

    def _reads_every_word(self) -> bool:
        """An earlier model's words are kept, however seldom the new text has them."""
        return isinstance(self.start_from, NGramLanguageModel)

    def _starting_point(
        self, corpus: Corpus, base: WordVectors | None, run: Run, seed: int
    ) -> starts.Start:
        model = self.start_from
        if not isinstance(model, NGramLanguageModel):
            dim = base.dim if base else self.n_components
            design = Design.of(len(corpus.words) + 2, dim, self.context, self.hidden)
            return starts.fresh(design, base, corpus, seed)
        for name in ("context", "hidden"):
            kept = getattr(model.network_.design, name)
            if getattr(self, name) not in (kept, getattr(NGramLanguageModel, name)):
                run.note(f"{option(name)} stays {kept}, as in the model to start from.")
        if model._counts_in_use() and not self.ngram_counts:
            run.note(
                "The n-gram counts of the model to start from are left out. "
                f"{option('ngram_counts')} keeps them, and adds this text's."
            )
        earlier = starts.Earlier(model.network_, model.vectors_, model._counts_in_use())
        start = starts.grown(earlier, corpus, self.min_count, seed)
        run.note(
            f"The model keeps its {len(model.vectors_):,} words, and gains "
            f"{len(start.corpus.words) - len(model.vectors_):,} that occur "
            f"{start.corpus.min_count} times or more."
        )
        return start

    def _learn(
        self, corpus: Corpus, base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        from veclearn.networks.devices import using_threads

        seed = plan_seed(seed)
        with using_threads(n_threads):
            start = self._starting_point(corpus, base, run, seed)
            recipe = Recipe.of(len(corpus.ids), start.earlier_tokens, self.options())
            if self.ngram_counts:
                fitting.require_countable(start)
            network, record = fitting.train(start, recipe, self.device, run, seed)
            counts = fitting.count(start, network, run) if self.ngram_counts else None
        self.network_, self.counts_ = LazyNetwork.trained(start.design, network), counts
        self.history_ = record.history
        epochs = recipe.epochs
        if self.minutes:
            epochs = round(epochs * record.step / recipe.steps)
        self.settings_ = {
            "network": start.design.to_meta(),
            "epochs": epochs,
            "steps": record.step,
            "min_count": start.corpus.min_count,
        }
        vectors = self.network_.weights["embeddings"][:-2]
        return vectors_of(start.corpus, vectors - vectors.mean(axis=0))

    def network(self) -> LanguageNetwork:
        """The PyTorch module, without any counts. Its tokens are the words, the unknown word and
        the line end."""
        self._require_fitted()
        return self.network_.module(self.device)

    def _ids(self, text: Text) -> list[int]:
        return [self.vectors_.index.get(word, RARE) for word in self.vectors_.tokenize(text)]

    def _examples_at(self, ids: np.ndarray, places: np.ndarray) -> np.ndarray:
        design = self.network_.design
        return Stream(ids, design.tokens, design.context).examples(places)

    def _counts_in_use(self) -> Counts | None:
        return self.counts_ if self.ngram_counts else None

    def _adjust(self) -> Adjust | None:
        counts = self._counts_in_use()
        return counts.mix_into if counts else None

    def _next(self, ids: list[int]) -> np.ndarray:
        from veclearn.networks.language import log_probabilities

        contexts = self._examples_at(np.array([*ids, END_OF_LINE]), np.array([len(ids)]))[:, :-1]
        return log_probabilities(self.network(), contexts, self._adjust())[0].astype(float)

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
        """`length` random words that go on from a text: those of `sample_lines`, in one list."""
        lines = self.sample_lines(text, length, temperature, random_state)
        return [word for line in lines for word in line]

    def sample_lines(
        self, text: Text = "", length: int = 20, temperature: float = 1.0, random_state: Any = None
    ) -> list[list[str]]:
        """`length` random words: the rest of the text's line, if any, and then new lines.

        A lower temperature gives safer words.
        """
        self._require_fitted()
        require_count(length=length)
        require_number(zero=True, temperature=temperature)
        rng, ids = np.random.default_rng(seed_of(random_state)), self._ids(text)
        lines: list[list[str]] = [[]]
        written = 0
        while written < length:
            logs = self._next(ids[-self.network_.design.context :])
            logs[RARE] = -np.inf
            if not ids:  # no line is empty
                logs[END_OF_LINE] = -np.inf
            token = int(np.argmax(logs + temperature * rng.gumbel(size=len(logs))))
            if token < len(self.vectors_):
                ids.append(token)
                lines[-1].append(self.vectors_.words[token])
                written += 1
            else:
                ids = []
                lines.append([])
        return lines

    def evaluate(self, X: Any) -> dict[str, Any]:
        """Perplexity and next-word error rate, over every word and line end of a text.

        A word outside the vocabulary is an error. In `perplexity` it gets the unknown token's
        probability, as is usual, and in `open_vocabulary_perplexity` a millionth of it.
        """
        from veclearn.networks.language import losses

        network = self.network()
        source = open_texts(X, Reading(settled=self.vectors_.settled))
        lines = ([*line, END_OF_LINE] for line in map(self._ids, source) if line)
        tokens, loss, wrong, unknown = 0, 0.0, 0, 0
        for batch in constrained_batches(lines, 2**16, strict=False):
            ids = np.concatenate(batch)
            for places in in_parts(np.arange(len(ids))):  # as one line can be of any length
                examples = self._examples_at(ids, places)
                found, best = losses(network, examples, self._adjust())
                loss += float(found.sum(dtype=float))
                wrong += int(np.sum(best != examples[:, -1]))
            tokens += len(ids)
            unknown += int(np.sum(ids == RARE))
        if not tokens:
            raise InputError(f"{source.name} holds no words. Give text to score.")
        open_loss = loss + unknown * np.log(UNKNOWN_WORDS)
        return {
            "tokens": tokens,
            "perplexity": float(np.exp(loss / tokens)),
            "open_vocabulary_perplexity": float(np.exp(open_loss / tokens)),
            "error_rate": wrong / tokens,
            "coverage": 1 - unknown / tokens,
        }

    def score(self, X: Any, y: None = None) -> float:
        """The mean log probability of a token, by which a smaller vocabulary gains nothing."""
        return -float(np.log(self.evaluate(X)["open_vocabulary_perplexity"]))

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"ngram_counts": self._counts_in_use() is not None}

    def _to_saved(self) -> store.Saved:
        saved = super()._to_saved()
        self.network_.add_to(saved)
        if counts := self._counts_in_use():
            counts.add_to(saved)
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self.network_ = LazyNetwork.from_saved(Design.from_meta(saved.meta["network"]), saved)
        self.counts_ = Counts.from_saved(saved)
        self.ngram_counts = self.counts_ is not None
