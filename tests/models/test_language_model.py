from pathlib import Path

import numpy as np
import pytest
import samples
import torch
from saved_answers import FIXTURES

import veclearn as vl
from veclearn import store
from veclearn.errors import OptionError
from veclearn.models.words.language import stream
from veclearn.models.words.language.design import Design
from veclearn.networks import devices, language
from veclearn.networks.language_objective import LanguageObjective, inclusion_chances
from veclearn.networks.objective import StepGenerator

RHYME = "the cat sat on the mat and the dog sat on the rug while a bird sang"

SMALL = {"n_components": 16, "hidden": 32, "learning_rate": 0.02, "random_state": 0}


def chain(name, lines, seed, shared=()):
    """Lines in which each word has two possible followers, which `name` decides."""
    words = np.array([*shared, *(f"{name}{i}" for i in range(30 - len(shared)))])
    followers = np.random.default_rng(list(name.encode())).permuted([range(30)] * 2, axis=1)
    rng = np.random.default_rng(seed)
    columns = [rng.integers(30, size=lines)]
    for _ in range(19):
        columns.append(followers[rng.integers(2, size=lines), columns[-1]])
    return [" ".join(line) for line in words[np.column_stack(columns)]]


def forms(lines, seed, name="w"):
    """Lines drawn from 300 random ones, which are too many for a small network to learn."""
    known = np.random.default_rng(list(name.encode())).integers(200, size=(300, 8))
    drawn = np.random.default_rng(seed).choice(known, lines)
    return [" ".join(f"{name}{i}" for i in line) for line in drawn]


def perplexity(model, texts):
    return model.evaluate(texts)["perplexity"]


def random_network(tokens=12, context=20):
    network = devices.built(Design.of(tokens, 8, context, 16).build, 0)
    network.pointer.gates.bias.data[0] = -2  # so that copying has a large share
    return network


@pytest.fixture(scope="module")
def first():
    return vl.NGramLanguageModel(context=8, epochs=4, **SMALL).fit(chain("a", 300, 0))


@pytest.fixture(scope="module")
def counted():
    model = vl.NGramLanguageModel(context=8, epochs=1, ngram_counts=True, **SMALL)
    return model.fit(forms(1500, 0))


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


def test_a_sample_starts_a_new_line_where_one_ends(rhyme, cli):
    assert rhyme.sample_lines("a bird", 3, temperature=0) == [["sang"], ["the", "cat"]]
    assert rhyme.sample("a bird", 3, temperature=0) == ["sang", "the", "cat"]
    rhyme.save("m")
    assert cli("predict", "m", "bird sang", "--sample", 2, "--seed", 0) == "bird sang\nthe cat\n"


def test_the_sampled_softmax_learns_a_large_vocabulary():
    topics = {t: [f"w{t}x{i}" for i in range(60)] for t in range(40)}
    texts = samples.topic_texts(6300, topics=topics)[0]
    model = vl.NGramLanguageModel(
        32, context=2, hidden=64, epochs=2, batch_size=512, learning_rate=0.02, random_state=0
    ).fit(texts[:6000])
    assert model.evaluate(texts[6000:])["perplexity"] < 300  # word frequencies alone give 1,600
    assert model.vectors_.similar("w3x1")[0].word.startswith("w3x")


def test_it_can_start_from_word_vectors(words):
    model = vl.NGramLanguageModel(start_from=words, hidden=16, epochs=1, learning_rate=1e-6).fit(
        samples.topic_texts(700)[0]
    )
    assert model.vectors_.dim == 16 and np.isfinite(model.history_[-1]["held_out_loss"])
    assert samples.topic_purity(model.vectors_) > 0.95


def test_it_repeats_words_from_far_back_in_the_line():
    def echoes(lines, seed):
        halves = np.random.default_rng(seed).integers(100, size=(lines, 12))
        return [" ".join(f"w{i}" for i in [*half, *half]) for half in halves]

    model = vl.NGramLanguageModel(epochs=2, **SMALL).fit(echoes(500, 0))
    assert perplexity(model, echoes(100, 1)) < 15  # 100 without copying, and 9.1 at the least


def test_random_words_cannot_be_predicted():
    """As they could if the scored word, or a later one, leaked into its context."""
    texts = samples.topic_texts(1000, topics={0: [f"w{i}" for i in range(50)]})[0]
    model = vl.NGramLanguageModel(epochs=2, ngram_counts=True, **SMALL).fit(texts[:700])
    assert 50 ** (10 / 11) < perplexity(model, texts[700:]) < 55
    assert min(entry["loss"] for entry in model.history_) > 0.98 * np.log(50) * 10 / 11


@pytest.mark.parametrize("name", ["first", "counted"])
def test_evaluate_scores_each_word_by_a_distribution_given_only_those_before(name, request):
    model = request.getfixturevalue(name)
    line = f"{chain('a', 1, 5)[0]} unseen" if name == "first" else f"{forms(1, 5)[0]} unseen"
    ids = model._ids(line)
    logs = np.array([model._next(ids[:i]) for i in range(len(ids) + 1)])
    np.testing.assert_allclose(np.exp(logs).sum(axis=1), 1, rtol=1e-5)
    expected = logs[np.arange(len(logs)), [*ids, -1]].mean()
    expected -= np.log(1e6) / len(logs)  # for the unseen word
    assert model.score([line]) == pytest.approx(expected, rel=1e-4)
    assert model.score([line, line]) == pytest.approx(expected, rel=1e-4)  # lines are apart


def test_training_on_windows_has_the_loss_of_each_place_by_itself():
    network = random_network()
    text = stream.Stream(np.random.default_rng(0).integers(-2, 10, 150), 12, network.context)
    windows = stream.Passes(text, np.empty(0, int), len(text), 32, 1)
    objective = LanguageObjective(network, windows, np.empty(0), np.ones(12), 0)
    alone, _ = language.losses(network, text.examples(np.arange(len(text))))
    assert objective(StepGenerator(0, 0, 0)).item() == pytest.approx(alone.mean(), rel=1e-5)


def test_frequent_tokens_are_always_sampled_and_the_chances_add_up():
    chances = inclusion_chances(10**6 // np.arange(1, 5001), 700)
    assert chances.sum() == pytest.approx(700) and chances[0] == 1 and 0 < chances[-1] < 0.1


def test_generated_text_follows_the_networks_probabilities():
    network = random_network(300, 2)
    network.bias.data[[7, 280]] = 5
    steps = language.generate(network, 256, np.random.default_rng(0))
    texts = np.column_stack([next(steps) for _ in range(60)])
    examples = np.lib.stride_tricks.sliding_window_view(texts, 3, axis=1).reshape(-1, 3)
    with torch.no_grad():
        expected = network(torch.tensor(examples[:, :2])).exp().numpy()
    found = np.bincount(examples[:, 2], minlength=300) / len(examples)
    np.testing.assert_allclose(found, expected.mean(axis=0), atol=0.015)
    repeats = np.mean(examples[:, 2] == examples[:, 1])
    assert repeats == pytest.approx(
        expected[range(len(examples)), examples[:, 1]].mean(), abs=0.015
    )


def test_an_epoch_of_two_processes_covers_all_but_the_held_out_stretches_once():
    text = stream.Stream(np.arange(6400), 10_000, 1)
    held_out = text.places_to_hold_out()
    passes = stream.Passes(text, held_out, 256, 8, processes=2)
    batches = [passes(StepGenerator(5, step, rank)) for step in range(24) for rank in (0, 1)]
    seen = np.concatenate([windows[:, 1:].ravel() for windows, _ in batches])
    assert len(held_out) == 2 * stream.STRETCH
    assert sorted([*seen, *held_out]) == list(range(6400))


def test_by_default_the_text_cannot_be_read_from_the_file(cli):
    texts = forms(1500, 0)
    Path("text.txt").write_text("\n".join(texts))
    cli("fit", "lm", "text.txt", "-o", "m", "--dim", 16, "--hidden", 32, "--epochs", 1)
    assert not any(name.startswith("ngram_counts") for name in store.read("m").arrays)
    assert vl.load("m").sample(texts[0].split()[:3], 5, temperature=0) != texts[0].split()[3:]


def test_counts_know_recurring_passages_and_can_be_taken_out(counted):
    assert counted.facts()["ngram_counts"]
    counted.save("model")
    loaded, texts = vl.load("model"), forms(100, 1)
    assert perplexity(loaded, texts) == pytest.approx(perplexity(counted, texts), rel=1e-4)
    assert perplexity(loaded, texts) < 3  # 1.9 at the least
    assert loaded.sample(texts[0].split()[:3], 5, temperature=0) == texts[0].split()[3:]
    assert perplexity(loaded.set_params(ngram_counts=False), texts) > 30
    loaded.save("model")
    assert not any(name.startswith("ngram_counts") for name in store.read("model").arrays)
    assert not vl.load("model").facts()["ngram_counts"]


def test_more_text_is_learned_and_the_old_text_survives(first):
    shared = [f"a{i}" for i in range(10)]  # which the new text follows with other words
    old, new = chain("a", 100, 1), chain("b", 100, 1, shared)
    first.save("model")
    model = vl.load("model").partial_fit(chain("b", 300, 0, shared))
    assert len(model.vectors_) == 50 and model.start_from is None and model.min_count is None
    assert perplexity(model, old) < 1.5 * perplexity(first, old) < 5  # 50 by chance
    assert perplexity(model, new) < 8


def test_going_on_from_a_file_keeps_its_shape_and_its_words_however_rare(first):
    first.save("model")
    notes = []
    model = vl.NGramLanguageModel(hidden=64, start_from="model", min_count=2, random_state=0)
    model.fit(["a1 twice a2 twice once"], progress=lambda report: notes.append(report.note))
    assert any("stays 32" in note for note in notes if note)
    assert "Read 5 words." in notes and model.settings_["min_count"] == 2
    assert "The model keeps its 30 words, and gains 1 that occur 2 times or more." in notes
    assert set(model.vectors_.words) == {*first.vectors_.words, "twice"}
    counts = [one.vectors_.counts[one.vectors_.index["a1"]] for one in (first, model)]
    assert counts[1] == counts[0] + 1
    old = chain("a", 100, 1)
    assert perplexity(model, old) < 1.05 * perplexity(first, old)


def test_more_text_adds_to_the_counts(counted):
    model = vl.NGramLanguageModel(start_from=counted, epochs=1, ngram_counts=True, random_state=0)
    model.fit(forms(1500, 0, "v"))
    assert perplexity(model, forms(100, 1)) < 3.5 and perplexity(model, forms(100, 1, "v")) < 3.5


def test_going_on_from_a_file_with_counts_counts_only_on_request(cli):
    Path("text.txt").write_text("a private line\n" * 3)
    start = FIXTURES / "format-2/lm-counts.safetensors"
    cli("fit", "lm", "text.txt", "--from", start, "-o", "m", "--epochs", 1)
    assert "(--ngram-counts) keeps them" in cli.err
    assert vl.load(start).ngram_counts and vl.load("m").counts_ is None


def test_a_model_with_one_hidden_layer_goes_on():
    model, old = vl.load(FIXTURES / "format-1/lm.safetensors"), samples.topic_texts(50)[0]
    before = perplexity(model, old)
    model.set_params(epochs=1).partial_fit(["a new line"] * 3)
    assert "new" in model.vectors_ and perplexity(model, old) < 1.1 * before


def test_minutes_end_a_fit_and_exclude_epochs():
    model = vl.NGramLanguageModel(minutes=1e-9, **SMALL).fit(chain("a", 300, 0))
    assert model.settings_["steps"] <= 4
    with pytest.raises(OptionError, match="only one of minutes"):
        vl.NGramLanguageModel(minutes=1, epochs=1).fit([RHYME])
    with pytest.raises(OptionError, match="texts of 5,000 to"):
        vl.NGramLanguageModel(ngram_counts=True).fit([RHYME])


def test_unknown_words_count_against_a_model(cli):
    texts = [f"see rare{i} rare{i}b now" for i in range(50)]
    model = vl.NGramLanguageModel(min_count=2, epochs=30, **SMALL).fit(texts)
    scores = model.evaluate(["see this word now"])
    assert scores["perplexity"] < 1.5 and scores["coverage"] == 3 / 5
    assert scores["error_rate"] == 2 / 5
    assert scores["open_vocabulary_perplexity"] == pytest.approx(1e6 ** (2 / 5), rel=0.5)

    model.save("m")
    Path("text.txt").write_text("zzq wwx kkj qqp")
    assert cli.json("evaluate", "m", "text.txt")["open_vocabulary_perplexity"] > 10_000
    assert "does not know most" in cli.err
