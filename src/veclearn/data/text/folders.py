"""The texts in a folder, and what else is there."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from veclearn.data import files, suffixes
from veclearn.errors import InputError, listed
from veclearn.paths import PathLike, item_name, suffix

NAMED = 10  # files, in a remark
_LOCK_FILE = "~$"  # starts the name of what Word keeps beside an open document
_ABOUT_THE_FOLDER = ("readme", "license", "licence", "copying")


def files_in(folder: PathLike, is_wanted: Callable[[Path], bool]) -> tuple[list[Path], list[str]]:
    """The wanted files, and a remark that accounts for the others."""
    found, others = [], []
    for file in files.visible_files(folder):
        if is_wanted(file):
            found.append(file)
        else:
            others.append(file)
    if not others:
        return found, []
    # One of each kind leads, so that a hundred pictures do not hide an old .doc file.
    examples = {suffix(file): file for file in reversed(others)}
    ordered = dict.fromkeys([*sorted(examples.values()), *others])
    names = [item_name(file.relative_to(folder)) for file in ordered]
    skipped = f"Skipped {len(others):,} file(s) of other kinds in {folder}"
    return found, [f"{skipped}: {listed(names, NAMED)}."]


def is_text(file: Path) -> bool:
    try:
        return not files.is_binary(file)
    except (InputError, OSError):
        return True  # so that reading it says what is wrong, and can skip it as broken


def has_lines(file: Path) -> bool:
    if file.name.startswith(_LOCK_FILE):
        return False
    return suffix(file) in suffixes.FORMATTED or is_text(file)


def is_document(file: Path) -> bool:
    """Text with an unknown ending is one too, as collections name files `1024` or `memo.001`."""
    ending = suffix(file)
    if file.name.startswith(_LOCK_FILE) or ending in suffixes.NOT_DOCUMENTS:
        return False
    return ending in suffixes.DOCUMENTS or is_text(file)


def folder_kind(folder: PathLike) -> Literal["documents", "images"]:
    """Whichever it has more of, not counting the files that only accompany the other kind."""
    every = files.visible_files(folder)
    images = [file for file in every if suffix(file) in suffixes.IMAGES]
    # A browser saves the pictures of page.html in page_files.
    pages = {
        file.with_name(f"{file.stem}_files") for file in every if suffix(file) in suffixes.HTML
    }
    images = [file for file in images if file.parent not in pages]
    if not images:
        return "documents"
    stems = {file.stem.lower() for file in images} | {file.name.lower() for file in images}
    stems.update(_ABOUT_THE_FOLDER)

    def accompanies(file: Path) -> bool:
        """As a caption or an annotation does, under its picture's name."""
        return file.stem.lower() in stems and suffix(file) not in suffixes.FORMATTED

    documents = sum(not accompanies(file) and is_document(file) for file in every)
    return "documents" if documents > len(images) else "images"
