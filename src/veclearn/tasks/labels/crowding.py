"""Labels that were given to whole neighbourhoods, by a lasso or a search.

Those are found again from each other, and fill only a corner of their class. So they say nothing of
the accuracy or of the classes' sizes.
"""

import numpy as np
from scipy import special

from veclearn.neighbours import Neighbours

NEAR = 10
EXCESS, CHANCE = 2.0, 0.01  # times the labelled neighbours that are expected; of so many by luck
MANY_LABELS, SOLID = 25, 0.4  # of a class that is crowded by itself; its share of such neighbours


def lone_labels(points: np.ndarray, classes: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    """Which labels lie apart from the others, or None if the labels are not crowded.

    The first points have these `classes`, and the others seem to have them in these `shares`.
    """
    n, counts = len(classes), np.bincount(classes)
    near = Neighbours(points).search(points[:n], NEAR + 1)[1][:, 1:]
    labelled = np.sum(near < n, axis=1)
    found, asked = np.bincount(classes, labelled), counts * near.shape[1]
    expected = asked * counts / (counts + shares * (len(points) - n))
    # Pairs are mostly counted from both ends.
    is_crowded = special.pdtrc(np.ceil(found / 2) - 1, EXCESS * expected / 2) < CHANCE
    # One class with a few such labels may as well be rare.
    is_solid = is_crowded & (counts >= MANY_LABELS) & (found > SOLID * asked)
    if is_crowded.sum() < max(2, len(counts) / 3) and not is_solid.any():
        return None
    return np.asarray(labelled == 0)
