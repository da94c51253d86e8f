"""The language model beside KenLM's modified Kneser-Ney of order 5, unpruned.

Both get the same lines, with every word outside our vocabulary replaced by one ordinary word, and
both are scored on every word and line end. KenLM's `lmplz` and `query` must be on the PATH.
"""

import re
import subprocess
from pathlib import Path

import measure
from word_tasks import write_tokens

import veclearn as vl
from veclearn.data.files import read_lines

UNKNOWN = "_unknown_"  # KenLM's own <unk> is never trained on, and gets next to no probability
TESTED = 0.05  # of the lines, at the end
Lines = list[list[str]]


def kneser_ney(train: Lines, test: Lines, known: vl.WordVectors, folder: Path) -> tuple:
    """Its seconds of training, its perplexity, and the number of tokens scored."""
    for name, lines in (("train", train), ("test", test)):
        with open(folder / name, "w", encoding="utf-8") as file:
            for line in lines:
                print(*(word if word in known.index else UNKNOWN for word in line), file=file)
    arpa = folder / "model.arpa"
    # The fallback serves only where a text is too short for a discount to be estimated.
    options = ["-o", 5, "--discount_fallback", "-S", "2G", "-T", folder]
    cost = measure.command("lmplz", *options, "--text", folder / "train", "--arpa", arpa)
    with open(folder / "test", "rb") as file:
        asked = ["query", "-v", "summary", arpa]
        summary = subprocess.run(asked, stdin=file, capture_output=True, text=True, check=True)
    found = dict(re.findall(r"(.+):\t(\S+)", summary.stdout))
    assert found["OOVs"] == "0"
    return cost.seconds, float(found["Perplexity including OOVs"]), int(found["Tokens"])


def split(path: Path) -> Lines:
    """The Penn Treebank's <unk> is a word like any other, but KenLM keeps that name for itself."""
    return [words for line in read_lines(path) if (words := line.replace("<unk>", "_unk").split())]


def main() -> None:
    parser = measure.parser(__doc__, "raw text, a paragraph to a line", ["all"])
    parser.add_argument("--test", type=Path, help="to score; both files are then cut at spaces")
    for name, kind in (("--context", int), ("--min-count", int), ("--minutes", float)):
        parser.add_argument(name, type=kind, help="as for `veclearn fit lm`")
    parser.add_argument("--ngram-counts", action="store_true", help="likewise")
    parser.add_argument("--save", type=Path, help="a file for the model")
    args = parser.parse_args()
    options = {
        name: getattr(args, name) for name in ("context", "min_count", "minutes", "ngram_counts")
    }
    options = {name: value for name, value in options.items() if value}
    with measure.workspace() as folder:
        if args.test:
            train, test = split(args.data), split(args.test)
        else:
            lines = split(write_tokens(args.data, folder / "tokens.txt"))
            cut = round(len(lines) * (1 - TESTED))
            train, test = lines[:cut], lines[cut:]
        model = vl.NGramLanguageModel(n_jobs=args.threads, random_state=0, **options)
        seconds, _ = measure.timed(model.fit, train)
        if args.save:
            model.save(args.save)
        name = f"{sum(map(len, train)):,} words, {len(model.vectors_):,} different"
        measure.heading(name, "Seconds", "Perplexity")
        scores = model.evaluate(test)
        measure.row("veclearn", f"{seconds:.0f}", f"{scores['perplexity']:.1f}")
        if args.ngram_counts:
            alone = model.set_params(ngram_counts=False).evaluate(test)["perplexity"]
            measure.row("veclearn, without its counts", "", f"{alone:.1f}")
        seconds, perplexity, tokens = kneser_ney(train, test, model.vectors_, folder)
        assert tokens == scores["tokens"]
        measure.row("KenLM, order 5", f"{seconds:.0f}", f"{perplexity:.1f}")


if __name__ == "__main__":
    main()
