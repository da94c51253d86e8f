import pickle
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import samples
import tifffile
from PIL import Image, ImageDraw, ImageFont
from samples import psnr, read_picture, with_noise

import veclearn as vl
from veclearn.data.open import open_images
from veclearn.data.reading import Reading
from veclearn.errors import InputError, OptionError, OutputError
from veclearn.models.denoiser import patches, tiles
from veclearn.models.denoiser.model import SIZES
from veclearn.models.denoiser.network import Design, Network
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.noise_estimate import estimate_noise
from veclearn.networks.denoiser import clean as clean_by_pytorch

TRAIN, CLEAN = samples.scenes(16), samples.scenes(2, 96, seed=5)
NOISY = with_noise(CLEAN, 25)


def trained(images, targets=None, **options):
    return vl.Denoiser(**{"steps": 150, "batch_size": 4, "random_state": 0} | options).fit(
        images, targets
    )


def test_it_cleans_unseen_images_without_shifting_them(denoiser):
    cleaned = denoiser.denoise(NOISY)
    assert psnr(cleaned, CLEAN) > psnr(NOISY, CLEAN) + 6
    assert cleaned.dtype == np.uint8 and abs(cleaned.mean() - CLEAN.mean()) < 1


def test_it_learns_from_one_dim_noisy_image_alone():
    clean = samples.scenes(1, 160)[0] * 4.0 + 900
    noisy = np.rint(clean + np.random.default_rng(0).normal(0, 100, clean.shape)).astype(np.uint16)
    notes = []
    model = vl.Denoiser(steps=150, batch_size=4, random_state=0).fit(noisy, progress=notes.append)
    assert psnr(model.denoise(noisy), clean) > psnr(noisy, clean) + 5
    assert any("Estimated noise level" in (report.note or "") for report in notes)


def test_it_learns_from_pairs_of_noisy_shots():
    model = trained(with_noise(TRAIN, 25, 1), with_noise(TRAIN, 25, 2))
    assert psnr(model.denoise(NOISY), CLEAN) > psnr(NOISY, CLEAN) + 5


@pytest.mark.parametrize("noise", ["poisson", "salt-pepper", "multiplicative"])
def test_it_learns_other_noises(noise):
    scores = vl.evaluate_denoiser(trained(TRAIN, noise=noise), CLEAN)
    assert scores["psnr"] > scores["noisy_psnr"] + 4 and scores["ssim"] > scores["noisy_ssim"]


def test_the_noise_estimate_follows_brightness():
    rng, clean = np.random.default_rng(0), samples.scenes(1, 300)[0, ..., None] / 255
    (white,) = estimate_noise([clean + rng.normal(size=clean.shape) * 0.1 * clean**0.5])
    (curve,) = white.curves
    assert np.interp([0.3, 0.7], curve.brightness, curve.variances**0.5) == pytest.approx(
        [0.1 * 0.3**0.5, 0.1 * 0.7**0.5], rel=0.12
    )


def test_many_small_images_teach_which_way_is_up(monkeypatch):
    ramps = np.broadcast_to(np.linspace(0, 1, 12)[:, None], (20, 12, 12))
    for enough, upright in ((20, True), (21, False)):
        monkeypatch.setattr(patches, "ENOUGH_IMAGES", enough)
        source = patches.Patches(open_images(ramps, Reading()), None, Noise.parse("poisson"), print)
        targets = source.batch(np.random.default_rng(0), 32)["targets"]
        assert np.allclose(targets[..., 0], ramps[0]) == upright


def test_a_nearly_clean_image_is_not_made_worse(denoiser):
    faint = with_noise(CLEAN, 1)
    assert psnr(denoiser.denoise(faint), CLEAN) > psnr(faint, CLEAN) - 0.5


def test_a_clean_page_of_dense_print_is_left_alone_and_a_noisy_one_is_not(denoiser):
    page, line = Image.new("L", (260, 200), 235), "the quick brown fox jumps over a lazy dog " * 2
    lines = "\n".join(line[start:] for start in range(15))
    ImageDraw.Draw(page).text((9, 9), lines, 20, font=ImageFont.load_default(11))
    clean = np.array(page)
    assert np.array_equal(denoiser.denoise(clean), clean)
    noisy = with_noise(clean, 20)
    framed = np.pad(noisy, 20, constant_values=255)
    assert np.abs(denoiser.denoise(framed)[20:-20, 20:-20] * 1.0 - noisy).mean() > 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 5), (33, 47, 3), (20, 20, 4), (2, 9, 9)])
def test_any_size_and_channels(denoiser, shape):
    flat = np.full(shape, 128, np.uint8)
    cleaned = denoiser.denoise(noisy := with_noise(flat, 25))
    assert (cleaned.shape, cleaned.dtype) == (shape, np.uint8)
    if noisy.size > 100:
        assert psnr(cleaned, flat) > psnr(noisy, flat) + 4


@pytest.mark.parametrize("channels", [2, 4])
def test_an_arrays_last_channel_is_data_unless_it_has_no_noise(denoiser, channels):
    clean = samples.scenes(1, 64, channels=channels)
    noisy = with_noise(clean, 25)
    last = np.s_[..., -1]
    assert psnr(denoiser.denoise(noisy)[last], clean[last]) > psnr(noisy[last], clean[last]) + 4
    noisy[last] = np.where(clean[last] > 128, 255, 0)
    assert np.array_equal(denoiser.denoise(noisy)[last], noisy[last])


def test_every_depth_gives_the_same_result(denoiser):
    wanted = denoiser.denoise(NOISY.astype(np.float32))
    np.testing.assert_allclose(denoiser.denoise(NOISY / 255 - 3) * 255 + 765, wanted, atol=0.01)
    np.testing.assert_allclose(
        denoiser.denoise(NOISY.astype(np.uint16) * 4 + 1000), wanted * 4 + 1000, atol=0.6
    )


@pytest.mark.parametrize(("size", "gain", "slices"), [("small", 0.7, 1), ("medium", None, 5)])
def test_onnx_runtime_cleans_as_pytorch_does(size, gain, slices):
    rng = np.random.default_rng(0)
    design = Design(3, SIZES[size].widths, SIZES[size].blocks, gain, slices)
    shapes = {name: value.shape for name, value in design.build().state_dict().items()}
    weights = {name: rng.normal(0, 0.04, shape).astype("f4") for name, shape in shapes.items()}
    network = Network(design, weights)
    for shape in [(2, 37, 16), (1, 1, 3)]:
        images = rng.normal(size=(*shape, 3 * slices))
        wanted = clean_by_pytorch(network.module("cpu"), images)
        np.testing.assert_allclose(network.cleaning("cpu", 2)(images), wanted, atol=1e-4)
    assert network._graphs and not pickle.loads(pickle.dumps(network))._graphs
    with pytest.raises(InputError, match="do not fit its network"):
        Network(design, weights | {"tail.weight": weights["head.weight"]}).cleaning("cpu", 1)


def test_tiles_equal_the_whole(denoiser, monkeypatch):
    image = with_noise(samples.scenes(1, 261)[0, :203], 25).astype(np.float32)
    whole = denoiser.denoise(image)
    monkeypatch.setattr(tiles, "TILE", 48)
    np.testing.assert_allclose(denoiser.denoise(image), whole, atol=1e-3)


def test_files_keep_their_names_depth_alpha_orientation_and_profile(denoiser):
    Path("in/sub").mkdir(parents=True)
    colour, exif = np.dstack([NOISY[0], NOISY[1], NOISY[0], CLEAN[0]])[:80], Image.Exif()
    exif[274] = 6
    Image.fromarray(colour).save("in/alpha.png", icc_profile=b"profile")
    Image.fromarray(colour[..., :3]).save("in/sub/turned.jpg", exif=exif, quality=100)
    Path("in/deep.png").write_bytes(imagecodecs.png_encode(colour[..., :3].astype(np.uint16) * 200))
    tifffile.imwrite(
        "in/stack.tif", NOISY.astype(np.float32), imagej=True, metadata={"axes": "TYX"}
    )
    vl.denoise_files(denoiser, "in", "out")
    for name in ("alpha.png", "sub/turned.jpg", "deep.png", "stack.tif"):
        before, after = read_picture(f"in/{name}"), read_picture(f"out/{name}")
        assert (after.frames.shape, after.frames.dtype, after.orientation) == (
            before.frames.shape,
            before.frames.dtype,
            before.orientation,
        )
        assert after.tags.get("icc_profile") == before.tags.get("icc_profile") and after.tiff.get(
            "axes"
        ) == before.tiff.get("axes")
        assert (
            np.diff(after.frames[..., 0] * 1.0).std()
            < 0.7 * np.diff(before.frames[..., 0] * 1.0).std()
        )
    assert np.array_equal(read_picture("out/alpha.png").frames[0, ..., 3], colour[..., 3])
    for source, output in [
        ("in", "in"),
        ("in/deep.png", "in/deep.png"),
        ("in/deep.png", "in"),
        ("in/deep.png", "shallow.jpg"),
    ]:
        with pytest.raises(OutputError):
            vl.denoise_files(denoiser, source, output)


def test_codes_and_previews_follow_the_frames_of_files_and_stacks(denoiser):
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", TRAIN[:5], photometric="minisblack")
    Image.fromarray(TRAIN[5]).save("in/b.png")
    np.testing.assert_allclose(denoiser.transform("in"), denoiser.transform(TRAIN[:6]), atol=1e-4)
    previews = vl.open_data("in").pictures(np.array([5, 0, 3]), 64)
    assert np.array_equal(np.squeeze(previews), TRAIN[[5, 0, 3]])


def test_a_timed_run_is_repeated_by_its_steps():
    timed = vl.Denoiser("gaussian:25", minutes=0.02, random_state=3).fit(TRAIN)
    again = vl.Denoiser("gaussian:25", steps=timed.steps_, random_state=3).fit(TRAIN)
    assert all(
        np.array_equal(timed.network_.weights[name], again.network_.weights[name])
        for name in timed.network_.weights
    )


def test_bad_noise_and_unmatched_targets_are_explained():
    with pytest.raises(OptionError, match="gaussian:25"):
        vl.Denoiser("gauss").fit(TRAIN)
    for name in ("a/one.png", "a/two.png", "b/one.tif", "b/three.png"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(NOISY[0]).save(name)
    with pytest.raises(InputError, match="no image named like two.png"):
        trained("a", "b")
