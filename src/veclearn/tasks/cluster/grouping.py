"""From items to partitions: a graph of a sample, its groups, and a place for the rest."""

from functools import cached_property
from itertools import islice

import numpy as np
from scipy import sparse

from veclearn.data.text.source import Texts
from veclearn.errors import OptionError, require_count
from veclearn.features.bags import Terms
from veclearn.progress import Callback, Progress, remark, silent
from veclearn.tasks.cluster.choice import natural_groups
from veclearn.tasks.cluster.codes import (
    SHAPED_BY,
    Space,
    words_of,
)
from veclearn.tasks.cluster.counted import counted_groups
from veclearn.tasks.cluster.graph import Graph
from veclearn.tasks.cluster.partitions import NO_GROUP, count_of, largest_first
from veclearn.tasks.cluster.refining import Sorter, refined
from veclearn.tasks.items import Items
from veclearn.tasks.points import fingerprints, parts_of, points_of

SAMPLE = 40_000  # different codes in the graph
MOST_WORDS = 20_000
# So few different codes, if most have so many copies, are the groups.
FEW_CODES, MANY_COPIES = 50, 3


class Grouper:
    """Partitions of the same items, as fine or as coarse as asked, from one graph.

    Copies count once, since they would be each other's only neighbours.
    """

    def __init__(self, items: Items, report: Callback = silent, most_groups: int = 0) -> None:
        """`most_groups` need only be given if more than a few thousand will be asked for."""
        self._items, self._report = items, report
        self._usable = items.usable_rows()
        _, firsts, self._code_numbers = np.unique(
            fingerprints(items, self._usable, report), return_index=True, return_inverse=True
        )
        self._distinct = self._usable[firsts]  # a row for each code, in no telling order
        self._sample = self._distinct[: max(SAMPLE, 4 * most_groups)]

    @property
    def most(self) -> int:
        """The highest count that `groups` can give."""
        return len(self._sample)

    def groups(self, count: int | None = None) -> np.ndarray:
        """Each item's group from 0, largest first, or `NO_GROUP` without a usable code."""
        require_count(n=count)
        if count and count > self.most:
            what = "items with a code" if self.most == len(self._usable) else "different codes"
            raise OptionError(
                f"{self._items.source.name} has {self.most:,} {what}, too few for {count:,} "
                "groups. Lower -n."
            )
        labels = np.full(len(self._items), NO_GROUP)
        labels[self._usable] = largest_first(self._of_codes(count)[self._code_numbers])
        return labels

    def _of_codes(self, count: int | None) -> np.ndarray:
        """The group of each different code."""
        total = len(self._distinct)
        is_few = total <= FEW_CODES and np.median(np.bincount(self._code_numbers)) >= MANY_COPIES
        if total in (1, count) or (is_few and not count):
            return np.arange(total)
        if count == 1:
            return np.zeros(total, int)
        self._report(Progress("finding groups", 0, 3))
        graph = self._graph
        self._report(Progress("finding groups", 1, 3))
        is_cosine = self._space.is_cosine
        labels = counted_groups(graph, count) if count else natural_groups(graph, is_cosine)
        self._report(Progress("finding groups", 2, 3))
        if count_of(labels) > 1:
            labels = refined(graph, self._sample_words, labels, keep_count=bool(count))
        if count_of(labels) == 1:
            remark(self._report, "No groups stand apart. To divide the items anyway, pass -n.")
            return np.zeros(total, int)
        return labels if len(labels) == total else np.concatenate([labels, self._placed(labels)])

    def _placed(self, labels: np.ndarray) -> np.ndarray:
        """The groups of the codes outside the sample."""
        items, rest = self._items, self._distinct[len(self._sample) :]
        order = np.argsort(rest)  # as texts and mapped codes are read
        rows, placed = rest[order], np.empty(len(rest), int)
        sorter = Sorter(self._graph, self._sample_words, labels)
        texts = words_of(items, items.source, rows) if isinstance(items.source, Texts) else iter(())
        for part in parts_of(items, rows, "placing", self._report):
            points = self._space.project(points_of(items, rows[part]))
            words = (
                self._vocabulary[0].rows(islice(texts, len(points))) if self._vocabulary else None
            )
            placed[order[part]] = sorter.place(points, words)
        return placed

    @cached_property
    def _space(self) -> Space:
        points = points_of(self._items, self._sample[:SHAPED_BY])
        return Space.of(points, self._items.embedder.metric == "cosine")

    @cached_property
    def _graph(self) -> Graph:
        items, rows = self._items, self._sample
        parts = parts_of(items, rows, "", silent)
        return Graph(np.vstack([self._space.project(points_of(items, rows[p])) for p in parts]))

    @cached_property
    def _vocabulary(self) -> tuple[Terms, sparse.csr_array] | None:
        """The words that the sample's texts share, and each text's row of them."""
        if not isinstance(source := self._items.source, Texts):
            return None
        order = np.argsort(self._sample)
        terms, rows = Terms.shared_in(
            words_of(self._items, source, self._sample[order]), MOST_WORDS
        )
        return (terms, rows[np.argsort(order)]) if terms.terms else None

    @property
    def _sample_words(self) -> sparse.csr_array | None:
        return self._vocabulary[1] if self._vocabulary else None
