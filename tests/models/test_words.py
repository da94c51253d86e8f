import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import veclearn as vl
from veclearn.errors import InputError, OptionError, TrainingError
from veclearn.models.words import fasttext
from veclearn.models.words.sgd.settings import Subwords
from veclearn.vectors.ngrams import Ngrams

TEXTS, TOPICS = samples.topic_texts()
METHODS = [vl.Word2Vec, vl.FastText, vl.GloVe]


@pytest.mark.parametrize("method", [vl.Word2Vec, vl.FastText])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow", "positional"])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_every_architecture_and_loss_finds_the_topics(method, architecture, loss):
    model = method(16, architecture=architecture, loss=loss, epochs=10).fit(TEXTS)
    assert samples.topic_purity(model.vectors_) > 0.95
    assert model.history_[-1]["loss"] < model.history_[0]["loss"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": 30, "negatives": 25},
        {"window": 1, "negatives": 1, "n_components": 3},
        {"n_jobs": 16},
    ],
)
def test_defaults_and_extreme_options_find_the_topics(options):
    assert samples.topic_purity(vl.Word2Vec(random_state=0, **options).fit(TEXTS).vectors_) > 0.9


@pytest.mark.parametrize("architecture", ["skipgram", "cbow", "positional"])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_long_runs_of_one_word_do_not_spoil_the_others(architecture, loss):
    """As logs and clicks have them."""
    runs = [f"beep{i} " * 300 for i in range(5)] * 4
    model = vl.Word2Vec(16, architecture=architecture, loss=loss, sample=0, random_state=0)
    vectors = model.fit([*TEXTS, *runs]).vectors_
    words = [word for word in vectors.words if not word.startswith("beep")]
    assert samples.topic_purity(vl.WordVectors(words, vectors[words])) > 0.95


def test_position_weights_learn_on_several_threads_as_on_one():
    rng = np.random.default_rng(0)
    steps = np.cumsum(rng.choice([1, 2], (4000, 40)), axis=1)  # so that order tells much
    texts = [" ".join(f"w{word % 1000}" for word in line + rng.integers(1000)) for line in steps]
    options = {"architecture": "positional", "sample": 0, "epochs": 15, "random_state": 0}
    one, four = (vl.Word2Vec(16, n_jobs=n, **options).fit(texts).history_[-1] for n in (1, 4))
    assert four["loss"] < 1.1 * one["loss"]


def test_glove_finds_the_topics():
    model = vl.GloVe(16, random_state=0).fit(TEXTS)
    assert samples.topic_purity(model.vectors_) > 0.95
    assert model.history_[-1]["loss"] < model.history_[0]["loss"] / 2


def test_glove_sees_past_frequent_filler_by_thinning_it():
    padded = [text.replace(" ", " the" * 4 + " ") for text in TEXTS]
    thinned, whole = (
        vl.GloVe(16, window=3, sample=sample, random_state=0).fit(padded).vectors_
        for sample in (1e-2, 0)
    )
    assert samples.topic_purity(thinned) > 0.9 > 0.5 > samples.topic_purity(whole)


def short_lines(n_lines, n_topics=40, topic_words=50, seed=0):
    """Lines of three words, from so many that most pairs of a topic never meet."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(n_topics, size=(n_lines, 1)).repeat(3, axis=1)
    strays = rng.random(topics.shape) < 0.2
    topics[strays] = rng.integers(n_topics, size=strays.sum())
    numbers = rng.integers(topic_words, size=topics.shape)
    return [
        [f"{topic}-{number}" for topic, number in zip(*line, strict=True)]
        for line in zip(topics, numbers, strict=True)
    ]


def test_glove_learns_from_short_lines_of_rare_words():
    lines = short_lines(10_000) + [["0-alone"]] * 5
    vectors = vl.GloVe(32, epochs=20, random_state=0, n_jobs=1).fit(lines).vectors_
    words = vectors.words[:300]
    hits = [
        near.word.partition("-")[0] == word.partition("-")[0]
        for word, nearest in zip(words, vectors.similar(words, 5), strict=True)
        for near in nearest
    ]
    assert np.mean(hits) > 0.92  # 0.025 by chance
    assert np.isfinite(vectors["0-alone"]).all()


def test_glove_is_the_same_on_any_number_of_threads():
    one, three = (
        vl.GloVe(8, epochs=2, random_state=0, n_jobs=n).fit(short_lines(3000)) for n in (1, 3)
    )
    np.testing.assert_array_equal(one.vectors_.vectors, three.vectors_.vectors)


def test_the_loss_is_a_true_mean():
    untrained = vl.Word2Vec(16, epochs=1, learning_rate=1e-9).fit(TEXTS)
    assert untrained.history_[0]["loss"] == pytest.approx(6 * math.log(2), rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_fixes_the_result_on_several_threads(method):
    texts = samples.topic_texts(12_000)[0]
    a, b, c = (
        method(16, epochs=12, n_jobs=3, random_state=seed).fit(texts).vectors_ for seed in (1, 1, 2)
    )
    assert np.array_equal(a.vectors, b.vectors) and not np.array_equal(a.vectors, c.vectors)
    assert samples.topic_purity(a) > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_divergence_and_lone_words_make_no_model(method):
    with pytest.raises(TrainingError, match="--learning-rate"):
        method(16, learning_rate=1e4).fit(TEXTS)
    with pytest.raises(InputError, match="nothing to learn"):
        method(16).fit(["one", "two"] * 20)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"window": -1},
        {"sample": -1},
        {"loss": "x"},
        {"n_jobs": 0},
        {"epochs": 1.5},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        vl.Word2Vec(**options).fit(TEXTS)


def test_file_names_in_a_list_are_not_taken_for_texts(orchard_csv):
    with pytest.raises(InputError, match="Path"):
        vl.Word2Vec().fit([orchard_csv] * 9)


def test_fasttext_places_unseen_words_and_stores_only_trained_buckets():
    vectors = vl.FastText(16, epochs=10, random_state=0).fit(TEXTS).vectors_
    assert vectors.similar("Hammers")[0].word in samples.TOPICS["tools"]
    assert len(vectors.subwords.ids) < 1000
    assert vectors.embed(["hammers"]).any()


def test_fasttext_weights_shared_ngrams_above_the_rows_of_one_word():
    corpus = samples.read_corpus([["walks", "runs", "eats", "cat"]], min_count=1)
    ngrams = Ngrams(2, 2, 10**6)
    subwords = Subwords.of(corpus.words, ngrams)
    own, weights = np.split(fasttext._row_weights(corpus, subwords), [4])
    ending, stem = (np.searchsorted(subwords.buckets, ngrams.of([b"runs"])[1][i]) for i in (-1, 1))
    assert weights[ending] > weights[stem] > own.max()
    assert weights[subwords.rows].mean() == pytest.approx(1)


def test_chinese_needs_no_options():
    topics = {
        "people": ["孔明", "曹操", "刘备", "关羽"],
        "weather": ["下雨", "刮风", "晴天", "寒冷"],
    }
    texts = [text.replace(" ", "") + "。" for text in samples.topic_texts(800, topics=topics)[0]]
    model = vl.FastText(16, epochs=10, random_state=0).fit(texts)
    assert {near.word for near in model.vectors_.similar("孔明", 3)} == {"曹操", "刘备", "关羽"}
    assert (model.settings_["min_n"], model.settings_["max_n"]) == (1, 3)
    assert model.settings_["window"] == 16
    paragraphs = ["".join(texts[start : start + 8]) for start in range(0, 800, 8)]
    assert vl.FastText(4, epochs=1).fit(paragraphs).settings_["window"] == 2


def test_phrases_are_learned_saved_and_applied():
    texts = [text.replace("tiger", "Snow Leopard") for text in TEXTS]
    vl.Word2Vec(16, phrases=True, epochs=3, random_state=0).fit(texts).save("m")
    vectors = vl.load("m").vectors_
    assert [word for word in vectors if "_" in word] == ["snow_leopard"]
    assert vectors.similar("Snow leopard")[0].word in samples.TOPICS["animals"]
    assert vectors.tokenize("a snow leopard") == ["a", "snow_leopard"]


def test_a_function_can_be_the_tokenizer():
    def cut(text):
        return text.upper().split()

    vl.Word2Vec(16, tokenizer=cut, epochs=1).fit(TEXTS).save("m")
    assert vl.load("m", tokenizer=cut).transform(["cat"]).any()
    with pytest.raises(InputError, match="tokenizer=function"):
        vl.load("m").transform(["cat"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("imported", [False, True])
def test_more_text_adds_words_and_keeps_the_old_ones(method, imported):
    first = method(16, epochs=10, random_state=0).fit(TEXTS)
    old = first.vectors_
    topics = {"a": [*samples.TOPICS["animals"], "zebu"], "t": samples.TOPICS["tools"]}
    more, _ = samples.topic_texts(400, 1, topics)
    if imported:
        old.save("v.txt", "word2vec")
        new = method(start_from="v.txt", epochs=10, random_state=0).fit(more).vectors_
    else:
        new = first.partial_fit(more).vectors_
    assert new.similar("zebu")[0].word in samples.TOPICS["animals"]
    assert samples.topic_purity(new) > 0.85
    np.testing.assert_array_equal(new["apple"], old["apple"])


def test_text_estimators_work_in_pipelines_searches_and_process_pools():
    frame = pl.DataFrame({"body": TEXTS[:600], "n": range(600)})
    features = ColumnTransformer([("text", vl.Word2Vec(16, epochs=10), "body")])
    search = GridSearchCV(
        make_pipeline(features, LogisticRegression()),
        {"columntransformer__text__window": [3]},
        cv=2,
        n_jobs=2,
    )
    assert search.fit(frame, TOPICS[:600]).best_score_ > 0.95
    assert vl.GloVe(16, text_column="body").fit_transform(frame).shape == (600, 16)
    assert len(vl.Word2Vec(16, epochs=1).fit_transform(iter(TEXTS))) == len(TEXTS)


@pytest.mark.parametrize("method", METHODS)
def test_more_text_as_token_lists_keeps_the_models_tokenizer(method):
    model = method(16, epochs=2).fit(TEXTS).partial_fit([text.split() for text in TEXTS[:200]])
    np.testing.assert_array_equal(*model.transform(["Cat, Dog!", "cat dog"]))


def test_a_clone_goes_on_from_the_same_fitted_model(words):
    copy = clone(vl.Word2Vec(start_from=words, epochs=1).set_output(transform="pandas"))
    texts = pd.Series(TEXTS[:300], range(300, 0, -1))
    assert copy.fit_transform(texts).index.equals(texts.index) and copy.vectors_.dim == 16
    assert repr(vl.GloVe(16, window=3)) == "GloVe(n_components=16, window=3)"


def test_help_explains_inherited_options():
    assert all(name in vl.FastText.__doc__ for name in ("min_n", "window:", "tokenizer:"))
    assert all(name in vl.PCA.__doc__ for name in ("whiten:", "columns, drop:"))


def role_likeness(model):
    """How much nearer an adjective is to the adjectives of its topic than to its nouns."""
    rng = np.random.default_rng(0)
    lines = [
        " ".join(f"adj{topic}x{i} noun{topic}x{j}" for i, j in rng.integers(5, size=(4, 2)))
        for topic in rng.integers(4, size=1500)
    ]
    model.set_params(n_components=16, window=1, sample=0, epochs=10, random_state=0)
    vectors = model.fit(lines).vectors_
    return vectors.cosine("adj0x0", "adj0x1") - vectors.cosine("adj0x0", "noun0x1")


@pytest.mark.parametrize(("method", "least"), [(vl.GloVe, 0.8), (vl.Word2Vec, 0.5)])
def test_words_that_alternate_keep_their_roles(method, least):
    assert role_likeness(method()) > least  # a plain sum of the two vectors gives 0 and 0.33
