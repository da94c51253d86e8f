"""The cheapest way to cut characters into the words of a lexicon.

The words are a trie in a hash table whose size is a power of two. A slot is a node: `edges` holds
its parent and its character, or 0 if it is free, and `ends` the word that ends there, or -1.
"""

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.hashing import home_slot
from veclearn.kernels.simd import get, put

_CHARACTER_BITS = 21


@inline
def _edge(parent: int, character: int) -> int:
    """The root is the parent -1. No edge is 0, even that of a NUL."""
    return (parent + 2) << _CHARACTER_BITS | character


@inline
def _slot(edges: np.ndarray, edge: int) -> int:
    """Where an edge is, or would be put."""
    mask = len(edges) - 1
    slot = home_slot(np.uint64(edge), mask)
    while edges[slot] != 0 and edges[slot] != edge:
        slot = (slot + 1) & mask
    return int(slot)


@kernel
def read_entries(
    lines: np.ndarray, words: np.ndarray, counts: np.ndarray, are_names: np.ndarray
) -> tuple[int, int]:
    """From the code points of jieba's dictionary, whose lines have a word, a count and a tag.

    Writes the words with a NUL after each, and marks in zeroed `are_names` those with nr in their
    tag. Returns the lengths of `words` and `counts`.
    """
    size = n = field = count = 0
    for i in range(len(lines)):
        character = lines[i]
        if character == ord("\n"):
            words[size], counts[n] = 0, count
            size, n, field, count = size + 1, n + 1, 0, 0
        elif character == ord(" "):
            field += 1
        elif field == 0:
            words[size] = character
            size += 1
        elif field == 1:
            count = 10 * count + character - ord("0")
        elif lines[i - 1] == ord("n") and character == ord("r"):
            are_names[n] = True
    return size, n


@kernel
def part_words(text: np.ndarray, stops: np.ndarray, mark: int, out: np.ndarray) -> int:
    """Copy UTF-8 with `mark` at each of `stops`, which count characters, unless it follows a NUL.

    Returns the length of `out`.
    """
    n = i = characters = 0
    for stop in stops:
        while characters < stop:
            first = get(text, i)
            size = 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)
            for k in range(size):
                put(out, n + k, get(text, i + k))
            n, i, characters = n + size, i + size, characters + 1
        if get(text, i - 1):
            put(out, n, mark)
            n += 1
    return n


@kernel
def build_trie(words: np.ndarray, edges: np.ndarray, ends: np.ndarray) -> None:
    """From code points, with a NUL after each word. Of two equal words the later counts."""
    word, node = 0, -1
    for i in range(len(words)):
        if words[i]:
            edge = _edge(node, words[i])
            node = _slot(edges, edge)
            edges[node] = edge
        else:
            ends[node] = word
            word, node = word + 1, -1


@kernel
def cheapest_cuts(
    text: np.ndarray,
    edges: np.ndarray,
    ends: np.ndarray,
    costs: np.ndarray,
    known_first: bool,
    totals: np.ndarray,
    found: np.ndarray,
    stops: np.ndarray,
) -> int:
    """Write each word's number to `found`, and its end to `stops`. Returns how many there are.

    A character that is no word is -1, and has the last cost; with `known_first` it is taken only
    where no word starts. Of equally cheap cuts, the one with the longer first word wins. `totals`
    is scratch, one longer than the text.
    """
    totals[len(text)] = 0
    for start in range(len(text) - 1, -1, -1):
        least, found[start], stops[start] = costs[-1] + totals[start + 1], -1, start + 1
        node = -1
        for last in range(start, len(text)):
            node = _slot(edges, _edge(node, text[last]))
            if edges[node] == 0:
                break
            word = ends[node]
            if word < 0:
                continue
            total = costs[word] + totals[last + 1]
            if total <= least or (known_first and found[start] < 0):
                least, found[start], stops[start] = total, word, last + 1
        # Sums start afresh at a NUL, so that how they are rounded depends on their own run alone.
        totals[start] = least if text[start] else 0
    n = start = 0
    while start < len(text):
        found[n], stops[n] = found[start], stops[start]
        start = stops[n]
        n += 1
    return n
