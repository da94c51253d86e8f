"""Ten times the data, seeds and many threads.

The commands on large inputs run under a cap on the memory that they allocate.
"""

import sys
from pathlib import Path

import measure
import numpy as np
import polars as pl
from word_tasks import scores, write_tokens

import veclearn as vl

EQUAL = ["--sample", "1e-3", "--epochs", "5"]
CAP = 1.5  # GB


def growth(name: str, small: measure.Cost, large: measure.Cost) -> None:
    times = f"{small.seconds:.1f}", f"{large.seconds:.1f}", f"{large.seconds / small.seconds:.1f}"
    measure.row(name, *times, f"{small.megabytes:.0f}", f"{large.megabytes:.0f}")


def ten_times_the_text(tokens: Path, out: Path) -> Path:
    """Ten copies, in each of which some of the rarer words are respelled.

    The vocabulary grows about 3.2 times, the square root of ten, as Heaps' law has it for real
    text.
    """
    words = pl.Series(tokens.read_text("utf-8").replace("\n", " \n ").split(" "))
    rare = words.to_frame("w").select(pl.len().over("w") < 200).to_series()
    with open(out, "w", encoding="utf-8") as file:
        for copy in range(10):
            changed = rare & (words.hash(copy) % 100 < 25 * bool(copy))
            file.write((words + "qwertyuiop"[copy]).zip_with(changed, words).str.join(" ").item())
    return out


def text(tokens: Path, folder: Path) -> None:
    large = ten_times_the_text(tokens, folder / "large.txt")
    for method, cap in (("word2vec", CAP), ("fasttext", 2 * CAP), ("glove", 2 * CAP)):
        costs = [
            measure.veclearn("fit", method, path, "-o", folder / "m", "--epochs", 2, cap=cap)
            for path in (tokens, large)
        ]
        growth(
            f"{method}, 2 epochs, 100 million words, {len(vl.load_vectors(folder / 'm')):,} kept",
            *costs,
        )
    large.unlink()


def images(data: Path, folder: Path) -> None:
    digits = np.load(data / "mnist.npz")["x_train"]
    np.save(folder / "1.npy", digits)
    np.save(
        folder / "10.npy",
        np.concatenate([np.roll(digits, (i % 3 - 1, i // 3 - 1), (1, 2)) for i in range(10)]),
    )
    for method, options in (("pca", ["--dim", 50]), ("autoencoder", ["--epochs", 1])):
        growth(
            f"{method}, 600,000 images",
            *(
                measure.veclearn(
                    "fit", method, folder / f"{n}.npy", "-o", folder / "m", *options, cap=2 * CAP
                )
                for n in (1, 10)
            ),
        )


def table(folder: Path) -> None:
    rng = np.random.default_rng(0)
    block = pl.DataFrame(
        rng.normal(size=(53_000, 5)) @ rng.normal(size=(5, 48)) + rng.normal(0, 0.1, (53_000, 48))
    )
    block = block.with_columns(kind=pl.Series(rng.choice(["north", "south", "east"], len(block))))
    header, _, body = block.write_csv().encode().partition(b"\n")
    costs = []
    for copies in (10, 100):
        with open(path := folder / "table.csv", "wb") as file:
            file.writelines([header + b"\n", *[body] * copies])
        model = folder / "m"
        commands = (
            ["fit", "pca", path, "-o", model],
            ["embed", model, path, "-o", folder / "c.npy"],
            ["outliers", model, path, "-o", folder / "o.csv"],
        )
        costs.append([measure.veclearn(*words, cap=CAP) for words in commands])
    for name, small, large in zip(("pca", "embed", "outliers"), *costs, strict=True):
        growth(f"{name}, {path.stat().st_size / 1e9:.1f} GB of CSV", small, large)
    path.unlink()


def junk(folder: Path) -> None:
    costs = []
    for n in (2_000_000, 20_000_000):
        lines = pl.select(
            pl.format("x{} y{} kept word{}", *[pl.int_range(n // 2)] * 2, pl.int_range(n // 2) % 10)
        )
        lines.write_csv(folder / "junk.txt", include_header=False)
        costs.append(
            measure.veclearn(
                "fit", "word2vec", folder / "junk.txt", "-o", folder / "m", "--epochs", 1, cap=CAP
            )
        )
        assert vl.load_vectors(folder / "m").counts.tolist() == [n // 2, *[n // 20] * 10]
    growth("word2vec, 20 million distinct tokens", *costs)


def workers(tokens: Path, folder: Path) -> None:
    measure.heading("word2vec, 5 epochs", "Seconds", "Analogy", "WordSim-353")
    fit = ["-m", "veclearn", "fit", "word2vec", tokens, "-o", folder / "m", *EQUAL]
    runs = {
        f"{n} threads{', seeded' * len(seed)}": [*fit, "--threads", n, *seed]
        for n in (2, 16)
        for seed in ([], ["--seed=1"])
    }
    runs |= {
        f"CBOW, {name}": [*words, "--architecture=cbow"]
        for name, words in runs.items()
        if name.startswith("16")
    }
    for name, words in runs.items():
        cost = measure.command(sys.executable, *words)
        score = scores(folder / "m")
        measure.row(name, f"{cost.seconds:.1f}", score["analogy"], score["wordsim"])


def main() -> None:
    parts = ["text", "images", "table", "junk", "workers"]
    args = measure.parser(__doc__, "a folder with wiki.txt.xz and mnist.npz", parts).parse_args()
    with measure.workspace() as folder:
        tokens = folder / "tokens.txt"
        warm = write_tokens(args.data / "wiki.txt.xz", folder / "warm.txt", 500_000)
        if {"text", "workers"} & set(args.only):
            write_tokens(args.data / "wiki.txt.xz", tokens)
            for method in ("word2vec", "word2vec --architecture=cbow", "glove"):
                measure.veclearn(
                    "fit", *method.split(), warm, "-o", folder / "m", "--epochs", 5, "--seed", 0
                )
        runs = [
            lambda: text(tokens, folder),
            lambda: images(args.data, folder),
            lambda: table(folder),
            lambda: junk(folder),
            lambda: workers(tokens, folder),
        ]
        measure.heading(
            "Job", "Seconds at a tenth", "Seconds", "Ratio", "Peak MB at a tenth", "Peak MB"
        )
        for part, run in zip(parts, runs, strict=True):
            if part in args.only:
                run()


if __name__ == "__main__":
    main()
