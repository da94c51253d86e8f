"""Labels say which words matter."""

import numpy as np
import pytest
import samples
from scipy import sparse, special

import veclearn as vl
from veclearn.tasks.labels import focus
from veclearn.tasks.labels.pool import Batch
from veclearn.tasks.labels.spreader import Spreader

PRODUCTS = ["alpha", "beta"]
FILLERS = [f"w{i}" for i in range(200)]


def tickets(n, seed):
    """The class is the topic, but for tools a product's name, which the codes hardly show."""
    texts, topics = samples.topic_texts(n, seed)
    fillers = np.random.default_rng(seed).choice(FILLERS, (n, 3))
    texts = [" ".join([text.split()[0], *own]) for text, own in zip(texts, fillers, strict=True)]
    classes = np.array([PRODUCTS[i % 2] if t == "tools" else t for i, t in enumerate(topics)])
    named = [f"{t} {c}" if c in PRODUCTS else t for t, c in zip(texts, classes, strict=True)]
    return named, classes


def accuracy_on_products(found, classes):
    return np.mean((found == classes)[np.isin(classes, PRODUCTS)])


@pytest.fixture(scope="module")
def vectors():
    words = [word for words in samples.TOPICS.values() for word in words]
    sizes = np.repeat([1, 0.2, 0.01], [len(words), len(FILLERS), len(PRODUCTS)])[:, None]
    table = sizes * np.random.default_rng(0).normal(size=(len(sizes), 16))
    return vl.WordVectors([*words, *FILLERS, *PRODUCTS], table)


def test_a_word_that_labelled_texts_share_decides_for_given_and_later_texts(vectors):
    texts, classes = tickets(800, seed=0)
    labels = [*classes[:40], *[None] * 760]
    by_codes = vl.FewLabelClassifier(cv=0).fit(vectors.embed(texts), labels)
    by_words = vl.FewLabelClassifier(vectors).fit(texts, labels)
    assert accuracy_on_products(by_codes.transduction_, classes) < 0.6
    assert accuracy_on_products(by_words.transduction_, classes) > 0.8
    later, later_classes = tickets(200, seed=1)
    assert accuracy_on_products(by_words.predict(later), later_classes) > 0.8


def test_the_accuracy_is_not_flattered_by_words_learned_from_the_hidden_labels(vectors):
    texts, _ = tickets(300, seed=0)
    texts = [f"{text} case{i // 2}" for i, text in enumerate(texts)]
    labels = np.random.default_rng(5).choice(["yes", "no"], 300).tolist()
    assert vl.FewLabelClassifier(vectors).fit(texts, labels).cv_accuracy_ < 0.6


def test_a_labelled_texts_votes_are_those_without_its_label():
    rng = np.random.default_rng(0)
    words = sparse.csr_array((rng.random((4, 6)) < 0.6) * rng.uniform(1, 2, (4, 6)))
    classes, usual, heeded = np.array([0, 1, 2, 0]), np.array([0.5, 0.3, 0.2]), rng.random(6)
    tallies = words.sign().T @ np.eye(3)[classes] + 2 * rng.dirichlet([1, 1, 1], 6)
    found = focus._without_own_label(words, classes, tallies, usual, heeded)
    for text, row in enumerate(words.toarray()):
        left = tallies - np.outer(row > 0, np.eye(3)[classes[text]])
        chances = left / left.sum(axis=1, keepdims=True)
        loudness = heeded * special.rel_entr(chances, usual).sum(axis=1) ** 2
        np.testing.assert_allclose(found[text], (row * loudness) @ chances, atol=1e-9)


def test_a_large_class_keeps_its_items():
    rng = np.random.default_rng(0)
    classes = (np.arange(1000) % 10 == 0).astype(int)
    points = (rng.normal(size=(1000, 40)) + 4 * classes[:, None] * np.eye(40)[0]).astype("f4")
    points -= points.mean(axis=0)
    points /= np.sqrt(np.mean(np.sum(points**2, axis=1)))
    rows = np.arange(40)
    plain, focused = (
        Spreader(Batch(points), 10, focuses).spread(rows, classes[rows]).memberships.argmax(axis=1)
        for focuses in (False, True)
    )
    assert np.mean(focused == classes) >= np.mean(plain == classes) > 0.9
