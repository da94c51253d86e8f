"""`cluster`: the number of groups, their members and their names."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import veclearn as vl
from veclearn.data.reading import Reading
from veclearn.errors import InputError, OptionError
from veclearn.tasks.cluster import Grouper, Namer, grouping
from veclearn.tasks.items import items_of


def groups_of(*arguments, **options):
    return vl.cluster(*arguments, **options)["cluster"].to_numpy()


def names_of(table):
    """Each group's name, in the order of their numbers."""
    pairs = table.drop_nulls("cluster").select("cluster", "name").unique().sort("cluster")
    assert pairs["cluster"].is_unique().all() and pairs["name"].is_unique().all()
    return pairs["name"].to_list()


def planted_texts(topics, fillers, joint=" ", each=60):
    """Codes and texts. Topic 0 uses the first filler far more than the others do."""
    rng = np.random.default_rng(0)
    codes, labels = samples.blobs([each + 10 * n for n in range(len(topics), 0, -1)])
    texts = []
    for label in labels:
        words = [*rng.choice(topics[label], 2), *rng.choice(fillers[1:], 4)]
        words += fillers[:1] if rng.random() < (0.9 if label == 0 else 0.45) else []
        texts.append(joint.join(rng.permutation(words)))
    return codes, texts


@pytest.mark.parametrize(
    "sizes", [[3, 3, 4], [200] * 4, [12] * 150, [1500, 150, 40, 20]], ids=lambda sizes: len(sizes)
)
def test_the_number_of_groups_is_found(sizes):
    points, labels = datasets.make_blobs(sizes, 16, random_state=0)
    assert adjusted_rand_score(labels, groups_of(points)) == 1


def test_a_large_cloud_is_not_cut_up_for_the_sake_of_balance():
    centres = [[0, 0], [12, 0], [0, 12]]
    points, labels = datasets.make_blobs([1500, 40, 25], centers=centres, random_state=0)
    assert adjusted_rand_score(labels, groups_of(points)) == 1


def test_the_combinations_of_a_tables_categories_do_not_hide_its_broad_groups():
    rng = np.random.default_rng(0)
    is_far = rng.random(6000) < 0.4
    columns = {name: rng.choice(list("abcdefg"), 6000) for name in ("carrier", "from", "to")}
    columns |= {name: is_far + 0.1 * rng.normal(size=6000) for name in ("miles", "hours")}
    table = pl.DataFrame(columns)
    assert adjusted_rand_score(is_far, groups_of(vl.PCA().fit(table), table)) > 0.9


def test_groups_that_touch_are_told_apart():
    centres = [[0, 0], [4.5, 0], [0, 6]]
    points, labels = datasets.make_blobs(1500, centers=centres, random_state=0)
    assert adjusted_rand_score(labels, groups_of(points)) > 0.9


@pytest.mark.parametrize("shape", [(1, 3), (2, 3), (100, 200), (600, 2), (600, 10)])
def test_a_cloud_is_one_group(shape):
    assert not groups_of(np.random.default_rng(0).normal(size=shape)).any()


def test_a_cloud_is_divided_only_on_request(cli):
    np.save("cloud.npy", np.random.default_rng(0).normal(size=(300, 5)))
    cli("cluster", "cloud.npy", "-o", "groups.csv")
    assert "No groups stand apart" in cli.err
    cli("cluster", "cloud.npy", "-n", 7, "-o", "groups.csv")
    assert len(names_of(pl.read_csv("groups.csv"))) == 7 and not cli.err


@pytest.mark.parametrize("n", [1, 2, 5, 40, 119, 120])
def test_n_gives_exactly_that_many_with_the_largest_first(n):
    table = vl.cluster(samples.blobs((60, 40, 20))[0], n=n)
    sizes = np.bincount(table["cluster"])
    assert len(sizes) == len(names_of(table)) == n and (np.diff(sizes) <= 0).all()
    for size, members in zip(sizes, table.sort("cluster").partition_by("cluster"), strict=True):
        assert sorted(members["rank"]) == list(range(1, size + 1))


def test_n_follows_shapes_that_k_means_cuts_through():
    points, labels = datasets.make_moons(600, noise=0.05, random_state=0)
    assert adjusted_rand_score(labels, groups_of(points, n=2)) == 1


def test_copies_stay_together_and_do_not_become_groups():
    points, labels = samples.blobs((40, 40, 40))
    assert adjusted_rand_score(labels.repeat(25), groups_of(points.repeat(25, axis=0))) == 1
    few = np.tile(points[:6], (20, 1))
    assert groups_of(few).tolist() == [*range(6)] * 20
    with pytest.raises(OptionError, match="6 different codes, too few for 7 groups. Lower -n"):
        vl.cluster(few, n=7)


def test_codes_that_differ_in_their_last_digits_are_copies():
    points, labels = samples.blobs((60, 60, 60))
    copies = points[0] + np.random.default_rng(0).normal(0, 1e-7, (900, 12))
    assert adjusted_rand_score([*labels, *[0] * 900], groups_of(np.vstack([points, copies]))) == 1


def test_a_wild_value_changes_neither_the_groups_nor_what_is_typical():
    points, labels = samples.blobs()
    points[0, 0] = 1e20
    table = vl.cluster(points)
    assert adjusted_rand_score(labels[1:], table["cluster"][1:]) == 1
    for row in table.filter(rank=1)["item"]:
        assert (
            np.linalg.norm(points[row] - points[1:][labels[1:] == labels[row]].mean(axis=0)) < 2.5
        )


@pytest.mark.parametrize("change", [lambda p: p * 1e-30, lambda p: p * 1e30, lambda p: p + 1e9])
def test_the_size_of_the_codes_does_not_matter(change):
    points, labels = samples.blobs((50, 40, 30), width=200)
    assert adjusted_rand_score(labels, groups_of(change(points))) == 1


def test_the_result_repeats_in_any_order_of_the_items():
    points, order = datasets.load_digits().data[:600], np.random.default_rng(0).permutation(600)
    first = vl.cluster(points)
    assert first.equals(vl.cluster(points))
    assert adjusted_rand_score(first["cluster"][order], groups_of(points[order])) == 1


@pytest.mark.parametrize("sample", [400, 40_000])
def test_words_place_the_texts_whose_codes_are_on_a_border(sample, monkeypatch):
    monkeypatch.setattr(grouping, "SAMPLE", sample)
    codes, labels = datasets.make_blobs(900, centers=1.9 * np.eye(3, 8) * 2**0.5, random_state=0)
    texts = [f"the {['kitten', 'ferry', 'plum'][label]} again" for label in labels]
    alone = adjusted_rand_score(labels, groups_of(codes, n=3))
    assert 0.7 < alone < 0.9 and adjusted_rand_score(labels, groups_of(codes, texts, 3)) > 0.95


def test_items_outside_the_sample_are_placed_with_progress(monkeypatch):
    monkeypatch.setattr(grouping, "SAMPLE", 500)
    monkeypatch.setattr("veclearn.tasks.points.MOST_AT_ONCE", 700)
    points, labels = samples.blobs((1500, 900, 400, 200), width=150)
    reports = []
    assert adjusted_rand_score(labels, groups_of(points, progress=reports.append)) == 1
    assert [r.done for r in reports if r.stage == "placing"] == [700, 1400, 2100, 2500]
    assert len(names_of(vl.cluster(points, n=600))) == 600


def test_texts_are_named_by_telling_words_without_repeats():
    topics = [
        ["card", "cards", "pin"],
        ["verify", "verification", "passport"],
        ["exchange rate", "euro"],
    ]
    codes, texts = planted_texts(topics, ["how", "the", "my", "is", "a", "of"])
    first, second, third = (set(name.split(", ")) for name in names_of(vl.cluster(codes, texts)))
    assert first in ({"card", "pin"}, {"cards", "pin"})
    assert second in ({"verify", "passport"}, {"verification", "passport"})
    assert third == {"exchange rate", "euro"}


def test_chinese_texts_are_named_by_words():
    topics = [["足球", "比赛", "冠军"], ["股票", "基金", "银行"], ["手机", "电脑", "软件"]]
    codes, texts = planted_texts(topics, ["的", "了", "在", "是", "和"], joint="")
    names = names_of(vl.cluster(codes, texts))
    assert [set(name.split(", ")) for name in names] == list(map(set, topics))


@pytest.mark.parametrize("text", ["the same words", "", "?!"])
def test_names_are_distinct_even_if_the_texts_are_not(text):
    names = names_of(vl.cluster(samples.blobs((20, 20, 20))[0], [f"{text} "] * 60))
    assert len(names) == 3 and all(names)


def test_a_text_without_a_code_has_no_group_or_name(words):
    texts, topics = samples.topic_texts(200)
    table = vl.cluster(words, ["hola mundo", *texts])
    assert table.row(0) == (0, None, None, None)
    assert adjusted_rand_score(topics, table["cluster"][1:]) == 1
    for name, topic in zip(table["name"][1:], topics, strict=True):
        assert set(name.replace(",", "").split()) <= set(samples.TOPICS[topic])


def test_a_vocabulary_is_named_by_its_words(words):
    table = vl.cluster(words, n=len(samples.TOPICS))
    for members in table.partition_by("cluster"):
        assert len(set(members["name"][0].split(", ")) & set(members["item"])) == 3


def write_parcels():
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], [70, 50, 30])
    weights = np.array([2, 9, 30])[kind] + rng.uniform(0, 1, 150)
    table = {
        "name": [f"P{number}" for number in range(150)],
        "Secret": np.array(["x", "y", "z"])[kind],
        "Gewicht": [f"{weight:.2f} kg".replace(".", ",") for weight in weights],
        "Größe": np.array(["Klein", "Mittel", "Groß"])[kind],
        "noise": rng.choice(["a", "b"], 150, p=[0.98, 0.02]),
    }
    pl.DataFrame(table).write_csv("parcels.csv", separator=";")


@pytest.mark.parametrize("through", [["model", "parcels.csv"], ["index"]])
def test_rows_are_named_in_the_tables_own_spelling(cli, through):
    write_parcels()
    cli("fit", "pca", "parcels.csv", "--drop", "Secret", "-o", "model")
    cli("index", "model", "parcels.csv", "-o", "index")
    lines = cli("cluster", *through, "-o", "groups.csv").splitlines()
    names = names_of(pl.read_csv("groups.csv"))
    assert "Größe: Klein" in names[0] and "low Gewicht (2," in names[0]
    assert "Größe: Groß" in names[2] and " kg to 30," in names[2]
    assert not any("Secret" in name or "noise" in name for name in names)
    assert len(lines) == 4 and lines[1].split()[:2] == ["0", "70"] and names[0] in lines[1]
    first, *others = cli.json("cluster", *through, "-o", "groups.csv")
    assert (first["cluster"], first["size"], first["name"], len(others)) == (0, 70, names[0], 8)
    assert first["name_"] == f"P{first['item']}"


def test_computed_numbers_are_shortened():
    table = pl.DataFrame({"size": np.r_[1 + np.arange(30) / 301, 9 + np.arange(20) / 301]})
    names = names_of(vl.cluster(vl.PCA(1).fit(table), table, 2))
    assert names == ["low size (1.023 to 1.073)", "high size (9.017 to 9.047)"]


@pytest.mark.parametrize("kept", [["rank"], []])
def test_groups_can_become_labels_for_a_table_that_has_its_own_name_column(cli, kept):
    write_parcels()
    model = vl.PCA(columns=["Gewicht"]).fit("parcels.csv")
    labels = vl.cluster(model, "parcels.csv").select("item", "name", *kept, label="cluster")[::5]
    assert vl.classify(model, "parcels.csv", labels)["label"].n_unique() == 3
    moved = labels.select("item", "label", name=pl.format("P{}", pl.col("item") + 1))
    with pytest.raises(InputError, match="moved or changed"):
        vl.classify(model, "parcels.csv", moved)


def test_images_are_named_by_a_typical_file(cli):
    Path("photos").mkdir()
    rng = np.random.default_rng(0)
    for number in range(24):
        pixels = rng.integers(30, size=(8, 8), dtype=np.uint8) + 200 * (number % 2)
        Image.fromarray(pixels).save(f"photos/{number}.png")
    cli("fit", "pca", "photos", "-o", "model")
    cli("cluster", "model", "photos", "-o", "groups.csv")
    typical = pl.read_csv("groups.csv").filter(rank=1)
    assert len(typical) == 2 and (typical["name"] == typical["item"]).all()
    assert Path("groups.png").exists()


def test_one_graph_gives_coarser_and_finer_partitions_to_name():
    topics = [["kitten"], ["puppy"], ["ferry"], ["barge"]]
    codes, texts = planted_texts(topics, ["how", "the", "my", "is"])
    codes[:, 0] += 40 * np.array(["kitten" in text or "puppy" in text for text in texts])
    items = items_of(codes, texts, Reading())
    grouper, namer = Grouper(items), Namer(items)
    coarse, fine = (namer.names(grouper.groups(count)) for count in (2, 4))
    assert [set(name.split(", ")) for name in coarse] == [{"kitten", "puppy"}, {"ferry", "barge"}]
    assert fine == ["kitten", "puppy", "ferry", "barge"]
