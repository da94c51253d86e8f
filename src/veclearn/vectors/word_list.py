"""A vocabulary's words, which are unpacked only if all of them are needed."""

from functools import cached_property

import numpy as np

from veclearn import store

_END = 0xFF  # of a packed word
_TAIL = 8  # bytes at the end of a word that are hashed
# A search takes a thousandth of the time that a dictionary takes to build, if few words end alike.
_MOST_COMPARED = 2000


class WordList:
    """From strings. Two million words take a second to index, and one query needs only a few."""

    def __init__(self, strings: list[str]) -> None:
        self.strings = strings

    def __len__(self) -> int:
        return len(self.strings)

    def __getitem__(self, row: int) -> str:
        return self.strings[row]

    @cached_property
    def packed(self) -> np.ndarray:
        return store.pack_strings(self.strings)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(reversed(self.strings), range(len(self) - 1, -1, -1), strict=True))

    def row(self, word: str) -> int | None:
        """The first that holds a word."""
        return self.index.get(word)

    def first(self, n: int) -> list[str]:
        return self.strings[:n]


class PackedWords(WordList):
    """From a file's array."""

    def __init__(self, packed: np.ndarray) -> None:
        self.packed = packed
        self._ends = np.flatnonzero(packed == _END)
        self._compared = 0

    @cached_property
    def strings(self) -> list[str]:  # type: ignore[override]
        return store.unpack_strings(self.packed)

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, row: int) -> str:
        start = self._ends[row - 1] + 1 if row else 0
        return self.packed[start : self._ends[row]].tobytes().decode("utf-8", "surrogateescape")

    def first(self, n: int) -> list[str]:
        return store.unpack_strings(self.packed[: self._ends[:n][-1] + 1])

    def row(self, word: str) -> int | None:
        if "index" not in vars(self):
            own = PackedWords(np.frombuffer(word.encode("utf-8", "replace") + b"\xff", np.uint8))
            alike = np.flatnonzero(self._hashes == own._hashes[0])
            self._compared += 1 + len(alike)
            if self._compared < _MOST_COMPARED:
                return next((row for row in alike.tolist() if self[row] == word), None)
        return super().row(word)

    @cached_property
    def _hashes(self) -> np.ndarray:
        """Of each word's last bytes."""
        padded = np.concatenate([np.zeros(_TAIL, np.uint8), self.packed])
        before = np.ndarray(len(self.packed), "<u8", padded, strides=(1,))  # each place
        tails = before[self._ends]
        lengths = np.diff(self._ends, prepend=-1) - 1
        tails >>= (8 * np.maximum(_TAIL - lengths, 0)).view(np.uint64)
        tails *= np.uint64(0x9E3779B97F4A7C15)
        return (tails >> np.uint64(32)).astype(np.uint32)
