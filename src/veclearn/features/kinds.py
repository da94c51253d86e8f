"""Choosing the preprocessing for a source, and finding it again in a model file.

Each kind's module is imported when it is needed: tables do without Pillow, and arrays without
Polars too.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from veclearn.data.arrays import Array
from veclearn.data.source import Source
from veclearn.errors import InputError, OptionError, option, require_count
from veclearn.features.base import ColumnChoice, Features
from veclearn.progress import Callback

# Each kind's module and class.
_KINDS = {
    "array": ("array", "ArrayFeatures"),
    "images": ("pixels", "PixelFeatures"),
    "table": ("table", "TableFeatures"),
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
    if wishes.image_size is not None and not source.has_pictures:
        raise _unsuited("image_size", "images", source)
    if source.has_columns:
        return _class_of("table").fit(source, wishes.columns, wishes.scale, report)
    for name, value in [*vars(wishes.columns).items(), ("id", source.reading.id)]:
        if value is not None:
            raise _unsuited(name, "tables", source)
    if isinstance(source, Array):
        return _class_of("array").fit(source, wishes.scale, wishes.owner), source.count()
    from veclearn.data.images.source import Images

    if not isinstance(source, Images):
        raise InputError(f"{source.name} is {source.noun}. For that, use `veclearn fit word2vec`.")
    if wishes.scale:
        raise OptionError(
            f"{option('scale')} is for columns, and pixels share one scale. Leave it out."
        )
    return _class_of("images").fit(source, wishes.image_size, n_threads), source.count()


def _class_of(kind: str) -> Any:
    module, name = _KINDS[kind]
    return getattr(import_module(f"veclearn.features.{module}"), name)


def _unsuited(name: str, suited: str, source: Source) -> OptionError:
    return OptionError(
        f"{option(name)} is for {suited}, and {source.name} is {source.noun}. Leave it out."
    )


def features_to_meta(features: Features) -> dict[str, Any]:
    return {"kind": features.kind, **features.to_meta()}


def features_from_meta(meta: dict[str, Any]) -> Features:
    return _class_of(meta["kind"]).from_meta(meta)
