"""`sgpnn predict`"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from sgpnn_cli.commands.label_options import file_options

_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".sav", ".dta", ".tsv", ".gz", ".bz2", ".xz", ".zip")
_FILE = click.Path(readable=False, path_type=Path)


@click.command()
@click.argument("model_file", metavar="MODEL", type=_FILE)
@click.argument("file", type=_FILE)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), metavar="CSV", help="Default: standard output.")
@click.option("--confidence", is_flag=True, help="Add the tau that an sgpnn-plus model expects for each row.")
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="K",
    help="Write the K labels to try first, each with its chance of being best and its expected score.",
)
@click.option("--join", type=_FILE, multiple=True, metavar="FILE", help="More features for the rows, as in training.")
@file_options
def predict(
    model_file: Path,
    file: Path,
    out: Path | None,
    confidence: bool,
    top: int | None,
    join: tuple[Path, ...],
    written: dict[str, Any],
) -> None:
    """Rank the rows of FILE with a saved model, and write CSV: a rank per label, then the ordering as text.

    Columns are matched by name, and others are ignored. If FILE has the true labels, the score is shown too.
    """
    from sgpnn_cli.datasets.prepared import input_files
    from sgpnn_cli.errors import InputError
    from sgpnn_cli.files import refuse_overwrite, replacing
    from sgpnn_cli.spreadsheet import to_csv
    from sgpnn_cli.training.predicted_table import written_number
    from sgpnn_cli.training.predictions import Predictions
    from sgpnn_cli.training.trained import load_model

    out = None if out == Path("-") else out
    if out:
        refuse_overwrite(out, [model_file, *input_files(file), *join])
        if out.suffix.lower() in _NOT_CSV:
            raise InputError(f"predict writes plain CSV, so --out cannot end in {out.suffix}. Use .csv.")
    predictions = Predictions(load_model(model_file), confidence, top)
    with ExitStack() as stack:
        output = stack.enter_context(stack.enter_context(replacing(out)).open("wb")) if out else None
        for number, table in enumerate(stack.enter_context(closing(predictions.tables(file, written, join)))):
            click.echo(to_csv(table, header=not number, float_format=written_number).encode(), output, nl=False)
    for line in [*predictions.cautions(), *predictions.scores(), *([f"The predictions are in {out}."] if out else [])]:
        click.echo(line, err=True)
