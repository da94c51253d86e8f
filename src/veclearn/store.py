"""The model file: safetensors arrays with versioned JSON metadata."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy

from veclearn.atomic import PathLike, replacing
from veclearn.errors import InputError

FORMAT = 1
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "U8": "u1"}


@dataclass
class Saved:
    """What a model file holds."""

    kind: str
    meta: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def write(path: PathLike, saved: Saved) -> None:
    text = json.dumps({"format": FORMAT, "kind": saved.kind, **saved.meta}, default=_plain)
    arrays = {name: np.asarray(array, order="C") for name, array in saved.arrays.items()}
    with replacing(path) as draft:
        try:
            safetensors.numpy.save_file(arrays, draft, metadata={"veclearn": text})
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's scalars, which parameter searches hand to estimators


def is_model(path: PathLike) -> bool:
    """Whether the file starts as a safetensors file does."""
    try:
        with open(path, "rb") as file:
            head = file.read(9)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a model file.") from error
    return head[4:] == b"\0\0\0\0{"


def read(path: PathLike) -> Saved:
    """Open a model file. Its arrays are read-only memory maps."""
    if not is_model(path):
        raise InputError(
            f"{path} is not a veclearn model. Make one with `veclearn fit`; "
            "other tools' word vectors open with load_vectors and in the word commands."
        )
    try:
        with safetensors.safe_open(path, "np") as checked:
            text = (checked.metadata() or {}).get("veclearn")
        meta = json.loads(text or "{}")
    except (safetensors.SafetensorError, ValueError) as error:
        raise InputError(
            f"{path} is a truncated or damaged model file ({error}). Copy or train it again."
        ) from error
    if "format" not in meta:
        raise InputError(f"{path} is another tool's safetensors file. Name a veclearn model.")
    if (version := meta.pop("format")) > FORMAT:
        raise InputError(
            f"{path} has model format {version}, and this veclearn reads up to {FORMAT}. "
            "Upgrade veclearn."
        )
    # The library checks the layout but copies what it loads, so the arrays are mapped here.
    whole = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(whole[:8].tobytes(), "little")
    layout = json.loads(whole[8:start].tobytes())
    del layout["__metadata__"]
    arrays = {
        name: whole[start:][slice(*at["data_offsets"])]
        .view(_TYPES[at["dtype"]])
        .reshape(at["shape"])
        for name, at in layout.items()
    }
    return Saved(meta.pop("kind"), meta, arrays)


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
