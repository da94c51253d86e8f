"""How long jobs report on themselves."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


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


def silent(_: Progress) -> None:
    """The callback that shows nothing."""


@contextmanager
def reporting(progress: Callback | bool | None) -> Iterator[Callback]:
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

    LOG_SECONDS = 10.0

    def __init__(self) -> None:
        self.first = self.last = Progress()
        self.began = self.shown = time.monotonic()
        self.live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.bar: Any = None

    def __call__(self, report: Progress) -> None:
        if report.note is not None:
            self.close()
            print(report.note, file=sys.stderr)
            return
        now = time.monotonic()
        if report.stage != self.last.stage:
            self.close()
            self.first, self.began, self.shown = report, now, now
        self.last = report
        if report.done == report.total and report.loss is not None:
            self.close()
            print(f"{report.stage}: {self._figures(now)}", file=sys.stderr)
        elif now - self.shown > (0.2 if self.live else self.LOG_SECONDS):
            self.shown = now
            self._show(self._figures(now))

    def _figures(self, now: float) -> str:
        report = self.last
        rate = (report.done - self.first.done) / max(now - self.began, 1e-9)
        parts = [f"{report.done / report.total:.0%}" if report.total else f"{report.done:,.0f}"]
        if report.unit:
            parts.append(f"{rate:,.0f} {report.unit}/s")
        if report.loss is not None:
            parts.append(f"loss {report.loss:.4g}")
        if report.total and rate > 0 and report.done < report.total:
            minutes, seconds = divmod(round((report.total - report.done) / rate), 60)
            parts.append(f"{minutes}:{seconds:02} left")
        return ", ".join(parts)

    def _show(self, figures: str) -> None:
        if not self.live:
            print(f"{self.last.stage}: {figures}", file=sys.stderr)
            return
        if self.bar is None:
            from rich import console, progress

            self.bar = progress.Progress(
                progress.TextColumn(self.last.stage, markup=False),
                progress.BarColumn(20),
                "{task.description}",
                console=console.Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
            )
            self.bar.add_task("", total=self.last.total)
            self.bar.start()
        self.bar.update(0, description=figures, completed=self.last.done, refresh=True)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.stop()
            self.bar = None
