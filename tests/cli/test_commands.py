import functools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image

import veclearn as vl
from veclearn.cli.app import app
from veclearn.models.denoiser.model import SIZES
from veclearn.models.rows import autoencoder, pca_choice
from veclearn.models.words import word2vec
from veclearn.tasks.map.content import LAYOUTS
from veclearn.vectors.formats.write import FORMATS
from veclearn.vectors.pooling import WEIGHTINGS

TEXTS, TOPICS = samples.topic_texts()


def veclearn(*words, before="", **options):
    code = f"{before}\nfrom veclearn.cli import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", code, *words], capture_output=True, text=True, **options
    )


@pytest.fixture
def text():
    Path("text.txt").write_text("\n".join(TEXTS))
    return "text.txt"


@pytest.fixture
def photos():
    for i, image in enumerate(samples.scenes(12, 40, channels=3)):
        (folder := Path("photos", "ab"[i % 2])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[: 30 + i] // (1 + 3 * (i % 2))).save(
            folder / f"{i:02}.{['png', 'jpg'][i % 3 == 0]}"
        )
    return "photos"


def test_every_command_has_an_example(cli):
    for words in [[name] for name in app.commands] + [
        ["fit", name] for name in app.commands["fit"].commands
    ]:
        assert f"veclearn {words[0]}" in cli(*words, "--help").partition("Example:")[2]


def test_a_text_job(cli, text):
    cli("fit", "word2vec", text, "-o", "m", "--dim", 16, "--epochs", 5, "--seed", 0)
    assert "words/s" in cli.err and sorted(os.listdir()) == ["m", text]
    cli("convert", "m", "v.txt.gz", "--to", "glove")
    assert cli.json("similar", "m", "Cat") == cli.json("similar", "v.txt.gz", "cat")
    assert cli.json("analogy", "m", "cat", "dog", "red")[0]["word"] in samples.TOPICS["colours"]
    assert cli.json("info", "m")["words"] == 32
    Path("new.txt").write_text("cat dog\n\nred\n")
    cli("embed", "m", "new.txt", "-o", "codes.npy")
    assert np.load("codes.npy").any(axis=1).tolist() == [True, False, True]
    Path("pairs.txt").write_text("cat dog 9\ncat red 1\nsaw drill 8\nx y 1")
    assert "3 of 4 (75%)" in cli("evaluate", "m", "--pairs", "pairs.txt")
    pl.DataFrame({"body": TEXTS, "topic": TOPICS[:12] + [None] * 1988}).write_csv("t.csv")
    assert "--text-column" in cli.fails("embed", "m", "t.csv", "-o", "codes.csv")
    cli("classify", "m", "t.csv", "--text-column", "body", "--labels", "topic", "-o", "out.parquet")
    assert (pl.read_parquet("out.parquet")["label"] == pl.Series(TOPICS)).mean() > 0.95


def test_a_language_model_job(cli):
    Path("text.txt").write_text("one two three four\n")
    cli("fit", "lm", "text.txt", "-o", "m", "--dim", 8, "--hidden", 16, "--context", 2, "--seed", 0)
    assert cli.json("predict", "m", "one two")[0]["word"] == "three"
    assert cli("predict", "m", "one", "--sample", 3, "--seed", 1) == "one two three four\n"
    assert "is for --sample" in cli.fails("predict", "m", "one", "--temperature", 0.5)
    assert "without --sample" in cli.fails("predict", "m", "one", "--sample", 3, "-n", 2)
    assert cli.json("evaluate", "m", "text.txt")["error_rate"] == 0
    assert len(cli.json("similar", "m", "one")) == 3


def test_a_table_job(cli, orchard_csv):
    cli("fit", "pca", orchard_csv, "-o", "m", "--id", "tree", "--dim", 8)
    assert "Categories: variety (3), grafted (2)" in cli.err
    cli("embed", "m", orchard_csv, "-o", "codes.csv")
    cli("restore", "m", "codes.csv", "-o", "back.csv")
    assert (
        pl.read_csv("back.csv")
        .drop("height", "crop")
        .equals(pl.read_csv(orchard_csv).drop("height", "crop"))
    )
    assert "height" in cli("info", "m").partition("component")[2]
    assert cli.json("evaluate", "m", orchard_csv, "-o", "e.png")["variance_kept"] == pytest.approx(
        1
    )
    cli("map", "m", orchard_csv, "-o", "map.svg", "--color", "variety")
    assert "--drop variety" in cli.err and "Comice" in Path("map.svg").read_text()
    cli("outliers", "m", orchard_csv, "-o", "odd.csv")
    assert pl.read_csv("odd.csv").columns == ["item", "score", "outlier", "columns"]


def test_labelling_codes_from_a_file_never_loses_labels(cli):
    points, labels = samples.blobs()
    np.save("codes.npy", points)
    cli("suggest", "codes.npy", "-n", 9, "-o", "labels.csv")
    table = pl.read_csv("labels.csv")
    table.with_columns(
        label=pl.Series(np.array(["=a", "b", "c"])[labels[table["item"]]])
    ).write_csv("labels.csv")
    assert "would be lost" in cli.fails("suggest", "codes.npy", "-n", 9, "-o", "labels.csv")
    assert (
        cli.json("classify", "codes.npy", "--labels", "labels.csv", "-o", "out.csv")[
            "cross_validated_accuracy"
        ]
        == 1
    )
    assert pl.read_csv("out.csv")["label"].to_list() == np.array(["'=a", "b", "c"])[labels].tolist()


def test_an_image_job(cli, photos):
    cli("fit", "pca", photos, "-o", "m", "--dim", 6)
    cli("embed", "m", photos, "-o", "codes.parquet")
    for _ in range(2):
        cli("restore", "m", "codes.parquet", "-o", "back")
    assert Image.open("back/a/00.png").mode == "RGB"
    assert "original" in cli.fails("restore", "m", "codes.parquet", "-o", photos)
    assert cli.json("similar", "m", "photos/b/01.png", "--in", photos)[0]["folder"] == "b"
    cli("suggest", "m", photos, "-n", 4, "-o", "labels.csv")
    cli("cluster", "m", photos, "-n", 2, "-o", "groups.csv")
    assert Image.open("labels.png").width > 300
    assert pl.read_csv("groups.csv")["cluster"].rle_id().max() == 1


def test_a_denoising_job(cli, photos, denoiser):
    denoiser.save("m")
    scores = cli.json("evaluate", "m", photos, "--noise", "gaussian:30", "-o", "strips.png")
    assert scores["psnr"] > scores["noisy_psnr"] + 4
    cli("denoise", "m", photos, "-o", "cleaned")
    both = "--noise", "gaussian:30", "--targets", "cleaned"
    assert "only one" in cli.fails("evaluate", "m", photos, *both)
    cli("embed", "m", "cleaned", "-o", "codes.csv")
    assert pl.read_csv("codes.csv")["item"][0] == "a/00.jpg"
    cli("map", "m", photos, "-o", "map.png")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit word2vec missing.txt -o m", "missing.txt"),
        ("fit word2vec text.txt -o no/such/m", "Cannot write"),
        ("fit word2vec text.txt -o text.txt", "one of the inputs"),
        ("fit word2vec orchard.csv -o m", "--text-column"),
        ("fit pca text.txt -o m", "fit word2vec"),
        ("fit pca orchard.csv -o m --drop nothing", "Its columns are"),
        ("fit denoiser orchard.csv -o m", "not an image"),
        ("similar pca cat", "--in"),
        ("similar words cta", "Did you mean"),
        ("analogy pca a b c", "no words"),
        ("predict words cat", "fit lm"),
        ("restore words orchard.csv -o back.csv", "Fit pca"),
        ("denoise pca orchard.csv -o out", "fit denoiser"),
        ("restore words orchard.csv -o out.csv", "way back"),
        ("embed pca orchard.csv -o codes.txt", ".npy"),
        ("map pca -o map.png", "INPUT"),
        ("convert pca m.onnx --to onnx", "autoencoder"),
        ("info orchard.csv", "not a model"),
        ("fit pca orchard.csv -o m --resume", "has no checkpoint"),
        ("fit pca orchard.csv -o m --image-size 9", "is for images"),
        ("embed pca orchard.csv -o c.npy --weighting mean", "is for text models"),
        ("embed pca orchard.csv -o c.npy --limit 9", "is for text models"),
        ("embed words text.txt -o c.npy --decimal ,", "is for tables"),
        ("similar words cat --id tree", "--in"),
        ("map pca orchard.csv -o map.png --show tree", ".html"),
        ("map pca orchard.csv -o map.png --words 9", "text model"),
    ],
)
def test_a_mistake_is_one_line_that_says_what_would_work(
    cli, text, orchard_csv, words, command, message
):
    words.save("words")
    vl.PCA(2).fit(orchard_csv).save("pca")
    assert message in cli.fails(*command.split())
    assert sorted(os.listdir()) == [orchard_csv, "pca", text, "words"]


def test_word_queries_load_no_heavy_library(words, text):
    words.save("m")
    block = "import sys; sys.modules.update(numba=None, sklearn=None, torch=None)"
    for command in (
        "--help",
        "similar m cat",
        "analogy m cat dog red",
        "embed m text.txt -o c.npy",
        "info m",
    ):
        assert veclearn(*command.split(), before=block).stderr == ""


def test_without_pytorch_the_error_says_how_to_install_it(orchard_csv):
    hide = (
        "import importlib.util as u; f = u.find_spec; u.find_spec = lambda n, *a: "
        "None if n == 'torch' else f(n, *a)"
    )
    assert (
        "pip install 'veclearn[torch]'"
        in veclearn("fit", "autoencoder", orchard_csv, "-o", "m", before=hide).stderr
    )


def test_standard_input_and_nowhere_to_cache_kernels():
    package = shutil.copytree(
        Path(vl.__file__).parent, "veclearn", ignore=shutil.ignore_patterns("__pycache__")
    )
    Path(package, "kernels/__pycache__").touch()  # a file, so that not even root can write there
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    done = veclearn(
        "fit",
        "word2vec",
        "-",
        "-o",
        "m",
        "--dim=16",
        input="\n".join(TEXTS),
        env=os.environ | nowhere,
    )
    assert "Compiling" in done.stderr
    assert samples.topic_purity(vl.load_vectors("m")) > 0.95


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_old_model_and_leaves_a_checkpoint(text, number):
    vl.WordVectors(["old"], [[1.0]]).save("m")
    soon = (
        "from veclearn import progress; import signal\nprogress._Display.__call__ = lambda _, "
        f"r: r.loss and r.done > r.total / 2 and signal.raise_signal({int(number)})"
    )
    command = ["fit", "word2vec", text, "-o", "m", "--dim=16"]
    assert veclearn(*command, before=soon).returncode == 128 + number
    assert sorted(os.listdir()) == ["m", "m.checkpoint", text] and "old" in vl.load("m")
    assert "Resuming" in veclearn(*command, "--resume").stderr
    assert sorted(os.listdir()) == ["m", text] and len(vl.load_vectors("m")) == 32


def test_a_full_disk_keeps_the_old_model_and_drafts_do_not_pile_up(words):
    words.save("source")
    vl.WordVectors(["old"], [[1.0]]).save("m.safetensors")
    Path(".m.safetensors.part-4999999-x").mkdir()
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    for output in (["m.safetensors"], ["v.parquet", "--to=parquet"]):
        (line,) = veclearn("convert", "source", *output, before=full).stderr.splitlines()
        assert "Cannot write" in line
    assert sorted(os.listdir()) == ["m.safetensors", "source"] and "old" in vl.load("m.safetensors")


@pytest.mark.parametrize("method", ["word2vec", "glove", "lm"])
def test_a_signal_in_the_last_step_still_saves_the_model(text, method):
    late = (
        "from veclearn import progress; import signal\nprogress._Display.__call__ = lambda _, "
        "r: r.loss and r.done == r.total and signal.raise_signal(signal.SIGINT)"
    )
    done = veclearn("fit", method, text, "-o", "m", "--dim=16", "--epochs=2", before=late)
    assert done.returncode == 130 and "Saved m after" in done.stderr
    assert sorted(os.listdir()) == ["m", text] and len(vl.load_vectors("m")) == 32


def test_the_command_lines_choices_are_the_librarys():
    def choices(name, *words):
        command = functools.reduce(lambda group, word: group.commands[word], words, app)
        return set(next(option for option in command.params if option.name == name).type.choices)

    assert choices("solver", "fit", "pca") == set(pca_choice.SOLVERS)
    assert choices("architecture", "fit", "autoencoder") == set(autoencoder.ARCHITECTURES)
    assert choices("architecture", "fit", "word2vec") == set(word2vec.ARCHITECTURES)
    assert choices("loss", "fit", "word2vec") == set(word2vec.LOSSES)
    assert choices("size", "fit", "denoiser") == set(SIZES)
    assert choices("to", "convert") == {*FORMATS, "onnx"}
    assert choices("weighting", "embed") == set(WEIGHTINGS)
    assert choices("layout", "map") == set(LAYOUTS)
