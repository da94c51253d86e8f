"""Formats that are only written: TensorBoard's projector and Parquet."""

import re

import numpy as np

from veclearn.atomic import PathLike, replacing, replacing_files
from veclearn.vectors.word_vectors import WordVectors


def write_projector(folder: PathLike, vectors: WordVectors) -> None:
    """The projector skips blank labels and splits at tabs, so those are written as escapes."""
    labels = [
        ascii(word)
        if not word.strip("\ufeff").strip()
        else re.sub("[\t\n\r]", lambda m: ascii(m[0])[1:-1], word)
        for word in vectors.words
    ]
    with replacing_files(folder) as draft:
        np.savetxt(draft / "vectors.tsv", vectors.vectors, "%.9g", "\t")
        (draft / "metadata.tsv").write_bytes("\n".join([*labels, ""]).encode())


def write_parquet(path: PathLike, vectors: WordVectors) -> None:
    import polars as pl

    counts = {} if vectors.counts is None else {"count": vectors.counts}
    with replacing(path) as draft:
        pl.DataFrame({"word": vectors.words, **counts, "vector": vectors.vectors}).write_parquet(
            draft
        )
