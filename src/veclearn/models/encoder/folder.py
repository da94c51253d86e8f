"""A pretrained model's files, as its publisher laid them out. None of them is code or a pickle."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors

from veclearn.errors import InputError, VeclearnError
from veclearn.models.encoder.architectures import IMAGE_FAMILIES, TEXT_FAMILIES, obstacle

SAFETENSORS = "model.safetensors"
WEIGHTS = (SAFETENSORS, "onnx/model.onnx", "model.onnx")  # the first that can be run is used
_SHARDS = "model.safetensors.index.json"
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


@dataclass(frozen=True)
class Folder:
    path: Path
    name: str
    revision: str | None = None

    def has(self, file: str) -> bool:
        return (self.path / file).is_file()

    def settings(self, file: str) -> Any:
        """A JSON file's content, which is empty if there is no such file."""
        if not self.has(file):
            return {}
        try:
            return json.loads((self.path / file).read_bytes())
        except ValueError as error:
            raise self.refusal(f"has a damaged {file} ({error})", "Download it again") from error

    @cached_property
    def config(self) -> dict[str, Any]:
        if not self.has("config.json"):
            raise self.refusal("has no config.json", "Name the folder that holds it")
        return dict(self.settings("config.json"))

    @property
    def reads(self) -> Literal["texts", "images"]:
        is_for_images = self.config.get("model_type") in IMAGE_FAMILIES
        return "images" if is_for_images or self.has("preprocessor_config.json") else "texts"

    def is_whole(self) -> bool:
        """Whether it has weights that can be run, and a way to prepare their input."""
        prepares = self.has("tokenizer.json") or self.has("preprocessor_config.json")
        return prepares and any(map(self.has, self._runnable()))

    def _runnable(self) -> Sequence[str]:
        return WEIGHTS[1:] if obstacle(self.config) else WEIGHTS

    def choose_weights(self, present: Sequence[str] | None = None) -> str:
        present = [f for f in (*WEIGHTS, _SHARDS) if self.has(f)] if present is None else present
        for file in self._runnable():
            if file in present:
                return file
        if cause := obstacle(self.config):
            families = ", ".join([*TEXT_FAMILIES, *IMAGE_FAMILIES])
            raise self.refusal(
                f"has {cause}, which veclearn does not run, and no ONNX file",
                f"Choose a model with one, or of the architectures {families}",
            )
        if _SHARDS in present:
            raise self.refusal("keeps its weights in several files", "Choose a smaller model")
        raise self.refusal(
            f"has no {SAFETENSORS} and no ONNX file, and pickles such as pytorch_model.bin are "
            "never opened",
            "Choose a model that has either",
        )

    def tensors(self, file: str = SAFETENSORS) -> "Tensors":
        return Tensors(self.path / file, f"{self.config.get('model_type')}.")

    def refusal(self, cause: str, remedy: str = "Choose another model") -> InputError:
        return InputError(f"{self.name if self.revision else self.path} {cause}. {remedy}.")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """For code that makes sense of the files: if it fails, they are not what they claim."""
        try:
            yield
        except (VeclearnError, MemoryError):
            raise
        except Exception as error:  # tokenizers, protobuf and ONNX Runtime raise bare exceptions
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise self.refusal(
                f"cannot be read ({' '.join(cause.split())[:200]})",
                "Download it again, or choose another model",
            ) from error


class Tensors(Mapping[str, np.ndarray]):
    """A safetensors file's arrays as float32, each read when it is asked for.

    A model that was saved with a head has the name of its family before those of its weights.
    """

    def __init__(self, path: Path, prefix: str) -> None:
        self._file = safetensors.safe_open(path, "np")
        self._names = {}
        for saved in self._file.keys():  # noqa: SIM118 (it is no dictionary)
            name = saved.removeprefix(prefix).removeprefix("roberta.")
            owner, dot, part = name.rpartition(".")
            self._names[owner + dot + _OLD_NAMES.get(part, part)] = saved

    def __getitem__(self, name: str) -> np.ndarray:
        saved = self._names[name]
        if self._file.get_slice(saved).get_dtype() == "BF16":
            import ml_dtypes  # noqa: F401 (it gives NumPy that type, and takes a third of a second)

        return np.asarray(self._file.get_tensor(saved), np.float32)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
