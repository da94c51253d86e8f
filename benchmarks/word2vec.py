"""word2vec beside gensim: whole commands, from a text file to a saved model."""

import functools
import os
import statistics
from pathlib import Path

import measure
from word_peers import gensim_word2vec
from word_tasks import scores, write_tokens

WAYS = ["skipgram-negative", "cbow-negative", "skipgram-hierarchical", "cbow-hierarchical"]
# Numba compiles for this processor instead of the real one.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2,-avx512f"}


@functools.cache
def gensim(text: Path, out: Path, way: str, threads: int) -> measure.Cost:
    return gensim_word2vec(*way.split("-")).fit(text, out, threads)


def ours(text: Path, out: Path, options: list[object], repeats: int) -> measure.Cost:
    """The median run, after one on a short text that fills the kernel cache."""
    measure.veclearn("fit", "word2vec", out.with_name("warm.txt"), "-o", out, *options)
    costs = [measure.veclearn("fit", "word2vec", text, "-o", out, *options) for _ in range(repeats)]
    return measure.Cost(statistics.median(c.seconds for c in costs), costs[0].megabytes)


def show(name: str, tool: str, cost: measure.Cost, peer: measure.Cost, model: Path) -> None:
    score = scores(model)
    figures = f"{cost.seconds:.1f}", f"{peer.seconds / cost.seconds:.1f}", f"{cost.megabytes:.0f}"
    measure.row(name, tool, *figures, score["analogy"], score["wordsim"])


def main() -> None:
    parser = measure.parser(__doc__, "raw text, a paragraph to a line", [*WAYS, "defaults"])
    parser.add_argument("--avx2", action="store_true", help="also run with kernels built for AVX2")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with measure.workspace() as folder:
        tokens, mine = write_tokens(args.data, folder / "tokens.txt"), folder / "m"
        write_tokens(args.data, folder / "warm.txt", 500_000)
        threads = ["--threads", args.threads]
        measure.heading("Run", "Tool", "Seconds", "Speed-up", "Peak MB", "Analogy", "WordSim-353")
        for way in (way for way in WAYS if way in args.only):
            peer = gensim(tokens, theirs := folder / way, way, args.threads)
            show(way, "gensim", peer, peer, theirs)
            options = [*gensim_word2vec(*way.split("-")).options.split(), *threads]
            show(way, "veclearn", ours(tokens, mine, options, args.repeats), peer, mine)
            if args.avx2:
                os.environ.update(AVX2)
                show(way, "veclearn, AVX2", ours(tokens, mine, options, 1), peer, mine)
                for name in AVX2:
                    del os.environ[name]
        for size in (None, 1_000_000, 300_000) if "defaults" in args.only else ():
            name = f"defaults, {size:,} words" if size else "defaults, whole text"
            text = write_tokens(args.data, folder / "part.txt", size) if size else tokens
            theirs = folder / (str(size) if size else "cbow-negative")
            peer = gensim(text, theirs, "cbow-negative", args.threads)
            show(name, "gensim", peer, peer, theirs)
            show(name, "veclearn", ours(text if size else args.data, mine, threads, 1), peer, mine)


if __name__ == "__main__":
    main()
