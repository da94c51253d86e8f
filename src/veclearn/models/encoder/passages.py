"""Texts as token ids, in passages that each fit a model's window."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenizers import Tokenizer

from veclearn.data.files import well_formed
from veclearn.data.text.breaks import break_between
from veclearn.data.text.tokenizers import whole, words

_CHARACTERS_AT_ONCE = 2**17  # a tokenizer takes some hundred bytes for each
_NOT_A_WORD = ("[UNK]", "<unk>", "▁")  # the last is the space that SentencePiece starts with


class Passage(NamedTuple):
    text: int  # which of the texts it is from
    ids: list[int]  # with the prefix and the special tokens
    known: int  # how many of the text's own tokens the model knows


class PassageReader:
    def __init__(self, definition: str, window: int, lower_case: bool) -> None:
        self.tokenizer = Tokenizer.from_str(definition)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.window, self.lower_case = window, lower_case
        ids = map(self.tokenizer.token_to_id, _NOT_A_WORD)
        self._unknown = [number for number in ids if number is not None]

    def overhead(self, prefix: str) -> int:
        """The tokens that every passage has: the prefix's and the special ones."""
        return len(self.tokenizer.encode(prefix.strip()))

    def whole_words(self) -> list[str]:
        """The words that have a token of their own, as `words` spells them, commonest first."""
        vocabulary = self.tokenizer.get_vocab()
        tokens = sorted(vocabulary, key=vocabulary.__getitem__)
        # SentencePiece and byte-level vocabularies mark a word's start; WordPiece marks its rest.
        marked = [token[1:] for token in tokens if token[0] in "▁Ġ"]
        starts = marked if len(marked) > len(tokens) // 10 else tokens
        return [word for word in starts if word.isalpha() and words(word, whole) == [word]]

    def passages(self, texts: Sequence[str], prefix: str) -> list[Passage]:
        """All of every text. A text with no token that the model knows has no passage."""
        pieces = [
            (number, block)
            for number, text in enumerate(texts)
            for block in _blocks(well_formed(text.lower() if self.lower_case else text))
        ]
        overhead, found = self.overhead(prefix), []
        while pieces:
            wholes = [prefix + piece.strip() for _, piece in pieces]
            encodings = self.tokenizer.encode_batch_fast(wholes)
            parts = []
            for (number, piece), encoding in zip(pieces, encodings, strict=True):
                ids = encoding.ids
                known = len(ids) - overhead - sum(map(ids.count, self._unknown))
                if len(ids) > self.window and len(piece) > 1:
                    parts += [(number, part) for part in self._parts(piece, self.window - overhead)]
                elif known > 0 and piece.strip():
                    found.append(Passage(number, ids[: self.window], known))
            pieces = parts
        return found

    def _parts(self, text: str, room: int) -> Iterator[str]:
        """At least two parts of about `room` tokens at most, and none of them a mere scrap."""
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        starts = [start for start, _ in encoding.offsets]
        token = place = 0
        while place == 0 or len(starts) - token > room:
            left = len(starts) - token
            even = math.ceil(left / max(2, math.ceil(left / room)))
            earliest = max(starts[token + even * 2 // 3], place + 1)
            latest = starts[min(token + min(room, even * 4 // 3), len(starts) - 1)]
            cut = min(break_between(text, earliest, max(earliest, latest)), len(text) - 1)
            yield text[place:cut]
            place, token = cut, max(token + 1, bisect_left(starts, cut))
        yield text[place:]


def _blocks(text: str) -> Iterator[str]:
    place = 0
    while len(text) - place > 2 * _CHARACTERS_AT_ONCE:
        cut = break_between(text, place + _CHARACTERS_AT_ONCE // 2, place + _CHARACTERS_AT_ONCE)
        yield text[place:cut]
        place = cut
    yield text[place:]
