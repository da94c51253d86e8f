"""How long jobs report on themselves."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta


@dataclass(frozen=True)
class Progress:
    """One report to a callback: how far a stage has come or, if `note` is set, a remark."""

    stage: str = ""
    done: float = 0
    total: float | None = None
    unit: str = ""
    loss: float | None = None
    note: str | None = None


Callback = Callable[[Progress], None]
Shown = Callback | bool | None  # a `progress` argument


def silent(_: Progress) -> None:
    """The callback that shows nothing."""


def remark(report: Callback, *notes: str) -> None:
    for note in notes:
        report(Progress(note=note))


def without_remarks(report: Callback, unit: str) -> Callback:
    """For work on other things than the items, whose remarks would mislead."""

    def passed_on(progress: Progress) -> None:
        if progress.note is None:
            report(replace(progress, stage=f"{progress.stage} {unit}", unit=unit))

    return passed_on


@contextmanager
def reporting(progress: Shown) -> Iterator[Callback]:
    """The callback for a `progress` argument, where True asks for a bar on stderr."""
    if progress is not True:
        yield progress or silent
        return
    display = _Display()
    try:
        yield display
    finally:
        display.close()


class _Display:
    """A live bar on a terminal or in a notebook, and an occasional plain line in a log."""

    BAR_SECONDS = 0.2
    LOG_SECONDS = 10.0
    SPEED_SECONDS = 30.0  # over which the speed is measured

    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.bar: _Bar | None = None
        self.stage = ""
        self.told: set[str] = set()
        self.shown = time.monotonic()
        self.recent: deque[tuple[float, float]] = deque(maxlen=1000)  # times, and what was done

    def __call__(self, report: Progress) -> None:
        if report.note is not None:
            if report.note not in self.told:
                self._print(report.note)
            self.told.add(report.note)
            return
        now = time.monotonic()
        if report.stage != self.stage:
            self.stage, self.shown = report.stage, now
            self.recent.clear()
        self.recent.append((now, report.done))
        while len(self.recent) > 2 and self.recent[0][0] < now - self.SPEED_SECONDS:
            self.recent.popleft()
        if report.done == report.total and report.loss is not None:
            self._print(self._figures(report))
        elif self.is_live and now - self.shown > self.BAR_SECONDS:
            self.bar = self.bar or _Bar()
            self.bar.show(self._figures(report) + self._time_left(report), report)
            self.shown = time.monotonic()
        elif now - self.shown > self.LOG_SECONDS:
            self._print(self._figures(report) + self._time_left(report))

    def _speed(self) -> float:
        """0 until there is something to measure."""
        (start, before), (end, done) = self.recent[0], self.recent[-1]
        return max(done - before, 0) / (end - start) if end > start else 0

    def _figures(self, report: Progress) -> str:
        parts = [f"{report.done / report.total:.0%}" if report.total else f"{report.done:,.0f}"]
        if report.unit and (speed := self._speed()):
            parts.append(f"{speed:,.0f} {report.unit}/s")
        if report.loss is not None:
            parts.append(f"loss {report.loss:.4g}")
        return f"{report.stage}: {', '.join(parts)}"

    def _time_left(self, report: Progress) -> str:
        if not report.total or report.done >= report.total or not (speed := self._speed()):
            return ""
        return f", {timedelta(seconds=math.ceil((report.total - report.done) / speed))} left"

    def _print(self, line: str) -> None:
        self.close()
        print(line, file=sys.stderr)
        self.shown = time.monotonic()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None


class _Bar:
    """Drawn by Rich, which a job that ends before its first bar never imports."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self.live = Live(
            console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
        )
        self.live.start()

    def show(self, text: str, report: Progress) -> None:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(report.total or None, report.done, width=20), Text(text))
        self.live.update(line, refresh=True)

    def close(self) -> None:
        self.live.stop()
