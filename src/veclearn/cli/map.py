"""`veclearn map`."""

import click

from veclearn.cli import options
from veclearn.cli.options import example
from veclearn.data.reading import Reading


@click.command(
    "map",
    epilog=example(
        "map penguins.safetensors penguins.csv -o map.png --color species",
        "map wiki.safetensors -o words.html",
    ),
)
@options.model_and_input
@options.output("A .png, .svg or .pdf picture, or an interactive .html page.")
@click.option(
    "--color", "--colour", metavar="COLUMN", help="A column, `folder` for images, or `outliers`."
)
@click.option(
    "--labels",
    help="Colour by the labels that `classify` predicts from these; a page goes on from them.",
)
@click.option(
    "--words",
    type=click.IntRange(3),
    metavar="N",
    help="Words on a vocabulary's map. [default: 3000; 20000 on a page]",
)
@click.option(
    "--layout",
    type=click.Choice(["components", "neighbours"]),
    help="For codes longer than 2. [default: components for PCA and kernel PCA]",
)
@click.option(
    "--show",
    multiple=True,
    metavar="A,B",
    help="Put these columns on a page, even if `fit` dropped them.",
)
@options.reading
def map_(
    model: str,
    source: str | None,
    output: str,
    overwrite: bool,
    color: str | None,
    labels: str | None,
    words: int | None,
    layout: str | None,
    show: tuple[str, ...],
    reading: Reading,
) -> None:
    """A 2-D map of INPUT, or of a text model's words. MODEL can be a file of codes."""
    from veclearn.data.suffixes import FIGURES
    from veclearn.models.loading import as_embedder
    from veclearn.outputs import Outputs
    from veclearn.progress import remark, reporting
    from veclearn.tasks.items import Items
    from veclearn.tasks.map import content

    is_page = output.lower().endswith(".html")
    if not is_page:
        options.refuse_unsuited({"show": show}, "a .html page")
    usual_words = content.PAGE_WORDS if is_page else content.PICTURE_WORDS
    embedder, opened = content.open_for_map(as_embedder(model), source, reading, words, usual_words)
    Outputs([model, labels, *opened.files], overwrite).file(output, (*FIGURES, ".html"))
    with reporting(True) as report:
        if is_page:
            from veclearn.views.map_page import draw_page

            page = draw_page(embedder, opened, color, labels, layout, show, report)
            page.save(output, overwrite=overwrite)
        else:
            from veclearn.views.figures import save_figure
            from veclearn.views.map_figure import map_figure

            items = Items.of(embedder, opened, report)
            figure = map_figure(content.map_content(items, color, labels, layout, report))
            remark(report, *save_figure(figure, output, "map"))
