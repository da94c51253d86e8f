"""Every frame is an item, and every other file is accounted for."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import polars as pl
import pytest
import samples
import tifffile
from PIL import Image

import veclearn as vl
from veclearn.data.images.pairs import paired
from veclearn.errors import InputError, MissingExtraError

FILES = Path(__file__).parents[1] / "fixtures" / "images"
COLOUR = samples.scenes(8, 24, channels=3)
PHOTOS = [Image.fromarray(image) for image in COLOUR]


@pytest.fixture(scope="module")
def model():
    return vl.PCA(4).fit(COLOUR)


@pytest.fixture
def folder():
    Path("in/sub").mkdir(parents=True)
    return Path("in")


def test_whatever_pillow_reads_is_an_item_and_the_rest_is_counted(model, folder):
    endings = ["gif", "avif", "ppm", "jp2", "tga", "pcx", "sgi", "dds", "dib"]
    for ending in endings:
        PHOTOS[0].save(folder / f"a.{ending}")
    pillow_heif.from_pillow(PHOTOS[0]).save(folder / "a.heic", quality=95)
    PHOTOS[0].save(folder / "a.eps")
    for name in ("a.txt", "sub/b.TXT", "README"):
        (folder / name).write_text("not a picture")
    source = vl.open_data(folder)
    codes, wanted = model.transform(source), model.transform(COLOUR[:1])
    assert len(codes) == len(endings) + 1
    assert np.linalg.norm(codes - wanted, axis=1).max() < 0.1 * np.linalg.norm(wanted)
    assert source.remarks == [
        "Skipped 4 file(s) that are not read as images: 2 .txt, 1 without an ending, 1 .eps."
    ]


def test_postscript_is_not_opened_under_another_name(model):
    PHOTOS[0].save("a.png", "EPS")
    with pytest.raises(InputError, match="no known image format"):
        model.transform("a.png")


def test_heic_names_its_extra(model, folder, monkeypatch):
    pillow_heif.from_pillow(PHOTOS[0]).save(folder / "a.HEIC")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(MissingExtraError, match=r"veclearn\[heic\]"):
        model.transform(folder / "a.HEIC")
    with pytest.raises(InputError, match=r"holds no images.*veclearn\[heic\]"):
        model.transform(folder)
    PHOTOS[0].save(folder / "b.png")
    assert "1 HEIC image(s), such as a.HEIC" in vl.open_data(folder).remarks[0]


def test_every_frame_is_an_item_with_its_own_code(model, denoiser, folder):
    PHOTOS[0].save(folder / "a.png", save_all=True, append_images=PHOTOS[1:2])
    PHOTOS[2].save(
        folder / "b.jpg", "WEBP", save_all=True, append_images=PHOTOS[3:4], lossless=True
    )
    pages = [PHOTOS[4], PHOTOS[5].resize((48, 48), Image.Resampling.NEAREST), *PHOTOS[6:]]
    pages[0].save(folder / "sub/c.tif", save_all=True, append_images=pages[1:])
    source = vl.open_data(folder)
    assert source.items().to_list() == [
        *("a.png#0", "a.png#1", "b.jpg#0", "b.jpg#1"),
        *(f"sub/c.tif#{i}" for i in range(4)),
    ]
    assert source.details()["folder"].to_list() == [None] * 4 + ["sub"] * 4
    distances = np.linalg.norm(model.transform(source)[:, None] - model.transform(COLOUR), axis=2)
    assert distances.argmin(axis=1).tolist() == list(range(8))
    assert np.array_equal(source.pictures(np.array([7, 1]), 24), COLOUR[[7, 1]])
    assert len(denoiser.transform(source)) == 8


def test_a_gif_alone_is_input(model, cli):
    PHOTOS[0].save("a.gif", save_all=True, append_images=PHOTOS[1:3])
    model.save("m.safetensors")
    cli("embed", "m.safetensors", "a.gif", "-o", "codes.npy")
    assert len(np.load("codes.npy")) == 3


def test_pages_of_several_sizes_find_their_targets(folder):
    shutil.copy(FILES / "scan-3-sizes.tif", folder / "a.tif")
    PHOTOS[0].save(folder / "b.png")
    shutil.copytree(folder, "targets")
    Path("targets/a.tif").rename("targets/a.tiff")
    for inputs, targets, count in (
        (folder, "targets", 4),
        ("in/a.tif", FILES / "scan-3-sizes.tif", 3),
    ):
        pairs = list(paired(vl.open_data(inputs), vl.open_data(targets)))
        assert len(pairs) == count and all(np.array_equal(*pair) for pair in pairs)


def test_files_of_two_channels_are_one_item_each():
    model = vl.PCA(3).fit(FILES / "channel-files")
    restored = model.inverse_transform(model.transform(FILES / "channel-files"))
    wanted = [tifffile.imread(file) for file in sorted((FILES / "channel-files").iterdir())]
    np.testing.assert_allclose(restored, np.moveaxis(wanted, 1, -1), atol=1)


@pytest.mark.parametrize("bands", [4, 6])
def test_every_band_is_learned_and_restored(folder, bands):
    images = np.random.default_rng(0).integers(0, 256, (4, 8, 8, bands), np.uint8)
    for i, image in enumerate(images):
        tifffile.imwrite(
            folder / f"{i}.tif", image, photometric="minisblack", planarconfig="contig"
        )
    model = vl.PCA(3).fit(folder)
    vl.restore(model, model.transform(folder), "out")
    assert np.array_equal([tifffile.imread(f"out/{i}.tif") for i in range(4)], images)


def test_infrared_is_not_opacity_to_a_colour_model(model):
    pixels = np.dstack([COLOUR[0], COLOUR[1, ..., 0]])
    tifffile.imwrite("a.tif", pixels, photometric="rgb", extrasamples=[0])
    source = vl.open_data("a.tif")
    np.testing.assert_allclose(model.transform(source), model.transform(COLOUR[:1]), atol=1e-5)
    assert "4 channels and the model has 3" in source.remarks[0]


@pytest.fixture
def with_broken(folder):
    for i, photo in enumerate(PHOTOS[:4]):
        photo.save(folder / ("sub" if i > 1 else "") / f"{2 * i}.png")
    PHOTOS[4].save(folder / "1.png")
    PHOTOS[4].resize((200, 200)).save(folder / "3.jpg")
    PHOTOS[4].save(folder / "sub/5.tif", save_all=True, append_images=PHOTOS[5:])
    for name in ("1.png", "3.jpg", "sub/5.tif"):
        whole = (folder / name).read_bytes()
        (folder / name).write_bytes(whole[: len(whole) // 2])
    (folder / "sub/7.gif").touch()
    return ["1.png", "3.jpg", "sub/5.tif", "sub/7.gif"]


def test_each_broken_file_is_refused_by_name_with_the_remedy(model, with_broken):
    for name in with_broken:
        with pytest.raises(InputError, match=rf"{Path(name).name}: .*--skip-broken"):
            model.transform(Path("in", name))
        with pytest.raises(InputError, match="No image is left"):
            vl.open_data(Path("in", name), skip_broken=True)


def test_skipping_broken_files_keeps_names_details_and_codes_aligned(model, with_broken, cli):
    model.save("m.safetensors")
    assert "--skip-broken" in cli.fails("embed", "m.safetensors", "in", "-o", "codes.csv")
    cli("embed", "m.safetensors", "in", "-o", "codes.csv", "--skip-broken")
    assert f"Skipped 4 broken image(s): {', '.join(with_broken)}." in " ".join(cli.err.split())
    codes = pl.read_csv("codes.csv")
    assert codes["item"].to_list() == ["0.png", "2.png", "sub/4.png", "sub/6.png"]
    np.testing.assert_allclose(codes.drop("item"), model.transform(COLOUR[:4]), atol=1e-4)
    source = vl.open_data("in", skip_broken=True)
    assert source.details()["folder"].to_list() == [None, None, "sub", "sub"]
    cli("fit", "pca", "in", "-o", "own.safetensors", "--skip-broken")
    assert "Read 4 rows" in cli.err and "1.png" in cli.err


def test_denoising_refuses_broken_files_before_the_work_or_skips_them(
    denoiser, with_broken, monkeypatch
):
    vl.denoise_files(denoiser, "in", "out", skip_broken=True)
    assert sorted(file.stem for file in Path("out").rglob("*.*")) == list("0246")
    for name in with_broken[1:]:
        Path("in", name).unlink()
    monkeypatch.setattr(type(denoiser), "denoise_in_place", lambda *_: pytest.fail("too late"))
    with pytest.raises(InputError, match=r"1\.png.*--skip-broken"):
        vl.denoise_files(denoiser, "in", "other")


def test_floats_among_8_bit_pictures_are_on_their_scale():
    Path("mixed").mkdir()
    scenes = samples.scenes(4, 16)
    for i, scene in enumerate(scenes):
        Image.fromarray(scene).save(f"mixed/{i}.png")
    tifffile.imwrite("mixed/4.tif", scenes[0].astype(np.float32))
    codes = vl.PCA(2).fit_transform("mixed")
    np.testing.assert_allclose(codes[4], codes[0], atol=1e-4)
