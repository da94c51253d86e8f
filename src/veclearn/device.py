"""The device that a command was told to run networks on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# It holds for every model whose own `device` is "auto".
chosen_device = ContextVar("chosen_device", default="auto")


@contextmanager
def using_device(name: str) -> Iterator[None]:
    token = chosen_device.set(name)
    try:
        yield
    finally:
        chosen_device.reset(token)
