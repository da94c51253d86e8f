"""The images in a folder, and what else is there."""

from collections import Counter
from pathlib import Path

from veclearn.data import files, suffixes
from veclearn.data.images.pillow import heic
from veclearn.errors import listed, missing_extra


def images_in(folder: Path) -> tuple[list[Path], list[str]]:
    """The image files, and remarks that account for all the others."""
    found, drawn, need_extra = [], [], []
    others: Counter[str] = Counter()
    reads_heic = heic.is_installed()
    for file in files.visible_files(folder):
        ending = file.suffix.lower()
        if ending not in suffixes.IMAGES:
            others[ending or "without an ending"] += 1
        elif ending == ".png" and files.our_figure(file):
            drawn.append(file.name)
        elif suffixes.IMAGES[ending] == "HEIF" and not reads_heic:
            need_extra.append(file.name)
        else:
            found.append(file)
    remarks = []
    if others:
        kinds = [f"{count:,} {ending}" for ending, count in others.most_common()]
        remarks.append(
            f"Skipped {others.total():,} file(s) that are not read as images: {listed(kinds, 12)}."
        )
    if need_extra:
        need = f"Skipped {len(need_extra):,} HEIC image(s), such as {need_extra[0]}"
        remarks.append(str(missing_extra(need, "heic")))
    if drawn:
        remarks.append(f"Skipped what veclearn drew itself: {listed(drawn, 3)}.")
    return found, remarks
