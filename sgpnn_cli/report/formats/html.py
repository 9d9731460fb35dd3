"""One HTML page that needs no other file, no script and no network."""

from base64 import b64encode
from dataclasses import replace
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from sgpnn_cli.report.document import Document, Download, Part, Picture, ReportTable
from sgpnn_cli.report.figures.canvas import image
from sgpnn_cli.report.formats import csv

_WIDTH = 150  # in a table with more characters a line, a cell's detail goes below its text


def render(document: Document) -> str:
    """The document with its pictures, which carry the warnings too: a picture may be copied out of the page."""

    def address(part: Picture | Download) -> str:
        if isinstance(part, Download):
            return f"data:text/csv;base64,{b64encode(csv.fragment(document, part.name, part).encode()).decode()}"
        svg = image(part.draw, "svg", document.warnings, live_text=True)
        return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8"))
    names = iter(document.parts())
    blocks = [
        (type(block).__name__, next(names) if isinstance(block, Part) else "", block) for block in document.blocks
    ]
    return template.render(document=document, blocks=blocks, address=address, width=_WIDTH) + "\n"


def fragment(document: Document, name: str, table: ReportTable) -> str:
    """A page with one table."""
    return render(replace(document, blocks=[replace(table, name=name, folded=False)]))
