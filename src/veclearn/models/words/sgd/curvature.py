"""How much of the way to its optimum one update takes a row, for merging replicas of it.

That fraction is the learning rate times the loss's curvature. For a row that is multiplied with
vectors v of the table's other side, the curvature in a unit direction d is estimated as

    safety margin * sigmoid slope * mean((v . d) ** 2)

Most of the second moment lies along one direction, so there is an estimate along it and one across.
The form follows from the logistic loss, but the numbers below are empirical. Larger ones bring a
merge nearer to the mean of the replicas' changes, which learns slowly; smaller ones bring it nearer
to their sum, which diverges on many threads.
"""

import numpy as np

from veclearn.kernels.replicas import ALONG, INPUTS, OUTPUTS, Damping
from veclearn.models.words.sgd.table_layout import TableLayout

# The sigmoid's typical slope, which is 0.25 at most. An output row meets one sigmoid in a
# prediction. An input row meets them all, the target's and the negatives' or a whole path's, so
# its slope is their sum.
NEGATIVE_SAMPLING_SLOPES = {INPUTS: 0.7, OUTPUTS: 0.12}
HIERARCHICAL_SLOPES = {INPUTS: 2.4, OUTPUTS: 0.22}

# Margins along and across. They allow for uneven moments, and for the other side moving too.
SKIPGRAM_MARGINS = (3, 10)
CBOW_MARGINS = (3, 5)

# Added along the steep direction, so that there is damping while the other side is near zero.
CURVATURE_FLOOR = 0.1

# A visit to a row of position weights counts for this much of one to a word's. Its step is short,
# and each of its numbers moves only one term of a score. Ten times as much learns measurably less.
POSITION_VISIT = 1e-4

PROBES = 128  # rows of a side from which its moments are estimated


class Curvature:
    def __init__(self, layout: TableLayout) -> None:
        self.layout = layout
        settings = layout.settings
        self.slopes = NEGATIVE_SAMPLING_SLOPES if settings.negatives else HIERARCHICAL_SLOPES
        if settings.architecture == "skipgram":
            self.margins = np.array([SKIPGRAM_MARGINS, SKIPGRAM_MARGINS])
        else:
            self.margins = np.array([CBOW_MARGINS, CBOW_MARGINS])
            # A window's inputs all take one step, so together they move their mean further.
            self.margins[INPUTS] *= settings.window + 1
        self.visits = layout.visits.copy()
        self.visits[layout.n_inputs : layout.first_output] *= POSITION_VISIT
        # Each side is probed with typical rows of the other.
        self.probes = {
            INPUTS: layout.first_output + _typical(layout.visits[layout.first_output :]),
            OUTPUTS: _typical(layout.kept_counts),
        }

    def damping(self, table: np.ndarray, rate: float, epoch_share: float) -> Damping:
        """How to merge replicas that each trained on this share of an epoch."""
        layout = self.layout
        directions = np.zeros((2, table.shape[1]), np.float32)
        curvatures = np.zeros((2, 2))
        for side in (INPUTS, OUTPUTS):
            directions[side], moments = _moments(table[self.probes[side]], layout.settings.dim)
            curvatures[side] = self.slopes[side] * (self.margins[side] * moments)
        curvatures[:, ALONG] += CURVATURE_FLOOR
        step_fractions = curvatures * rate * epoch_share * layout.predictions_per_word
        return Damping(self.visits, layout.first_output, directions, step_fractions)


def _typical(weights: np.ndarray) -> np.ndarray:
    """PROBES places, at even steps through the total weight."""
    return np.searchsorted(np.cumsum(weights), (np.arange(PROBES) + 0.5) / PROBES * weights.sum())


def _moments(vectors: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The vectors' main direction, and their second moments along it and in any one across it."""
    with np.errstate(all="ignore"):  # a fit that diverges is stopped by its loss
        # One step of power iteration, from the mean.
        scores = np.einsum("ij,j->i", vectors, vectors.mean(axis=0))
        direction = np.einsum("ij,i->j", vectors, scores)
        direction /= np.sqrt(np.sum(direction**2)) + 1e-30
        along = np.mean(np.einsum("ij,j->i", vectors, direction) ** 2)
        across = max(np.sum(vectors**2) / len(vectors) - along, 0) / dim
    return direction, np.array([along, across])
