"""What the text methods share: reading the corpus, going on from vectors, and saving."""

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from veclearn import store
from veclearn.data import files
from veclearn.data.text.columns import texts_of
from veclearn.data.text.corpus import Corpus, read_corpus
from veclearn.data.text.tokenizers import TOKENIZERS, Tokenizer
from veclearn.errors import InputError, option, require_choice, require_count, require_number
from veclearn.kernels.compile import announcing
from veclearn.machine import thread_count
from veclearn.models.base import Model, seed_of
from veclearn.run import Run
from veclearn.vectors.formats.detect import load_vectors
from veclearn.vectors.word_vectors import CUSTOM, WordVectors

MAX_DIM = 4096


@dataclass(eq=False, repr=False, kw_only=True)
class TextModel(Model):
    """Learns from a path, a list of `Path`s, texts or token lists.

    An option left at None follows the size of the text; `settings_` holds the values used.

    min_count: rarer words get no vector.
    tokenizer: "words" normalises, lower-cases, drops punctuation and segments Chinese;
        "whitespace" keeps tokens as they are; a function takes a text and returns its tokens.
    phrases: learn units such as new_york.
    text_column: the column that holds the texts, if the input is a table.
    start_from: a model, `WordVectors` or a file of either, to go on from. Its dimension,
        tokenizer and phrases are used.
    random_state: with the same `n_jobs`, makes the result repeat exactly.

    After `fit`, `vectors_` is a `WordVectors` and `history_` holds each epoch's loss.
    """

    _keeps_rare: ClassVar[bool] = False

    min_count: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    tokenizer: str | Tokenizer = "words"
    phrases: bool = False
    text_column: str | None = None
    encoding: str | None = None
    start_from: Any = None
    random_state: Any = None
    n_jobs: int | None = None

    def _check_options(self) -> None:
        raise NotImplementedError

    def _learn(
        self, corpus: Corpus, base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        """Set `settings_` and `history_`, and return the vectors."""
        raise NotImplementedError

    def _fit(self, X: Any, run: Run) -> None:
        require_count(min_count=self.min_count, epochs=self.epochs)
        require_number(learning_rate=self.learning_rate)
        if not callable(self.tokenizer):
            require_choice("tokenizer", self.tokenizer, TOKENIZERS)
        self._check_options()
        if (
            isinstance(X, list | tuple)
            and X
            and all(isinstance(x, str) and os.path.isfile(x) for x in X)
        ):
            raise InputError(
                f"Strings in a list are texts, but these name files. Write [Path({X[0]!r}), ...]."
            )
        seed = seed_of(self.random_state)
        n_threads = thread_count(self.n_jobs)
        base = self._base()
        tokenizer = (
            base.tokenizer if base and base.tokenizer not in (None, CUSTOM) else self.tokenizer
        )
        announce = announcing(
            lambda: run.note("Compiling for this processor. It takes a few seconds, once.")
        )
        with announce, threadpool_limits(1):  # idle BLAS threads spin, and would slow ours
            corpus = read_corpus(
                texts_of(X, self.text_column, self.encoding),
                tokenizer=tokenizer or "words",
                min_count=self.min_count,
                join=base.phrases if base and base.phrases else bool(self.phrases),
                keep_rare=self._keeps_rare,
                encoding=self.encoding,
                n_threads=n_threads,
                report=run.report,
            )
            run.note(
                f"Read {corpus.n_tokens:,} words; "
                f"{len(corpus.words):,} different ones occur {corpus.min_count} times or more."
            )
            self.vectors_ = self._learn(corpus, base, run, n_threads, seed)
        self.settings_ |= {"min_count": corpus.min_count, "corpus_words": corpus.n_tokens}

    def _base(self) -> WordVectors | None:
        start = self.start_from
        base = load_vectors(start) if files.is_path(start) else getattr(start, "vectors_", start)
        if base is not None and not isinstance(base, WordVectors):
            raise InputError(
                "start_from takes a fitted text model, WordVectors or a file, not "
                f"{type(start).__name__}."
            )
        if base and base.tokenizer == CUSTOM and not callable(self.tokenizer):
            raise InputError(
                "The model to start from had a Python function as its tokenizer. "
                f"Pass it again as {option('tokenizer')}."
            )
        return base

    def partial_fit(self, X: Any, y: None = None, **options: Any) -> Self:
        """Add more text's words; the old ones move by their share of new evidence."""
        start = self.start_from
        self.start_from = getattr(self, "vectors_", start)
        try:
            return self.fit(X, **options)
        finally:
            self.start_from = start

    def _to_saved(self) -> store.Saved:
        saved = self.vectors_.to_saved(self.kind)
        saved.meta["settings"] = self.settings_
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        self.vectors_, self.start_from = WordVectors.from_saved(saved), None
        self.settings_ = saved.meta["settings"]
        self.tokenizer = self.tokenizer or "words"


def vectors_of(corpus: Corpus, vectors: np.ndarray) -> WordVectors:
    return WordVectors(
        corpus.words,
        vectors,
        counts=corpus.counts,
        tokenizer=corpus.tokenizer,
        phrases=corpus.phrases,
    )
