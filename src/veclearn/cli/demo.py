"""`veclearn demo`: the product at work on data that is already on the machine."""

import shlex
import sysconfig
from pathlib import Path

import click

from veclearn.cli.common import example


@click.command(epilog=example("demo -o demo"))
@click.option(
    "-o", "--output", default="veclearn-demo", show_default=True, help="Folder for the results."
)
@click.pass_context
def demo(context: click.Context, output: str) -> None:
    """Learn word vectors from the Python standard library's source, and show neighbours."""
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    library, text, model = (
        Path(sysconfig.get_path("stdlib")),
        folder / "python.txt",
        folder / "words.safetensors",
    )
    sources = sorted(
        p
        for p in [*library.glob("*.py"), *library.glob("*/*.py")]
        if p.parent.name not in ("test", "site-packages")
    )
    text.write_text("\n".join(p.read_text("utf-8", "replace") for p in sources), "utf-8")

    def run(*arguments: object) -> None:
        words = list(map(str, arguments))
        click.secho(f"\n$ veclearn {shlex.join(words)}", bold=True)
        context.find_root().command.main(words, "veclearn", standalone_mode=False)

    run("fit", "word2vec", text, "-o", model)
    for word in ("socket", "thread", "month"):
        run("similar", model, word, "-n", 5)
