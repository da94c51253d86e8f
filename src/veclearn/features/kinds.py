"""Choosing the preprocessing for a source, and finding it again in a model file."""

from dataclasses import dataclass
from typing import Any

from veclearn.data.arrays import Array
from veclearn.data.images.source import Images
from veclearn.data.source import Source
from veclearn.data.tables.table import Table
from veclearn.errors import InputError, OptionError, option, require_count
from veclearn.features.array import ArrayFeatures
from veclearn.features.base import Features
from veclearn.features.pixels import PixelFeatures
from veclearn.features.table import ColumnChoice, TableFeatures
from veclearn.progress import Callback

_KINDS: dict[str, type[Features]] = {
    features.kind: features for features in (ArrayFeatures, PixelFeatures, TableFeatures)
}


@dataclass(frozen=True)
class Wishes:
    """A model's options for its preprocessing."""

    columns: ColumnChoice
    scale: bool | None
    image_size: int | None
    owner: str


def fit_features(
    source: Source, wishes: Wishes, n_threads: int, report: Callback
) -> tuple[Features, int]:
    """The features, and the number of items."""
    require_count(1, 4096, image_size=wishes.image_size)
    if wishes.image_size is not None and not isinstance(source, Images):
        raise _unsuited("image_size", "images", source)
    if isinstance(source, Table):
        return TableFeatures.fit(source, wishes.columns, wishes.scale, report)
    for name, value in [*vars(wishes.columns).items(), ("id", source.reading.id)]:
        if value is not None:
            raise _unsuited(name, "tables", source)
    if isinstance(source, Array):
        return ArrayFeatures.fit(source, wishes.scale, wishes.owner), source.count()
    if not isinstance(source, Images):
        raise InputError(f"{source.name} is {source.noun}. For that, use `veclearn fit word2vec`.")
    if wishes.scale:
        raise OptionError(
            f"{option('scale')} is for columns, and pixels share one scale. Leave it out."
        )
    return PixelFeatures.fit(source, wishes.image_size, n_threads), source.count()


def _unsuited(name: str, suited: str, source: Source) -> OptionError:
    return OptionError(
        f"{option(name)} is for {suited}, and {source.name} is {source.noun}. Leave it out."
    )


def features_to_meta(features: Features) -> dict[str, Any]:
    return {"kind": features.kind, **features.to_meta()}


def features_from_meta(meta: dict[str, Any]) -> Features:
    return _KINDS[meta["kind"]].from_meta(meta)
