"""How the items of an input are dealt out to several processes."""

import os
import zlib

import numpy as np

from veclearn.data.source import Source
from veclearn.team import Team

_GOLDEN_RATIO = 0x9E3779B9  # in units of 2**-32; its multiples fall into no cycle
_SAMPLED_FILES, _SAMPLES, _SAMPLE_BYTES = 64, 16, 1024


def place_of(numbers: np.ndarray, team: Team) -> np.ndarray:
    """Where this process's items are in the input. It has one of each `team.size` in a row.

    Which one varies, or a text with a blank after each line would leave a process only blanks.
    """
    shifts = (numbers * _GOLDEN_RATIO & 0xFFFFFFFF) * team.size >> 32
    return numbers * team.size + (team.rank + shifts) % team.size


def own_places(start: int, stop: int, team: Team) -> np.ndarray:
    """This process's items from `start` to `stop`."""
    places = place_of(np.arange(start // team.size, stop // team.size + 1), team)
    return places[(places >= start) & (places < stop)]


def outline(source: Source) -> tuple[list[int], int]:
    """The sizes of its files and a checksum of samples, by which processes compare their inputs."""
    paths = [path for path in source.files if os.path.isfile(path)]
    sizes = [os.path.getsize(path) for path in paths]
    checksum = 0
    step = 1 + len(paths) // _SAMPLED_FILES
    for path, size in zip(paths[::step], sizes[::step], strict=True):
        if os.access(path, os.R_OK):
            with open(path, "rb") as file:
                for sample in range(_SAMPLES):
                    file.seek(size * sample // _SAMPLES)
                    checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    return sizes, checksum
