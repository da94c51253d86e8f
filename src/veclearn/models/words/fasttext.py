"""fastText (Bojanowski et al. 2017): word2vec with a word as the mean of it and its n-grams."""

from dataclasses import asdict, dataclass

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.errors import OptionError, option, require_count
from veclearn.models.words.base import vectors_of
from veclearn.models.words.defaults import default_ngram_lengths
from veclearn.models.words.sgd.table_layout import Subwords, TableLayout
from veclearn.models.words.sgd.trainer import Trainer
from veclearn.models.words.warm_start import Continuation
from veclearn.models.words.word2vec import Word2Vec
from veclearn.run import Run
from veclearn.vectors.ngrams import Ngrams, SubwordTable, bag_sums
from veclearn.vectors.word_vectors import WordVectors


@dataclass(eq=False, repr=False)
class FastText(Word2Vec):
    """Word vectors with character n-grams, so that unseen and misspelled words have vectors too.

    min_n, max_n: the n-grams' lengths. None is 3 to 6, or 1 to 3 for Chinese, Japanese and Korean.
    buckets: n-grams are hashed into this many rows. Only rows that are trained take up room.

    The other options are `Word2Vec`'s.
    """

    kind = "fasttext"
    _output_share = 0.2  # output vectors know nothing of spelling
    _usual_window = 5

    min_n: int | None = None
    max_n: int | None = None
    buckets: int = 2_000_000

    def _check_options(self) -> None:
        super()._check_options()
        require_count(1, 32, min_n=self.min_n)
        require_count(0, 32, max_n=self.max_n)
        require_count(buckets=self.buckets)
        if self.min_n and self.max_n and self.min_n > self.max_n:
            raise OptionError(
                f"{option('min_n')} is {self.min_n}, above {option('max_n')}, {self.max_n}. "
                "Swap them."
            )

    def _ngrams(self, corpus: Corpus) -> Ngrams:
        low, high = default_ngram_lengths(corpus)
        low = self.min_n or min(low, self.max_n or low)
        return Ngrams(low, self.max_n or max(low, high), self.buckets)

    def _learn(
        self, corpus: Corpus, base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        ngrams = base.subwords.ngrams if base and base.subwords else self._ngrams(corpus)
        starts, buckets = ngrams.of([word.encode() for word in corpus.words])
        if self.max_n == 0 or not len(buckets):
            return super()._learn(corpus, base, run, n_threads, seed)
        ids, rows = np.unique(buckets, return_inverse=True)
        subwords = Subwords(starts, rows.astype(np.int32), len(ids))
        n = len(corpus.words)
        sizes = np.diff(starts).astype(np.float32)[:, None] + 1
        settings = self._settings(corpus, base)
        trainer = Trainer(
            corpus, TableLayout(corpus.counts, settings, subwords), run, n_threads, seed
        )
        if base:
            more = Continuation(base, corpus)
            _start_from(more, trainer, subwords, ids, sizes)
        self.history_ = trainer.train()
        self.settings_ = asdict(settings) | trainer.traffic | asdict(ngrams)
        pieces = trainer.inputs[n:]
        composed = (trainer.inputs[:n] + bag_sums(pieces, starts, subwords.rows)) / sizes
        if base:
            self.settings_["dim"] = base.dim
            vectors = more.merged(composed[:, :-1])
            pieces = pieces[:, :-1] / more.scale
            if base.subwords:
                fresh = base.subwords.rows(ids) < 0
                ids = np.concatenate([base.subwords.ids, ids[fresh]])
                pieces = np.concatenate([base.subwords.vectors, pieces[fresh]])[np.argsort(ids)]
                ids.sort()
        else:
            composed = self._with_outputs(composed, trainer)
            whitening = self._whitening(composed, trainer)
            vectors = vectors_of(corpus, whitening.apply(composed))
            pieces = whitening.apply(pieces.copy())  # the table may yet go into a checkpoint
        vectors.subwords = SubwordTable(ngrams, ids, np.ascontiguousarray(pieces))
        return vectors


def _start_from(
    more: Continuation, trainer: Trainer, subwords: Subwords, ids: np.ndarray, sizes: np.ndarray
) -> None:
    """Old n-grams stay as they are, since words that the new text lacks depend on them."""
    n, table = len(sizes), more.base.subwords
    own = trainer.inputs[:n, :-1]
    pieces = trainer.inputs[n:, :-1]
    freedom = trainer.network.kernel.freedom
    owners = np.arange(n).repeat(np.diff(subwords.starts))
    if table:
        old = table.rows(ids)
        pieces[:], freedom[n:] = table.vectors[old] * (old >= 0)[:, None] * more.scale, old < 0
    else:  # an n-gram starts as the mean of the known words that have it
        rows, owners = subwords.rows[more.known[owners]], owners[more.known[owners]]
        counts = np.bincount(rows, minlength=len(ids))
        sums = bag_sums(
            more.start,
            np.concatenate([[0], np.cumsum(counts)]),
            owners[np.argsort(rows, kind="stable")],
        )
        pieces[:] = sums / np.maximum(counts, 1)[:, None]
        freedom[n:] = counts == 0
    sums = bag_sums(pieces, subwords.starts, subwords.rows)
    own[:] = np.where(more.known[:, None], more.start * sizes - sums, 0)
    trainer.inputs[:, -1] = 1
    # A word's own row makes up for those of its n-grams that cannot move.
    free = bag_sums(freedom[n:, None], subwords.starts, subwords.rows)
    freedom[:n] = more.freedom * (sizes - free)[:, 0]
