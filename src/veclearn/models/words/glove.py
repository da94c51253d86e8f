"""GloVe (Pennington et al. 2014): vectors whose products are the logarithms of pair counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from veclearn.errors import require_count, require_number
from veclearn.models.words import defaults
from veclearn.models.words.base import MAX_DIM, GrowingTextModel, vectors_of
from veclearn.models.words.postprocess import Whitening, alignment
from veclearn.models.words.subsampling import keep_probability
from veclearn.models.words.warm_start import WarmStart
from veclearn.run import Run
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus
    from veclearn.models.words.glove_trainer import GloVeTrainer

USUAL_WINDOW = 10
LEARNING_RATE = 0.15  # a margin below 0.2, up to which the kernel's steps are stable
# Whitening weights the words as word2vec's usual subsampling does, whatever `sample` is. With less
# thinning the few commonest words would set the axes, and with more the many rare ones. Empirical.
WHITENING_SAMPLE = 1e-4
WHITENING_STRENGTH = 0.15  # more favours similarity, and less analogies: 0.05 moves each by 0.005


@dataclass(eq=False, repr=False)
class GloVe(GrowingTextModel):
    """Word vectors from counts of which words occur near each other.

    window: the farthest neighbour.
    sample: words above this frequency are thinned out before counting; 0 keeps them all.
    x_max, alpha: a pair counts (count / x_max) ** alpha, and at most 1.
    memory: megabytes of pair counts to keep in memory; the rest go to temporary files.

    A word's vector is the sum of its two, after the context vectors are turned onto the others.
    """

    kind = "glove"

    n_components: int = 100
    window: int | None = None
    sample: float | None = None
    x_max: float = 50.0
    alpha: float = 0.75
    memory: float = 600

    def _check_options(self) -> None:
        from veclearn.models.words.cooccurrence import MAX_WINDOW

        require_count(1, MAX_DIM, n_components=self.n_components)
        require_count(1, MAX_WINDOW, window=self.window)
        require_number(x_max=self.x_max, alpha=self.alpha, memory=self.memory)
        require_number(zero=True, sample=self.sample)

    def _learn(
        self, corpus: "Corpus", base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        from veclearn.models.words.glove_trainer import GloVeSettings, GloVeTrainer

        settings = GloVeSettings(
            dim=self.n_components if base is None else base.dim,
            window=self.window or defaults.default_window(corpus, USUAL_WINDOW),
            sample=defaults.default_sample(corpus) if self.sample is None else self.sample,
            x_max=self.x_max,
            alpha=self.alpha,
            epochs=self.epochs or 2 * defaults.default_epochs(corpus.n_tokens),
            learning_rate=float(self.learning_rate or LEARNING_RATE),
            memory=self.memory * 1e6,
        )
        trainer = GloVeTrainer(corpus, settings, run, n_threads, seed)
        if base is None:
            return self._learn_afresh(trainer, corpus)
        return self._learn_more(trainer, WarmStart(base, corpus))

    def _learn_afresh(self, trainer: "GloVeTrainer", corpus: "Corpus") -> WordVectors:
        self._train(trainer)
        words, contexts = trainer.word_vectors(), trainer.context_vectors()
        weights = corpus.counts * keep_probability(corpus.counts, WHITENING_SAMPLE)
        summed = words + contexts @ alignment(contexts, words, weights)
        return vectors_of(corpus, Whitening.of(summed, weights, WHITENING_STRENGTH).apply(summed))

    def _learn_more(self, trainer: "GloVeTrainer", start: WarmStart) -> WordVectors:
        trainer.start_words(start.vectors, rate_scales=start.shares)
        self._train(trainer)
        return start.merged(trainer.word_vectors())

    def _train(self, trainer: "GloVeTrainer") -> None:
        self.history_ = trainer.train()
        reported = ("dim", "window", "sample", "x_max", "epochs")
        self.settings_ = {name: getattr(trainer.settings, name) for name in reported}
