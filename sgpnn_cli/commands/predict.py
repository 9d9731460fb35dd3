"""`sgpnn predict`"""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from sgpnn_cli.commands.label_options import file_options

if TYPE_CHECKING:
    from sgpnn_cli.datasets.reading.new_rows import NewFile
    from sgpnn_cli.experiment.trained import TrainedModel


@click.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(readable=False, path_type=Path))
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), metavar="CSV", help="Default: standard output.")
@click.option("--confidence", is_flag=True, help="Add the tau that an sgpnn-plus model expects for each row.")
@file_options
def predict(model_file: Path, file: Path, out: Path | None, confidence: bool, written: dict[str, Any]) -> None:
    """Rank the rows of FILE with a saved model, and write CSV: a rank per label, then the ordering as text.

    Columns are matched by name, and others are ignored. If FILE has the true labels, the score is shown too.
    """
    from sgpnn_cli.datasets.prepared import input_files
    from sgpnn_cli.datasets.reading.new_rows import Expected, open_new_file
    from sgpnn_cli.errors import InputError
    from sgpnn_cli.experiment.trained import load_model
    from sgpnn_cli.files import refuse_overwrite, replacing
    from sgpnn_cli.tables.options import FileOptions

    out = None if out == Path("-") else out
    if out:
        refuse_overwrite(out, [model_file, *input_files(file)])
        if out.suffix.lower() in (".xlsx", ".xls", ".tsv", ".gz", ".bz2", ".xz", ".zip"):
            raise InputError(f"predict writes plain CSV, so --out cannot end in {out.suffix}. Use .csv.")
    model = load_model(model_file)
    expected = Expected(model.known_categories(), model.subgroups, model.recipe)
    with ExitStack() as stack:
        rows = stack.enter_context(open_new_file(file, FileOptions(**written), expected))
        output = stack.enter_context(stack.enter_context(replacing(out)).open("wb")) if out else None
        messages = _write(model, rows, confidence, output)
    if out:
        messages.append(f"The predictions are in {out}.")
    for message in messages:
        click.echo(message, err=True)


def _write(model: "TrainedModel", file: "NewFile", confidence: bool, output: BinaryIO | None) -> list[str]:
    """Predict and write block by block. Return what there is to say about unseen categories and scores."""
    from sgpnn_cli.errors import counted
    from sgpnn_cli.experiment.predictions import Scorer, predicted_table
    from sgpnn_cli.spreadsheet import to_csv

    unseen: Counter[str] = Counter()
    scorer = Scorer(model.subgroups)
    for number, rows in enumerate(file):
        predicted = model.predict(rows.X)
        table = predicted_table(
            model.subgroups, rows.echo, predicted, model.expected_tau(rows.X) if confidence else None
        )
        click.echo(to_csv(table, header=not number, float_format="%.3f").encode(), output, nl=False)
        unseen.update(model.unseen(rows.X))
        scorer.add(rows.truth, predicted)
    messages = [
        f"{feature}: {counted(count, 'row')} with a category that training did not see, taken as empty."
        for feature, count in unseen.items()
    ]
    for index, subgroup in enumerate(model.subgroups):
        count, scores = scorer.result(index)
        if index in file.unscored:
            messages.append(f"{subgroup.name}: not scored. {file.unscored[index]}")
        elif count:
            figures = ", ".join(f"{metric} {score:.3f}" for metric, score in scores.items())
            messages.append(f"{subgroup.name}: {figures}, on {counted(count, 'row')} with true labels.")
    return messages
