"""What the text methods share: reading the corpus, going on from vectors, and saving."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from veclearn import store
from veclearn.data.dictionary import dictionary_entries, remarks_on_unused
from veclearn.data.open import open_texts
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, Source
from veclearn.data.text.chinese.learning import Start
from veclearn.data.text.lexicon import dictionary_of
from veclearn.data.text.source import Texts
from veclearn.data.text.tokenizers import CHOICES, Tokenizer
from veclearn.errors import (
    InputError,
    OptionError,
    option,
    require_choice,
    require_count,
    require_number,
)
from veclearn.machine import thread_count
from veclearn.models.base import seed_of
from veclearn.models.estimator import LightEstimator, open_for_fit
from veclearn.models.loading import as_embedder
from veclearn.models.protocols import HasWords, require
from veclearn.paths import PathLike
from veclearn.run import Run
from veclearn.team import ALONE
from veclearn.vectors.table import CUSTOM, WORD_RULES
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus  # which loads Numba

MAX_DIM = 4096


@dataclass(eq=False, repr=False, kw_only=True)
class TextModel(LightEstimator):
    """A subclass fills in `_learn`, and every task then works on it.

    min_count: rarer words get no vector.
    epochs, learning_rate: of training.
    tokenizer: "words" normalises, lower-cases, segments Chinese and drops punctuation, but keeps
        don't, c++ and emoji; "whitespace" keeps tokens as they are; a function takes a text and
        returns its tokens.
    dictionary: words that "words" must not cut, such as names, as a list or a file with one on
        each line.
    phrases: learn units such as new_york.
    text_column: the column that holds the texts, if the input is a table.
    id: the column that names them there.
    unit: whether a "line" or a whole "file" is an item, now and in later input. None is "line", or
        the unit of `start_from`.
    encoding: that of the files, if it is not recognised.
    start_from: a model, `WordVectors` or a file of either, to go on from. Its dimension,
        tokenizer, dictionary and phrases are used.
    random_state: with the same `n_jobs`, makes the result repeat exactly.
    n_jobs: the number of threads. None is every core.

    `fit` takes a path, a list of `Path`s, texts or token lists. An option left at None follows the
    size of the text, and `settings_` holds the values used. Afterwards `vectors_` is a
    `WordVectors`, and `history_` holds each epoch's loss.
    """

    reads = "texts"
    metric = "cosine"
    resumable = True
    _keeps_rare: ClassVar[bool] = False
    _reads_a_share: ClassVar[bool] = False  # in each of several processes, rather than all

    min_count: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    tokenizer: str | Tokenizer = "words"
    dictionary: PathLike | Iterable[str] | None = None
    phrases: bool = False
    text_column: str | None = None
    id: str | None = None
    unit: str | None = None
    encoding: str | None = None
    start_from: Any = None
    random_state: Any = None
    n_jobs: int | None = None

    def _learn(
        self, corpus: Corpus, base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        """Set `settings_` and `history_`, and return the vectors."""
        raise NotImplementedError

    def _reads_every_word(self) -> bool:
        """If so, `_learn` applies `min_count` itself."""
        return False

    def _open_for_fit(self, X: Any) -> Texts:
        reading = Reading(self.encoding, id=self.id, text_column=self.text_column, unit=self.unit)
        return open_for_fit(X, reading, open_texts)

    def _fit(self, X: Any, y: Any, run: Run) -> None:
        from threadpoolctl import threadpool_limits

        from veclearn.data.text.corpus import read_corpus
        from veclearn.kernels.compile import announcing

        require_count(min_count=self.min_count, epochs=self.epochs)
        require_number(learning_rate=self.learning_rate)
        if not callable(self.tokenizer):
            require_choice("tokenizer", self.tokenizer, CHOICES)
        seed, n_threads = seed_of(self.random_state), thread_count(self.n_jobs)
        base = self._base()
        inherited = base.tokenizer if base and base.tokenizer != CUSTOM else None
        entries = dictionary_entries(self.dictionary, self.encoding)
        start = self._start(base, inherited or self.tokenizer, entries)
        source = self._open_for_fit(X)
        if base:
            source = open_texts(source, Reading(settled=base.settled))
        announce = announcing(
            lambda: run.note("Compiling for this processor. It takes a few seconds, once.")
        )
        with announce, threadpool_limits(1):  # idle BLAS threads spin, and would slow ours
            corpus = read_corpus(
                source,
                tokenizer=inherited or self.tokenizer,
                start=start,
                min_count=1 if self._reads_every_word() else self.min_count,
                join=base.phrases if base and base.phrases else bool(self.phrases),
                keep_rare=self._keeps_rare,
                n_threads=n_threads,
                team=run.team if self._reads_a_share else ALONE,
                report=run.report,
            )
            if inherited:  # token lists say nothing of how the model cuts a text
                corpus.tokenizer = inherited
            elif corpus.tokenizer != "words":
                corpus.lexicon = None
                _refuse_dictionary(entries, "token lists are cut already")
            lacking = remarks_on_unused(entries, corpus.lexicon, corpus.words)
            for remark in [*(base.remarks if base else []), *source.remarks, *lacking]:
                run.note(remark)
            read = f"Read {corpus.n_tokens:,} words"
            kept = f"{len(corpus.words):,} different ones occur {corpus.min_count} times or more"
            run.note(f"{read}." if self._reads_every_word() else f"{read}; {kept}.")
            self.vectors_ = self._learn(corpus, base, run, n_threads, seed)
        settled = source.settled()
        column = settled.text_column or self.text_column or (base and base.settled.text_column)
        unit = settled.unit or (base.settled.unit if base else None)
        encoding = next(filter(None, run.team.gather(settled.encoding)), None)
        self.vectors_.settled = replace(
            settled, encoding=encoding, text_column=column or None, unit=unit
        )
        self.settings_.setdefault("min_count", corpus.min_count)
        self.settings_["corpus_words"] = corpus.n_tokens

    def _base(self) -> WordVectors | None:
        if self.start_from is None:
            return None
        base = require(as_embedder(self.start_from), HasWords, "--from").word_vectors()
        if base.tokenizer == CUSTOM and not callable(self.tokenizer):
            raise InputError(
                "The model to start from had a Python function as its tokenizer. "
                f"Pass it again as {option('tokenizer')}."
            )
        return base

    def _start(
        self, base: WordVectors | None, tokenizer: str | Tokenizer, entries: list[str]
    ) -> Start | None:
        """What the lexicon is learned on top of, if the model is to have one."""
        if base and base.tokenizer in WORD_RULES and base.lexicon is None:
            _refuse_dictionary(entries, "the model to start from has an earlier rule for words")
            return None
        if tokenizer != "words":
            _refuse_dictionary(entries, "only the tokenizer 'words' follows one")
            return None
        start = Start(base.lexicon, base.words) if base and base.lexicon else Start()
        lexicon = start.lexicon.with_dictionary(entries)
        if base and base.tokenizer is None and lexicon.uncut:
            raise OptionError(
                f"With another tool's vectors, {option('dictionary')} can hold only Chinese words. "
                "Take the others out."
            )
        return replace(start, lexicon=lexicon)

    def word_rule(self) -> Tokenizer:
        return self.word_vectors().word_rule()

    def word_vectors(self) -> WordVectors:
        self._require_fitted()
        return self.vectors_

    def open(self, data: Any, reading: Reading) -> Source:
        return self.word_vectors().open(data, reading)

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        return self.vectors_.code_chunks(source)

    def transform(self, X: Any) -> np.ndarray:
        """A vector for each text, token list, line of a file or document."""
        return self._as_output(self.word_vectors().embed(X), X)

    def fit_transform(self, X: Any, y: None = None, **fit_options: Any) -> np.ndarray:
        source = self._open_for_fit(X)
        if isinstance(X, Iterator) or "-" in source.files:  # which can be read only once
            source.hold()
        return self._as_output(self.fit(source, **fit_options).vectors_.embed(source), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"{self.kind}{i}" for i in range(self.word_vectors().dim)], object)

    def losses(self) -> list[dict[str, float]]:
        self._require_fitted()
        return self.history_

    def facts(self) -> dict[str, Any]:
        return self.word_vectors().facts() | super().facts()

    def _to_saved(self) -> store.Saved:
        return self.vectors_.to_saved(self.kind)

    def _from_saved(self, saved: store.Saved) -> None:
        self.vectors_ = WordVectors.from_saved(saved)
        self.tokenizer = self.tokenizer or "words"
        self.dictionary = dictionary_of(self.vectors_.lexicon)


@dataclass(eq=False, repr=False, kw_only=True)
class GrowingTextModel(TextModel):
    """A method that keeps the words of `start_from`, and so can take more text later."""

    _reads_a_share = True

    def partial_fit(self, X: Any, y: None = None, **options: Any) -> Self:
        """Add more text's words; the old ones move by their share of new evidence."""
        start = self.start_from
        self.start_from = self.vectors_ if self._fitted else start
        try:
            return self.fit(X, **options)
        finally:
            self.start_from = start


def _refuse_dictionary(entries: list[str], cause: str) -> None:
    if entries:
        raise OptionError(f"{option('dictionary')} would do nothing, as {cause}. Leave it out.")


def vectors_of(corpus: Corpus, vectors: np.ndarray) -> WordVectors:
    vectors.flags.writeable = False  # so that they need not be copied
    return WordVectors(
        corpus.words,
        vectors,
        counts=corpus.counts,
        tokenizer=corpus.tokenizer,
        phrases=corpus.phrases,
        lexicon=corpus.lexicon,
    )
