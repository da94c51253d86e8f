"""The list of commands. Each imports what it needs only when it runs, so that help is instant."""

import click

from veclearn import __version__
from veclearn.cli import classify as labels
from veclearn.cli import convert as files
from veclearn.cli import demo, denoise, fit, predict
from veclearn.cli import embed as codes
from veclearn.cli import evaluate as scores
from veclearn.cli import map as maps
from veclearn.cli import outliers as odd
from veclearn.cli import similar as search


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: veclearn fit word2vec notes/ -o notes.safetensors",
)
@click.version_option(__version__, prog_name="veclearn")
def app() -> None:
    """Learn embeddings from your own text, tables and images, and put them to work."""


for _command in (
    fit.fit,
    codes.embed,
    codes.restore,
    search.similar,
    search.analogy,
    predict.predict,
    denoise.denoise,
    odd.outliers,
    labels.classify,
    labels.suggest,
    labels.cluster,
    maps.map_,
    scores.evaluate,
    files.convert,
    files.info,
    demo.demo,
):
    app.add_command(_command)
