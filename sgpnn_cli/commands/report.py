"""`sgpnn report`."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgpnn_cli.errors import InputError

if TYPE_CHECKING:
    from sgpnn_cli.experiment.results import Run
    from sgpnn_cli.report.locate import Found

_FORMATS = {"md": "markdown", "csv": "csv", "latex": "latex", "html": "html"}
_SUFFIXES = {".csv": "csv", ".tex": "latex", ".html": "html", ".htm": "html"}
_SPEC_OF_TABLE = {"2": "table4", "4": "table4", "5": "table5"}


@click.command()
@click.argument("run_dir", metavar="[RUN-DIR]", required=False)
@click.option("--table", type=click.Choice(list(_SPEC_OF_TABLE)), help="One of the paper's tables.")
@click.option("--figure", type=click.Choice(["1", "2", "3", "4", "9"]), help="One of the paper's figures.")
@click.option("--results", type=Path, metavar="DIR", help="A run's folder, or a folder of runs.  [default: results]")
@click.option("--format", "kind", type=click.Choice(list(_FORMATS)), help="[default: by the ending of --out, else md]")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The file to write; .png, .svg or .pdf for a figure.  [default: standard output, or figureN.png]",
)
def report(
    run_dir: str | None, table: str | None, figure: str | None, results: Path | None, kind: str | None, out: Path | None
) -> None:
    """Write one of the paper's tables or figures, or the report on a run.

    RUN-DIR is a folder that cv or compare wrote, or the name of a spec. Where you have no run of a shipped spec, the
    project's reference run is used.

    \b
      sgpnn report --table 4
      sgpnn report --figure 9 --out curves.pdf
      sgpnn report results/drinks --out drinks.html
    """
    if sum(choice is not None for choice in (run_dir, table, figure)) != 1:
        raise click.UsageError("Give exactly one of RUN-DIR, --table and --figure.")
    if figure and kind:
        raise click.UsageError("--format is for tables. A figure's format is the ending of --out: .png, .svg or .pdf.")
    if figure:
        _write_figure(figure, results, out or Path(f"figure{figure}.png"))
    else:
        _write_document(run_dir or "", table, results, kind, out)


def _load(found: "Found", out: Path | None) -> "Run":
    from sgpnn_cli.report.locate import protect, read_run

    if out:
        protect(found.folder, out)
    run = read_run(found.folder)
    click.echo(found.message, err=True)
    return run


def _write_figure(number: str, results: Path | None, out: Path) -> None:
    from sgpnn_cli.files import replacing
    from sgpnn_cli.report.figures.canvas import IMAGE_FORMATS, image
    from sgpnn_cli.report.locate import find_run
    from sgpnn_cli.report.paper import figures
    from sgpnn_cli.report.provenance import flags

    if (kind := out.suffix[1:].lower()) not in IMAGE_FORMATS:
        raise InputError(f"A figure's file must end in .png, .svg or .pdf, and {out} does not.")
    if number == "1":
        content = image(figures.figure1, kind)
    else:
        run = _load(find_run(f"figure{number}", results), out)
        content = image(partial(getattr(figures, f"figure{number}"), run), kind, list(flags(run).values()))
    with replacing(out) as temporary:
        temporary.write_bytes(content)
    click.echo(f"Wrote {out}.", err=True)


def _write_document(run_dir: str, table: str | None, results: Path | None, kind: str | None, out: Path | None) -> None:
    from sgpnn_cli.files import write_text
    from sgpnn_cli.report.locate import find_argument, find_run
    from sgpnn_cli.report.run import run_document

    suffix = out.suffix.lower() if out else ""
    if suffix in (".png", ".svg", ".pdf"):
        raise InputError(f"Only a figure can be written as {suffix}. A report is .md, .csv, .tex or .html.")
    if table:
        run = _load(find_run(_SPEC_OF_TABLE[table], results), out)
        document = import_module(f"sgpnn_cli.report.paper.table{table}").document(run)
    else:
        document = run_document(_load(find_argument(run_dir, results), out))
    text = import_module(f"sgpnn_cli.report.formats.{_FORMATS[kind or _SUFFIXES.get(suffix, 'md')]}").render(document)
    if out:
        write_text(out, text)
        click.echo(f"Wrote {out}.", err=True)
    else:
        click.echo(text.encode(), nl=False)
