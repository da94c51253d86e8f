"""Outputs that appear whole or not at all, and never replace an input."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from veclearn.errors import OutputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse now a file that could not be written once the work is done."""
    target = Path(path).resolve()
    if target.exists():
        if not target.is_file():
            raise OutputError(f"{path} is a folder or a device. Name a file to write.")
        named = (split_member(p)[0] for p in inputs if p)
        for source in (Path(p).resolve() for p in named if os.path.exists(p)):
            # A model inside an input folder is an earlier output: no reader takes it for data.
            inside = source in target.parents and target.suffix != ".safetensors"
            if inside or target.samefile(source):
                raise OutputError(f"{path} is one of the inputs. Choose another output name.")
    with _explained(path), tempfile.TemporaryFile(dir=target.parent):
        pass


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block succeeds."""
    check_output(path)
    target = Path(path).resolve()
    with scratch_beside(target) as folder, _explained(path):
        draft = folder / Path(path).name
        draft.touch()
        mode = (target if target.exists() else draft).stat().st_mode
        yield draft
        with open(draft, "rb+") as file:
            os.fsync(file.fileno())
        draft.chmod(mode)
        os.replace(draft, target)


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `target`. Those left by killed runs are removed."""
    prefix = f".{target.name[:100]}.part-"
    for stale in target.parent.glob(glob.escape(prefix) + "*"):
        import psutil

        owner = stale.name.removeprefix(prefix).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(stale, ignore_errors=True)
    with _explained(target):
        scratch = tempfile.TemporaryDirectory(prefix=f"{prefix}{os.getpid()}-", dir=target.parent)
    with scratch as folder:
        yield Path(folder)


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        cause = error.strerror or str(error)
        raise OutputError(
            f"Cannot write {path}: {cause}. Check that its folder exists, is writable and has room."
        ) from error


def split_member(path: PathLike) -> tuple[PathLike, str | None]:
    """`data.npz:x_test` and `book.xlsx:Sheet2` name a part of a file."""
    file, _, member = str(path).rpartition(":")
    return (file, member) if not os.path.exists(path) and os.path.isfile(file) else (path, None)


@contextmanager
def replacing_files(folder: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """A temporary folder, whose files move into `folder` if the block succeeds."""
    target = Path(folder).resolve()
    if target.exists() and not target.is_dir():
        raise OutputError(f"{folder} is a file, and the result is several. Name a folder.")
    with scratch_beside(target) as scratch, _explained(folder):
        yield scratch
        drafts = [path for path in scratch.rglob("*") if path.is_file()]
        finals = [target / draft.relative_to(scratch) for draft in drafts]
        taken = {os.path.realpath(path) for path in inputs if path}
        if clash := next((f for f in finals if os.path.realpath(f) in taken or f.is_dir()), None):
            raise OutputError(f"{clash} is an input or a folder. Choose another output folder.")
        for draft, final in zip(drafts, finals, strict=True):
            final.parent.mkdir(parents=True, exist_ok=True)
            os.replace(draft, final)
