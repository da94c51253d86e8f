"""Items that are ready for labels to spread over them, for as many sets of labels as are tried."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from veclearn.errors import require_count
from veclearn.neighbours import Neighbours
from veclearn.tasks.labels.calibration import FOCUSED, SPREAD
from veclearn.tasks.labels.evidence import Evidence
from veclearn.tasks.labels.focus import Focus
from veclearn.tasks.labels.pool import Batch
from veclearn.tasks.labels.propagation import propagate
from veclearn.tasks.labels.space import Scale, Space
from veclearn.tasks.labels.support import graph_support

NEIGHBOURS = 10
FEWEST_TO_FOCUS = 200  # items; with fewer, the words and directions that are found are chance


@dataclass
class Spreader:
    items: Batch
    n_neighbors: int = NEIGHBOURS
    is_general: bool = False  # whether the labels may turn the codes
    is_table: bool = False

    @property
    def focuses(self) -> bool:
        return self.is_general and len(self.items.points) >= FEWEST_TO_FOCUS

    @property
    def weights(self) -> np.ndarray:
        """The usual ones of the signs that it gives."""
        return FOCUSED if self.focuses else SPREAD

    @cached_property
    def _scale(self) -> Scale:
        return Scale.of(self.items.points)

    @cached_property
    def _centred(self) -> np.ndarray:
        return self._scale.apply(self.items.points)

    @cached_property
    def _graph(self) -> sparse.csr_array:
        return self._graph_of(self._centred)

    def _graph_of(self, points: np.ndarray) -> sparse.csr_array:
        require_count(n_neighbors=self.n_neighbors)
        return Neighbours(points).graph(self.n_neighbors).astype(np.float32)

    def support(self, rows: np.ndarray, classes: np.ndarray) -> float:
        return graph_support(self._graph, rows, classes, self.is_table)

    def spread(
        self, rows: np.ndarray, classes: np.ndarray, support: float | None = None
    ) -> Evidence:
        """`rows` have these `classes`, among which is every class. `support` may be known."""
        points, space = self._centred, Space(self._scale)
        if self.focuses:  # that changes the graph, so the first one need not follow the classes
            support = 1.0
        elif support is None:
            support = self.support(rows, classes)
        chances, regression = propagate(points, self._graph, rows, classes, support)
        if self.focuses:
            focus, turned = Focus.learn(points, self.items.words, chances, rows, classes)
            space = Space(self._scale, focus, rescale := Scale.of(turned))
            points = rescale.apply(turned)
            chances, regression = propagate(points, self._graph_of(points), rows, classes)
        chances[rows] = np.eye(chances.shape[1])[classes]
        return Evidence.of_spread(space, points, chances, regression)

    def unfocused(self) -> Self:
        """One that stops after the first spread, and shares this one's graph."""
        other = replace(self, is_general=False)
        other._centred, other._graph = self._centred, self._graph
        return other
