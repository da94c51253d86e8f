"""word2vec (Mikolov et al. 2013): vectors that predict the words around them."""

from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from veclearn.errors import OptionError, option, require_choice, require_count, require_number
from veclearn.machine import library_threads
from veclearn.models.words import defaults
from veclearn.models.words.base import MAX_DIM, GrowingTextModel, vectors_of
from veclearn.models.words.postprocess import STRENGTH, Whitening, alignment
from veclearn.models.words.sgd.settings import Settings, Subwords
from veclearn.models.words.warm_start import WarmStart
from veclearn.run import Run
from veclearn.team import Team
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus
    from veclearn.models.words.sgd.trainer import Trainer

ARCHITECTURES = ("skipgram", "cbow", "positional")
LOSSES = ("negative", "hierarchical")
MAX_GPU_DIM = 512  # a block's vectors must fit in a multiprocessor's shared memory


@dataclass(eq=False, repr=False)
class Word2Vec(GrowingTextModel):
    """Word vectors from raw text.

    n_components: the length of a vector.
    architecture: "skipgram" predicts a word's neighbours. "cbow" predicts a word from their mean,
        and is faster; "positional" is CBOW that learns a weighting for each offset.
    loss: "negative" sampling with `negatives` noise words, or "hierarchical" softmax.
    window: the farthest neighbour. A larger one relates words more by topic and less by role.
    sample: words above this frequency are thinned out; 0 keeps them all.
    weight_decay: pulls vectors with little evidence towards zero.
    device: "cpu", or "cuda" for word2vec's skip-gram and CBOW with negative sampling, which needs
        PyTorch. "auto" is the CPU.
    """

    kind = "word2vec"
    distributable = True
    _output_weight = 0.5  # more favours similarity, and less analogies, each by about 0.01
    _aligned_share = 0.5  # of that; more favours inflection, and less similarity, likewise
    _whitening_strength = STRENGTH
    _usual_window = 8  # twice this takes half as long again, and scores the same

    n_components: int = 100
    architecture: str = "skipgram"
    loss: str = "negative"
    window: int | None = None
    negatives: int = 5
    sample: float | None = None
    weight_decay: float | None = None
    device: str = field(default="cpu", kw_only=True)

    def _check_options(self) -> None:
        require_count(1, MAX_DIM, n_components=self.n_components)
        require_choice("architecture", self.architecture, ARCHITECTURES)
        require_choice("loss", self.loss, LOSSES)
        require_count(1, 10_000, window=self.window)
        fewest_negatives = 1 if self.loss == "negative" else 0
        require_count(fewest_negatives, 10_000, negatives=self.negatives)
        require_number(zero=True, sample=self.sample, weight_decay=self.weight_decay)
        if self._on_gpu():
            self._check_gpu()

    def _on_gpu(self) -> bool:
        return str(self.device) not in ("cpu", "auto")

    def _check_gpu(self) -> None:
        if str(self.device).partition(":")[0] != "cuda":
            raise OptionError(f"{option('device')} must be cpu or cuda, not {self.device!r}.")
        if self.loss != "negative":
            raise cpu_only("Hierarchical softmax")
        if self.architecture == "positional":
            raise cpu_only("Positional CBOW")
        if self.n_components > MAX_GPU_DIM:
            raise cpu_only(f"A model of more than {MAX_GPU_DIM:,} dimensions")
        from veclearn.networks.word2vec import usable_card

        usable_card(str(self.device))

    def _team(self, distributed: bool) -> Team:
        if distributed and self._on_gpu():
            raise cpu_only("word2vec in several processes")
        return super()._team(distributed)

    def _trainer(
        self,
        corpus: "Corpus",
        settings: Settings,
        subwords: Subwords | None,
        run: Run,
        n_threads: int,
        seed: int | None,
    ) -> "Trainer":
        if self._on_gpu():
            if settings.dim > MAX_GPU_DIM:  # that of `start_from`, and its bias
                raise cpu_only(f"Going on from {MAX_GPU_DIM:,} dimensions or more")
            from veclearn.models.words.sgd.gpu_trainer import GpuTrainer

            return GpuTrainer(corpus, settings, run, n_threads, seed, str(self.device))
        from veclearn.models.words.sgd.cpu_trainer import CpuTrainer

        return CpuTrainer(corpus, settings, subwords, run, n_threads, seed)

    def _learn(
        self, corpus: "Corpus", base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        settings = self._settings(corpus)
        subwords = self._subwords(corpus, base)
        if base is None:
            trainer = self._trainer(corpus, settings, subwords, run, n_threads, seed)
            self._train(trainer)
            with library_threads(n_threads, "blas"):
                return self._finished(trainer)
        # Finished vectors are centred, so going on from them takes one more number, for a bias.
        settings = replace(settings, dim=base.dim + 1, weight_decay=0)
        trainer = self._trainer(corpus, settings, subwords, run, n_threads, seed)
        trainer.inputs[:, -1] = 1
        vectors = self._learn_more(trainer, WarmStart(base, corpus))
        self.settings_["dim"] = base.dim
        return vectors

    def _finished(self, trainer: "Trainer") -> WordVectors:
        vectors = self._with_outputs(trainer.inputs, trainer)
        return vectors_of(trainer.corpus, self._whitening(vectors, trainer).apply(vectors))

    def _learn_more(self, trainer: "Trainer", start: WarmStart) -> WordVectors:
        inputs = trainer.inputs[:, :-1]  # without the bias
        inputs[:] = start.vectors
        trainer.rate_scales[:] = start.shares
        self._train(trainer)
        return start.merged(inputs)

    def _train(self, trainer: "Trainer") -> None:
        self.history_ = trainer.train()
        self.settings_ = asdict(trainer.settings) | trainer.traffic

    def _subwords(self, corpus: "Corpus", base: WordVectors | None) -> Subwords | None:
        """The rows that words have besides their own."""
        return None

    def _with_outputs(self, inputs: np.ndarray, trainer: "Trainer") -> np.ndarray:
        """A copy of the words' input vectors, with part of their output vectors where that helps.

        A word's output vector is a second estimate of its meaning, with noise of its own. It also
        draws in the word's company, which in Chinese prose crowds out words of its kind.
        """
        comparable = self.loss == "negative" and self.architecture != "positional"
        if not comparable or defaults.is_chinese_prose(trainer.corpus):
            return inputs.copy()
        if self._aligned_share and self.architecture == "skipgram":  # CBOW loses a little by it
            aligned = alignment(trainer.outputs, inputs, trainer.kept_counts)
            kept = np.eye(len(aligned), dtype=np.float32)
            mix = (1 - self._aligned_share) * kept + self._aligned_share * aligned
            vectors = trainer.outputs @ (self._output_weight * mix)
        else:
            vectors = self._output_weight * trainer.outputs
        vectors += inputs
        return vectors

    def _whitening(self, vectors: np.ndarray, trainer: "Trainer") -> Whitening:
        # Hierarchical softmax leaves the directions more even to begin with.
        strength = self._whitening_strength if self.loss == "negative" else STRENGTH / 4
        return Whitening.of(vectors, trainer.kept_counts, strength)

    def _settings(self, corpus: "Corpus") -> Settings:
        epochs = self.epochs or defaults.default_epochs(corpus.n_tokens)
        return Settings(
            dim=self.n_components,
            architecture=self.architecture,
            window=self.window or defaults.default_window(corpus, self._usual_window),
            negatives=self.negatives if self.loss == "negative" else 0,
            sample=defaults.default_sample(corpus) if self.sample is None else self.sample,
            epochs=epochs,
            learning_rate=self._learning_rate(epochs),
            weight_decay=self._weight_decay(corpus, epochs),
        )

    def _learning_rate(self, epochs: int) -> float:
        if self.learning_rate is not None:
            return float(self.learning_rate)
        # fastText's rate; but in a tree many pairs step the same few nodes, so it takes less.
        rate = 0.025 if self.architecture == "skipgram" and self.loss == "hierarchical" else 0.05
        # More passes leave time for shorter steps, which end with less noise in the vectors.
        return float(rate * min(1, max(0.6, (5 / epochs) ** 0.5)))

    def _weight_decay(self, corpus: "Corpus", epochs: int) -> float:
        if self.weight_decay is not None:
            return self.weight_decay
        decay = defaults.default_decay(corpus.n_tokens, epochs)
        # A tree shares its nodes among words, so it overfits less.
        return decay if self.loss == "negative" else 0.3 * decay


def cpu_only(what: str) -> OptionError:
    return OptionError(f"{what} trains only on the CPU. Leave out {option('device')}.")
