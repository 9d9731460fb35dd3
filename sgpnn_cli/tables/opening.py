"""A file, a data frame or some dicts as named columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables import suffixes
from sgpnn_cli.tables.arff import arff_table
from sgpnn_cli.tables.delimited import DelimitedTable
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.frames import FrameTable, as_frame
from sgpnn_cli.tables.rows import dicts_table
from sgpnn_cli.tables.source import text_blocks
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.typed_files import typed_file_table
from sgpnn_cli.tables.workbooks import sheet_table


@contextmanager
def open_table(
    source: Any,
    options: Dialect | None = None,
    wanted: Sequence[str] = (),
    keep_empty: bool = False,
) -> Iterator[Table]:
    """Open a path, a data frame, a dict that is one row, or a list of dicts. A `Table` is passed through.

    The `wanted` names and globs help to tell a header from the lines above it. `keep_empty` keeps a frame's empty rows.
    """
    dialect = options or Dialect()
    if isinstance(source, Table):
        yield source
    elif isinstance(source, str | PathLike):
        with ExitStack() as stack:
            yield _open_file(Path(source), dialect, wanted, stack)
    elif isinstance(source, Mapping | list):
        yield dicts_table(source if isinstance(source, list) else [source], dialect)
    elif (frame := as_frame(source)) is not None:
        yield FrameTable(frame, "the DataFrame", dialect, wanted, keep_empty)
    else:
        raise InputError(f"Expected the path of a file, a DataFrame or dicts, but got {type(source).__name__}.")


def _open_file(path: Path, dialect: Dialect, wanted: Sequence[str], stack: ExitStack) -> Table:
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, but not one that `sgpnn prepare` wrote. If it holds the parts of one table, join "
            "them into a file first, as pandas.read_parquet(folder).to_parquet(file) does."
        )
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"{path} does not exist.")
    suffix = suffixes.unpacked_name(path).suffix.lower()
    if suffix in suffixes.UNSUPPORTED:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the table as CSV or xlsx.")
    if dialect.sheet and suffix not in suffixes.WORKBOOKS:
        raise InputError(f"--sheet is for workbooks, and {path} is not one.")
    notes: list[str] = []
    if suffix in suffixes.WORKBOOKS:
        table = sheet_table(path, suffix, dialect, wanted, stack)
    elif suffix in suffixes.TYPED_FILES:
        table = typed_file_table(path, suffix, dialect, wanted)
    elif suffix in suffixes.ARFF:
        table = arff_table(text_blocks(path, dialect.encoding, notes, stack), str(path), dialect)
    else:
        table = DelimitedTable(str(path), text_blocks(path, dialect.encoding, notes, stack), dialect, wanted)
    notes += table.notes
    table.path, table.notes = path, notes  # the same list, since the source adds to it while rows are read
    return table
