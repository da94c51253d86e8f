"""`veclearn demo`: every family of methods at work on data that is already on the machine."""

from __future__ import annotations

import contextlib
import io
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from veclearn.cli import options
from veclearn.cli.options import example
from veclearn.errors import DownloadError, MissingExtraError

if TYPE_CHECKING:
    from veclearn.views.report import Section, Step

# Each section's title and commands. No section needs another's files, so any can be skipped.
TOUR = {
    "Search, topics and labels for the Python standard library's docstrings": """
        fit encoder docstrings.csv --text-column text --id function -o docstrings.safetensors
        index docstrings.safetensors docstrings.csv -o docstrings.index
        similar docstrings.index "stop a job that is running" -n 3
        cluster docstrings.index -o topics.csv
        classify docstrings.index --labels labels.csv -o packages.csv --save packages.classifier
        predict packages.classifier "Round the amount to the nearest cent."
        map docstrings.index -o docstrings.html""",
    "Words, from the same library's source": """
        fit word2vec python.txt -o words.safetensors --epochs 10
        similar words.safetensors socket -n 5
        map words.safetensors -o words.png --words 1500
        fit fasttext python.txt -o subwords.safetensors --epochs 3
        similar subwords.safetensors sockett -n 5
        fit glove python.txt -o glove.safetensors --epochs 10
        similar glove.safetensors month -n 5""",
    "A table of wines, and a copy with a slip, a repeated row and gaps": """
        fit pca wines.csv -o wines.safetensors --drop cultivar,known
        map wines.safetensors wines.csv -o wines.png --color cultivar
        classify wines.safetensors wines.csv --labels known -o wines-labelled.csv
        outliers wines.safetensors retyped.csv -n 3
        duplicates wines.safetensors retyped.csv -o twice.csv
        fill wines.safetensors retyped.csv -o filled.csv""",
    "Two rings, which no straight line separates": """
        fit kernel-pca rings.csv -o rings.safetensors --drop ring --no-scale
        map rings.safetensors rings.csv -o rings.png --color ring""",
    "Handwritten digits": """
        fit autoencoder digits.npz -o digits.safetensors --dim 2
        map digits.safetensors digits.npz -o digits.png --color digit
        map digits.safetensors digits.npz -o digits.html --color digit
        evaluate digits.safetensors digits.npz -o digits-restored.png""",
    "A denoiser that never sees a clean image": """
        fit denoiser noisy -o photos.safetensors --minutes 0.35
        evaluate photos.safetensors noisy --targets clean -o photos.png""",
    "The next word": """
        fit lm python-start.txt -o next.safetensors --epochs 3 --dim 64 --hidden 256
        predict next.safetensors "if x is not" -n 3""",
}


@click.command(epilog=example("demo -o demo"))
@click.option(
    "-o", "--output", default="veclearn-demo", show_default=True, help="Folder for the results."
)
@options.overwrite
@click.pass_context
def demo(context: click.Context, output: str, overwrite: bool) -> None:
    """Run every method on data that is already here, in about two minutes.

    The encoder downloads a model of 91 MB, once. A part that lacks the network or an extra is
    skipped, and named.
    """
    from veclearn.cli.demo_data import write_data
    from veclearn.data.files import visible_files
    from veclearn.outputs import Outputs
    from veclearn.views.report import write_report

    folder, app = Path(output), context.find_root().command
    there = [file.relative_to(folder) for file in visible_files(folder)] if folder.is_dir() else []
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Outputs(overwrite=overwrite).folder(folder, there) as draft, contextlib.chdir(draft):
        write_data(Path())
        click.secho(f"$ cd {shlex.quote(output)}", bold=True)
        sections = [_run_section(app, title, script) for title, script in TOUR.items()]
        write_report("index.html", sections)
    click.echo()
    for section in sections:
        if section.skipped:
            click.echo(f'Skipped "{section.title}". {section.skipped}')
    click.echo(f"Open {folder / 'index.html'} to see the pictures and maps.")


def _run_section(app: click.Command, title: str, script: str) -> Section:
    from veclearn.views.report import Section

    click.secho(f"\n# {title}", fg="cyan")
    steps = []
    try:
        for line in script.strip().splitlines():
            steps.append(_run_step(app, line.strip()))
    except (DownloadError, MissingExtraError) as error:
        click.secho(f"Skipped. {error}", fg="yellow")
        return Section(title, steps, skipped=str(error))
    return Section(title, steps)


def _run_step(app: click.Command, line: str) -> Step:
    from veclearn.views.report import Step

    click.secho(f"\n$ veclearn {line}", bold=True)
    words = shlex.split(line)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        app.main(words, "veclearn", standalone_mode=False)
    click.echo(printed.getvalue(), nl=False)
    made = next((word for word in words if word.endswith((".png", ".html"))), None)
    return Step(f"veclearn {line}", printed.getvalue(), made)
