"""Drawing the coming steps' batches on other cores, while a GPU trains.

PyTorch's DataLoader is not used: its workers die of the Ctrl-C that should lead to a checkpoint,
and its batches need more of /dev/shm than a container has by default.
"""

import gc
import itertools
import mmap
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection

import numpy as np

from veclearn.errors import WorkerError
from veclearn.machine import Threads
from veclearn.networks.objective import Batch

Draw = Callable[[int], Batch]  # a step's batch
MOST_THREADS = 2  # more would only wait for the GIL
MOST_PROCESSES = 12


@contextmanager
def drawn_ahead(draw: Draw, first: int, cores: int, is_slow: bool) -> Iterator[Iterator[Batch]]:
    """The batches from step `first` on. Each is valid until the next is asked for."""
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    if is_slow and can_fork and cores > 1:
        with ExitStack() as stack:
            example = draw(first)
            count = min(cores, MOST_PROCESSES)
            workers = [stack.enter_context(_Worker(draw, example)) for _ in range(count)]
            yield _in_turn(workers, first)
    else:
        with Threads(min(cores, MOST_THREADS)) as threads:
            yield threads.map(draw, itertools.count(first))


def _in_turn(workers: list["_Worker"], first: int) -> Iterator[Batch]:
    steps = itertools.count(first)
    try:
        for worker in workers:
            worker.pipe.send(next(steps))
        for worker in itertools.cycle(workers):
            worker.pipe.recv()
            yield worker.batch
            worker.pipe.send(next(steps))
    except (EOFError, ConnectionError) as error:
        raise WorkerError(
            "A process that prepares batches has ended, perhaps for lack of memory. "
            "Start the same command again with --resume and fewer --threads."
        ) from error


class _Worker:
    """A forked process, which shares the data. It is sent a step, fills `batch`, and answers."""

    def __init__(self, draw: Draw, example: Batch) -> None:
        self.batch = {name: _shared_like(values) for name, values in example.items()}
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=self._serve, args=(draw, theirs), daemon=True)
        # Python warns of forking beside threads, but NumPy needs none of the locks that they hold.
        with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.process.start()

    def _serve(self, draw: Draw, pipe: Connection) -> None:
        gc.freeze()  # collecting the parent's CUDA tensors here would crash
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # the parent needs batches until it has saved
        self.pipe.close()  # so that the pipe ends if the parent is killed
        with suppress(EOFError, ConnectionError):
            while True:
                for name, values in draw(pipe.recv()).items():
                    self.batch[name][...] = values
                pipe.send(None)

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _shared_like(values: np.ndarray) -> np.ndarray:
    return np.frombuffer(mmap.mmap(-1, values.nbytes), values.dtype).reshape(values.shape)
