import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from sklearn.datasets import load_digits

import veclearn as vl
from veclearn import store
from veclearn.errors import InputError

TEXTS = samples.topic_texts(6000)[0]
CASES = {
    "word2vec": (lambda **k: vl.Word2Vec(16, epochs=20, n_jobs=2, **k), TEXTS),
    "fasttext": (lambda **k: vl.FastText(16, epochs=5, **k), TEXTS),
    "glove": (lambda **k: vl.GloVe(16, epochs=20, **k), TEXTS),
    "lm": (lambda **k: vl.NGramLanguageModel(16, hidden=32, epochs=1, **k), TEXTS[:700]),
    "autoencoder": (lambda **k: vl.Autoencoder(2, epochs=15, **k), samples.blobs()[0]),
    "denoiser": (
        lambda **k: vl.Denoiser("gaussian:25", steps=16, batch_size=2, **k),
        samples.scenes(),
    ),
}


def interrupt_halfway(report):
    if report.stage == "training" and report.done > 0.45 * report.total:
        signal.raise_signal(signal.SIGINT)


def arrays(model):
    model.save("model")
    return {name: array.copy() for name, array in store.read("model").arrays.items()}


@pytest.mark.parametrize("name", CASES)
def test_a_resumed_run_ends_as_one_that_was_never_stopped(name):
    make, data = CASES[name]
    with pytest.raises(KeyboardInterrupt):
        make(random_state=1).fit(data, checkpoint="state", progress=interrupt_halfway)
    reports = []
    resumed = make(random_state=1).fit(
        data, checkpoint="state", resume=True, progress=reports.append
    )
    whole = make(random_state=1).fit(data)
    assert (
        min(report.done / report.total for report in reports if report.stage == "training") > 0.45
    )
    np.testing.assert_equal(arrays(resumed), arrays(whole))
    assert resumed.history_ == whole.history_
    with pytest.raises(InputError, match="random_state 1, not 2"):
        make(random_state=2).fit(data, checkpoint="state", resume=True)
    with pytest.raises(InputError, match="other input"):
        make(random_state=1).fit(data[::-1], checkpoint="state", resume=True)


@pytest.mark.parametrize("name", CASES)
def test_a_signal_in_the_last_step_leaves_a_finished_model_and_checkpoint(name):
    def interrupt_last(report):
        if report.stage == "training" and report.done == report.total:
            signal.raise_signal(signal.SIGINT)

    make, data = CASES[name]
    stopped = make(random_state=1)
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(data, checkpoint="state", progress=interrupt_last)
    resumed = make(random_state=1).fit(data, checkpoint="state", resume=True)
    np.testing.assert_equal(arrays(resumed), arrays(stopped))


WORKER = """
import atexit, gc, os, pathlib, sys, numpy as np, veclearn as vl
rank = int(os.environ["RANK"])
gc.disable()  # as a command collects nothing on its way out
@atexit.register  # before the team's own, and so run after it
def note_threads():
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    pathlib.Path(f"../threads{rank}").write_text("".join(names))
if sys.argv[1] == "die" and rank == 1:
    from veclearn.run import Run
    calls = iter(range(12))
    Run.reached = lambda *_, last: next(calls, None) is None and os._exit(9)
options = dict(distributed=True, checkpoint="state", resume=True)
vl.Word2Vec(16, epochs=20, random_state=0).fit("text.txt", **options).save(f"words{rank}")
points = np.load("points.npy")
vl.PCA(3).fit(np.tile(points, (500, 1)), distributed=True).save(f"pca{rank}")
network = vl.Autoencoder(2, epochs=40, random_state=0)
network.fit(np.load("digits.npy"), distributed=True).save(f"network{rank}")
vl.embed(f"words{rank}", "text.txt", distributed=True).write_parquet(f"codes{rank}.parquet")
from veclearn import cli
os.mkdir(rank := str(rank)), os.chdir(rank)
for command, output in (("embed", "codes.npy"), ("index", "index")):
    assert cli.run([command, "../words0", "../text.txt", "-o", output]) == 0
"""


def torchrun(*words):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    return subprocess.run(
        [*launch, *words],
        capture_output=True,
        text=True,
        timeout=240,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_share_a_fit_and_resume_after_one_dies():
    Path("text.txt").write_text("\n".join(TEXTS))
    Path("worker.py").write_text(WORKER)
    np.save("points.npy", points := samples.blobs()[0])
    np.save("digits.npy", digits := load_digits().data)
    assert torchrun("worker.py", "die").returncode != 0
    assert store.read("state").meta["state"]["done"] >= 12 and not Path("words0").exists()
    done = torchrun("worker.py", "live")
    assert done.returncode == 0, done.stderr[-3000:]
    assert "gloo" not in Path("threads0").read_text() + Path("threads1").read_text()
    for name in ("words", "pca", "network"):
        np.testing.assert_equal(store.read(f"{name}0").arrays, store.read(f"{name}1").arrays)
    np.testing.assert_allclose(
        vl.load("pca0").components_, vl.PCA(3).fit(points).components_, atol=1e-8
    )
    assert vl.load("network0").score(digits) > 0.8 * vl.PCA(2).fit(digits).score(digits)
    codes = vl.embed("words0", "text.txt")
    assert pl.read_parquet("codes1.parquet").equals(codes) and vl.embed("0/index").equals(codes)
    assert np.array_equal(np.load("0/codes.npy"), codes.drop("item")) and not os.listdir("1")

    done = torchrun(
        "-m",
        "veclearn",
        "fit",
        "word2vec",
        "text.txt",
        "-o",
        "cli",
        "--dim=16",
        "--epochs=20",
        "--seed=0",
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert np.array_equal(vl.load_vectors("cli").vectors, vl.load_vectors("words0").vectors)
    assert samples.topic_purity(vl.load_vectors("cli")) > 0.95
