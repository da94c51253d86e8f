"""The processes that share a job."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import numpy as np

from veclearn.errors import InputError, VeclearnError, WorkerError

T = TypeVar("T")
MOST_AHEAD = 4  # values by which a process may lead the slowest, which evens out their lengths


def is_one_of_several() -> bool:
    """Whether torchrun started this process, with others."""
    return int(os.environ.get("WORLD_SIZE", 1)) > 1 and "MASTER_ADDR" in os.environ


def differing_inputs() -> InputError:
    return InputError(
        "The workers' inputs or options differ. Give each the same files and command."
    )


class Team:
    """The processes that share a job. This one is a single process; see `networks.team`.

    All of them must make the same calls in the same order, and each from one thread at a time.
    """

    rank, size = 0, 1

    def gather(self, value: T) -> list[T]:
        """Every process's value, by rank."""
        return [value]

    def first(self, value: T) -> T:
        """Rank 0's value."""
        return value

    def add_up(self, array: np.ndarray) -> None:
        """Replace an array by its sum over the processes."""

    def keep_largest(self, array: np.ndarray) -> None:
        """Replace each number of an array by the largest that any process has in its place."""

    def agree(self, facts: Any) -> None:
        if any(theirs != facts for theirs in self.gather(facts)):
            raise differing_inputs()

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """A mistake that only one process meets, as in its share of the input, is raised in all."""
        own = None
        try:
            yield
        except WorkerError:
            raise
        except VeclearnError as error:
            own = error
        for met in self.gather(own):
            if met is not None:
                raise met

    def gather_each(self, values: Iterable[T]) -> Iterator[list[T]]:
        """The next value of every process that has one left, sent while later ones are made.

        It fails together, and no other call may come before its end.
        """
        if self.size == 1:
            yield from ([value] for value in values)
            return
        errors: list[VeclearnError] = []

        def post(own: T | VeclearnError | None) -> list[Any]:
            found = [] if errors else [value for value in self.gather(own) if value is not None]
            errors.extend(value for value in found if isinstance(value, VeclearnError))
            if errors:
                raise errors[0]
            return found

        thread = ThreadPoolExecutor(1)
        posted: deque[Future[list[T]]] = deque()
        try:
            for own in _ending_in_error(values):
                posted.append(thread.submit(post, own))
                while posted and (posted[0].done() or len(posted) > MOST_AHEAD):
                    yield posted.popleft().result()
            while posted:
                yield posted.popleft().result()
            while found := post(None):
                yield found
        finally:
            thread.shutdown(wait=False, cancel_futures=True)

    def averaging(self, module: Any) -> Any:
        """A module whose gradients are averaged over the processes."""
        return module

    def guard(self) -> AbstractContextManager[None]:
        """Turns the loss of a process into a `WorkerError`."""
        return nullcontext()


ALONE = Team()


def _ending_in_error(values: Iterable[T]) -> Iterator[T | VeclearnError]:
    try:
        yield from values
    except VeclearnError as error:
        yield error
