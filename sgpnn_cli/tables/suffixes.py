"""The file suffixes that the reader knows. This module imports nothing heavy, so any command may ask it."""

from os import PathLike
from pathlib import Path

TEXT = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat"})  # a file with an unknown suffix is tried as text, too
ARFF = frozenset({".arff", ".xarff"})
WORKBOOKS = frozenset({".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"})
TYPED_FILES = {".parquet": "Parquet", ".sav": "SPSS", ".zsav": "SPSS", ".dta": "Stata"}
PREFLIB = frozenset({".soc", ".soi", ".toc", ".toi"})
PACKED = frozenset({".gz", ".bz2", ".xz", ".zip"})
UNSUPPORTED = frozenset({".numbers", ".feather", ".json", ".jsonl", ".zst"})  # tables, but refused by name

DATA_FILES = frozenset({*TEXT, *ARFF, *WORKBOOKS, *TYPED_FILES, *PREFLIB, *PACKED})
NOT_CSV = (DATA_FILES - TEXT) | {".tsv", ".tab"}  # names that promise something other than comma-separated text


def unpacked_name(path: Path) -> Path:
    """`survey.csv` for `survey.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in PACKED else path


def is_path(source: object) -> bool:
    return isinstance(source, str | PathLike)


def is_data_file(path: Path) -> bool:
    """Whether the suffix is that of a format which the reader takes."""
    return path.suffix.lower() in DATA_FILES
