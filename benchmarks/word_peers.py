"""The peers of the word benchmarks, and the options that give veclearn their settings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import measure

_GENSIM = """
import sys
import gensim.models
name, text, out, sg, hs, threads = *sys.argv[1:4], *map(int, sys.argv[4:])
model = getattr(gensim.models, name)(
    corpus_file=text, vector_size=100, window=5, negative=0 if hs else 5, hs=hs, sg=sg,
    sample=1e-3, min_count=5, epochs=5, workers=threads)
model.wv.save_word2vec_format(out, binary=True)
"""
# Stanford's four programs, run one after another as its demo does.
_GLOVE = """
set -e; work=$(mktemp -d); trap 'rm -r "$work"' EXIT; cd "$work"
"$0/vocab_count" -min-count 5 < "$1" > vocab
"$0/cooccur" -memory 4 -vocab-file vocab -window-size 10 < "$1" > pairs
"$0/shuffle" -memory 4 < pairs > shuffled
"$0/glove" -save-file glove -input-file shuffled -vocab-file vocab \
    -threads "$3" -x-max 10 -iter 15 -vector-size 100
mv glove.txt "$2"
"""
_EQUAL = "--dim 100 --window 5 --negatives 5 --min-count 5 --epochs 5"
_NGRAMS = "--min-n 3 --max-n 6"
GLOVE_OPTIONS = "--dim 100 --window 10 --x-max 10 --min-count 5 --epochs 15 --sample 0"


@dataclass(frozen=True)
class Peer:
    name: str
    method: str  # of `veclearn fit`
    options: str
    fit: Callable[[Path, Path, int], measure.Cost]  # of the tokens, the output and the threads


def gensim_word2vec(architecture: str, loss: str = "negative") -> Peer:
    flags = int(architecture == "skipgram"), int(loss == "hierarchical")
    return Peer(
        f"gensim {architecture}-{loss}",
        "word2vec",
        f"{_EQUAL} --sample 1e-3 --architecture {architecture} --loss {loss}",
        lambda text, out, threads: measure.python(_GENSIM, "Word2Vec", text, out, *flags, threads),
    )


def gensim_fasttext() -> Peer:
    return Peer(
        "gensim FastText",
        "fasttext",
        f"{_EQUAL} {_NGRAMS} --sample 1e-3",
        lambda text, out, threads: measure.python(_GENSIM, "FastText", text, out, 1, 0, threads),
    )


def facebook_fasttext(program: str) -> Peer:
    def fit(text: Path, out: Path, threads: int) -> measure.Cost:
        words = "skipgram", "-input", text, "-output", out, "-thread", threads
        cost = measure.command(program, *words)
        Path(f"{out}.bin").rename(out)
        Path(f"{out}.vec").unlink()
        return cost

    return Peer("fastText", "fasttext", f"{_EQUAL} {_NGRAMS} --sample 1e-4", fit)


def stanford_glove(programs: Path) -> Peer:
    def fit(text: Path, out: Path, threads: int) -> measure.Cost:
        paths = (path.resolve() for path in (programs, text, out))
        return measure.command("sh", "-c", _GLOVE, *paths, threads)

    return Peer("Stanford GloVe", "glove", GLOVE_OPTIONS, fit)
