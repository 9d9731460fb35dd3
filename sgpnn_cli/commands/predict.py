"""`sgpnn predict`"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from sgpnn_cli.commands.grouped_help import GroupedCommand, option
from sgpnn_cli.commands.label_options import file_options

_FILE = click.Path(readable=False, path_type=Path)
_OUT = click.Path(dir_okay=False, path_type=Path)
_TABLE, _OFFER, _MORE = "The table", "What is on offer", "More about the rows"


@click.command(cls=GroupedCommand)
@click.argument("model_file", metavar="MODEL", type=_FILE)
@click.argument("file", type=_FILE)
@option("--out", group=_TABLE, type=_OUT, metavar="CSV", help="Default: standard output.")
@option("--long", group=_TABLE, is_flag=True, help="A line per row and label, with its chance of being best.")
@option(
    "--top",
    group=_TABLE,
    type=click.IntRange(1),
    metavar="K",
    help="Write the K labels to try first, each with its chance of being best and its expected score.",
)
@option("--confidence", group=_TABLE, is_flag=True, help="Add the tau that an sgpnn-plus model expects for each row.")
@option(
    "--labels",
    group=_OFFER,
    multiple=True,
    metavar="LIST",
    help="Only these labels. Default: those that FILE names for each row, or else all.",
)
@option("--all-labels", group=_OFFER, is_flag=True, help="Every label, whatever FILE names.")
@option(
    "--history",
    group=_MORE,
    type=_FILE,
    multiple=True,
    metavar="FILE",
    help="Known answers or results, laid out as in training. They are matched by the id, or else the key.",
)
@option(
    "--people",
    group=_MORE,
    type=_FILE,
    metavar="FILE",
    help="Write shares: each row's mean chances among these people, with their features, weights and history.",
)
@option("--weight", group=_MORE, metavar="COL", help="The weights in --people. Default: the column that training had.")
@option("--join", group=_MORE, type=_FILE, multiple=True, metavar="FILE", help="More features, as in training.")
@option("--text-model", group=_MORE, metavar="NAME", help="Where training's sentence model is now, such as a folder.")
@file_options
def predict(
    model_file: Path, file: Path, out: Path | None, labels: tuple[str, ...], written: dict[str, Any], **options: Any
) -> None:
    """Rank the rows of FILE with a saved model, and write CSV: a rank per label, then the ordering as text.

    Columns are matched by name, and others are ignored. If FILE has the true labels, the score is shown too.
    """
    from sgpnn_cli.datasets.prepared import input_files
    from sgpnn_cli.errors import InputError
    from sgpnn_cli.files import refuse_overwrite, replacing
    from sgpnn_cli.spreadsheet import to_csv
    from sgpnn_cli.tables.suffixes import NOT_CSV
    from sgpnn_cli.training.predicted_table import under_one_header
    from sgpnn_cli.training.predictions import Predictions
    from sgpnn_cli.training.request import Request, as_dialect, as_labels
    from sgpnn_cli.training.trained import load_model

    options |= options.pop("cells")
    request = Request(labels=as_labels(",".join(labels) if labels else None), dialect=as_dialect(written), **options)
    out = None if out == Path("-") else out
    if out:
        sources = filter(None, [file, request.people, *request.history])
        data_files = [path for source in sources for path in input_files(source)]
        refuse_overwrite(out, [model_file, *data_files, *request.join])
        if out.suffix.lower() in NOT_CSV:
            raise InputError(f"predict writes plain CSV, so --out cannot end in {out.suffix}. Use .csv.")
    predictions = Predictions(load_model(model_file), request)
    with ExitStack() as stack:
        output = None  # standard output
        if out:
            temporary = stack.enter_context(replacing(out))
            output = stack.enter_context(temporary.open("wb"))
        tables = stack.enter_context(closing(predictions.tables(file, out)))
        for number, table in enumerate(under_one_header(tables)):
            click.echo(to_csv(table, header=not number).encode(), output, nl=False)
    for line in [*predictions.cautions(), *predictions.coverage(), *predictions.scores()]:
        click.echo(line, err=True)
    if out:
        click.echo(f"The predictions are in {out}.", err=True)
