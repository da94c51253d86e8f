"""Formats that are only written: TensorBoard's projector and Parquet."""

import re
from pathlib import Path

import numpy as np

from veclearn.atomic import replacing
from veclearn.data.write import polars_writing
from veclearn.paths import PathLike
from veclearn.vectors.table import WordTable

PROJECTOR_FILES = ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")
# TensorBoard finds tensors only through this file, and takes its paths from the file's folder.
_PROJECTOR_CONFIG = b"""embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def write_projector(folder: Path, table: WordTable) -> None:
    np.savetxt(folder / "vectors.tsv", table.vectors, "%.9g", "\t")
    (folder / "metadata.tsv").write_bytes("".join(f"{_label(w)}\n" for w in table.words).encode())
    (folder / "projector_config.pbtxt").write_bytes(_PROJECTOR_CONFIG)


def _label(word: str) -> str:
    """The projector skips blank labels and splits at tabs, so those are written as escapes."""
    if not word.strip("\ufeff").strip():
        return ascii(word)
    return re.sub("[\t\n\r]", lambda match: ascii(match[0])[1:-1], word)


def write_parquet(path: PathLike, table: WordTable) -> None:
    import polars as pl

    counts = {} if table.counts is None else {"count": table.counts}
    frame = pl.DataFrame({"word": table.words, **counts, "vector": table.vectors})
    with replacing(path) as draft, polars_writing():
        frame.write_parquet(draft)
