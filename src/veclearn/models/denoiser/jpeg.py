"""How much error JPEG has left in an image, read from the seams between its blocks.

JPEG rounds faint noise away in flat parts, and adds its own in busy ones. So the flattest parts of
such an image say little about the rest.
"""

import numpy as np

BLOCK = 8
FEWEST_BLOCKS, MOST_BLOCKS = 8, 128  # along a side
BLOCKY = 1.2  # a usual step at a seam, over one elsewhere. Most photos without JPEG give 1.1.
ERROR_PER_SEAM = 1.5  # the error's deviation over the seams' height, on photos of five cameras


def jpeg_error(image: np.ndarray) -> float:
    """The deviation, in the units of a (height, width, channels) image; 0 if it shows no blocks."""
    if min(image.shape[:2]) <= FEWEST_BLOCKS * BLOCK:
        return 0.0
    top, left = (max(0, (side - MOST_BLOCKS * BLOCK) // 2) for side in image.shape[:2])
    middle = image[top : top + MOST_BLOCKS * BLOCK, left : left + MOST_BLOCKS * BLOCK]
    grey = middle.mean(axis=2, dtype=float)
    return ERROR_PER_SEAM * min(_seam_height(grey), _seam_height(grey.T))


def _seam_height(plane: np.ndarray) -> float:
    """Between rows, wherever cropping has left the seams."""
    steps = np.nan_to_num(np.abs(np.diff(plane, axis=0)))
    by_place = [steps[place::BLOCK] for place in range(BLOCK)]
    usual = np.array([np.sqrt(some).mean() ** 2 for some in by_place])  # edges count little
    if usual.max() <= BLOCKY * np.median(usual):
        return 0.0
    means = np.array([some.mean() for some in by_place])
    return float(np.sqrt(means.max() ** 2 - np.median(means) ** 2))
