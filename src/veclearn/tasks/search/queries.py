"""What a query stands for: an item, a text, a row, an image, a document, or a file of these."""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from veclearn.data import suffixes
from veclearn.data.files import well_formed
from veclearn.data.matching import NONE, SEVERAL, find_rows
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.data.text.source import Texts, as_string
from veclearn.errors import InputError, OptionError, option
from veclearn.models.protocols import ReadsQueries, can, model_of
from veclearn.paths import is_path, split_member, suffix
from veclearn.progress import Callback, remark, without_remarks
from veclearn.tasks.embed import lack_of
from veclearn.tasks.items import Items
from veclearn.tasks.search.ranking import Queries


def read_queries(
    items: Items, query: Any, reading: Reading, report: Callback
) -> tuple[Queries, pl.Series | None]:
    """Also their names, if they come as a file or a list. `reading` is for their file."""
    if (row := _row_named(items, query)) is not None:
        _refuse(reading)
        if not items.usable[row]:
            raise InputError(f"{query!r} has no usable code. Try another item.")
        if items.embedder.reads == "texts":
            remark(report, f"The query is the item {query}.")
        return Queries(items.codes[[row]], items.usable[[row]], [[row]]), None
    model, is_list = model_of(items.embedder), isinstance(query, list | tuple)
    if model.reads == "texts" and not isinstance(items.source, Texts):
        query, reading = [query], Reading()  # among a vocabulary's words
    elif model.reads == "texts":
        query, reading = _as_texts(items.source, query, reading, report)
        are_typed = reading.unit != "file"
        model = model.for_queries() if are_typed and can(model, ReadsQueries) else model
    if is_path(query) or model.reads != "texts":  # it is likely to be spelled as the input is
        reading = reading.after(items.source.settled())
    asked = Items.of(model, model.open(query, reading), without_remarks(report, "queries"))
    remark(report, *(note for note in asked.source.remarks if note not in items.source.remarks))
    texts = None
    if (
        isinstance(items.source, Texts)
        and isinstance(asked.source, Texts)
        and not asked.source.are_files
    ):
        texts = [well_formed(as_string(text)) for text in asked.source]
    elif not asked.usable.any():
        raise no_code(items, asked.source.remarks)
    files = asked.source.item_files()
    own = [items.source.rows_of(file) for file in files] if files else [[]] * len(asked)
    is_one = len(asked) == 1 and not (is_list and model.reads == "texts")
    is_one = is_one and not (texts and asked.source.files)
    names = pl.Series(texts) if texts and asked.source.items() is None else asked.names
    return Queries(asked.codes, asked.usable, own, texts), None if is_one else names


def no_code(items: Items, causes: Sequence[str] = ()) -> InputError:
    return InputError(" ".join([*causes, f"The query has {lack_of(items.embedder)}. Try another."]))


def _refuse(reading: Reading) -> None:
    if given := list(reading.given()):
        raise OptionError(f"{option(given[0])} is for a file of queries. Leave it out.")


def _as_texts(
    source: Source, query: Any, reading: Reading, report: Callback
) -> tuple[Any, Reading]:
    """The query as an input, and how to read that."""
    if not is_path(query):
        return query, reading
    ending = suffix(split_member(query)[0])
    has_ending = ending in (*suffixes.DOCUMENTS, *suffixes.TABLES)
    is_file = os.path.isfile(split_member(query)[0])
    if not (isinstance(query, os.PathLike) or (is_file and (has_ending or source.are_files))):
        if has_ending and " " not in str(query):
            if source.are_files:
                raise InputError(
                    f"{query} is neither a file nor a document of {source.name}. Check its name, "
                    "or leave off its ending to search for it as a text."
                )
            remark(report, f"There is no file {query}, so that name is searched for as a text.")
        _refuse(reading)
        return [query], Reading()
    if ending in suffixes.TABLES:
        return query, reading
    is_document = source.are_files or ending in suffixes.FORMATTED or os.path.isdir(query)
    if reading.unit is None and is_document and ending == ".txt":
        remark(report, f"The query is the document {query}; --unit line makes each line a query.")
    return query, reading.over(Reading(unit="file" if is_document else "line"))


def _may_be_a_name(items: Items, query: Any) -> bool:
    """Among texts only an exact name is, or an integer, as "404" is a fair thing to search for."""
    if isinstance(query, Integral):
        return True
    if items.embedder.reads != "texts":
        return is_path(query)
    has_names = items.source.are_files or items.names.name in items.source.detail_names()
    return has_names and isinstance(query, str) and query in items.names.cast(pl.String)


def _row_named(items: Items, query: Any) -> int | None:
    """The item that the query names, or None if it has to be embedded."""
    if not _may_be_a_name(items, query):
        return None
    row = _found(items.names, str(query))
    if os.path.exists(str(query)):  # a file of that name is nearer than an item spelled nearly so
        return row if row >= 0 and str(items.names[row]) == str(query) else None
    where = items.source.name
    if row == SEVERAL:
        raise InputError(f"{query!r} fits several items of {where}. Name one by its id.")
    if row == NONE:
        raise InputError(
            f"{query!r} is not a file or an item of {where}, whose first is {items.names[0]!r}. "
            "An item is a value of the --id column, a file name, or a row's number from 0."
        )
    return row


def _found(names: pl.Series, name: str) -> int:
    """An exact name is found without respelling all the others."""
    exact = np.flatnonzero((names.cast(pl.String) == name).fill_null(False).to_numpy())
    if len(exact) == 1 or os.path.exists(name):
        return int(exact[0]) if len(exact) == 1 else NONE
    return int(find_rows(pl.Series([name]), names)[0])
