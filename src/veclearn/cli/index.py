"""`veclearn index`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading


@click.command(
    epilog=example("index tickets.safetensors tickets.csv -o tickets.index", "index tickets.index")
)
@options.model_and_input
@options.output("The index. [default: MODEL, if that is one]", required=False)
@options.as_json
@options.reading
def index(
    model: str,
    source: str | None,
    output: str | None,
    overwrite: bool,
    as_json: bool,
    reading: Reading,
) -> None:
    """Embed INPUT once, into a file that stands in for MODEL INPUT in every command.

    Run again, it embeds only what is new or changed, and forgets what is gone. Given an index
    alone, it reads the same input as it is now.
    """
    from veclearn import store
    from veclearn.errors import InputError
    from veclearn.models.indexed import IndexedModel
    from veclearn.models.loading import as_embedder
    from veclearn.outputs import Outputs
    from veclearn.progress import reporting
    from veclearn.tasks.embed import team_for
    from veclearn.tasks.search.index import Index, help_to_index, reopened
    from veclearn.team import is_one_of_several

    embedder = as_embedder(model)
    earlier: IndexedModel | None = None
    if isinstance(embedder, IndexedModel):
        opened, output = reopened(embedder, source, reading), output or model
        earlier = embedder
        embedder = earlier.model
    elif output is None:
        raise click.MissingParameter(param_hint="'-o' / '--output'", param_type="option")
    else:
        opened = embedder.open(source, reading)
    team = team_for(is_one_of_several())
    with team.failing_together():
        if team.rank == 0:
            read = [None if earlier else model, *opened.files]
            Outputs(read, overwrite).of_kind(output, store.INDEX)
    if team.rank > 0:
        help_to_index(embedder, opened, team)
        return
    if earlier is None and store.kind_of(output) == store.INDEX:
        try:
            earlier = IndexedModel.from_saved(store.read(output), output)
        except InputError:
            printing.tell(f"{output} cannot be read, so every item is embedded.")
    with reporting(True) as report:
        made = Index.of(embedder, opened, earlier, report, team)
    made.save(output, overwrite=overwrite)
    if (made.changes_.forgotten or 0) > len(made):
        printing.tell("An index holds only its latest INPUT. To add items, add them to that input.")
    printing.print_facts(options.given(**made.changes_._asdict()), as_json)
