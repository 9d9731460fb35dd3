"""The options that say where a document goes, for each command that writes one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sgpnn_cli.errors import counted
from sgpnn_cli.files import refuse_overwrite

if TYPE_CHECKING:
    from sgpnn_cli.report.document import Document

_IMAGES = ["pdf", "svg", "png"]


@dataclass(frozen=True)
class Destination:
    kind: str | None
    out: Path | None
    part: str | None
    export: Path | None

    def check(self, inputs: Iterable[Path]) -> None:
        """Refuse, before any long work, what `write` could not do."""
        if self.export and (self.out or self.part):
            raise click.UsageError("--export writes every part to a folder. It goes with neither --out nor --part.")
        if self.kind in _IMAGES and not (self.out or self.export):
            raise click.UsageError(f"--format {self.kind} needs --out or --export.")
        if self.out:
            refuse_overwrite(self.out, inputs)

    def write(self, document: "Document", inputs: Iterable[Path]) -> None:
        """Print or save the document, never over one of the `inputs`."""
        from sgpnn_cli.report import output

        if self.export:
            files = output.export(document, self.export, self.kind, inputs)
            click.echo(f"Wrote {counted(len(files), 'file')} to {self.export}.", err=True)
        elif self.out:
            output.save(document, self.out, self.kind, self.part, inputs)
            click.echo(f"Wrote {self.out}.", err=True)
        else:
            click.echo(output.content(document, self.kind or "md", self.part), nl=False)


def document_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --format, --out, --part and --export, which the command takes as one argument, `destination`."""

    @click.option(
        "--format",
        "kind",
        type=click.Choice(["md", "csv", "latex", "html", *_IMAGES]),
        help="[default: by the ending of --out, else md]",
    )
    @click.option(
        "--out",
        type=click.Path(dir_okay=False, readable=False, path_type=Path),
        help="The file to write; .pdf, .svg or .png for a figure.  [default: standard output]",
    )
    @click.option("--part", metavar="NAME", help="Only this table or figure. The HTML page shows each one's name.")
    @click.option(
        "--export",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Write each table (.tex, .csv) and each figure (.pdf, .svg, .png) to a file of its own in this folder.",
    )
    @wraps(command)
    def with_destination(
        kind: str | None, out: Path | None, part: str | None, export: Path | None, **rest: Any
    ) -> None:
        command(destination=Destination(kind, out, part, export), **rest)

    return with_destination
