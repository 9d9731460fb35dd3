"""One dataset as the tables of a prepared folder with its entry in the manifest, and back.

An entry of an older format lacks some keys. Format 3 has no `people`. Format 2 has no offers, and holds line
features as columns of the features, as `Dataset.wide` does. Format 1 has only features, ranks, scores and ids.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.checked_csv import Kinds, as_written, checksums_of, read_columns
from sgpnn_cli.errors import listed
from sgpnn_cli.rankings.offers import Lines
from sgpnn_cli.reading.dataset import Dataset, Subgroup, id_column, label_columns

Entry = dict[str, Any]

_ROW_AND_LABEL: Kinds = [("row", "number"), ("label", "category")]


def files_of(entry: Entry) -> dict[str, Kinds]:
    """The columns of each file of a source, in the order in which they are written."""
    subgroups = [Subgroup.from_json(subgroup) for subgroup in entry["subgroups"]]
    labels, recipe = label_columns(subgroups), entry["recipe"]

    def with_dates(features: dict[str, str]) -> Kinds:
        kinds = recipe.get("kinds", {})
        return [(name, "date" if kinds.get(name) == "date" else kind) for name, kind in features.items()]

    main = with_dates(entry["features"])
    for name, levels in zip(labels, _levels_of_labels(subgroups), strict=True):
        main.append((name, "category" if levels else "number"))
    if entry["ids"]:
        main.append((id_column(recipe.get("id", ())), "id"))
    main += [(entry[key], "number") for key in ("weights", "folds", "people") if entry.get(key)]
    files = {entry["file"]: main}
    if entry["scores"]:
        files[entry["scores"]] = [(name, "number") for name in labels]
    if part := entry.get("label_features"):
        files[part["file"]] = [("label", "id"), *part["features"].items()]
    if part := entry.get("offered"):
        files[part["file"]] = _ROW_AND_LABEL
    if part := entry.get("lines"):
        files[part["file"]] = [*_ROW_AND_LABEL, *with_dates(part["features"])]
    return files


def to_tables(source: Dataset, stem: str) -> tuple[Entry, dict[str, pd.DataFrame]]:
    """A source's entry in the manifest, and its tables under their file names."""
    optional = (source.groups, source.weights, source.folds, source.people)
    per_row = [pd.Series(values) for values in optional if values is not None]
    tables = {f"{stem}.csv": pd.concat([source.X.reset_index(drop=True), label_table(source), *per_row], axis=1)}
    entry: Entry = {
        "name": source.name,
        "file": f"{stem}.csv",
        "rows": len(source),
        "features": _kinds(source.X),
        "subgroups": [asdict(subgroup) for subgroup in source.subgroups],
        "ids": source.groups is not None,
        "weights": None if source.weights is None else _free_name(source, "weight"),
        "folds": None if source.folds is None else _free_name(source, "fold"),
        "people": None if source.people is None else _free_name(source, "person"),
        "scores": None,
        "line_features": source.line_features,
        "feature_sets": source.feature_sets,
        "published": source.published,
        "recipe": source.recipe,
        "remarks": source.remarks,
    }
    if source.raw_scores is not None:
        entry["scores"] = f"{stem}-scores.csv"
        tables[entry["scores"]] = pd.DataFrame(source.raw_scores)
    if source.label_features is not None:
        file = f"{stem}-labels.csv"
        tables[file] = source.label_features.reset_index(allow_duplicates=True)
        entry["label_features"] = {"file": file, "features": _kinds(source.label_features)}
    if source.offered is not None:
        file = f"{stem}-offered.csv"
        tables[file] = _rows_and_labels(source, *np.nonzero(source.offered))
        entry["offered"] = {"file": file, "rows": len(tables[file])}
    if (lines := source.lines) is not None:
        file, values = f"{stem}-lines.csv", lines.values.reset_index(drop=True)
        tables[file] = pd.concat([_rows_and_labels(source, lines.rows, lines.labels), values], axis=1)
        entry["lines"] = {"file": file, "rows": len(lines), "features": _kinds(values)}
    files = files_of(entry)
    entry["checksums"] = {file: checksums_of(tables[file], kinds) for file, kinds in files.items()}
    return entry, {file: as_written(tables[file], kinds) for file, kinds in files.items()}


def label_table(source: Dataset) -> pd.DataFrame:
    """Ranks as whole numbers, and ordinal targets as their levels' text."""
    columns = [
        pd.Series(ranks).map(dict(enumerate(levels, 1))) if levels else pd.Series(ranks).astype("Int64")
        for ranks, levels in zip(source.ranks.T, _levels_of_labels(source.subgroups), strict=True)
    ]
    return pd.concat(columns, axis=1).set_axis(label_columns(source.subgroups), axis=1)


def _levels_of_labels(subgroups: Sequence[Subgroup]) -> list[tuple[str, ...]]:
    return [subgroup.levels for subgroup in subgroups for _ in subgroup.labels]


def _kinds(table: pd.DataFrame) -> dict[str, str]:
    return {str(name): "number" if dtype.kind in "iuf" else "category" for name, dtype in table.dtypes.items()}


def _free_name(source: Dataset, role: str) -> str:
    """The name that the user's file had for the weights or folds, unless another column has it."""
    taken = {*source.X, *label_columns(source.subgroups), id_column(source.recipe.get("id", ()))}
    name = (source.recipe.get(role) or [role])[0]
    while name in taken:
        name += "_"
    return name


def _rows_and_labels(source: Dataset, rows: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"row": rows, "label": np.array(label_columns(source.subgroups), object)[labels]})


def from_tables(folder: Path, entry: Entry) -> Dataset:
    """The dataset of an entry. Raises `ValueError` if a file does not hold what was written."""
    subgroups = tuple(Subgroup.from_json(subgroup) for subgroup in entry["subgroups"])
    labels, files, rows = pd.Index(label_columns(subgroups)), files_of(entry), entry["rows"]

    def read(file: str, length: int) -> list[pd.Series]:
        return read_columns(folder / file, files[file], length, entry.get("checksums", {}).get(file))

    main = iter(read(entry["file"], rows))
    X = _frame(entry["features"], main, rows)
    ranks = np.column_stack([_places(next(main), levels) for levels in _levels_of_labels(subgroups)])
    groups = next(main).to_numpy(object, na_value="") if entry["ids"] else None
    weights = next(main).to_numpy(float, copy=True) if entry.get("weights") else None
    folds = next(main).to_numpy(np.int64) if entry.get("folds") else None
    people = next(main).to_numpy(np.int64) if entry.get("people") else None
    label_features = offered = lines = None
    if part := entry.get("label_features"):
        names, *values = read(part["file"], len(labels))
        label_features = _frame(part["features"], values, len(labels)).set_axis(names.tolist())
    if part := entry.get("offered"):
        row, label = read(part["file"], part["rows"])
        offered = np.zeros(ranks.shape, bool)
        offered[row.to_numpy(np.intp), labels.get_indexer(label)] = True
    if part := entry.get("lines"):
        row, label, *values = read(part["file"], part["rows"])
        lines = Lines(row.to_numpy(np.intp), labels.get_indexer(label), _frame(part["features"], values, len(row)))
    return Dataset(
        entry["name"],
        X,
        ranks,
        subgroups,
        raw_scores=np.column_stack(read(entry["scores"], rows)) if entry["scores"] else None,
        groups=groups,
        people=people,
        recipe=entry["recipe"],
        weights=weights,
        folds=folds,
        label_features=label_features,
        line_features=entry.get("line_features", {}),
        feature_sets=entry.get("feature_sets", {}),
        published=entry.get("published", not entry["recipe"]),  # in format 1, catalogue data is that without a recipe
        offered=offered,
        lines=lines,
        remarks=tuple(entry.get("remarks", entry["recipe"].get("notes", ()))),
    )


def _frame(names: Iterable[str], columns: Iterable[pd.Series], rows: int) -> pd.DataFrame:
    """A frame of the next columns, as many as there are names."""
    return pd.DataFrame(dict(zip(names, columns, strict=False)), pd.RangeIndex(rows))


def _places(column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    if not levels:
        return column.to_numpy(float)
    if unknown := set(column.dropna()) - set(levels):
        raise ValueError(f"{listed(sorted(unknown))} is no level")
    return column.astype(object).map({level: place for place, level in enumerate(levels, 1)}).to_numpy(float)
