"""Markdown that also reads well in a terminal: padded tables, and no more escapes than needed."""

import re
from unicodedata import combining, east_asian_width

from sgpnn_cli.errors import listed
from sgpnn_cli.report.document import (
    Block,
    Cell,
    Command,
    Document,
    Findings,
    Items,
    Paragraph,
    ReportTable,
    SectionHeading,
    one_line,
)

_WIDTH = 135
_MARKUP = re.compile(r"[\\`*\[\]|~$]|<(?![ \d])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=#*$)")
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= )|(?<!\d)[-+>#=])")


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _line(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _escape(text).strip())


def _cell(cell: Cell) -> str:
    text = f"**{_escape(cell.text)}**" if cell.strong else _escape(cell.text)
    return text + f" {_escape(cell.detail)}".rstrip() + cell.mark


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum((east_asian_width(c) in "WF") + (not combining(c)) for c in text)


def _table(table: ReportTable) -> str:
    header = [_escape(column.title) for column in table.columns]
    lines = [header, *([_cell(cell) for cell in row] for row in table.rows)]
    padded = []
    for column, texts in zip(table.columns, zip(*lines, strict=True), strict=True):
        width = max(3, *map(_width, texts))
        fills = [" " * (width - _width(text)) for text in texts]
        head, *body = (f + t if column.numeric else t + f for f, t in zip(fills, texts, strict=True))
        padded.append([head, "-" * (width - 1) + (":" if column.numeric else "-"), *body])
    grid = "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
    return "\n\n".join([f"**{_escape(table.caption)}**", grid, *map(_line, table.notes)])


def _block(block: Block) -> str:
    match block:
        case SectionHeading(text):
            return f"## {_escape(text)}"
        case Paragraph(text):
            return _line(text)
        case Items(texts) | Findings(texts):
            return "\n".join(f"- {_line(text)}" for text in texts)
        case Command(text):
            return f"    {one_line(text)}"
        case ReportTable():
            return _tables(block)
    return ""


def _tables(table: ReportTable) -> str:
    return "\n\n".join(map(_table, table.split(_WIDTH)))


def _warnings(document: Document) -> list[str]:
    return [f"> **{_escape(warning)}**" for warning in document.warnings]


def fragment(document: Document, name: str, table: ReportTable) -> str:
    """One table, to paste into another file."""
    return "\n\n".join([*_warnings(document), _tables(table)]) + "\n"


def render(document: Document, command: str = "") -> str:
    """The document without its pictures. It ends by naming the parts left out, and the `command` that gives them."""
    blocks = document.printed()
    parts = [f"# {_escape(document.title)}", *_warnings(document), *map(_block, blocks)]
    if rest := [name for name, part in document.parts().items() if all(part is not block for block in blocks)]:
        how = f"`{command} --part NAME`" if command else "`--part NAME`"
        parts.append(f"Also in the HTML page, or with {how}: {listed(rest, most=8)}.")
    return "\n\n".join(filter(None, parts)) + "\n"
