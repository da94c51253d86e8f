"""The scores of word2vec, fastText and GloVe beside their peers', on any text in any language."""

from pathlib import Path

import measure
import word_peers
from gensim.test.utils import datapath
from word_tasks import write_tokens

import veclearn as vl


def main() -> None:
    parser = measure.parser(
        __doc__, "raw text, a paragraph or an entry to a line", ["word2vec", "fasttext", "glove"]
    )
    parser.add_argument("--analogies", type=Path, default=Path(datapath("questions-words.txt")))
    english = [Path(datapath(name)) for name in ("wordsim353.tsv", "simlex999.txt")]
    parser.add_argument("--pairs", type=Path, nargs="+", default=english, help="scored word pairs")
    parser.add_argument("--words", type=float, default=float("inf"), help="use only so many")
    parser.add_argument("--fasttext", help="the fasttext program")
    parser.add_argument("--glove", type=Path, help="the folder of Stanford GloVe's programs")
    args = parser.parse_args()
    peers = [
        word_peers.gensim_word2vec("skipgram"),
        word_peers.gensim_word2vec("cbow"),
        word_peers.gensim_fasttext(),
    ]
    if args.fasttext:
        peers.append(word_peers.facebook_fasttext(args.fasttext))
    if args.glove:
        peers.append(word_peers.stanford_glove(args.glove))

    def scores(model: Path) -> str:
        vectors = vl.load_vectors(model)
        found = [vectors.evaluate(args.analogies, restrict=30_000)["analogies"]["accuracy"]]
        found += [vectors.evaluate(pairs=pairs)["pairs"]["spearman"] for pairs in args.pairs]
        return ", ".join(f"{score:.3f}" for score in found)

    with measure.workspace() as folder:
        tokens = write_tokens(args.data, folder / "tokens.txt", args.words)

        def ours(method: str, options: str = "") -> str:
            model = folder / "ours"
            words = method, tokens, "-o", model, *options.split(), "--threads", args.threads
            measure.veclearn("fit", *words)
            return scores(model)

        def theirs(peer: word_peers.Peer) -> str:
            name = f"{args.data.name} {tokens.stat().st_size} {peer.name}"
            model = (args.cache or folder) / name
            if not model.exists():
                peer.fit(tokens, model, args.threads)
            return scores(model)

        print("Each cell:", ", ".join(path.stem for path in [args.analogies, *args.pairs]))
        measure.heading("Peer", "Its scores", "veclearn at its settings", "With no options")
        for method in args.only:
            defaults = ours(method)
            for peer in (peer for peer in peers if peer.method == method):
                measure.row(peer.name, theirs(peer), ours(method, peer.options), defaults)


if __name__ == "__main__":
    main()
