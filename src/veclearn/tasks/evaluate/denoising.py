"""How well a denoiser cleans."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from veclearn.data.images import pixels as px
from veclearn.data.images.pairs import paired
from veclearn.data.open import open_images
from veclearn.data.reading import Reading
from veclearn.errors import OptionError, missing_extra, option
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.noise_estimate import white_deviation
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Denoises, require

SHOWN = 4


@dataclass
class Denoising:
    scores: dict[str, Any] = field(default_factory=dict)
    # Images from 0 to 1, by title.
    examples: list[dict[str, np.ndarray]] = field(default_factory=list)


def score_denoising(model: ModelLike, data: Any, targets: Any, noise: str | None) -> Denoising:
    denoiser = require(as_embedder(model), Denoises, "Scoring by PSNR")
    if noise and targets is not None:
        raise OptionError(
            f"{option('noise')} is added to clean images, and those with {option('targets')} are "
            "noisy already. Give only one."
        )
    noise = noise or denoiser.noise
    added = Noise.parse(noise) if noise and targets is None else None
    clean_images = None if targets is None else open_images(targets, Reading())
    result, rows, rng = Denoising(), [], np.random.default_rng(0)
    for frames, wanted in paired(open_images(data, Reading()), clean_images):
        reference = frames if wanted is None else wanted
        span = px.Range.of([reference])
        clean = span.to_unit(reference) if added or wanted is not None else None
        noisy = (span if frames.dtype == reference.dtype else px.Range.of([frames])).to_unit(frames)
        noisy = added.add(noisy, rng)[0] if added else noisy
        restored = noisy.copy()
        denoiser.denoise_in_place(restored)
        # It is scored after the rounding and clipping that saving it would bring.
        restored = span.to_unit(px.to_type(span.from_unit(restored), reference.dtype))
        for i in range(len(frames)):
            views = {"noisy": noisy[i], "restored": restored[i]}
            rows.append(_noise_levels(views) if clean is None else _errors(clean[i], views))
            if len(result.examples) < SHOWN:
                result.examples.append(views if clean is None else {"clean": clean[i], **views})
    result.scores["images"] = len(rows)
    for name in rows[0]:
        known = [score for row in rows if (score := row[name]) is not None]
        result.scores[name] = float(np.mean(known)) if known else None
    return result


def psnr(image: np.ndarray, clean: np.ndarray) -> float:
    """For images from 0 to 1."""
    return float(-10 * np.log10(max(_mse(image, clean), 1e-12)))


def _mse(image: np.ndarray, clean: np.ndarray) -> float:
    return float(np.nanmean((image - clean) ** 2, dtype=float))


def _ssim(image: np.ndarray, clean: np.ndarray) -> float | None:
    try:
        from skimage.metrics import structural_similarity
    except ImportError as error:
        raise missing_extra("SSIM needs scikit-image", "torch") from error
    if min(clean.shape[:2]) < 7:  # the side of its window
        return None
    return float(structural_similarity(clean, image, data_range=1, channel_axis=2))


def _errors(clean: np.ndarray, views: dict[str, np.ndarray]) -> dict[str, float | None]:
    measures = {"psnr": psnr, "ssim": _ssim, "mse": _mse}
    return {
        prefix + name: measure(image, clean)
        for prefix, image in (("", views["restored"]), ("noisy_", views["noisy"]))
        for name, measure in measures.items()
    }


def _noise_levels(views: dict[str, np.ndarray]) -> dict[str, float | None]:
    return {f"{name}_noise_level": white_deviation(255 * image) for name, image in views.items()}


def evaluate_denoiser(
    model: ModelLike, data: Any, targets: Any = None, noise: str | None = None
) -> dict[str, Any]:
    """Means over images of PSNR, SSIM and squared error, where there are clean ones.

    `data` is noisy if it has `targets`. Otherwise it is clean and gets `noise`, or the model's own.
    With neither, the noise level is estimated before and after.
    """
    return score_denoising(model, data, targets, noise).scores
