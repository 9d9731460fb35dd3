"""`sgpnn prepare`"""

from pathlib import Path
from typing import Any

import click

from sgpnn_cli.commands.grouped_help import GroupedCommand
from sgpnn_cli.commands.label_options import label_options


@click.command(cls=GroupedCommand)
@click.argument("names", nargs=-1, metavar="NAME... | FILE", type=click.Path(readable=False))
@click.option("--all", "everything", is_flag=True, help="Prepare the whole catalogue.")
@click.option("--list", "listing", is_flag=True, help="List the catalogue.")
@click.option("--out", type=click.Path(path_type=Path), default="prepared", metavar="DIR", help="Default: prepared.")
@click.option("--expand", is_flag=True, help="Write every row of a product such as iris-wine, not only its sources.")
@click.option("--unify", is_flag=True, help="Merge rows with equal features; their rankings become subgroups.")
@label_options
def prepare(
    names: tuple[str, ...],
    everything: bool,
    listing: bool,
    out: Path,
    expand: bool,
    unify: bool,
    labels: dict[str, Any],
) -> None:
    """Build datasets of the catalogue, or read FILE, and show what they hold. Each is written to DIR/<name>.

    Given a FILE without label options, it shows the columns and the label forms, and suggests a command if the
    first rows prove one.
    """
    if sum(map(bool, (names, everything, listing))) != 1:
        raise click.UsageError("Give dataset names or a file, or --all, or --list.")
    from sgpnn_cli.commands.showing import show_data
    from sgpnn_cli.datasets.catalogue import CATALOGUE
    from sgpnn_cli.datasets.opening import open_data, unified
    from sgpnn_cli.datasets.prepared import write_prepared
    from sgpnn_cli.errors import DataUnavailable, InputError
    from sgpnn_cli.files import safe_name
    from sgpnn_cli.reading.options import parse_options

    if listing:
        from tabulate import tabulate

        rows = [(name, entry.family, "shipped" if entry.ships else "downloaded") for name, entry in CATALOGUE.items()]
        click.echo(tabulate(rows, ["name", "family", "files"], "github"))
        return
    options, loaded, lacking = parse_options(labels), {}, False
    for name in dict.fromkeys(names or CATALOGUE):
        try:
            data = open_data(name, options)
        except DataUnavailable as error:
            click.echo(f"{name} is left out. {error}", err=True)
            lacking = True
            continue
        if data.name in loaded:
            raise InputError(f"Two of the datasets are called '{data.name}'. Prepare them into different folders.")
        loaded[data.name] = (unified(data) if unify else data), name in CATALOGUE and not labels
    for name, (data, from_catalogue) in loaded.items():
        click.echo(show_data(data, from_catalogue))
        write_prepared(data, out / safe_name(name), expand, [*map(Path, names), *options.sheets()])
        click.echo(f"Written to {out / safe_name(name)}.", err=True)
    if lacking:
        raise click.exceptions.Exit(1)
