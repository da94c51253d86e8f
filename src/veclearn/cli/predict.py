"""`veclearn predict`."""

import os

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading


@click.command(
    epilog=example(
        "predict router.classifier new-tickets.csv -o routed.csv",
        'predict notes-lm.safetensors "the meeting was"',
        'predict notes-lm.safetensors "the meeting" --sample 20 --seed 1',
    )
)
@click.argument("model", metavar="CLASSIFIER|MODEL")
@click.argument("source", metavar="INPUT|TEXT")
@options.output("A table of item, label, confidence and unfamiliar.", required=False)
@options.sort_into
@click.option(
    "--sample",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Write a random continuation of N words.",
)
@click.option("--temperature", type=float, help="Lower gives safer samples. [default: 1.0]")
@click.option("--seed", type=int, help="Makes a sample repeat.")
@click.option("-n", "n", type=click.IntRange(1), help="How many words to list. [default: 10]")
@options.as_json
@options.reading
def predict(
    model: str,
    source: str,
    output: str | None,
    overwrite: bool,
    sort_into: str | None,
    sample: int | None,
    temperature: float | None,
    seed: int | None,
    n: int | None,
    as_json: bool,
    reading: Reading,
) -> None:
    """A saved classifier's labels for INPUT, or the words likely to follow TEXT."""
    from veclearn import store
    from veclearn.models.loading import as_embedder
    from veclearn.models.protocols import PredictsWords, require

    is_for_labels = output or sort_into or os.path.exists(source)
    kind = store.kind_of(model)
    if kind is None and store.kind_of(source) == store.CLASSIFIER:
        raise click.UsageError(f"The classifier comes first: veclearn predict {source} {model}.")
    if kind == store.CLASSIFIER or (kind not in (None, "lm") and is_for_labels):
        for_words = {"sample": sample, "temperature": temperature, "seed": seed, "n": n}
        options.refuse_unsuited(for_words, "a language model")
        _label(model, source, output, overwrite, sort_into, as_json, reading)
        return
    opened = require(as_embedder(model), PredictsWords, "predict")
    for_labels = reading.given() | {"output": output, "sort_into": sort_into}
    options.refuse_unsuited(for_labels, "a classifier")
    if sample is None:
        options.refuse_unsuited({"temperature": temperature, "seed": seed}, "--sample")
        printing.print_rows([word._asdict() for word in opened.predict(source, n or 10)], as_json)
        return
    options.refuse_unsuited({"n": n}, "the list of likely words, without --sample")
    asked = (source, sample, 1.0 if temperature is None else temperature, seed)
    if as_json:
        printing.print_json(opened.sample(*asked))
        return
    rest, *new_lines = opened.sample_lines(*asked)
    for words in [[source, *rest], *new_lines]:
        click.echo(" ".join(words).strip())


def _label(
    path: str,
    given: str,
    output: str | None,
    overwrite: bool,
    sort_into: str | None,
    as_json: bool,
    reading: Reading,
) -> None:
    from veclearn.progress import reporting
    from veclearn.tasks.destinations import Destinations
    from veclearn.tasks.labels.predict import open_classifier, predict_by_reading

    classifier = open_classifier(path)
    is_text = _is_typed_text(given) and classifier.model and classifier.model.reads == "texts"
    if is_text and (output or " " not in given):
        printing.tell(f"There is no file {given}, so that is taken as one text.")
    to = Destinations(output or None, sort_into, overwrite=overwrite)
    with reporting(True) as report:
        table = predict_by_reading(classifier, [given] if is_text else given, reading, report, to)
    if not (output or sort_into):
        printing.print_rows(table.to_dicts(), as_json)
        return
    counts = table["label"].drop_nulls().value_counts(name="items")
    facts = {
        "items": len(table),
        "mean_confidence": table.drop_nulls("label")["confidence"].mean(),
        "unfamiliar_items": int((table["unfamiliar"] > 0.5).sum()),
        "classes": counts.sort("items", "label", descending=[True, False]).to_dicts(),
    }
    printing.print_facts(facts, as_json)


def _is_typed_text(given: str) -> bool:
    """Rather than a path, even a mistyped one."""
    from veclearn.data import suffixes
    from veclearn.paths import split_member, suffix

    is_named = suffix(given) in (*suffixes.TABLES, *suffixes.DOCUMENTS) or given == "-"
    is_named = is_named or ("/" in given and " " not in given)
    return not is_named and not os.path.exists(split_member(given)[0])
