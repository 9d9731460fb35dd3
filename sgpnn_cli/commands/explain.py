"""`sgpnn explain`"""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from sgpnn_cli.commands.documents import Destination, document_options
from sgpnn_cli.commands.grouped_help import GroupedCommand
from sgpnn_cli.commands.label_options import label_options
from sgpnn_cli.commands.progress import Reporter


@click.command(cls=GroupedCommand)
@click.argument("source", metavar="NAME|FILE", type=click.Path(readable=False))
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="Of the held-out rows and the tests. Default: 0.",
)
@click.option("--price", metavar="COL", help="The line feature that is a price: give the willingness to pay.")
@document_options
@label_options
def explain(source: str, seed: int, price: str | None, destination: Destination, labels: dict[str, Any]) -> None:
    """Show what is preferred overall, which features that depends on, and which segments of the rows differ.

    \b
      sgpnn explain sushi
      sgpnn explain survey.csv --ranks tea,coffee,juice --out survey.html
      sgpnn explain choices.csv --best choice --line-features 'price*,size*' --id person --price price
      sgpnn explain survey.csv --ranks tea,coffee,juice --part worths-plot --out worths.pdf
      sgpnn explain survey.csv --ranks tea,coffee,juice --id person --part individuals --out people.csv
    """
    from sgpnn_cli.commands.showing import show_data
    from sgpnn_cli.datasets.opening import open_data
    from sgpnn_cli.datasets.prepared import input_files
    from sgpnn_cli.explaining import explain
    from sgpnn_cli.files import require_writable
    from sgpnn_cli.reading.options import parse_options
    from sgpnn_cli.report.explanation.page import document

    options = parse_options(labels)
    inputs = [*input_files(Path(source)), *options.sheets()]
    destination.check(inputs)
    data = open_data(source, options)
    click.echo(show_data(data), err=True)
    if destination.out:
        require_writable(destination.out)
    with closing(Reporter()) as reporter:
        found = explain(data, seed, price=price, progress=reporter.progress)
    destination.write(document(found, destination.part), inputs)
