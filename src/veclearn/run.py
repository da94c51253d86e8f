"""Training state saved as a fit goes, so that it can be resumed."""

import json
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from veclearn import store
from veclearn.errors import InputError, OptionError
from veclearn.paths import PathLike
from veclearn.progress import Callback, Progress
from veclearn.team import Team

SECONDS_BETWEEN = 120.0
State = tuple[dict[str, Any], dict[str, np.ndarray]]


class HeldSignals:
    """Ctrl-C and SIGTERM, kept waiting from `hold` until `release`. A second one does not wait."""

    def __init__(self) -> None:
        self.waiting: int | None = None
        self._handlers: dict[int, Any] = {}

    def hold(self) -> None:
        if not self._handlers and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._handlers[number] = signal.signal(number, self._receive)

    def _receive(self, number: int, _: object) -> None:
        repeated = self.waiting is not None
        self.waiting = number
        if repeated:
            self.release()

    def release(self) -> None:
        """Put the handlers back, and pass on a signal that is waiting."""
        handlers, waiting = self._handlers, self.waiting
        self._handlers, self.waiting = {}, None
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if waiting is not None:
            signal.raise_signal(waiting)

    def __enter__(self) -> None:
        self.hold()

    def __exit__(self, *_: object) -> None:
        self.release()


class Run:
    """One call of `fit`: where it reports, and where it keeps its state.

    A training loop calls `restore` first, and `reached` whenever its state is whole. From the
    first `reached` on, Ctrl-C and SIGTERM wait for the next one, which saves. After the last step
    they wait for the model to be finished.
    """

    def __init__(
        self,
        report: Callback,
        options: dict[str, Any] | None = None,
        checkpoint: PathLike | None = None,
        resume: bool = False,
        team: Team | None = None,
    ) -> None:
        if resume and checkpoint is None:
            raise OptionError("resume=True needs checkpoint=, the file to go on from.")
        self.team = team or Team()
        self.report, self.path, self.resume = report, checkpoint, resume
        self.identity = json.loads(json.dumps(options or {}, default=_comparable))
        self.is_seeded = self.identity.get("random_state") is not None
        self.saved_at = time.monotonic()
        self._state: Callable[[], State] | None = None
        self.signals = HeldSignals()

    def note(self, text: str) -> None:
        self.report(Progress(note=text))

    def restore(self, **facts: Any) -> State | None:
        """The state to go on from, if any. `facts` must be as they were when it was saved."""
        self.identity |= facts | {"processes": self.team.size}
        self.team.agree(self.identity)
        return self.team.first(self._read() if self.team.rank == 0 else None)

    def _read(self) -> State | None:
        if self.path is None or not self.resume:
            return None
        if not os.path.exists(self.path):
            self.note(f"There is no checkpoint at {self.path}, so training starts afresh.")
            return None
        saved = store.read(self.path)
        if saved.kind != store.CHECKPOINT:
            raise InputError(
                f"{self.path} is a {saved.kind} model, not a checkpoint. Name another file."
            )
        before = {"device": "cpu"} | saved.meta["identity"]  # older ones name no device
        if changed := [name for name in self.identity if before.get(name) != self.identity[name]]:
            name = changed[0]
            what = (
                "other input"
                if name == "input"
                else f"{name} {before.get(name)}, not {self.identity[name]}"
            )
            raise InputError(
                f"{self.path} was made with {what}. "
                "Repeat the first command, or leave out --resume to start afresh."
            )
        self.note(f"Resuming from {self.path}.")
        return saved.meta["state"], saved.arrays

    def reached(self, state: Callable[[], State], *, last: bool) -> None:
        if self.path is None:
            return
        self._state = state
        self.signals.hold()
        if last:
            return
        if self.signals.waiting:
            self.save_and_say()
            self.signals.release()
        elif time.monotonic() - self.saved_at > SECONDS_BETWEEN:
            self._save()

    def save_and_say(self) -> None:
        """Save the state that was last reached, because the fit is about to end early."""
        if self._state:
            self._save()
            self.note(
                f"Saved a checkpoint in {self.path}. To go on, repeat the command with --resume."
            )

    def _save(self) -> None:
        if self.path is not None and self._state and self.team.rank == 0:
            meta, arrays = self._state()
            store.write(
                self.path,
                store.Saved(store.CHECKPOINT, {"identity": self.identity, "state": meta}, arrays),
            )
        self.saved_at = time.monotonic()

    def finish(self) -> None:
        """A waiting signal may cost the caller the finished model, so its last state is saved."""
        if self.signals.waiting:
            self._save()


def _comparable(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else type(value).__name__
