"""word2vec (Mikolov et al. 2013): vectors that predict the words around them."""

from dataclasses import asdict, dataclass

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.errors import require_choice, require_count, require_number
from veclearn.models.words import defaults
from veclearn.models.words.base import MAX_DIM, TextModel, vectors_of
from veclearn.models.words.postprocess import STRENGTH, Whitening
from veclearn.models.words.sgd.table_layout import Settings, TableLayout
from veclearn.models.words.sgd.trainer import Trainer
from veclearn.models.words.warm_start import Continuation
from veclearn.run import Run
from veclearn.vectors.word_vectors import WordVectors

ARCHITECTURES = ("skipgram", "cbow", "positional")
LOSSES = ("negative", "hierarchical")


@dataclass(eq=False, repr=False)
class Word2Vec(TextModel):
    """Word vectors from raw text.

    n_components: the length of a vector.
    architecture: "skipgram" predicts a word's neighbours. "cbow" predicts a word from their mean,
        and is faster; "positional" is CBOW that learns a weighting for each offset.
    loss: "negative" sampling with `negatives` noise words, or "hierarchical" softmax.
    window: the farthest neighbour. A larger one relates words more by topic and less by role.
    sample: words above this frequency are thinned out; 0 keeps them all.
    weight_decay: pulls vectors with little evidence towards zero.

    The other options are `TextModel`'s.
    """

    kind = "word2vec"
    _output_share = 0.5
    _usual_window = 8

    n_components: int = 100
    architecture: str = "skipgram"
    loss: str = "negative"
    window: int | None = None
    negatives: int = 5
    sample: float | None = None
    weight_decay: float | None = None

    def _check_options(self) -> None:
        require_count(1, MAX_DIM, n_components=self.n_components)
        require_choice("architecture", self.architecture, ARCHITECTURES)
        require_choice("loss", self.loss, LOSSES)
        require_count(1, 10_000, window=self.window)
        require_count(int(self.loss == "negative"), 10_000, negatives=self.negatives)
        require_number(zero=True, sample=self.sample, weight_decay=self.weight_decay)

    def _settings(self, corpus: Corpus, base: WordVectors | None) -> Settings:
        epochs = self.epochs or defaults.default_epochs(corpus.n_tokens)
        slow = self.architecture == "skipgram" and self.loss == "hierarchical"
        # More passes leave time for shorter steps, which end with less noise in the vectors.
        rate = (0.02 if slow else 0.05) * min(1, max(0.6, (5 / epochs) ** 0.5))
        decay = defaults.default_decay(corpus.n_tokens, epochs) * (
            1 if self.loss == "negative" else 0.3
        )
        return Settings(
            # Finished vectors are centred, so going on from them takes one more number, for a bias.
            dim=base.dim + 1 if base else self.n_components,
            architecture=self.architecture,
            window=self.window or defaults.default_window(corpus, self._usual_window),
            negatives=self.negatives if self.loss == "negative" else 0,
            sample=defaults.default_sample(corpus) if self.sample is None else self.sample,
            epochs=epochs,
            learning_rate=float(self.learning_rate or rate),
            weight_decay=0 if base else decay if self.weight_decay is None else self.weight_decay,
        )

    def _learn(
        self, corpus: Corpus, base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        settings = self._settings(corpus, base)
        trainer = Trainer(corpus, TableLayout(corpus.counts, settings, None), run, n_threads, seed)
        if base:
            more = Continuation(base, corpus)
            trainer.inputs[:, :-1], trainer.inputs[:, -1] = more.start, 1
            trainer.network.kernel.freedom[:] = more.freedom
        self.history_ = trainer.train()
        self.settings_ = asdict(settings) | trainer.traffic
        if base:
            self.settings_["dim"] = base.dim
            return more.merged(trainer.inputs[:, :-1])
        vectors = self._with_outputs(trainer.inputs, trainer)
        return vectors_of(corpus, self._whitening(vectors, trainer).apply(vectors))

    def _whitening(self, vectors: np.ndarray, trainer: Trainer) -> Whitening:
        """Hierarchical softmax leaves the directions more even to begin with."""
        shares = trainer.corpus.counts * trainer.network.keep
        return Whitening.of(vectors, shares, STRENGTH / (1 if self.loss == "negative" else 4))

    def _with_outputs(self, inputs: np.ndarray, trainer: Trainer) -> np.ndarray:
        """A word's output vector is a second estimate of its meaning, with noise of its own.

        It also draws in the word's company, which in Chinese would crowd out words of its kind.
        """
        usable = self.loss == "negative" and self.architecture != "positional"
        usable &= not defaults.is_chinese(trainer.corpus)
        return inputs + trainer.outputs * np.float32(self._output_share * usable)
