"""What every method has: `fit`, `save` and a way back from the file."""

import inspect
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from veclearn import store
from veclearn.atomic import PathLike
from veclearn.errors import OptionError, WorkerError, require_count
from veclearn.progress import Callback, reporting
from veclearn.run import Run
from veclearn.team import Team


class Model:
    """A subclass's constructor only stores its arguments. It fills in the three private methods."""

    kind: ClassVar[str]
    _fitted = False
    settings_: dict[str, Any]
    history_: list[dict[str, float]]

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        progress: Callback | bool | None = None,
        checkpoint: PathLike | None = None,
        resume: bool = False,
        distributed: bool = False,
    ) -> Self:
        """Learn from X; `y` is ignored.

        `progress` is True for a bar, or a function that takes each `Progress`. With `checkpoint`,
        the state is saved there every two minutes and on Ctrl-C, and `resume` goes on from it.
        With `distributed`, the processes that torchrun started share the work; each gets the model.
        """
        team = self._team(distributed)
        with reporting(progress if team.rank == 0 else None) as report:
            options = {k: v for k, v in self.options().items() if k not in ("n_jobs", "device")}
            run = Run(report, {"method": self.kind, **options}, checkpoint, resume, team)
            try:
                self._fit(X, run)
                self._fitted = True
                run.finish()
            except WorkerError:
                run.save_and_say()
                raise
            finally:
                run.signals.release()
        return self

    def _team(self, distributed: bool) -> Team:
        if not distributed:
            return Team()
        if self.kind in ("glove", "kernel-pca"):
            raise OptionError(f"{self.kind} runs on one machine. Start it without torchrun.")
        from veclearn.networks.team import TorchTeam

        return TorchTeam()

    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def save(self, path: PathLike) -> None:
        """Write the model, with its preprocessing, to one safetensors file."""
        self._require_fitted()
        saved = self._to_saved()
        options = {name: _storable(value) for name, value in self.options().items()}
        saved.meta |= {"options": options, "history": self.history_}
        store.write(path, saved)

    @classmethod
    def from_saved(cls, saved: store.Saved) -> Self:
        model = cls(**saved.meta["options"])
        model._from_saved(saved)
        model.history_ = saved.meta["history"]
        model._fitted = True
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _fit(self, X: Any, run: Run) -> None:
        raise NotImplementedError

    def _to_saved(self) -> store.Saved:
        return store.Saved(self.kind, {"settings": self.settings_})

    def _from_saved(self, saved: store.Saved) -> None:
        self.settings_ = saved.meta["settings"]


def _storable(value: Any) -> Any:
    """An option as JSON can hold it. Generators, functions and other objects are left out."""
    if isinstance(value, list | tuple | np.ndarray):
        return [_storable(item) for item in value]
    return value if isinstance(value, str | int | float | np.generic) else None


def random_stream(entropy: Any, *key: int) -> np.random.Generator:
    """The generator for one part of a fit, so that a resumed fit draws what the first would."""
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=key))


def seed_of(random_state: Any) -> int | None:
    """The seed that a `random_state` stands for."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    require_count(0, 2**63 - 1, random_state=random_state)
    return int(random_state) if isinstance(random_state, Integral) else None
