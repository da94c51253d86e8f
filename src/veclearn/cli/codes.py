"""`embed`."""

import click

from veclearn.cli import common
from veclearn.cli.common import example


@click.command(epilog=example("embed wiki.safetensors messages.txt -o messages.npy"))
@click.argument("model")
@click.argument("source", metavar="INPUT")
@common.stack(common.output("A .npy, .csv or .parquet file."), common.encoding, common.limit)
def embed(model: str, source: str, output: str, encoding: str | None, limit: int | None) -> None:
    """A code for each line of text, in input order."""
    from veclearn.data.table_writer import write_codes
    from veclearn.output import check_output
    from veclearn.vectors.formats import load_vectors

    check_output(output, [model, source])
    chunks = load_vectors(model, limit=limit).embed_chunks(source, encoding)
    write_codes(output, ((None, codes) for codes in chunks))
