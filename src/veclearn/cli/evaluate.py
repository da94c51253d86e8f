"""`evaluate`."""

from typing import Any

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.predict import language_model
from veclearn.cli.printing import example


@click.command(
    epilog=example(
        "evaluate wiki.safetensors --analogies questions-words.txt",
        "evaluate photos.safetensors photos/ -o restorations.png",
    )
)
@click.argument("model")
@click.argument("source", metavar="[INPUT]", required=False)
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
@common.output("A picture of originals beside restorations.", required=False)
@common.stack(opening.text_column, opening.reading, common.limit, common.as_json)
def evaluate(
    model: str,
    source: str | None,
    output: str | None,
    limit: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """The scores that suit MODEL, with their coverage."""
    from veclearn.atomic import check_output

    if output:
        check_output(output, [model, source, options["targets"]])
    options = common.given(**options)
    if source and not output and (language := language_model(model)):
        _allow(options, model, "text_column", "encoding")
        language.text_column = options.get("text_column")
        language.encoding = options.get("encoding")
        scores = language.evaluate(source)
    elif opening.is_word_file(model):
        _allow(options, model, "analogies", "pairs", "restrict", "method", "encoding")
        if source or output:
            raise click.UsageError(
                "Word vectors are scored with --analogies or --pairs, and take no INPUT or -o."
            )
        scores = opening.open_model(model, limit).evaluate(**options)
        if not as_json:
            common.print_rows(_word_rows(scores), False)
            return
    elif source is None:
        raise click.UsageError(
            f"{model} is scored on data. Name an INPUT, if you can one that it was not fitted on."
        )
    elif (opened := opening.open_model(model)).kind == "denoiser":
        _allow(options, model, "noise", "targets")
        scores = _denoising(opened, source, output, options)
    else:
        _allow(options, model, *opening.READING)
        scores = _restoration(opened, source, output, options)
    common.print_facts(scores, as_json)


def _allow(options: dict[str, Any], model: str, *names: str) -> None:
    if odd := [name for name in options if name not in names]:
        raise click.UsageError(
            f"--{odd[0].replace('_', '-')} does not suit {model}, which takes "
            f"--{', --'.join(names)}."
        )


def _restoration(
    model: Any, source: str, output: str | None, reading: dict[str, Any]
) -> dict[str, Any]:
    from veclearn.tasks.evaluate import assess

    result = assess(model, model.open(source, **reading))
    if output:
        from veclearn.views.diagnostics import restoration_figure
        from veclearn.views.figures import save_figure

        save_figure(restoration_figure(model, result), output)
    return result.scores


def _denoising(
    model: Any, source: str, output: str | None, options: dict[str, Any]
) -> dict[str, Any]:
    from veclearn.tasks.denoise import assess

    result = assess(model, source, **options)
    if output:
        from veclearn.views.figures import save_figure
        from veclearn.views.strips import strips_figure

        save_figure(strips_figure(result), output)
    if "psnr" not in result.scores:
        common.tell(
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
