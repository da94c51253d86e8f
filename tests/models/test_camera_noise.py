"""What real sensors add: a grain, stripes and hot pixels. And stacks, whose slices are alike."""

import numpy as np
import pytest
import samples
import skimage.data
from PIL import Image, ImageDraw
from samples import psnr
from scipy import ndimage

import veclearn as vl
from veclearn.models.denoiser import slices
from veclearn.models.denoiser.defects import Defects
from veclearn.models.denoiser.grain import Grain
from veclearn.models.denoiser.jpeg import jpeg_error
from veclearn.models.denoiser.noise_estimate import WhiteNoise, estimate_noise

RNG = np.random.default_rng
PHOTO = skimage.data.camera()[:256, 100:356, None].astype(np.float32)


def trained(images, steps=120):
    return vl.Denoiser(steps=steps, batch_size=4, random_state=0, n_jobs=1).fit(images)


def blotches(shape, seed=0):
    """Fine noise in brightness, and wide blotches of colour."""
    rng = RNG(seed)
    fine = ndimage.gaussian_filter(rng.normal(0, 14, shape[:2]), 0.7)
    return fine[..., None] + ndimage.gaussian_filter(rng.normal(0, 30, shape), (1.8, 1.8, 0))


def smooth_scene(side=256):
    wave = 128 + 60 * np.sin(np.arange(side) / 40)
    return np.dstack([wave * np.ones((side, 1)), wave[:, None] * np.ones(side), np.eye(side) + 90])


def test_the_drawn_grain_is_as_strong_as_the_real_one_at_every_scale():
    clean = smooth_scene() / 255
    noise = blotches(clean.shape) / 255
    (grain,) = estimate_noise([clean + noise])
    drawn = grain.draw(clean, 1, RNG(1))
    assert isinstance(grain, Grain) and grain.deviation == pytest.approx(noise.std(), rel=0.15)
    for width in (0, 1, 2):
        ours, real = (ndimage.gaussian_filter(n, (width, width, 0)).std() for n in (drawn, noise))
        assert ours == pytest.approx(real, rel=0.25)


def test_the_grain_follows_the_brightness_and_each_image():
    clean = np.repeat([60.0, 200.0], 128)[:, None, None] * np.ones((1, 256, 3))
    noise = blotches(clean.shape) * np.where(clean > 100, 0.7, 1)
    weak, strong = estimate_noise([clean + noise, clean + 1.5 * noise])
    drawn = weak.draw(clean, 1, RNG(1))
    assert drawn[140:].std() / drawn[:120].std() == pytest.approx(0.7, abs=0.1)
    assert strong.deviation / weak.deviation == pytest.approx(1.5, abs=0.15)


def test_an_image_that_is_all_texture_does_not_pass_it_off_as_noise():
    gravel = skimage.data.gravel()[:256, :256, None] * np.ones(3)
    scenes = [smooth_scene(), smooth_scene()[::-1], gravel]
    found = estimate_noise([s + blotches(s.shape, seed) for seed, s in enumerate(scenes)])
    assert found[2].deviation < 2 * blotches(gravel.shape).std() < gravel.std()


def test_the_noise_that_jpeg_hides_from_flat_parts_is_found(monkeypatch):
    clean = ndimage.gaussian_filter(skimage.data.astronaut() * 1.0, (1, 1, 0))
    noisy = np.rint(clean + 0.3 * blotches(clean.shape)).clip(0, 255).astype(np.uint8)
    Image.fromarray(noisy).save("photo.jpg", quality=60)
    saved = np.array(Image.open("photo.jpg"))
    cropped, error = saved[3:, 5:] / 255, (saved - clean).std() / 255
    assert 0.75 < estimate_noise([cropped])[0].deviation / error < 1.5
    assert jpeg_error(noisy) == 0
    monkeypatch.setattr("veclearn.models.denoiser.grain.jpeg_error", lambda _: 0)
    assert estimate_noise([cropped])[0].deviation / error < 0.75


def test_a_timed_fit_on_jpeg_ends_early(monkeypatch):
    monkeypatch.setattr("veclearn.models.denoiser.model.FEWEST_STEPS", 1)
    monkeypatch.setattr("veclearn.models.denoiser.model.MOST_JPEG_PIXELS", 10 * 64**2)
    noisy = smooth_scene() + 0.3 * blotches((256, 256, 3))
    Image.fromarray(noisy.astype(np.uint8)).save("photo.jpg", quality=60)
    assert vl.Denoiser(batch_size=1, n_jobs=1).fit("photo.jpg").steps_ == 10


def test_a_textured_photo_with_faint_white_noise_has_no_grain():
    assert isinstance(estimate_noise([PHOTO + RNG(0).normal(0, 3, PHOTO.shape)])[0], WhiteNoise)


def test_it_beats_the_best_blur_on_a_grain_and_spares_a_clean_photo():
    scene = ndimage.zoom(samples.scenes(1, 64)[0] * 1.0, 4, order=1)
    clean = scene[..., None] * np.array([1.0, 0.9, 0.8])
    noisy = clean + 2 * blotches(clean.shape)
    blurs = (ndimage.gaussian_filter(noisy, (w, w, 0)) for w in np.arange(0.3, 2, 0.1))
    trained(noisy).save("model")
    model, photo = vl.load("model"), skimage.data.coffee()[:256, :256]
    assert psnr(model.denoise(noisy), clean) > max(psnr(b, clean) for b in blurs) + 1
    assert psnr(model.denoise(photo), photo) > 38


def spoiled(image, rows=0, columns=0, hot=0, seed=1):
    rng = RNG(seed)
    result = (
        image + rng.normal(0, rows, (len(image), 1, 1)) + rng.normal(0, columns, image.shape[1:])
    )
    return np.where(rng.random(image.shape) < hot, 400, result)


@pytest.mark.parametrize(
    ("faults", "wanted"),
    [
        ({"rows": 8}, Defects(row_stripes=True)),
        ({"columns": 8}, Defects(column_stripes=True)),
        ({"hot": 0.002}, Defects(hot_pixels=True)),
        ({"rows": 6, "columns": 6, "hot": 0.01}, Defects(True, True, True)),
    ],
)
def test_defects_are_found_and_removed(faults, wanted):
    noisy = PHOTO + RNG(0).normal(0, 5, PHOTO.shape)
    worse = spoiled(noisy, **faults)
    assert Defects.of([worse]) == wanted
    assert psnr(wanted.removed(worse), noisy) > psnr(worse, noisy) + 6


def stars():
    points = 2000.0 * (RNG(2).random((256, 256)) < 0.002)
    return 20 + ndimage.gaussian_filter(points, 0.7)


def blinds():
    lines = ndimage.gaussian_filter1d(RNG(2).normal(128, 60, 256), 0.8)
    return lines[:, None] * np.ones(256)


@pytest.mark.parametrize(
    "scene", [lambda: PHOTO[..., 0], skimage.data.grass, skimage.data.page, stars, blinds]
)
def test_a_scenes_own_points_and_lines_are_not_defects(scene):
    clean = scene()[:256, :256, None]
    assert not Defects.of([clean + RNG(0).normal(0, 3, clean.shape)])


def test_photons_in_the_dark_are_not_hot_pixels():
    light = 0.02 + 3 * (samples.scenes(1, 256)[0, ..., None] > 128)
    assert not Defects.of([20.0 * RNG(0).poisson(light)])


def test_a_model_keeps_removing_the_defects_that_it_met(cli):
    clean = samples.scenes(2, 256)[..., None] * 1.0
    noisy = clean + RNG(0).normal(0, 6, clean.shape)
    seen, unseen = (spoiled(noisy[i], columns=8, hot=0.003, seed=i) for i in (0, 1))
    unseen[5, 7] = np.nan
    trained(seen, 60).save("model")
    cleaned = vl.load("model").denoise(unseen)
    assert np.isnan(cleaned).sum() == 1
    assert psnr(cleaned[8:], clean[1, 8:]) > psnr(unseen[8:], clean[1, 8:]) + 7
    cli("convert", "model", "model.onnx", "--to", "onnx")
    assert "leaves stripes down the columns and hot or dead pixels in place" in cli.err


def volume(seed=0, depth=10):
    field = ndimage.gaussian_filter(RNG(seed).normal(size=(depth, 96, 96)), (4, 1.5, 1.5))
    clean = 128 + 50 * field / field.std()
    return clean, clean + RNG(seed + 1).normal(0, 30, clean.shape)


def test_like_slices_clean_each_other_and_unlike_ones_do_not():
    clean, noisy = volume()
    together, apart = trained(noisy, 200), trained([*noisy], 200)
    assert [model.network_.design.slices for model in (together, apart)] == [5, 1]
    clean, noisy = volume(seed=5)
    assert psnr(together.denoise(noisy), clean) > psnr(apart.denoise(noisy), clean) + 1.5
    single = together.denoise(noisy[0])
    assert psnr(single, clean[0]) > psnr(noisy[0], clean[0]) + 4
    unrelated = np.stack([noisy[0], volume(seed=7)[1][0]])
    np.testing.assert_allclose(together.denoise(unrelated)[0], single, atol=1e-3)
    np.testing.assert_allclose(
        together.transform(noisy)[:1], together.transform(noisy[:1]), 0, 1e-5
    )
    # Cleaned frames must not be fed back as neighbours.
    np.testing.assert_allclose(
        together.denoise(noisy)[7], together.denoise(noisy[5:])[2], atol=1e-3
    )


def test_slices_that_share_their_noise_are_cleaned_alone():
    noisy = volume()[1][..., None]
    between = ndimage.zoom(noisy, (3, 1, 1, 1), order=1)
    assert slices.help_each_other(noisy, slices.runs(noisy))
    sharp = samples.scenes(1, 96)[..., None] + RNG(0).normal(0, 5, (4, 96, 96, 1))
    assert slices.help_each_other(sharp, slices.runs(sharp))
    for frames in (noisy.repeat(2, axis=0)[:2], between):
        assert not slices.help_each_other(frames, slices.runs(frames))


def test_a_window_is_mirrored_at_the_ends_of_its_run():
    assert slices.window(5, range(3, 9), 5) == [5, 4, 6, 3, 7]
    assert slices.window(3, range(3, 9), 5) == [3, 4, 4, 5, 5]
    assert slices.window(4, range(3, 5), 5) == [4, 3, 3, 3, 3]


def page(words, lines):
    image, text = Image.new("L", (256, 256), 230), ("quick brown foxes " * words + "\n") * lines
    ImageDraw.Draw(image).multiline_text((2, 2), text, 30, font_size=14)
    return np.array(image, float)


def test_a_page_that_is_full_of_print_has_no_grain():
    (found,) = estimate_noise([(page(3, 16) + RNG(1).normal(0, 8, (256, 256)))[..., None]])
    assert isinstance(found, WhiteNoise) and found.deviation == pytest.approx(8, rel=0.2)


@pytest.mark.parametrize("learned", ["white", "grain"])
def test_a_model_of_smooth_scenes_does_not_smear_print(learned):
    scene = smooth_scene()
    noise = blotches(scene.shape) if learned == "grain" else RNG(0).normal(0, 12, scene.shape)
    model = trained(scene + noise, 60)
    assert model.learned_ == learned
    for clean, gain in ((page(1, 6), 3), (page(3, 16), 0)):
        noisy = clean + RNG(1).normal(0, 8, clean.shape)
        assert psnr(model.denoise(noisy), clean) > psnr(noisy, clean) + gain
