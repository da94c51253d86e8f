"""What the benchmarks share: timing a whole command, and printing a table."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


# A child's peak memory starts at its parent's, so a small interpreter stands between them.
_LAUNCHER = """
import resource, subprocess, sys
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
status = subprocess.call(sys.argv[2:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def command(*words: object, cap: float = 0) -> Cost:
    """Run a command to its end, and return its time and peak resident memory.

    With `cap`, it fails if it allocates more gigabytes than that.
    """
    began = time.perf_counter()
    launch = [sys.executable, "-S", "-c", _LAUNCHER, str(int(cap * 1e9)), *map(str, words)]
    done = subprocess.run(launch, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{words[:6]} failed:\n{done.stderr[-2000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - began, int(done.stdout) * unit / 1e6)


def veclearn(*words: object, cap: float = 0) -> Cost:
    return command(sys.executable, "-m", "veclearn", *words, cap=cap)


def python(code: str, *words: object) -> Cost:
    return command(sys.executable, "-c", code, *words)


def timed(work: Callable[..., object], *arguments: object) -> tuple[float, object]:
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


def parser(description: str | None, data: str, parts: Sequence[str]) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("data", type=Path, help=data)
    made.add_argument("--only", nargs="+", choices=parts, default=parts, help="parts to run")
    made.add_argument("--cache", type=Path, help="a folder that keeps indexes between runs")
    made.add_argument("--threads", type=int, default=2)
    return made


@contextmanager
def workspace() -> Iterator[Path]:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def text_index(arguments: argparse.Namespace, name: str, folder: Path) -> tuple:
    """One of the labelled sets in `texts/`: its index by the default encoder, texts and classes."""
    import numpy as np

    import veclearn as vl

    table, path = (
        arguments.data / f"texts/{name}.csv.xz",
        (arguments.cache or folder) / f"{name}.index",
    )
    if not path.exists():
        vl.Index(vl.Encoder(text_column="text").fit(table), table).save(path)
    details = vl.open_data(table).details()
    return (
        vl.load(path),
        details["text"].to_list(),
        np.unique(details["label"], return_inverse=True)[1],
    )


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    """One line of a Markdown table, printed at once because runs are long."""
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)
