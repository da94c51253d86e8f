"""`veclearn demo`: every family of methods at work on data that is already on the machine."""

import contextlib
import io
import shlex
from importlib.util import find_spec
from pathlib import Path

import click

from veclearn.cli import options
from veclearn.cli.options import example

# Commands, in sections; those that name a network need PyTorch.
TOUR = {
    "Words, from the Python standard library's source": """
        fit word2vec python.txt -o words.safetensors --epochs 10
        similar words.safetensors socket -n 5
        map words.safetensors -o words.png --words 1500
        map words.safetensors -o words.html --words 5000
        fit fasttext python.txt -o subwords.safetensors --epochs 3
        similar subwords.safetensors sockett -n 5
        fit glove python.txt -o glove.safetensors --epochs 10
        similar glove.safetensors month -n 5""",
    "A table of wines": """
        fit pca wines.csv -o wines.safetensors --drop cultivar,known
        map wines.safetensors wines.csv -o wines.png --color cultivar
        outliers wines.safetensors wines.csv -n 3
        classify wines.safetensors wines.csv --labels known -o wines-labelled.csv""",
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
        predict next.safetensors "for i in" -n 3""",
}
NETWORKS = ("fit autoencoder", "fit denoiser", "fit lm")


@click.command(epilog=example("demo -o demo"))
@click.option(
    "-o", "--output", default="veclearn-demo", show_default=True, help="Folder for the results."
)
@options.overwrite
@click.pass_context
def demo(context: click.Context, output: str, overwrite: bool) -> None:
    """Run every method on data that is already here, in about two minutes."""
    from veclearn.cli.demo_data import write_data
    from veclearn.data.files import visible_files
    from veclearn.outputs import Outputs
    from veclearn.views.report import write_report

    folder = Path(output)
    there = [file.relative_to(folder) for file in visible_files(folder)] if folder.is_dir() else []
    folder.parent.mkdir(parents=True, exist_ok=True)
    sections = {}
    with Outputs(overwrite=overwrite).folder(folder, there) as draft, contextlib.chdir(draft):
        write_data(Path())
        click.secho(f"$ cd {shlex.quote(output)}", bold=True)
        for title, script in TOUR.items():
            click.secho(f"\n# {title}", fg="cyan")
            if any(name in script for name in NETWORKS) and find_spec("torch") is None:
                click.echo("Skipped: it needs PyTorch (pip install 'veclearn[torch]').")
                continue
            sections[title] = [_run(context, line.strip()) for line in script.strip().splitlines()]
        write_report("index.html", sections)
    click.echo(f"\nOpen {folder / 'index.html'} to see the pictures.")


def _run(context: click.Context, line: str) -> tuple[str, str, str | None]:
    """The command, what it printed, and the picture or page that it made."""
    click.secho(f"\n$ veclearn {line}", bold=True)
    words = shlex.split(line)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        context.find_root().command.main(words, "veclearn", standalone_mode=False)
    click.echo(printed.getvalue(), nl=False)
    return (
        f"veclearn {line}",
        printed.getvalue(),
        next((w for w in words if w.endswith((".png", ".html"))), None),
    )
