"""The list of commands. Each is imported when it is named, and its task only when it runs."""

from collections import UserDict
from importlib import import_module

import click

from veclearn import __version__

NAMES = (
    *("analogy", "classify", "cluster", "convert", "demo", "denoise", "duplicates", "embed"),
    *("evaluate", "fill", "fit", "index", "info", "map", "outliers", "predict", "restore"),
    *("similar", "suggest"),
)


class _Commands(UserDict):
    """Each is the function of its name in the module of its name."""

    def __getitem__(self, name: str) -> click.Command:
        module = import_module(super().__getitem__(name))
        return getattr(module, "map_" if name == "map" else name)


@click.group(
    commands=_Commands({name: f"veclearn.cli.{name}" for name in NAMES}),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: veclearn fit word2vec notes/ -o notes.safetensors",
)
@click.version_option(__version__, prog_name="veclearn")
def app() -> None:
    """Learn embeddings from your own text, tables and images, and put them to work."""
