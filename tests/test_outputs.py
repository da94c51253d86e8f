"""Only our own earlier output is replaced."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image

import veclearn as vl
from veclearn.errors import OutputError


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def inputs(in_own_folder, words, denoiser):
    for folder in ("photos", "originals"):
        Path(folder).mkdir()
        for i, image in enumerate(samples.scenes(6, 24)):
            Image.fromarray(image).save(f"{folder}/{i}.png")
    Path("links").mkdir()
    for i in range(3):
        Path(f"links/{i}.png").symlink_to(f"../photos/{i}.png")
    Path("hard.png").hardlink_to("photos/0.png")
    Path("loop.csv").symlink_to("loop.csv")
    Path("notes.txt").write_text("\n".join(samples.topic_texts(50)[0]))
    Path("to-notes.csv").symlink_to("notes.txt")
    Path("m.checkpoint").write_text("my own file")
    Path("vectors.tsv").write_text("cat\t0.5\t1.5\ndog\t0.25\t1.0\n")
    samples.orchard().write_csv("orchard.csv")
    samples.orchard().select("height", "crop").write_csv("numbers.csv")
    words.save("words")
    denoiser.save("denoiser")
    (pixels := vl.PCA(2).fit("photos")).save("pixels")
    vl.PCA(2, drop=["variety"]).fit("orchard.csv").save("rows")
    vl.embed(pixels, "photos").write_csv("codes.csv")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit pca orchard.csv -o notes.txt", "not a veclearn model"),
        ("fit pca orchard.csv -o numbers.csv", "not a veclearn model"),
        ("fit pca orchard.csv -o orchard.csv --overwrite", "one of the inputs"),
        ("fit word2vec notes.txt -o m", "where the checkpoint would go"),
        ("denoise denoiser photos -o originals", "may be an original"),
        ("denoise denoiser photos -o links", "one of the inputs"),
        ("denoise denoiser photos/0.png -o originals", "may be an original"),
        ("restore pixels codes.csv -o originals", "may be an original"),
        ("map pixels links -o links/0.png", "one of the inputs"),
        ("map pixels links -o photos/1.png", "one of the inputs"),
        ("map pixels photos -o hard.png", "one of the inputs"),
        ("embed rows orchard.csv -o loop.csv", "circle"),
        ("embed rows orchard.csv -o to-notes.csv", "not an earlier output"),
        ("embed pixels photos -o orchard.csv", "labels"),
        ("convert vectors.tsv . --to projector --overwrite", "one of the inputs"),
        ("convert words . --to projector", "may be an original"),
        ("convert words notes.txt --to word2vec", "not an earlier output"),
        ("convert denoiser notes.txt --to onnx", "not an earlier output"),
        ("demo -o originals", "may be an original"),
    ],
)
def test_a_file_that_is_not_ours_is_kept(cli, command, message):
    before = everything()
    assert message in cli.fails(*command.split())
    assert everything() == before


@pytest.mark.parametrize(
    "command",
    [
        "fit pca orchard.csv -o rows",
        "fit pca photos -o photos/m",
        "fit pca orchard.csv -o notes.txt --overwrite",
        "embed rows orchard.csv -o numbers.csv",
        "embed rows orchard.csv -o codes.csv",
        "map rows orchard.csv -o originals/0.png",
        "map pixels photos -o photos/map.png",
        "classify rows orchard.csv --labels variety -o labelled.csv",
        "suggest pixels photos -n 3 -o photos/todo.csv",
        "restore pixels codes.csv -o back",
        "denoise denoiser photos -o cleaned",
        "denoise denoiser photos -o originals --overwrite",
        "convert words projector --to projector",
        "convert words vectors.tsv --to glove",
    ],
)
def test_a_command_can_be_run_again_and_leaves_nothing_else(cli, command):
    cli(*command.split())
    names = set(everything())
    cli(*command.split())
    assert set(everything()) == names and not any(p.name.startswith(".") for p in names)
    assert vl.open_data("photos").count() == 6


EDITS = {
    "filled": lambda sheet: sheet.write_csv(),
    "note below": lambda sheet: sheet.write_csv() + "done up to here\n",
    "renamed": lambda sheet: sheet.rename({"label": "verdict"}).write_csv(),
    "all renamed": lambda sheet: sheet.select(nr="item", verdict="label").write_csv(separator=";"),
    "only a note": lambda sheet: sheet.with_columns(label=None, note="label").write_csv(),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("command", ["suggest", "cluster", "embed", "outliers"])
def test_what_a_person_typed_is_never_replaced(cli, edit, command):
    cli("suggest", "rows", "orchard.csv", "-n", 5, "-o", "sheet.csv")
    sheet = pl.read_csv("sheet.csv").with_columns(label=pl.Series(["ok", *[None] * 4]))
    Path("sheet.csv").write_text(text := EDITS[edit](sheet), "utf-8")
    assert "would be lost" in cli.fails(command, "rows", "orchard.csv", "-o", "sheet.csv")
    assert Path("sheet.csv").read_text("utf-8") == text


def test_a_corrected_result_is_kept(cli):
    command = ["classify", "rows", "orchard.csv", "--labels", "variety", "-o", "out.csv"]
    cli(*command)
    Path("out.csv").write_bytes(Path("out.csv").read_bytes().replace(b"Comice", b"Cosmic", 1))
    assert "would be lost" in cli.fails(*command)


def test_one_of_our_folders_does_not_vouch_for_what_was_put_in_it(cli):
    cli("restore", "pixels", "codes.csv", "-o", "back")
    shutil.copy("originals/3.png", "back/3.png")
    assert "3.png" in cli.fails("restore", "pixels", "codes.csv", "-o", "back")


def test_a_contact_sheet_gives_way_to_a_file_of_its_name(cli):
    photo = Path(shutil.copy("photos/0.png", "groups.png")).read_bytes()
    for _ in range(2):
        cli("cluster", "pixels", "photos", "-n", 2, "-o", "groups.csv", "--overwrite")
        assert "groups-2.png" in cli.err and Path("groups.png").read_bytes() == photo


def test_python_saves_by_the_same_rule(words):
    for save in (words.save, words.vectors_.save):
        with pytest.raises(OutputError, match="not a veclearn model"):
            save("notes.txt")
    Path("empty").touch()
    words.save("empty")
    words.save("notes.txt", overwrite=True)
    assert len(vl.load_vectors("notes.txt")) == len(vl.load_vectors("empty")) == 32


def test_a_folder_that_is_a_mount_point_can_be_written_to(cli, monkeypatch):
    def replace(source, target, replace=os.replace):
        if ("volume" in Path(source).parts) != ("volume" in Path(target).parts):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        replace(source, target)

    Path("volume").mkdir()
    monkeypatch.setattr(os, "replace", replace)
    cli("restore", "pixels", "codes.csv", "-o", "volume")
    assert np.asarray(Image.open("volume/5.png")).shape == (24, 24)


def test_images_that_were_cleaned_in_place_are_originals_still(cli):
    cli("denoise", "denoiser", "originals", "-o", "originals", "--overwrite")
    assert "may be an original" in cli.fails("denoise", "denoiser", "photos", "-o", "originals")


def test_an_output_folder_inside_the_input_is_not_cleaned_again(cli):
    for _ in range(2):
        cli("denoise", "denoiser", "photos", "-o", "photos/clean")
    assert len(list(Path("photos").rglob("*.png"))) == 12


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_image_stays_private_when_its_folder_is_cleaned_in_place(denoiser):
    Path("private").mkdir()
    Image.fromarray(samples.scenes(1)[0]).save(path := Path("private/a.png"))
    path.chmod(0o600)
    vl.denoise_files(denoiser, "private", "private", overwrite=True)
    assert path.stat().st_mode & 0o777 == 0o600
