from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
import samples
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import veclearn as vl
from veclearn import neighbours
from veclearn.errors import InputError
from veclearn.tasks.map import layout as mapping


def hidden(labels, each, seed=0):
    rng, partial = np.random.default_rng(seed), np.full(len(labels), -1)
    for label in np.unique(labels):
        partial[rng.choice(np.flatnonzero(labels == label), each, replace=False)] = label
    return partial


def test_unlabelled_items_carry_one_label_round_each_moon():
    points, labels = datasets.make_moons(700, noise=0.06, random_state=0)
    model = vl.FewLabelClassifier().fit(points[:500], hidden(labels[:500], 1))
    assert np.mean(model.transduction_ == labels[:500]) > 0.97
    assert model.score(points[500:], labels[500:]) > 0.97
    assert model.cv_accuracy_ is None


def test_digits_confidence_and_cross_validation():
    digits = datasets.load_digits()
    partial = hidden(digits.target, 3)
    partial[0] = 7  # wrong, but given
    model = vl.FewLabelClassifier().fit(digits.data, partial)
    right = model.transduction_ == digits.target
    surer = model.confidence_ > np.median(model.confidence_)
    assert model.transduction_[0] == 7 and right.mean() > 0.88
    assert right[surer].mean() > right[~surer].mean() + 0.05
    assert model.cv_accuracy_ == pytest.approx(right.mean(), abs=0.2)


def test_unequal_classes_and_an_island_with_no_label():
    points, labels = samples.blobs((600, 60, 20))
    island = points[labels == 1][:30] * 0.1 + points[labels == 1].mean(axis=0) * 2
    model = vl.FewLabelClassifier().fit(
        np.vstack([points, island]), [*hidden(labels, 2), *[None] * 30]
    )
    assert np.mean(model.transduction_ == [*labels, *[1] * 30]) > 0.98


@pytest.fixture(scope="module")
def orchard():
    return samples.orchard(), vl.PCA(3, drop=["variety", "planted"], id="tree").fit(
        samples.orchard()
    )


def test_labels_come_from_a_column_a_table_or_a_dict(orchard):
    table, model = orchard
    known = table.group_by("variety").head(3).select(item="tree", label="variety")
    column = table.join(known, left_on="tree", right_on="item", how="left", maintain_order="left")
    for data, labels in [(table, known), (table, dict(known.rows())), (column, "label")]:
        found = vl.classify(model, data, labels)
        assert (
            found["item"].equals(table["tree"])
            and (found["label"] == table["variety"]).mean() > 0.9
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("T001,a\nT999,b", "line 3: 'T999' is not an item"),
        ("T001,a\nT002,b\nT001,b", "line 4.*'b', but 'a'"),
        ("T001,yes\nT002,Yes", "only one class"),
    ],
)
def test_bad_labels_are_explained(orchard, text, message):
    Path("labels.csv").write_text("item,label\n" + text)
    with pytest.raises(InputError, match=message):
        vl.classify(orchard[1], orchard[0], "labels.csv")


def test_a_label_column_that_was_trained_on_is_refused(orchard):
    with pytest.raises(InputError, match="--drop Grafted"):
        vl.classify(orchard[1], orchard[0], "Grafted")


def test_suggestions_cover_small_groups_first_and_borders_later():
    points, labels = samples.blobs((400, 30, 30, 30))
    assert set(labels[vl.suggest(points, n=6)["item"]]) == {0, 1, 2, 3}
    line = np.linspace(0, 1, 300)[:, None] * [1, 1]
    table = vl.suggest(line, n=5, labels={0: "low", 299: "high"})
    assert table["label"].to_list() == [None] * 5 + ["low", "high"]
    assert (abs(table["item"][:5] - 150) < 60).all()


def test_clusters_and_layouts_find_planted_groups():
    points, labels = samples.blobs((150, 100, 80, 50))
    assert adjusted_rand_score(labels, vl.cluster(points)["cluster"]) > 0.98
    digits = datasets.load_digits()
    places = mapping.by_neighbours(
        digits.data, neighbours.Neighbours(digits.data).own_neighbours(10)[1]
    )
    assert (
        KNeighborsClassifier()
        .fit(places[::2], digits.target[::2])
        .score(places[1::2], digits.target[1::2])
        > 0.93
    )


def test_the_count_of_clusters_sees_groups_within_a_coarser_split():
    points, labels = samples.blobs([60] * 6)
    points[:, 0] += 22 * (labels < 3)
    assert vl.cluster(points)["cluster"].n_unique() == 6


def test_lines_of_a_folder_are_named_by_file_and_line(words):
    Path("notes/old").mkdir(parents=True)
    Path("notes/a.txt").write_text("red green\n\ncat dog\n")
    Path("notes/old/b.txt").write_text("hammer saw\n")
    assert vl.find_similar(words, "goat", "notes")["item"][0] == "a.txt:3"
    assert vl.find_similar(words, "drill", "notes")["item"][0] == "old/b.txt:1"
    Path("notes/caf\udce9.txt").write_text("apple pear\n")  # a name that is not UTF-8
    assert vl.find_similar(words, "plum", "notes")["item"][0] == "caf\ufffd.txt:1"


def test_the_approximate_graph_finds_most_neighbours(monkeypatch):
    points = samples.blobs((1500,) * 3, width=6)[0] + 1e6
    exact = neighbours.Neighbours(points).own_neighbours(5)[1]
    monkeypatch.setattr(neighbours, "EXACT_PAIRS", 0)
    assert np.mean(neighbours.Neighbours(points).own_neighbours(5)[1] == exact) > 0.9
    assert exact[0].tolist() == np.argsort(np.linalg.norm(points - points[0], axis=1))[1:6].tolist()


@pytest.mark.parametrize(
    "model", [vl.PCA(2), vl.PCA(8), vl.KernelPCA(), vl.Autoencoder(random_state=0)], ids=repr
)
def test_odd_rows_rank_first_with_their_columns_even_when_trained_on(model):
    table = samples.orchard(300)
    table[7, "crop"], table[9, "height"] = 90_000.0, 9.0
    found = vl.find_outliers(model.fit(table), table).sort("score", descending=True)
    assert {
        item: columns.split(", ")[0] for item, columns in found[:2]["item", "columns"].rows()
    } == {7: "crop", 9: "height"}
    assert found["outlier"][:2].all() and found["outlier"].sum() < 6


def test_clean_data_has_next_to_no_outliers_and_a_broken_relation_is_one():
    points = np.random.default_rng(0).normal(size=(3000, 3))
    points = np.column_stack([points, points[:, 0] + 0.05 * np.roll(points[:, 1], 1)])
    model = vl.PCA(3).fit(points)
    assert vl.find_outliers(model, points)["outlier"].mean() < 0.003
    assert vl.find_outliers(model, [[1.5, 0, 0, -1.5]])["outlier"][0]


def test_onnx_agrees_with_pytorch(denoiser):
    def run(name, values):
        return onnxruntime.InferenceSession("m.onnx").run(None, {name: values.astype(np.float32)})[
            0
        ]

    images = samples.scenes(40, 20)
    vl.export_onnx(model := vl.Autoencoder(3, epochs=20, hidden=[32]).fit(images), "m.onnx")
    np.testing.assert_allclose(
        run("features", images.reshape(40, -1)[:5] / 255), model.transform(images[:5]), atol=1e-3
    )
    noisy = samples.with_noise(samples.scenes(1, 70)[:, :51], 25).astype(np.float32)
    vl.export_onnx(denoiser, "m.onnx")
    np.testing.assert_allclose(
        run("noisy", noisy[:, None])[:, 0], denoiser.denoise(noisy), atol=0.01
    )


def test_similar_rows_and_texts(orchard, words):
    found = vl.find_similar(orchard[1], "T005", orchard[0], 3)
    assert "T005" not in found["item"] and set(found["variety"]) == {orchard[0]["variety"][5]}
    texts = pl.DataFrame({"body": ["red blue", "", "a cat and a dog"], "n": [1, 2, 3]})
    assert vl.find_similar(words, "Horse!", texts, text_column="body")["item"].to_list() == [2, 0]
