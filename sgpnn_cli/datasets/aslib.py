"""Scenarios of the Algorithm Selection Library (Bischl et al. 2016): a row is a problem instance, a label a solver."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.tables.numbers import read_numbers
from sgpnn_cli.tables.opening import open_table
from sgpnn_cli.tables.special_cells import emptied

FILES = ("description.txt", "algorithm_runs.arff", "feature_values.arff", "cv.arff")
_PENALTY = 10  # PAR10: a failed run costs ten times the cutoff
_INSTANCE = "instance_id"
_EMPTY = ["", "?", "NA", "NaN", "nan"]
# The specification writes an unknown value as a bare `?`, which YAML takes for the start of a key.
_UNKNOWN = re.compile(rb"(?<=[-:\[,])([ \t]*)\?(?=[ \t]*(?:[,\]#\r\n]|\Z))")


def is_scenario(folder: Path) -> bool:
    return (folder / "algorithm_runs.arff").is_file()


def read_scenario(folder: Path) -> Dataset:
    """A scenario's folder, with its official folds if it has a `cv.arff`."""
    return scenario(folder.resolve().name, *(folder / name for name in FILES))


def scenario(name: str, description: Path, runs: Path, features: Path, folds: Path) -> Dataset:
    """The first performance measure, averaged over repetitions. A run that the file lacks is unknown."""
    for path in (description, runs, features):
        if not path.is_file():
            raise InputError(f"{path.parent} is not a whole ASlib scenario: it has no {path.name}.")
    scores, costs = _scores(_description(description), runs)
    subgroup = Subgroup("ranking", tuple(scores.columns), costs=costs)
    return Dataset(
        name,
        _features(features, scores.index),
        canonical(-scores.to_numpy()),
        (subgroup,),
        scores.to_numpy(copy=True),
        groups=scores.index.to_numpy(object),
        folds=_folds(folds, scores.index) if folds.is_file() else None,
        published=folds.is_file(),
    )


def _description(path: Path) -> dict[str, Any]:
    """The keys of the YAML file. Of a list, which has an item per measure, the first item."""
    try:
        fields = yaml.safe_load(_UNKNOWN.sub(rb"\1null", path.read_bytes()))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path} should hold keys such as performance_measures and maximize.")
    return {key: value[0] if isinstance(value, list) and value else value for key, value in fields.items()}


def _table(path: Path, required: list[str]) -> pd.DataFrame:
    """An ARFF file, with floats for its numeric attributes and text for the others."""
    with open_table(path) as table:
        if absent := [name for name in required if name not in table.names]:
            raise InputError(f"{path} lacks the attributes {listed(absent)}.")
        columns = table.read(table.names, ())
    values = {}
    for name, column in columns.items():
        if column.declared.category or name == _INSTANCE:
            values[name] = np.where(np.isin(column.row_texts, _EMPTY), np.nan, column.row_texts)
        else:
            values[name] = read_numbers(emptied(column, ["inf", "-inf"])).values
        if name in required:
            column.refuse(pd.isna(values[name]), "the cell is empty. Fill it in, or delete the line.")
    return pd.DataFrame(values)


def _scores(description: dict[str, Any], path: Path) -> tuple[pd.DataFrame, bool]:
    """Instances × solvers, where higher is better, and whether these are negated costs."""
    runs = _table(path, [_INSTANCE, "algorithm", "runstatus"])
    measures = runs.select_dtypes(float).columns.drop("repetition", errors="ignore")
    if measures.empty:
        raise InputError(f"{path} has no numeric attribute that holds the performance.")
    named = description.get("performance_measures")
    values = runs[named if named in list(measures) else measures[0]]
    costs = str(description.get("maximize")).lower() not in ("true", "yes")
    failed = runs["runstatus"].str.lower() != "ok"
    if costs and (description.get("performance_type") or "runtime") == "runtime":
        cutoff = pd.to_numeric(str(description.get("algorithm_cutoff_time")), errors="coerce")
        values = values.mask(failed, _PENALTY * (cutoff if cutoff > 0 else values[~failed].max()))
    scores = -values if costs else values
    # A failed run may still have reached a quality. If it has none, it counts as the scenario's worst.
    scores = scores.mask(failed & scores.isna(), scores.min())
    wide = scores.groupby([runs[_INSTANCE], runs["algorithm"]]).mean().unstack()
    if wide.shape[1] < 2:
        raise InputError(f"{path} has runs of one algorithm only, so there is nothing to rank.")
    return wide.reindex(index=runs[_INSTANCE].unique(), columns=runs["algorithm"].unique()), costs


def _features(path: Path, instances: pd.Index) -> pd.DataFrame:
    table = _table(path, [_INSTANCE]).drop(columns="repetition", errors="ignore").set_index(_INSTANCE)
    if not table.index.isin(instances).any():
        raise InputError(f"{path} describes none of the instances that have runs, such as '{instances[0]}'.")
    words = table.select_dtypes(exclude=float)
    X = table.drop(columns=words.columns).groupby(level=0).mean().join(words.groupby(level=0).first())
    return (
        X.reindex(index=instances, columns=table.columns)
        .astype(dict.fromkeys(words, "category"))
        .reset_index(drop=True)
    )


def _folds(path: Path, instances: pd.Index) -> np.ndarray:
    """The folds of the first repetition, counted from 0."""
    table = _table(path, [_INSTANCE, "repetition", "fold"]).sort_values("repetition", kind="stable")
    folds = table.groupby(_INSTANCE)["fold"].first().reindex(instances)
    if folds.isna().any():
        raise InputError(f"{path} gives no fold for {listed(folds.index[folds.isna()].tolist(), 3)}.")
    return np.unique(folds, return_inverse=True)[1]
