"""The endings that tell a file's type."""

import re

from veclearn.paths import PathLike, suffix

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", ".tab", *PARQUET, *SPREADSHEETS, *JSON_LINES)
ARRAYS = (".npy", ".npz", ".idx")
TIFFS = (".tif", ".tiff")
IMAGES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", *TIFFS)

WRITTEN_TABLES = (".csv", ".tsv", ".parquet", ".jsonl")
WRITTEN_CODES = (".npy", *WRITTEN_TABLES)
FIGURES = (".png", ".svg", ".pdf")


def is_array_file(path: PathLike) -> bool:
    like_mnist = re.search(r"idx\d-\w+(\.gz)?$|-ubyte(\.gz)?$", str(path))
    return suffix(path) in ARRAYS or bool(like_mnist)
