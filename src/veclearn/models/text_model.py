"""What the text methods share: reading the corpus, and saving the vectors."""

from typing import Any

from veclearn import store
from veclearn.checkpoint import Run
from veclearn.data.text.columns import texts_of
from veclearn.data.text.corpus import Corpus, read_corpus
from veclearn.data.text.tokenizers import TOKENIZERS
from veclearn.errors import require_choice, require_count, require_number
from veclearn.kernels.compile import announcing
from veclearn.machine import thread_count
from veclearn.models.base import Model, seed_of
from veclearn.vectors.word_vectors import WordVectors

MAX_DIM = 4096


class TextModel(Model):
    n_components: int
    min_count: int | None
    epochs: int | None
    learning_rate: float | None
    tokenizer: str
    text_column: str | None
    encoding: str | None
    random_state: Any
    n_jobs: int | None

    vectors_: WordVectors
    settings_: dict[str, Any]

    def _fit(self, X: Any, run: Run) -> None:
        require_count(1, MAX_DIM, n_components=self.n_components)
        require_count(min_count=self.min_count, epochs=self.epochs)
        require_number(learning_rate=self.learning_rate)
        require_choice("tokenizer", self.tokenizer, TOKENIZERS)
        self._check_options()
        seed, n_threads = seed_of(self.random_state), thread_count(self.n_jobs)
        with announcing(
            lambda: run.note("Compiling for this processor. It takes a few seconds, once.")
        ):
            corpus = read_corpus(
                texts_of(X, self.text_column, self.encoding),
                tokenizer=self.tokenizer,
                min_count=self.min_count,
                encoding=self.encoding,
                n_threads=n_threads,
                report=run.report,
            )
            run.note(
                f"Read {corpus.n_tokens:,} words; {len(corpus.words):,} different ones occur {corpus.min_count} times or more."
            )
            self._learn(corpus, run, n_threads, seed)
        self.settings_ |= {"min_count": corpus.min_count, "corpus_words": corpus.n_tokens}

    def _check_options(self) -> None:
        raise NotImplementedError

    def _learn(self, corpus: Corpus, run: Run, n_threads: int, seed: int | None) -> None:
        """Set `vectors_`, `settings_` and `history_`."""
        raise NotImplementedError

    def _to_saved(self) -> store.Saved:
        saved = self.vectors_.to_saved(self.kind)
        saved.meta["settings"] = self.settings_
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        self.vectors_, self.settings_ = WordVectors.from_saved(saved), saved.meta["settings"]
