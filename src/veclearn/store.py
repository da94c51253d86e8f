"""The model file: safetensors arrays with versioned JSON metadata."""

import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy

from veclearn import migrations
from veclearn.atomic import replacing
from veclearn.errors import InputError, VeclearnError
from veclearn.paths import PathLike

FORMAT = 2
CHECKPOINT = "checkpoint"  # the kind of a file that holds a fit's state
INDEX, CLASSIFIER = "index", "classifier"  # the kinds that hold a model inside
CHECKED_BYTES = 2**26  # of each array; reading all of a larger one would undo mapping it
# Windows cannot replace or remove a file while it is mapped, so there files are read whole.
MAPS_FILES = os.name != "nt"
_TYPES = {
    "BOOL": np.dtype(bool),
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}


@dataclass
class Saved:
    """What a model file holds."""

    kind: str
    meta: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def holding(self, name: str, other: "Saved | None") -> "Saved":
        """With another inside it, which `inner` takes out."""
        if other is None:
            return Saved(self.kind, self.meta | {name: None}, self.arrays)
        meta = self.meta | {name: {"kind": other.kind, "meta": other.meta}}
        return Saved(self.kind, meta, self.arrays | prefixed(name, other.arrays))

    def checksum(self) -> int:
        """Of all of it."""
        meta = json.loads(json.dumps(self.meta, default=_plain))
        return _checksum(meta, {name: _storable(name, a) for name, a in self.arrays.items()}, None)


def inner(name: str, saved: Saved) -> Saved | None:
    held = saved.meta[name]
    return held and Saved(held["kind"], held["meta"], part(name, saved.arrays))


def write(path: PathLike, saved: Saved) -> None:
    arrays = {name: _storable(name, array) for name, array in saved.arrays.items()}
    meta = json.loads(
        json.dumps({"format": FORMAT, "kind": saved.kind, **saved.meta}, default=_plain)
    )
    text = json.dumps(meta | {"checksum": _checksum(meta, arrays)})
    with replacing(path) as draft:
        try:
            safetensors.numpy.save_file(arrays, draft, metadata={"veclearn": text})
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error


def _storable(name: str, values: np.ndarray) -> np.ndarray:
    array = np.asarray(values)
    dtype = array.dtype.newbyteorder("<")
    if dtype not in _TYPES.values():
        raise TypeError(f"A model file cannot hold {name}, whose type is {array.dtype}.")
    return np.asarray(array, dtype, order="C")


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's scalars, which parameter searches hand to estimators


def _checksum(
    meta: dict[str, Any], arrays: Mapping[str, np.ndarray], most: int | None = CHECKED_BYTES
) -> int:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    checksum = zlib.crc32(json.dumps([meta, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        data = arrays[name].reshape(-1).view(np.uint8)
        checksum = zlib.crc32(data[:most].data, checksum)
    return checksum


def is_model(path: PathLike) -> bool:
    """Whether this is a file that starts as a safetensors file does."""
    return _head(path, 9)[4:] == b"\0\0\0\0{"


def kind_of(path: PathLike) -> str | None:
    """The kind of one of our files, even if the rest of it is damaged, and None for any other."""
    ours = rb'"veclearn": ?"\{\\"format\\": ?\d+, ?\\"kind\\": ?\\"([\w-]+)'
    found = re.search(ours, _head(path, 200))
    return found[1].decode() if found else None


def _head(path: PathLike, size: int) -> bytes:
    if not os.path.isfile(path):  # a pipe's first bytes could not be read again
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error


def read(path: PathLike) -> Saved:
    """Open a model file of any format as one of today's.

    Its arrays are read-only, and mapped unless it is a checkpoint, which is about to be replaced.
    """
    if not os.path.exists(path):
        raise InputError(f"Cannot read {path}: no such file. Name a model file.")
    if not is_model(path):
        raise InputError(
            f"{path} is not a veclearn model. Make one with `veclearn fit`; "
            "other tools' word vectors open with load_vectors and in the word commands."
        )
    with explained(path):
        with safetensors.safe_open(path, "np") as checked:
            text = (checked.metadata() or {}).get("veclearn")
        if text is None:
            raise InputError(f"{path} is another tool's safetensors file. Name a veclearn model.")
        meta = json.loads(text)
        version, kind = meta["format"], meta["kind"]
        if version > FORMAT:
            raise InputError(
                f"{path} has model format {version}, and this veclearn reads up to {FORMAT}. "
                "Upgrade veclearn."
            )
        arrays = _arrays(path, mapped=MAPS_FILES and kind != CHECKPOINT)
        if version == 1 and kind != CHECKPOINT:
            meta, arrays = migrations.from_format_1(kind, meta, arrays)
        elif version != 1 and meta.pop("checksum") != _checksum(meta, arrays):
            raise ValueError("its checksum does not match")
    return Saved(kind, {k: v for k, v in meta.items() if k not in ("format", "kind")}, arrays)


def _arrays(path: PathLike, mapped: bool) -> dict[str, np.ndarray]:
    """The library checks the layout but copies what it loads, so the arrays are mapped here."""
    whole = np.asarray(np.memmap(path, np.uint8, "r") if mapped else np.fromfile(path, np.uint8))
    whole.flags.writeable = False
    start = 8 + int.from_bytes(whole[:8].tobytes(), "little")
    layout = json.loads(whole[8:start].tobytes())
    del layout["__metadata__"]
    arrays = {}
    for name, entry in layout.items():
        first, stop = entry["data_offsets"]
        data = whole[start + first : start + stop]
        arrays[name] = data.view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
    return arrays


@contextmanager
def explained(path: PathLike) -> Iterator[None]:
    """For code that makes sense of a file's content: if it fails, the file is damaged."""
    try:
        yield
    except VeclearnError:
        raise
    except KeyError as error:
        raise damaged(path, f"it lacks {error}") from error
    except (
        safetensors.SafetensorError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
    ) as error:
        raise damaged(path, str(error)) from error


def damaged(path: PathLike, cause: str) -> InputError:
    cause = " ".join(cause.split())[:200]
    kind = kind_of(path)
    noun, verb = (kind, "make") if kind in (INDEX, CLASSIFIER) else ("model file", "fit")
    return InputError(
        f"{path} is a truncated or damaged {noun} ({cause}). Copy or {verb} it again."
    )


def pack_strings(strings: Sequence[str]) -> np.ndarray:
    """UTF-8 strings, each ended by the byte FF, which UTF-8 never uses."""
    return np.frombuffer("\udcff".join([*strings, ""]).encode("utf-8", "surrogateescape"), np.uint8)


def unpack_strings(packed: np.ndarray) -> list[str]:
    return packed.tobytes().decode("utf-8", "surrogateescape").split("\udcff")[:-1]


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays of one part of a model, named for the file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {k.removeprefix(start): array for k, array in arrays.items() if k.startswith(start)}
