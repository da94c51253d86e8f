"""Images with their targets: clean versions, or second noisy shots."""

from collections.abc import Iterator

import numpy as np

from veclearn.data.images.source import Images
from veclearn.errors import InputError


def paired(
    images: Images, targets: Images | None
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Each stack's colour channels, with those of the target that has its name."""
    partners = _partners(images, targets) if targets else []
    for number, name in enumerate(images.stack_names):
        frames = images.measured(number).colours
        wanted = targets.measured(partners[number]).colours if targets else None
        if wanted is not None and wanted.shape != frames.shape:
            raise InputError(
                f"{name} has {frames.shape} frames, rows, columns and channels, but its "
                f"target has {wanted.shape}. Give targets of the same size."
            )
        yield frames, wanted


def _partners(images: Images, targets: Images) -> list[int]:
    """By name, or else by name without its ending and letter case. Arrays go by their places."""
    count = len(images.stacks)
    are_alone = len(images.files) <= 1 and len(targets.files) <= 1
    if count == len(targets.stacks) and (are_alone or not targets.has_image_files):
        return list(range(count))
    by_name = {name: i for i, name in enumerate(targets.stack_names)}
    by_stem = {_stem(name): i for name, i in by_name.items()}
    found = []
    for name in images.stack_names:
        if (partner := by_name.get(name, by_stem.get(_stem(name)))) is None:
            raise InputError(
                f"{targets.name} has no image named like {name}. "
                "Give each image a target with its name."
            )
        found.append(partner)
    return found


def _stem(name: str) -> str:
    """Without the ending, but with the number of a file's page."""
    stem, _, ending = name.lower().rpartition(".")
    return stem + "".join(ending.partition("#")[1:])
