"""`veclearn classify`."""

from typing import TYPE_CHECKING, Any

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading

if TYPE_CHECKING:
    from veclearn.tasks.labels.classify import Classified

LISTED = 10  # of the doubtful labels


@click.command(
    epilog=example(
        "classify tickets.index --labels labels.csv -o labelled.csv --save router.classifier",
        "classify photos.safetensors photos/ --labels examples/ -o out.csv --sort-into sorted/",
    )
)
@options.model_and_input
@click.option("--labels", required=True, help=options.LABELS_HELP)
@options.output("A table of item, label, confidence, unfamiliar and doubt.")
@click.option("--save", metavar="CLASSIFIER", help="Keep the classifier, for `veclearn predict`.")
@options.sort_into
@options.as_json
@options.reading
def classify(
    model: str,
    source: str | None,
    labels: str,
    output: str,
    overwrite: bool,
    save: str | None,
    sort_into: str | None,
    as_json: bool,
    reading: Reading,
) -> None:
    """A label for every item, from a few known ones. MODEL can be an index or a file of codes."""
    from veclearn.progress import reporting
    from veclearn.tasks.destinations import Destinations
    from veclearn.tasks.labels.classify import classify_by_reading

    to = Destinations(output, sort_into, save, overwrite)
    with reporting(True) as report:
        result = classify_by_reading(model, source, labels, reading, report, to)
    if result.labelling.accuracy is None:
        printing.tell("An accuracy needs two labels in some class.")
    printing.print_facts(_facts(result, as_json), as_json)


def _facts(result: "Classified", as_json: bool) -> dict[str, Any]:
    found, table = result.labelling, result.table
    facts: dict[str, Any] = {"items": len(table)} | found.facts()
    if not as_json and found.accuracy:
        facts["accuracy"] = "{:.2f}, probably between {:.2f} and {:.2f}".format(*found.accuracy)
        del facts["accuracy_range"]
    facts["cross_validated_accuracy"] = found.cv_accuracy()
    if missing := table["label"].null_count():
        facts["items_without_a_label"] = missing
    facts["unfamiliar_items"] = int((table["unfamiliar"] > 0.5).sum())
    facts["doubtful_labels"] = int((table["doubt"] > 0.5).sum())
    tables = {
        "classes": found.per_class(len(table)),
        "confused": found.confused(),
        "doubtful": result.doubtful(LISTED),
    }
    return facts | {name: rows.to_dicts() for name, rows in tables.items() if as_json or len(rows)}
