"""Results written a chunk at a time, in the format that the file's name asks for."""

import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from veclearn.atomic import replacing
from veclearn.data.suffixes import WRITTEN_TABLES
from veclearn.errors import OutputError
from veclearn.machine import Threads, thread_count
from veclearn.paths import PathLike, suffix

if TYPE_CHECKING:
    import polars as pl

# Text that a spreadsheet would run gets an apostrophe in front. So does such text that already
# has some, which lets the reader remove exactly one.
FORMULA = r"'*[\s]*[=+\-@]|'*[\t\r]"
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_MOST_THREADS = 4  # that write a table; each holds a frame and its text


def require_suffix(path: PathLike, allowed: Collection[str]) -> None:
    if Path(path).suffix.lower() not in allowed:
        raise OutputError(
            f"Cannot write a file of the type that {path} names. End it in {', '.join(allowed)}."
        )


def write_array(path: PathLike, chunks: Iterable[np.ndarray]) -> None:
    with replacing(path) as draft, open(draft, "wb") as file:
        rows = 0
        for chunk in chunks:
            header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(chunk))
            if not file.tell():
                np.lib.format.write_array_header_1_0(file, header)
            file.write(chunk.tobytes())
            rows += len(chunk)
        file.seek(0)  # NumPy pads the header so that the row count can grow in place
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, *chunk.shape[1:])})


@contextmanager
def polars_writing() -> Iterator[None]:
    """Polars reports a full disk as an error of its own."""
    import polars as pl

    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error).partition("\n")[0]) from error


def write_table(path: PathLike, frames: Iterable["pl.DataFrame"]) -> None:
    import polars as pl

    require_suffix(path, WRITTEN_TABLES)
    kind = suffix(path)
    with replacing(path) as draft, polars_writing():
        if kind == ".parquet":
            parts = []
            for number, frame in enumerate(frames):
                parts.append(draft.with_name(f"{number}.arrow"))
                frame.write_ipc(parts[-1])
            pl.scan_ipc(parts, glob=False).sink_parquet(draft)
            return
        # Polars spells a frame's numbers on one core, so each thread takes a frame.
        with open(draft, "wb") as file, Threads(min(thread_count(None), _MOST_THREADS)) as threads:
            file.writelines(threads.map(lambda pair: _as_text(*pair, kind), enumerate(frames)))


def _as_text(number: int, frame: "pl.DataFrame", kind: str) -> memoryview:
    text = io.BytesIO()
    if kind == ".jsonl":
        frame.write_ndjson(text)
    else:
        separator = "\t" if kind == ".tsv" else ","
        _inert(frame).write_csv(text, include_header=not number, separator=separator)
    return text.getbuffer()


def _inert(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Its cells as a CSV file can hold them. Any lists are of numbers."""
    import polars as pl

    def quoted(text: pl.Expr) -> pl.Expr:
        risky = text.str.contains(f"^(?:{FORMULA})") & ~text.str.contains(PLAIN_NUMBER)
        return pl.when(risky).then("'" + text).otherwise(text)

    lists = [c.cast(pl.List(pl.String)).list.join(", ") for c in frame if c.dtype == pl.List]
    frame = frame.with_columns(*(("[" + text + "]").alias(text.name) for text in lists))
    frame = frame.cast({c.name: pl.String for c in frame if c.dtype in (pl.Categorical, pl.Enum)})
    names = pl.select(quoted(pl.lit(pl.Series(frame.columns)))).to_series()
    columns = [quoted(pl.lit(c)) if c.dtype == pl.String else pl.lit(c) for c in frame]
    return pl.select(column.alias(name) for column, name in zip(columns, names, strict=True))
