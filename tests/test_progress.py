import sys

import pytest

from veclearn import progress
from veclearn.progress import Progress, reporting


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    return now


def count_to(last, clock):
    """At ten rows a second."""
    with reporting(True) as report:
        for second in range(last + 1):
            clock[0] = second
            report(Progress("reading", 10 * second, 1000, "rows"))
        report(Progress(note="A remark."))
        report(Progress(note="A remark."))


def test_a_log_gets_an_occasional_line(clock, capsys):
    count_to(25, clock)
    assert capsys.readouterr().err.splitlines() == [
        "reading: 11%, 10 rows/s, 0:01:29 left",
        "reading: 22%, 10 rows/s, 0:01:18 left",
        "A remark.",
    ]


def test_a_terminal_gets_a_bar_and_its_cursor_back(clock, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    count_to(2, clock)
    shown = capsys.readouterr().err
    assert "reading: 1%" in shown and "reading: 2%" in shown
    assert "\x1b[?25h" in shown and shown.endswith("A remark.\n")
