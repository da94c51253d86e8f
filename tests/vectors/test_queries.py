import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors

import veclearn as vl
from veclearn.errors import OptionError, UnknownWordError

NAMES = [f"w{i}" for i in range(1500)]
ARRAY = np.random.default_rng(0).normal(size=(1500, 6)).astype(np.float32)


@pytest.fixture(scope="module")
def both():
    theirs = KeyedVectors(6)
    theirs.add_vectors(NAMES, ARRAY)
    return vl.WordVectors(NAMES, ARRAY), theirs


def same(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    np.testing.assert_allclose([s for _, s in ours], [s for _, s in theirs], rtol=1e-3)


def test_queries_agree_with_gensim(both):
    ours, theirs = both
    same(ours.similar("w3"), theirs.most_similar("w3"))
    same(ours.similar(["w9", "w3"], 4)[1], theirs.most_similar("w3", topn=4))
    same(ours.similar(ARRAY[3] + 1), theirs.similar_by_vector(ARRAY[3] + 1))
    same(ours.analogy("w1", "w2", "w3"), theirs.most_similar(["w2", "w3"], ["w1"]))
    same(
        ours.analogy("w1", "w2", "w3", 3, "3cosmul"),
        theirs.most_similar_cosmul(["w2", "w3"], ["w1"], 3),
    )
    assert ours.cosine("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)


def test_scores_agree_with_gensim_and_state_their_coverage(both):
    (ours, theirs), rng = both, np.random.default_rng(1)
    asked = rng.choice(NAMES[:600], (200, 3)).tolist()
    lines = [
        f"{a} {b} {c.upper()} {ours.analogy(a, b, c)[i % 2].word}"
        for i, (a, b, c) in enumerate(asked)
    ]
    Path("q.txt").write_text(
        "\n".join([": one", *lines[:100], "a b c unknown", ": gram1", *lines[100:]])
    )
    Path("p.tsv").write_text(
        "# a note\nx\tw1\t3\n"
        + "\n".join(f"{a}\t{b}\t{ours.cosine(a, b) + rng.random():.1f}" for a, b, _ in asked)
    )
    scores = ours.evaluate("q.txt", "p.tsv", restrict=1000)
    pearson, spearman, unknown = theirs.evaluate_word_pairs("p.tsv", restrict_vocab=1000)
    assert (
        scores["analogies"]["accuracy"]
        == theirs.evaluate_word_analogies("q.txt", restrict_vocab=1000)[0]
    )
    assert 0 < scores["analogies"]["coverage"] < 1
    assert [scores["pairs"][key] for key in ("pearson", "spearman", "coverage")] == pytest.approx(
        [pearson[0], spearman[0], 1 - unknown / 100], abs=1e-5
    )
    Path("p.csv").write_text(
        "Word 1;Word 2;Score\n" + Path("p.tsv").read_text().replace("\t", ";").replace(".", ",")
    )
    assert ours.evaluate(pairs="p.csv", restrict=1000)["pairs"] == scores["pairs"]


def test_queries_follow_the_models_rule_and_unknown_words_get_suggestions(words):
    assert words.vectors_.similar("Ｃat!") == words.vectors_.similar("cat")
    with pytest.raises(UnknownWordError, match="Did you mean 'hammer'"):
        words.vectors_["hamer"]


def test_a_texts_vector(both):
    ours = both[0]
    plain = ours.embed(["W1, w2 unknown", "", "nothing known"], weighting="mean")
    np.testing.assert_allclose(
        plain, [ARRAY[1:3].mean(axis=0), np.zeros(6), np.zeros(6)], atol=1e-6
    )
    weighted, rare = ours.embed(["w0 w1400", "w1400"])
    assert np.linalg.norm(weighted - rare) < 0.05 * np.linalg.norm(ARRAY[0] - ARRAY[1400])
    tokens, rows = ours.token_vectors("w1 nothing")
    assert tokens == ["w1", "nothing"]
    np.testing.assert_array_equal(rows, [ARRAY[1], np.zeros(6)])


def test_the_torch_layer_keeps_padding_and_unknown_words_off_real_rows(both):
    ours = both[0]
    layer = ours.to_torch(freeze=False, padding_idx=0, sparse=True)
    ids = ours.encode(["w0 unseen", "w5"])
    assert ids.tolist() == [[2, 1], [7, 0]]
    np.testing.assert_array_equal(layer(ids).detach()[:, 0], ARRAY[[0, 5]])
    layer(ids).sum().backward()
    torch.optim.SGD(layer.parameters(), 1).step()
    np.testing.assert_allclose(ours.from_torch(layer)[["w5", "w6"]], [ARRAY[5] - 1, ARRAY[6]])
    assert not layer.weight[0].any() and not ours.to_torch(max_norm=1).weight.requires_grad
    with pytest.raises(OptionError, match="padding_idx"):
        ours.to_torch(padding_idx=5)


def test_saved_vectors_are_mapped_and_can_be_pickled(both):
    both[0].save("v.safetensors")
    loaded = vl.load_vectors("v.safetensors")
    assert not loaded.vectors.flags.writeable and not loaded.vectors.flags.owndata
    assert pickle.loads(pickle.dumps(loaded)).similar("w1") == both[0].similar("w1")
