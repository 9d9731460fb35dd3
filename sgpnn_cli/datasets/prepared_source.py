"""One dataset as the tables of a prepared folder with its entry in the manifest, and back.

Where rows list their lines, the answers stand with those. Otherwise each label has a column.

An entry of an older format lacks some keys. Format 3 has no `people` or `times`, and a column for each label even
beside its `offered` and `lines`. Format 2 has no offers, and holds line features as columns of the features, as
`Dataset.wide` does. Format 1 has only features, ranks, scores and ids.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.checked_csv import Kinds, as_written, checksums_of, read_columns
from sgpnn_cli.errors import listed
from sgpnn_cli.rankings.offers import Lines, Offer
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
    if listed_part := entry.get("listed"):
        main.append(("row", "number"))
    else:
        levels = _levels_of_labels(subgroups)
        main += [(name, "category" if each else "number") for name, each in zip(labels, levels, strict=True)]
    if entry["ids"]:
        main.append((id_column(recipe.get("id", ())), "id"))
    main += [(entry[key], "number") for key in ("weights", "folds", "people") if entry.get(key)]
    if entry.get("times"):
        main.append((entry["times"], "date" if recipe.get("dated") else "number"))
    files = {entry["file"]: main}
    if entry["scores"]:
        files[entry["scores"]] = [(name, "number") for name in labels]
    if part := entry.get("label_features"):
        files[part["file"]] = [("label", "id"), *part["features"].items()]
    if part := entry.get("offered"):
        files[part["file"]] = _ROW_AND_LABEL
    if part := entry.get("lines"):
        files[part["file"]] = [*_ROW_AND_LABEL, *with_dates(part["features"])]
    if part := listed_part:
        numbers = [(name, "number") for name in part["numbers"]]
        files[part["file"]] = [*_ROW_AND_LABEL, *numbers, *with_dates(part["features"])]
    return files


def to_tables(source: Dataset, stem: str) -> tuple[Entry, dict[str, pd.DataFrame]]:
    """A source's entry in the manifest, and its tables under their file names."""
    optional = (source.groups, source.weights, source.folds, source.people, source.times)
    per_row = [pd.Series(values) for values in optional if values is not None]
    answers = label_table(source) if source.listed is None else pd.Series(np.arange(len(source)))
    tables = {f"{stem}.csv": pd.concat([source.X.reset_index(drop=True), answers, *per_row], axis=1)}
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
        "times": None if source.times is None else _free_name(source, "time"),
        "scores": None,
        "line_features": source.line_features,
        "feature_sets": source.feature_sets,
        "published": source.published,
        "recipe": source.recipe,
        "remarks": source.remarks,
    }
    if source.line_scores is not None and source.listed is None:
        entry["scores"] = f"{stem}-scores.csv"
        tables[entry["scores"]] = pd.DataFrame(source.raw_scores)
    if source.label_features is not None:
        file = f"{stem}-labels.csv"
        tables[file] = source.label_features.reset_index(allow_duplicates=True)
        entry["label_features"] = {"file": file, "features": _kinds(source.label_features)}
    if (lines := source.listed) is not None:
        file, names = f"{stem}-lines.csv", np.array(label_columns(source.subgroups), object)
        numbers = {"place": lines.places, "rank": pd.array(source.line_ranks, "Int64"), "score": source.line_scores}
        numbers = {name: values for name, values in numbers.items() if values is not None}
        table = pd.DataFrame({"row": lines.rows, "label": names[lines.labels], **numbers})
        values = table[[]] if lines.values is None else lines.values.reset_index(drop=True)
        tables[file] = pd.concat([table, values], axis=1)
        entry["listed"] = {"file": file, "rows": len(lines), "numbers": list(numbers), "features": _kinds(values)}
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
    """The name that the user's file had for the weights, folds or times, unless another column has it."""
    taken = {*source.X, *label_columns(source.subgroups), id_column(source.recipe.get("id", ()))}
    name = (source.recipe.get(role) or [role])[0]
    while name in taken:
        name += "_"
    return name


def from_tables(folder: Path, entry: Entry) -> Dataset:
    """The dataset of an entry. Raises `ValueError` if a file does not hold what was written."""
    subgroups = tuple(Subgroup.from_json(subgroup) for subgroup in entry["subgroups"])
    labels, files, rows = pd.Index(label_columns(subgroups)), files_of(entry), entry["rows"]

    def read(file: str, length: int) -> list[pd.Series]:
        return read_columns(folder / file, files[file], length, entry.get("checksums", {}).get(file))

    main = iter(read(entry["file"], rows))
    X = _frame(entry["features"], main, rows)
    if part := entry.get("listed"):
        next(main)  # the rows' numbers
        row, label, *columns = read(part["file"], part["rows"])
        numbers = {name: columns.pop(0).to_numpy(float, copy=True) for name in part["numbers"]}
        places = numbers["place"].astype(np.intp) if "place" in numbers else None
        values = _frame(part["features"], columns, len(row)) if part["features"] else None
        lines: Lines | None = Lines(row.to_numpy(np.intp), labels.get_indexer(label), values, places)
        ranks, scores = numbers["rank"], numbers.get("score")
    else:
        lines = _lines_of_format_3(entry, labels, read)
        offer = Offer([len(labels)], rows, lines)
        ranks = offer.from_table(np.column_stack([_places(next(main), each) for each in _levels_of_labels(subgroups)]))
        scores = offer.from_table(np.column_stack(read(entry["scores"], rows))) if entry["scores"] else None
    groups = next(main).to_numpy(object, na_value="") if entry["ids"] else None
    weights = next(main).to_numpy(float, copy=True) if entry.get("weights") else None
    folds = next(main).to_numpy(np.int64) if entry.get("folds") else None
    people = next(main).to_numpy(np.int64) if entry.get("people") else None
    times = next(main).to_numpy(float, copy=True) if entry.get("times") else None
    label_features = None
    if part := entry.get("label_features"):
        names, *columns = read(part["file"], len(labels))
        label_features = _frame(part["features"], columns, len(labels)).set_axis(names.tolist())
    return Dataset(
        entry["name"],
        X,
        ranks,
        subgroups,
        line_scores=scores,
        groups=groups,
        people=people,
        recipe=entry["recipe"],
        weights=weights,
        folds=folds,
        times=times,
        label_features=label_features,
        line_features=entry.get("line_features", {}),
        feature_sets=entry.get("feature_sets", {}),
        published=entry.get("published", not entry["recipe"]),  # in format 1, catalogue data is that without a recipe
        listed=lines,
        remarks=tuple(entry.get("remarks", entry["recipe"].get("notes", ()))),
    )


def _lines_of_format_3(entry: Entry, labels: pd.Index, read: Callable[[str, int], list[pd.Series]]) -> Lines | None:
    part = entry.get("lines") or entry.get("offered")
    if not part:
        return None
    row, label, *columns = read(part["file"], part["rows"])
    values = _frame(part["features"], columns, len(row)) if columns else None
    return Lines(row.to_numpy(np.intp), labels.get_indexer(label), values)


def _frame(names: Iterable[str], columns: Iterable[pd.Series], rows: int) -> pd.DataFrame:
    """A frame of the next columns, as many as there are names."""
    return pd.DataFrame(dict(zip(names, columns, strict=False)), pd.RangeIndex(rows))


def _places(column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    if not levels:
        return column.to_numpy(float)
    if unknown := set(column.dropna()) - set(levels):
        raise ValueError(f"{listed(sorted(unknown))} is no level")
    return column.astype(object).map({level: place for place, level in enumerate(levels, 1)}).to_numpy(float)
