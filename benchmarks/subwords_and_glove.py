"""FastText and GloVe beside their peers: whole commands, from a text file to a saved model."""

import shutil
from pathlib import Path

import measure
from word_tasks import scores, write_tokens

GENSIM = """
import sys
from gensim.models import FastText
model = FastText(corpus_file=sys.argv[1], vector_size=100, sg=1, workers=int(sys.argv[3]))
model.wv.save_word2vec_format(sys.argv[2], binary=True)
"""
# Stanford's four programs, run one after another as its demo does.
GLOVE = """
set -e; cd "$2"
"$0/vocab_count" -min-count 5 < "$1" > vocab
"$0/cooccur" -memory 4 -vocab-file vocab -window-size 10 < "$1" > pairs
"$0/shuffle" -memory 4 < pairs > shuffled
"$0/glove" -save-file glove -input-file shuffled -vocab-file vocab \
    -threads "$3" -x-max 10 -iter 15 -vector-size 100
"""
SKIPGRAM = (
    "fasttext --dim 100 --window 5 --negatives 5 --min-count 5 --epochs 5 --min-n 3 --max-n 6"
)


def show(name: str, cost: measure.Cost, peer: measure.Cost | None, model: Path) -> None:
    ratio = f"{peer.seconds / cost.seconds:.1f}" if peer else "-"
    sizes = f"{cost.megabytes:.0f}", f"{model.stat().st_size / 1e6:.0f}"
    measure.row(name, f"{cost.seconds:.1f}", ratio, *sizes, *scores(model).values())


def main() -> None:
    parser = measure.parser(
        __doc__,
        "raw text, a paragraph to a line",
        ["fasttext", "gensim", "glove", "defaults", "more"],
    )
    parser.add_argument("--fasttext", default=shutil.which("fasttext"), help="the fasttext program")
    parser.add_argument("--glove", type=Path, help="the folder of Stanford GloVe's programs")
    args = parser.parse_args()
    with measure.workspace() as folder:
        tokens, mine = write_tokens(args.data, folder / "tokens.txt"), folder / "ours"
        warm = write_tokens(args.data, folder / "warm.txt", 500_000)

        def ours(
            name: str, options: str, peer: measure.Cost | None = None, text: Path = tokens
        ) -> None:
            words = ["fit", *options.split(), "-o", mine, "--threads", args.threads]
            measure.veclearn(*words, warm, "--epochs", 2)
            show(name, measure.veclearn(*words, text), peer, mine)

        measure.heading(
            "Run",
            "Seconds",
            "Speed-up",
            "Peak MB",
            "File MB",
            "Analogy",
            "Semantic",
            "Syntactic",
            "WordSim-353",
        )
        if "fasttext" in args.only and args.fasttext:
            peer = measure.command(
                args.fasttext,
                "skipgram",
                "-input",
                tokens,
                "-output",
                folder / "ft",
                "-thread",
                args.threads,
            )
            show("fastText", peer, peer, folder / "ft.bin")
            ours("veclearn, its settings", f"{SKIPGRAM} --sample 1e-4", peer)
        if "gensim" in args.only:
            peer = measure.python(GENSIM, tokens, folder / "gensim", args.threads)
            show("gensim FastText", peer, peer, folder / "gensim")
            ours("veclearn, its settings", f"{SKIPGRAM} --sample 1e-3", peer)
        if "glove" in args.only:
            peer = args.glove and measure.command(
                "sh", "-c", GLOVE, args.glove.resolve(), tokens, folder, args.threads
            )
            if peer:
                show("Stanford GloVe", peer, peer, folder / "glove.txt")
            ours(
                "veclearn GloVe, Stanford's settings",
                "glove --window 10 --x-max 10 --epochs 15 --sample 0",
                peer,
            )
        if "defaults" in args.only:
            ours("veclearn FastText, defaults", "fasttext")
            measure.veclearn("convert", mine, folder / "ours.bin", "--to", "fasttext")
            asked = measure.veclearn("similar", folder / "ours.bin", "king")
            show("a query on it as a .bin", asked, None, folder / "ours.bin")
            ours("veclearn GloVe, defaults", "glove")
            for architecture in ("cbow", "positional"):
                ours(
                    f"veclearn word2vec, {architecture}", f"word2vec --architecture {architecture}"
                )
        if "more" in args.only:
            lines, old = tokens.read_text("utf-8").splitlines(keepends=True), folder / "old"
            cut = len(lines) * 9 // 10
            for name, part in (("first.txt", lines[:cut]), ("rest.txt", lines[cut:])):
                (folder / name).write_text("".join(part), "utf-8")
            ours("word2vec on the first nine tenths", "word2vec", text=folder / "first.txt")
            ours(
                "then --from on the rest",
                f"word2vec --from {mine.rename(old)}",
                text=folder / "rest.txt",
            )


if __name__ == "__main__":
    main()
