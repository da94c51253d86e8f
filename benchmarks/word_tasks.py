"""The tokens and the test sets of the word benchmarks."""

import re
from pathlib import Path

from gensim.test.utils import datapath

import veclearn as vl
from veclearn.data.files import read_lines


def write_tokens(raw: Path, out: Path, limit: float = float("inf")) -> Path:
    """The same tokens for every tool: the first `limit` of them, to a whole line."""
    with open(out, "w", encoding="utf-8") as file:
        for line in read_lines(raw):
            tokens = re.findall(r"[^\W_]+", line.lower())
            print(*tokens, file=file)
            if (limit := limit - len(tokens)) <= 0:
                break
    return out


def scores(path: Path) -> dict[str, float]:
    vectors = vl.load_vectors(path)
    analogies = vectors.evaluate(datapath("questions-words.txt"), restrict=30_000)["analogies"]
    return {
        "analogy": analogies["accuracy"],
        "semantic": analogies["semantic"]["accuracy"],
        "syntactic": analogies["syntactic"]["accuracy"],
        "wordsim": vectors.evaluate(pairs=datapath("wordsim353.tsv"))["pairs"]["spearman"],
    }
