"""The one training loop."""

import math
import time
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from veclearn import store
from veclearn.errors import require_finite_loss
from veclearn.networks.devices import has_bfloat16, load_weights, weights_of
from veclearn.networks.optimiser import Optimiser
from veclearn.progress import Progress
from veclearn.run import Run, State

WARM_UP = 40  # steps


class Objective(nn.Module):
    """A network with its data. Calling it with a generator gives a batch's loss."""

    network: nn.Module

    def held_out(self) -> dict[str, float]:
        """Scores on data that is not trained on. "held_out_loss" decides when to stop."""
        return {}

    def snapshot(self) -> np.ndarray | None:
        """Something to keep from each epoch."""
        return None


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
        self.objective, self.plan, self.run = objective, plan, run
        self.device = next(objective.parameters()).device
        self.optimiser = Optimiser(objective.network, plan.weight_decay)
        self.record = Record(plan.steps, run.team.first(plan.seed))
        self.snapshots: list[np.ndarray] = []
        self.best: dict[str, np.ndarray] = {}
        self._loss_sum = torch.zeros((), dtype=torch.float32, device=self.device)

    def _state(self) -> State:
        arrays = store.prefixed("weights", weights_of(self.objective.network))
        arrays |= store.prefixed("optimiser", self.optimiser.state()) | store.prefixed(
            "best", self.best
        )
        self.record.loss_sum = self._loss_sum.item()
        return asdict(self.record), arrays | (
            {"snapshots": np.stack(self.snapshots)} if self.snapshots else {}
        )

    def _restore(self, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.record, self.best = Record(**meta), store.part("best", arrays)
        self.snapshots = list(arrays.get("snapshots", []))
        self._loss_sum += self.record.loss_sum
        load_weights(self.objective.network, store.part("weights", arrays))
        self.optimiser.load_state(store.part("optimiser", arrays))

    def _share_done(self) -> float:
        record = self.record
        most = self.plan.most_steps or math.inf
        if record.steps is None and (
            record.seconds >= 0.49 * 60 * (self.plan.minutes or 0) or 2 * record.step >= most
        ):
            record.steps = 2 * record.step
        return (
            record.step / record.steps
            if record.steps
            else max(record.seconds / (60 * (self.plan.minutes or 1)), record.step / most)
        )

    def _rate(self) -> float:
        step, steps = self.record.step, self.record.steps
        falling = 2 * (steps - step) / steps if steps else 1
        return self.plan.learning_rate * min(1, (step + 1) / WARM_UP, falling)

    def _mean_loss(self) -> float:
        history = self.record.history
        loss = self._loss_sum.item() / max(
            self.record.step - (history[-1]["step"] if history else 0), 1
        )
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
            if (snapshot := self.objective.snapshot()) is not None:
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
        if state:
            self._restore(*state)
        record, plan, team = self.record, self.plan, self.run.team
        shared = team.averaging(self.objective)
        half = plan.bfloat16 and has_bfloat16(self.device)
        began = time.monotonic() - record.seconds
        shown = 0.0
        stopped = False
        loss = None
        self.objective.train()
        while not stopped and (record.steps is None or record.step < record.steps):
            rng = np.random.default_rng([record.seed, record.step, team.rank])
            with team.guard():
                with torch.autocast(self.device.type, torch.bfloat16, enabled=half):
                    batch_loss = shared(rng)
                batch_loss.backward()
            seconds = time.monotonic() - began
            # All must agree on the schedule.
            seconds = seconds if record.steps else team.first(seconds)
            self.optimiser.step(self._rate())
            self._loss_sum += batch_loss.detach()  # left on the device, so a GPU is not waited for
            record.step, record.seconds = record.step + 1, seconds
            done = self._share_done()
            if done * plan.epochs >= len(record.history) + 1 - 1e-9 or done == 1:
                stopped, loss = self._end_epoch(), record.history[-1]["loss"]
            elif record.seconds > shown + 0.2:
                loss, shown = self._mean_loss(), record.seconds
            total = record.step if stopped else record.steps or record.step / max(done, 1e-9)
            self.run.report(Progress("training", record.step, total, "steps", loss))
            if stopped:
                record.steps = record.step
            self.run.reached(self._state, last=record.step == record.steps)
        if self.best:
            load_weights(self.objective.network, self.best)
        self.objective.eval()
        require_finite_loss(
            float(sum(p.detach().sum() for p in self.objective.parameters())), plan.learning_rate
        )
        return record
