"""What every method has: `fit`, `save` and a way back from the file."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from veclearn import store
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Reads, Source
from veclearn.errors import InputError, OptionError, WorkerError, require_count
from veclearn.models.saved_options import options_from_meta, options_to_meta
from veclearn.neighbours import Metric
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.progress import Shown, reporting
from veclearn.run import Run
from veclearn.team import Team


class Model:
    """An `Embedder` that learns. A subclass is a dataclass of its options."""

    kind: ClassVar[str]  # its name in `METHODS`
    reads: Reads
    metric: Metric = "euclidean"
    resumable: ClassVar[bool] = False  # whether it trains in steps, between which it can stop
    distributable: ClassVar[bool] = False

    settings_: dict[str, Any]  # a report for the user, which no code reads back
    history_: list[dict[str, float]]
    _fitted = False

    def __init_subclass__(cls, **options: Any) -> None:
        """`help` on an estimator also explains the options that it inherits."""
        super().__init_subclass__(**options)
        parent = cls.__bases__[0]
        if hasattr(parent, "__dataclass_fields__"):
            inherited = inspect.cleandoc(parent.__doc__ or "").partition("\n\n")[2]
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{inherited}"

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        progress: Shown = None,
        checkpoint: PathLike | None = None,
        resume: bool = False,
        distributed: bool = False,
    ) -> Self:
        """Learn from X. Only a denoiser uses `y`.

        `progress` is True for a bar, or a function that takes each `Progress`. With `checkpoint`,
        the state is saved there every two minutes and on Ctrl-C, and `resume` goes on from it.
        With `distributed`, the processes that torchrun started share the work; each gets the model.
        """
        self._check_options()
        if resume and not self.resumable:
            raise OptionError(
                f"{self.kind} is solved in a few passes, and has no checkpoint. Leave out --resume."
            )
        team = self._team(distributed)
        if checkpoint is not None and team.rank == 0:
            Outputs([X, y]).checkpoint(checkpoint)
        with reporting(progress if team.rank == 0 else None) as report:
            options = {k: v for k, v in self.options().items() if k not in ("n_jobs", "device")}
            run = Run(report, {"method": self.kind, **options}, checkpoint, resume, team)
            try:
                self._fit(X, y, run)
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
        if not self.distributable:
            raise OptionError(f"{self.kind} runs on one machine. Start it without torchrun.")
        from veclearn.networks.team import TorchTeam

        return TorchTeam()

    def _check_options(self) -> None:
        """Refuse what cannot work, before any input is read."""

    def _fit(self, X: Any, y: Any, run: Run) -> None:
        raise NotImplementedError

    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    @property
    def noun(self) -> str:
        return f"{'an' if self.kind[0] in 'aeiou' else 'a'} {self.kind} model"

    def open(self, data: Any, reading: Reading) -> Source:
        raise NotImplementedError

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        raise NotImplementedError

    def roles(self) -> ColumnRoles:
        return ColumnRoles()

    def _require_input(self, data: Any) -> None:
        self._require_fitted()
        if data is None:
            raise InputError(
                f"This is {self.noun}, which holds no items of its own. "
                "Name the INPUT whose rows or images you want; `similar` takes it with --in."
            )

    def _codes(self, source: Source) -> np.ndarray:
        """Always an array, whereas scikit-learn can have `transform` return a frame."""
        return np.concatenate([chunk.values for chunk in self.code_chunks(source)])

    def facts(self) -> dict[str, Any]:
        self._require_fitted()
        facts: dict[str, Any] = {"kind": self.kind}
        for name, value in self.settings_.items():
            facts |= value if isinstance(value, dict) else {name: value}
        for entry in self.history_[-1:]:
            facts |= {f"last_{name}": value for name, value in entry.items() if "loss" in name}
        return facts

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model, with its preprocessing, to one safetensors file.

        It replaces an earlier model, and any other file only with `overwrite`.
        """
        self._require_fitted()
        Outputs(overwrite=overwrite).model(path)
        store.write(path, self.to_saved())

    def to_saved(self) -> store.Saved:
        self._require_fitted()
        saved = self._to_saved()
        saved.meta["options"] = options_to_meta(self.options())
        saved.meta |= {"settings": self.settings_, "history": self.history_}
        return saved

    @classmethod
    def from_saved(cls, saved: store.Saved) -> Self:
        parameters = inspect.signature(cls).parameters
        model = cls(**options_from_meta(saved.meta["options"], parameters))
        model.settings_, model.history_ = dict(saved.meta["settings"]), list(saved.meta["history"])
        model._from_saved(saved)
        model._fitted = True
        return model

    def _to_saved(self) -> store.Saved:
        """Everything that the codes depend on, under names that must then never change."""
        raise NotImplementedError

    def _from_saved(self, saved: store.Saved) -> None:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted

    def _require_fitted(self) -> None:
        if not self._fitted:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")


def random_stream(entropy: Any, *key: int) -> np.random.Generator:
    """The generator for one part of a fit, so that a resumed fit draws what the first would."""
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=key))


def seed_of(random_state: Any) -> int | None:
    """The seed that a `random_state` stands for."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    require_count(0, 2**63 - 1, random_state=random_state)
    return int(random_state) if isinstance(random_state, Integral) else None
