"""Labels and codes land on their own items, or the command refuses."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import StandardScaler

import veclearn as vl
from veclearn.errors import InputError

RNG = np.random.default_rng(0)
TRUTH = ["low", "high"] * 20
TABLE = pl.DataFrame(
    {
        "id": range(1, 41),
        "a": (RNG.normal(0, 0.3, 40) + [0, 5] * 20).round(3),
        "b": (RNG.normal(0, 0.3, 40) + [0, 5] * 20).round(3),
        "seen": np.datetime64("2020-01-01") + RNG.integers(900, size=40),
        "truth": TRUTH,
        "known": TRUTH[:4] + [None] * 36,
    }
)


@pytest.fixture
def model():
    TABLE.write_csv("t.csv")
    return vl.PCA(2, drop=["truth", "known", "seen"]).fit("t.csv")


@pytest.fixture
def sheet(model):
    suggested = vl.suggest(model, "t.csv", 6)
    return suggested.with_columns(label="truth")


def labels_of(model, data, labels, **options):
    return vl.classify(model, data, labels, **options)["label"].to_list()


@pytest.mark.parametrize("fit_options", [{}, {"drop": ["id"]}, {"columns": ["a", "b"]}])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), [0, 1, 2, *range(4, 40)]])
def test_numbers_that_could_be_ids_or_rows_are_refused_until_that_is_said(fit_options, rows):
    table = TABLE.drop("truth", "known", "seen")
    model, labels = vl.PCA(2, **fit_options).fit(table), dict(enumerate(TRUTH[:4], 1))
    with pytest.raises(InputError, match="--id id"):
        vl.classify(model, table[rows], labels)
    assert labels_of(model, table, labels, id="id") == TRUTH
    by_row = pl.DataFrame({"Row": [1, 2], "label": TRUTH[1:3]})
    assert (
        labels_of(model, table, by_row) == labels_of(model, table, {0: "low", 1: "high"}) == TRUTH
    )


def test_a_text_table_with_an_id_column_is_as_ambiguous(words):
    texts, topics = samples.topic_texts(30)
    table = pl.DataFrame({"ticket": range(1, 31), "body": texts})
    with pytest.raises(InputError, match="--id ticket"):
        vl.classify(words, table, dict(enumerate(topics[:9], 1)), text_column="body")


def test_ids_that_are_no_row_numbers_name_their_column(model):
    table = TABLE.with_columns(pl.col("id") + 1000)
    with pytest.raises(InputError, match="pass --id id"):
        vl.classify(model, table, {1001: "low", 1002: "high"})


def test_a_models_id_column_must_be_there_for_labels_that_have_no_details():
    model = vl.PCA(2, id="id", columns=["a", "b"]).fit(TABLE)
    with pytest.raises(InputError, match="names items by the column 'id'"):
        vl.classify(model, TABLE.drop("id"), {1: "low", 2: "high"})


RESAVED = {
    "as it is": lambda table: table.write_csv(),
    "sorted": lambda table: table.sort("a").write_csv(),
    "German": lambda table: table.write_csv(
        separator=";", decimal_comma=True, date_format="%d.%m.%Y"
    ),
    "American": lambda table: table.write_csv(date_format="%m/%d/%y"),
    "rounded": lambda table: table.write_csv(float_precision=1),
    "capitals": lambda table: table.rename(str.upper).write_csv(),
    "notes": lambda table: table.with_columns(note=pl.lit("sure")).write_csv(),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_sheet_that_was_saved_again_keeps_its_items(model, sheet, way):
    typed = sheet.with_columns(pl.col("a", "b").cast(pl.Float64), pl.col("seen").str.to_date())
    Path("sheet.csv").write_text(RESAVED[way](typed))
    assert labels_of(model, "t.csv", "sheet.csv") == TRUTH


@pytest.mark.parametrize("changed", [TABLE.reverse(), TABLE.sort("a"), TABLE[1:].vstack(TABLE[:1])])
@pytest.mark.parametrize("kept", [["id"], ["a", "b"]])
def test_a_table_whose_rows_have_moved_is_refused(model, sheet, changed, kept):
    with pytest.raises(InputError, match="rows have moved"):
        vl.classify(model, changed, sheet.select("item", "label", *kept))


def test_named_items_follow_a_sorted_table_but_rows_are_never_taken_for_ids(model, sheet):
    by_id = vl.suggest(model, "t.csv", 6, id="id").with_columns(label="truth")
    assert labels_of(model, TABLE.reverse(), by_id, id="id") == TRUTH[::-1]
    with pytest.raises(InputError, match="rows have moved|not an item"):
        vl.classify(model, TABLE, sheet.drop("id"), id="id")


def test_lines_that_have_moved_are_refused(words):
    texts, topics = samples.topic_texts(40)
    sheet = vl.suggest(words, texts, 8)
    sheet = sheet.with_columns(label=pl.Series(topics).gather(sheet["item"]))
    assert labels_of(words, texts, sheet) == topics
    with pytest.raises(InputError, match="rows have moved"):
        vl.classify(words, sorted(texts), sheet)


def test_an_id_that_lost_its_zeros_is_still_found():
    table = TABLE.select("a", "b", code=pl.col("id").cast(pl.String).str.zfill(3))
    model = vl.PCA(2, id="code").fit(table)
    assert labels_of(model, table, {"7": "low", "4.0": "high"}) == TRUTH


def test_labels_are_read_in_the_inputs_encoding_unless_they_are_utf8(model):
    for encoding in ("cp1251", "utf-8"):
        Path("l.csv").write_bytes("item,label\n0,низкий\n1,высокий\n".encode(encoding))
        assert labels_of(model, "t.csv", "l.csv", encoding="cp1251")[-2:] == ["низкий", "высокий"]


def test_codes_are_joined_to_their_input_by_name():
    codes = TABLE.select(item="id", code_0="a", code_1="b")
    with pytest.raises(InputError, match="--id id"):
        vl.classify(codes, TABLE.reverse(), "known")
    assert labels_of(codes, TABLE.reverse(), "known", id="id") == TRUTH[::-1]
    named = TABLE.with_columns(id=pl.format("T{}", "id"))
    for codes in (named.select(item="id", code_0="a"), named.select("id", "a", "b")):
        found = vl.classify(codes, named.reverse(), "known")
        assert found["label"].to_list() == TRUTH[::-1] and found["item"][0] == "T40"


@pytest.mark.parametrize("index", [range(40), RNG.permutation(40) * 1000])
def test_an_index_or_id_column_is_no_code(index):
    frame = pd.DataFrame({"user_id": np.arange(40) * 999, "x": TABLE["a"], "y": TABLE["b"]}, index)
    frame.to_csv("codes.csv")
    assert vl.describe("codes.csv")["dim"] == 2
    groups = vl.cluster("codes.csv", n=2)["cluster"].to_list()
    assert groups == groups[:2] * 20 and groups[0] != groups[1]


def test_the_order_is_stated_for_codes_without_names(cli):
    for name in ("z.png", "dark/a.png", "dark/b.png"):
        (path := Path("photos", name)).parent.mkdir(exist_ok=True)
        Image.new("L", (8, 8)).save(path)
    np.save("codes.npy", np.eye(3))
    cli("cluster", "codes.npy", "photos", "-n", 2, "-o", "groups.csv")
    assert "z.png, dark/a.png, dark/b.png. A folder's own files come before" in cli.err


@pytest.mark.parametrize("through", ["model", "codes.npy"])
def test_texts_with_no_known_word_get_nothing_and_are_counted(cli, words, through):
    texts, topics = samples.topic_texts(40)
    Path("t.txt").write_text("\n".join([*texts, "hola mundo", "", "🙂"]) + "\n", "utf-8")
    pl.DataFrame({"item": range(12), "label": topics[:12]}).write_csv("l.csv")
    words.save("model")
    cli("embed", "model", "t.txt", "-o", "codes.npy")
    cli("classify", through, "t.txt", "--labels", "l.csv", "-o", "out.csv")
    assert "3 of 43 items" in cli.err
    assert pl.read_csv("out.csv")["label"].to_list() == [*topics, None, None, None]
    cli("cluster", through, "t.txt", "-n", 4, "-o", "out.csv")
    assert pl.read_csv("out.csv")["cluster"].is_null().arg_true().to_list() == [40, 41, 42]
    assert vl.suggest(through, "t.txt", 43)["item"].max() == 39
    assert len(vl.plot_map(through, "t.txt").axes[0].collections[0].get_offsets()) == 40


def test_the_classifier_gives_no_label_to_an_unknown_text(words):
    texts = ["red green", "hola", "cat dog", "blue", "horse"]
    model = vl.FewLabelClassifier(words).fit(texts, ["colour", None, "animal", None, None])
    assert model.transduction_.tolist() == ["colour", None, "animal", "colour", "animal"]
    assert model.predict(["mundo", "goat"]).tolist() == [None, "animal"]
    with pytest.raises(InputError, match="Every item .* no known word"):
        vl.suggest(words, ["hola", "mundo"])


def test_a_row_without_values_gets_no_label(model):
    table = TABLE.with_columns(pl.when(pl.col("id") != 9).then(pl.col("a", "b")))
    assert labels_of(model, table, "known") == [*TRUTH[:8], None, *TRUTH[9:]]


@pytest.mark.parametrize(
    ("given", "classes"),
    [
        (
            ["sweet apple", "1", "Sweet\xa0 apple", "1.0", "?", None, "n/a", "-1"],
            {"sweet apple", "1"},
        ),
        (["pear", "Pear.", "fig"], {"pear", "fig"}),
        (["A", "a", "NA", "", " ", "NaN"], {"A", "a"}),
        (["EU", "NA", "APAC"], {"EU", "NA", "APAC"}),
        (["POS", "NEG", *["NA"] * 9], {"POS", "NEG"}),
        ([-1, 1, -1, 1], {"-1", "1"}),
        ([0, 1, *[-1] * 38], {"0", "1"}),
    ],
)
def test_one_rule_says_which_labels_are_missing_and_which_are_one_class(given, classes):
    points, padded = TABLE["a", "b"].to_numpy(), [*given, *[None] * (40 - len(given))]
    column = pl.DataFrame({"y": [None if y is None else str(y) for y in padded]})
    assert set(labels_of(points, None, dict(enumerate(given)))) == classes
    assert set(labels_of(points, column, "y")) == classes
    assert set(map(str, vl.FewLabelClassifier().fit(points, padded).classes_)) == classes


def test_classes_that_differ_only_in_case_are_not_joined_in_silence(model):
    reports = []
    labels_of(model, "t.csv", {0: "AA", 1: "wild", 2: "Aa", 3: "wild "}, progress=reports.append)
    assert any("so took Aa as AA." in (report.note or "") for report in reports)


def churn_table():
    rng = np.random.default_rng(1)
    columns = {"a": rng.normal(size=200), "member": rng.choice(["yes", "no"], 200)}
    return pl.DataFrame(columns | {"churn": rng.choice(["yes", "no"], 200)})


@pytest.mark.parametrize("names", [{"yes": "yes", "no": "No"}, {"yes": "gone", "no": "stayed"}])
def test_labels_that_repeat_a_trained_column_are_refused(names):
    model = vl.PCA(2).fit(table := churn_table())
    labels = [names[churn] for churn in table["churn"][:20]]
    with pytest.raises(InputError, match="20 of 20 labels repeat the column churn.*--drop churn"):
        vl.classify(model, table, dict(enumerate(labels)))
    with pytest.raises(InputError, match="--drop churn"):
        vl.FewLabelClassifier(model).fit(table, labels + [None] * 180)


@pytest.mark.parametrize(
    ("leaky", "sound"), [(slice(0, 3), slice(0, 2)), (slice("a", "churn"), slice(None, "member"))]
)
def test_a_slice_of_columns_counts_as_trained_on(leaky, sound):
    table = pd.DataFrame(churn_table().to_dict(as_series=False))
    table[["member", "churn"]] = (table[["member", "churn"]] == "yes").astype(int)
    seen, unseen = (
        make_column_transformer((StandardScaler(), s)).fit(table) for s in (leaky, sound)
    )
    with pytest.raises(InputError, match="trained on churn"):
        vl.classify(seen, table, "churn")
    assert len(vl.classify(unseen, table, "churn")) == 200


def test_labels_that_agree_with_a_column_by_chance_are_taken():
    model = vl.PCA(2).fit(table := churn_table())
    assert len(vl.classify(model, table, dict(enumerate(table["churn"][:4])))) == 200
    one_of_each = {row: f"class {row}" for row in range(30)}
    assert len(vl.classify(model, table, one_of_each)) == 200


@pytest.mark.parametrize("id", ["number", "Number", "item", "label"])
@pytest.mark.parametrize("at_fit", [True, False])
def test_an_id_column_may_have_the_name_of_one_of_ours(id, at_fit):
    table = TABLE.select(pl.col("id").reverse().alias(id), "a", "b", "truth")
    model = vl.PCA(2, columns=["a", "b"], id=id if at_fit else None).fit(table)
    sheet = vl.suggest(model, table, 6).with_columns(label="truth").drop("a", "b", "truth")
    assert labels_of(model, table, sheet, id=id) == TRUTH


def test_a_sheet_follows_the_id_column_that_it_shows(model, sheet):
    with pytest.raises(InputError, match="pass --id id"):
        vl.classify(model, TABLE.reverse(), sheet)
    assert labels_of(model, TABLE.reverse(), sheet, id="id") == TRUTH[::-1]


@pytest.mark.parametrize("options", [{}, {"id": "patient"}])
@pytest.mark.parametrize("way", ["index in a file", "column beside an index", "frame"])
def test_shuffled_codes_are_joined_on_a_column_of_any_name(model, way, options):
    table = TABLE.with_columns(patient=1000 + 7 * pl.col("id")).drop("id")
    codes = pd.DataFrame(
        np.tile(model.transform(TABLE), 2), pd.Index(table["patient"].to_list(), name="patient")
    )
    codes = (codes.reset_index() if way.startswith("column") else codes).sample(
        frac=1, random_state=0
    )
    codes.to_csv("codes.csv")
    assert labels_of(codes if way == "frame" else "codes.csv", table, "known", **options) == TRUTH


def test_two_pandas_frames_are_joined_on_their_index(model):
    frame = pd.DataFrame({"known": TABLE["known"].to_list()}, [f"r{i}" for i in range(40)])
    codes = pd.DataFrame(model.transform(TABLE), frame.index)
    assert labels_of(codes.sample(frac=1, random_state=0), frame, "known") == TRUTH
    with pytest.raises(InputError, match="index"):
        vl.classify(codes.rename({"r3": "s3"}), frame, "known")


@pytest.mark.parametrize("is_text", [False, True])
def test_labels_follow_the_index_of_a_shuffled_frame_or_are_refused(is_text):
    frame = pd.DataFrame(TABLE["a", "b", "truth"].to_dict(as_series=False))
    frame = frame.sample(frac=1, random_state=0)
    if is_text:
        data, model = frame["truth"], vl.WordVectors(["low", "high"], np.eye(2))
    else:
        data, model = frame[["a", "b"]], vl.PCA(2).fit(frame[["a", "b"]])
    some = frame["truth"].sort_index().head(8)
    assert vl.classify(model, data, some)["label"].to_list() == frame["truth"].tolist()
    with pytest.raises(InputError, match="position from 0, or a value of the pandas index"):
        vl.classify(model, data, some.to_dict())
    with pytest.raises(InputError, match="does not have exactly once"):
        vl.classify(model, data, some.rename({0: 99}))


def test_a_series_goes_by_id_only_if_its_index_is_named_so():
    frame = pd.DataFrame(TABLE["a", "b"].to_dict(as_series=False)).assign(id=range(39, -1, -1))
    model = vl.PCA(2, id="id").fit(frame)
    labels = pd.Series([label == "low" for label in TRUTH[:8]], index=frame["id"].to_numpy()[:8])
    with pytest.raises(InputError, match="fits both the data's and 'id'"):
        vl.classify(model, frame, labels)
    for given in (labels.rename_axis("ID"), labels.reset_index(drop=True).reindex(frame.index)):
        assert vl.classify(model, frame, given)["label"].to_list() == ["True", "False"] * 20
