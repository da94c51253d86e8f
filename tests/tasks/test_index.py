"""An index: what it embeds again, what it finds, and what becomes of it when things go wrong."""

import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image
from polars.testing import assert_frame_equal

import veclearn as vl
from veclearn.data.stored import blocks
from veclearn.errors import InputError
from veclearn.tasks.search import codes

TEXTS, TOPICS = samples.topic_texts(400)


def write_tickets(texts):
    ids = [f"T{i}" for i in range(len(texts))]
    pl.DataFrame({"ticket": ids, "body": texts}).write_csv("tickets.csv")


@pytest.fixture
def tickets(words, cli):
    words.save("model")
    write_tickets(TEXTS)
    cli("index", "model", "tickets.csv", "--text-column", "body", "--id", "ticket", "-o", "index")


@pytest.fixture
def photos(cli):
    Path("photos").mkdir()
    for number, image in enumerate(samples.scenes(12, 32)):
        Image.fromarray(image).save(f"photos/{number:02}.png")
    cli("fit", "pca", "photos", "--dim", 6, "-o", "model")
    cli("index", "model", "photos", "-o", "index")


def test_only_new_and_changed_texts_are_embedded(tickets, words, cli, monkeypatch):
    changed = ["cat dog", *TEXTS[3:], "red blue"][::-1]
    write_tickets(changed)
    seen, embed = [], vl.WordVectors.code_chunks
    monkeypatch.setattr(
        vl.WordVectors, "code_chunks", lambda self, texts: seen.extend(texts) or embed(self, texts)
    )
    assert cli.json("index", "index") == {"items": 399, "embedded": 2, "forgotten": 3}
    assert seen == ["red blue", "cat dog"]
    found = vl.embed("index")
    np.testing.assert_allclose(found.drop("item"), words.transform(changed), atol=1e-6)
    assert found["item"][-1] == "T398"


def test_photos_are_known_by_what_they_hold(photos, cli):
    os.rename("photos/00.png", "photos/renamed.png")
    os.remove("photos/01.png")
    before = os.stat("photos/02.png")
    Image.fromarray(samples.scenes(1, 32, seed=5)[0]).save("photos/02.png")
    os.utime("photos/02.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    changes = cli.json("index", "model", "photos", "-o", "index")
    assert changes == {"items": 11, "embedded": 1, "forgotten": 2}
    assert_frame_equal(vl.embed("index"), vl.embed("model", "photos"), abs_tol=1e-4)


def test_an_array_of_images_is_updated_by_its_frames():
    images = samples.scenes(12, 16)
    model = vl.PCA(4).fit(images)
    index = vl.Index(model, images[:8]).update(images[2:])
    assert index.changes_ == (10, 4, 2)
    np.testing.assert_allclose(vl.embed(index).drop("item"), model.transform(images[2:]), atol=1e-4)


def test_unchanged_documents_are_not_parsed_again(words, monkeypatch):
    Path("pages").mkdir()
    for number in range(3):
        Path(f"pages/{number}.html").write_text(f"<p>{TEXTS[number]}</p>")
    index = vl.Index(words, "pages", unit="file")
    Path("pages/1.html").write_text("<p>hammer</p>")
    parsed = []
    monkeypatch.setattr(
        "veclearn.data.text.formats.html_text", lambda _, path: parsed.append(path.name) or "hammer"
    )
    assert index.update().changes_ == (3, 1, 1) and parsed == ["1.html"]
    assert index.similar("hammer")["item"][0] == "1.html"


def test_another_model_keeps_none_of_the_old_codes(tickets, cli):
    other = vl.Word2Vec(16, epochs=1, random_state=1, text_column="body").fit("tickets.csv")
    other.save("other")
    assert cli.json("index", "other", "tickets.csv", "-o", "index")["embedded"] == 400
    assert "another model" in cli.err
    np.testing.assert_allclose(vl.embed("index").drop("item"), other.transform(TEXTS), atol=1e-6)


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("48213", 7),
        ("where is the red blue order 48213", 7),
        ("inv 2024/0042", 8),
        ("INV-2024-0042", 8),
        ("zurich", 9),
        ("the cat of Zürich", 9),
        ("诸葛亮", 10),
        ("zanzibar", 11),
    ],
)
def test_a_rare_word_finds_its_text_whatever_the_model_makes_of_it(words, query, row):
    texts = [f"{text} order 2024" for text in TEXTS]
    texts[7:12] = ["saw #48213", "saw INV-2024-0042", "saw Zürich", "saw 却说诸葛亮在", "Zanzibar"]
    for found in (vl.Index(words, texts).similar(query), vl.find_similar(words, query, texts)):
        assert found["item"][0] == row and found["similarity"].is_sorted(descending=True)


def test_common_words_leave_the_order_to_the_codes(words):
    found = vl.Index(words, TEXTS).similar("cat dog", 20)
    cosines = words.transform(TEXTS) @ words.transform(["cat dog"])[0]
    cosines /= np.linalg.norm(words.transform(TEXTS), axis=1)
    assert found["item"].to_list() == np.argsort(-cosines)[:20].tolist()


def test_a_long_text_is_found_by_its_best_passage(words):
    of = {
        name: [t for t, topic in zip(TEXTS, TOPICS, strict=True) if topic == name]
        for name in samples.TOPICS
    }
    report = "\n\n".join([*of["tools"][:50], *of["fruit"][:25], *of["animals"][:50]])
    mixed = [f"{a} {b}" for a, b in zip(of["fruit"][30:50], of["colours"], strict=False)]
    found = vl.Index(words, [*mixed, report]).similar("apple pear plum cherry mango lemon")
    assert found["item"][0] == 20 and found["passage"][1] in mixed
    assert set(found["passage"][0].split()) <= set(samples.TOPICS["fruit"])


def test_a_file_of_queries_is_answered_line_by_line(tickets, cli):
    Path("queries.txt").write_text("cat dog\n\nnothing known\nhammer saw\n")
    cli("similar", "index", "queries.txt", "-n", 2, "-o", "found.csv")
    found = pl.read_csv("found.csv")
    assert found["query"].to_list() == ["cat dog"] * 2 + ["hammer saw"] * 2
    assert [TOPICS[int(item[1:])] for item in found["item"]] == ["animals"] * 2 + ["tools"] * 2
    assert "2 of 4 queries" in cli.err
    cli("similar", "index", "missing.txt cat")
    assert "no known word" in cli.fails("similar", "index", "missing.txt")
    assert "no file missing.txt" in cli.err


def test_a_photo_is_not_its_own_nearest(photos, cli):
    shutil.copy("photos/03.png", "copy.png")
    assert cli.json("similar", "index", "copy.png")[0]["item"] == "03.png"
    found = pl.DataFrame(cli.json("similar", "index", "photos", "-n", 1))
    assert len(found) == 12 and (found["query"] != found["item"]).all()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_the_graph_finds_what_a_scan_finds_also_after_an_update(metric, words, monkeypatch):
    if metric == "cosine":
        model, first, later = words, TEXTS[:300], [*TEXTS[40:], *TEXTS[150:160]]
    else:
        later = samples.blobs((300, 300), 40)[0] + 1e4
        model, first = vl.PCA(40).fit(later), later[:300]
    exact = vl.Index(model, later)
    monkeypatch.setattr(codes, "MOST_SCANNED", 0)
    # Items that threads add at the same time miss each other, which cuts off a few by chance.
    monkeypatch.setattr(codes, "thread_count", lambda _: 1)
    vl.Index(model, first).save("index")
    vl.load("index").update(later).save("index")
    assert vl.describe("index")["search"] == "approximate"
    for query in (55, 299, later[:8]):
        found, wanted = vl.find_similar("index", query), exact.similar(query)
        np.testing.assert_allclose(
            found[:, -1 - (metric == "cosine")], wanted[:, -1 - (metric == "cosine")], atol=1e-5
        )


def test_details_come_from_the_right_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    frame, rows = samples.orchard(), np.array([119, 3, 57, 3, 0])
    assert_frame_equal(blocks.Blocks.of([frame[:50], frame[50:]]).take(rows), frame[rows])


def test_a_table_keeps_its_spelling_without_its_file(cli):
    samples.orchard().write_csv("trees.csv", separator=";", decimal_comma=True)
    cli("fit", "pca", "trees.csv", "--id", "tree", "-o", "model")
    cli("index", "model", "trees.csv", "-o", "index")
    wanted = vl.find_outliers("model", "trees.csv")
    os.remove("trees.csv")
    assert_frame_equal(vl.find_outliers("index"), wanted)


def test_a_changed_input_is_named_and_one_that_moved_along_is_not(tickets, cli):
    Path("elsewhere").mkdir()
    for name in ("index", "tickets.csv"):
        shutil.copy(name, "elsewhere")
    write_tickets(TEXTS[1:])
    cli("similar", "index", "cat")
    assert "tickets.csv has changed" in cli.err
    cli("similar", "elsewhere/index", "cat")
    assert not cli.err and os.getcwd().encode() not in Path("index").read_bytes()


def test_moved_photos_are_one_line_and_need_no_embedding(photos, cli):
    os.rename("photos", "pictures")
    before = Path("index").read_bytes()
    assert "photos has moved" in cli.fails("index", "index")
    assert "has moved" in cli.fails("map", "index", "-o", "map.html")
    assert (
        Path("index").read_bytes() == before and len(cli.json("similar", "index", "03.png")) == 10
    )
    assert cli.json("index", "index", "pictures")["embedded"] == 0
    cli("map", "index", "-o", "map.html")


def test_an_interrupted_update_leaves_the_old_index(tickets, cli, monkeypatch):
    def half_written(arrays, path, metadata):
        Path(path).write_bytes(b"half")
        raise KeyboardInterrupt

    before = Path("index").read_bytes()
    write_tickets(TEXTS[:10])
    monkeypatch.setattr("safetensors.numpy.save_file", half_written)
    with pytest.raises(KeyboardInterrupt):
        vl.load("index").update().save("index")
    assert Path("index").read_bytes() == before


def test_a_damaged_index_is_one_line_and_can_be_made_again(tickets, cli):
    Path("index").write_bytes(Path("index").read_bytes()[:-100])
    assert "damaged index" in cli.fails("similar", "index", "cat")
    cli("index", "model", "tickets.csv", "--text-column", "body", "-o", "index")
    assert len(vl.load("index")) == 400


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("index model tickets.csv --text-column body -o model", "inputs"),
        ("index index -o model", "not a veclearn index"),
        ("index model tickets.csv", "--output"),
        ("fit word2vec tickets.csv --text-column body -o index", "not a veclearn model"),
        ("cluster model index -o groups.csv", "stands in for both"),
        ("cluster index --encoding cp1252 -o groups.csv", "has read its own"),
        ("predict index tickets.csv -o labels.csv", "an index, not a classifier"),
        ("embed index -o tickets.csv", "inputs"),
        ("similar index cat -o tickets.csv", "inputs"),
    ],
)
def test_a_mix_up_is_refused(tickets, cli, command, cause):
    assert cause in cli.fails(*command.split())


def test_an_index_of_codes_answers_for_its_own_items_only():
    points = samples.blobs()[0]
    vl.Index(points).save("index")
    assert vl.find_similar("index", 200)["item"].is_between(150, 299).all()
    with pytest.raises(InputError, match="cannot embed anything new"):
        vl.find_similar("index", points[:1])


def test_later_training_leaves_an_index_as_it_was():
    points, words = samples.blobs()[0], vl.Word2Vec(8, random_state=0).fit(TEXTS)
    pca = vl.PCA(3).fit(points[:200])
    rows, texts = vl.Index(pca, points), vl.Index(words, TEXTS)
    before = rows.similar(points[:1]), texts.similar("apple pear")
    pca.partial_fit(points[200:] * 3)
    words.set_params(random_state=1).fit(TEXTS[::-1])
    assert_frame_equal(rows.similar(points[:1]), before[0])
    assert_frame_equal(texts.similar("apple pear"), before[1])


def test_a_model_is_the_same_one_after_it_was_saved(words, cli):
    write_tickets(TEXTS)
    words.save("model")
    vl.Index(words, "tickets.csv", text_column="body").save("index")
    again = cli.json("index", "model", "tickets.csv", "--text-column", "body", "-o", "index")
    assert again["embedded"] == 0 and len(vl.embed("index", "tickets.csv")) == 400


def test_a_query_is_read_as_the_indexed_table_was(cli):
    table = pl.DataFrame(samples.blobs()[0][:, :3].round(2), ["label", "label_", "c"])
    vl.PCA(2, scale=True).fit(table).save("model")
    table[0, "c"] = -999
    table.write_csv("rows.csv")
    table[:1].write_csv("query.csv")
    cli("index", "model", "rows.csv", "--missing", -999, "-o", "index")
    assert cli.json("similar", "index", "query.csv")[0]["distance"] < 1e-6


def test_a_file_that_is_renamed_to_another_format_is_read_again(words):
    Path("pages").mkdir()
    Path("pages/page.txt").write_text("<p>cat</p><script>hammer saw drill</script>")
    index = vl.Index(words, "pages", unit="file")
    os.rename("pages/page.txt", "pages/page.html")
    np.testing.assert_allclose(vl.embed(index.update()).drop("item"), words.transform(["cat"]))


def test_a_vocabulary_and_a_tokenizer_of_ones_own_can_be_indexed(words):
    assert set(vl.Index(words).similar("cat", 3)["item"]) <= set(samples.TOPICS["animals"])
    vl.Index(vl.Word2Vec(8, tokenizer=str.split).fit(TEXTS), TEXTS).save("index")
    vl.load("index", tokenizer=str.split).save("index")
    assert TOPICS[vl.load("index", tokenizer=str.split).similar("cat")["item"][0]] == "animals"
