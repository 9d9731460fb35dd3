"""A result folder: its tables and `run.json`."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.spreadsheet import as_typed

FORMAT_VERSION = 3

SPLIT = ["dataset", "subgroup", "method", "repeat", "fold"]
# The columns of each table. scores.csv goes on with a column for each metric of the spec.
TABLES = {
    "scores": [*SPLIT, "n_train", "n_test", "n_scored"],
    "timings": [*SPLIT, "search_seconds", "fit_seconds", "predict_seconds"],
    "search": [*SPLIT, "parameter", "value", "score", "chosen", "metric", "cause"],
    "curves": [*SPLIT, "epoch", "rho"],
    "failures": [*SPLIT, "cause"],
}
# The columns of summary.csv after each metric's mean and spread.
SUMMARY = ["spread", "splits", "splits_planned", "splits_scored", "rows_scored", "leaks", "parameters", "remarks"]
PREDICTIONS = [*SPLIT, "row", "id"]  # and a column for each label
LONG_PREDICTIONS = [*PREDICTIONS, "label", "rank"]  # for data that cannot have such columns
PREDICTIONS_FILE = "predictions.csv.gz"
_TEXT = ["dataset", "subgroup", "method", "parameter", "value", "metric", "cause", "id", "label"]


@dataclass(frozen=True, eq=False)
class Run:
    """What a run measured. `record` is `run.json`; docs/commands.md describes it and the tables."""

    record: dict[str, Any]
    scores: pd.DataFrame
    timings: pd.DataFrame
    search: pd.DataFrame
    curves: pd.DataFrame
    failures: pd.DataFrame
    prediction_csv: Callable[[], Iterable[bytes]] | None = None  # yields the text of the predictions, in pieces

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each test row of each split, with its predicted ranks. Empty if the folder keeps none."""
        if self.prediction_csv is None:
            return pd.DataFrame(columns=PREDICTIONS)
        text = b"".join(self.prediction_csv())
        is_long = text.startswith(tuple(f"{','.join(LONG_PREDICTIONS)}{end}".encode() for end in ",\n"))
        return _read_table(text, PREDICTIONS_FILE, LONG_PREDICTIONS if is_long else PREDICTIONS)


def value_text(value: Any) -> str:
    """A parameter's value as search.csv and the reports show it: JSON, but a word without quotes."""
    return value if isinstance(value, str) else json.dumps(value)


def load_run(folder: Path) -> Run:
    """Read a result folder. Format 1 lacks the predictions, and 1 and 2 the search's `metric` and `cause`."""
    if not (folder / "run.json").is_file():
        raise InputError(f"{folder} holds no finished run: it has no run.json.")
    try:
        record = json.loads((folder / "run.json").read_bytes())
        if record["format"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer sgpnn (result format {record['format']}). Upgrade.")
        tables = {}
        for name, columns in TABLES.items():
            path = folder / f"{name}.csv"
            if path.exists() and name == "search" and record["format"] < 3:
                tables[name] = _read_table(path.read_bytes(), path.name, columns[:-2]).assign(metric="", cause="")
            elif path.exists() or name == "scores":
                tables[name] = _read_table(path.read_bytes(), path.name, columns)
            else:
                tables[name] = pd.DataFrame(columns=columns)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The result files in {folder} are damaged ({error}). Run the spec again.") from None
    predictions = (folder / PREDICTIONS_FILE).resolve()
    return Run(record, **tables, prediction_csv=partial(_unzipped, predictions) if predictions.is_file() else None)


def _unzipped(path: Path) -> list[bytes]:
    try:
        return [gzip.decompress(path.read_bytes())]
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Run the spec again.") from None


def _read_table(text: bytes, name: str, columns: list[str]) -> pd.DataFrame:
    """A last line without its end was cut off, perhaps inside a number, and is left out."""
    whole = BytesIO(text[: text.rfind(b"\n") + 1])
    of_text = [name for name in columns if name in _TEXT]
    table = pd.read_csv(whole, dtype=dict.fromkeys(of_text, str), keep_default_na=False, na_values=[""])
    if list(table.columns[: len(columns)]) != columns:
        raise ValueError(f"{name} does not start with the columns {', '.join(columns)}")
    for key in of_text:
        codes, cells = pd.factorize(table[key].fillna(""))
        table[key] = cells.map(as_typed).take(codes)
    return table.rename(columns=as_typed)
