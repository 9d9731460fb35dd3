"""Parquet, SPSS and Stata files, which know the types of their columns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from sgpnn_cli.tables.column import Declared
from sgpnn_cli.tables.header import Header, described
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.source import formats_extra, readable
from sgpnn_cli.tables.text import tidy

TYPED_FILES = {".parquet": "Parquet", ".sav": "SPSS", ".zsav": "SPSS", ".dta": "Stata"}


def read_typed_file(
    path: Path, suffix: str, encoding: str | None
) -> tuple[pd.DataFrame, dict[int, Declared], Header | None]:
    """The cells, with value labels in place of their codes and declared missing codes empty.

    In a survey tool's export, the labels of the variables are the second row of the header.
    """
    with readable(path, f"{TYPED_FILES[suffix]} file"):
        if suffix == ".parquet":
            parquet = formats_extra("pyarrow.parquet", "pyarrow", suffix)
            size = parquet.read_metadata(path)
            check_limit(size.num_rows * size.num_columns, MAX_CELLS, path, "cells")
            return pd.read_parquet(path, engine="pyarrow"), {}, None
        readstat = formats_extra("pyreadstat", "pyreadstat", suffix)
        frame, meta = (readstat.read_dta if suffix == ".dta" else readstat.read_sav)(str(path), encoding=encoding)
    declared = {}
    for name, labels in meta.variable_value_labels.items():
        if name in frame:
            frame[name], declared[frame.columns.get_loc(name)] = _labelled(frame[name], labels)
    headings = described(meta.column_names, [tidy(label or "") for label in meta.column_labels])
    return frame, declared, Header(headings) if any(heading.export for heading in headings) else None


def _labelled(column: pd.Series, labels: Mapping[Any, str]) -> tuple[pd.Series, Declared]:
    """Labels on all values make ordered categories. Labels on some, such as the ends of a scale, leave numbers."""
    used = sorted(column.dropna().unique().tolist())
    texts = {code: tidy(labels.get(code, "")) for code in used}
    if len(set(texts.values())) < len(texts):  # two codes stay two values
        texts = {code: text if [*texts.values()].count(text) == 1 else "" for code, text in texts.items()}
    codes = {text: float(code) for code, text in texts.items() if text and not isinstance(code, str)}
    cells = column.astype(object).map({code: text or code for code, text in texts.items()})
    levels = list(codes) if len(codes) == len(used) else []
    return cells if any(texts.values()) else column, Declared(verbatim=bool(codes), levels=levels, codes=codes)
