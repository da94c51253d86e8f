"""How unlike every known class an item is.

Several measures of strangeness are each taken against their spread among the items that were
learned from, and added up. The result is 0.5 where `USUAL_SHARE` of those are less strange.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from veclearn.neighbours import Neighbours
from veclearn.tasks.labels.evidence import Evidence, Signs
from veclearn.tasks.labels.pool import Batch

# Of the distance to its neighbours, that to its class's centre, the classifier's uncertainty, the
# share of unseen words, and the distance to the nearest labelled items.
FOR_NEW_ITEMS = np.array([1.0, 0.3, 0.8, 0.4, 0.0])
# Among the items that were learned from, an unlabelled class is a crowd far from any label.
FOR_OWN_ITEMS = np.array([-0.4, 0.0, 0.4, 0.0, 1.0])
USUAL_SHARE = 0.95
NEAREST, NEAREST_LABELLED, MOST_LABELLED = 3, 2, 2000


@dataclass(frozen=True)
class Familiarity:
    labelled: np.ndarray  # some labelled points
    centres: np.ndarray  # of the classes
    usual: np.ndarray  # (items, measures), for a sample of those learned from

    @classmethod
    def learn(
        cls, evidence: Evidence, n_labelled: int, sample: Batch, signs: Signs, chances: np.ndarray
    ) -> Self:
        points, members = evidence.references.astype(np.float32), evidence.memberships
        centres = np.asarray(members.T @ points / members.sum(axis=0)[:, None], np.float32)
        labelled = evidence.references[: n_labelled : 1 + n_labelled // MOST_LABELLED]
        usual = cls(labelled, centres, np.empty(0))._measures(sample, signs, chances)
        return cls(labelled, centres, usual)

    @cached_property
    def _labelled(self) -> Neighbours:
        return Neighbours(self.labelled.astype(np.float32))

    def _measures(self, batch: Batch, signs: Signs, chances: np.ndarray) -> np.ndarray:
        # The nearest is left out, as it is the item itself if that was learned from.
        near = np.sqrt(signs.distances[:, 1 : 1 + NEAREST]).mean(axis=1)
        central = np.linalg.norm(signs.points - self.centres[chances.argmax(axis=1)], axis=1)
        unsure = np.log(1.001 - chances.max(axis=1))
        unseen = np.zeros(len(near)) if batch.unseen is None else batch.unseen
        labelled = np.sqrt(self._labelled.search(signs.points, NEAREST_LABELLED)[0]).mean(axis=1)
        return np.column_stack([near, central, unsure, unseen, labelled]).astype(np.float32)

    def unfamiliar(
        self, batch: Batch, signs: Signs, chances: np.ndarray, are_own: bool
    ) -> np.ndarray:
        """From 0 to 1. `are_own` is whether these are the items that were learned from."""
        measures = self._measures(batch, signs, chances)
        spreads = np.maximum(self.usual.std(axis=0), [1e-3, 1e-3, 0.5, 0.1, 1e-3])
        found = []
        for weights in [FOR_NEW_ITEMS, FOR_OWN_ITEMS] if are_own else [FOR_NEW_ITEMS]:
            usual, strange = self.usual @ (weights / spreads), measures @ (weights / spreads)
            middle, edge = np.quantile(usual, [0.5, USUAL_SHARE])
            found.append((strange - edge) / max(edge - middle, 0.5))
        return np.asarray(special.expit(2.5 * np.max(found, axis=0)), float)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"labelled": self.labelled, "centres": self.centres, "usual": self.usual}
