"""The one training loop."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from veclearn import store
from veclearn.errors import require_finite_loss
from veclearn.machine import within_gpu_memory
from veclearn.networks.devices import (
    deterministic_convolutions,
    has_bfloat16,
    load_weights,
    weights_of,
)
from veclearn.networks.objective import Objective
from veclearn.networks.optimiser import Optimiser
from veclearn.networks.steps import Steps
from veclearn.progress import Progress
from veclearn.run import Run, State

WARM_UP = 40  # steps
HALF_TIME = 0.49  # of a timed run; a little under half, so that the second half fits too
LOSS_SECONDS = 0.2  # between readings of the loss, each of which waits for a GPU


@dataclass(frozen=True)
class Plan:
    """The rate holds for the first half of the steps, then falls to zero.

    With `minutes` instead of `steps`, the first half ends when half the time has gone. The schedule
    is then the one that the same number of `steps` gives, so the run can be repeated.
    """

    learning_rate: float
    steps: int | None = None
    minutes: float | None = None
    most_steps: int | None = None  # of a timed run
    epochs: int = 20  # equal stretches, each ending in an entry of the history
    weight_decay: float = 0.0
    patience: int | None = None  # epochs without a better held-out loss; the best weights are kept
    bfloat16: bool = True
    seed: int = 0


@dataclass
class Record:
    """How far training has come."""

    steps: int | None
    seed: int
    step: int = 0
    seconds: float = 0.0
    loss_sum: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)


class Training:
    def __init__(self, objective: Objective, plan: Plan, run: Run) -> None:
        self.objective = objective
        self.plan = plan
        self.run = run
        self.device = next(objective.parameters()).device
        self.optimiser = Optimiser(objective.network, plan.weight_decay)
        self.record = Record(plan.steps, run.team.first(plan.seed))
        self.snapshots: list[np.ndarray] = []
        self.best: dict[str, np.ndarray] = {}
        self._loss_sum = torch.zeros((), dtype=torch.float32, device=self.device)

    def _state(self) -> State:
        arrays = store.prefixed("weights", weights_of(self.objective.network))
        arrays |= store.prefixed("optimiser", self.optimiser.state())
        arrays |= store.prefixed("best", self.best)
        if self.snapshots:
            arrays["snapshots"] = np.stack(self.snapshots)
        self.record.loss_sum = self._loss_sum.item()
        return asdict(self.record), arrays

    def _restore(self, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.record = Record(**meta)
        self.best = store.part("best", arrays)
        self.snapshots = list(arrays.get("snapshots", []))
        self._loss_sum += self.record.loss_sum
        load_weights(self.objective.network, store.part("weights", arrays))
        self.optimiser.load_state(store.part("optimiser", arrays))

    def _share_done(self) -> float:
        """How far the run has come. Halfway through a timed run, this fixes its steps."""
        record, plan = self.record, self.plan
        most_steps = plan.most_steps or math.inf
        if record.steps is None:
            half_time = HALF_TIME * 60 * (plan.minutes or 0)
            if record.seconds >= half_time or 2 * record.step >= most_steps:
                record.steps = 2 * record.step
        if record.steps:
            return record.step / record.steps
        by_time = record.seconds / (60 * (plan.minutes or 1))
        return max(by_time, record.step / most_steps)

    def _rate(self) -> float:
        step, steps = self.record.step, self.record.steps
        falling = 2 * (steps - step) / steps if steps else 1
        return self.plan.learning_rate * min(1, (step + 1) / WARM_UP, falling)

    def _mean_loss(self) -> float:
        history = self.record.history
        epoch_start = history[-1]["step"] if history else 0
        loss = self._loss_sum.item() / max(self.record.step - epoch_start, 1)
        require_finite_loss(loss, self.plan.learning_rate)
        return loss

    def _end_epoch(self) -> bool:
        """Returns whether to stop early."""
        history = self.record.history
        entry = {"epoch": len(history) + 1, "step": self.record.step, "loss": self._mean_loss()}
        self._loss_sum.zero_()
        self.objective.eval()
        with torch.no_grad():
            history.append(self.run.team.first(entry | self.objective.held_out()))
            snapshot = self.objective.snapshot()
            if snapshot is not None:
                self.snapshots.append(snapshot)
        self.objective.train()
        if self.plan.patience is None or "held_out_loss" not in history[-1]:
            return False
        best = int(np.argmin([np.nan_to_num(e["held_out_loss"], nan=math.inf) for e in history]))
        if best == len(history) - 1:
            self.best = weights_of(self.objective.network)
        return len(history) - 1 - best >= self.plan.patience

    def __call__(self, state: State | None) -> Record:
        """Train from the start, or from a checkpoint's state."""
        repeatable = deterministic_convolutions() if self.run.is_seeded else nullcontext()
        with within_gpu_memory(), repeatable:
            return self._train(state)

    def _train(self, state: State | None) -> Record:
        if state:
            self._restore(*state)
        record, plan = self.record, self.plan
        in_bfloat16 = plan.bfloat16 and has_bfloat16(self.device)
        steps = Steps(
            self.objective, self.optimiser, self._loss_sum, self.run.team, record.seed, in_bfloat16
        )
        self.objective.train()
        with steps.starting_at(record.step) as take_step:
            self._loop(take_step)
        if self.best:
            load_weights(self.objective.network, self.best)
        self.objective.eval()
        # No loss has been computed since the last step, which may have ruined the weights.
        weight_sum = sum(p.detach().sum() for p in self.objective.parameters())
        require_finite_loss(float(weight_sum), plan.learning_rate)
        return record

    def _loop(self, take_step: Callable[[float], None]) -> None:
        record, plan = self.record, self.plan
        began = time.monotonic() - record.seconds
        loss_read_at = 0.0
        stopped = False
        loss = None
        while not stopped and (record.steps is None or record.step < record.steps):
            seconds = time.monotonic() - began
            if not record.steps:  # the clock sets the schedule, so all must read the same one
                seconds = self.run.team.first(seconds)
            take_step(self._rate())
            record.step += 1
            record.seconds = seconds
            done = self._share_done()
            if done * plan.epochs >= len(record.history) + 1 - 1e-9 or done == 1:
                stopped = self._end_epoch()
                loss = record.history[-1]["loss"]
            elif record.seconds > loss_read_at + LOSS_SECONDS:
                loss = self._mean_loss()
                loss_read_at = record.seconds
            if stopped:
                record.steps = record.step
            total = record.steps or record.step / max(done, 1e-9)
            self.run.report(Progress("training", record.step, total, "steps", loss))
            self.run.reached(self._state, last=record.step == record.steps)
