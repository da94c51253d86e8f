"""How kernels are compiled and cached."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so Numba's reference counting (`_nrt`) is off: its atomic operations on
# arrays that every thread shares would cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: F) -> F:
    """A function that Python calls. It is compiled on first use, and cached on disk."""
    try:
        return cast(F, njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install folder nor the user's cache folder is writable
        return cast(F, njit(no_cfunc_wrapper=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """A function that only kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, njit(**options, **_OPTIONS)(function))


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self.announce = announce
        self.announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            self.announce()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announcing(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if the block has to compile anything."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
