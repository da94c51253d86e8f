"""Copies of the items' files, in a folder for each label or group. Nothing is moved or replaced."""

import itertools
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from veclearn import atomic
from veclearn.data.source import Source
from veclearn.data.stored.files import file_digest
from veclearn.errors import OptionError, OutputError, option
from veclearn.paths import PathLike, is_path
from veclearn.progress import Callback, Progress, remark

UNLABELLED = "unlabelled"
_LONGEST_NAME = 60  # characters, which stay within 255 bytes
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # names that Windows reserves


def require_sortable(source: Source, folder: PathLike | None, labels: object = None) -> None:
    """Refuse before the work is done."""
    if folder is None:
        return
    if not source.are_files:
        raise OptionError(
            f"{option('sort_into')} copies files, and the items of {source.name} are none. "
            "Give a folder of images, or of documents with --unit file."
        )
    target = atomic.resolved(folder)
    if target.exists() and not target.is_dir():
        raise OutputError(f"{folder} is a file. Name a folder to sort into.")
    for path in filter(os.path.isdir, source.paths):
        if target.is_relative_to(os.path.realpath(path)):
            raise OutputError(
                f"{folder} is inside the input, where the copies would become items. "
                "Name a folder outside it."
            )
    if (
        is_path(labels)
        and os.path.isdir(labels)
        and target.is_relative_to(os.path.realpath(labels))
    ):
        raise OutputError(
            f"{folder} holds the labels, and guesses would be mixed in with them. "
            "Name another folder."
        )
    atomic.require_writable(target / "probe" if target.exists() else target)


def copy_into_folders(
    source: Source, labels: Iterable[object], folder: PathLike | None, report: Callback
) -> None:
    """A file that is there already is left, and another of the same name gets a number."""
    if folder is None:
        return
    labels = [UNLABELLED if label is None else str(label) for label in labels]
    subfolders = _folder_names(labels)
    jobs = list(dict.fromkeys(zip(map(Path, source.item_files() or []), labels, strict=True)))
    before = {path for path in Path(folder).glob("*/*") if path.is_file()}
    placed, copier = set(), _Copier()
    with atomic.explained(folder):
        for done, (file, label) in enumerate(jobs):
            report(Progress("copying", done, len(jobs), "files"))
            placed.add(copier.copy(file, Path(folder, subfolders[label])))
    kept = f" ({len(placed & before):,} were there already)" if placed & before else ""
    remark(
        report, f"Copied {len(jobs):,} files into {len(subfolders):,} folders of {folder}{kept}."
    )
    ours = Counter((file.name, file.stat().st_size) for file, _ in jobs)
    if stale := sum(ours[path.name, path.stat().st_size] > 0 for path in before - placed):
        remark(
            report,
            f"{stale:,} of them are also in another of its folders, from before. "
            "Nothing is removed, so sort into a new folder to have each once.",
        )


def _folder_names(labels: list[str]) -> dict[str, str]:
    """Names that every file system takes, and tells apart."""
    names: dict[str, str] = {}
    taken = set()
    for label in sorted(set(labels)):
        safe = _UNSAFE.sub("_", label)[:_LONGEST_NAME].strip(". ") or "_"
        safe = f"_{safe}" if _DEVICE.fullmatch(safe) else safe
        options = itertools.chain([safe], (f"{safe}-{n}" for n in itertools.count(2)))
        names[label] = next(name for name in options if name.casefold() not in taken)
        taken.add(names[label].casefold())
    return names


class _Copier:
    def __init__(self) -> None:
        # For each name, the files that have it or a numbered form of it, by their digests.
        self._taken: dict[Path, dict[int, Path]] = defaultdict(dict)
        self._numbers: Counter[Path] = Counter()

    def copy(self, file: Path, folder: Path) -> Path:
        """Where the file's copy is."""
        folder.mkdir(parents=True, exist_ok=True)
        wanted = folder / file.name
        while os.path.lexists(target := _numbered(wanted, self._numbers[wanted] + 1)):
            self._numbers[wanted] += 1
            if target.is_file():
                self._taken[wanted][file_digest(target)] = target
        if (taken := self._taken[wanted]) and (same := taken.get(file_digest(file))):
            return same
        draft = folder / f".{os.getpid()}.part"  # so that a kill leaves no half of a photo
        try:
            shutil.copy2(file, draft)
            draft.rename(target)
        finally:
            draft.unlink(missing_ok=True)
        return target


def _numbered(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_stem(f"{path.stem}-{number}")
