"""Parquet, SPSS and Stata files, which know the types of their columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sgpnn_cli.tables import surveys
from sgpnn_cli.tables.column import Declared
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.frames import FrameTable, as_frame
from sgpnn_cli.tables.header import Header
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.source import formats_extra, readable
from sgpnn_cli.tables.suffixes import TYPED_FILES
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import tidy

_SPSS_DURATIONS = ("TIME", "DTIME", "MTIME")  # formats whose values are seconds


def typed_file_table(path: Path, suffix: str, dialect: Dialect, wanted: Sequence[str]) -> Table:
    """Value labels stand in place of their codes, and declared missing codes are empty.

    In a survey tool's export, the labels of the variables are the second row of the header.
    """
    if suffix == ".parquet":
        return FrameTable(_read_parquet(path), str(path), dialect, wanted)
    frame, meta = _read_statistics_file(path, suffix, dialect.encoding)
    declared = {}
    for name, labels in meta.variable_value_labels.items():
        if name in frame:
            frame[name], declared[frame.columns.get_loc(name)] = _labelled(frame[name], labels)
    headings = surveys.described(meta.column_names, [tidy(label or "") for label in meta.column_labels])
    header = Header(headings) if any(heading.export for heading in headings) else Header.of(meta.column_names)
    return FrameTable(frame, str(path), dialect, wanted, header=header, declared=declared)


def _read_parquet(path: Path) -> pd.DataFrame:
    parquet = formats_extra("pyarrow.parquet", "pyarrow", ".parquet")
    with readable(path, "Parquet file"):
        size = parquet.read_metadata(path)
        check_limit(size.num_rows * size.num_columns, MAX_CELLS, path, "cells")
        return as_frame(parquet.read_table(path))


def _read_statistics_file(path: Path, suffix: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """The cells, and what pyreadstat knows of the variables."""
    readstat = formats_extra("pyreadstat", "pyreadstat", suffix)
    with readable(path, f"{TYPED_FILES[suffix]} file"):
        if suffix == ".dta":
            return readstat.read_dta(str(path), encoding=encoding)
        frame, meta = readstat.read_sav(str(path), encoding=encoding)
        # pyreadstat makes a duration a time of day, so that 25 hours become 1. Those are read again, as seconds.
        durations = [name for name, form in meta.original_variable_types.items() if form.startswith(_SPSS_DURATIONS)]
        if durations:
            seconds, _ = readstat.read_sav(
                str(path), encoding=encoding, usecols=durations, disable_datetime_conversion=True
            )
            frame[durations] = seconds[durations]
        return frame, meta


def _labelled(column: pd.Series, labels: Mapping[Any, str]) -> tuple[pd.Series, Declared]:
    """Labels on all values make ordered categories. Labels on some, such as the ends of a scale, leave numbers."""
    used = sorted(column.dropna().unique().tolist())
    texts = {code: tidy(labels.get(code, "")) for code in used}
    counts = Counter(texts.values())
    texts = {code: text for code, text in texts.items() if text and counts[text] == 1}  # two codes stay two values
    if not texts:
        return column, Declared()
    codes = {text: float(code) for code, text in texts.items() if not isinstance(code, str)}
    levels = list(codes) if len(codes) == len(used) else []
    cells = column.astype(object).map({code: texts.get(code, code) for code in used})
    return cells, Declared(verbatim=bool(codes), levels=levels, codes=codes)
