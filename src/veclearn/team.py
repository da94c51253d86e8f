"""The processes that share a fit."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np

from veclearn.errors import InputError

T = TypeVar("T")


class Team:
    """The processes that share a fit. This one is a single process; see `networks.team`."""

    rank, size = 0, 1

    def gather(self, value: T) -> list[T]:
        """Every process's value, by rank."""
        return [value]

    def first(self, value: T) -> T:
        """Rank 0's value."""
        return value

    def add_up(self, array: np.ndarray) -> None:
        """Replace an array by its sum over the processes."""

    def agree(self, facts: Any) -> None:
        if any(theirs != facts for theirs in self.gather(facts)):
            raise InputError(
                "The workers' inputs or options differ. Give each the same files and command."
            )

    def averaging(self, module: Any) -> Any:
        """A module whose gradients are averaged over the processes."""
        return module

    def guard(self) -> AbstractContextManager[None]:
        """Turns the loss of a process into a `WorkerError`."""
        return nullcontext()
