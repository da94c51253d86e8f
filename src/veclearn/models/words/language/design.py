"""The shape of a language model's network."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from veclearn.networks.language import LanguageNetwork

NEAR = 5  # words whose exact places count; beyond them, what a text is about matters more
BAND_GROWTH = 3.2  # so that two bands, to 16 and to 51 words back, cover a usual paragraph
BLOCKS = 2  # 5% lower in perplexity than one hidden layer, after the same time


@dataclass(frozen=True)
class Design:
    tokens: int
    dim: int
    context: int
    hidden: int
    near: int
    bands: list[int]
    blocks: int
    copies: bool

    @classmethod
    def of(cls, tokens: int, dim: int, context: int, hidden: int) -> Self:
        ends = [min(context, NEAR)]
        while ends[-1] < context:
            ends.append(min(context, round(ends[-1] * BAND_GROWTH)))
        return cls(tokens, dim, context, hidden, ends[0], ends[1:], BLOCKS, copies=True)

    def build(self) -> LanguageNetwork:
        from veclearn.networks.language import LanguageNetwork

        return LanguageNetwork(
            self.tokens, self.dim, self.near, self.bands, self.hidden, self.blocks, self.copies
        )

    def to_meta(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        """A file without the later fields holds one hidden layer over all of its context."""
        return cls(
            meta["tokens"],
            meta["dim"],
            meta["context"],
            meta["hidden"],
            meta.get("near", meta["context"]),
            meta.get("bands", []),
            meta.get("blocks", 0),
            meta.get("copies", False),
        )
