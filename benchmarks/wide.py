"""Every command and its Python call, on a small and a large input, beside a peer.

A command is timed as a whole process, and so is the peer's program. A call is timed once its
modules are loaded, and set beside the time that the peer's program took after its imports. The gap
is veclearn's time over the peer's. Beyond the `dev` extra, the peers are `fastembed`, `imagehash`
and `plotly`.
"""

import argparse
import ast
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import measure
import numpy as np
from wide_inputs import SIZES, write_inputs
from wide_jobs import JOBS, Job

import veclearn as vl

_STOPWATCH = """{imports}
import time
began = time.perf_counter()
{work}
with open("seconds", "w") as file:
    file.write(str(time.perf_counter() - began))
"""
COLUMNS = "Job", "Input", "Command", "Peer", "Gap", "Call", "Peer", "Gap", "MB", "Peer", "The peer"


@dataclass(frozen=True)
class Times:
    whole: measure.Cost
    call: float


@dataclass(frozen=True)
class Result:
    job: Job
    size: str
    ours: Times
    theirs: Times | None

    @property
    def gap(self) -> float:
        return self.ours.whole.seconds / self.theirs.whole.seconds if self.theirs else 0

    def cells(self) -> list[str]:
        ours, theirs = self.ours, self.theirs
        seconds, call = f"{ours.whole.seconds:.2f}", f"{ours.call:.3f}"
        megabytes = f"{ours.whole.megabytes:,.0f}"
        if theirs is None:
            peer = f"{self.job.peer}: not installed" if self.job.peer else "none"
            return [self.job.name, self.size, seconds, "", "", call, "", "", megabytes, "", peer]
        return [
            *(self.job.name, self.size),
            *(seconds, f"{theirs.whole.seconds:.2f}", f"{self.gap:.2f}"),
            *(call, f"{theirs.call:.3f}", f"{ours.call / theirs.call:.2f}"),
            *(megabytes, f"{theirs.whole.megabytes:,.0f}", self.job.peer),
        ]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def run_command(job: Job) -> measure.Cost:
    words = shlex.split(job.command)
    if "-o" in words:  # an index would only be updated
        remove(Path(words[words.index("-o") + 1]))
    return measure.veclearn(*words)


def run_call(job: Job) -> float:
    for earlier in Path().glob("call.*"):
        remove(earlier)
    return measure.timed(eval, job.call, {"vl": vl, "np": np})[0]


def is_installed(job: Job) -> bool:
    """Whether it has a peer, and that peer and those before it can run."""
    nodes = list(ast.walk(ast.parse(job.program)))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [node.names[0].name for node in nodes if isinstance(node, ast.Import)]
    before = JOBS.get(job.after)
    if before and before.program and not is_installed(before):
        return False
    return bool(modules) and all(find_spec(module.partition(".")[0]) for module in modules)


def run_peer(job: Job) -> Times | None:
    if not is_installed(job):
        return None
    imports, work = [], []
    for statement in ast.parse(job.program).body:
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        (imports if is_import else work).append(ast.unparse(statement))
    cost = measure.python(_STOPWATCH.format(imports="\n".join(imports), work="\n".join(work)))
    return Times(cost, float(Path("seconds").read_text()))


def run(job: Job) -> tuple[measure.Cost, Times | None]:
    """The command and the peer. Each leaves its results for the jobs that come after."""
    prepare(job)
    costs = run_command(job), run_peer(job)
    Path(f"done {job.name}").touch()
    return costs


def prepare(job: Job) -> None:
    if job.after and not Path(f"done {job.after}").exists():
        run(JOBS[job.after])


def compare(job: Job, sizes: list[str], folder: Path) -> Iterator[Result]:
    with chdir(inputs("small", folder)):
        prepare(job)
        run_call(job)  # loads the modules, and compiles the kernels
    for size in sizes:
        with chdir(inputs(size, folder)):
            whole, theirs = run(job)
            ours = Times(whole, run_call(job))
        yield Result(job, size, ours, theirs)


def inputs(size: str, folder: Path) -> Path:
    if not (own := folder / size).exists():
        remove(draft := folder / "draft")
        draft.mkdir(parents=True)
        write_inputs(SIZES[size], draft)
        draft.rename(own)
    return own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Jobs: " + "; ".join(JOBS))
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of jobs' names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--cache", type=Path, help="a folder that keeps inputs and models")
    arguments = parser.parse_args()
    jobs = [job for name, job in JOBS.items() if name.startswith(tuple(arguments.only))]
    if not jobs:
        parser.error("no job's name starts so")
    results = []
    with measure.workspace() as temporary:
        for job in jobs:
            for result in compare(job, arguments.sizes, (arguments.cache or temporary).resolve()):
                results.append(result)
                print(*result.cells(), sep=" | ", file=sys.stderr)
    measure.heading(*COLUMNS)
    for result in sorted(results, key=lambda result: -result.gap):
        measure.row(*result.cells())


if __name__ == "__main__":
    main()
