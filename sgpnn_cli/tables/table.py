"""A file or a data frame as named columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.base import Columns, Table
from sgpnn_cli.tables.delimited import DelimitedTable
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.frames import FrameTable, as_frame
from sgpnn_cli.tables.source import WORKBOOKS, open_source, unpacked_name
from sgpnn_cli.tables.typed_files import TYPED_FILES, read_typed_file

__all__ = ["Columns", "Table", "open_table"]


@contextmanager
def open_table(
    source: Any,
    options: Dialect | None = None,
    wanted: Sequence[str] = (),
    legacy: bool = False,
    keep_empty: bool = False,
) -> Iterator[Table]:
    """Open a file or a data frame. The `wanted` names and globs help to tell its header from the lines above it.

    `legacy` reads for a model of format 1, whose training file had `(5)` as −5, any unknown encoding as Windows-1252,
    and neither the date formats of ARFF nor bracketed percentages in Excel.
    `keep_empty` keeps a data frame's empty rows.
    """
    dialect = options or Dialect()
    if legacy:
        dialect = dialect.but(parentheses=dialect.parentheses or "negative")
    if (frame := as_frame(source)) is not None:
        yield FrameTable(frame, "the DataFrame", dialect, wanted, keep_empty)
        return
    if not isinstance(source, str | PathLike):
        raise InputError(f"Expected the path of a file or a DataFrame, but got {type(source).__name__}.")
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"{path} does not exist.")
    suffix = unpacked_name(path).suffix.lower()
    if dialect.sheet and suffix not in WORKBOOKS:
        raise InputError(f"--sheet is for workbooks, and {path} is not one.")
    if suffix in TYPED_FILES:
        frame, declared, header = read_typed_file(path, suffix, dialect.encoding)
        yield FrameTable(frame, str(path), dialect, wanted, declared=declared, header=header)
        return
    with open_source(path, suffix, dialect, wanted, legacy) as text:
        yield DelimitedTable(text, dialect, wanted)
