"""The whole `similar INDEX` command on many texts, its recall, and the time to update the index.

The texts are pairs of halves from the English sets, under a static encoder of 384 numbers, since
the default one would take ten minutes to embed them. Its own start-up is timed on a small index.
"""

import numpy as np
import polars as pl
from measure import heading, parser, row, text_index, timed, veclearn, workspace

import veclearn as vl
from veclearn.neighbours import top

SETS = ("banking", "stack", "agnews")


def joined_halves(texts: list[str], count: int, seed: int) -> list[str]:
    rng, split = np.random.default_rng(seed), [text.split() for text in texts]
    firsts = rng.integers(len(texts), size=count)
    seconds = (firsts + rng.integers(1, 200, size=count)) % len(texts)  # mostly of the same set
    halves = ((split[a], split[b]) for a, b in zip(firsts, seconds, strict=True))
    return [" ".join(a[: len(a) // 2 + 1] + b[len(b) // 2 :]) for a, b in halves]


def best_of_three(*words: object) -> float:
    return min(veclearn(*words).seconds for _ in range(3))


def recall(index: vl.Index) -> tuple[float, float]:
    """Of the ten nearest by cosine, for items as queries; and the milliseconds for one."""
    codes, found, seconds = index.arrays["codes.values"], [], []
    for item in np.random.default_rng(0).integers(len(codes), size=50).tolist():
        took, near = timed(index.similar, item)
        cosines = codes @ codes[item]
        tenth = cosines[top(cosines, 11)[-1]]
        found.append(np.mean(cosines[near["item"].to_numpy()] >= tenth - 1e-6))
        seconds.append(took)
    return float(np.mean(found)), 1000 * float(np.median(seconds))


def main() -> None:
    made = parser(__doc__, "the folder with texts/", ["search"])
    made.add_argument("--sizes", nargs="+", type=int, default=[10**5, 10**6])
    arguments = made.parse_args()
    with workspace() as folder:
        sets = [text_index(arguments, name, folder) for name in SETS]
        texts, model = [text for _, own, _ in sets for text in own], folder / "static"
        vl.Encoder(384, static=True, text_column="text").fit(texts[::4]).save(model)
        heading(
            "items",
            "index: seconds",
            "MB on disk",
            "100 more: seconds",
            "similar: seconds",
            "recall@10",
            "ms in Python",
        )
        small = best_of_three("similar", sets[0][0].name, "my card was stolen")
        row(f"{len(sets[0][0]):,}, default encoder", "", "", "", small, "", "")
        for size in arguments.sizes:
            many, table, path = (
                joined_halves(texts, size + 100, 0),
                folder / "texts.csv",
                folder / f"{size}.index",
            )
            pl.DataFrame({"text": many[:size]}).write_csv(table)
            first = veclearn("index", model, table, "--text-column", "text", "-o", path)
            pl.DataFrame({"text": many}).write_csv(table)
            again = veclearn("index", path)
            query = best_of_three("similar", path, "my card was stolen")
            row(
                f"{size:,}",
                first.seconds,
                path.stat().st_size // 10**6,
                again.seconds,
                query,
                *recall(vl.load(path)),
            )


if __name__ == "__main__":
    main()
