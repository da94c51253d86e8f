"""What the models with a network share."""

from typing import Any, Self

import numpy as np

from veclearn import store
from veclearn.models.base import Model


def plan_seed(seed: int | None) -> int:
    """A seed for a network's training, which is drawn afresh for None."""
    return int(np.random.default_rng(seed).integers(2**31))


class Networked(Model):
    """Keeps weights as arrays, and builds the module from `settings_["network"]` on first use."""

    device: str
    weights_: dict[str, np.ndarray]

    def fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        import veclearn.networks  # noqa: F401 - without PyTorch it fails, before any input is read

        return super().fit(X, y, **options)

    fit.__doc__ = Model.fit.__doc__

    def _keep(self, network: Any) -> None:
        from veclearn.networks.devices import weights_of

        self.weights_, self._cache = weights_of(network), {"network": network}

    def _built(self, kind: Any) -> Any:
        from veclearn.networks import devices

        if not getattr(self, "_cache", None):
            self._require_fitted()
            network = devices.built(lambda: kind(**self.settings_["network"]), 0)
            devices.load_weights(network, self.weights_)
            self._cache["network"] = network.to(devices.pick_device(self.device)).eval()
        return self._cache["network"]

    def __getstate__(self) -> dict[str, Any]:
        """The module is not pickled, as it may be on a GPU."""
        return {name: {} if name == "_cache" else value for name, value in vars(self).items()}

    def _to_saved(self) -> store.Saved:
        saved = super()._to_saved()
        saved.arrays |= store.prefixed("weights", self.weights_)
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self.weights_ = store.part("weights", saved.arrays)
        self._cache = {}
        self.device = "auto"
