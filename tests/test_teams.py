"""Work that is shared gives what one process gives. `test_resuming` starts real processes."""

import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image
from teams import fit_in, in_a_team

import veclearn as vl
from veclearn import store
from veclearn.data import files
from veclearn.data.open import open_texts
from veclearn.data.reading import Reading
from veclearn.data.text import corpus, shares
from veclearn.errors import InputError, WorkerError
from veclearn.progress import silent
from veclearn.tasks.embed import write_codes
from veclearn.tasks.search.index import help_to_index

TEXTS = samples.topic_texts(600)[0]
TEXT = "\n".join(TEXTS)


def written(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def folder():
    for number in range(60):
        written(f"notes/{number}.txt", "\n".join(TEXTS[number * 10 : number * 10 + 10]))
    written("notes/old.txt", "un café à la crème, déjà tiède\n".encode("cp1252") * 3)
    return Path("notes")


INPUTS = {
    "plain": lambda: written("a.txt", "\ufeffcafé " + TEXT.replace("\n", "\r\n")),
    "packed": lambda: written("a.gz", gzip.compress(TEXT.encode())),
    "UTF-16": lambda: written("a.txt", TEXT.encode("utf-16")),
    "a code page at the end": lambda: written("a.txt", f"{TEXT}\nun café à côté".encode("cp1252")),
    "folder": folder,
    "table": lambda: written("a.csv", "text\n" + TEXT),
    "Chinese": lambda: written("a.txt", "\n".join(samples.chinese_story(n=30))),
    "fewer texts than processes": lambda: [["Red", "Blue", "Red"]],
}


def read(data, team=corpus.ALONE, unit=None, **options):
    source = open_texts(data, Reading(unit=unit))
    return corpus.read_corpus(source, team=team, **({"min_count": 1} | options)), source.remarks


def lines_of(*corpora):
    lines = (np.split(c.ids, np.flatnonzero(c.ids == -1) + 1)[:-1] for c in corpora)
    return Counter(tuple(line) for some in lines for line in some if len(line) > 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in INPUTS),
        ("folder", {"unit": "file"}),
        ("plain", {"tokenizer": str.split}),
        ("Chinese", {"join": True, "min_count": 3}),
    ],
)
def test_the_shares_of_a_text_add_up_to_it(name, options):
    data = INPUTS[name]()
    whole, remarks = read(data, **options)
    parts, all_remarks = zip(*in_a_team(3, lambda team: read(data, team, **options)), strict=True)
    assert all_remarks[0] == remarks and lines_of(*parts) == lines_of(whole)
    for part in parts:
        assert (part.words, part.n_tokens) == (whole.words, whole.n_tokens)
        assert (part.phrases, part.tokenizer) == (whole.phrases, whole.tokenizer)
        assert part.counts.tolist() == whole.counts.tolist()
        assert len(part.ids) < max(10, 0.45 * len(whole.ids))


def test_a_plain_file_is_read_in_ranges_even_if_it_is_one_line(monkeypatch):
    path = written("a.txt", " ".join(TEXTS))
    whole, _ = read(path)
    monkeypatch.setattr(files, "read_text", None)
    monkeypatch.setattr(shares, "LONGEST_LINE", 5)
    for part, _ in in_a_team(2, lambda team: read(path, team)):
        assert part.counts.tolist() == whole.counts.tolist()
        assert len(part.ids) < 0.55 * len(whole.ids)


def test_a_mistake_in_one_share_stops_all_with_its_cause(words):
    written(folder() / "7.txt", "é\n".encode() * 9 + b"\xff")
    for error in in_a_team(2, lambda team: read(Path("notes"), team)):
        assert "7.txt, line 10" in str(error)
    for error in in_a_team(2, lambda team: codes_in(team, words, Path("notes"), unit="file")):
        assert "7.txt, line 10" in str(error)


@pytest.mark.parametrize("in_files", [False, True])
def test_differing_inputs_are_refused(in_files, words):
    inputs = [TEXTS, TEXTS[::-1]]
    if in_files:
        inputs = [written(f"{i}.txt", "\n".join(texts)) for i, texts in enumerate(inputs)]
    errors = in_a_team(2, lambda team: read(inputs[team.rank], team))
    errors += in_a_team(2, lambda team: codes_in(team, words, inputs[team.rank]))
    assert all(isinstance(error, InputError) and "differ" in str(error) for error in errors)
    assert not Path("codes0.csv").exists()


@pytest.mark.parametrize("method", [vl.Word2Vec, vl.FastText])
def test_a_team_learns_and_goes_on_after_a_death_as_if_there_was_none(method):
    texts = samples.topic_texts(3000)[0]

    def fit(team, **options):
        return fit_in(team, method(16, epochs=10, random_state=0, n_jobs=1), texts, **options)

    def die(team):
        reports = iter(range(1000))
        gather = team.gather
        if team.rank == 1:
            team.gather = lambda value: gather(value) if next(reports) < 80 else 1 / 0
        return fit(team, checkpoint="state")

    assert isinstance(in_a_team(2, die)[0], WorkerError)
    assert store.read("state").meta["state"]["done"] > 0
    resumed = in_a_team(2, lambda team: fit(team, checkpoint="state", resume=True))
    for model in in_a_team(2, fit):
        assert np.array_equal(model.vectors_.vectors, resumed[0].vectors_.vectors)
        assert model.history_ == resumed[0].history_
    assert samples.topic_purity(resumed[0].vectors_) > 0.95


def codes_in(team, model, data, **reading):
    source = model.open(data, Reading(**reading))
    write_codes(model, source, f"codes{team.rank}.csv", silent, team)


def pictures():
    Path("photos").mkdir()
    for number, scene in enumerate(samples.scenes(7, 16)):
        Image.fromarray(scene).save(f"photos/{number}.png")
    return Path("photos")


@pytest.mark.parametrize("name", ["folder", "documents", "photos", "stack", "table", "one text"])
def test_a_team_embeds_into_the_file_that_one_process_writes(name, words, monkeypatch):
    monkeypatch.setattr("veclearn.data.text.source.CHARACTERS_AT_ONCE", 2000)
    monkeypatch.setattr("veclearn.data.arrays.CELLS_AT_ONCE", 500)
    data = {
        "folder": folder,
        "documents": folder,
        "photos": pictures,
        "stack": lambda: samples.scenes(7, 16),
        "table": lambda: samples.blobs()[0],
        "one text": lambda: TEXTS[:1],
    }[name]()
    model = vl.PCA(2).fit(data) if name in ("photos", "stack", "table") else words
    reading = {"unit": "file"} if name == "documents" else {}
    assert in_a_team(3, lambda team: codes_in(team, model, data, **reading)) == [None] * 3
    alone, shared = vl.embed(model, data, **reading), pl.read_csv("codes0.csv")
    assert shared["item"].to_list() == alone["item"].to_list() and not Path("codes1.csv").exists()
    np.testing.assert_allclose(shared.drop("item"), alone.drop("item"), atol=1e-5)


def test_a_team_fits_an_encoder_and_updates_an_index_that_only_rank_0_has(tiny_folders):
    texts = [*TEXTS[:80], " ".join(TEXTS[:60])]
    options = {"start_from": tiny_folders["english"], "n_jobs": 1}
    model = vl.Encoder(**options).fit(texts)
    for shared in in_a_team(2, lambda team: fit_in(team, vl.Encoder(**options), texts)):
        np.testing.assert_equal(shared.to_saved().arrays, model.to_saved().arrays)
    earlier = vl.Index(model, texts[:50])

    def update(team):
        source = model.open(texts, Reading())
        if team.rank > 0:
            return help_to_index(model, source, team)
        return vl.Index.of(model, source, earlier, silent, team)

    index, nothing = in_a_team(2, update)
    assert nothing is None and index.changes_.embedded == 31
    np.testing.assert_equal(index.arrays, vl.Index(model, texts).arrays)
