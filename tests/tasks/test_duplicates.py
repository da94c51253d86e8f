"""Planted copies are found, and planted look-alikes are left alone."""

import string
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image, ImageDraw, ImageEnhance, ImageFont
from scipy import ndimage, sparse

import veclearn as vl
from veclearn.progress import silent
from veclearn.tasks.duplicates import candidates, images
from veclearn.tasks.duplicates.groups import stars
from veclearn.tasks.duplicates.registration import aligned

MESSAGE = "The parcel that I ordered for my sister arrived with a broken lid and a missing handle"
HEADLINE = "本市地铁新线路将于年底正式开通运营方便市民出行"


def groups_of(table):
    return sorted(sorted(members["item"]) for members in table.partition_by("group"))


def kept(table):
    return sorted(table.filter("keep")["item"])


def prose(count, length=12, seed=0):
    rng = np.random.default_rng(seed)
    words = ["".join(word) for word in rng.choice(list(string.ascii_lowercase), (3000, 6))]
    return [" ".join(rng.choice(words, length)) for _ in range(count)]


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (MESSAGE, MESSAGE),
        (MESSAGE, f"  {MESSAGE.upper().replace(' ', '  ')}!"),
        (MESSAGE, MESSAGE.replace("ordered", "odrered").replace("broken", "brokn")),
        (MESSAGE, MESSAGE.replace("my sister", "mysister")),
        (MESSAGE, MESSAGE.replace("a broken", "a badly broken")),
        (MESSAGE, MESSAGE.replace("arrived", "came")),
        (MESSAGE, f"Fwd: Re: {MESSAGE}\n\nBest regards,\nFront Desk, 555 0134"),
        ("Where is my parcel?", "Where is my parcle?"),
        (
            "Where is my parcel?",
            "Where is my parcel?\n-- \nFront Desk, Head Office, 12 High Street",
        ),
        (HEADLINE, HEADLINE.replace("正式", "")),
        (HEADLINE, HEADLINE.replace("线", "现")),
        ("???", "???"),
    ],
)
def test_an_edited_text_is_a_copy(words, original, copy):
    table = vl.find_duplicates(words, [original, "", *prose(40), copy, " "])
    assert table.columns == ["item", "group", "similarity", "keep"]
    assert groups_of(table) == [[0, 42]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("How do I activate my new card?", "How do I cancel my new card?"),
        ("How do I lock my card in the app?", "How do I unlock my card in the app?"),
        ("My card is working in the shops now", "My card is not working in the shops now"),
        ("The printer is now ready for use", "The printer is not ready for use"),
        ("How do I sort a list in C#?", "How do I sort a list in C++?"),
        ("What is the capital of Austria?", "What is the capital of Australia?"),
        ("Send the money from savings to checking", "Send the money from checking to savings"),
        (f"{MESSAGE}, order 10482", f"{MESSAGE}, order 10483"),
        (f"{MESSAGE} on Monday", f"{MESSAGE} on Friday"),
        ("I got it. Thanks for the refund", "I got it. Thanks for nothing at all"),
        ("It is -5 degrees outside", "It is 5 degrees outside"),
        ("今日沪深两市黄金板块股票价格全线大涨", "今日沪深两市黄金板块股票价格全线大跌"),
        ("I love it 👍", "I love it 👎"),
        ("???", "!!!"),
    ],
)
def test_texts_that_differ_in_what_matters_are_not(words, one, other):
    assert vl.find_duplicates(words, [one, *prose(40), other]).is_empty()


def test_the_letters_of_one_template_are_not_copies(words):
    letters = [f"Dear {name}, {MESSAGE}. {MESSAGE[::-1]}" for name in prose(40, 2)]
    assert groups_of(vl.find_duplicates(words, [*letters, letters[7]])) == [[7, 40]]


def test_documents_are_compared_whole_and_the_fullest_is_kept(words):
    documents = prose(5, 900)
    shorter = [word for place, word in enumerate(documents[0].split()) if place % 50]
    half_shared = documents[1][:3000] + prose(1, 450, seed=1)[0]
    Path("papers").mkdir()
    for name, text in zip("abcdefg", [" ".join(shorter), *documents, half_shared], strict=True):
        Path("papers", f"{name}.txt").write_text(text)
    table = vl.find_duplicates(words, "papers", unit="file")
    assert table["item", "keep"].rows() == [("b.txt", True), ("a.txt", False)]


def test_a_much_repeated_text_is_one_group(words):
    variants = [
        f"{MESSAGE[:i]}x{MESSAGE[i + 1 :]}" for i in range(70) if MESSAGE[i - 1 : i + 2].isalpha()
    ]
    table = vl.find_duplicates(words, [MESSAGE] * 30_000 + variants + prose(20))
    assert groups_of(table) == [list(range(30_000 + len(variants)))] and kept(table) == [0]


def test_a_chain_does_not_join_its_ends():
    links = {i: {j: 0.9 for j in (i - 1, i + 1) if 0 <= j < 9} for i in range(9)}
    found = stars(links, np.ones(9), lambda pairs: np.zeros(len(pairs)))
    assert all(abs(member - centre) <= 1 for centre in found for member in found[centre])
    assert sorted(member for members in found.values() for member in members) == list(range(9))


def customers(count=200):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "customer_id": [f"C{number}" for number in range(count)],
            "name": prose(count, 2),
            "street": prose(count, 1, seed=1),
            "city": rng.choice(["Oslo", "Lima", "Pune"], count),
            "balance": rng.uniform(10, 900, count).round(2),
            "height": rng.normal(170, 9, count).round(2),
        }
    )


def in_rows(frame):
    return vl.find_duplicates(vl.PCA(2).fit(frame), frame)


def test_edited_rows_are_copies_and_the_fullest_is_kept():
    rows = customers().to_dicts()
    edits = [
        {},
        {"name": rows[1]["name"].upper(), "city": f" {rows[1]['city'].lower()}"},
        {"balance": round(rows[2]["balance"], 1), "height": round(rows[2]["height"])},
        {"street": None},
        {"name": rows[4]["name"][1:]},
        {"balance": rows[5]["balance"] * 10},
    ]
    copies = [rows[i] | edit | {"customer_id": f"N{i}"} for i, edit in enumerate(edits)]
    table = in_rows(pl.DataFrame(copies + rows))
    assert groups_of(table) == [[i, i + 6] for i in range(6)]
    assert {8, 9} <= set(kept(table))


def test_one_customers_orders_are_not_copies():
    orders = customers(60).drop("customer_id").join(pl.DataFrame({"n": range(4)}), how="cross")
    amounts = np.random.default_rng(0).integers(100, 2000, (60, 4)).cumsum(axis=1)
    amounts[0] = [120, 121, 122, 123]
    assert in_rows(orders.drop("n").with_columns(amount=amounts.ravel())).is_empty()


def test_rows_that_are_equal_by_chance_are_copies_only_under_one_id():
    rng = np.random.default_rng(0)
    answers = pl.DataFrame(rng.integers(5, size=(500, 4))).with_row_index("id")
    assert groups_of(in_rows(pl.concat([answers, answers[3]]))) == [[3, 500]]


def test_two_of_a_rare_kind_are_not_copies_where_most_things_have_a_twin():
    kinds = np.random.default_rng(0).integers(10, 99, (60, 6))
    rows = kinds[[*np.arange(400) % 10, *range(10, 60), *range(10, 60)]]
    fleet = pl.DataFrame(rows).with_row_index("id", 1000)
    assert groups_of(in_rows(pl.concat([fleet, fleet[499]]))) == [[499, 500]]


def test_one_much_repeated_row_hides_no_other_copy():
    rows = np.random.default_rng(0).random((300, 6)).round(4)[[*range(300), 7, *[0] * 150]]
    assert [7, 300] in groups_of(in_rows(pl.DataFrame(rows).with_row_index("id", 1000)))


@pytest.mark.parametrize("width", [1, 2, 3, 40])
def test_points_that_lie_close_are_not_copies(width):
    rng = np.random.default_rng(0)
    points = rng.random((3000, min(width, 3))) @ rng.normal(size=(min(width, 3), width))
    points[-1] = points[0]
    assert groups_of(vl.find_duplicates(points)) == [[0, 2999]]
    assert groups_of(vl.find_duplicates(vl.PCA(1).fit(points), points)) == [[0, 2999]]


def test_codes_alone_show_copies_that_are_far_nearer_than_their_neighbours():
    codes = samples.blobs(width=64)[0]
    table = vl.find_duplicates(np.vstack([codes, codes[:2].round(2)]))
    assert groups_of(table) == [[0, 450], [1, 451]]


def test_sparse_rows_are_compared_by_their_values():
    rows = sparse.random_array((200, 300), density=0.05, rng=0, format="csr")
    rows = sparse.vstack([rows, rows[[5]]], format="csr")
    assert groups_of(vl.find_duplicates(vl.PCA(1).fit(rows), rows)) == [[5, 200]]


def test_leaves_find_near_points_as_an_exact_search_does(monkeypatch):
    monkeypatch.setattr(candidates, "_EXACT_PAIRS", 0)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2500, 24))
    points = np.vstack([points, points + 0.02 * rng.normal(size=points.shape)])
    _, rows = candidates.near_points(points, len(points), 3, silent)
    assert (rows[:2500, 1] == np.arange(2500, 5000)).mean() > 0.99


def photo(seed):
    rng = np.random.default_rng(seed)
    layers = (
        s * ndimage.gaussian_filter(rng.normal(size=(150, 200, 3)), (s, s, 0)) for s in (2, 9)
    )
    field = sum(layers)
    return Image.fromarray((110 + 35 * field / field.std()).clip(0, 255).astype(np.uint8))


@pytest.fixture
def album():
    Path("album").mkdir()
    for seed in range(10):
        photo(seed).save(f"album/{seed}.png")
    return Path("album")


def in_images(folder):
    return vl.find_duplicates(vl.PCA(2).fit(folder), folder)


def test_edited_photos_are_copies_and_the_original_is_kept(album):
    photo(0).resize((80, 60)).save(album / "0-small.png")
    photo(1).crop((30, 8, 185, 120)).resize((240, 180)).save(album / "1-cropped.png")
    photo(2).save(album / "2-compressed.jpg", quality=25)
    ImageEnhance.Brightness(photo(3)).enhance(1.6).save(album / "3-bright.png")
    mixed = ImageEnhance.Brightness(photo(4).crop((0, 20, 160, 150))).enhance(0.7)
    mixed.resize((110, 90)).save(album / "4-mixed.jpg", quality=50)
    photo(5).convert("L").save(album / "5-grey.png")
    table = in_images(album)
    assert [[name[0] for name in group] for group in groups_of(table)] == [[n, n] for n in "012345"]
    assert kept(table) == [f"{n}.png" for n in range(6)]


def test_neither_a_grey_nor_a_coarser_copy_is_kept_for_having_less_burnt_out(album):
    for seed in (0, 1):
        Path(f"album/{seed}.png").unlink()
        bright = ImageEnhance.Brightness(photo(seed)).enhance(1.4)
        bright.save(album / f"{seed}.jpg", quality=92)
        worse = bright.convert("L") if seed else bright
        worse.save(album / f"{seed}-worse.jpg", quality=100 if seed else 20)
    assert kept(in_images(album)) == ["0.jpg", "1.jpg"]


def test_opacity_and_gaps_do_not_make_a_small_grey_copy_count_as_colour(album):
    for seed in (0, 1):
        photo(seed).convert("L").save(album / f"{seed}.png")
    photo(0).resize((140, 105)).convert("LA").save(album / "0-small.png")
    floats = np.asarray(photo(1).resize((140, 105)).convert("L"), np.float32) / 255
    floats[0, 0] = np.nan
    Image.fromarray(floats).save(album / "1-small.tif")
    assert kept(in_images(album)) == ["0.png", "1.png"]


def test_codes_are_made_only_where_they_propose_what_the_crops_do_not(album, monkeypatch):
    photo(1).crop((10, 8, 195, 140)).save(album / "1-cropped.png")
    model, calls, encode = vl.PCA(4).fit(album), [], vl.PCA.encode_rows
    monkeypatch.setattr(vl.PCA, "encode_rows", lambda *given: calls.append(1) or encode(*given))
    assert groups_of(vl.find_duplicates(model, album)) == [["1-cropped.png", "1.png"]] and not calls
    monkeypatch.setattr(images, "MOST_WINDOWS", 1)
    monkeypatch.setattr(images, "LEAST_COARSE", 1)
    assert groups_of(vl.find_duplicates(model, album)) == [["1-cropped.png", "1.png"]] and calls


def test_pairs_are_aligned_together_as_each_is_alone():
    whole = photo(0).convert("L")
    corners = np.array([(20, 9, 180, 135), (0, 15, 150, 150), (30, 0, 200, 120)])
    squares = [whole.resize((96, 96), box=tuple(box)) for box in corners] + [photo(1).convert("L")]
    parts = np.array([square.resize((96, 96)) for square in squares], np.float32)
    wholes = np.array([whole.resize((96, 96))] * 4, np.float32)
    true = corners[:, [1, 3, 0, 2]] / [150, 150, 200, 200]
    guesses = np.vstack([true + [[0.03], [0], [-0.02]], true[:1]])
    boxes, fits = aligned(wholes, parts, guesses, 20)
    np.testing.assert_allclose(boxes[:3], true, atol=0.008)
    assert fits[:3].min() > 0.98 > 0.5 > fits[3]
    alone, _ = aligned(wholes[2:3], parts[2:3], guesses[2:3], 20)
    np.testing.assert_allclose(alone, boxes[2:3], atol=1e-5)


def test_a_scene_with_another_object_or_colour_is_no_copy(album):
    changed = photo(0)
    changed.paste(photo(20).crop((0, 0, 40, 40)), (90, 60))
    changed.save(album / "object.png")
    Image.merge("RGB", photo(1).split()[::-1]).save(album / "colour.png")
    assert in_images(album).is_empty()


def test_forms_that_differ_in_a_number_are_not_copies():
    Path("forms").mkdir()
    for name, total in {"a.png": 1250, "b.png": 1730, "a.jpg": 1250}.items():
        page = Image.new("L", (600, 760), 255)
        text = "\n".join([*prose(20, 7), f"Total {total}"])
        ImageDraw.Draw(page).text((40, 40), text, font=ImageFont.load_default(16), spacing=14)
        page.save(f"forms/{name}")
    assert groups_of(in_images("forms")) == [["a.jpg", "a.png"]]


def test_the_command_draws_the_groups_of_an_index_and_deletes_nothing(cli, album):
    photo(3).resize((100, 75)).save(album / "small.jpg")
    before = sorted(album.iterdir())
    vl.Index(vl.PCA(2).fit(album), album).save("album.index")
    printed = cli.json("duplicates", "album.index", "-o", "copies.csv")
    assert (printed["items"], printed["groups"], printed["copies"]) == (11, 1, 1)
    assert pl.read_csv("copies.csv")["item", "keep"].rows() == [
        ("3.png", True),
        ("small.jpg", False),
    ]
    assert Path("copies.png").exists() and sorted(album.iterdir()) == before


def test_without_copies_the_table_has_only_its_header(cli, album):
    vl.PCA(2).fit(album).save("model")
    assert "No copies among 10 items" in cli("duplicates", "model", album, "-o", "copies.csv")
    assert Path("copies.csv").read_text().split() == ["item,group,similarity,keep"]
    assert not Path("copies.png").exists()


def test_an_index_and_a_file_of_codes_give_what_the_model_gives(cli, words):
    texts = [*samples.topic_texts(30)[0], MESSAGE, MESSAGE.lower()]
    pl.DataFrame({"key": [f"t{i}" for i in range(32)], "body": texts}).write_csv("mail.csv")
    words.save("model")
    reading = ["mail.csv", "--text-column", "body", "--id", "key"]
    cli("index", "model", *reading, "-o", "mail.index")
    cli("embed", "model", *reading, "-o", "codes.csv")
    for given in (["model", *reading], ["mail.index"], ["codes.csv", *reading]):
        assert "broken lid" in cli("duplicates", *given, "-o", "copies.csv")
        assert groups_of(pl.read_csv("copies.csv")) == [["t30", "t31"]]


def test_an_index_of_rows_is_compared_by_their_cells():
    points = np.random.default_rng(0).normal(size=(50, 8)).round(3)
    points = np.vstack([points, points[0].round(1)])
    np.save("points.npy", points)
    pl.DataFrame(points).write_csv("points.csv")
    for data in ("points.npy", "points.csv"):
        vl.Index(vl.PCA(1).fit(data), data).save(f"{data}.index")
        assert groups_of(vl.find_duplicates(f"{data}.index")) == [[0, 50]]


@pytest.mark.parametrize("texts", [[""], ["", " "], ["one"]])
def test_a_collection_with_nothing_to_compare_has_no_copies(words, texts):
    assert vl.find_duplicates(words, texts).is_empty()


def test_the_input_is_never_the_output(cli, orchard_csv):
    vl.PCA(2).fit(orchard_csv).save("model")
    assert "orchard.csv" in cli.fails("duplicates", "model", orchard_csv, "-o", orchard_csv)


def test_a_column_that_turns_from_numbers_to_words_is_compared_whole(tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 4)).round(5)
    values[[40, 41]] = values[[3, 4]]
    rooms = [str(100 + row) for row in range(60)]
    rooms[40], rooms[41] = rooms[3], "attic"
    table = pl.DataFrame(values).with_columns(room=pl.Series(rooms))
    files = [tmp_path / "first.csv", tmp_path / "second.csv"]
    table.head(30).write_csv(files[0])
    table.tail(30).write_csv(files[1])
    model = vl.PCA(2, drop=["room"]).fit(files)
    assert sorted(vl.find_duplicates(model, files)["item"]) == [3, 40]
