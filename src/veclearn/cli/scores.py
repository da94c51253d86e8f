"""`evaluate`."""

from typing import Any

import click

from veclearn.cli import common
from veclearn.cli.common import example


@click.command(epilog=example("evaluate wiki.safetensors --analogies questions-words.txt"))
@click.argument("model")
@click.option("--analogies", metavar="FILE", help="Lines of four words; `: name` starts a section.")
@click.option("--pairs", metavar="FILE", help="Lines of two words and a similarity.")
@click.option(
    "--restrict", type=int, metavar="N", help="Use the N most frequent words. [default: 300000]"
)
@click.option(
    "--method", type=click.Choice(["3cosadd", "3cosmul"], False), help="[default: 3cosadd]"
)
@common.stack(common.encoding, common.limit, common.as_json)
def evaluate(model: str, limit: int | None, as_json: bool, **options: Any) -> None:
    """The scores that suit MODEL, with their coverage."""
    from veclearn.vectors.formats import load_vectors

    scores = load_vectors(model, limit=limit).evaluate(**common.given(**options))
    if as_json:
        common.print_json(scores)
    else:
        common.print_rows(_word_rows(scores), False)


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
