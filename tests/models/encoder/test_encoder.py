"""What an encoder learns, and how it reads long texts and odd images."""

import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
import tiny_models
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import veclearn as vl
from veclearn.data.images.pixels import as_rgb
from veclearn.errors import InputError, OptionError
from veclearn.models.encoder import fitting, inputs
from veclearn.models.encoder.adaptation import Reweighting
from veclearn.models.encoder.images import ImageNetwork
from veclearn.models.encoder.passages import PassageReader
from veclearn.models.encoder.texts import TextNetwork
from veclearn.neighbours import Neighbours, unit

pytestmark = pytest.mark.usefixtures("tiny_defaults")
TEXTS, TOPICS = samples.topic_texts(300)


def short_texts(n, seed):
    """Two words of a topic, which a random model takes to have nothing in common."""
    texts, topics = samples.topic_texts(n, seed)
    return [" ".join(text.split()[:2]) for text in texts], np.array(topics)


def purity(codes, classes, k=10):
    return np.mean(np.asarray(classes)[Neighbours(codes).own_neighbours(k)[1]] == np.c_[classes])


def topic_margin(model):
    """How much nearer a word is to those of its topic than to the others."""
    words = [word for words in samples.TOPICS.values() for word in words]
    codes, topics = model.transform(words), np.arange(32) // 8
    cosines, same = codes @ codes.T, topics == topics[:, None]
    return cosines[same & ~np.eye(32, dtype=bool)].mean() - cosines[~same].mean()


@pytest.fixture
def counted(monkeypatch):
    """The items that the network is run on."""
    seen = []
    for kind in (TextNetwork, ImageNetwork):

        def outputs(self, items, machine, run=kind.outputs):
            seen.extend(items)
            return run(self, items, machine)

        monkeypatch.setattr(kind, "outputs", outputs)
    return seen


def test_words_come_to_mean_what_they_mean_in_the_texts():
    model = vl.Encoder().fit(short_texts(600, seed=0)[0])
    assert topic_margin(model.pretrained()) < 0.02 < 0.05 < topic_margin(model)


def test_reweighting_lifts_what_images_share_above_their_noise_for_later_ones_too():
    rng = np.random.default_rng(0)
    classes = np.arange(1200) % 6
    tokens = 2.5 * np.eye(6, 200)[classes] + rng.normal(size=(2, 1200, 200))
    outputs = np.hstack(unit(tokens + 1)).astype(np.float32)
    later = Reweighting.learn(outputs[:800]).apply(outputs[800:])
    joined = unit(sum(np.hsplit(outputs[800:], 2)))
    assert purity(later, classes[800:]) > purity(joined, classes[800:]) + 0.08


def test_too_few_items_leave_the_pretrained_codes_and_say_so():
    reports = []
    model = vl.Encoder().fit(TEXTS[:20] * 5, progress=reports.append)
    np.testing.assert_array_equal(model.transform(TEXTS), model.pretrained().transform(TEXTS))
    assert any("there are 20" in (report.note or "") for report in reports)


@pytest.mark.parametrize("static", [False, True])
def test_a_code_is_the_same_in_any_company_and_after_saving(static):
    texts = [text[: 5 + i % 40] for i, text in enumerate(TEXTS)]
    model = vl.Encoder(static=static, device="cpu")
    codes = model.fit_transform(texts)
    model.save("m")
    loaded = vl.load("m").set_params(device="cpu", n_jobs=1)
    alone = np.concatenate([loaded.transform([text]) for text in texts[:40]])
    np.testing.assert_allclose(alone, codes[:40], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(codes, axis=1), 1, 1e-5)


def test_dim_shortens_the_codes_and_cannot_lengthen_them():
    model = vl.Encoder(4).fit(TEXTS)
    assert (
        model.transform(TEXTS).shape == (300, 4) and purity(model.transform(TEXTS), TOPICS) > 0.98
    )
    assert len(model.pretrained().get_feature_names_out()) == 32
    with pytest.raises(OptionError, match="have 32 numbers"):
        vl.Encoder(33).fit(TEXTS)


def test_a_static_table_imitates_its_teacher_on_unseen_texts_and_typos():
    unseen = samples.topic_texts(100, seed=1)[0]
    teacher, student = (vl.Encoder(16, static=s).fit(TEXTS) for s in (False, True))
    assert np.mean(np.sum(teacher.transform(unseen) * student.transform(unseen), axis=1)) > 0.95
    spelled = vl.Encoder(static=True).fit([*TEXTS, "hammers drill", "rabbits goat"])
    typo, tool, animal = spelled.transform(["hammerr", "hammer", "rabbit"])
    assert float(typo @ tool) > float(typo @ animal) + 0.3
    with pytest.raises(OptionError, match="is for texts"):
        vl.Encoder(static=True).fit(samples.scenes(2))


def test_the_end_of_a_long_text_counts_as_much_as_its_start():
    model = vl.Encoder().fit(TEXTS).pretrained()
    animals, tools = "cat dog horse goat. " * 100, "saw drill file clamp. " * 100
    first, last, whole = model.transform([animals, tools, animals + tools])
    assert (
        whole @ last == pytest.approx(whole @ first, abs=0.05) and whole @ last > first @ last + 0.1
    )


PIECES = st.sampled_from(["cat ", "dog. ", "\n\n", "zebra", "x" * 30, "我", " ", "9,", "👍"])


@given(
    st.lists(PIECES, max_size=80).map("".join), st.integers(6, 24), st.sampled_from(["", "query: "])
)
def test_passages_fit_the_window_and_lose_no_letter(text, window, prefix):
    reader = PassageReader(tiny_models.tokenizer().to_str(), window, False)
    passages = reader.passages([text], prefix)
    assert all(len(passage.ids) <= window for passage in passages)
    start = reader.overhead(prefix) - 1
    read = [reader.tokenizer.id_to_token(i) for p in passages for i in p.ids[start:-1]]
    whole = reader.tokenizer.encode(text, add_special_tokens=False).tokens
    for letter in "cdgz9":  # a word that is too long for the model is known once it is cut
        assert "".join(read).count(letter) >= "".join(whole).count(letter)


def test_passages_end_where_sentences_do():
    reader = PassageReader(tiny_models.tokenizer().to_str(), 32, False)
    passages = reader.passages(["a cat and a red dog. " * 20], "")
    assert {reader.tokenizer.id_to_token(passage.ids[-2]) for passage in passages} == {"."}
    assert sum(passage.known for passage in passages) == 140


@pytest.mark.parametrize("static", [False, True])
def test_texts_with_nothing_known_get_no_label(static, cli):
    texts = [*TEXTS, "", "  ", "👍👍", None]
    pl.DataFrame({"body": texts, "topic": TOPICS[:20] + [None] * 284}).write_csv("t.csv")
    cli("fit", "encoder", "t.csv", "--text-column", "body", "-o", "m", *["--static"][:static])
    cli("classify", "m", "t.csv", "--labels", "topic", "-o", "out.csv")
    found = pl.read_csv("out.csv")["label"].to_list()
    assert found[:300] == TOPICS and set(found[300:]) == {None} and "no usable code" in cli.err


def test_each_item_is_encoded_once(counted, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_TEXTS", 100)
    model = vl.Encoder()
    codes = model.fit_transform(iter(TEXTS))
    assert len(counted) <= len(TEXTS) + 1 and vl.describe(model)["learned_from"] == 100
    np.testing.assert_allclose(codes, model.transform(TEXTS), atol=1e-3)
    counted.clear()
    vl.evaluate_labels(model, TEXTS, dict(enumerate(TOPICS[:30])))
    assert counted == TEXTS


def test_an_interrupted_fit_resumes_where_it_was(counted, monkeypatch):
    monkeypatch.setattr(inputs, "_WORK_AT_ONCE", 500)
    monkeypatch.setattr(inputs, "_GPU_FACTOR", 1)

    def interrupt(report):
        if report.stage == "encoding" and 200 < report.done < 212:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        vl.Encoder().fit(TEXTS, checkpoint="state", progress=interrupt)
    with pytest.raises(InputError, match="other input"):
        vl.Encoder().fit(TEXTS[1:], checkpoint="state", resume=True)
    counted.clear()
    resumed = vl.Encoder().fit(TEXTS, checkpoint="state", resume=True)
    assert 80 < len(counted) < 105
    np.testing.assert_allclose(
        resumed.transform(TEXTS), vl.Encoder().fit_transform(TEXTS), atol=1e-3
    )


def test_a_folder_of_documents_is_read_by_file(cli):
    Path("papers").mkdir()
    for number, text in enumerate(TEXTS[:12]):
        Path(f"papers/{number}.md").write_text(text.replace(" ", "\n"))
    Path("papers/scan.txt").touch()
    cli("fit", "encoder", "papers", "-o", "m")
    assert "scan.txt" in cli.err
    assert "neither a file nor" in cli.fails("similar", "m", "mistyped.docx", "--in", "papers")
    assert vl.embed("m", "papers")["item"].to_list()[:2] == ["0.md", "1.md"]


def test_one_picture_has_one_code_however_it_is_stored():
    grey = samples.scenes(2, 256)
    Path("photos").mkdir()
    Image.fromarray(grey[0]).save("photos/a.png")
    Image.fromarray(grey[0].astype(np.uint16) * 257).save("photos/deep.png")
    Image.fromarray(grey[0] / np.float32(255)).save("photos/float.tif")
    Image.fromarray(grey[0]).convert("RGBA").save("photos/opaque.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    large = Image.fromarray(np.rot90(grey[0])).resize((2048, 2048))
    large.save("photos/turned.jpg", exif=exif, quality=95)
    Image.fromarray(np.rot90(grey[0])).save("photos/unlike.png")
    Image.fromarray(grey[0]).convert("RGB").quantize(200).save("photos/palette.png")
    model = vl.Encoder().fit("photos")
    opened = [Image.open(path) for path in sorted(Path("photos").iterdir())]
    for first, *others, unlike in (model.transform("photos"), model.transform(opened)):
        assert np.linalg.norm(others - first, axis=1).max() < np.linalg.norm(unlike - first) / 4
    np.testing.assert_allclose(model.transform(opened[0])[0], first, atol=1e-3)


@pytest.mark.parametrize(
    ("fitted_on", "given", "named"),
    [
        (TEXTS, samples.scenes(2), "fitted on texts"),
        (samples.scenes(2), TEXTS, "fitted on images"),
        (samples.scenes(2), samples.orchard(), "holds no images"),
        (samples.scenes(2), "gone", "no such file"),
        (np.eye(3), None, "neither texts nor images"),
        (pl.Series(["a/1.jpg", "a/2.PNG"]), None, "names of pictures"),
    ],
)
def test_the_other_kind_of_input_is_refused(fitted_on, given, named):
    with pytest.raises(InputError, match=named):
        vl.Encoder().fit(fitted_on).transform(given)


def test_it_works_in_a_pipeline():
    pipeline = clone(make_pipeline(vl.Encoder(), LogisticRegression())).fit(TEXTS, TOPICS)
    assert pipeline.score(*samples.topic_texts(50, seed=1)) == 1


def test_evaluate_shows_what_adapting_gained(cli):
    texts, topics = short_texts(400, seed=1)
    pl.DataFrame({"body": texts, "topic": topics}).write_csv("t.csv")
    vl.Encoder().fit(TEXTS).save("m")
    rows = cli.json("evaluate", "m", "t.csv", "--text-column", "body", "--labels", "topic")
    assert [row["codes"] for row in rows] == ["pretrained", "adapted", "focused"] * 2
    assert rows[0]["accuracy"] < 0.95 and rows[1]["gain"] > rows[1]["margin"] > 0
    assert rows[1]["accuracy"] == pytest.approx(rows[0]["accuracy"] + rows[1]["gain"], abs=0.002)


def test_an_odd_text_stands_out_however_often_it_is_repeated():
    texts = [*TEXTS, *["zzz qqq 777"] * 40, ""]
    table = vl.find_outliers(vl.Encoder().fit(texts), texts)
    assert table["outlier"][300:340].all() and table["outlier"][:300].sum() < 4
    assert table["score"][-1] is None


def test_a_query_can_be_a_texts_id_but_a_number_alone_is_a_text(cli):
    pl.DataFrame({"ticket": [f"T-{i}" for i in range(300)], "body": TEXTS}).write_csv("t.csv")
    cli("fit", "encoder", "t.csv", "--text-column", "body", "--id", "ticket", "-o", "m")
    found = cli.json("similar", "m", "T-7", "--in", "t.csv")
    assert {TOPICS[int(row["item"][2:])] for row in found} == {TOPICS[7]} and "item T-7" in cli.err
    assert vl.find_similar("m", 7, TEXTS)["item"].to_list() == [int(r["item"][2:]) for r in found]
    assert vl.find_similar("m", "7", TEXTS)["similarity"][0] < found[-1]["similarity"]


def test_a_second_text_column_is_refused_and_not_ignored(cli):
    columns = ["--text-column", "subject", "--text-column", "body"]
    assert "one column" in cli.fails("fit", "encoder", "t.csv", *columns, "-o", "m")


def test_a_processor_whose_bytes_overflow_gets_the_same_codes(monkeypatch):
    texts = ["cat", *TEXTS[:5]]
    usual = vl.Encoder(device="cpu").fit_transform(texts)
    monkeypatch.setattr("veclearn.runtimes.graph.bytes_overflow", lambda: True)
    np.testing.assert_allclose(vl.Encoder(device="cpu").fit_transform(texts), usual, atol=1e-5)


def test_one_array_has_one_code_in_any_layout_and_type():
    dark = samples.scenes(1, 32, channels=3)[0] // 10
    model = vl.Encoder().fit([dark])
    opaque = np.dstack([dark, np.full((32, 32), 255, np.uint8)])
    forms = [dark, dark.transpose(2, 0, 1), dark / 255, dark.astype(int), opaque]
    codes = model.transform(iter(forms))
    np.testing.assert_allclose(codes, codes[[0] * 5], atol=1e-3)
    clear, white = model.transform([np.zeros((8, 8, 4), np.uint8), np.ones((8, 8))])
    np.testing.assert_allclose(clear, white, atol=1e-3)


def test_deep_frames_of_any_brightness_are_seen_alike():
    scene = samples.scenes(1, 32)[0][..., None] / 255
    shown = [as_rgb((1000 + scene * top).astype(np.uint16), False) for top in (300, 8000, 9000)]
    assert [int(np.ptp(image)) for image in shown] == pytest.approx([128] * 3, abs=1)


def test_texts_without_words_make_no_static_table():
    with pytest.raises(InputError, match="no words"):
        vl.Encoder(static=True).fit([".", ":"])


def test_another_column_of_the_fitted_table_is_not_taken_for_the_texts():
    table = pl.DataFrame({"body": TEXTS, "topic": TOPICS})
    table.write_csv("t.csv")
    model = vl.Encoder(text_column="body").fit("t.csv")
    assert len(model.transform(table.select(message="body"))) == 300
    with pytest.raises(InputError, match="no column 'body'"):
        model.transform(table.select("topic"))
