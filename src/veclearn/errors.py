"""The errors that a user can cause and put right."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real


class VeclearnError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(VeclearnError, ValueError):
    """A file or a value cannot be used."""


class AmbiguousError(InputError):
    """A file can be read in two ways, and an option must say which."""


class DownloadError(InputError):
    """A pretrained model cannot be fetched."""


class OptionError(VeclearnError, ValueError):
    """An option is out of range, or does not suit the data."""


class OutputError(VeclearnError, OSError):
    """A result cannot be written."""


class TrainingError(VeclearnError, ArithmeticError):
    """Training did not give a usable model."""


class WorkerError(VeclearnError, ConnectionError):
    """Another process of a distributed fit has gone."""


class MissingExtraError(VeclearnError, ImportError):
    """An optional dependency is not installed."""


class UnknownWordError(VeclearnError, KeyError):
    """A word has no vector."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


_FLAGS = {"n_components": "dim", "n_jobs": "threads", "random_state": "seed"}


def option(name: str) -> str:
    """An option as both Python and the command line spell it."""
    return f"{name} (--{_FLAGS.get(name, name).replace('_', '-')})"


def require_count(low: int = 1, high: int = 2**31 - 1, **values: object) -> None:
    """Refuse any value that is not a whole number in range. None stands for a default."""
    for name, value in values.items():
        if value is not None and not (isinstance(value, Integral) and low <= int(value) <= high):
            raise OptionError(
                f"{option(name)} must be a whole number from {low} to {high:,}, not {value!r}."
            )


def require_number(*, zero: bool = False, **values: object) -> None:
    """Refuse any value that is not finite and above 0, or at 0 where `zero` allows it."""
    for name, value in values.items():
        number = float(value) if isinstance(value, Real) else math.nan
        if value is not None and not (0 < number < math.inf or (zero and number == 0)):
            bound = "0 or more" if zero else "above 0"
            raise OptionError(f"{option(name)} must be a number {bound}, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{option(name)} must be one of {', '.join(choices)}, not {value!r}.")


def require_finite_loss(loss: float, learning_rate: float, ceiling: float = math.inf) -> None:
    if not abs(loss) < ceiling:
        raise TrainingError(
            f"Training diverged: the loss is {loss:.3g}, so no model was made. "
            f"Lower {option('learning_rate')} from {learning_rate:g}."
        )


def missing_extra(need: str, extra: str) -> MissingExtraError:
    return MissingExtraError(
        f"{need}. Install veclearn with its extra: `pip install 'veclearn[{extra}]'`."
    )


def listed(names: Sequence[object], most: int) -> str:
    """The first few names, for a message."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
