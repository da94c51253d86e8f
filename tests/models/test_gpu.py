"""Training on a CUDA card. Where there is one, the other tests' networks use it too."""

import signal
from contextlib import nullcontext

import numpy as np
import pytest
import samples
import torch

import veclearn as vl
from veclearn import store
from veclearn.errors import InputError, OptionError, VeclearnError
from veclearn.networks import autoencoder, graphs, training
from veclearn.networks.objective import StepGenerator

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

TEXTS = samples.topic_texts(3000)[0]
# So many words that the language model samples its softmax.
MANY_WORDS = samples.topic_texts(6000, topics={t: [f"{t}{i}" for i in range(600)] for t in "abcd"})
SCENES = samples.scenes(300, 32)
NOISY = samples.scenes(2, 160) + np.random.default_rng(0).normal(0, 15, (2, 160, 160))
ROWS_WITH_GAPS = np.where(np.eye(450, 12), np.nan, samples.blobs()[0])
NETWORKS = {
    "dense": (lambda **k: vl.Autoencoder(2, epochs=30, noise=0.1, **k), ROWS_WITH_GAPS),
    "convolutional": (lambda **k: vl.Autoencoder(24, epochs=30, batch_size=32, **k), SCENES),
    "denoiser": (lambda **k: vl.Denoiser("gaussian:25", steps=40, batch_size=8, **k), SCENES[:8]),
    "noisy images": (lambda **k: vl.Denoiser(steps=40, batch_size=4, **k), NOISY),
    "lm": (lambda **k: vl.NGramLanguageModel(16, hidden=32, epochs=5, **k), TEXTS[:700]),
    "sampled lm": (
        lambda **k: vl.NGramLanguageModel(16, hidden=32, epochs=4, batch_size=1024, **k),
        TEXTS + MANY_WORDS[0][:3000],
    ),
}
CASES = NETWORKS | {
    "skipgram": (lambda **k: vl.Word2Vec(16, epochs=7, **k), TEXTS),
    "cbow": (lambda **k: vl.Word2Vec(16, "cbow", epochs=7, **k), TEXTS),
}


def fitted(name, device="cuda", **fit_options):
    make, data = CASES[name]
    return make(random_state=1, device=device).fit(data, **fit_options)


def arrays(model):
    model.save("model")
    return {name: array.copy() for name, array in store.read("model").arrays.items()}


def answers(model, data):
    if isinstance(model, vl.Denoiser):
        return [model.transform(data), model.denoise(data.astype(np.float32))]
    if isinstance(model, vl.Autoencoder):
        codes = model.transform(data)
        return [codes, model.decode_rows(codes)]
    return [model.score(data[:50]), [chance for _, chance in model.predict(data[0])]]


def interrupt_halfway(report):
    if report.stage == "training" and report.done > 0.45 * report.total:
        signal.raise_signal(signal.SIGINT)


@needs_gpu
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_from_the_gpu_loads_and_agrees_on_the_cpu(name):
    model, data = fitted(name), CASES[name][1]
    model.save("model")
    loaded = vl.load("model").set_params(device="cpu")
    for on_gpu, on_cpu in zip(answers(model, data), answers(loaded, data), strict=True):
        np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4 * np.abs(on_cpu).max(), rtol=0)
    devices = [next(one.network().parameters()).device.type for one in (model, loaded)]
    assert devices == ["cuda", "cpu"]


@needs_gpu
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_learns_as_on_the_cpu(name):
    on_gpu, on_cpu = (fitted(name, device).history_ for device in ("cuda", "cpu"))
    gain = max(entry["loss"] for entry in on_cpu) - on_cpu[-1]["loss"]
    assert abs(on_gpu[-1]["loss"] - on_cpu[-1]["loss"]) < 0.2 * gain


@needs_gpu
@pytest.mark.parametrize("name", CASES)
def test_replayed_steps_equal_launched_ones(name, monkeypatch):
    replayed = arrays(fitted(name))
    monkeypatch.setattr(graphs.Replayer, "__call__", lambda _, work: work())
    np.testing.assert_equal(arrays(fitted(name)), replayed)


@needs_gpu
@pytest.mark.parametrize("name", CASES)
def test_a_resumed_run_ends_as_one_that_was_never_stopped(name):
    with pytest.raises(KeyboardInterrupt):
        fitted(name, checkpoint="state", progress=interrupt_halfway)
    reports = []
    resumed = fitted(name, checkpoint="state", resume=True, progress=reports.append)
    whole = fitted(name)
    assert min(r.done / r.total for r in reports if r.stage == "training") > 0.45
    np.testing.assert_equal(arrays(resumed), arrays(whole))
    assert resumed.history_ == whole.history_


@needs_gpu
@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")])
def test_only_a_network_resumes_on_another_device(devices):
    first, second = devices
    for name in ("dense", "skipgram"):
        with pytest.raises(KeyboardInterrupt):
            fitted(name, first, checkpoint=name, progress=interrupt_halfway)
    resumed = fitted("dense", second, checkpoint="dense", resume=True)
    assert resumed.history_[-1]["loss"] == pytest.approx(fitted("dense").history_[-1]["loss"], 0.05)
    with pytest.raises(InputError, match=f"made with device {first}, not {second}"):
        fitted("skipgram", second, checkpoint="skipgram", resume=True)


@needs_gpu
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_does_not_wait_for_the_gpu(name, monkeypatch):
    monkeypatch.setattr(training, "LOSS_SECONDS", np.inf)
    # Epochs, which end by reading the loss, begin only after the steps that are watched.
    share_done = training.Training._share_done
    monkeypatch.setattr(
        training.Training,
        "_share_done",
        lambda loop: share_done(loop) if loop.record.step > 15 else 0,
    )

    def forbid_waiting(report):
        if report.stage == "training":
            torch.cuda.set_sync_debug_mode("error" if 5 <= report.done < 15 else "default")

    try:
        fitted(name, progress=forbid_waiting)
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_gpu
def test_rows_that_do_not_fit_on_the_card_give_the_same_model(monkeypatch):
    kept, resident = [], autoencoder.resident
    monkeypatch.setattr(autoencoder, "resident", lambda *a: kept.append(resident(*a)) or kept[-1])
    roomy = arrays(fitted("dense"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (1000, 1000))
    np.testing.assert_equal(arrays(fitted("dense")), roomy)
    assert [values is None for values in kept] == [False, True]


@needs_gpu
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_word2vec_learns_topics_with_the_cpus_loss(architecture):
    on_gpu, on_cpu = fitted(architecture), fitted(architecture, "cpu")
    assert samples.topic_purity(on_gpu.vectors_) > 0.95
    assert on_gpu.history_[-1]["loss"] == pytest.approx(on_cpu.history_[-1]["loss"], rel=0.03)


@needs_gpu
def test_word2vec_repeats_with_any_threads_and_follows_its_seed():
    one, many, other = (
        vl.Word2Vec(device="cuda", random_state=seed, n_jobs=n).fit(MANY_WORDS[0]).vectors_.vectors
        for seed, n in [(1, 1), (1, 4), (2, 4)]
    )
    assert np.array_equal(one, many) and not np.allclose(one, other)


@needs_gpu
def test_word2vec_goes_on_from_a_model():
    model = fitted("skipgram")
    before = model.vectors_.lookup(["hammer"])
    more = samples.topic_texts(300, topics={"animals": ["cat", "dog", "goat", "llama"]})[0]
    model.partial_fit(more + TEXTS[:300])
    assert model.vectors_.similar("llama", 1)[0].word in samples.TOPICS["animals"]
    assert np.linalg.norm(model.vectors_.lookup(["hammer"]) - before) < 0.1 * np.linalg.norm(before)


@needs_gpu
def test_word2vec_from_the_command_line(cli, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(TEXTS))
    cli("fit", "word2vec", "text.txt", "-o", "model", "--dim", 16, "--device", "cuda")
    assert samples.topic_purity(vl.load_vectors("model")) > 0.95
    (tmp_path / "words.txt").write_text("one\ntwo\n" * 50)
    assert "nothing to learn" in cli.fails(
        "fit", "word2vec", "words.txt", "-o", "m", "--device=cuda"
    )


@needs_gpu
def test_a_table_that_is_too_large_for_the_card_is_one_line():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.raises(VeclearnError, match="GPU is out of memory"):
            vl.Word2Vec(500, device="cuda").fit(MANY_WORDS[0])
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (vl.Word2Vec(loss="hierarchical", device="cuda"), "Hierarchical softmax trains only on"),
        (vl.Word2Vec(architecture="positional", device="cuda"), "Positional CBOW trains only on"),
        (vl.Word2Vec(2000, device="cuda"), "512 dimensions trains only on"),
        (vl.FastText(device="cuda"), "fastText trains only on"),
        (vl.Word2Vec(device="mps"), "must be cpu or cuda"),
        (vl.Word2Vec(device="cuda:99"), "not available"),
    ],
)
def test_what_word2vec_cannot_do_on_a_gpu_is_refused_before_reading(model, message):
    with pytest.raises(OptionError, match=message):
        model.fit("no such file.txt")


def test_word2vec_on_a_gpu_is_refused_in_several_processes(monkeypatch):
    monkeypatch.setattr("veclearn.networks.word2vec.usable_card", lambda _: None)
    with pytest.raises(OptionError, match="several processes trains only on the CPU"):
        vl.Word2Vec(device="cuda").fit(TEXTS, distributed=True)


@needs_gpu
@pytest.mark.parametrize(
    "items", [samples.topic_texts(200)[0], samples.scenes(60)], ids=["texts", "images"]
)
def test_an_encoder_uses_the_gpu_unasked_and_agrees_with_the_cpu(items, tiny_defaults):
    before = torch.cuda.memory_allocated()
    model = vl.Encoder()
    codes = model.fit_transform(items)
    assert torch.cuda.memory_allocated() > before
    model.save("m")
    on_cpu = vl.load("m").set_params(device="cpu").transform(items)
    assert np.sum(codes * on_cpu, axis=1).min() > 0.99


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_keeps_to_its_device_and_reads_nothing_from_it(name, monkeypatch):
    """The meta device holds no values and mixes with no other, so this needs no card."""

    def one_step(loop, _):
        objective = loop.objective
        batch = objective.tensors(objective.draw(StepGenerator(0, 0, 0)))
        for module in objective.to("meta").modules():
            held = {k: v.to("meta") for k, v in vars(module).items() if torch.is_tensor(v)}
            vars(module).update(held)
        monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which meta lacks
        monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
        objective.loss({k: v.to("meta") for k, v in batch.items()}).backward()
        raise StopIteration([p.grad for p in objective.parameters() if p.requires_grad])

    monkeypatch.setattr(training.Training, "__call__", one_step)
    with pytest.raises(StopIteration) as stop:
        fitted(name, "cpu")
    assert all(gradient is not None and gradient.is_meta for gradient in stop.value.value)
