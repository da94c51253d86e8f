"""fastText (Bojanowski et al. 2017): word2vec with a word as the mean of it and its n-grams."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from veclearn.errors import OptionError, option, require_count
from veclearn.models.words.base import vectors_of
from veclearn.models.words.defaults import default_ngram_lengths, is_chinese
from veclearn.models.words.postprocess import STRENGTH
from veclearn.models.words.sgd.settings import Subwords
from veclearn.models.words.warm_start import SubwordWarmStart, WarmStart
from veclearn.models.words.word2vec import Word2Vec, cpu_only
from veclearn.vectors.ngrams import Ngrams, SubwordTable
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus
    from veclearn.models.words.sgd.trainer import Trainer

# A row that one word or a few use learns their topics, and a widely shared one, such as an ending,
# learns a form. The longer training is, the more the former drown the latter. So the finished
# vectors weight a word's own row by OWN_WEIGHT, and an n-gram's by its number of words to
# SHARING_POWER. Going further gains no more analogies, and loses similarity of meaning.
OWN_WEIGHT = 0.5
SHARING_POWER = 0.06


@dataclass(eq=False, repr=False)
class FastText(Word2Vec):
    """Word vectors with character n-grams, so that unseen and misspelled words have vectors too.

    min_n, max_n: the n-grams' lengths. None is 3 to 6, or 1 to 3 for Chinese, Japanese and Korean.
    buckets: n-grams are hashed into this many rows. Only rows that are trained take up room.
    """

    kind = "fasttext"
    _output_weight = 0.2  # output vectors know nothing of spelling
    _aligned_share = 0  # the n-grams keep the word forms
    _whitening_strength = STRENGTH / 2  # the strongest directions are those of word forms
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

    def _check_gpu(self) -> None:
        raise cpu_only("fastText")

    def _ngrams(self, corpus: "Corpus", base: WordVectors | None) -> Ngrams:
        if base is not None and base.subwords is not None:
            return base.subwords.ngrams
        shortest, longest = default_ngram_lengths(corpus)
        # A default gives way to a chosen length that would be on its wrong side.
        if self.max_n:
            shortest = min(shortest, self.max_n)
        if self.min_n:
            longest = max(longest, self.min_n)
        return Ngrams(self.min_n or shortest, self.max_n or longest, self.buckets)

    def _subwords(self, corpus: "Corpus", base: WordVectors | None) -> Subwords | None:
        """None if no word has an n-gram, which leaves word2vec."""
        if self.max_n == 0:
            return None
        subwords = Subwords.of(corpus.words, self._ngrams(corpus, base))
        return subwords if subwords.n_rows else None

    def _finished(self, trainer: "Trainer") -> WordVectors:
        subwords = trainer.subwords
        if subwords is None:
            return super()._finished(trainer)
        # A copy, as the table may yet go into a checkpoint.
        rows = trainer.inputs * _row_weights(trainer.corpus, subwords)[:, None]
        word_rows, ngram_rows = np.split(rows, [len(trainer.corpus.words)])
        composed = self._with_outputs(subwords.means(word_rows, ngram_rows), trainer)
        whitening = self._whitening(composed, trainer)
        vectors = vectors_of(trainer.corpus, whitening.apply(composed))
        vectors.subwords = SubwordTable(
            subwords.ngrams, subwords.buckets, whitening.apply(ngram_rows)
        )
        return vectors

    def _learn_more(self, trainer: "Trainer", start: WarmStart) -> WordVectors:
        subwords = trainer.subwords
        if subwords is None:
            return super()._learn_more(trainer, start)
        inputs = trainer.inputs[:, :-1]  # without the bias
        word_rows, ngram_rows = np.split(inputs, [len(trainer.corpus.words)])
        subword_start = SubwordWarmStart(start, subwords)
        subword_start.fill(word_rows, ngram_rows)
        trainer.rate_scales[:] = subword_start.rate_scales()
        self._train(trainer)
        vectors = start.merged(subwords.means(word_rows, ngram_rows))
        vectors.subwords = subword_start.merged(ngram_rows)
        return vectors

    def _train(self, trainer: "Trainer") -> None:
        super()._train(trainer)
        if trainer.subwords is not None:
            self.settings_ |= asdict(trainer.subwords.ngrams)


def _row_weights(corpus: "Corpus", subwords: Subwords) -> np.ndarray:
    """For words' rows, then n-grams'. The n-grams of a typical word have a mean weight of 1."""
    if is_chinese(corpus):  # whose words have no forms
        return np.ones(len(corpus.words) + subwords.n_rows, np.float32)
    n_users = np.bincount(subwords.rows)
    ngram_weights = n_users**SHARING_POWER
    weights = np.concatenate([np.full(len(corpus.words), OWN_WEIGHT), ngram_weights])
    return (weights / np.average(ngram_weights, weights=n_users)).astype(np.float32)
