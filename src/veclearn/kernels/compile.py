"""How kernels are compiled and cached."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import caching, event
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so Numba's reference counting (`_nrt`) is off: its atomic operations on
# arrays that every thread shares would cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


class _Loader:
    """Numba's context, as a cached kernel needs it.

    Its `refresh` imports all that the compiler might use, SciPy too, which takes longer than all
    the rest of a command's start. Compiling calls the real one.
    """

    def __init__(self, context: Any) -> None:
        self._context = context

    def refresh(self) -> None:
        rtsys.initialize(self._context)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


class _Cache(caching.FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return super().load_overload(sig, _Loader(target_context))


def kernel(function: F) -> F:
    """A function that Python calls. It is compiled on first use, and cached on disk."""
    dispatcher = njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install folder nor the user's cache is writable
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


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
