"""Files that appear whole or not at all. Whether one may be replaced is for `outputs` to say."""

import errno
import glob
import os
import secrets
import shutil
import stat
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from veclearn.errors import OutputError
from veclearn.paths import PathLike

_IN_USE = (5, 32, 1224)  # Windows: access denied, a sharing violation, a mapped file
_TICK = 100  # nanoseconds: the finest time that every usual file system keeps
_STAMPS = 10**6  # ticks, which is a tenth of a second


def resolved(path: PathLike) -> Path:
    """Where writing to a path leads, through any links."""
    with explained(path):
        target = Path(os.path.realpath(path))
        if target.is_symlink():
            raise OSError(errno.ELOOP, "it is a link that leads round in a circle")
    return target


def require_writable(path: PathLike) -> None:
    """Refuse now a file that could not be written once the work is done."""
    target = resolved(path)
    if target.exists() and not target.is_file():
        raise OutputError(f"{path} is a folder or a device. Name a file to write.")
    with explained(path), tempfile.TemporaryFile(dir=target.parent):
        pass


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block succeeds."""
    require_writable(path)
    target = resolved(path)
    with _scratch(target.parent, target.name, path) as folder:
        draft = folder / Path(path).name
        draft.touch()
        mode = (target if target.exists() else draft).stat().st_mode
        draft.chmod(mode | stat.S_IRUSR | stat.S_IWUSR)  # a private file's draft is private too
        yield draft
        with open(draft, "rb+") as file:
            os.fsync(file.fileno())
        draft.chmod(mode)
        _publish(draft, target)


@contextmanager
def replacing_files(folder: PathLike) -> Iterator[Path]:
    """A temporary folder, whose files move into `folder` if the block succeeds."""
    target = resolved(folder)
    # A folder that exists may be a mount point, and nothing can be renamed into one from outside.
    home = target if target.exists() else target.parent
    with _scratch(home, target.name, folder) as scratch:
        yield scratch
        for draft in [path for path in scratch.rglob("*") if path.is_file()]:
            final = target / draft.relative_to(scratch)
            final.parent.mkdir(parents=True, exist_ok=True)
            if final.is_file():
                shutil.copymode(final, draft)  # a private file stays private
            _publish(draft, final)


def _publish(draft: Path, target: Path) -> None:
    written = draft.stat()
    period = written.st_mtime_ns // (_TICK * _STAMPS) - 1  # so that it is not in the future
    os.utime(draft, ns=(written.st_atime_ns, _stamp(period, written.st_size)))
    try:
        os.replace(draft, target)
    except PermissionError as error:
        if getattr(error, "winerror", None) not in _IN_USE:
            raise
        raise OutputError(
            f"Cannot replace {target}: it is open in a program, or read-only. "
            "Close it there, or choose another output name."
        ) from error


def _stamp(period: int, size: int) -> int:
    check = 1 + zlib.crc32(f"veclearn {period} {size}".encode()) % (_STAMPS - 1)
    return (period * _STAMPS + check) * _TICK


def is_as_we_wrote_it(path: PathLike) -> bool:
    """Whether a file is an output of ours that nothing has changed since.

    The last digits of an output's modification time are a checksum of the others and of its size.
    Any edit sets a new time. So the proof suits every format, and needs no hidden file beside it.
    """
    found = os.stat(path)
    return found.st_mtime_ns == _stamp(found.st_mtime_ns // (_TICK * _STAMPS), found.st_size)


@contextmanager
def _scratch(home: Path, name: str, shown: PathLike) -> Iterator[Path]:
    """A hidden folder in `home`. Those left by killed runs are removed."""
    prefix = f".{name[:100]}.part-"
    for stale in home.glob(glob.escape(prefix) + "*"):
        import psutil

        owner = stale.name.removeprefix(prefix).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(stale, ignore_errors=True)
    # Not tempfile's private folder: on Windows a file that is moved out of one stays private.
    folder = home / f"{prefix}{os.getpid()}-{secrets.token_hex(4)}"
    with explained(shown):
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        cause = error.strerror or str(error)
        raise OutputError(
            f"Cannot write {path}: {cause}. Check that its folder exists, is writable and has room."
        ) from error
