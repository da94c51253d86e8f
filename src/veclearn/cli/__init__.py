"""Arguments in, text out."""

import gc
import io
import os
import signal
import sys
from typing import Any, NoReturn

import click

from veclearn.cli.app import app
from veclearn.errors import VeclearnError
from veclearn.machine import within_gpu_memory


class _Stopped(BaseException):
    """Ctrl-C or SIGTERM. click would swallow KeyboardInterrupt."""


def _stop(number: int, _: Any) -> NoReturn:
    raise _Stopped(number)


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status. A user's mistake is one line on stderr."""
    try:
        with within_gpu_memory():
            return int(app.main(arguments, "veclearn", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "veclearn"
        message, status = f"{error.format_message()} See `{command} --help`.", 2
    except (VeclearnError, OSError) as error:
        message, status = str(error), 1
    except MemoryError:
        message, status = "Out of memory. Use a smaller --dim, or less input.", 1
    click.echo("error: " + " ".join(line.strip() for line in message.splitlines()), err=True)
    return status


def _run_on_a_roomy_stack(arguments: list[str]) -> int:
    """CPython keeps frames in 16 KB chunks, and maps one afresh for each call across an edge.

    If an edge falls in a busy loop of SciPy's imports, that costs half a second. This function's
    large frame gets a chunk with room for all the calls below it.
    """
    return run(arguments)


_run_on_a_roomy_stack.__code__ = _run_on_a_roomy_stack.__code__.replace(co_stacksize=2**16)


def _tune_the_process() -> None:
    """What a command may set for its own process, and a library may not."""
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    # Idle threads then spin for 2**18 cycles, and not for a tenth of a second beside ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Once glibc has freed a block this large, it reuses smaller ones and maps no fresh pages.
    bytes(30 * 2**20)


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it has the ANSI code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    _tune_the_process()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        status = _run_on_a_roomy_stack(sys.argv[1:])
    except _Stopped as stopped:
        click.echo("Stopped.", err=True)
        os._exit(128 + stopped.args[0])  # without waiting for a thread that is compiling
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # nothing is left to catch `_Stopped`
    gc.freeze()  # collecting the libraries' objects on the way out takes a quarter of a second
    sys.exit(status)
