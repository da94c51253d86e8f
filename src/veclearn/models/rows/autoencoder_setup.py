"""From a new network to an objective: where it starts, and which rows are neighbours.

Importing this loads PyTorch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from veclearn import store
from veclearn.models.rows.autoencoder_design import PATTERNS, matcher
from veclearn.models.rows.neighbour_graph import nearest_trained, principal_points
from veclearn.models.rows.pca import PCA
from veclearn.networks import devices
from veclearn.networks.autoencoder import (
    Aims,
    AutoencoderNetwork,
    AutoencoderObjective,
    Coder,
    Examples,
    RestoringObjective,
)
from veclearn.networks.images import likeness, start
from veclearn.networks.images.network import ImageNetwork
from veclearn.networks.images.objective import ImageObjective
from veclearn.progress import Progress
from veclearn.run import Run, State

# The weight of the squared error, as a share of PCA's, against a neighbour weight of 1, for codes
# of two numbers. Longer codes have room for both aims and are wanted more for restoring, so it
# grows with their length, by a power that was found by trial.
ERROR_WEIGHT, ERROR_GROWTH = 5.0, 0.3
LEAST_UNEXPLAINED = 1e-3  # of the variance, or rows that PCA restores would get an endless weight


@dataclass(frozen=True)
class Setup:
    examples: Examples  # without neighbours
    sample: np.ndarray  # of their trained rows
    mean: np.ndarray
    dim: int
    batch_size: int
    aims: Aims
    run: Run
    rng: np.random.Generator

    def for_images(self, network: Coder, state: State | None) -> RestoringObjective:
        """`state` is a checkpoint's.

        Rounding can change the patterns that are learned, so a resumed run and every process take
        those that were learned first.
        """
        assert isinstance(network, ImageNetwork)
        if state:
            weights = store.part("weights", state[1])
        else:
            self._learn(network.likeness)
            start.learn_axes(network, self.examples, self.rng)
            weights = self.run.team.first(devices.weights_of(network))
        devices.load_weights(network, weights)
        descriptions = start.describe_all(network, self.examples, self.run.report)
        examples = self.examples
        if self.aims.neighbour_weight and network.is_folded:
            examples = self._with_neighbours(descriptions[:, : likeness.DIM])
        aims = self._weighed(weights["axes"][:, : self.dim])
        return ImageObjective(network, examples, self.batch_size, aims, descriptions)

    def for_rows(
        self,
        network: Coder,
        shape: Sequence[int] | None,
        anchor: float,
    ) -> RestoringObjective:
        """With a `shape`, neighbours are found as for images."""
        assert isinstance(network, AutoencoderNetwork)
        linear = PCA(min(self.dim, *self.sample.shape)).fit(self.sample)
        network.start_from(linear.components_, linear.explained_variance_)
        examples = self.examples
        if self.aims.neighbour_weight and shape:
            judge = likeness.Likeness(shape, PATTERNS, matcher).to(network.project.device)
            self._learn(judge)
            examples = self._with_neighbours(start.describe_all(judge, examples, self.run.report))
        elif self.aims.neighbour_weight:
            examples = self._with_neighbours(principal_points(examples.values, self.sample))
        aims = self._weighed(linear.components_.T)
        return AutoencoderObjective(network, examples, self.batch_size, aims, anchor)

    def _weighed(self, axes: np.ndarray) -> Aims:
        """The aims, with the error weighed against what these principal axes leave."""
        explained = np.sum((self.sample @ axes) ** 2) / (np.sum(self.sample**2) or 1)
        unexplained = max(1 - float(explained), LEAST_UNEXPLAINED)
        weight = ERROR_WEIGHT * max(1, self.dim / 2) ** ERROR_GROWTH / unexplained
        return replace(self.aims, error_weight=weight)

    def _learn(self, judge: likeness.Likeness) -> None:
        self.run.report(Progress("learning patterns"))
        start.learn_likeness(judge, self.examples, self.mean, self.rng)
        weight = float(judge.position_weight())
        self.run.note(f"Where a pattern lies in an image counts for {weight:.0%}.")

    def _with_neighbours(self, points: np.ndarray) -> Examples:
        examples = self.examples
        graph = nearest_trained(points, examples.trained, examples.held_out)
        return replace(examples, neighbours=graph)
