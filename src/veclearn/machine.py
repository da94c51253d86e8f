"""This machine's cores, memory and disk, and how jobs share them."""

import itertools
import math
import os
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeVar

from veclearn.errors import OptionError, VeclearnError, option

T = TypeVar("T")
R = TypeVar("R")
MAX_THREADS = 1024
_PROCESS = Path("/proc/self")


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: None or -1 is every core that the container allows."""
    n_jobs = -1 if n_jobs is None else n_jobs
    if not isinstance(n_jobs, Integral) or not 0 < abs(n_jobs) <= MAX_THREADS:
        raise OptionError(
            f"{option('n_jobs')} must be from 1 to {MAX_THREADS}, or -1 for every core, "
            f"not {n_jobs!r}."
        )
    if n_jobs > 0:
        return int(n_jobs)
    sharing = int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # torchrun's processes on this machine
    cores = min([_usable_cores(), *_core_quotas()])
    return max(1, cores // sharing + 1 + n_jobs)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # which `taskset` and Slurm narrow
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _own_cgroups(controller: str) -> list[Path]:
    """The folders of this process's cgroup and of those above it, whose limits all hold."""
    try:
        memberships = (_PROCESS / "cgroup").read_text("utf-8", "replace").splitlines()
        mounts = (_PROCESS / "mountinfo").read_text("utf-8", "replace").splitlines()
    except OSError:  # not Linux
        return []
    own = {}
    for line in memberships:
        _, controllers, path = line.split(":", 2)
        if not controllers:
            own["cgroup2"] = Path(path)
        elif controller in controllers.split(","):
            own["cgroup"] = Path(path)
    folders = []
    for line in mounts:
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind not in own or (kind == "cgroup" and controller not in options.split(",")):
            continue
        # A container has only its own part of the hierarchy mounted.
        inside = own[kind].relative_to(root) if own[kind].is_relative_to(root) else Path()
        folders += [Path(mount_point, level) for level in (inside, *inside.parents)]
    return folders


def _numbers_in(folder: Path, *names: str) -> list[int]:
    """The numbers in those of the files that exist. "max" and -1, for no limit, are left out."""
    fields = []
    for name in names:
        with suppress(OSError):
            fields += (folder / name).read_text("ascii").split()
    return [int(field) for field in fields if field.isdecimal()]


def _core_quotas() -> Iterator[int]:
    for folder in _own_cgroups("cpu"):
        match _numbers_in(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield math.ceil(quota / period)


def memory_limit() -> int:
    """Bytes of memory that this process may use: the machine's, its container's or its job's."""
    import psutil

    limits = [int(psutil.virtual_memory().total)]
    for folder in _own_cgroups("memory"):
        limits += _numbers_in(folder, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def require_memory(size: float, job: str, remedy: str) -> None:
    if size > 2**27 and size > (limit := memory_limit()):
        raise OptionError(
            f"{job} needs {size / 1e9:,.1f} GB of memory, and there are {limit / 1e9:,.1f} GB. "
            + remedy
        )


class GpuMemoryError(VeclearnError, MemoryError):
    """A GPU has run out of memory."""


def is_out_of_gpu_memory(error: RuntimeError) -> bool:
    """By its words: the driver and cuBLAS raise no OutOfMemoryError."""
    return any(sign in repr(error) for sign in ("OutOfMemory", "out of memory", "_ALLOC_FAILED"))


@contextmanager
def within_gpu_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_gpu_memory(error):
            raise
        raise GpuMemoryError(
            "The GPU is out of memory. Close other programs that use it, fit a smaller network or "
            f"batch, or set {option('device')} to cpu."
        ) from error


def require_scratch(size: float, job: str) -> None:
    import shutil

    folder = tempfile.gettempdir()
    if size > (free := shutil.disk_usage(folder).free):
        raise OptionError(
            f"{job} needs about {size / 1e9:,.1f} GB in {folder}, which has {free / 1e9:,.1f} GB "
            "free. Set TMPDIR to a folder on a larger disk."
        )


class Threads:
    """A thread pool that keeps results in order and does not hold up Ctrl-C."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count)

    def map(
        self, work: Callable[[T], R], items: Iterable[T], lead: int | None = None
    ) -> Iterator[R]:
        """Results in order. `lead` later items are in flight, by default one for each thread."""
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(self._pool.submit(work, item))
            if len(running) > (lead or self.count):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def each(self, work: Callable[[int], R], count: int) -> list[R]:
        """Run `work(0)` to `work(count - 1)` side by side, the first on the calling thread."""
        others = [self._pool.submit(work, i) for i in range(1, count)]
        return [work(0), *(other.result() for other in others)]

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._pool.shutdown(wait=error is None, cancel_futures=True)


def library_threads(count: int | None, kind: str | None = None) -> AbstractContextManager[Any]:
    """Limit the threads of the "blas" or "openmp" libraries that are loaded, or of both.

    None holds each to the fewest that any has, so that a newcomer keeps to a limit in force.
    There are never more than cores, as they spin while they wait, and would take turns doing so.
    """
    pools = _thread_pools(len(sys.modules))
    pools = pools.select(user_api=kind) if kind else pools
    count = count or min((pool["num_threads"] for pool in pools.info()), default=1)
    return pools.limit(limits=min(count, _usable_cores()))


@lru_cache(1)
def _thread_pools(n_modules: int) -> Any:
    """Finding them takes as long as a small fit, and only an import brings more."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def side_by_side(
    work: Callable[[T], R], chunks: Iterable[T], n_threads: int, most: int = MAX_THREADS
) -> Iterator[Iterator[R]]:
    """Results in order, of work with matrix products, on at `most` so many chunks at once.

    BLAS gives its threads up meanwhile, since it would share out only the products.
    """
    chunks, count = iter(chunks), min(n_threads, most)
    first = list(itertools.islice(chunks, 2))
    chunks = itertools.chain(first, chunks)
    if count < 2 or len(first) < 2:
        yield map(work, chunks)
        return
    with library_threads(n_threads // count, "blas"), Threads(count) as threads:
        yield threads.map(work, chunks)


def ahead(items: Iterator[T], lead: int = 1) -> Iterator[T]:
    """The items, made on another thread up to `lead` places before the one that is in use."""
    with Threads(1) as thread:
        for one in thread.map(lambda _: list(itertools.islice(items, 1)), itertools.count(), lead):
            if not one:
                return
            yield one[0]
