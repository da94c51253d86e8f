"""Tables in JSON: one object on each line, an array of them, or what pandas writes."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
from more_itertools import chunked, side_effect, take

from veclearn.data import files
from veclearn.data.files import well_formed
from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.flat_records import flat_records
from veclearn.data.tables.header import unique_names
from veclearn.data.tables.origin import Origin
from veclearn.errors import InputError
from veclearn.machine import ahead
from veclearn.paths import PathLike

Record = dict[str, Any]
_AT_ONCE = 2**15
_DEEPEST = 4  # objects inside objects become columns; below this they stay text


def read_json(path: PathLike, origin: Origin) -> Iterator[Cells]:
    rest = files.read_text(path, origin.reading, origin.note_encoding)
    seen: list[str] = []
    first = take(2, _filled(files.lines_of(side_effect(seen.append, rest))))
    text = itertools.chain(seen, rest)
    if len(first) == 2 and isinstance(_parsed(first[0][1]), dict):
        origin.unit = "line"
        batches = zip(_batches(text), itertools.count(1, _AT_ONCE))
        yield from ahead(cells for batch in batches for cells in _from_lines(*batch, path, origin))
        return
    records = _document(_filled(files.lines_of(text)), path, origin)
    origin.unit = "record"
    for batch in chunked(enumerate(records, 1), _AT_ONCE):
        yield _cells(batch, origin)


def _filled(lines: Iterable[str], start: int = 1) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return ((number, line) for number, line in enumerate(lines, start) if line.strip())


def _batches(text: Iterable[str]) -> Iterator[list[bytes]]:
    """`_AT_ONCE` lines at a time, in parts of whole lines."""
    parts: list[bytes] = []
    count = 0  # of the lines in them
    for piece in files.whole_lines(text, files.BLOCK):
        data, start = piece.encode("utf-8", "surrogatepass"), 0
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
        for end in ends[_AT_ONCE - count - 1 :: _AT_ONCE].tolist():
            yield [*parts, data[start:end]]
            parts, start = [], end
        if start < len(data):
            parts.append(data[start:])
        count = (count + len(ends)) % _AT_ONCE
    if parts:
        yield parts


def _from_lines(parts: list[bytes], start: int, path: PathLike, origin: Origin) -> Iterator[Cells]:
    first = _parsed(parts[0][: parts[0].index(b"\n")].decode("utf-8", "surrogatepass"))
    if isinstance(first, dict) and (flat := flat_records(parts, first)):
        texts, typed = flat
        texts.columns = typed.columns = unique_names(list(first))
        yield Cells(texts, np.arange(start, start + len(texts)), origin, typed)
        return
    filled = _filled(files.lines_of(p.decode("utf-8", "surrogatepass") for p in parts), start)
    if batch := [(number, _record(line, path, number)) for number, line in filled]:
        yield _cells(batch, origin)


def _cells(batch: list[tuple[int, Record]], origin: Origin) -> Cells:
    places, records = zip(*batch, strict=True)
    columns = list(_columns(list(records)))
    names = unique_names([well_formed(name) for name, _ in columns])
    texts = {name: series_of(cells) for name, (_, cells) in zip(names, columns, strict=True)}
    typed = {
        name: pl.Series([type(cell) in (int, float) for cell in cells], dtype=pl.Boolean)
        for name, (_, cells) in zip(names, columns, strict=True)
    }
    return Cells(pl.DataFrame(texts), np.array(places), origin, pl.DataFrame(typed))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _record(line: str, path: PathLike, number: int) -> Record:
    if not isinstance(record := _parsed(line), dict):
        raise InputError(
            f"{path}, line {number}: not a whole JSON object, as the first line is. "
            "Correct or remove the line."
        )
    return record


def _document(lines: Iterable[tuple[int, str]], path: PathLike, origin: Origin) -> list[Record]:
    numbered = list(lines)
    if not numbered:
        raise InputError(f"{path} is empty. Give a file with a table in it.")
    try:
        document = json.loads("\n".join(line for _, line in numbered))
    except (ValueError, RecursionError) as error:
        line = numbered[getattr(error, "lineno", 1) - 1][0]
        raise InputError(
            f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', 'too large a value')}). "
            "Correct it, or export the file again."
        ) from error
    rows = _rows_in(document, origin) if isinstance(document, dict) else document
    if _all_are(rows, list) and len(set(map(len, rows))) == 1:
        origin.has_header = _all_are(rows[0], str) and not _all_are(rows[-1], str)
        names = (
            rows.pop(0) if origin.has_header else [f"column_{j + 1}" for j in range(len(rows[0]))]
        )
        return _named(names, rows)
    if _all_are(rows, str):
        return [{"text": text} for text in rows]
    if not _all_are(rows, dict):
        raise InputError(
            f"{path} is JSON, but no table. Give an array with an object for each row."
        )
    return list(rows)


def _named(names: list[str], rows: list[list[Any]]) -> list[Record]:
    keys = unique_names(names)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _all_are(entries: Any, kind: type) -> bool:
    return isinstance(entries, list) and bool(entries) and all(isinstance(e, kind) for e in entries)


def _rows_in(document: Record, origin: Origin) -> Any:
    """An object that wraps its rows, or holds columns, or rows by name, or is itself one row."""
    parts, keys = list(document.values()), list(document)
    names, data = document.get("columns"), document.get("data")
    if (
        isinstance(names, list)
        and _all_are(data, list)
        and {len(row) for row in document["data"]} == {len(names)}
    ):
        return _named(list(map(str, names)), document["data"])
    if tables := [key for key in keys if _all_are(document[key], dict)]:
        longest = max(tables, key=lambda key: len(document[key]))
        if len(keys) > 1:
            origin.remark(f"read the rows under {longest!r}, and nothing else.")
        return document[longest]
    if _all_are(parts, list) and len(set(map(len, parts))) == 1:
        return [dict(zip(keys, row, strict=True)) for row in zip(*parts, strict=True)]
    if not _all_are(parts, dict):
        return [document]
    inner = list(dict.fromkeys(key for part in parts for key in part))
    if all(map(str.isdecimal, keys)) != all(map(str.isdecimal, inner)):
        by_column = all(map(str.isdecimal, inner))
    else:
        by_column = len(inner) > len(keys)
    if by_column:
        return [{"index": i} | {key: document[key].get(i) for key in keys} for i in inner]
    return [{"index": key} | part for key, part in document.items()]


def _columns(
    records: list[Record], prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, list[Any]]]:
    for key in dict.fromkeys(key for record in records for key in record):
        cells = [record.get(key) for record in records]
        if (
            depth < _DEEPEST
            and set(map(type, cells)) - {type(None)} == {dict}
            and _share_keys(cells)
        ):
            yield from _columns([cell or {} for cell in cells], f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, cells


def _share_keys(objects: list[Any]) -> bool:
    """Not such as counts by word, which would give a column for each."""
    keys = {key for one in objects for key in one or ()}
    return 0 < len(keys) <= 10 + 3 * max(len(one or ()) for one in objects)


def series_of(cells: list[Any]) -> pl.Series:
    """Lists of numbers or of texts as they are, and all else as text."""
    if set(map(type, cells)) - {type(None)} == {list}:
        inner = {type(entry) for cell in cells for entry in cell or ()}
        if inner == {str}:
            tokens = [cell and list(map(well_formed, cell)) for cell in cells]
            return pl.Series(tokens, dtype=pl.List(pl.String))
        if float in inner and inner <= {int, float}:
            return pl.Series(cells, dtype=pl.List(pl.Float64), strict=False)
    texts = list(map(values.json_text, cells))
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:
        return pl.Series([text and well_formed(text) for text in texts], dtype=pl.String)
