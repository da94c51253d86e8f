"""The steps of an encoder's fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from veclearn.data import suffixes
from veclearn.data.dictionary import remarks_on_unused
from veclearn.data.images.source import Images
from veclearn.data.shares import own_places
from veclearn.data.source import Source, nonzero_rows
from veclearn.data.text.chinese.learning import Start, lexicon_of_texts
from veclearn.data.text.lexicon import Lexicon, rule_of
from veclearn.data.text.source import Texts, as_string
from veclearn.errors import InputError, OptionError, option
from veclearn.models.encoder import choice, inputs
from veclearn.models.encoder.adaptation import FEWEST_ITEMS
from veclearn.models.encoder.adapted import Adapted
from veclearn.models.encoder.folder import Folder
from veclearn.models.encoder.images import ImageNetwork
from veclearn.models.encoder.network import Machine
from veclearn.models.encoder.static import StaticTable
from veclearn.models.encoder.texts import TextNetwork
from veclearn.paths import PathLike
from veclearn.progress import Progress, remark
from veclearn.run import Run, State

# More than these change what is learned by next to nothing.
MOST_TEXTS, MOST_IMAGES = 200_000, 1000


@dataclass
class Fit:
    folder: Folder
    network: TextNetwork | ImageNetwork
    items: list[Any]  # distinct texts, or images as the network sees them
    machine: Machine
    run: Run

    @classmethod
    def start(
        cls,
        source: Source,
        start_from: PathLike | None,
        seed: int | None,
        machine: Machine,
        run: Run,
    ) -> Self:
        """Choose the items to learn from, and the pretrained network."""
        count = inputs.counted(source)
        remark(run.report, *source.remarks)
        rows = _sample(count, MOST_TEXTS if isinstance(source, Texts) else MOST_IMAGES, seed)
        if len(rows) < count:
            run.note(f"Learning from {len(rows):,} of the {count:,} items; more would add little.")
        if isinstance(source, Texts):
            if not (texts := _distinct_texts(source, rows)):
                raise InputError(f"{source.name} has no text. Give some to learn from.")
            _refuse_names_of_pictures(texts, source)
            chosen = choice.for_texts(texts, start_from, run.report, run.team)
            return cls(*chosen, texts, machine, run)
        images = cast(Images, source)
        folder, network = choice.for_images(images, start_from, run.report)
        crops = {}
        for done, crop in enumerate(network.inputs(images, rows, machine.n_threads), 1):
            crops[inputs.key_of(crop)] = crop
            run.report(Progress("reading", done, len(rows), "images"))
        return cls(folder, network, list(crops.values()), machine, run)

    def encode(self, dim: int | None) -> np.ndarray:
        """The network's outputs, of which a checkpoint holds those that are done.

        Items that it makes nothing of are then left out.
        """
        none = self.network.outputs(self.items[:1], self.machine)[:0]
        if dim and dim > (width := self.network.own_codes(none).shape[1]):
            raise OptionError(
                f"{option('n_components')} is {dim}, but the codes of {self.folder.name} have "
                f"{width} numbers. Choose that many at most."
            )
        pretrained = f"{self.folder.name}@{self.folder.revision or self.folder.path.resolve()}"
        restored = self.run.restore(input=inputs.fingerprint(self.items), pretrained=pretrained)
        kept = restored[1]["outputs"] if restored else none
        outputs, done = np.empty((len(self.items), none.shape[1]), np.float32), len(kept)
        outputs[:done] = kept

        def state() -> State:
            return {}, {"outputs": outputs[:done]}

        self.run.reached(state, last=False)
        for done in self._fill(outputs, self.items, len(kept)):
            self.run.report(Progress("encoding", done, len(outputs), "items"))
            self.run.reached(state, last=done == len(outputs))
        return self._usable(outputs)

    def _fill(self, outputs: np.ndarray, items: list[Any], done: int) -> Iterator[int]:
        """Encode the items from `done` on, with the team. Yields how many in a row are done."""
        places = own_places(done, len(items), self.run.team)

        def own_outputs() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            own, start = (items[place] for place in places), 0
            for job in inputs.in_jobs(own, self.network.network.on_gpu(self.machine)):
                yield places[start : start + len(job)], self.network.outputs(job, self.machine)
                start += len(job)

        is_left = np.arange(len(items) + 1) >= done
        for arrived in self.run.team.gather_each(own_outputs()):
            for rows, found in arrived:
                outputs[rows], is_left[rows] = found, False
            yield int(is_left.argmax())

    def _usable(self, outputs: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(nonzero_rows(outputs))
        if len(rows) == len(outputs):
            return outputs
        if not len(rows):
            raise InputError(
                f"{self.folder.name} knows no word of these texts. "
                "Choose a model for their language with --from."
            )
        self.run.note(
            f"{len(outputs) - len(rows):,} different text(s) have no word that the model knows."
        )
        self.items = [self.items[row] for row in rows]
        return outputs[rows]

    def lexicon(self, entries: list[str]) -> Lexicon | None:
        """For texts, on top of the user's dictionary."""
        if not isinstance(self.network, TextNetwork):
            return None
        start = Start(Lexicon.of({}, {}).with_dictionary(entries))
        lexicon = lexicon_of_texts(start, self.items, self.run.report)
        words = (word for text in self.items for word in lexicon.words(text))
        remark(self.run.report, *remarks_on_unused(entries, lexicon, words))
        return lexicon

    def adapt(self, outputs: np.ndarray, dim: int | None, lexicon: Lexicon | None) -> Adapted:
        if len(self.items) < FEWEST_ITEMS:
            self.run.note(
                f"Adapting needs {FEWEST_ITEMS} different items, and there are {len(self.items)}, "
                "so the codes are the pretrained model's."
            )
        return Adapted.learn(self.network, self.items, outputs, dim, lexicon)

    def distil(self, adapted: Adapted, outputs: np.ndarray) -> StaticTable:
        network = cast(TextNetwork, self.network)

        def meanings(vocabulary: list[str]) -> np.ndarray:
            found = np.empty((len(vocabulary), outputs.shape[1]), np.float32)
            for done in self._fill(found, vocabulary, 0):
                self.run.report(Progress("encoding", done, len(vocabulary), "words"))
            self.run.report(Progress("distilling"))
            return found

        if not any(map(rule_of(adapted.lexicon), self.items)):
            raise InputError(f"The texts have no words for a table. Leave out {option('static')}.")
        codes = adapted.codes(self.items, outputs)
        more_words = network.reader.whole_words()
        return StaticTable.distil(self.items, codes, more_words, meanings, adapted.lexicon)


def _sample(count: int, most: int, seed: int | None) -> list[int]:
    """Rows in their order. Without a seed they are the same every time, so that a fit resumes."""
    if count <= most:
        return list(range(count))
    return sorted(np.random.default_rng(seed or 0).choice(count, most, replace=False).tolist())


def _distinct_texts(source: Texts, rows: list[int]) -> list[str]:
    """Copies would make the words of a stock phrase seem to mean more than they do."""
    wanted = set(rows)
    texts = (as_string(text) for row, text in enumerate(source) if row in wanted)
    return [text for text in dict.fromkeys(texts) if text.strip()]


def _refuse_names_of_pictures(texts: list[str], source: Source) -> None:
    endings = tuple(suffixes.IMAGES)
    if sum(text.rstrip().lower().endswith(endings) for text in texts) > 0.9 * len(texts):
        raise InputError(
            f"{source.name} holds the names of pictures, such as {texts[0][:100]}, and no texts. "
            "Give their folder or, in Python, a list of Paths."
        )
