"""Every page, channel and tag of a file comes back from cleaning."""

import struct
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import samples
import tifffile
from PIL import Image, ImageSequence, PngImagePlugin
from samples import read_picture

import veclearn as vl
from veclearn.data.images.files import read_pictures
from veclearn.errors import OutputError

FILES = Path(__file__).parents[1] / "fixtures" / "images"
GREY = samples.scenes(6, 32).clip(10, 240)
COLOUR = samples.scenes(4, 32, channels=3).clip(10, 240)
BANDS = np.moveaxis(GREY, 0, -1)


@pytest.fixture
def clean(denoiser, monkeypatch):
    """Cleans with a model that brightens by one, so that every value can be accounted for."""

    def brighten(self, frames):
        frames += frames < 255 if frames.dtype == np.uint8 else frames != 65535
        return 1.0

    monkeypatch.setattr(type(denoiser), "denoise_in_place", brighten)

    def run(source, output="out.tif", **options):
        notes = []
        vl.denoise_files(denoiser, source, output, progress=notes.append, **options)
        run.notes = " ".join(report.note or "" for report in notes)
        return output

    return run


def brighter(pixels):
    return pixels + (pixels != (255 if pixels.dtype == np.uint8 else 65535))


def pages(path, mode):
    with Image.open(path) as image:
        return [np.asarray(page.convert(mode)) for page in ImageSequence.Iterator(image)]


def described(path):
    with tifffile.TiffFile(path) as file:
        series = [(series.shape, series.axes, series.dtype) for series in file.series]
        page = file.pages.first
        return series, len(file.pages), page.photometric, page.extrasamples, page.description


def tag(path, code, page=0):
    with tifffile.TiffFile(path) as file:
        return file.pages[page].tags.valueof(code)


@pytest.mark.parametrize(
    "name",
    [
        "four-channels.tif",
        "rgb-and-infrared.tif",
        "six-bands.tif",
        "geo.tif",
        "hyper.tif",
        "calibrated.ome.tif",
        "voxel-size.ome.tif",
        "stack-with-lut.tif",
    ],
)
def test_every_channel_is_cleaned_and_the_calibration_kept(clean, name):
    out = clean(FILES / name)
    assert np.array_equal(tifffile.imread(out), brighter(tifffile.imread(FILES / name)))
    assert described(out) == described(FILES / name)
    for code in (282, 320, 33550, 33922):
        assert np.array_equal(tag(out, code), tag(FILES / name, code))


IMAGEJ = {"axes": "TZCYX", "unit": "um", "Labels": list("abcdef"), "Ranges": (0, 9, 1, 8)}
OME = {"axes": "CZYX", "PhysicalSizeX": 0.1, "Channel": {"Name": ["µ", "b"]}}
GREY_BANDS = {"photometric": "minisblack", "planarconfig": "contig"}
PLANES = {"photometric": "minisblack", "planarconfig": "separate"}
LAYOUTS = {
    "imagej": (GREY.reshape(1, 3, 2, 32, 32), {"imagej": True, "metadata": IMAGEJ}, (3, 2)),
    "imagej-big-endian": (
        GREY.reshape(1, 3, 2, 32, 32).astype("u2"),
        {"imagej": True, "metadata": IMAGEJ, "byteorder": ">", "resolution": (2.5, 2.5)},
        (3, 2),
    ),
    "imagej-rgb": (COLOUR, {"imagej": True, "metadata": {"axes": "TYXS"}}, (4, 3)),
    "ome": (
        GREY.reshape(2, 3, 32, 32),
        {"ome": True, "metadata": OME, "compression": "lzw"},
        (3, 2),
    ),
    "planes": (GREY.astype("i2"), PLANES | {"metadata": None, "tile": (16, 16)}, (1, 6)),
    "named-axes": (BANDS, GREY_BANDS | {"metadata": {"axes": "YXC", "dye": "dapi"}}, (1, 6)),
    "two-bands": (BANDS[..., :2] / np.float32(2), GREY_BANDS, (1, 2)),
    "one-band": (GREY[..., None], {"description": "a note"}, (6, 1)),
    "rgb-planes": (GREY[:3], {"photometric": "rgb", "planarconfig": "separate"}, (1, 3)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_read_as_frames_and_channels_and_written_as_it_was(clean, layout):
    pixels, options, (frames, channels) = LAYOUTS[layout]
    tifffile.imwrite("a.tif", pixels, **options)
    assert read_picture("a.tif").frames.shape == (frames, 32, 32, channels)
    out = clean("a.tif")
    assert np.array_equal(tifffile.imread(out), tifffile.imread("a.tif") + 1)
    assert described(out) == described("a.tif")
    assert [tag(out, code) for code in (282, 50839)] == [
        tag("a.tif", code) for code in (282, 50839)
    ]


def test_a_channel_axis_gives_each_frame_its_own_channels():
    pixels = GREY.reshape(2, 3, 32, 32)
    tifffile.imwrite("a.tif", pixels, ome=True, metadata={"axes": "CZYX"})
    assert np.array_equal(read_picture("a.tif").frames, pixels.transpose(1, 2, 3, 0))


def test_an_imagej_stack_with_one_directory_is_whole(clean):
    tifffile.imwrite("a.tif", GREY, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    assert np.array_equal(tifffile.imread(clean("a.tif")), GREY + 1)


def test_an_ome_file_keeps_its_series_and_names_itself(clean):
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(GREY[:2], metadata={"axes": "CYX"}, subifds=1)
        file.write(GREY[:2, ::2, ::2], subfiletype=1)
        file.write(GREY[:5, :20], metadata={"axes": "ZYX"})
    xml = tifffile.tiffcomment("a.ome.tif")
    uuid = xml.split('UUID="')[1].split('"')[0]
    link = f'PlaneCount="2"><UUID FileName="a.ome.tif">{uuid}</UUID></TiffData>'
    tifffile.tiffcomment("a.ome.tif", xml.replace('PlaneCount="2"/>', link))
    out = clean("a.ome.tif", "b.ome.tif")
    assert 'FileName="b.ome.tif"' in tifffile.tiffcomment(out)
    assert np.array_equal(tifffile.imread(out, series=0), GREY[:2] + 1)
    assert np.array_equal(tifffile.imread(out, series=1), GREY[:5, :20] + 1)
    assert "SubIFDs" in clean.notes


def test_an_ome_set_of_several_files_is_cleaned_file_by_file(clean):
    Path("in").mkdir()
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(2)
    )
    for z in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{z}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" '
            'DimensionOrder="XYZCT" SizeX="32" SizeY="32" SizeZ="2" SizeC="1" SizeT="1">'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(f"in/{z}.ome.tif", GREY[z], description=xml, metadata=None)
    assert vl.open_data("in").count() == 2
    assert np.array_equal(tifffile.imread(clean("in", "out") + "/0.ome.tif"), GREY[:2] + 1)


@pytest.mark.parametrize(
    "name", ["white-is-zero-16.tif", "white-is-zero-16bit.tif", "stack-white-is-zero.tif"]
)
def test_white_is_zero_stays_the_same_picture(clean, name):
    shown = ~tifffile.imread(FILES / name)
    assert np.array_equal(read_picture(FILES / name).frames.squeeze(), shown)
    out = clean(FILES / name)
    assert described(out) == described(FILES / name)
    assert np.array_equal(~tifffile.imread(out), brighter(shown))
    if shown.ndim == 2:
        assert np.array_equal(Image.open(clean(FILES / name, "out.png")), brighter(shown))


@pytest.mark.parametrize(
    ("name", "mode"),
    [("fax-3-pages.tif", "L"), ("scan-3-sizes.tif", "L"), ("cmyk-jpeg.tif", "RGB")],
)
def test_scans_keep_every_page(clean, name, mode):
    out = clean(FILES / name)
    assert Image.open(out).mode == mode
    for before, after in zip(pages(FILES / name, mode), pages(out, mode), strict=True):
        assert np.array_equal(after, brighter(before))


def test_mixed_pages_keep_their_order_and_their_own_tags(clean):
    photo = Image.fromarray(COLOUR[0])
    modes = ["L", "1", "L", "P", "P", "CMYK", "RGB", "LAB"]
    written = [photo.rotate(90 * i).convert(mode) for i, mode in enumerate(modes)]
    written += [photo.resize((16, 16)), photo.resize((8, 8))]  # which looks like a pyramid
    written[0].save("a.tif", save_all=True, append_images=written[1:], dpi=(204, 98))
    wanted = pages("a.tif", "RGB")
    clean("a.tif", "a.tif", overwrite=True)
    for before, after in zip(wanted, pages("a.tif", "RGB"), strict=True):
        assert np.array_equal(after, brighter(before))
    assert tag("a.tif", 283, page=9) == (98, 1)


def test_pages_that_were_appended_stay_series_of_their_own(clean):
    for page in (GREY[0], GREY[1], GREY[2, :20], GREY[3]):
        tifffile.imwrite("a.tif", page, append=True)
    assert described(clean("a.tif")) == described("a.tif")
    assert np.array_equal(tifffile.imread("out.tif", series=3), GREY[3] + 1)


@pytest.mark.parametrize("mode", ["CMYK", "P", "1"])
def test_a_page_on_its_side_is_read_upright_and_stays_turned(clean, mode):
    page, exif = Image.fromarray(COLOUR[0, :20]).convert(mode), Image.Exif()
    exif[274] = 6
    page.save("a.tif", exif=exif)
    upright = np.rot90(np.atleast_3d(page.convert("L" if mode == "1" else "RGB")), -1)
    assert np.array_equal(read_picture("a.tif").upright().frames[0], upright)
    assert np.array_equal(read_picture(clean("a.tif")).upright().frames[0], brighter(upright))


def test_overviews_and_masks_are_written_but_are_not_items(clean):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(COLOUR[0], metadata=None)
        file.write(GREY[0] > 99, subfiletype=4, photometric="mask", metadata=None)
        file.write(COLOUR[0, ::2, ::2], subfiletype=1, metadata=None)
    assert vl.open_data("a.tif").count() == 1
    with tifffile.TiffFile(clean("a.tif")) as file:
        assert [page.subfiletype for page in file.pages] == [0, 4, 1]
        assert np.array_equal(file.pages[1].asarray(), GREY[0] > 99)
        assert np.array_equal(file.pages[2].asarray(), COLOUR[0, ::2, ::2] + 1)


@pytest.mark.parametrize("extras", [(2, 0), (0, 2)])
def test_only_the_declared_band_is_alpha(clean, extras):
    tifffile.imwrite("a.tif", BANDS[..., :5], photometric="rgb", extrasamples=extras)
    out = clean("a.tif")
    change = [1, 1, 1, *(extra == 0 for extra in extras)]
    assert np.array_equal(tifffile.imread(out), BANDS[..., :5] + change)
    assert described(out) == described("a.tif")


def test_premultiplied_alpha_is_undone_and_done_again(clean):
    stored = np.full((8, 8, 4), (20, 10, 4, 51), np.uint8)
    tifffile.imwrite("a.tif", stored, photometric="rgb", extrasamples=[1])
    assert read_picture("a.tif").frames[0, 0, 0].tolist() == [100, 50, 20, 51]
    assert np.array_equal(tifffile.imread(clean("a.tif")), stored) and tag("out.tif", 338) == (1,)


def test_a_colour_table_is_for_showing_unless_it_numbers_a_photos_colours(clean):
    ramp = np.arange(256, dtype=np.uint16) * 257
    tifffile.imwrite(
        "green.tif", GREY[0], imagej=True, colormap=np.stack([0 * ramp, ramp, 0 * ramp])
    )
    assert np.array_equal(vl.open_data("green.tif").picture(0).frames, pages("green.tif", "RGB"))
    photo = Image.fromarray(COLOUR[0]).quantize(256)
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    table = np.zeros((256, 3), np.uint16)
    palette = np.reshape(photo.getpalette(), (-1, 3))
    table[order[: len(palette)]] = palette * 256
    tifffile.imwrite("photo.tif", order[np.asarray(photo)], imagej=True, colormap=table.T)
    assert np.array_equal(tifffile.imread(clean("photo.tif")), np.asarray(photo.convert("RGB")) + 1)


def test_a_maps_projection_and_gaps_are_kept(denoiser):
    heights = samples.with_noise(GREY[0], 20).astype(np.float32)
    heights[:, :8] = -9999
    geo = [
        (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633), True),
        (34737, "s", 0, "WGS 84 / UTM zone 33N|", True),
        (42113, "s", 0, "-9999", True),
    ]
    tifffile.imwrite("a.tif", heights, extratags=geo, byteorder=">", compression="zlib")
    vl.denoise_files(denoiser, "a.tif", "b.tif")
    cleaned = tifffile.imread("b.tif")
    assert [tag("b.tif", entry[0]) for entry in geo] == [entry[3] for entry in geo]
    assert (cleaned[:, :8] == -9999).all()
    assert samples.psnr(cleaned[:, 8:], GREY[0, :, 8:]) > samples.psnr(
        heights[:, 8:], GREY[0, :, 8:]
    )


def test_what_a_format_cannot_hold_is_named_or_refused(clean):
    clean(FILES / "geo.tif", "out.png")
    assert "without its calibration" in clean.notes
    for name in ("scan-3-sizes.tif", "six-bands.tif", "rgb-and-infrared.tif", "fax-3-pages.tif"):
        with pytest.raises(OutputError, match=r"End the name in \.tif"):
            clean(FILES / name, "other.png")


@pytest.mark.parametrize("ending", ["ppm", "jp2", "j2k"])
def test_colour_depth_that_pillow_drops_is_named(clean, ending):
    for pixels in (COLOUR[0], COLOUR[0].astype(np.uint16) * 257):
        if ending == "ppm":
            header = f"P6 32 32 {np.iinfo(pixels.dtype).max}\n"
            Path("a.ppm").write_bytes(header.encode() + pixels.tobytes())
        else:
            Path(f"a.{ending}").write_bytes(imagecodecs.jpeg2k_encode(pixels, codecformat=ending))
        written = Image.open(clean(f"a.{ending}", "out.png"))
        np.testing.assert_allclose(written, COLOUR[0] + 1, atol=1)
        assert ("beyond 8 bits" in clean.notes) == (pixels.dtype == np.uint16)


def test_an_avif_of_ten_bits_is_named(clean):
    for bits, pixels in ((8, COLOUR[0]), (10, COLOUR[0].astype(np.uint16) * 4)):
        Path("a.avif").write_bytes(imagecodecs.avif_encode(pixels, bitspersample=bits))
        clean("a.avif", "out.png")
        assert ("beyond 8 bits" in clean.notes) == (bits > 8)


XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description xmp:Rating="5"/></x:xmpmeta>'
KEYWORD = b"\x1c\x02\x19\0\x05beach"  # in IPTC


def info(path, *names):
    with Image.open(path) as image:
        image.load()
        return [image.info[name] for name in names]


@pytest.mark.parametrize("ending", ["jpg", "webp", "avif", "heic", "gif"])
def test_captions_are_kept_or_named_as_lost(clean, ending):
    pillow_heif.register_heif_opener()
    iptc = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(KEYWORD)) + KEYWORD
    extra = struct.pack(">2H", 0xFFED, 2 + len(iptc)) + iptc
    Image.fromarray(COLOUR[0]).save(name := f"a.{ending}", xmp=XMP, comment="dusk", extra=extra)
    kept = {"jpg": ["xmp", "comment", "photoshop"], "gif": ["comment"]}.get(ending, ["xmp"])
    assert info(clean(name, f"b.{ending}"), *kept) == info(name, *kept)
    assert "without" not in clean.notes
    clean(name, "b.tif")
    assert "without some of its metadata" in clean.notes


@pytest.mark.parametrize("pixels", [COLOUR[0], COLOUR[0].astype(np.uint16) * 250])
def test_a_png_keeps_its_gamma_and_texts(clean, pixels):
    data = imagecodecs.png_encode(pixels)
    with open("a.png", "wb") as file:
        file.write(data[:33])
        PngImagePlugin.putchunk(file, b"gAMA", struct.pack(">I", 100_000))
        file.write(data[33:-12])
        PngImagePlugin.putchunk(file, b"tEXt", b"Author\0Ada")  # behind the pixels
        file.write(data[-12:])
    assert info(clean("a.png", "b.png"), "gamma", "Author") == [1, "Ada"]


def test_what_follows_a_jpegs_picture_is_named_and_no_longer_pointed_to(clean):
    photo = Image.fromarray(COLOUR[0])
    photo.save("stereo.mpo", save_all=True, append_images=[photo])
    photo.save("motion.jpg", xmp=XMP.replace(b"xmp:Rating", b"GCamera:MicroVideoOffset"))
    for name in ("stereo.mpo", "motion.jpg"):
        assert "xmp" not in Image.open(clean(name, "out.jpg")).info
        assert "without its further pictures or video" in clean.notes


def test_a_tiff_keeps_an_instruments_tags(clean):
    tags = [
        (33723, "B", len(KEYWORD), KEYWORD, True),
        (34682, "s", 0, "[Scan]\r\nPixelWidth=1e-9\r\n", True),
        (51123, "s", 0, '{"Exposure-ms": 10}', True),
        (65000, "s", 0, "5 µm".encode("latin-1"), True),
    ]
    scale = {"resolution": (100, 100), "resolutionunit": "centimeter"}
    tifffile.imwrite("a.tif", GREY[0], metadata=None, extratags=tags, **scale)
    assert np.array_equal(read_picture(clean("a.tif")).frames.squeeze(), GREY[0] + 1)
    for code, *_ in tags:
        assert tag("out.tif", code) and tag("out.tif", code) == tag("a.tif", code)
    assert info(clean("a.tif", "out.png"), "dpi") == [(254, 254)]
    assert "without its calibration" in clean.notes


def test_a_tiffs_caption_and_software_are_kept_or_named_as_lost(clean):
    Image.fromarray(COLOUR[0]).save("a.tif", tiffinfo={270: "dusk", 305: "Scanner 1"})
    clean("a.tif")
    assert [tag("out.tif", code) for code in (270, 305)] == ["dusk", "Scanner 1"]
    clean("a.tif", "out.png")
    assert "without some of its metadata" in clean.notes


def test_a_tiffs_exif_and_a_bmps_opacity_are_named_as_lost(clean):
    Path("in").mkdir()
    Image.fromarray(COLOUR[0]).save("in/a.tif", tiffinfo={34665: {36867: "2020:01:01 10:00:00"}})
    masks = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    header = struct.pack("<I2i2H6I4I", 56, 2, 2, 1, 32, 3, 16, 0, 0, 0, 0, *masks)
    Path("in/a.bmp").write_bytes(b"BM" + struct.pack("<3I", 86, 0, 70) + header + bytes(range(16)))
    clean("in", "out")
    assert "without its EXIF" in clean.notes and "without its opacity" in clean.notes


def timing(path):
    with Image.open(path) as image:
        loop, durations = image.info.get("loop"), []
        for frame in ImageSequence.Iterator(image):
            frame.load()
            durations.append(frame.info.get("duration"))
    return loop, durations


@pytest.mark.parametrize(
    ("ending", "options"),
    [
        ("png", {"loop": 3}),
        ("png", {"default_image": True}),
        ("gif", {"loop": 0}),
        ("gif", {"loop": 2}),
        ("gif", {}),
        ("webp", {"loop": 3, "lossless": True}),
        ("avif", {}),
    ],
)
def test_an_animation_keeps_its_frames_and_timing(clean, ending, options):
    first, *others = map(Image.fromarray, COLOUR)
    durations = [40, 100, 250, 70][: 3 if "default_image" in options else 4]
    first.save(f"a.{ending}", save_all=True, append_images=others, duration=durations, **options)
    out = clean(f"a.{ending}", f"b.{ending}")
    assert timing(out) == timing(f"a.{ending}")
    change = np.array(pages(out, "RGB"), float) - pages(f"a.{ending}", "RGB")
    assert np.abs(change - 1).mean() <= (1 if ending == "avif" else 0)


@pytest.mark.parametrize("ending", ["gif", "png", "webp"])
def test_a_moving_shape_leaves_no_trail(clean, ending):
    frames = np.zeros((3, 16, 16, 4), np.uint8)
    for i in range(3):
        frames[i, 4:8, 4 * i : 4 * i + 4] = (200, 30, 30, 255)
        frames[i, 5, 4 * i + 1] = 0  # libwebp declares no alpha if each frame is an opaque box
    first, *others = map(Image.fromarray, frames)
    options = {"disposal": 2} if ending == "gif" else {}
    first.save(f"a.{ending}", save_all=True, append_images=others, duration=50, **options)
    written = np.array(pages(clean(f"a.{ending}", f"b.{ending}"), "RGBA"))
    assert np.array_equal(written[..., 3], frames[..., 3])


def test_an_animation_can_become_a_stack(clean):
    wanted = brighter(np.array(pages(FILES / "animated.png", "RGB")))
    assert len(wanted) > 1 and np.array_equal(pages(clean(FILES / "animated.png"), "RGB"), wanted)


@pytest.mark.parametrize("name", ["grey16-transparent.png", "grey4-transparent.png"])
def test_a_transparent_grey_stays_transparent(clean, name):
    opacity = imagecodecs.png_decode(Path(clean(FILES / name, "out.png")).read_bytes())[..., 1]
    left, right = np.hsplit(opacity, 2)
    assert not left.any() and (right == np.iinfo(opacity.dtype).max).all()


def test_a_folder_keeps_each_files_format(clean):
    Path("in").mkdir()
    photo, deep = Image.fromarray(COLOUR[0]), Image.fromarray(GREY[0].astype(np.uint16) * 250)
    for name in ("a.ppm", "a.jp2", "a.tga", "a.pcx", "a.sgi", "a.gif"):
        photo.save(f"in/{name}")
    for name in ("deep.pgm", "deep.jp2"):
        deep.save(f"in/{name}")
    photo.convert("RGBA").save("in/misnamed.jpg", "PNG")
    heif = pillow_heif.from_pillow(photo)
    heif.add_from_pillow(photo.resize((48, 40)))
    heif.save("in/a.heic")
    clean("in", "out")
    assert "a.sgi.tif" in clean.notes
    for file in Path("in").iterdir():
        written = read_pictures("out/a.sgi.tif" if file.suffix == ".sgi" else f"out/{file.name}")
        for before, after in zip(read_pictures(file), written, strict=True):
            assert after.format == before.format or file.suffix == ".sgi"
            error = np.abs(after.colours - (before.colours + 1.0)).mean()
            assert error <= (1.5 if file.suffix == ".heic" else 0), file
    assert read_picture("out/deep.pgm").frames.dtype == np.uint16


WITHOUT_CODECS = """
import sys; sys.modules["imagecodecs"] = None
from pathlib import Path
from veclearn.data.images.files import read_pictures, write_pictures
for path in Path().glob("*.tif"):
    write_pictures(Path("out", path), read_pictures(path), "TIFF")
"""


def test_compressed_pages_are_read_and_written_without_the_codecs():
    lzw = {"compression": "lzw"}
    tifffile.imwrite("negative.tif", GREY, photometric="miniswhite", **lzw)
    tifffile.imwrite("deep.tif", GREY.astype("u2") * 9, photometric="miniswhite", **lzw)
    tifffile.imwrite("ome.tif", GREY.reshape(3, 2, 32, 32), ome=True, **lzw)
    tifffile.imwrite("bands.tif", BANDS, compression="zlib", predictor=True, **GREY_BANDS)
    tifffile.imwrite("swapped.tif", GREY.astype("u2") * 9, byteorder=">", **lzw)
    Image.fromarray(COLOUR[0]).quantize(99).save("palette.tif", compression="tiff_lzw")
    for name in ("fax-3-pages.tif", "cmyk-jpeg.tif"):
        Path(name).write_bytes((FILES / name).read_bytes())
    Path("out").mkdir()
    subprocess.run([sys.executable, "-c", WITHOUT_CODECS], check=True)
    for path in Path().glob("*.tif"):
        assert np.array_equal(read_picture("out" / path).frames, read_picture(path).frames), path
