"""Noise that follows the brightness, and what the denoiser owes to other devices."""

from pathlib import Path

import numpy as np
import pytest
import samples
import torch
from PIL import Image, ImageDraw
from samples import psnr
from scipy import ndimage

import veclearn as vl
from veclearn import run
from veclearn.errors import OptionError
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.noise_estimate import WhiteNoise, estimate_noise

FIXTURES = Path(__file__).parents[1] / "fixtures"


def shot(clean, gain, seed=0):
    return np.random.default_rng(seed).poisson(clean / gain) * float(gain)


def lit_disc(side, radius, centre=0.5, dark=1.0):
    rows, columns = np.indices((side, side)) - centre * side
    return np.where(np.hypot(rows, columns) < radius, 120.0, dark)


def best_blur(noisy, clean):
    blurs = (ndimage.gaussian_filter(noisy * 1.0, width) for width in np.arange(0.4, 4, 0.1))
    return max(psnr(blurred, clean) for blurred in blurs)


@pytest.mark.parametrize("name", ["shot-noise", "shot-noise-guard"])
def test_it_beats_the_best_blur_and_leaves_the_clean_image_alone(name):
    noisy, clean = (np.array(Image.open(FIXTURES / name / f"{n}.png")) for n in ("noisy", "clean"))
    model = vl.Denoiser(steps=300, batch_size=4, random_state=0, n_jobs=1).fit(noisy)
    level = (noisy * 1.0 - clean).std()
    assert model.settings_["estimated_noise"] == pytest.approx(level, rel=0.15)
    assert model.denoise_in_place(noisy.copy()[None, ..., None]) > 0.9
    assert psnr(model.denoise(noisy), clean) > best_blur(noisy, clean)
    assert np.abs(model.denoise(clean) * 1.0 - clean).mean() < 0.5


@pytest.mark.parametrize(
    ("side", "radius", "dark", "gain"),
    [(40, 10, 1, 8), (300, 25, 1, 8), (300, 25, 0, 8), (200, 60, 4, 150)],
    ids=["small", "mostly dark", "black", "under a photon"],
)
def test_the_estimate_finds_the_noise_of_the_bright_part(side, radius, dark, gain):
    clean = lit_disc(side, radius, dark=dark)
    noisy = shot(clean, gain)
    (model,) = estimate_noise([noisy[..., None]])
    drawn = model.draw(noisy[..., None], 1, np.random.default_rng(1))[..., 0]
    assert drawn[clean > 100].std() == pytest.approx((120 * gain) ** 0.5, rel=0.2)


def test_recorruption_splits_few_photons_into_independent_shots():
    noisy = shot(lit_disc(300, 100), 200)[..., None]
    (model,) = estimate_noise([noisy])
    extra = model.draw(noisy, 1, np.random.default_rng(1))
    first, second = (half[100:200, 100:200] for half in (noisy + extra, noisy - extra))
    assert np.abs(extra[:30, :30]).mean() < 10
    unlit = first < 200  # a photon that is kept counts 400
    assert second[unlit].mean() == pytest.approx(second[~unlit].mean(), rel=0.15)


def test_a_detector_that_lags_does_not_hide_its_noise():
    clean = ndimage.gaussian_filter(lit_disc(200, 60), 3)
    noise = ndimage.convolve1d(shot(clean, 8) - clean, [0.2, 1, 0.2])
    (model,) = estimate_noise([(clean + noise)[..., None]])
    assert model.deviation == pytest.approx(noise.std(), rel=0.25)


def test_dark_print_is_not_taken_for_noise():
    page = Image.new("L", (256, 256), 225)
    for top in range(2, 256, 20):
        ImageDraw.Draw(page).text((10, top), f"Paid {top * 0.37:.2f} on 3.4.21; i.e. fine.", 40)
    noisy = np.array(page) + np.random.default_rng(0).normal(0, 8, (256, 256))
    (model,) = estimate_noise([noisy[..., None]])
    assert model.curves[0].variances.max() ** 0.5 == pytest.approx(8, rel=0.4)


def test_channels_of_unequal_brightness_are_not_taken_for_a_grain():
    clean = np.dstack([np.full((150, 150), level) for level in (100.0, 2.0, 0.0)])
    assert isinstance(estimate_noise([shot(clean, 5)])[0], WhiteNoise)


def test_the_guard_looks_where_the_light_is(denoiser):
    clean = lit_disc(320, 40, centre=0.2)
    noisy = shot(clean, 5)
    assert psnr(denoiser.denoise(noisy), clean) > psnr(noisy, clean) + 4
    assert denoiser.denoise_in_place(clean[None, ..., None]) < 0.5


@pytest.mark.parametrize("channels", [2, 4, 6])
def test_every_channel_is_cleaned(denoiser, channels):
    clean = samples.scenes(1, 64, channels=channels)
    noisy = shot(clean, 5)
    cleaned = noisy.copy()
    denoiser.denoise_in_place(cleaned)
    for c in range(channels):
        assert psnr(cleaned[..., c], clean[..., c]) > psnr(noisy[..., c], clean[..., c]) + 4


def test_scattered_photons_are_not_a_mask(denoiser):
    photons = 100.0 * (np.random.default_rng(0).random((1, 64, 64, 2)) < 0.05)
    cleaned = photons.copy()
    denoiser.denoise_in_place(cleaned)
    assert cleaned[..., 1].std() < 0.9 * photons[..., 1].std()


def test_speckle_is_in_proportion_to_the_image():
    assert Noise.parse("speckle:20%") == Noise.parse("speckle:0.2") == Noise.parse("speckle:20")
    clean = np.broadcast_to(np.array([0, 0.2, 0.8]), (1, 100, 100, 3))
    noisy, _ = Noise.parse("speckle:20%").add(clean, np.random.default_rng(0))
    assert noisy.mean((0, 1, 2)) == pytest.approx([0, 0.2, 0.8], rel=0.01)
    assert noisy.std((0, 1, 2)) == pytest.approx([0, 0.04, 0.16], rel=0.03)
    with pytest.raises(OptionError, match="speckle:20%"):
        Noise.parse("speckle:200%")


def test_it_learns_speckle():
    model = vl.Denoiser("speckle:20%", steps=120, batch_size=4, random_state=0, n_jobs=1)
    scores = vl.evaluate_denoiser(model.fit(samples.scenes(16)), samples.scenes(2, seed=5))
    assert scores["psnr"] > scores["noisy_psnr"] + 4


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="an older PyTorch")
def test_tf32_is_off_for_cleaning_and_always_for_the_first_layer(denoiser, monkeypatch):
    convolve, precisions = torch.nn.functional.conv2d, []

    def recording(*arguments, **options):
        precisions.append(torch.backends.cudnn.conv.fp32_precision)
        return convolve(*arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "conv2d", recording)
    monkeypatch.setattr("veclearn.models.denoiser.network._is_cpu", lambda _: False)
    denoiser.denoise(np.zeros((8, 8)))
    assert set(precisions) == {"ieee"}
    precisions.clear()
    network = denoiser.network()
    network(torch.zeros(1, 1, 8, 8, device=network.head.weight.device))
    assert precisions[0] == "ieee" and set(precisions[1:]) == {"tf32"}


def test_a_resume_on_another_device_keeps_the_network_and_batch(monkeypatch):
    def fit(**options):
        model = vl.Denoiser("gaussian:25", steps=6, random_state=0, n_jobs=1)
        return model.fit(samples.scenes(4), **options)

    def stop(report):
        if report.done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(run, "SECONDS_BETWEEN", 0)
    with monkeypatch.context() as on_a_gpu:
        on_a_gpu.setattr(vl.Denoiser, "_sizing", lambda *_: ("medium", 3))
        whole = fit()
        with pytest.raises(KeyboardInterrupt):
            fit(checkpoint="state", progress=stop)
    resumed = fit(checkpoint="state", resume=True)
    assert resumed.settings_["size"] == "medium"
    np.testing.assert_equal(resumed.network_.weights, whole.network_.weights)
