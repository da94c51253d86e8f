"""Which pretrained model a fit starts from, and whether it is run in 8 bits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from veclearn.data.images.source import Images
from veclearn.errors import InputError
from veclearn.machine import thread_count
from veclearn.models.encoder.folder import Folder
from veclearn.models.encoder.hub import find_folder
from veclearn.models.encoder.images import ImageNetwork
from veclearn.models.encoder.network import Machine
from veclearn.models.encoder.texts import TextNetwork
from veclearn.neighbours import unit
from veclearn.paths import PathLike
from veclearn.progress import Callback, remark
from veclearn.team import ALONE, Team

N = TypeVar("N", TextNetwork, ImageNetwork)

# All are under the Apache 2.0 licence.
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
IMAGES = "facebook/dinov2-base@f9e44c814b77203eaa57a6bdbbd535f21ede1415"

FOREIGN_SHARE = 0.03  # of the texts; with more, they need the multilingual model
LEAST_AGREEMENT = 0.985  # the cosine between an item's codes in 8 bits and in 32
_SURELY_FOREIGN = 0.01  # a text's chance of being English. Jargon and names seldom fall below it.
_JUDGED_TEXTS, _JUDGED_CHARACTERS = 1000, 1000
_ENOUGH_BYTES = 30
_PROBED_TEXTS, _PROBED_IMAGES = 32, 4


def for_texts(
    texts: Sequence[str], start_from: PathLike | None, report: Callback, team: Team
) -> tuple[Folder, TextNetwork]:
    if start_from is not None:
        folder = _folder(start_from, "texts", report)
        probes = [_middle(text) for text in texts[:: 1 + len(texts) // _PROBED_TEXTS]]
        with folder.explained():
            return folder, _in_8_bits_if_exact(TextNetwork.from_folder(folder), probes, report)
    share = foreign_share(texts, team)
    is_english = share <= FOREIGN_SHARE
    reason = "The texts are English" if is_english else f"{share:.0%} of the texts are not English"
    folder = _folder(ENGLISH if is_english else MULTILINGUAL, "texts", report, reason)
    with folder.explained():
        network = _in_8_bits(TextNetwork.from_folder(folder))
    return folder, replace(network, knows_only_english=is_english)


def for_images(
    images: Images, start_from: PathLike | None, report: Callback
) -> tuple[Folder, ImageNetwork]:
    folder = _folder(IMAGES if start_from is None else start_from, "images", report)
    with folder.explained():
        network = ImageNetwork.from_folder(folder)
        if start_from is None:
            return folder, _in_8_bits(network)
        probes = network.inputs(images, range(min(_PROBED_IMAGES, images.count())), 1)
        return folder, _in_8_bits_if_exact(network, list(probes), report)


def _folder(start_from: PathLike, reads: str, report: Callback, reason: str = "") -> Folder:
    folder = find_folder(start_from, report)
    if folder.reads != reads:
        raise InputError(
            f"{folder.name} reads {folder.reads}, and the input is {reads}. Leave out --from."
        )
    remark(
        report,
        f"{reason}; starting from {folder.name}." if reason else f"Starting from {folder.name}.",
    )
    return folder


def _in_8_bits(network: N) -> N:
    return replace(network, network=network.network.quantised())


def _in_8_bits_if_exact(network: N, probes: Sequence[Any], report: Callback) -> N:
    """Some models have a few huge activations, beside which the others round to nothing."""
    rounded, cpu = _in_8_bits(network), Machine("cpu", thread_count(None))
    exact, rough = (unit(each.outputs(probes, cpu)) for each in (network, rounded))
    if not np.isfinite(exact).all():
        raise ValueError("its codes are not numbers")
    cosines = np.einsum("ij,ij->i", exact, rough)[exact.any(axis=1)]
    if cosines.min(initial=1) >= LEAST_AGREEMENT:
        return rounded
    remark(report, "This model is not exact enough in 8 bits, so it runs in 32, at half the speed.")
    return network


def foreign_share(texts: Sequence[str], team: Team = ALONE) -> float:
    """The share of the texts that are surely not English."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    sample = (_middle(text) for text in texts[:: 1 + len(texts) // _JUDGED_TEXTS])
    judged = _joined_if_short(text for text in sample if any(map(str.isalpha, text)))
    own = judged[team.rank :: team.size]
    foreign = sum(dict(identifier.rank(text))["en"] < _SURELY_FOREIGN for text in own)
    return sum(team.gather(foreign)) / max(1, len(judged))


def _joined_if_short(texts: Iterable[str]) -> list[str]:
    """A word or two could be of many languages."""
    long, short = [], ""
    for text in texts:
        if len(text.encode("utf-8", "replace")) >= _ENOUGH_BYTES:
            long.append(text)
        elif len(short := f"{short} {text}") >= 3 * _ENOUGH_BYTES:
            long.append(short)
            short = ""
    is_worth_judging = len(short) >= _ENOUGH_BYTES or not short.isascii()
    return [*long, short] if is_worth_judging else long


def _middle(text: str) -> str:
    """A document's start is often a letterhead or a licence."""
    start = max(0, (len(text) - _JUDGED_CHARACTERS) // 2)
    return text[start : start + _JUDGED_CHARACTERS]
