"""Clean, noisy and restored images side by side."""

from typing import Any

import numpy as np

from veclearn.models.loading import ModelLike
from veclearn.tasks.evaluate.denoising import Denoising, psnr, score_denoising
from veclearn.views.figures import Figure, show_image, styled

CROP = 256  # pixels; shrinking a larger image would hide its noise
DARK = 0.25  # an image with nothing brighter is stretched to white, or it would show as black


def plot_denoising(
    model: ModelLike, data: Any, targets: Any = None, noise: str | None = None
) -> Figure:
    """The first few images before and after. The arguments are those of `evaluate_denoiser`."""
    return strips_figure(score_denoising(model, data, targets, noise))


@styled
def strips_figure(result: Denoising) -> Figure:
    rows, columns = len(result.examples), len(result.examples[0])
    figure = Figure(figsize=(3.2 * columns, 3.25 * rows))
    for line, views in zip(
        figure.subplots(rows, columns, squeeze=False), result.examples, strict=True
    ):
        for axes, (title, image) in zip(line, views.items(), strict=True):
            top, left = (max(0, (side - CROP) // 2) for side in image.shape[:2])
            brightest = float(np.nanmax(image))
            white = brightest if 0 < brightest < DARK else 1
            show_image(axes, image[top : top + CROP, left : left + CROP], 0, white)
            if "clean" in views and title != "clean":
                title += f", {psnr(image, views['clean']):.1f} dB"
            axes.set_title(title, fontsize=10)
    return figure
