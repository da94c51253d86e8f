"""scikit-learn's protocol, without its base classes.

Importing those takes about a second, which is several times a whole command on a small input.
"""

import copy
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import numpy as np
from more_itertools import spy

from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.errors import InputError, OptionError, require_choice
from veclearn.models.base import Model

S = TypeVar("S", bound=Source)


class LightEstimator(Model):
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.options()

    def set_params(self, **options: Any) -> Self:
        for name, value in options.items():
            if name not in self.options():
                raise OptionError(
                    f"Invalid parameter {name!r} for {type(self).__name__}, whose parameters are "
                    f"{', '.join(self.options())}."
                )
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """The model to start from is shared, since a clone of it would not be fitted."""
        options = self.options()
        other = type(self)(
            **{k: v if k == "start_from" else copy.deepcopy(v) for k, v in options.items()}
        )
        return other.set_output(transform=self._chosen_output())

    def __repr__(self) -> str:
        parameters = inspect.signature(type(self)).parameters
        shown = {name: repr(value) for name, value in sorted(self.options().items())}
        changed = [f"{k}={v}" for k, v in shown.items() if v != repr(parameters[k].default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(string=True, two_d_array=False),
        )

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` return a "pandas" or "polars" frame, or the "default" array."""
        if transform is not None:
            require_choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}
        return self

    def _chosen_output(self) -> str | None:
        return getattr(self, "_sklearn_output_config", {}).get("transform")

    def _as_output(self, codes: np.ndarray, X: Any) -> Any:
        sklearn = sys.modules.get("sklearn")
        output = self._chosen_output() or (sklearn and sklearn.get_config()["transform_output"])
        if output == "pandas":
            import pandas

            index = X.index if isinstance(X, pandas.DataFrame | pandas.Series) else None
            return pandas.DataFrame(codes, index, self.get_feature_names_out())
        if output == "polars":
            import polars

            return polars.DataFrame(codes, list(self.get_feature_names_out()), orient="row")
        return codes

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        raise NotImplementedError


def open_for_fit(X: Any, reading: Reading, door: Callable[[Any, Reading], S]) -> S:
    """A bare column of texts has no use for the options that pick one, as in a pipeline."""
    from veclearn.data.text.source import TextList

    if isinstance(X, list | tuple) and X and all(map(_names_a_file, X)):
        raise InputError(
            f"Strings in a list are texts, but these name files. Write [Path({X[0]!r}), ...]."
        )
    if isinstance(X, Iterator):
        first, X = spy(X)
    else:
        first = X[:1] if isinstance(X, list) else []
    is_column = np.ndim(X) == 1 if hasattr(X, "ndim") else isinstance(X, list | Iterator | TextList)
    if is_column and not any(isinstance(x, os.PathLike) for x in first):
        return door(X, Reading(reading.encoding))
    return door(X, reading)


def _names_a_file(text: object) -> bool:
    return isinstance(text, str) and os.path.isfile(text)
