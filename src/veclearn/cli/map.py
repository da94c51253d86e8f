"""`map`."""

from typing import Any

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import example


@click.command(
    "map",
    epilog=example(
        "map penguins.safetensors penguins.csv -o map.png --color species",
        "map wiki.safetensors -o words.html",
    ),
)
@click.argument("model")
@click.argument("source", metavar="[INPUT]", required=False)
@common.output("A .png, .svg or .pdf picture, or an interactive .html page.")
@click.option(
    "--color", "--colour", metavar="COLUMN", help="A column, `folder` for images, or `outliers`."
)
@click.option("--labels", help="Colour by the labels that `classify` predicts from these.")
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
@click.option("--show", multiple=True, metavar="A,B", help="Put these columns on a page too.")
@opening.items
def map_(
    model: str, source: str | None, output: str, show: tuple[str, ...], **options: Any
) -> None:
    """A 2-D map of INPUT, or of a text model's words. MODEL can be a file of codes."""
    from veclearn.atomic import check_output
    from veclearn.data.write import require_suffix
    from veclearn.views import figures

    check_output(output, [model, source, options["labels"]])
    require_suffix(output, (*figures.SUFFIXES, ".html"))
    opened = opening.open_model(model, or_codes=True)
    if output.lower().endswith(".html"):
        from veclearn.views.map_page import map_page

        page = map_page(opened, source, show=",".join(show).split(","), **common.given(**options))
        page.save(output)
        remarks = page.remarks
    else:
        from veclearn.tasks.map.content import map_data
        from veclearn.views.map_figure import map_figure

        found = map_data(opened, source, **common.given(**options))
        remarks = found.remarks + figures.save_figure(map_figure(found), output)
    for remark in remarks:
        common.tell(remark)
