"""How long jobs report on themselves."""

import sys
import time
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

    def __init__(self) -> None:
        from rich import console, progress

        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(20),
            progress.TimeRemainingColumn(compact=True),
            console=console.Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self.live = self.bar.console.is_terminal or self.bar.console.is_jupyter
        self.task = self.bar.add_task("", visible=False)
        self.stage = ""
        self.told: set[str] = set()
        self.shown = time.monotonic()

    def __call__(self, report: Progress) -> None:
        if report.note is not None:
            if report.note not in self.told:
                self._print(report.note)
            self.told.add(report.note)
            return
        if report.stage != self.stage:
            self.bar.remove_task(self.task)
            self.task = self.bar.add_task("", total=report.total or None, completed=0)
            self.stage, self.shown = report.stage, time.monotonic()
        self.bar.update(self.task, total=report.total or None, completed=report.done)
        waited = time.monotonic() - self.shown
        if report.done == report.total and report.loss is not None:
            self._print(self._figures(report))
        elif self.live and waited > self.BAR_SECONDS:
            self.bar.update(self.task, description=self._figures(report))
            self.bar.start()
            self.bar.refresh()
            self.shown = time.monotonic()
        elif waited > self.LOG_SECONDS:
            left = self.bar.tasks[0].time_remaining
            self._print(
                self._figures(report) + (f", {timedelta(seconds=left)} left" if left else "")
            )

    def _figures(self, report: Progress) -> str:
        parts = [f"{report.done / report.total:.0%}" if report.total else f"{report.done:,.0f}"]
        if report.unit and (speed := self.bar.tasks[0].speed):
            parts.append(f"{speed:,.0f} {report.unit}/s")
        if report.loss is not None:
            parts.append(f"loss {report.loss:.4g}")
        return f"{report.stage}: {', '.join(parts)}"

    def _print(self, line: str) -> None:
        self.close()
        print(line, file=sys.stderr)
        self.shown = time.monotonic()

    def close(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()
