"""The words of a Chinese text, found in the text itself on top of a dictionary.

The text is cut into its likeliest words, whose counts then make them likelier. Two neighbours
become one word if they cohere: one of them hardly occurs without the other, or both owe much of
their use to the pair. That is repeated for ever longer words. The same test takes out of the
dictionary its many names with a verb on the end. A fragment of a longer word needs no test of
its own, since it vanishes when that word is made.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from veclearn.data.text.chinese.reference import reference, simplified
from veclearn.data.text.lexicon import END, UNKNOWN_COST, costs_of, ended
from veclearn.data.text.trie import Trie

# The dictionary counts as a text of this many words. Ten times more or less cuts news as well.
PRIOR_WORDS = 200_000
LEAST_COUNT = 5  # of different clauses that hold a new word
OFTEN = 20  # of those that prove a word whose parts are both common ones
LONGEST = 8  # characters, which few transcribed names exceed
DOUBT = 2  # occurrences apart that every part is credited with, so that few prove little
LEAST_LIFT = 30  # times as often as by chance. No word above 3% of a text can be a mere ending.
# A part's share is that of its occurrences which the pair holds.
BOUND = 0.8  # a share that is enough alone
MUTUAL = 0.25  # a geometric mean of the two that is enough
# A surname is spread over all who bear it, so half of that will do after one.
BOUND_IN_A_NAME, MUTUAL_IN_A_NAME = 0.5, 0.12
BOUND_IN_A_LONG_WORD = 0.6  # which one part must reach too, or any set phrase would pass
FUNCTION_WORD = 5e-4  # of general text. About 130 characters are as frequent as words.
# A frequent word that mostly ends its clause, as "said" does, comes after anyone's name. A minor
# figure who is named only to speak is bound to it, so it takes nearly all of a part's occurrences.
CLOSING, FREQUENT, BOUND_TO_A_CLOSER = 0.6, 1e-3, 0.9


class Found(NamedTuple):
    costs: dict[str, int]  # of the dictionary's words and the new ones
    glued: set[str]  # the entries that proved to be two words
    n_new: int


def discover(runs: Iterable[str]) -> Found:
    """From runs of Han characters. Each counts once, so that a stock phrase is not made a word."""
    search = _Search(ended(dict.fromkeys(runs)).translate(simplified()))
    for longest in range(2, LONGEST + 1):
        search.revise()
        search.join(longest)
    search.part_particles()
    search.revise()
    return search.found()


class _Search:
    """Each array has a value for every word. The dictionary's come first."""

    def __init__(self, text: str) -> None:
        known = reference()
        self.text, self.words = text, list(known.words)
        self.numbers = {word: number for number, word in enumerate(self.words)}
        self.lengths = np.array(list(map(len, self.words)))
        self.prior, self.is_name = known.shares, known.is_name
        self.is_surname = known.is_surname
        self.counts = np.zeros(len(self.words), np.int64)
        self.is_glued = np.zeros(len(self.words), bool)
        self._add(dict.fromkeys(sorted(set(text) - {END} - self.numbers.keys()), 1))
        self.n_known = len(self.words)
        self._cut()

    def _add(self, counts: dict[str, int]) -> None:
        """What the dictionary lacks is taken to be a name."""
        self.numbers |= {word: len(self.words) + i for i, word in enumerate(counts)}
        self.words += counts
        self.lengths = np.append(self.lengths, np.array(list(map(len, counts)), int))
        self.counts = np.append(self.counts, np.array(list(counts.values()), int))
        more = (0, len(counts))
        self.prior, self.is_glued = np.pad(self.prior, more), np.pad(self.is_glued, more)
        self.is_name = np.pad(self.is_name, more, constant_values=True)
        self.is_surname = np.pad(self.is_surname, more)
        self.trie = Trie(ended(self.words))

    def _shares(self) -> np.ndarray:
        shares = (self.counts + PRIOR_WORDS * self.prior) / (self.counts.sum() + PRIOR_WORDS)
        return np.where(self.is_glued, 0, shares)

    def _cut(self) -> None:
        """Cut the text by the counts so far, and count again."""
        ids, _ = self.trie.cut(self.text, np.append(costs_of(self._shares()), UNKNOWN_COST))
        self.ids = ids  # with -1 after each run
        self.counts = np.bincount(ids[ids >= 0], minlength=len(self.words))
        last = ids[:-1][(ids[:-1] >= 0) & (ids[1:] < 0)]
        is_frequent = self.counts > max(FREQUENT * self.counts.sum(), 2 * LEAST_COUNT)
        closings = np.bincount(last, minlength=len(self.words))
        self.is_closer = is_frequent & (closings > CLOSING * self.counts)

    def revise(self) -> None:
        """Give up the glued entries, and the new words that have lost their occurrences."""
        glued = self._glued()
        self.is_glued[glued] = True
        new = self.counts[self.n_known :]
        weak = (new > 0) & (new < LEAST_COUNT)
        new[weak] = 0
        if len(glued) or weak.any():
            self._cut()

    def _glued(self) -> np.ndarray:
        """The entries that are a word of this text and one more character, and do not cohere."""
        used = np.flatnonzero((self.lengths > 2) & (self.counts > 0))
        splits = [
            (whole, self.numbers[word[:-1]], self.numbers[word[-1]])
            for whole in used[used < self.n_known].tolist()
            if (word := self.words[whole])[:-1] in self.numbers
        ]
        whole, head, tail = np.array(splits, int).reshape(-1, 3).T
        n, n_head, n_tail = self.counts[whole], self.counts[head], self.counts[tail]
        is_suspect = self.is_name[whole] | self.is_name[head] | self.is_closer[tail]
        is_suspect &= np.minimum(n_head, n_tail) >= LEAST_COUNT
        return np.asarray(whole[is_suspect & ~self._cohere(head, tail, n, n_head + n, n_tail + n)])

    def _cohere(
        self, a: np.ndarray, b: np.ndarray, n: np.ndarray, n_a: np.ndarray, n_b: np.ndarray
    ) -> np.ndarray:
        """For words `a` and `b`, which occur `n` times together and `n_a` and `n_b` in all."""
        of_a, of_b = n / (n_a + DOUBT), n / (n_b + DOUBT)
        mutual = np.sqrt(of_a * of_b)
        # A hero of a short story is too frequent to have any lift.
        is_no_chance = (n / n_a >= LEAST_LIFT * n_b / self.counts.sum()) | (mutual > 2 * MUTUAL)
        is_function = np.maximum(self.prior[a], self.prior[b]) > FUNCTION_WORD
        bound = np.where(self.is_surname[a] & (self.lengths[b] == 1), BOUND_IN_A_NAME, BOUND)
        least_mutual = np.where(self.is_surname[a] & ~is_function, MUTUAL_IN_A_NAME, MUTUAL)
        is_close = (np.maximum(of_a, of_b) >= bound) | (mutual >= least_mutual)
        closes_others = self.is_closer[b] & (of_b < BOUND_IN_A_NAME)
        return np.asarray(
            is_no_chance & np.where(closes_others, of_a >= BOUND_TO_A_CLOSER, is_close)
        )

    def join(self, longest: int) -> None:
        """Make words, of up to so many characters, of the neighbours that cohere."""
        first, second = self.ids[:-1], self.ids[1:]
        inside = (first >= 0) & (second >= 0)
        keys, n = np.unique(
            first[inside].astype(np.int64) << 32 | second[inside], return_counts=True
        )
        keys, n = keys[n >= LEAST_COUNT], n[n >= LEAST_COUNT]
        a, b = keys >> 32, keys & 0xFFFFFFFF
        joins = self._cohere(a, b, n, self.counts[a], self.counts[b]) & ~self._are_phrases(a, b, n)
        joins &= self.lengths[a] + self.lengths[b] <= longest
        made = {
            word: int(count)
            for i, j, count in zip(a[joins], b[joins], n[joins], strict=True)
            if (word := self.words[i] + self.words[j]) not in self.numbers
        }
        if made:
            self._add(made)
            self._cut()

    def _are_phrases(self, a: np.ndarray, b: np.ndarray, n: np.ndarray) -> np.ndarray:
        """The pairs that are two words, however well they cohere."""
        is_ordinary = (self.lengths > 1) & ~self.is_name
        is_function = self.prior > FUNCTION_WORD
        is_common = is_ordinary | is_function
        may_be_name = self.is_surname[a] & (self.lengths[b] == 1)
        share = n / (np.minimum(self.counts[a], self.counts[b]) + DOUBT)
        is_long = (self.lengths[a] + self.lengths[b] > 2) & ~self.is_surname[a]
        both_long = np.minimum(self.lengths[a], self.lengths[b]) > 1
        least = np.select([both_long, is_long], [BOUND, BOUND_IN_A_LONG_WORD], 0)
        # As in a nickname: an ordinary word that this text uses often, and hardly ever alone.
        is_taken_over = (n >= OFTEN) & (n >= BOUND * self.counts[b]) & is_ordinary[b]
        is_phrase = is_common[a] & is_common[b] & ~may_be_name & ~is_taken_over
        return np.asarray(is_phrase | (share < least))

    def part_particles(self) -> None:
        """Some verbs always have their particle. Till now the two might have begun a name."""
        known = reference()
        for number, word in enumerate(self.words[self.n_known :], self.n_known):
            is_inflected = word[:-1] in known.verbs and word[-1] in known.particles
            if is_inflected and not self.is_surname[self.numbers[word[0]]]:
                self.is_glued[number] = True
        self._cut()

    def found(self) -> Found:
        shares = self._shares()
        kept = np.flatnonzero(shares)
        words = [self.words[number] for number in kept.tolist()]
        return Found(
            dict(zip(words, costs_of(shares[kept]).tolist(), strict=True)),
            {self.words[number] for number in np.flatnonzero(self.is_glued)},
            int(np.count_nonzero(kept >= self.n_known)),
        )
