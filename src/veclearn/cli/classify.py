"""`veclearn classify`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading


@click.command(
    epilog=example("classify photos.safetensors photos/ --labels labels.csv -o labelled.csv")
)
@options.model_and_input
@click.option("--labels", required=True, help=options.LABELS_HELP)
@options.output("A table of item, label and confidence.")
@options.as_json
@options.reading
def classify(
    model: str,
    source: str | None,
    labels: str,
    output: str,
    overwrite: bool,
    as_json: bool,
    reading: Reading,
) -> None:
    """A label for every item, from a few known ones. MODEL can be a file of codes."""
    from veclearn.cli.table_job import TableJob
    from veclearn.progress import reporting
    from veclearn.tasks.labels.classify import label_items

    job = TableJob(model, source, labels, output, overwrite)
    with reporting(True) as report:
        result = label_items(job.items(reading, report), labels, report, cv=5)
    job.write(result.table)
    found = result.table["label"]
    counts = found.drop_nulls().value_counts(name="items")
    facts: dict[str, object] = {"items": len(found), "known_labels": result.known}
    if found.null_count():
        facts["items_without_a_label"] = found.null_count()
    facts["cross_validated_accuracy"] = result.accuracy
    facts["classes"] = counts.sort("items", "label", descending=[True, False]).to_dicts()
    if result.accuracy is None:
        printing.tell("An accuracy needs two labels in some class.")
    printing.print_facts(facts, as_json)
