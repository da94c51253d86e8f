"""FastText and GloVe beside their peers: whole commands, from a text file to a saved model."""

import shutil
from pathlib import Path

import measure
import word_peers
from word_tasks import scores, write_tokens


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
    parser.add_argument("--words", type=float, default=float("inf"), help="use only so many")
    args = parser.parse_args()
    with measure.workspace() as folder:
        tokens, mine = write_tokens(args.data, folder / "tokens.txt", args.words), folder / "ours"
        warm = write_tokens(args.data, folder / "warm.txt", 500_000)

        def ours(
            name: str, options: str, peer: measure.Cost | None = None, text: Path = tokens
        ) -> None:
            words = ["fit", *options.split(), "-o", mine, "--threads", args.threads]
            measure.veclearn(*words, warm, "--epochs", 2)
            show(name, measure.veclearn(*words, text), peer, mine)

        def beside(peer: word_peers.Peer) -> None:
            cost = peer.fit(tokens, folder / "theirs", args.threads)
            show(peer.name, cost, cost, folder / "theirs")
            ours("veclearn, its settings", f"{peer.method} {peer.options}", cost)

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
            beside(word_peers.facebook_fasttext(args.fasttext))
        if "gensim" in args.only:
            beside(word_peers.gensim_fasttext())
        if "glove" in args.only and args.glove:
            beside(word_peers.stanford_glove(args.glove))
        elif "glove" in args.only:
            ours("veclearn GloVe, Stanford's settings", f"glove {word_peers.GLOVE_OPTIONS}")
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
