"""A table as it was, with guesses in its empty cells."""

from veclearn.tasks.fill.task import fill

__all__ = ["fill"]
