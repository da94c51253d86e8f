"""Using word vectors: `embed`, analogy tests, and neighbours among 2 million words."""

import os
import statistics
from collections.abc import Callable
from pathlib import Path

import measure
import numpy as np
import polars as pl
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

import veclearn as vl
from veclearn.data.files import read_lines
from veclearn.data.text.tokenizers import words_1

GENSIM = "import sys, gensim; gensim.models.KeyedVectors.load(sys.argv[1], mmap='r')."


def best(command: Callable[..., measure.Cost], *words: object) -> measure.Cost:
    return min((command(*words) for _ in range(3)), key=lambda cost: cost.seconds)


def for_gensim(words: vl.WordVectors, path: Path) -> KeyedVectors:
    theirs = KeyedVectors(words.dim)
    theirs.vectors, theirs.index_to_key = words.vectors, words.words
    theirs.key_to_index = words.index
    theirs.save(str(path))
    return theirs


def earlier_chinese(novel: Path, folder: Path) -> tuple[Path, Path]:
    """A model that cuts as those of format 1 do, and a text of 6 million words."""
    lines = list(read_lines(novel))
    fitted = vl.Word2Vec(epochs=1).fit(map(words_1, lines)).vectors_
    words = vl.WordVectors(fitted.words, fitted.vectors, counts=fitted.counts, tokenizer="words-1")
    words.save(folder / "chinese")
    (folder / "chinese.txt").write_text("\n".join(lines * 18), "utf-8")
    return folder / "chinese", folder / "chinese.txt"


def embed(lines: list[str], model: Path, novel: Path, folder: Path) -> None:
    text, short = folder / "text.txt", folder / "short.txt"
    text.write_text("\n".join(lines), "utf-8")
    table = pl.DataFrame({"text": lines})
    table.write_csv(folder / "text.csv")
    table.write_parquet(folder / "text.parquet")
    table.write_ndjson(folder / "text.jsonl")
    tokens = " ".join(lines).split()
    tens = (" ".join(tokens[i : i + 10]) for i in range(0, len(tokens), 10))
    short.write_text("\n".join(tens), "utf-8")
    vl.FastText(epochs=1).fit(lines[: len(lines) // 5]).save(folder / "fasttext")
    vl.load_vectors(model).save(folder / "words.bin", "word2vec-binary")
    vl.load_vectors(model).save(folder / "words.vec", "word2vec")
    measure.heading("`embed`", "Seconds", "Peak MB")
    for name, (words, source, suffix) in {
        "Paragraphs to .npy": (model, text, "npy"),
        "To .parquet": (model, text, "parquet"),
        "To .csv": (model, text, "csv"),
        "Lines of ten words": (model, short, "npy"),
        "A column of a CSV file": (model, folder / "text.csv", "npy"),
        "Of a Parquet file": (model, folder / "text.parquet", "npy"),
        "Of JSON Lines": (model, folder / "text.jsonl", "npy"),
        "fastText, with unseen words": (folder / "fasttext", text, "npy"),
        "word2vec's binary file": (folder / "words.bin", text, "npy"),
        "word2vec's text file": (folder / "words.vec", text, "npy"),
        "Chinese, with a model of format 1": (*earlier_chinese(novel, folder), "npy"),
    }.items():
        cost = best(measure.veclearn, "embed", words, source, "-o", folder / f"codes.{suffix}")
        measure.row(name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}")


def analogies(model: Path, folder: Path) -> None:
    questions, ours = datapath("questions-words.txt"), vl.load_vectors(model)
    theirs = for_gensim(ours, folder / "words.kv")
    measure.heading("Analogies", "Command, seconds", "In Python", "Accuracy")
    cost = best(measure.veclearn, "evaluate", model, "--analogies", questions, "--restrict=30000")
    seconds, scores = measure.timed(lambda: ours.evaluate(questions, restrict=30_000))
    measure.row("veclearn", cost.seconds, seconds, f"{scores['analogies']['accuracy']:.5f}")
    code = GENSIM + "evaluate_word_analogies(sys.argv[2], 30000)"
    cost = best(measure.python, code, folder / "words.kv", questions)
    seconds, scores = measure.timed(theirs.evaluate_word_analogies, questions, 30_000)
    measure.row("gensim", cost.seconds, seconds, f"{scores[0]:.5f}")


def neighbours(folder: Path) -> None:
    """Random vectors are the hard case, as the nearest stand out least."""
    rng = np.random.default_rng(0)
    array = rng.standard_normal((2_000_000, 300), np.float32)
    array.flags.writeable = False
    words = vl.WordVectors([f"w{i}" for i in range(len(array))], array)
    words.save(folder / "large")
    theirs = for_gensim(words, folder / "large.kv")
    os.sync()  # or writing those files takes a core from the queries
    asked = [f"w{i}" for i in rng.integers(len(array), size=21)]
    costs = [
        best(measure.veclearn, "similar", folder / "large", asked[0]),
        best(measure.python, GENSIM + "most_similar(sys.argv[2])", folder / "large.kv", asked[0]),
    ]
    tools = {"veclearn": vl.load_vectors(folder / "large").similar, "gensim": theirs.most_similar}
    measure.heading("2 million x 300", "Command, seconds", "First query", "Later queries")
    answers = []
    for (name, ask), cost in zip(tools.items(), costs, strict=True):
        (first, *later), found = zip(*(measure.timed(ask, word) for word in asked), strict=True)
        measure.row(name, cost.seconds, first, statistics.median(later))
        answers.append([word for nearest in found for word, _ in nearest])
    print("\nThe answers", "are the same." if answers[0] == answers[1] else "differ.")


def main() -> None:
    parts = ["embed", "analogies", "neighbours"]
    data = "a folder with wiki.txt.xz and three-kingdoms.txt.xz"
    args = measure.parser(__doc__, data, parts).parse_args()
    with measure.workspace() as folder:
        if {"embed", "analogies"} & set(args.only):
            lines, model = list(read_lines(args.data / "wiki.txt.xz")), folder / "word2vec"
            vl.Word2Vec(epochs=5).fit(lines).save(model)
        if "embed" in args.only:
            embed(lines, model, args.data / "three-kingdoms.txt.xz", folder)
        if "analogies" in args.only:
            analogies(model, folder)
        if "neighbours" in args.only:
            neighbours(folder)


if __name__ == "__main__":
    main()
