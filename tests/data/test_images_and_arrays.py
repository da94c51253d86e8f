import gzip
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import samples
import tifffile
from PIL import Image, ImageOps
from samples import read_picture
from scipy import sparse

import veclearn as vl
from veclearn.errors import InputError

COLOUR = samples.scenes(6, 24, channels=3)


@pytest.fixture(scope="module")
def model():
    return vl.PCA(4).fit(COLOUR)


def test_every_kind_of_file_gives_the_same_code(model):
    image, deep = Image.fromarray(COLOUR[0]), COLOUR[0].astype(np.uint16) * 257
    for name in ("a.png", "a.bmp", "a.TIF"):
        image.save(name)
    image.save("a.webp", lossless=True)
    image.convert("RGBA").save("alpha.png")
    image.quantize(256).save("palette.png")
    image.quantize(256).save("palette.tif")
    image.resize((96, 72), Image.Resampling.NEAREST).save("large.png")
    Path("deep.png").write_bytes(imagecodecs.png_encode(deep))
    tifffile.imwrite(
        "deep.tif",
        deep.transpose(2, 0, 1),
        photometric="rgb",
        planarconfig="separate",
        compression="lzw",
    )
    wanted, found = model.transform(COLOUR[:1]), model.transform(".")
    assert len(found) == 10
    assert np.linalg.norm(found - wanted, axis=1).max() < 0.12 * np.linalg.norm(wanted)


@pytest.mark.parametrize("turn", range(1, 9))
def test_exif_orientation_is_applied(turn):
    exif = Image.Exif()
    exif[274] = turn
    Image.fromarray(COLOUR[0, :16]).save("a.jpg", exif=exif)
    assert np.array_equal(
        read_picture("a.jpg").upright().frames[0], ImageOps.exif_transpose(Image.open("a.jpg"))
    )


def test_sixteen_bits_are_not_clipped_or_rounded():
    deep = np.arange(1000, 1000 + 8 * 8 * 3, dtype=np.uint16).reshape(8, 8, 3)
    Path("colour.png").write_bytes(imagecodecs.png_encode(deep))
    Image.fromarray(deep[..., 0]).save("grey.png")
    assert np.array_equal(read_picture("colour.png").frames[0], deep)
    assert np.array_equal(read_picture("grey.png").frames[0], deep[..., :1])


def test_an_unreadable_image_is_named(model):
    Image.fromarray(COLOUR[0]).save("a.png")
    Path("b.png").write_bytes(Path("a.png").read_bytes()[:200])
    with pytest.raises(InputError, match=r"b\.png"):
        model.transform(".")


def test_huge_declared_sizes_are_refused(model):
    Image.new("L", (1, 1)).save("a.png")
    data = Path("a.png").read_bytes()
    header = b"IHDR" + struct.pack(">2I5B", 90_000, 90_000, 8, 0, 0, 0, 0)
    Path("a.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    Path("a.idx").write_bytes(struct.pack(">4B3I", 0, 0, 8, 3, 2**31, 2**15, 2**15))
    for name in ("a.png", "a.idx"):
        with pytest.raises(InputError, match="limit"):
            model.transform(name)


def test_array_files_read_alike():
    images = COLOUR[..., 0]
    np.save("a.npy", images)
    np.savez_compressed("a.npz", x_train=images, x_test=images[:2], y_train=np.arange(6))
    Path("a-idx3-ubyte.gz").write_bytes(
        gzip.compress(struct.pack(">4B3I", 0, 0, 8, 3, *images.shape) + images.tobytes())
    )
    model = vl.PCA(3).fit(images)
    for name in ("a.npy", "a.npz", "a-idx3-ubyte.gz"):
        np.testing.assert_array_equal(model.transform(name), model.transform(images))
    assert len(model.transform("a.npz:x_test")) == 2
    assert vl.open_data("a.npz").column("y_train").to_list() == list(range(6))


def test_sparse_files_and_pickles():
    matrix = sparse.random_array((40, 9), density=0.3, rng=0).tocsr()
    sparse.save_npz("s.npz", matrix)
    np.testing.assert_allclose(
        vl.PCA(2).fit_transform("s.npz"), vl.PCA(2).fit_transform(matrix.toarray()), atol=1e-9
    )
    np.save("objects.npy", np.array([[{}, {}]]))
    with pytest.raises(InputError, match="not a whole array"):
        vl.PCA(1).fit("objects.npy")


def test_every_channel_of_an_array_is_learned_from():
    images = samples.scenes(6, 12, channels=2)
    model = vl.PCA(5).fit(images)
    assert np.array_equal(model.inverse_transform(model.transform(images)), images)


def test_one_colour_image_is_one_item(model):
    np.testing.assert_array_equal(model.transform(COLOUR[0]), model.transform(COLOUR[:1]))


def test_threads_reach_the_decoding_of_images(monkeypatch):
    counts = []
    monkeypatch.setattr(
        "veclearn.machine.ThreadPoolExecutor", lambda n: counts.append(n) or ThreadPoolExecutor(n)
    )
    for i, image in enumerate(COLOUR):
        Image.fromarray(image).save(f"{i}.png")
    vl.PCA(2, n_jobs=7).fit_transform(".")
    assert set(counts) == {7}


def test_reading_a_large_image_neither_warns_nor_touches_the_filters(monkeypatch, recwarn):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 400)
    monkeypatch.delattr("warnings.catch_warnings")
    Image.fromarray(COLOUR[0]).save("a.png")
    assert np.array_equal(read_picture("a.png").frames[0], COLOUR[0]) and not recwarn
    monkeypatch.undo()


WITHOUT_CODECS = """
import sys; sys.modules["imagecodecs"] = None
from pathlib import Path
import numpy as np
from veclearn.data.images.files import read_pictures
for path in sorted(Path().glob("*.*")):
    try:
        np.save(f"read/{path.name}", read_pictures(path)[0].upright().frames)
    except ImportError as error:
        print(error)
"""


def test_ordinary_compressed_tiffs_need_no_extra_and_others_name_it():
    grey, deep = COLOUR[..., 0], COLOUR[0].astype(np.uint16) * 251
    turned = {"extratags": [(274, "H", 1, 6, True)]}
    ordinary = {
        "colour": (COLOUR[0, :20], {"compression": "lzw", **turned}),
        "planes": (COLOUR[0].transpose(2, 0, 1), {"compression": "lzw", "photometric": "rgb"}),
        "stack": (grey.astype(np.uint16) * 251, {"compression": "lzw", "predictor": True}),
        "floats": (grey[0] / np.float32(7), {"compression": "zlib", "predictor": True}),
        "jpeg": (COLOUR[0], {"compression": "jpeg"}),
        "deflated": (deep, {"compression": "zlib", "predictor": True}),
    }
    for name, (pixels, options) in ordinary.items():
        tifffile.imwrite(f"{name}.tif", pixels, **options)
    tifffile.imwrite("deep.tif", deep, compression="lzw")
    Path("deep.png").write_bytes(imagecodecs.png_encode(deep))
    Path("read").mkdir()
    done = subprocess.run([sys.executable, "-c", WITHOUT_CODECS], capture_output=True, text=True)
    assert done.stdout.count("pip install 'veclearn[codecs]'") == 2, done.stderr
    for name in ordinary:
        wanted = read_picture(f"{name}.tif").upright().frames
        np.testing.assert_allclose(
            np.load(f"read/{name}.tif.npy"), wanted, atol=2 * (name == "jpeg")
        )
