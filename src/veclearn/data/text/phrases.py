"""Words that go together, such as new_york, joined into one."""

from collections.abc import Iterator, Sequence

import numpy as np

from veclearn.data.spill import Spill
from veclearn.team import Team

ROUNDS = 2  # so a phrase has up to four words
LEAST_COUNT = 5
LEAST_NPMI = 0.55  # 0 for words that meet by chance, 1 for words that never part
_IDS_AT_ONCE = 2**22
_PAIRS_IN_MEMORY = 2**25

Pairs = Sequence[tuple[str, str]]


def join_tokens(tokens: list[str], rounds: Sequence[frozenset[tuple[str, str]]]) -> list[str]:
    for pairs in rounds:
        joined: list[str] = []
        can_join = False  # whether there is a last token, and it was not itself joined this round
        for token in tokens:
            if can_join and (joined[-1], token) in pairs:
                joined[-1] = f"{joined[-1]}_{token}"
                can_join = False
            else:
                joined.append(token)
                can_join = True
        tokens = joined
    return tokens


def _keyed(ids: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stretches of a stream, with a key for each pair of neighbours, negative beside a gap."""
    for start in range(0, len(ids), _IDS_AT_ONCE):
        part = ids[start : start + _IDS_AT_ONCE].astype(np.int64)
        yield part, np.where(part[1:] < 0, -1, part[:-1] << 32 | part[1:])


def _count_pairs(
    ids: np.ndarray, number: int, passes: int, team: Team
) -> tuple[np.ndarray, np.ndarray]:
    """The keys that one of several passes counts, and their counts. Equal pairs share a pass."""
    found = [np.empty(0, np.int64)]
    for _, keys in _keyed(ids):
        found.append(keys[(keys >= 0) & ((keys + (keys >> 32)) % passes == number)])
    keys, counts = np.unique(np.concatenate(found), return_counts=True)
    if team.size == 1:
        return keys, counts
    keys, places = np.unique(np.concatenate(team.gather(keys)), return_inverse=True)
    return keys, np.bincount(places, np.concatenate(team.gather(counts)))


def find_pairs(
    ids: np.ndarray, words: list[str], counts: np.ndarray, min_count: int, team: Team
) -> Pairs:
    """Pairs by normalised pointwise mutual information (Bouma 2009)."""
    pairs = []
    passes = 1 + sum(team.gather(len(ids))) // _PAIRS_IN_MEMORY
    total = float(counts.sum())
    for number in range(passes):
        keys, together = _count_pairs(ids, number, passes, team)
        often = together >= max(min_count, LEAST_COUNT)
        first, second = keys[often] >> 32, keys[often] & 0xFFFFFFFF
        joint = together[often] / total
        pmi = np.log(joint / (counts[first] / total) / (counts[second] / total))
        strong = (pmi >= -LEAST_NPMI * np.log(joint)) & (first != second)
        pairs += [(words[a], words[b]) for a, b in zip(first[strong], second[strong], strict=True)]
    return team.first(sorted(pairs))  # as processors may round a logarithm differently


def join_stream(
    ids: np.ndarray, words: list[str], pairs: Pairs
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """As `join_tokens`, on a stream. Returns it with its words and their counts, in no order."""
    index = {word: i for i, word in enumerate(words)}
    joins = {-(2**62): 0}  # a key that no pair has, so that the table is never empty
    for a, b in pairs:
        if a in index and b in index:
            joins[index[a] << 32 | index[b]] = index.setdefault(f"{a}_{b}", len(index))
    known, results = np.array(sorted(joins.items())).T
    stream = Spill()
    counts = np.zeros(len(index), np.int64)
    for part, keys in _keyed(ids):
        places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        hits = np.flatnonzero(known[places] == keys)
        # Hits at consecutive places overlap, so every second one of such a run is joined.
        starts_run = np.diff(hits, prepend=-2) > 1
        run_starts = np.maximum.accumulate(np.where(starts_run, hits, 0))
        hits = hits[(hits - run_starts) % 2 == 0]
        part[hits] = results[places[hits]]
        part = np.delete(part, hits + 1)
        counts += np.bincount(part[part >= 0], minlength=len(index))
        stream.append(part.astype(np.int32))
    return stream.mapped(np.int32) if stream.size else ids, list(index), counts
