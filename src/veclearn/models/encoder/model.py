"""The encoder: a pretrained transformer's codes, adapted to the user's own texts or images."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from veclearn import store
from veclearn.data.dictionary import dictionary_entries
from veclearn.data.either import open_as, open_texts_or_images
from veclearn.data.reading import Reading, Settled
from veclearn.data.source import Chunk, Source, nonzero_rows
from veclearn.data.text.lexicon import dictionary_of, lexicon_arrays, lexicon_in, rule_of
from veclearn.data.text.source import Texts, as_string
from veclearn.data.text.tokenizers import Tokenizer
from veclearn.errors import InputError, OptionError, missing_extra, option, require_count
from veclearn.machine import thread_count
from veclearn.models.base import seed_of
from veclearn.models.encoder import inputs
from veclearn.models.encoder.network import Machine
from veclearn.models.encoder.static import STATIC_DIM, StaticTable
from veclearn.models.estimator import LightEstimator, open_for_fit
from veclearn.paths import PathLike
from veclearn.progress import Progress, Shown, remark, reporting
from veclearn.run import Run

if TYPE_CHECKING:  # a static model does without the libraries that these import
    from veclearn.models.encoder.adapted import Adapted
    from veclearn.models.encoder.images import ImageNetwork
    from veclearn.models.encoder.texts import TextNetwork

_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "py3langid", "tokenizers")


@dataclass(eq=False, repr=False)
class Encoder(LightEstimator):
    """Codes for texts or images, from a pretrained model and from what your own items add to it.

    n_components: the length of a code. None keeps the pretrained model's, or is 128 if `static`.
    start_from: a model's name on the Hugging Face hub, or its folder. None suits the data.
    static: keep only a table of word vectors that imitates the fitted text encoder.
    dictionary: words that are not to be cut when words are learned, as a list or a file.
    text_column: the column that holds the texts, if the input is a table.
    id: the column that names them there.
    unit: whether a "line" or a whole "file" is an item. None is "file" for a folder of documents.
    encoding: that of the files, if it is not recognised.
    device: "cpu", "cuda", or another of PyTorch's. "auto" is CUDA if it works, else the CPU.
    random_state: which items are learned from, where there are more than are needed.
    n_jobs: the number of threads. None is every core.

    `fit` takes a path, a list of `Path`s, texts, a data frame, or images. Codes have length 1.
    """

    kind = "encoder"
    metric = "cosine"
    resumable = distributable = True

    n_components: int | None = None
    _: KW_ONLY
    start_from: PathLike | None = None
    static: bool = False
    dictionary: PathLike | Iterable[str] | None = None
    text_column: str | None = None
    id: str | None = None
    unit: str | None = None
    encoding: str | None = None
    device: str = "auto"
    random_state: Any = None
    n_jobs: int | None = None

    # During `fit_transform`, the network's outputs for the items that were learned from.
    _known: dict[str | bytes, np.ndarray] | None = field(default=None, init=False)

    def _check_options(self) -> None:
        require_count(n_components=self.n_components)
        _require_extra()

    def _machine(self) -> Machine:
        return Machine(self.device, thread_count(self.n_jobs))

    def _open_for_fit(self, X: Any) -> Source:
        reading = Reading(self.encoding, id=self.id, text_column=self.text_column, unit=self.unit)
        return open_for_fit(X, reading, open_texts_or_images)

    def _fit(self, X: Any, y: Any, run: Run) -> None:
        from veclearn.models.encoder.fitting import Fit

        source = self._open_for_fit(X)
        entries = dictionary_entries(self.dictionary, self.encoding)
        for name, is_given in (("static", self.static), ("dictionary", entries)):
            if is_given and not isinstance(source, Texts):
                raise OptionError(f"{option(name)} is for texts. Leave it out for images.")
        fit = Fit.start(source, self.start_from, seed_of(self.random_state), self._machine(), run)
        outputs = fit.encode(self.n_components)
        dim = self.n_components or (STATIC_DIM if self.static else None)
        adapted = fit.adapt(outputs, dim, fit.lexicon(entries))
        self.coder_: Adapted | StaticTable = (
            fit.distil(adapted, outputs) if self.static else adapted
        )
        if self._known is not None:
            self._known.update(zip(map(inputs.key_of, fit.items), outputs, strict=True))
        self.reads, self.settled_, self.history_ = fit.folder.reads, source.settled(), []
        self.dim_ = min(dim or adapted.width, adapted.width)
        self.settings_ = {
            "reads": self.reads,
            "pretrained": fit.folder.name,
            "revision": fit.folder.revision,
            "learned_from": len(fit.items),
            "dim": self.dim_,
            "static": self.static,
            "text_column": self.settled_.text_column,
        }

    def open(self, data: Any, reading: Reading) -> Source:
        self._require_input(data)
        return open_as(self.reads, data, reading.after(self.settled_))

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        coder = self.coder_
        if isinstance(coder, StaticTable):
            for texts, names in cast(Texts, source).batches():
                codes = coder.codes(list(map(as_string, texts)))
                yield Chunk(codes, names, nonzero_rows(codes))
            return
        total, machine, network = inputs.counted(source), self._machine(), coder.pretrained
        for items, names in network.jobs(source, machine):
            outputs = self._outputs(network, items, machine)
            pretrained = network.own_codes(outputs).astype(np.float16)
            codes = coder.codes(items, outputs)
            yield Chunk(codes, names, nonzero_rows(outputs), total, pretrained)

    def _outputs(
        self, network: TextNetwork | ImageNetwork, items: Sequence[Any], machine: Machine
    ) -> np.ndarray:
        if not self._known:
            return network.outputs(items, machine)
        found = [self._known.get(inputs.key_of(item)) for item in items]
        new = [item for item, output in zip(items, found, strict=True) if output is None]
        fresh = iter(network.outputs(new, machine) if new else [])
        return np.array([next(fresh) if output is None else output for output in found])

    def transform(self, X: Any, *, progress: Shown = None) -> np.ndarray:
        """A code for each text, document or image. A text with no known word is all zeros."""
        source = self.open(X, Reading())
        return self._as_output(self._all_codes(source, progress), X)

    def fit_transform(self, X: Any, y: None = None, **fit_options: Any) -> np.ndarray:
        """As `fit` and then `transform`, but no item is encoded twice."""
        source, self._known = self._open_for_fit(X), {}
        inputs.hold_if_read_once(source)
        try:
            self.fit(source, **fit_options)
            return self._as_output(self._all_codes(source, fit_options.get("progress")), X)
        finally:
            self._known = None

    def _all_codes(self, source: Source, progress: Shown) -> np.ndarray:
        parts, done = [np.empty((0, self.dim_), np.float32)], 0
        with reporting(progress) as report:
            for chunk in self.code_chunks(source):
                parts.append(chunk.values)
                done += len(chunk.values)
                report(Progress("embedding", done, chunk.total, "items"))
            remark(report, *source.remarks)
        return np.concatenate(parts)

    def pretrained(self) -> Self:
        """This encoder without what it learned: its codes are the pretrained model's own."""
        self._require_fitted()
        if isinstance(self.coder_, StaticTable):
            raise InputError("A static encoder does not keep its network. Fit without --static.")
        other = self._with(replace(self.coder_, adaptation=None, axes=None))
        other.dim_ = self.coder_.width
        other.settings_ = self.settings_ | {"dim": other.dim_, "learned_from": 0}
        return other

    def for_queries(self) -> Self:
        if isinstance(self.coder_, StaticTable) or self.reads != "texts":
            return self
        network = cast("TextNetwork", self.coder_.pretrained)
        return self._with(replace(self.coder_, pretrained=network.for_queries()))

    def word_rule(self) -> Tokenizer:
        return rule_of(self.coder_.lexicon)

    def _with(self, coder: Adapted) -> Self:
        other = copy.copy(self)
        other.coder_ = coder
        return other

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self._require_fitted()
        return np.array([f"{self.kind}{i}" for i in range(self.dim_)], object)

    def _to_saved(self) -> store.Saved:
        meta: dict[str, Any] = {
            "reads": self.reads,
            "dim": self.dim_,
            "reading": self.settled_.to_meta(),
        }
        if isinstance(self.coder_, StaticTable):
            arrays = self.coder_.to_arrays()
        else:
            meta["pretrained"], arrays = self.coder_.to_saved()
        return store.Saved(self.kind, meta, arrays | lexicon_arrays(self.coder_.lexicon))

    def _from_saved(self, saved: store.Saved) -> None:
        self.reads, self.settled_ = saved.meta["reads"], Settled.from_meta(saved.meta["reading"])
        self.dim_ = saved.meta["dim"]
        lexicon = lexicon_in(saved)
        self.dictionary = dictionary_of(lexicon)
        if "pretrained" not in saved.meta:
            self.coder_ = StaticTable.from_arrays(saved.arrays, lexicon)
            return
        _require_extra()
        from veclearn.models.encoder.adapted import Adapted

        self.coder_ = Adapted.from_saved(
            self.reads, saved.meta["pretrained"], saved.arrays, lexicon
        )


def _require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise missing_extra("An encoder needs ONNX Runtime and a tokenizer", "encoder")
