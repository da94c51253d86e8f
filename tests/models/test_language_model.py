import numpy as np
import pytest
import samples

import veclearn as vl
from veclearn.models.words import language_model

RHYME = "the cat sat on the mat and the dog sat on the rug while a bird sang"


@pytest.fixture(scope="module")
def rhyme():
    return vl.NGramLanguageModel(10, context=2, hidden=64, random_state=0).fit([RHYME])


def test_a_short_text_is_learned_to_the_least_possible_error(rhyme):
    scores = rhyme.evaluate([RHYME])
    assert scores["tokens"] == 18
    assert scores["error_rate"] == pytest.approx(1 / 18)  # "on the" has two endings
    assert dict(rhyme.predict("On the", 2)) == pytest.approx({"mat": 0.5, "rug": 0.5}, abs=0.05)


def test_short_and_unknown_contexts_and_seeded_samples(rhyme):
    assert rhyme.predict("")[0].word == "the"
    assert 0 < sum(chance for _, chance in rhyme.predict("never seen")) <= 1
    assert rhyme.sample("the rug", 3, temperature=0) == ["while", "a", "bird"]
    assert (
        rhyme.sample("", 30, 5, random_state=1)
        == rhyme.sample("", 30, 5, random_state=1)
        != rhyme.sample("", 30, 5, random_state=2)
    )


def test_the_sampled_softmax_learns_a_large_vocabulary():
    topics = {t: [f"w{t}x{i}" for i in range(60)] for t in range(40)}
    texts = samples.topic_texts(6300, topics=topics)[0]
    model = vl.NGramLanguageModel(
        32, context=2, hidden=64, epochs=4, learning_rate=0.01, random_state=0
    ).fit(texts[:6000])
    assert model.evaluate(texts[6000:])["perplexity"] < 300  # word frequencies alone give 1,600
    assert model.vectors_.similar("w3x1")[0].word.startswith("w3x")


def test_it_can_start_from_word_vectors(words):
    model = vl.NGramLanguageModel(start_from=words, hidden=16, epochs=1, learning_rate=1e-6).fit(
        samples.topic_texts(700)[0]
    )
    assert model.vectors_.dim == 16 and np.isfinite(model.history_[-1]["held_out_loss"])
    assert samples.topic_purity(model.vectors_) > 0.95


def test_batches_cover_all_but_the_held_out_stretches(monkeypatch):
    monkeypatch.setattr(language_model, "_examples", lambda ids, places, **_: places)
    corpus = samples.read_corpus(samples.topic_texts(700)[0])
    batch, held_out = vl.NGramLanguageModel()._split(corpus, 200_000, 1)
    drawn = batch(np.random.default_rng(0))
    assert len(drawn) == 200_000 and len(held_out) > language_model.STRETCH
    assert set(drawn) == set(range(len(corpus.ids))) - set(held_out)
