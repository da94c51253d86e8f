"""`embed` and `restore`."""

import os
from collections.abc import Iterator
from typing import Any

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import example


@click.command(
    epilog=example(
        "embed wiki.safetensors messages.txt -o messages.npy",
        "embed sales.safetensors new.csv -o codes.csv",
    )
)
@click.argument("model")
@click.argument("source", metavar="INPUT")
@click.option(
    "--weighting",
    type=click.Choice(["frequency", "mean"]),
    default="frequency",
    show_default=True,
    help="Of a text's words.",
)
@common.stack(common.output("A .npy, .csv or .parquet file."), opening.items, common.limit)
def embed(
    model: str,
    source: str,
    output: str,
    limit: int | None,
    id: str | None,
    text_column: str | None,
    weighting: str,
    **reading: Any,
) -> None:
    """A code for each row, image or line of text, in input order."""
    from veclearn.atomic import check_output
    from veclearn.data.files import suffix
    from veclearn.data.text.columns import text_table
    from veclearn.data.text.source import line_names
    from veclearn.data.write import CODE_SUFFIXES, require_suffix, write_codes
    from veclearn.errors import OptionError
    from veclearn.vectors.pooling import pooled_chunks

    check_output(output, [model, source])
    require_suffix(output, CODE_SUFFIXES)
    opened = opening.open_model(model, limit)
    if opening.is_word_file(model):
        table = text_table(source, text_column, **reading)
        texts = pooled_chunks(
            opened, table.texts(text_column) if table else source, weighting, reading["encoding"]
        )
        chunks: Iterator[tuple[Any, Any]] = ((None, codes) for codes in texts)
    elif text_column:
        raise OptionError(
            f"--text-column needs a text model, and {model} is {opened.kind}. "
            "Fit word2vec on the column."
        )
    else:
        table = opened.open(source, **reading)
        chunks = ((chunk.items, chunk.values) for chunk in opened.code_chunks(table))
    if id and not table:
        raise OptionError(f"--id names a column, and {source} is plain text. Leave it out.")
    names = table.column(id) if id else None
    named = suffix(output) != ".npy"  # an array has no place for items
    if named and not table and (lines := line_names(source, reading["encoding"])):
        import polars as pl

        names = pl.Series(lines)
    write_codes(output, chunks, names)


@click.command(
    epilog=example(
        "restore sales.safetensors codes.csv -o sales-restored.csv",
        "restore photos.safetensors codes.csv -o restored/",
    )
)
@click.argument("model")
@click.argument("codes")
@common.output("A table, a .npy file, or a folder for images.")
def restore(model: str, codes: str, output: str) -> None:
    """Codes back to a table, an array or images, in the original units."""
    from veclearn.atomic import check_output
    from veclearn.tasks import restore as restoring

    if not os.path.isdir(output):
        check_output(output, [model, codes])
    restoring.restore(opening.open_model(model), codes, output)
