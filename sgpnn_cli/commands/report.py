"""`sgpnn report`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from sgpnn_cli.commands.documents import Destination, document_options
from sgpnn_cli.errors import InputError

_SPEC_OF_TABLE = {"2": "table4", "3": "", "4": "table4", "5": "table5"}
_SPEC_OF_FIGURE = {"1": "", "2": "figure2", "3": "figure3", "4": "figure4", "9": "figure9", "toy": "nclor"}


@click.command()
@click.argument("run_dir", metavar="[RUN-DIR]", required=False)
@click.option("--table", type=click.Choice(list(_SPEC_OF_TABLE)), help="One of the paper's tables.")
@click.option(
    "--figure",
    type=click.Choice(list(_SPEC_OF_FIGURE)),
    help="One of the paper's figures, or NCLOR on the toy data. It goes to figureN.png unless --out is given.",
)
@click.option("--results", type=Path, metavar="DIR", help="A run's folder, or a folder of runs. The run must be there.")
@click.option(
    "--against",
    metavar="METHOD",
    help="Test this method against the rest.  [default: your own, else sgpnn-plus, else the spec's last]",
)
@document_options
def report(
    run_dir: str | None,
    table: str | None,
    figure: str | None,
    results: Path | None,
    against: str | None,
    destination: Destination,
) -> None:
    """Write one of the paper's tables or figures, or the report on a run.

    RUN-DIR is a folder that cv or compare wrote, or the name of a spec. Where you have no run of a shipped spec and
    give no --results, the project's reference run is shown, and marked as such.

    \b
      sgpnn report --table 4
      sgpnn report --figure 9 --out curves.pdf
      sgpnn report results/drinks --out drinks.html
      sgpnn report kebi --part critical-difference --out ranks.pdf
      sgpnn report kebi --export paper/
    """
    if sum(choice is not None for choice in (run_dir, table, figure)) != 1:
        raise click.UsageError("Give exactly one of RUN-DIR, --table and --figure.")
    if against and (figure or table in ("2", "3", "4")):
        raise click.UsageError("--against goes with RUN-DIR or --table 5.")
    if figure:
        destination = _for_figure(figure, destination)
    destination.check([])

    from sgpnn_cli.report import locate
    from sgpnn_cli.report.paper import figures, table3
    from sgpnn_cli.report.run import run_document

    if figure == "1" or table == "3":  # these need no run
        destination.write(figures.document(figure, None) if figure else table3.document(), [])
        return
    spec = _SPEC_OF_FIGURE[figure] if figure else _SPEC_OF_TABLE.get(table or "")
    folder = locate.find_run(spec, results) if spec else locate.find_argument(run_dir or "", results)
    if destination.out:
        locate.protect(folder, destination.out)
    run = locate.read_run(folder)
    inputs = locate.inputs_of(folder, run) if destination.out or destination.export else []
    destination.check(inputs)
    click.echo(locate.which_run(folder), err=True)
    if figure:
        document = figures.document(figure, run)
    elif table:
        options = {"against": against} if against else {}
        document = import_module(f"sgpnn_cli.report.paper.table{table}").document(run, **options)
    else:
        document = run_document(run, against=against)
    destination.write(document, inputs)


def _for_figure(number: str, destination: Destination) -> Destination:
    """A figure always goes to an image file."""
    from sgpnn_cli.report.figures.canvas import IMAGE_FORMATS

    if destination.kind and destination.kind not in IMAGE_FORMATS:
        raise click.UsageError(f"--format {destination.kind} is for tables. A figure is png, svg or pdf.")
    if destination.export:
        return destination
    name = f"figure{number}" if number.isdigit() else number
    out = destination.out or Path(f"{name}.{destination.kind or 'png'}")
    if out.suffix[1:].lower() not in IMAGE_FORMATS:
        raise InputError(f"A figure's file must end in .png, .svg or .pdf, and {out} does not.")
    return replace(destination, out=out)
