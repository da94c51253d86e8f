"""Arrays and texts as a page holds them. `page/packing.js` is the reverse."""

import base64
import zlib
from typing import Any

import numpy as np
import polars as pl

PLAIN_BYTES = 2**18  # of a column's text that is left readable, so that its owner can check a page


def _zipped(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 4)).decode()


def packed_array(array: np.ndarray, dtype: str) -> dict[str, str]:
    """All the first bytes, then all the second, since those are alike and compress."""
    values = np.ascontiguousarray(array, np.dtype(dtype).newbyteorder("<")).reshape(-1, 1)
    return {"type": dtype, "bytes": _zipped(values.view(np.uint8).T.tobytes())}


def packed_texts(texts: pl.Series) -> dict[str, Any]:
    joined = texts.fill_null("").str.replace_all("\0", " ", literal=True).str.join("\0")[0] + "\0"
    return {"plain": joined} if len(joined) <= PLAIN_BYTES else {"bytes": _zipped(joined.encode())}
