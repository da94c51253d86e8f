"""MODEL arguments, and the options that say how to read INPUT."""

import os
from typing import Any

import click

from veclearn.cli import printing as common

reading = common.stack(
    common.encoding,
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, if a table leaves it open.",
    ),
    click.option(
        "--dates",
        type=click.Choice(["dmy", "mdy"]),
        help="Whether the day or the month comes first.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether a table's first row names its columns."
    ),
)
text_column = click.option(
    "--text-column", metavar="COLUMN", help="The column of a table that holds the texts."
)
items = common.stack(
    click.option("--id", metavar="COLUMN", help="The column that names the items."),
    text_column,
    reading,
)
READING = ("encoding", "decimal", "dates", "header")


def is_word_file(path: str) -> bool:
    """Whether MODEL is a text model or another tool's vectors, which open without scikit-learn."""
    from veclearn import store

    return not (os.path.isfile(path) and store.is_model(path)) or "words" in store.read(path).arrays


def open_model(path: str, limit: int | None = None, *, or_codes: bool = False) -> Any:
    """Word vectors, an estimator or, where they will do, the path of a file of codes."""
    from veclearn.atomic import split_member
    from veclearn.data.files import suffix

    if or_codes and suffix(split_member(path)[0]) in (
        ".npy",
        ".npz",
        ".csv",
        ".tsv",
        ".parquet",
        ".jsonl",
    ):
        return path
    if is_word_file(path):
        from veclearn.vectors.formats.detect import load_vectors

        return load_vectors(path, limit=limit)
    from veclearn.models.methods import load

    return load(path)
