"""Counts of a text's n-grams, mixed into the network's probabilities.

A network of this size cannot learn a long text by heart, so where passages recur, as in forms, logs
and dictionaries, plain counts beat it. From the shortest context to the longest, each that the text
has takes a share of the probability, and divides it as the text did. The share is a logistic
function of how often the context came and how many different tokens followed, fitted on held-out
text.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from veclearn import store
from veclearn.models.words.language.stream import Stream, in_parts

LENGTHS = (1, 2, 4, 7)  # of the contexts; the lengths between them add 1% or less
TOKEN_BITS = 24  # of a key. The other 40 are its context's hash, so few contexts ever share one
MOST_LOGIT = 7  # of a share, so that the network always keeps a little for what never came
_TOKEN_MASK = np.uint64(2**TOKEN_BITS - 1)
# Odd, and 2**64 over the golden ratio. Saved keys depend on it, so it is shared with no other hash.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Table:
    """The n-grams of one length, as sorted keys, and a running total of their counts from 0."""

    keys: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> Self:
        distinct, counts = np.unique(keys, return_counts=True)
        return cls(distinct, np.append(0, np.cumsum(counts)).astype(np.uint32))

    def every_key(self) -> np.ndarray:
        return self.keys.repeat(np.diff(self.totals))

    def between(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each range of keys: where they start, how many they are, and their total count."""
        starts, stops = self.keys.searchsorted(low), self.keys.searchsorted(high, "right")
        return starts, stops - starts, self.totals[stops] - self.totals[starts]


@dataclass(frozen=True)
class Counts:
    codes: np.ndarray  # a random number for each token, which outlasts its renumbering
    tables: dict[int, Table]  # by the context's length, rising
    gates: np.ndarray  # (tables, 3)

    @classmethod
    def fitted(
        cls, stream: Stream, held_out: np.ndarray, losses: np.ndarray
    ) -> tuple[Counts, float]:
        """Counts of all but the held-out places, and what they make of the network's `losses`."""
        lengths = sorted({min(length, stream.context) for length in LENGTHS})
        nothing = Table.of(np.empty(0, np.uint64))
        empty = cls(_codes(stream.tokens), dict.fromkeys(lengths, nothing), np.empty(0))
        trained = empty.adding(stream, np.delete(np.arange(len(stream)), held_out))
        gates, loss = trained._fitted_gates(stream.examples(held_out), np.exp(-losses, dtype=float))
        return replace(trained, gates=gates), float(loss)

    def tokens_counted(self) -> int:
        return int(next(iter(self.tables.values())).totals[-1])

    def adding(self, stream: Stream, places: np.ndarray) -> Counts:
        tables = {}
        for length, table in self.tables.items():
            short = replace(stream, context=length)
            keys = [self._keys(short.examples(part), length) for part in in_parts(places)]
            tables[length] = Table.of(np.concatenate([table.every_key(), *keys]))
        return replace(self, tables=tables)

    def renumbered(self, numbers: np.ndarray, tokens: int) -> Counts:
        """For a larger vocabulary, in which the old tokens have these numbers."""
        codes = _codes(tokens)
        codes[numbers] = self.codes
        tables = {}
        for length, table in self.tables.items():
            keys = table.every_key()
            followers = numbers.astype(np.uint64)[keys & _TOKEN_MASK]
            tables[length] = Table.of(keys & ~_TOKEN_MASK | followers)
        return Counts(codes, tables, self.gates)

    def _hashes(self, contexts: np.ndarray, length: int) -> np.ndarray:
        """Of the last tokens of each context, as far back as its line's start."""
        hashes = np.zeros(len(contexts), np.uint64)
        is_in_line = np.ones(len(contexts), bool)
        for tokens in contexts.T[::-1][:length]:
            mixed = (hashes ^ hashes >> np.uint64(32) ^ self.codes[tokens]) * _MULTIPLIER
            hashes = np.where(is_in_line, mixed, hashes)
            is_in_line &= tokens != len(self.codes) - 1
        return hashes & ~_TOKEN_MASK

    def _keys(self, examples: np.ndarray, length: int) -> np.ndarray:
        return self._hashes(examples[:, :-1], length) | examples[:, -1].astype(np.uint64)

    def _followers(self, contexts: np.ndarray, length: int) -> tuple[np.ndarray, ...]:
        hashes = self._hashes(contexts, length)
        return self.tables[length].between(hashes, hashes | _TOKEN_MASK)

    def _fitted_gates(self, examples: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, float]:
        """The gates that give these examples the least mean loss, and that loss."""
        from scipy.optimize import minimize

        evidence = []
        for length, table in self.tables.items():
            _, kinds, totals = self._followers(examples[:, :-1], length)
            keys = self._keys(examples, length)
            evidence.append((kinds, totals, table.between(keys, keys)[2] / np.maximum(totals, 1)))

        def loss(gates: np.ndarray) -> float:
            mixed = chances
            for gate, (kinds, totals, frequencies) in zip(
                gates.reshape(-1, 3), evidence, strict=True
            ):
                mixed = mixed + _shares(gate, kinds, totals) * (frequencies - mixed)
            # A standard normal prior, for when few held-out contexts were ever seen.
            return -np.log(mixed).mean() + gates @ gates / (2 * len(mixed))

        best = minimize(loss, np.zeros(3 * len(evidence)), method="L-BFGS-B")
        return best.x.reshape(-1, 3), best.fun

    def mix_into(self, contexts: np.ndarray, probabilities: np.ndarray) -> None:
        for gate, (length, table) in zip(self.gates, self.tables.items(), strict=True):
            starts, kinds, totals = self._followers(contexts, length)
            shares = _shares(gate, kinds, totals)
            for row in np.flatnonzero(kinds):
                start, stop = starts[row], starts[row] + kinds[row]
                counts = np.diff(table.totals[start : stop + 1])
                followers = table.keys[start:stop] & _TOKEN_MASK
                probabilities[row] *= np.float32(1 - shares[row])
                probabilities[row, followers] += counts * (shares[row] / totals[row])

    def add_to(self, saved: store.Saved) -> None:
        saved.meta["ngram_counts"] = {"lengths": list(self.tables)}
        arrays = {"codes": self.codes, "gates": self.gates}
        for length, table in self.tables.items():
            arrays |= {f"keys{length}": table.keys, f"totals{length}": table.totals}
        saved.arrays |= store.prefixed("ngram_counts", arrays)

    @classmethod
    def from_saved(cls, saved: store.Saved) -> Self | None:
        if "ngram_counts" not in saved.meta:
            return None
        arrays = store.part("ngram_counts", saved.arrays)
        tables = {
            length: Table(arrays[f"keys{length}"], arrays[f"totals{length}"])
            for length in saved.meta["ngram_counts"]["lengths"]
        }
        return cls(arrays["codes"], tables, arrays["gates"])


def _codes(tokens: int) -> np.ndarray:
    """Each size of vocabulary has other numbers, so a new word never gets an old word's."""
    return np.random.default_rng(tokens).integers(2**64, size=tokens, dtype=np.uint64)


def _shares(gate: np.ndarray, kinds: np.ndarray, totals: np.ndarray) -> np.ndarray:
    logits = (
        gate[0] + gate[1] * np.log(np.maximum(totals, 1)) + gate[2] * np.log(np.maximum(kinds, 1))
    )
    return (kinds > 0) / (1 + np.exp(-logits.clip(-MOST_LOGIT, MOST_LOGIT)))
