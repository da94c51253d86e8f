"""Judging a set of images by a few of them."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(items: Sequence[T], most: int) -> Sequence[T]:
    """At most so many, at even steps."""
    return items[:: 1 + (len(items) - 1) // most]


def mostly(signs: Iterable[bool]) -> bool:
    votes = list(signs)
    return bool(2 * sum(votes) > len(votes))
