"""Two ways to take a training step: operation by operation, or as one CUDA graph."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from veclearn.networks.devices import pinned
from veclearn.networks.graphs import Replayer
from veclearn.networks.objective import Batch, Objective, StaticObjective, StepGenerator
from veclearn.networks.optimiser import Optimiser
from veclearn.networks.prefetch import drawn_ahead
from veclearn.team import Team

WARM_UPS = 2
MOST_QUEUED = 8  # steps that a card may lag behind, so that the clock and Ctrl-C stay true


class Steps:
    def __init__(
        self,
        objective: Objective,
        optimiser: Optimiser,
        loss_sum: Tensor,
        team: Team,
        seed: int,
        in_bfloat16: bool,
    ) -> None:
        self.objective = objective
        self.optimiser = optimiser
        self.loss_sum = loss_sum  # left on the device, so a GPU is not waited for
        self.device = loss_sum.device
        self.team = team
        self.seed = seed
        self.in_bfloat16 = in_bfloat16

    def _generator(self, step: int) -> StepGenerator:
        return StepGenerator(self.seed, step, self.team.rank)

    @contextmanager
    def starting_at(self, first: int) -> Iterator[Callable[[float], None]]:
        """A function that takes the next step, at a learning rate."""
        objective = self.objective
        alone_on_cuda = self.device.type == "cuda" and self.team.size == 1
        if alone_on_cuda and isinstance(objective, StaticObjective):

            def draw(step: int) -> Batch:
                return objective.draw(self._generator(step))

            cores = torch.get_num_threads()
            with drawn_ahead(draw, first, cores, objective.draws_slowly) as batches:
                yield self._replaying(objective, batches)
        else:
            shared = self.team.averaging(objective)
            generators = map(self._generator, itertools.count(first))
            yield lambda rate: self._take(lambda: shared(next(generators)), rate)

    def _take(self, loss_of_batch: Callable[[], Tensor], rate: float | Tensor) -> None:
        with self.team.guard():
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16):
                loss = loss_of_batch()
            loss.backward()
        self.optimiser.step(rate)
        self.loss_sum += loss.detach()

    def _replaying(
        self, objective: StaticObjective, batches: Iterator[Batch]
    ) -> Callable[[float], None]:
        # A graph reads its inputs from the same memory every time.
        inputs: dict[str, Tensor] = {}
        rate_input = torch.zeros((), dtype=torch.float32, device=self.device)
        replay = Replayer(self.device, WARM_UPS)
        queued: deque[torch.cuda.Event] = deque()

        def step(rate: float) -> None:
            for name, values in next(batches).items():
                staged = pinned(values)
                if name not in inputs:
                    inputs[name] = torch.empty_like(staged, device=self.device)
                inputs[name].copy_(staged, non_blocking=True)
            rate_input.fill_(rate)
            replay(lambda: self._take(lambda: objective.loss(inputs), rate_input))
            queued.append(torch.cuda.current_stream(self.device).record_event())
            if len(queued) > MOST_QUEUED:
                queued.popleft().synchronize()

        return step
