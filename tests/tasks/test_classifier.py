"""Probabilities, class sizes, strangers and wrong labels, and a classifier that is kept."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
from PIL import Image
from scipy.optimize import approx_fprime
from sklearn.datasets import load_digits, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import veclearn as vl
from veclearn.tasks.labels import calibration, training

TABLES = Path(__file__).parents[1] / "fixtures" / "tables"
PIXELS, DIGITS = load_digits(return_X_y=True)


def few(classes, count=5, seed=0):
    rng, given = np.random.default_rng(seed), np.full(len(classes), -1)
    for name in np.unique(classes):
        rows = rng.permutation(np.flatnonzero(classes == name))[:count]
        given[rows] = name
    return given


def overlapping(sizes, gap, seed=0):
    rng, classes = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    return rng.normal(size=(len(classes), 6)) + gap * np.eye(6)[classes], classes


def test_confidence_is_the_chance_of_being_right():
    points, classes = overlapping([500] * 4, 2.2)
    found = vl.FewLabelClassifier().fit(points, few(classes, 25))
    is_right, sureness = found.transduction_ == classes, found.confidence_
    assert 0.7 < is_right.mean() < 0.9
    for part in np.array_split(np.argsort(sureness), 4):
        assert abs(is_right[part].mean() - sureness[part].mean()) < 0.08
    assert found.accuracy_.low < is_right.mean() < found.accuracy_.high < found.accuracy_.low + 0.2


def test_labels_that_the_codes_know_nothing_of_are_not_believed():
    classes = np.random.default_rng(0).integers(3, size=len(PIXELS))
    found = vl.FewLabelClassifier().fit(PIXELS, few(classes, 30))
    assert found.accuracy_.low < 1 / 3 + 0.02 and found.accuracy_.estimate < 0.45
    assert np.median(found.confidence_) < 0.5


def test_the_accuracy_is_that_of_all_items_when_the_labelled_ones_are_the_hardest():
    points, classes = overlapping([1000] * 2, 2.6)
    near_the_border = np.argsort(np.abs(points[:, 0] - points[:, 1]))[:160:2]
    given = few(classes, 15)
    given[near_the_border] = classes[near_the_border]
    found = vl.FewLabelClassifier().fit(points, given)
    right = np.mean(found.transduction_ == classes)
    assert found.cv_accuracy_ < right - 0.2 and abs(found.accuracy_.estimate - right) < 0.06


def test_a_rare_class_is_not_inflated():
    table = pl.read_csv(TABLES / "unequal.csv")
    model = vl.PCA(drop=["truth", "known"]).fit(TABLES / "unequal.csv")
    found = vl.classify(model, TABLES / "unequal.csv", "known")["label"]
    assert 25 <= (found == "fraud").sum() <= 55 and (found == table["truth"]).mean() > 0.965


def test_class_sizes_show_even_in_as_many_labels_of_each():
    points, classes = overlapping([1900, 100], 2.6)
    found = vl.FewLabelClassifier().fit(points, few(classes, 20))
    assert 50 < np.sum(found.transduction_ == 1) < 170


def test_clusters_that_are_not_the_classes_do_no_harm():
    """The rows fall into groups by two columns, and the class shows only in the others."""
    rng, classes = np.random.default_rng(0), np.arange(600) % 2
    groups = rng.integers(3, size=(600, 2))
    rows = np.hstack([groups, 0.25 * (rng.normal(size=(600, 6)) + 1.2 * classes[:, None])])
    model, ours, peers = vl.PCA(8).fit(rows), [], []
    for seed in range(12):
        given = few(classes, seed=seed)
        known = given >= 0
        found = vl.FewLabelClassifier(model, cv=0).fit(rows, given).transduction_
        peer = LogisticRegression(C=10).fit(rows[known], classes[known]).predict(rows)
        ours.append(np.mean((found == classes)[~known]))
        peers.append(np.mean((peer == classes)[~known]))
    assert np.mean(ours) > np.mean(peers) - 0.02 > 0.6


@pytest.mark.parametrize("count", [1, 2, 5])
def test_clusters_that_no_plane_parts_are_still_followed_in_a_table(count):
    rows, classes = make_circles(400, noise=0.04, factor=0.4, random_state=0)
    found = vl.FewLabelClassifier(vl.PCA(2).fit(rows), cv=0).fit(rows, few(classes, count))
    assert np.mean(found.transduction_ == classes) > 0.85


def test_ten_labels_that_mean_nothing_promise_little():
    rows, classes = overlapping([150] * 2, 0)
    classifier = vl.FewLabelClassifier(vl.PCA(6).fit(rows))
    fits = (classifier.fit(rows, few(classes, seed=seed)).accuracy_ for seed in range(10))
    assert np.mean([accuracy.estimate for accuracy in fits]) < 0.63


@pytest.mark.parametrize("gap", [0, 5])
def test_labels_that_may_be_chance_are_said_to_be(gap, cli):
    points, classes = overlapping([150] * 2, gap, seed=2)
    np.save("codes.npy", points)
    pl.DataFrame({"item": range(0, 300, 30), "label": classes[::30]}).write_csv("labels.csv")
    cli("classify", "codes.npy", "--labels", "labels.csv", "-o", "out.csv")
    assert ("too few to show" in cli.err) == (gap == 0)


@pytest.mark.parametrize("by_quota", [False, True])
def test_the_gradient_is_that_of_the_loss(by_quota):
    rng = np.random.default_rng(0)
    folds = [
        calibration.Fold(
            np.arange(8), rng.normal(size=(8, 3, 4)), np.arange(8) % 3, rng.normal(size=(20, 3, 4))
        )
    ]
    given = calibration.Calibration.usual(calibration.SPREAD, 3), folds, by_quota, 1.5
    values = rng.normal(size=8) / 2
    by_steps = approx_fprime(values, lambda v: calibration._loss(v, *given)[0], 1e-4)
    np.testing.assert_allclose(calibration._loss(values, *given)[1], by_steps, atol=0.1)


def test_a_class_that_was_never_seen_is_unfamiliar():
    known = np.flatnonzero(DIGITS[:1200] < 8)
    classifier = vl.FewLabelClassifier().fit(PIXELS[known], few(DIGITS[known]))
    is_new, unfamiliar = DIGITS[1200:] >= 8, classifier.unfamiliar(PIXELS[1200:])
    unsure = -classifier.predict_proba(PIXELS[1200:]).max(axis=1)
    assert roc_auc_score(is_new, unfamiliar) > max(0.9, roc_auc_score(is_new, unsure))
    assert np.median(unfamiliar[~is_new]) < 0.5 < np.median(unfamiliar[is_new])


def test_a_class_that_no_one_labelled_is_unfamiliar():
    points, classes = samples.blobs((200, 200, 200, 30))
    found = vl.FewLabelClassifier().fit(points, np.where(classes < 3, few(classes), -1))
    assert roc_auc_score(classes == 3, found.unfamiliar_) > 0.98


@pytest.mark.parametrize("count", [400, 1797])
def test_wrong_labels_are_doubted(count):
    given = np.where(np.arange(len(DIGITS)) < count, DIGITS, -1)
    flipped = np.arange(0, count, 20)
    given[flipped] = (given[flipped] + 3) % 10
    found = vl.FewLabelClassifier().fit(PIXELS, given)
    first = np.argsort(-np.nan_to_num(found.doubt_))[: len(flipped)]
    assert np.isin(first, flipped).mean() >= 0.9 and np.median(found.doubt_[flipped]) > 0.5
    assert (
        np.isnan(found.doubt_[count:]).all()
        and (found.transduction_[:count] == given[:count]).all()
    )


def test_items_and_labels_beyond_the_sample_are_judged_too(monkeypatch):
    monkeypatch.setattr(training, "MOST_SPREAD", 0)
    assert np.mean(vl.FewLabelClassifier().fit(PIXELS, few(DIGITS)).transduction_ == DIGITS) > 0.9
    monkeypatch.setattr(training, "MOST_LABELLED", 1100)
    given = DIGITS.copy()
    given[::50] = (given[::50] + 1) % 10
    doubts = vl.FewLabelClassifier().fit(PIXELS, given).doubt_
    assert roc_auc_score(given != DIGITS, doubts) > 0.99


def test_the_report_names_the_classes_that_are_confused(cli):
    points, classes = samples.blobs((150, 300))
    names = np.array(["far", "twin", "other twin"])[classes + (np.arange(450) >= 300)]
    np.save("codes.npy", points)
    pl.DataFrame({"item": range(0, 450, 5), "label": names[::5]}).write_csv("labels.csv")
    facts = cli.json("classify", "codes.npy", "--labels", "labels.csv", "-o", "out.csv")
    assert {facts["confused"][0]["label"], facts["confused"][0]["and"]} == {"twin", "other twin"}
    recalls = {entry["label"]: entry["recall"] for entry in facts["classes"]}
    assert recalls["far"] > 0.85 and recalls["twin"] + recalls["other twin"] < 1.4
    assert facts["accuracy_range"][0] < 0.7 and facts["accuracy"] < 0.8


def test_a_kept_classifier_labels_tomorrows_texts_as_it_would_have_today(words, cli):
    texts, topics = samples.topic_texts(400)
    classifier = vl.FewLabelClassifier(words).fit(texts[:300], topics[:20] + [None] * 280)
    classifier.save("kept")
    later = [*texts[300:], "no word of these"]
    np.testing.assert_array_equal(
        vl.load("kept").predict_proba(later), classifier.predict_proba(later)
    )
    Path("later.txt").write_text("\n".join(later))
    found = cli.json("predict", "kept", "later.txt")
    assert [row["label"] for row in found] == [*topics[300:], None]
    assert (found[-1]["confidence"], found[-1]["unfamiliar"]) == (0, 1)
    assert cli.json("predict", "kept", "a cat and a dog on 3/4")[0]["label"] == "animals"
    assert "no such file" in cli.fails("predict", "kept", "new tickets.csv")
    vl.Index(words, later).save("index")
    assert (
        cli.json("predict", "kept", "index")
        == found
        == vl.predict(vl.load("kept"), "index").to_dicts()
    )
    vl.Index(vl.Word2Vec(16, epochs=1).fit(texts), later).save("index")
    assert "another model" in cli.fails("predict", "kept", "index")
    assert "is a classifier" in cli.fails("embed", "kept", "later.txt", "-o", "codes.npy")
    assert "not a veclearn model" in cli.fails("fit", "glove", "later.txt", "-o", "kept")
    assert cli.json("info", "kept")["classes"] == sorted(samples.TOPICS)


def test_a_classifier_of_codes_keeps_its_labels_type_and_checks_their_length(cli):
    points, classes = samples.blobs()
    vl.FewLabelClassifier().fit(points, few(classes)).save("kept")
    assert vl.load("kept").predict(points).tolist() == classes.tolist()
    np.save("short.npy", points[:, :5])
    assert "takes 12" in cli.fails("predict", "kept", "short.npy")


@pytest.fixture
def photos():
    """Stripes across or down, of which the even ones are across."""
    down, right = np.mgrid[:16, :16] // 4 % 2
    images = samples.with_noise(60 + 130 * np.array([down, right] * 12), 20)
    Path("photos").mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"photos/{number:02}.png")
    vl.PCA(3).fit("photos").save("model")


def put(number, path, move=False):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (shutil.move if move else shutil.copy)(f"photos/{number:02}.png", path)


def test_labels_come_from_copies_or_other_examples_in_subfolders(photos):
    put(0, "examples/across/renamed.png")
    put(2, "examples/across/old/2.png")
    put(4, "examples/unsorted/4.png")
    put(1, "examples/down/1.png", move=True)
    put(3, "examples/down/3.png", move=True)
    for model, data in (("model", "photos"), (vl.Index("model", "photos"), None)):
        found = vl.classify(model, data, "examples")
        assert found["label"].to_list() == [
            ["across", "down"][int(n[:2]) % 2] for n in found["item"]
        ]
        assert found.filter(pl.col("confidence") == 1)["item"].to_list() == ["00.png", "02.png"]
    with pytest.raises(vl.VeclearnError, match="holds the labels"):
        vl.classify("model", "photos", "examples", sort_into="examples")
    put(0, "examples/down/again.png")
    with pytest.raises(vl.VeclearnError, match="renamed.png and down/again.png are the same"):
        vl.classify("model", "photos", "examples")


def test_labels_come_from_the_inputs_own_subfolders(photos):
    for number in range(4):
        put(number, f"photos/{'ab'[number % 2]}/2024/{number:02}.png", move=True)
    found = vl.classify("model", "photos", "photos")
    assert found["label"].to_list() == ["ab"[int(name[-6:-4]) % 2] for name in found["item"]]


def test_sorting_copies_and_never_moves_or_replaces(photos, cli):
    labels = pl.DataFrame({"item": ["00.png", "01.png"], "label": ["../up", "CON"]})
    labels.write_csv("labels.csv")
    Path("sorted/_CON").mkdir(parents=True)
    Path("sorted/_CON/01.png").write_text("someone's own")
    command = ["classify", "model", "photos", "--labels", "labels.csv", "-o", "out.csv"]
    for _ in range(2):
        cli(*command, "--sort-into", "sorted")
    assert sorted(os.listdir("sorted")) == ["_CON", "_up"] and len(os.listdir("photos")) == 24
    assert sorted(os.listdir("sorted/_up")) == [f"{n:02}.png" for n in range(0, 24, 2)]
    assert Path("sorted/_CON/01.png").read_text() == "someone's own"
    assert Path("sorted/_CON/01-2.png").read_bytes() == Path("photos/01.png").read_bytes()
    assert len(os.listdir("sorted/_CON")) == 13
    cli("cluster", "model", "photos", "-n", 2, "-o", "groups.csv", "--sort-into", "sorted")
    assert len(os.listdir("sorted/group 0")) == 12 and "also in another" in cli.err
    assert "inside the input" in cli.fails(*command, "--sort-into", "photos/sorted")


def test_rows_cannot_be_sorted_into_folders(orchard_csv):
    with pytest.raises(vl.VeclearnError, match="copies files"):
        vl.cluster(vl.PCA(2).fit(orchard_csv), orchard_csv, sort_into="sorted")


def test_a_kept_classifier_reads_dates_as_its_own_input_had_them():
    months, days = np.tile([1, 12], 40), np.arange(80) % 12 + 1
    for name, first, second in (("us.csv", months, days + 12), ("eu.csv", days, months)):
        dates = [f"{a}/{b}/2020" for a, b in zip(first, second, strict=True)]
        pl.DataFrame({"day": dates, "size": np.arange(80) // 40}).write_csv(name)
    model, seasons = vl.PCA().fit("us.csv"), ["early", "late"] * 40
    known = {row: seasons[row] for row in (0, 1, 2, 3, 40, 41, 42, 43)}
    vl.classify(model, "eu.csv", known, dates="dmy", save="kept")
    assert vl.predict("kept", "eu.csv")["label"].to_list() == seasons
    assert vl.load("kept").predict("eu.csv").tolist() == seasons


def test_thousands_are_other_classes_than_their_first_digits():
    points, classes = samples.blobs()
    names = np.array(["10", "10,000", "10.000"])
    found = vl.classify(points, None, {0: "10", 1: "10.0", 150: "10,000", 300: "10.000"})
    assert found["label"].to_list() == names[classes].tolist()


def test_files_of_one_name_are_numbered_once(words):
    for number, text in enumerate(["cat", "dog", "cat", "red", "blue"]):
        Path(f"notes/{number}").mkdir(parents=True)
        Path(f"notes/{number}/note.txt").write_text(text)
    for _ in range(2):
        known = {"0/note.txt": "a", "3/note.txt": "b"}
        vl.classify(words, "notes", known, unit="file", sort_into="sorted")
    assert {p.name: p.read_text() for p in Path("sorted/a").iterdir()} == {
        "note.txt": "cat",
        "note-2.txt": "dog",
    }


def test_a_corrected_result_teaches_its_corrections_and_not_its_guesses(cli):
    points, classes = overlapping([200] * 2, 2.5)
    np.save("codes.npy", points)
    pl.DataFrame({"item": range(0, 400, 40), "label": classes[::40]}).write_csv("labels.csv")
    cli("classify", "codes.npy", "--labels", "labels.csv", "-o", "result.csv")
    result = pl.read_csv("result.csv")
    wrong = np.flatnonzero(result["label"].to_numpy() != classes)[:3]
    result = result.with_columns(result["label"].scatter(wrong, classes[wrong]))
    result.sort("confidence").write_csv("result.csv")
    command = ["classify", "codes.npy", "--labels", "result.csv", "-o", "again.csv"]
    assert cli.json(*command)["known_labels"] == 13 and "3 corrected" in cli.err
    result[[1, 2, 3, *wrong.tolist()], "confidence"] = 1
    result.write_csv("result.csv")
    assert cli.json(*command)["known_labels"] == 16
    result.filter(pl.col("confidence") < 1).write_csv("result.csv")
    assert "guesses" in cli.fails(*command)


def test_labels_by_id_survive_a_few_edits_and_deletions(words, cli):
    texts, topics = samples.topic_texts(200)
    tickets = pl.DataFrame({"ticket": [f"T{i}" for i in range(200)], "body": texts})
    tickets[:30].rename({"ticket": "item"}).with_columns(label=pl.Series(topics[:30])).write_csv(
        "sheet.csv"
    )
    words.save("model")
    command = ["classify", "model", "now.csv", "--labels", "sheet.csv", "-o", "out.csv"]
    command += ["--text-column", "body", "--id", "ticket"]
    tickets[5, "body"] += " thanks"
    tickets[1:].reverse().write_csv("now.csv")
    assert cli.json(*command)["known_labels"] == 29 and "left the input: T0" in cli.err
    tickets.with_columns(pl.col("ticket").reverse()).write_csv("now.csv")
    assert "moved or changed" in cli.fails(*command)


def test_a_pandas_index_can_be_the_id():
    frame = samples.orchard().drop("planted")
    frame = pd.DataFrame(frame.to_dict(as_series=False)).set_index("tree")[::-1]
    model = vl.PCA(2, id="tree", drop=["variety"]).fit(frame)
    found = vl.classify(model, frame, frame["variety"][:12].to_dict())
    assert found["item"].to_list() == list(frame.index)
    assert np.mean(found["label"].to_numpy() == frame["variety"].to_numpy()) > 0.8


def test_labels_that_fill_one_corner_of_each_class_do_not_shrink_it():
    given, notes = np.full(len(DIGITS), -1), []
    for digit in range(10):
        own = np.flatnonzero(digit == DIGITS)
        distances = np.linalg.norm(PIXELS[own] - PIXELS[own[0]], axis=1)
        given[own[np.argsort(distances)[: 8 + 3 * digit]]] = digit
    found = vl.FewLabelClassifier().fit(
        PIXELS, given, progress=lambda told: notes.append(told.note)
    )
    right = np.mean((found.transduction_ == DIGITS)[given < 0])
    assert right > 0.85 and found.accuracy_.low < right and "crowds" in str(notes)
