"""Training on a CUDA card: word2vec beside the CPU, and the networks beside a DataLoader loop."""

import itertools
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from unittest import mock

import denoiser
import measure
import numpy as np
import torch
from rows import nearest_accuracy
from torch.utils.data import DataLoader, Dataset
from word_tasks import scores, write_tokens

import veclearn as vl
from veclearn.networks.objective import StaticObjective, StepGenerator
from veclearn.networks.prefetch import MOST_PROCESSES
from veclearn.networks.steps import Steps
from veclearn.networks.training import Training
from veclearn.progress import Progress

SHORT = {"window": 5, "sample": 1e-3, "epochs": 5}  # as in word2vec.py
WARM_UP, TIMED = 30, 150  # steps
RATE = 1e-3


def fit_words(model: vl.Word2Vec, text: Path, out: Path) -> list[float]:
    """Millions of corpus words a second, from the first report of training to the last; scores."""
    times = []

    def note(report: Progress) -> None:
        if report.stage == "training":
            times.append(time.perf_counter())

    model.fit(text, progress=note).save(out)
    words = model.settings_["corpus_words"] * model.settings_["epochs"]
    score = scores(out)
    return [words / (times[-1] - times[0]) / 1e6, score["analogy"], score["wordsim"]]


def word2vec(data: Path, folder: Path, threads: int, seeds: int) -> None:
    tokens = write_tokens(data / "wiki.txt.xz", folder / "tokens.txt")
    short, out = write_tokens(data / "wiki.txt.xz", folder / "short.txt", 20_000), folder / "model"
    measure.heading(
        "Method", "Options", "Device", "Million words a second", "Analogy", "WordSim-353"
    )
    settings = {"short": SHORT, "defaults": {}}
    for architecture, name in itertools.product(("skipgram", "cbow"), settings):
        for device in ("cpu", "cuda"):
            model = vl.Word2Vec(architecture=architecture, device=device, n_jobs=threads)
            model.set_params(**settings[name]).fit(short)  # compiles the kernels
            # The CPU is faster without a seed, and the GPU is not.
            states = range(seeds) if device == "cuda" else [None] * seeds
            runs = [fit_words(model.set_params(random_state=s), tokens, out) for s in states]
            speeds, analogies, pairs = zip(*runs, strict=True)
            means = statistics.mean(analogies), statistics.mean(pairs)
            measure.row(architecture, name, device, f"{statistics.median(speeds):.0f}", *means)


class Batches(Dataset):
    """Whole batches, which spares the DataLoader its collating."""

    def __init__(self, objective: StaticObjective) -> None:
        self.objective = objective

    def __len__(self) -> int:
        return WARM_UP + TIMED

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        batch = self.objective.draw(StepGenerator(0, step, 0))
        return {k: v.astype(np.float32 if v.dtype.kind == "f" else int) for k, v in batch.items()}


def milliseconds(step: Callable[[], object]) -> str:
    for number in range(WARM_UP + TIMED):
        if number == WARM_UP:
            torch.cuda.synchronize()
            began = time.perf_counter()
        step()
    torch.cuda.synchronize()
    return f"{(time.perf_counter() - began) * 1000 / TIMED:.2f}"


def plain_loop(training: Training, update: Callable[[], object]) -> str:
    """The usual loop: workers, pinned memory, and the loss read at every step."""
    workers = min(torch.get_num_threads(), MOST_PROCESSES)
    loader = DataLoader(Batches(training.objective), None, num_workers=workers, pin_memory=True)
    batches = iter(loader)

    def step() -> float:
        batch = {k: v.to(training.device, non_blocking=True) for k, v in next(batches).items()}
        with torch.autocast("cuda", torch.bfloat16, enabled=training.plan.bfloat16):
            loss = training.objective.loss(batch)
        loss.backward()
        update()
        return loss.item()

    return milliseconds(step)


def compare_loops(name: str, model: object, data: object) -> None:
    """Stands in for a fit's training, so that every loop gets its network, batches and loss."""

    def compare(training: Training, _: object) -> None:
        objective, optimiser = training.objective, training.optimiser
        loss_sum = torch.zeros((), device=training.device)
        steps = Steps(objective, optimiser, loss_sum, training.run.team, 0, training.plan.bfloat16)
        with steps.starting_at(0) as take_step:
            ours = milliseconds(lambda: take_step(RATE))
        objective.values = None  # an autoencoder's rows now come from the loader
        adam = torch.optim.AdamW(objective.parameters(), RATE, fused=True)
        with_adam = plain_loop(training, lambda: (adam.step(), adam.zero_grad()))
        with_muon = plain_loop(training, lambda: optimiser.step(RATE))
        measure.row(name, with_adam, with_muon, ours)
        raise KeyboardInterrupt

    with mock.patch.object(Training, "__call__", compare), suppress(KeyboardInterrupt):
        model.fit(data)


def sentences(data: Path, folder: Path) -> list[list[list[str]]]:
    """To train on and to test on."""
    text = write_tokens(data / "wiki.txt.xz", folder / "tokens.txt", 2_000_000).read_text("utf-8")
    cut = text.index("\n", len(text) * 95 // 100)
    return [
        [line.split() for line in part.split("\n") if line] for part in (text[:cut], text[cut:])
    ]


def photos(data: Path) -> dict[str | None, list[np.ndarray]]:
    """Images to train a denoiser on, by its `noise`."""
    clean = denoiser.load(data / "photos/train400")
    noisy = [denoiser.noisy(image, seed + 1) for seed, image in enumerate(clean)]
    return {"gaussian:25": clean, None: noisy}


def loops(data: Path, folder: Path, options: dict[str, object]) -> None:
    measure.heading("Milliseconds a step", "DataLoader, AdamW", "DataLoader, Muon", "veclearn")
    digits = np.load(data / "mnist.npz")["x_train"][:20_000]
    for architecture in ("dense", "convolutional"):
        model = vl.Autoencoder(architecture=architecture, **options)
        compare_loops(f"autoencoder, {architecture}", model, digits)
    compare_loops("language model", vl.NGramLanguageModel(**options), sentences(data, folder)[0])
    for noise, images in photos(data).items():
        name = f"denoiser, {'clean' if noise else 'noisy'} images"
        compare_loops(name, vl.Denoiser(noise, size="large", **options), images)


def fits(data: Path, folder: Path, options: dict[str, object]) -> None:
    measure.heading("Fit", "Seconds", "Result")
    mnist = np.load(data / "mnist.npz")
    x, y, test, answers = (mnist[name] for name in ("x_train", "y_train", "x_test", "y_test"))
    for dim in (2, 32):
        seconds, model = measure.timed(vl.Autoencoder(dim, **options).fit, x)
        accuracy = nearest_accuracy(model.transform(x), y, model.transform(test), answers)
        result = f"test MSE {-model.score(test):.4f}, accuracy {accuracy:.3f}"
        measure.row(f"autoencoder, MNIST to {dim} dimensions", f"{seconds:.1f}", result)
    train, test = sentences(data, folder)
    seconds, model = measure.timed(vl.NGramLanguageModel(**options).fit, train)
    result = f"perplexity {model.evaluate(test)['perplexity']:.0f}"
    measure.row("language model", f"{seconds:.1f}", result)


def denoisers(data: Path, options: dict[str, object], minutes: float) -> None:
    measure.heading("Denoiser", "Set12 dB", "BSD68 dB", "Seconds for Set12")
    for noise, images in photos(data).items():
        seconds, model = measure.timed(vl.Denoiser(noise, minutes, **options).fit, images)
        name = f"{'clean' if noise else 'noisy'} images, {seconds:.0f} s, {model.steps_:,} steps"
        name += f", {model.settings_['size']}"
        denoiser.show(name, model.denoise, [denoiser.load(data / "photos/set12")])


def main() -> None:
    parser = measure.parser(
        __doc__,
        "a folder with wiki.txt.xz, mnist.npz and photos/{train400,set12}",
        ["word2vec", "loops", "fits", "denoisers"],
    )
    parser.add_argument("--seeds", type=int, default=3, help="runs of each word2vec setting")
    parser.add_argument("--minutes", type=float, default=0.25, help="for each denoiser")
    args = parser.parse_args()
    options = {"device": "cuda", "n_jobs": args.threads, "random_state": 0}
    with measure.workspace() as folder:
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        if "word2vec" in args.only:
            word2vec(args.data, folder, args.threads, args.seeds)
        if "loops" in args.only:
            loops(args.data, folder, options)
        if "fits" in args.only:
            fits(args.data, folder, options)
        if "denoisers" in args.only:
            denoisers(args.data, options, args.minutes)


if __name__ == "__main__":
    main()
