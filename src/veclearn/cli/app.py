"""The list of commands. Each imports what it needs only when it runs, so that help is instant."""

import click

from veclearn import __version__
from veclearn.cli.analogy import analogy
from veclearn.cli.classify import classify
from veclearn.cli.cluster import cluster
from veclearn.cli.convert import convert
from veclearn.cli.demo import demo
from veclearn.cli.denoise import denoise
from veclearn.cli.duplicates import duplicates
from veclearn.cli.embed import embed
from veclearn.cli.evaluate import evaluate
from veclearn.cli.fill import fill
from veclearn.cli.fit import fit
from veclearn.cli.index import index
from veclearn.cli.info import info
from veclearn.cli.map import map_
from veclearn.cli.outliers import outliers
from veclearn.cli.predict import predict
from veclearn.cli.restore import restore
from veclearn.cli.similar import similar
from veclearn.cli.suggest import suggest


@click.group(
    commands=[
        analogy,
        classify,
        cluster,
        convert,
        demo,
        denoise,
        duplicates,
        embed,
        evaluate,
        fill,
        fit,
        index,
        info,
        map_,
        outliers,
        predict,
        restore,
        similar,
        suggest,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: veclearn fit word2vec notes/ -o notes.safetensors",
)
@click.version_option(__version__, prog_name="veclearn")
def app() -> None:
    """Learn embeddings from your own text, tables and images, and put them to work."""
