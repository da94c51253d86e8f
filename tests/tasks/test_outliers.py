"""Planted faults are flagged and blamed on their columns, and honest oddities are not."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image
from saved_answers import FIXTURES
from scipy import ndimage

import veclearn as vl
from veclearn.tasks import isolation


def flagged(table, new=None, model=None):
    """The columns to blame, by row."""
    found = vl.find_outliers(
        (model or vl.PCA(scale=True)).fit(table), table if new is None else new
    )
    assert found["outlier"].equals((found["score"] > 3).alias("outlier"))
    return dict(found.filter("outlier")["item", "columns"].rows())


def related(n=400, seed=0):
    """Columns that move together, and one that does not."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=n)
    columns = {name: 50 + 10 * common + rng.normal(size=n) for name in "abc"}
    return pl.DataFrame(columns | {"d": rng.normal(size=n)})


@pytest.mark.parametrize("model", [vl.PCA(), vl.KernelPCA()], ids=repr)
def test_one_huge_value_hides_no_other(model):
    table = related()
    table[3, "a"], table[5, "a"], table[8, "d"] = 1e9, 200.0, 12.0
    assert flagged(table, model=model) == {3: "a", 5: "a", 8: "d"}


@pytest.mark.parametrize("block", [2, 30, 150])
def test_a_block_of_placeholders_is_blamed_and_hides_nothing(block):
    table = related()
    table[list(range(block)), "a"] = -999.0
    table[300, "a"], table[301, "b"] = 170.0, table[301, "c"] - 25
    assert flagged(table) == dict.fromkeys(range(block), "a") | {300: "a", 301: "b"}


def test_a_placeholder_is_odd_even_within_the_columns_spread():
    table = related().with_columns(pay=np.random.default_rng(1).lognormal(10, 1, 400).round())
    table[[1, 2, 3], "pay"] = -999.0
    found = flagged(table)
    assert [found.pop(row) for row in (1, 2, 3)] == ["pay"] * 3 and len(found) < 4


def test_a_placeholder_is_odd_where_the_training_rows_had_none():
    table = related().with_columns(pay=np.random.default_rng(1).uniform(0, 5000, 400).round())
    assert flagged(table, table.head(3).with_columns(pay=pl.Series([9, -999, 70]))) == {1: "pay"}


def test_files_with_placeholders_and_an_unseen_category(cli):
    tables = FIXTURES / "tables"
    assert flagged(tables / "sentinel.csv") == dict.fromkeys(range(16), "a")
    cli("fit", "pca", tables / "regions.csv", "-o", "m")
    odd, usual = cli.json("outliers", "m", tables / "regions-new.csv")
    assert (odd["outlier"], odd["columns"], odd["values"]) == (True, "region", "MARS")
    assert not usual["outlier"]


def test_a_value_in_a_constant_column_is_odd():
    table = related().with_columns(rate=0.2)
    changed = table.clone()
    changed[4, "rate"] = 0.21
    assert flagged(table, changed) == flagged(changed) == {4: "rate"}


def test_a_wrong_category_and_a_broken_curve_are_found():
    table = samples.orchard(300).drop("grafted")
    row = table["variety"].index_of("Bramley")
    table[row, "variety"] = "Reine-Claude dorée"
    assert flagged(table) == {row: "variety"}
    angles = np.random.default_rng(0).uniform(0, 7, 500)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring[9] = 0
    assert list(flagged(ring)) == [9]


CLEAN = {
    "skewed": lambda rng, size: rng.lognormal(0, 1.5, size),
    "heavy-tailed": lambda rng, size: rng.standard_t(3, size),
    "mostly zero": lambda rng, size: rng.lognormal(size=size) * (rng.random(size) < 0.1),
    "sometimes zero": lambda rng, size: rng.normal(100, 5, size) * (rng.random(size) < 0.9),
    "rare categories": lambda rng, size: rng.choice(list("abc"), size, p=[0.8, 0.19, 0.01]),
    "with gaps": lambda rng, size: np.where(
        rng.random(size) < 0.3, np.nan, rng.normal(size=(size[0], 1)) + rng.normal(0, 0.05, size)
    ),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_data_is_seldom_flagged(kind):
    rng = np.random.default_rng(0)
    old, new = (pl.DataFrame(CLEAN[kind](rng, (1000, 4))) for _ in range(2))
    assert len(flagged(old, new)) <= 15


def test_a_group_cannot_vouch_for_itself():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(450, 6)), rng.normal(2.2, 0.2, (50, 6))])
    scores = vl.find_outliers(vl.PCA().fit(points), points)["score"].to_numpy()
    assert scores[450:].min() > np.quantile(scores[:450], 0.95)


def test_a_rows_score_depends_only_on_it_and_the_saved_model():
    table = samples.orchard(200)
    table[3, "crop"], table[4, "height"] = 1e6, None
    (model := vl.PCA().fit(table)).save("m")
    among, alone = vl.find_outliers(model, table)[2:5], vl.find_outliers("m", table[2:5])
    np.testing.assert_allclose(among["score"], alone["score"], rtol=1e-4)


@pytest.mark.parametrize("rows", [[[1, 2], [1, 2]], [[1, np.nan], [2, np.nan], [4, np.nan]]])
def test_tiny_tables_get_scores(rows):
    assert np.isfinite(vl.find_outliers(vl.PCA(1).fit(rows), rows)["score"].to_numpy()).all()


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_that_keeps_no_rows_still_scores(version):
    table = pl.read_csv(FIXTURES / "orchard.csv")
    table[2, "crop"] = 90_000.0
    found = vl.find_outliers(FIXTURES / f"format-{version}/pca.safetensors", table)
    assert found["score"].arg_max() == 2 and found["columns"][2].startswith("crop")


def test_a_code_in_an_unused_direction_stands_out_in_a_sample(monkeypatch):
    monkeypatch.setattr(isolation, "SAMPLED", 500)
    codes = np.random.default_rng(0).normal(size=(3000, 12)) * ([1] * 8 + [0.05] * 4)
    codes[-40:] = [0] * 11 + [2.0]  # nearer to the middle than most, and repeated
    np.save("codes.npy", codes)
    found = vl.find_outliers("codes.npy")
    assert found["outlier"][-40:].all() and found["outlier"][:-40].mean() < 0.02


def test_the_oddest_texts_are_printed(cli, words):
    words.save("m")
    texts = samples.topic_texts(200, topics={"animals": samples.TOPICS["animals"]})[0]
    Path("t.txt").write_text("\n".join([*texts, "hammer drill"]))
    assert cli.json("outliers", "m", "t.txt", "-n", 1)[0]["text"] == "hammer drill"


def test_the_oddest_images_are_drawn(cli):
    Path("photos").mkdir()
    for i, image in enumerate(samples.scenes(20, 16)):
        Image.fromarray(image if i != 7 else image * 0).save(f"photos/{i}.png")
    cli("fit", "pca", "photos", "-o", "m")
    assert cli.json("outliers", "m", "photos", "-o", "odd.csv")[0]["item"] == "7.png"
    assert Path("odd.png").exists()


def test_static_among_photos_is_flagged_though_it_is_near_their_mean():
    rng = np.random.default_rng(0)
    shapes = ndimage.gaussian_filter(rng.normal(0, 300, (120, 32, 32)), (0, 3, 3))
    photos = (128 + shapes + rng.normal(0, 8, shapes.shape)).clip(0, 255).astype(np.uint8)
    static = rng.integers(100, 156, (1, 32, 32), np.uint8)
    found = vl.find_outliers(vl.PCA(12).fit(photos), np.vstack([photos, static]))
    assert found["outlier"].arg_true().to_list() == [120]


def test_a_misspelt_category_is_found_in_the_table_that_was_fitted_on():
    rng = np.random.default_rng(0)
    origins = [*rng.choice(["Japan", "Europe", "type a"], 394), "Peru", "Chile", "Togo", "Togo"]
    table = pl.DataFrame(
        {
            "origin": [*origins, "type b", "Jpaan"],
            "port": ["X", *rng.choice(["S", "C"], 399)],
            "size": rng.normal(size=400),
        }
    )
    found = vl.find_outliers(vl.PCA().fit(table), table).filter("outlier")
    assert found["item", "columns"].rows() == [(0, "port"), (399, "origin")]
