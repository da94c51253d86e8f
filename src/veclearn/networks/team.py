"""The processes that torchrun started, over torch.distributed."""

import atexit
import gc
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np
import torch

# Its functions take the group that exists at their import as a default argument. If PyTorch were
# left to import it later, as its optimisers do, they would hold on to ours after `_leave`.
import torch.distributed.nn
from torch import distributed, nn

from veclearn.errors import OptionError, WorkerError, option
from veclearn.networks.devices import has_cuda
from veclearn.team import Team

T = TypeVar("T")


def _leave() -> None:
    """Free the group, which waits for Gloo's threads to end.

    They need the GIL to let go of a tensor, and abort the process if Python is shutting down.
    """
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _free_wrappers() -> None:
    """A DistributedDataParallel holds the group too, and cycles of PyTorch's frames hold that."""
    gc.unfreeze()
    gc.collect()


def _backend() -> str:
    """Gloo carries arrays and objects, and NCCL, which needs a card for each process, gradients."""
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if distributed.is_nccl_available() and has_cuda() and processes <= torch.cuda.device_count():
        return "cpu:gloo,cuda:nccl"
    return "gloo"


class TorchTeam(Team):
    def __init__(self) -> None:
        if not distributed.is_initialized():
            if "WORLD_SIZE" not in os.environ:
                raise OptionError(
                    "distributed=True needs several processes. Start the program with torchrun."
                )
            if torch.cuda.is_available():
                with suppress(RuntimeError):  # a card that cannot be used is passed over below
                    local_rank = int(os.environ.get("LOCAL_RANK", 0))
                    torch.cuda.set_device(local_rank % torch.cuda.device_count())
            with self.guard():
                distributed.init_process_group(_backend())
            atexit.register(_leave)
        self.rank = distributed.get_rank()
        self.size = distributed.get_world_size()

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            names_backend = any(name in str(error).lower() for name in ("gloo", "nccl"))
            if not names_backend and not isinstance(error, distributed.DistError):
                raise
            raise WorkerError(
                "Lost touch with another worker. Start the same command again, "
                "with --resume if it is a fit."
            ) from error

    def gather(self, value: T) -> list[T]:
        values: list[Any] = [None] * self.size
        with self.guard():
            distributed.all_gather_object(values, value)
        return values

    def add_up(self, array: np.ndarray) -> None:
        with self.guard():
            distributed.all_reduce(torch.from_numpy(array))

    def keep_largest(self, array: np.ndarray) -> None:
        with self.guard():
            distributed.all_reduce(torch.from_numpy(array), distributed.ReduceOp.MAX)

    def first(self, value: T) -> T:
        values = [value if self.rank == 0 else None]
        with self.guard():
            distributed.broadcast_object_list(values, src=0)
        return values[0]  # type: ignore[return-value]

    def averaging(self, module: nn.Module) -> nn.Module:
        if next(module.parameters()).device.type == "mps":
            raise OptionError(
                f"Processes cannot share a fit on mps. Set {option('device')} to cpu."
            )
        atexit.unregister(_free_wrappers)  # once will do for all the fits
        atexit.register(_free_wrappers)  # which runs before `_leave`
        # Newer PyTorch asks for another name of this option, which older ones lack.
        with self.guard(), warnings.catch_warnings(action="ignore", category=FutureWarning):
            return nn.parallel.DistributedDataParallel(module, broadcast_buffers=False)
