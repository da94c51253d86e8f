"""Arrays from .npy, .npz and IDX files."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from veclearn.data import files
from veclearn.errors import InputError, VeclearnError
from veclearn.machine import memory_limit
from veclearn.paths import PathLike, suffix

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_USUAL_NAMES = ("x_train", "x", "data", "images", "train_images")


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except VeclearnError:
        raise
    except (ValueError, OSError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a whole array of numbers ({error}). Save it again with numpy.save."
        ) from error


def read_array(path: PathLike, key: str | None = None) -> tuple[Any, dict[str, np.ndarray]]:
    """The array, and any others in the file that have one value for each of its rows."""
    with _explained(path):
        if suffix(path) == ".npz":
            return _read_npz(path, key)
        if str(path).lower().endswith(".npy"):
            return np.lib.format.open_memmap(path, "r"), {}
        with files.open_bytes(path) as stream:
            if suffix(path) != ".npy":
                return _read_idx(stream, path), {}
            shape, _, dtype = _npy_header(stream)
        _require_room(shape, dtype, path)
        with files.open_bytes(path) as stream:
            return np.lib.format.read_array(stream), {}


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def _read_idx(stream: IO[bytes], path: PathLike) -> np.ndarray:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES:
        raise ValueError("it has no IDX header")
    shape = tuple(np.frombuffer(stream.read(4 * magic[3]), ">u4").tolist())
    dtype = np.dtype(_IDX_TYPES[magic[2]])
    _require_room(shape, dtype, path)
    size = math.prod(shape)
    return np.frombuffer(stream.read(size * dtype.itemsize), dtype, size).reshape(shape)


def _require_room(shape: tuple[int, ...], dtype: np.dtype, path: PathLike) -> None:
    if (size := math.prod(shape) * dtype.itemsize) > memory_limit() / 2:
        raise InputError(
            f"{path} declares an array of shape {shape}, {size / 1e9:,.1f} GB, past the limit of "
            "half this machine's memory. "
            "If that is right, save it as a plain .npy file, which is read from disk."
        )


def _read_npz(path: PathLike, key: str | None) -> tuple[Any, dict[str, np.ndarray]]:
    with zipfile.ZipFile(path) as archive:
        headers = {
            name.removesuffix(".npy"): _npy_header(archive.open(name))
            for name in archive.namelist()
        }

        def member(name: str) -> np.ndarray:
            shape, _, dtype = headers[name]
            _require_room(shape, dtype, path)
            return np.lib.format.read_array(archive.open(f"{name}.npy"))

        if {"format", "shape", "data"} <= set(headers):
            from scipy import sparse

            for shape, _, dtype in headers.values():
                _require_room(shape, dtype, path)
            _require_room((int(member("shape").max()),), np.dtype(float), path)
            return sparse.load_npz(path), {}
        tables = [name for name, (shape, _, _) in headers.items() if len(shape) > 1]
        tables = [name for name in tables if headers[name][0][1:] != (1,)] or tables
        usual = [name for wanted in _USUAL_NAMES for name in tables if name.lower() == wanted]
        key = key or next(iter(tables if len(tables) == 1 else usual), None)
        if key is None or key not in headers:
            raise InputError(
                f"{path} holds the arrays {', '.join(headers)}. "
                f"Name one, as in {path}:{next(iter(tables), 'NAME')}."
            )
        array = member(key)
        beside = [
            n
            for n, (shape, _, dtype) in headers.items()
            if n != key
            and shape in (array.shape[:1], (*array.shape[:1], 1))
            and not dtype.hasobject
        ]
        return array, {name: member(name).ravel() for name in beside}
