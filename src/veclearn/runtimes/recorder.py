"""Writing an ONNX graph one operation at a time."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from veclearn.runtimes import messages
from veclearn.runtimes.session import open_session


class Recorder:
    """Values are known by their names. Anything else that a node takes becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        self._tables: dict[str, np.ndarray] = {}  # given at each run, as a constant is copied

    def _node(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value_{len(self._nodes)}"
        self._nodes.append(messages.node(kind, names, output, domain, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(messages.tensor(name, np.asarray(value)))
        return name

    def add(self, first: str, second: str) -> str:
        return self._node("Add", first, second)

    def compile(
        self, forward: Callable[[Self, str], str], takes: type, n_threads: int = 1
    ) -> Callable[[np.ndarray], np.ndarray]:
        """`forward` as a function of an array of the type that it `takes`."""
        output = forward(self, "input")
        types = {"input": np.dtype(takes)} | {name: t.dtype for name, t in self._tables.items()}
        model = messages.model(self._nodes, self._constants, types, {output: np.float32})
        session, tables = open_session(model, n_threads=n_threads), self._tables
        return lambda batch: session.run(None, {"input": batch, **tables})[0]
