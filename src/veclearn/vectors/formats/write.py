"""Choosing a writer for word vectors."""

import re

from veclearn import store
from veclearn.atomic import replacing
from veclearn.errors import InputError, require_choice
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.vectors.formats import binary, exports, fasttext, text
from veclearn.vectors.table import WordTable

FORMATS = ("veclearn", "word2vec", "word2vec-binary", "glove", "fasttext", "projector", "parquet")


def write_vectors(table: WordTable, path: PathLike, format: str, outputs: Outputs) -> None:
    """A name that ends in .gz, .bz2 or .xz is compressed."""
    require_choice("format", format, FORMATS)
    if format == "veclearn":
        outputs.model(path)
        store.write(path, table.to_saved())
    elif format == "projector":
        with outputs.folder(path, exports.PROJECTOR_FILES) as draft:
            exports.write_projector(draft, table)
    elif format == "parquet":
        outputs.file(path)
        exports.write_parquet(path, table)
    else:
        outputs.file(path)
        _require_plain_words(table, format)
        _write_rows(table, path, format)


def _require_plain_words(table: WordTable, format: str) -> None:
    for word in table.words:
        if not word:
            raise InputError(
                f"One word is empty, which other tools cannot read in {format} files. "
                "Remove it, or write the veclearn or parquet format."
            )
        if re.search("[ \t\n\r\v\f\0]", word):
            raise InputError(
                f"The word {word!r} holds a space, which other tools cannot read in {format} "
                "files. Write `_` in its place with --spaces _ (in Python, `replace_spaces`)."
            )


def _write_rows(table: WordTable, path: PathLike, format: str) -> None:
    from xopen import xopen

    with replacing(path) as draft, xopen(draft, "wb", threads=0) as file:
        if format == "fasttext":
            fasttext.write(file, table)
            return
        if format != "glove":
            file.write(b"%d %d\n" % table.vectors.shape)
        writer = binary if format == "word2vec-binary" else text
        writer.write_rows(file, table.words, table.vectors)
