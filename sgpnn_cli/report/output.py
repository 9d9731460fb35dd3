"""A document, one of its tables or pictures, or all of them, as files."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.files import refuse_overwrite, replacing
from sgpnn_cli.report.document import Document, Download, Part, Picture, ReportTable
from sgpnn_cli.report.figures.canvas import IMAGE_FORMATS, image

_MODULES = {"md": "markdown", "csv": "csv", "latex": "latex", "html": "html"}
_KINDS = {"csv": "csv", "tex": "latex", "html": "html", "htm": "html"} | {kind: kind for kind in IMAGE_FORMATS}
_EXPORTED = ["latex", "csv", *IMAGE_FORMATS]


def kind_of(path: Path | None) -> str:
    """The format that a file's ending stands for. Any other ending is Markdown."""
    return _KINDS.get(path.suffix[1:].lower(), "md") if path else "md"


def content(document: Document, kind: str, part: str | None = None) -> bytes:
    """The document, or its part of that name, in one format. In an image format, the default is its first picture."""
    if kind not in (*_MODULES, *IMAGE_FORMATS):
        raise InputError(f"There is no format '{kind}'. Choose from: {listed([*_MODULES, *IMAGE_FORMATS])}.")
    parts = document.parts()
    if part is None and kind in IMAGE_FORMATS:
        part = next((name for name, block in parts.items() if isinstance(block, Picture)), None)
        if part is None:
            raise InputError(f"Only a figure can be written as {kind}, and '{document.title}' has none.")
    if part is None:
        return _writer(kind).render(document).encode()
    if part not in parts:
        raise InputError(f"--part: there is no '{part}'. Choose from: {listed(list(parts), most=60)}.")
    block = parts[part]
    if isinstance(block, Download) and kind == "md":  # Markdown is only the default
        kind = "csv"
    if kind not in _formats_of(block):
        raise InputError(f"'{part}' cannot be written as {kind}. Its formats are: {listed(_formats_of(block))}.")
    if isinstance(block, Picture):
        return image(block.draw, kind, document.warnings, " ".join(document.remarks))
    if isinstance(block, ReportTable):
        block = replace(block, notes=[*block.notes, *document.remarks])
    return _writer(kind).fragment(document, part, block).encode()


def _writer(kind: str) -> ModuleType:
    """The module of a text format. Each has `render` for a document, and `fragment` for one of its parts."""
    return import_module(f"sgpnn_cli.report.formats.{_MODULES[kind]}")


def save(
    document: Document, path: Path, kind: str | None = None, part: str | None = None, inputs: Iterable[Path] = ()
) -> None:
    """Write `content` to a file that is none of the `inputs`. The format defaults to that of the file's ending."""
    refuse_overwrite(path, inputs)
    ending = kind_of(path)
    if kind and kind != ending and {kind, ending} & set(IMAGE_FORMATS):
        raise InputError(f"--format {kind} does not go with the ending of {path}.")
    data = content(document, kind or ending, part)
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def _formats_of(part: Part) -> list[str]:
    """The formats that can hold a part."""
    if isinstance(part, Picture):
        return list(IMAGE_FORMATS)
    return ["csv"] if isinstance(part, Download) else list(_MODULES)


def export(document: Document, folder: Path, kind: str | None = None, inputs: Iterable[Path] = ()) -> list[Path]:
    """Write each table as LaTeX and CSV and each picture as PDF, SVG and PNG, or else all that `kind` can hold."""
    files = {
        folder / f"{name}.{'tex' if each == 'latex' else each}": (each, name)
        for name, part in document.parts().items()
        for each in ([kind] if kind else _EXPORTED)
        if each in _formats_of(part)
    }
    if not files:
        raise InputError(f"'{document.title}' has nothing to export{f' as {kind}' if kind else ''}.")
    inputs = list(inputs)
    for path in files:
        refuse_overwrite(path, inputs)
    for path, (each, name) in files.items():
        save(document, path, each, name)
    return list(files)
