"""A pretrained network together with what was learned on top of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from veclearn import store
from veclearn.algebra import principal_axes
from veclearn.data.source import nonzero_rows
from veclearn.data.text.lexicon import Lexicon, rule_of
from veclearn.models.encoder.adaptation import FEWEST_ITEMS, Reweighting, WordContexts
from veclearn.models.encoder.images import ImageNetwork
from veclearn.models.encoder.texts import TextNetwork
from veclearn.neighbours import unit


@dataclass(frozen=True)
class Adapted:
    pretrained: TextNetwork | ImageNetwork
    width: int  # of its own codes
    adaptation: WordContexts | Reweighting | None = None
    axes: np.ndarray | None = None  # (width, dim), where shorter codes were asked for
    lexicon: Lexicon | None = None  # for texts

    @classmethod
    def learn(
        cls,
        pretrained: TextNetwork | ImageNetwork,
        items: Sequence[Any],
        outputs: np.ndarray,
        dim: int | None,
        lexicon: Lexicon | None,
    ) -> Self:
        adaptation: WordContexts | Reweighting | None
        if len(items) < FEWEST_ITEMS:
            adaptation = None
        elif isinstance(pretrained, TextNetwork):
            adaptation = WordContexts.learn(items, outputs, rule_of(lexicon))
        else:
            adaptation = Reweighting.learn(outputs)
        whole = cls(pretrained, pretrained.own_codes(outputs).shape[1], adaptation, None, lexicon)
        if dim is None:
            return whole
        _, axes = principal_axes(whole.codes(items, outputs))
        return replace(whole, axes=np.ascontiguousarray(axes[:, :dim]))

    def codes(self, items: Sequence[Any], outputs: np.ndarray) -> np.ndarray:
        """From the pretrained network's outputs for these items. Those that are zeros stay so."""
        if self.adaptation is None:
            codes = self.pretrained.own_codes(outputs)
        else:
            if isinstance(self.adaptation, WordContexts):
                codes = self.adaptation.apply(items, outputs, rule_of(self.lexicon))
            else:
                codes = self.adaptation.apply(outputs)
            codes[~nonzero_rows(outputs)] = 0
        return codes if self.axes is None else unit(codes @ self.axes)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta, arrays = self.pretrained.to_saved()
        if self.adaptation is not None:
            arrays |= store.prefixed("adaptation", self.adaptation.to_arrays())
        if self.axes is not None:
            arrays["axes"] = self.axes
        return meta | {"width": self.width}, arrays

    @classmethod
    def from_saved(
        cls,
        reads: str,
        meta: dict[str, Any],
        arrays: dict[str, np.ndarray],
        lexicon: Lexicon | None,
    ) -> Self:
        network, method = (
            (TextNetwork, WordContexts) if reads == "texts" else (ImageNetwork, Reweighting)
        )
        learned = store.part("adaptation", arrays)
        adaptation = method.from_arrays(learned) if learned else None
        return cls(
            network.from_saved(meta, arrays), meta["width"], adaptation, arrays.get("axes"), lexicon
        )
