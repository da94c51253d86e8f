"""Every kind of model through every task, from the command line and from Python.

Each pair gives the planted answer, or one line that says which methods can do the task. A new
method joins by one line in `CASES`.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
import tifffile
from PIL import Image
from polars.testing import assert_frame_equal
from sklearn import decomposition
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

import veclearn as vl
from veclearn import cli as command_line
from veclearn.models.methods import METHODS

# The input, the command that makes {model} from it, and the abilities that only some models have.
CASES = {
    "encoder": ("texts", "fit encoder {data} --from {english}", ""),
    "static encoder": ("texts", "fit encoder {data} --from {english} --static", ""),
    "encoder on images": ("images", "fit encoder {data} --from {images}", ""),
    "word2vec": ("texts", "fit word2vec {data} --dim 16", "words loss"),
    "fasttext": ("texts", "fit fasttext {data} --dim 16 --epochs 20", "words loss"),
    "glove": ("texts", "fit glove {data} --dim 16", "words loss"),
    "lm": ("texts", "fit lm {data} --hidden 16 --from {words}", "words loss predicts"),
    "pca": ("table", "fit pca {data} --dim 3", "decodes axes"),
    "pca on images": ("images", "fit pca {data} --dim 3", "decodes axes"),
    "pca on an array": ("array", "fit pca {data} --dim 3", "decodes axes"),
    "kernel-pca": ("table", "fit kernel-pca {data} --dim 3", "decodes axes"),
    "autoencoder": ("table", "fit autoencoder {data} --dim 3 --epochs 60", "decodes loss onnx"),
    "denoiser": ("images", "fit denoiser {data} --noise gaussian --steps 40", "denoises loss onnx"),
    "vector file": ("texts", "convert {words} {model} --to word2vec", "words"),
    "file of codes": ("table", "embed {rows} {data} -o {model}", ""),
}
TRANSFORMERS = {
    "scikit-learn on an array": ("array", lambda data: decomposition.PCA(3).fit(np.load(data))),
    "scikit-learn on a table": (
        "table",
        lambda data: make_column_transformer((StandardScaler(), list("abcd"))).fit(
            pl.read_csv(data)
        ),
    ),
    "scikit-learn on texts": (
        "texts",
        lambda data: TfidfVectorizer().fit(pl.read_csv(data)["body"]),
    ),
}
FILES = {"texts": "texts.csv", "table": "table.csv", "array": "array.npy", "images": "images"}
FIT_OPTIONS = {"texts": "--text-column body", "table": "--id name"}
N = 90
TRUTH = np.arange(N) % 3
LABELLED = range(6)


def write_inputs(folder, n):
    """The first n items of each kind of input. Item i is of class `TRUTH[i]`."""
    rng = np.random.default_rng(0)
    topics = list(samples.TOPICS.values())
    texts = [" ".join(rng.choice(topics[group], 40)) for group in TRUTH]
    pl.DataFrame({"stars": 5, "body": texts})[:n].write_csv(folder / FILES["texts"])
    points = 4 * np.eye(3, 4)[TRUTH] + rng.normal(0, 0.3, (N, 4))
    points[:, 3] += TRUTH
    np.save(folder / FILES["array"], points[:n])
    table = pl.DataFrame(points, list("abcd")).with_columns(name=pl.format("R{}", pl.int_range(N)))
    table[:n].write_csv(folder / FILES["table"])
    down, right = np.mgrid[:32, :32] // 4
    patterns = np.array([down % 2, right % 2, (down + right) % 2])[TRUTH]
    images = samples.with_noise(60 + 130 * patterns, 3)
    (folder / "images").mkdir()
    for i, image in enumerate(images[: min(n, N - 2)]):
        Image.fromarray(image).save(folder / "images" / f"{i:02}.png")
    if n == N:
        tifffile.imwrite(folder / "images" / "stack.tif", images[-2:])


@dataclass
class Case:
    kind: str
    reads: str
    abilities: list[str]
    path: Path | None  # None for a transformer, which has no file
    model: object
    data: Path
    alone: Path  # the first item only

    @property
    def names(self):
        if self.reads == "images":
            return [f"{i:02}.png" for i in range(N - 2)] + ["stack.tif#0", "stack.tif#1"]
        return [f"R{i}" if self.reads == "table" else str(i) for i in range(N)]

    @property
    def options(self):
        """What a model that veclearn did not fit on this input cannot know."""
        if self.kind in ("vector file", "scikit-learn on texts"):
            return {"text_column": "body"}
        return {"id": "name"} if self.kind == "scikit-learn on a table" else {}

    @property
    def flags(self):
        return [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]


@pytest.fixture(scope="module")
def cases(tmp_path_factory, words, tiny_folders):
    whole, alone = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("alone")
    write_inputs(whole, N)
    write_inputs(alone, 1)
    words.save(whole / "words")
    vl.PCA(3, id="name").fit(whole / FILES["table"]).save(whole / "rows")
    made = {}

    def make(kind):
        if kind in TRANSFORMERS:
            reads, fit = TRANSFORMERS[kind]
            data = whole / FILES[reads]
            return Case(kind, reads, [], None, fit(data), data, alone / data.name)
        reads, command, abilities = CASES[kind]
        data, path = whole / FILES[reads], whole / f"{kind}.model"
        if command.startswith("embed"):
            path = path.with_suffix(".csv")
        if fitted := command.startswith("fit"):
            command += " -o {model} --seed 0 " + FIT_OPTIONS.get(reads, "")
        paths = {"data": data, "model": path, "words": whole / "words", "rows": whole / "rows"}
        assert (
            command_line.run([word.format(**paths, **tiny_folders) for word in command.split()])
            == 0
        )
        model = vl.load(path) if fitted else vl.load_vectors(path) if abilities else path
        return Case(kind, reads, abilities.split(), path, model, data, alone / data.name)

    return lambda kind: made.get(kind) or made.setdefault(kind, make(kind))


def assert_labels(case, table):
    assert table["item"].cast(pl.String).to_list() == case.names
    assert table["label"].to_list() == [f"class {group}" for group in TRUTH]


def assert_groups(case, table):
    assert table["item"].cast(pl.String).to_list() == case.names
    assert adjusted_rand_score(TRUTH, table["cluster"]) == 1


def assert_classes(case, items, wanted):
    assert {TRUTH[case.names.index(str(item))] for item in items} == wanted


def assert_separated(points):
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.diag([np.inf] * N)
    assert np.mean(TRUTH[distances.argmin(axis=1)] == TRUTH) > 0.95


def labels(case):
    rows = [(case.names[i], f"class {TRUTH[i]}") for i in LABELLED]
    pl.DataFrame(rows, ["item", "label"], orient="row").write_csv("labels.csv")
    return "labels.csv"


def query(case):
    return "cat dog" if case.reads == "texts" else case.names[0]


class CommandLine:
    def __init__(self, case, cli):
        self.case, self.cli = case, cli

    def run(self, command, *words, data=None):
        data = data or self.case.data
        return self.cli(command, self.case.path, data, *self.case.flags, *words)

    def table(self, command, *words, data=None):
        self.run(command, "-o", "out.parquet", *words, data=data)
        return pl.read_parquet("out.parquet")

    def refusal(self, task):
        with pytest.raises(AssertionError):
            getattr(self, task)()
        (line,) = self.cli.err.splitlines()
        return line

    def embed(self, data=None):
        return self.table("embed", data=data)

    def similar(self):
        case = self.case
        found = self.cli.json("similar", case.path, query(case), "--in", case.data, *case.flags)
        return [row["item"] for row in found]

    def classify(self):
        return self.table("classify", "--labels", labels(self.case))

    def suggest(self):
        return self.table("suggest", "-n", 3)

    def cluster(self):
        return self.table("cluster", "-n", 3)

    def page(self):
        self.run("map", "-o", "map.html")
        return Path("map.html").read_text("utf-8")

    def info(self):
        return self.cli.json("info", self.case.path)

    def outliers(self):
        return self.table("outliers")

    def restore(self):
        self.embed()
        output = "back.csv" if self.case.reads == "table" else "back.npy"
        self.cli("restore", self.case.path, "out.parquet", "-o", output)
        return pl.read_csv(output).drop("name") if self.case.reads == "table" else np.load(output)

    def analogy(self):
        return self.cli.json("analogy", self.case.path, "cat", "dog", "red")[0]["word"]

    def predict(self):
        return self.cli.json("predict", self.case.path, "cat dog horse")[0]["word"]

    def duplicates(self):
        return self.table("duplicates")

    def labels_later(self):
        self.table("classify", "--labels", labels(self.case), "--save", "kept")
        later = self.case.path if self.case.kind == "file of codes" else self.case.data
        self.cli("predict", "kept", later, "-o", "later.parquet")
        return pl.read_parquet("later.parquet")

    def denoise(self):
        self.cli("denoise", self.case.path, "noisy.npy", "-o", "clean.npy")

    def onnx(self):
        self.cli("convert", self.case.path, "m.onnx", "--to", "onnx")

    def evaluate(self):
        return self.cli.json("evaluate", self.case.path, self.case.data)

    def label_scores(self):
        return json.loads(self.run("evaluate", "--labels", labels(self.case), "--json"))


class Python:
    def __init__(self, case):
        self.case, self.model = case, case.model

    def call(self, function, *arguments):
        return function(self.model, self.case.data, *arguments, **self.case.options)

    def refusal(self, task):
        with pytest.raises(vl.VeclearnError) as caught:
            getattr(self, task)()
        (line,) = str(caught.value).splitlines()
        return line

    def embed(self, data=None):
        return vl.embed(self.model, data or self.case.data, **self.case.options)

    def similar(self):
        case = self.case
        return vl.find_similar(self.model, query(case), case.data, **case.options)["item"]

    def classify(self):
        return self.call(vl.classify, labels(self.case))

    def suggest(self):
        return self.call(vl.suggest, 3)

    def cluster(self):
        return self.call(vl.cluster, 3)

    def page(self):
        return self.call(vl.map_page).html

    def info(self):
        return vl.describe(self.model)

    def outliers(self):
        return self.call(vl.find_outliers)

    def restore(self):
        return vl.restore(self.model, self.embed().drop("item"))

    def duplicates(self):
        return self.call(vl.find_duplicates)

    def labels_later(self):
        case = self.case
        vl.classify(self.model, case.data, labels(case), save="kept", **case.options)
        return vl.predict("kept", case.path if case.kind == "file of codes" else case.data)

    def denoise(self):
        vl.denoise_files(self.model, "noisy.npy", "clean.npy")

    def onnx(self):
        vl.export_onnx(self.model, "m.onnx")

    def evaluate(self):
        return vl.evaluate_restoration(self.model, self.case.data)

    def label_scores(self):
        return self.call(vl.evaluate_labels, labels(self.case)).to_dicts()

    def loss(self):
        return vl.plot_loss(self.model).axes[0].lines[0].get_ydata()

    def variance(self):
        return [bar.get_height() for bar in vl.plot_variance(self.model).axes[0].patches]


PAIRS = [(kind, door) for kind in CASES for door in ("command line", "Python")]
PAIRS += [(kind, "Python") for kind in TRANSFORMERS]


@pytest.fixture(params=PAIRS, ids=" in ".join)
def do(request, cases, cli):
    kind, door = request.param
    return Python(cases(kind)) if door == "Python" else CommandLine(cases(kind), cli)


def lacks(do, ability, task):
    """Whether the model lacks an ability. If so, the task must name the methods that have it."""
    if ability in do.case.abilities:
        return False
    able = {kind for kind in CASES if ability in CASES[kind][2] and kind in METHODS}
    advice = do.refusal(task).rpartition(". ")[2]
    assert set(re.findall(r"[\w-]+", advice)) & set(METHODS) == able
    return True


def test_every_method_has_a_case():
    assert set(METHODS) <= set(CASES)


def test_embed_gives_an_item_the_same_code_alone_and_in_company(do):
    table = do.embed()
    assert table["item"].cast(pl.String).to_list() == do.case.names
    assert_separated(codes := table.drop("item").to_numpy())
    if do.case.kind != "file of codes":
        alone = do.embed(do.case.alone).drop("item").to_numpy()
        np.testing.assert_allclose(alone, codes[:1], rtol=1e-3, atol=1e-4)


def test_similar(do):
    assert len(found := do.similar()) == 10
    assert_classes(do.case, found, {0})


def test_classify(do):
    assert_labels(do.case, do.classify())


def test_a_saved_classifier_needs_no_other_file_or_option(do):
    if do.case.path is None:
        assert "pickle" in do.refusal("labels_later")
    else:
        assert_labels(do.case, do.labels_later())


@pytest.mark.parametrize("kind", CASES)
def test_an_index_stands_in_for_the_model_and_its_input(kind, cases, cli):
    case = cases(kind)
    cli("index", case.path, case.data, *case.flags, "-o", "index")
    commands = [["embed"], ["cluster"], ["outliers"], ["duplicates"], ["suggest", "-n", 3]]
    for command in [*commands, ["classify", "--labels", labels(case)]]:
        cli(*command, "index", "-o", "indexed.parquet", "--overwrite")
        cli(*command, case.path, case.data, *case.flags, "-o", "direct.parquet", "--overwrite")
        assert_frame_equal(pl.read_parquet("indexed.parquet"), pl.read_parquet("direct.parquet"))
    direct = cli.json("similar", case.path, query(case), "--in", case.data, *case.flags)
    assert cli.json("similar", "index", query(case)) == direct
    cli("map", "index", "-o", "map.html")
    assert cli.json("evaluate", "index", "--labels", labels(case))[-1]["accuracy"] == 1
    if "decodes" in case.abilities:
        assert cli.json("evaluate", "index") == cli.json("evaluate", case.path, case.data)
        cli("restore", "index", "-o", "back.csv" if case.reads == "table" else "back.npy")


def test_duplicates_finds_none_among_different_texts_and_rows(do):
    assert (table := do.duplicates()).columns == ["item", "group", "similarity", "keep"]
    assert table.is_empty() or do.case.reads == "images"  # which are three pictures with noise


def test_suggest(do):
    assert_classes(do.case, do.suggest()["item"], {0, 1, 2})


def test_cluster(do):
    assert_groups(do.case, do.cluster())


def test_map(do):
    content = samples.page_data(do.page())
    assert content["names"]["plain"].split("\0")[:-1] == do.case.names
    assert_separated(np.column_stack([samples.unpacked(content[axis]) for axis in "xy"]))


def test_info(do):
    facts = do.info()
    assert facts["kind"] in {*METHODS, "vectors", "codes", "transformer"} and len(facts) > 1


def test_outliers(do):
    table = do.outliers()
    assert table["item"].cast(pl.String).to_list() == do.case.names
    assert 0.7 < table["score"].median() < 1.3 and table["outlier"].sum() < 10


def test_evaluating_on_labels(do):
    assert do.label_scores()[-1]["accuracy"] == 1


def test_restore(do):
    if not lacks(do, "decodes", "restore"):
        assert_separated(np.asarray(do.restore(), float).reshape(N, -1))


def test_denoise(do):
    clean = np.full((48, 48), 100.0)
    np.save("noisy.npy", noisy := samples.with_noise(clean, 25))
    if not lacks(do, "denoises", "denoise"):
        do.denoise()
        assert samples.psnr(np.load("clean.npy"), clean) > samples.psnr(noisy, clean) + 1


def test_onnx(do):
    if not lacks(do, "onnx", "onnx"):
        do.onnx()
        assert b"veclearn" in Path("m.onnx").read_bytes()


@pytest.mark.parametrize("kind", CASES)
def test_the_word_commands(kind, cases, cli):
    do = CommandLine(cases(kind), cli)
    if not lacks(do, "words", "analogy"):
        assert do.analogy() in samples.TOPICS["colours"]
    if not lacks(do, "predicts", "predict"):
        assert do.predict() in samples.TOPICS["animals"]


@pytest.mark.parametrize("kind", CASES)
def test_the_evaluate_command(kind, cases, cli):
    do = CommandLine(cases(kind), cli)
    if "decodes" in do.case.abilities:
        assert do.evaluate()["variance_kept"] > 0.8
    elif "denoises" in do.case.abilities:
        assert (scores := do.evaluate())["psnr"] > scores["noisy_psnr"]
    elif "predicts" in do.case.abilities:
        assert do.evaluate()["perplexity"] < 15  # 24 by chance
    else:
        assert ("--pairs" if "words" in do.case.abilities else "--labels") in do.refusal("evaluate")


@pytest.mark.parametrize("kind", [*CASES, *TRANSFORMERS])
def test_scores_and_pictures_in_python(kind, cases):
    do = Python(cases(kind))
    if not lacks(do, "decodes", "evaluate"):
        assert do.evaluate()["variance_kept"] > 0.8
    if not lacks(do, "loss", "loss"):
        assert list(do.loss()) == [entry["loss"] for entry in do.model.history_]
    if not lacks(do, "axes", "variance"):
        assert (heights := do.variance()) == sorted(heights, reverse=True) and heights[0] > 0
