"""Where a long text is best cut."""

import re

# From the best place to the worst.
_BREAKS = [re.compile(p) for p in (r"\n\s*\n", r"[.!?]\s|[。！？।؟]", r"\n", r"\s")]


def break_between(text: str, earliest: int, latest: int) -> int:
    """The last break of the best kind that there is."""
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
