"""`veclearn evaluate`."""

from typing import TYPE_CHECKING, Any

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading

if TYPE_CHECKING:
    from veclearn.data.source import Source
    from veclearn.models.protocols import Decodes, Embedder


@click.command(
    epilog=example(
        "evaluate tickets.safetensors tickets.csv --labels labels.csv",
        "evaluate wiki.safetensors --analogies questions-words.txt",
        "evaluate photos.safetensors photos/ -o restorations.png",
    )
)
@options.model_and_input
@click.option("--labels", help=f"Score the codes by classifying. {options.LABELS_HELP}")
@click.option("--analogies", metavar="FILE", help="Lines of four words; `: name` starts a section.")
@click.option("--pairs", metavar="FILE", help="Lines of two words and a similarity.")
@click.option(
    "--restrict", type=int, metavar="N", help="Use the N most frequent words. [default: 300000]"
)
@click.option(
    "--method", type=click.Choice(["3cosadd", "3cosmul"], False), help="[default: 3cosadd]"
)
@click.option("--noise", help="For a denoiser: noise to add to clean INPUT. [default: the model's]")
@click.option("--targets", metavar="FOLDER", help="For a denoiser: clean versions of noisy INPUT.")
@options.output("A picture of originals beside restorations.", required=False)
@options.limit
@options.as_json
@options.reading
def evaluate(
    model: str,
    source: str | None,
    output: str | None,
    overwrite: bool,
    limit: int | None,
    as_json: bool,
    reading: Reading,
    labels: str | None,
    noise: str | None,
    targets: str | None,
    **word_tests: Any,
) -> None:
    """The scores that suit MODEL, with their coverage."""
    from veclearn.cli.opening import open_model
    from veclearn.data.suffixes import FIGURES
    from veclearn.models import protocols
    from veclearn.models.protocols import can
    from veclearn.outputs import Outputs

    embedder = open_model(model, limit)
    opened = protocols.model_of(embedder)
    has_input = source is not None or can(embedder, protocols.HoldsItems)
    if labels is not None:
        others = word_tests | {"noise": noise, "targets": targets, "output": output}
        options.refuse_unsuited(others, "other scores than those of --labels")
        _print_label_scores(embedder, embedder.open(source, reading), labels, as_json)
        return
    if not can(opened, protocols.Denoises):
        options.refuse_unsuited({"noise": noise, "targets": targets}, "a denoiser")
    predicts = has_input and can(opened, protocols.PredictsWords)
    if can(opened, protocols.HasWords) and not predicts:
        if source or output:
            raise click.UsageError(
                "Word vectors are scored with --analogies or --pairs, and take no INPUT or -o."
            )
        options.refuse_unsuited(reading.given() | {"encoding": None}, "an INPUT")
        tests = options.given(**word_tests, encoding=reading.encoding)
        scores = opened.word_vectors().evaluate(**tests)
        if as_json:
            printing.print_json(scores)
        else:
            printing.print_rows(_word_rows(scores), False)
        return
    options.refuse_unsuited(word_tests, "word vectors, without INPUT")
    if not (predicts or can(opened, protocols.Denoises) or can(opened, protocols.Decodes)):
        raise click.UsageError(f"{model} is scored by how well it classifies. Pass --labels.")
    if not has_input:
        raise click.UsageError(
            f"{model} is scored on data. Name an INPUT, if you can one that it was not fitted on."
        )
    data = embedder.open(source, reading)
    if output:
        Outputs([model, targets, *data.files], overwrite).file(output, FIGURES)
    if can(opened, protocols.PredictsWords):
        options.refuse_unsuited({"output": output}, "models that restore or clean their input")
        scores = opened.evaluate(data)
        if scores["coverage"] < 0.5:
            printing.tell(
                "The model does not know most of these words. The perplexity takes them all for "
                "one word, which flatters it, so read the open vocabulary perplexity."
            )
    elif can(opened, protocols.Decodes):
        scores = _restoration(opened, data, output)
    else:
        scores = _denoising(opened, data.original(), targets, noise, output)
    for remark in data.remarks:
        printing.tell(remark)
    printing.print_facts(scores, as_json)


def _print_label_scores(model: "Embedder", data: "Source", labels: str, as_json: bool) -> None:
    from veclearn.progress import reporting
    from veclearn.tasks.evaluate.labels import score_labels
    from veclearn.tasks.items import Items

    with reporting(True) as report:
        table = score_labels(Items.of(model, data, report), labels, report)
    printing.print_rows(table.to_dicts(), as_json)


def _restoration(model: "Decodes", data: "Source", output: str | None) -> dict[str, Any]:
    from veclearn.tasks.evaluate.restoration import score_restoration

    result = score_restoration(model, data)
    if output:
        from veclearn.views.diagnostics import restoration_figure
        from veclearn.views.figures import save_figure

        save_figure(restoration_figure(model, result), output, "restorations")
    return result.scores


def _denoising(
    model: "Embedder", data: "Source", targets: str | None, noise: str | None, output: str | None
) -> dict[str, Any]:
    from veclearn.tasks.evaluate.denoising import score_denoising

    result = score_denoising(model, data, targets, noise)
    if output:
        from veclearn.views.figures import save_figure
        from veclearn.views.strips import strips_figure

        save_figure(strips_figure(result), output, "restorations")
    if "psnr" not in result.scores:
        printing.tell(
            "PSNR and SSIM need clean images: give them with --targets, or as INPUT with --noise."
        )
    return result.scores


def _word_rows(scores: dict[str, Any]) -> list[dict[str, Any]]:
    lines = []
    if whole := scores.get("analogies"):
        parts = {"analogies": whole} | {
            f"  {k}": whole[k] for k in ("semantic", "syntactic") if k in whole
        }
        lines += [(name, part["accuracy"], part) for name, part in parts.items()]
    if pairs := scores.get("pairs"):
        lines += [
            (f"pairs, {name.title()}", pairs[name], pairs) for name in ("spearman", "pearson")
        ]
    return [
        {
            "test": name,
            "score": score,
            "coverage": "{scored:,} of {total:,} ({coverage:.0%})".format(**part),
        }
        for name, score, part in lines
    ]
