"""One dataset as the tables of a prepared folder with its entry in the manifest, and back.

Where rows list their lines, the answers stand with those. Otherwise each label has a column.

An entry of an older format lacks some keys. Format 3 has no `people` or `times`, and a column for each label even
beside its `offered` and `lines`. Format 2 has no offers, and holds line features as columns of the features, as
`Dataset.wide` does. Format 1 has only features, ranks, scores and ids.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.checked_csv import Kinds, as_written, read_columns
from sgpnn_cli.errors import listed
from sgpnn_cli.rankings.offers import Lines, Offer
from sgpnn_cli.reading.dataset import Dataset, Subgroup, free_names, id_column, label_columns

Entry = dict[str, Any]

_PER_ROW = {"weights": "weight", "folds": "fold", "people": "person", "times": "time"}  # with their usual columns
_OF_LINES = ("listed", "lines", "offered")  # an entry's keys for a file of lines; the first that it has counts


def files_of(entry: Entry) -> dict[str, Kinds]:
    """The columns of each file of a source, in the order in which they are written."""
    subgroups = list(map(Subgroup.from_json, entry["subgroups"]))
    labels, recipe = label_columns(subgroups), entry["recipe"]

    def with_dates(features: dict[str, str]) -> Kinds:
        kinds = recipe.get("kinds", {})
        return [(name, "date" if kinds.get(name) == "date" else kind) for name, kind in features.items()]

    main = with_dates(entry["features"])
    answers = {name: entry.get("renamed", {}).get(name, name) for name in ("row", *labels)}
    if entry.get("listed"):
        main.append((answers["row"], "number"))
    else:
        levels = _levels_of_labels(subgroups)
        main += [(answers[name], "category" if each else "number") for name, each in zip(labels, levels, strict=True)]
    if entry["ids"]:
        main.append((id_column(recipe.get("id", ())), "id"))
    for key in filter(entry.get, _PER_ROW):
        main.append((entry[key], "date" if key == "times" and recipe.get("dated") else "number"))

    files = {entry["file"]: main}
    if entry["scores"]:
        files[entry["scores"]] = [(name, "number") for name in labels]
    if part := entry.get("label_features"):
        files[part["file"]] = [("label", "id"), *part["features"].items()]
    for part in filter(None, map(entry.get, _OF_LINES)):
        numbers = [(name, "number") for name in part.get("numbers", ())]
        features = with_dates(part.get("features", {}))
        files[part["file"]] = [("row", "number"), ("label", "category"), *numbers, *features]
    return files


def lines_part(entry: Entry) -> Entry | None:
    """The part of an entry that describes its file of lines, if it has one."""
    return next(filter(None, map(entry.get, _OF_LINES)), None)


def to_tables(source: Dataset, stem: str) -> tuple[Entry, dict[str, pd.DataFrame]]:
    """A source's entry in the manifest, and its tables under their file names."""
    answers = _columns(label_table(source)) if source.listed is None else [np.arange(len(source))]
    per_row = [values for key in ("groups", *_PER_ROW) if (values := getattr(source, key)) is not None]
    columns = {f"{stem}.csv": [*_columns(source.X), *answers, *per_row]}  # of each file, in the order of `files_of`
    entry: Entry = {
        "name": source.name,
        "file": f"{stem}.csv",
        "rows": len(source),
        "features": _kinds(source.X),
        "subgroups": list(map(asdict, source.subgroups)),
        "ids": source.groups is not None,
        **_column_names(source),
        "scores": None,
        "line_features": source.line_features,
        "feature_sets": source.feature_sets,
        "published": source.published,
        "recipe": source.recipe,
        "remarks": source.remarks,
    }
    if source.listed is None and (scores := source.raw_scores) is not None:
        entry["scores"] = file = f"{stem}-scores.csv"
        columns[file] = list(scores.T)
    if (features := source.label_features) is not None:
        file = f"{stem}-labels.csv"
        columns[file] = [features.index, *_columns(features)]
        entry["label_features"] = {"file": file, "features": _kinds(features)}
    if (lines := source.listed) is not None:
        file, names = f"{stem}-lines.csv", np.array(label_columns(source.subgroups), object)
        numbers = {"place": lines.places, "rank": pd.array(source.line_ranks, "Int64"), "score": source.line_scores}
        numbers = {name: values for name, values in numbers.items() if values is not None}
        features = pd.DataFrame(lines.values)
        columns[file] = [lines.rows, names[lines.labels], *numbers.values(), *_columns(features)]
        entry["listed"] = {"file": file, "rows": len(lines), "numbers": list(numbers), "features": _kinds(features)}

    tables, entry["checksums"] = {}, {}
    for file, kinds in files_of(entry).items():
        tables[file], entry["checksums"][file] = as_written(list(map(pd.Series, columns[file])), kinds)
    return entry, tables


def _columns(table: pd.DataFrame) -> list[Any]:
    return [column for _, column in table.items()]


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


def _column_names(source: Dataset) -> Entry:
    """The entry's keys that name columns of the main file. No two of those may have one name.

    Weights, folds and times are called as in the user's file. Answers that cannot keep their names are `renamed`.
    """
    taken = [*source.X, *([] if source.groups is None else [id_column(source.recipe.get("id", ()))])]
    answers = label_columns(source.subgroups) if source.listed is None else ["row"]
    wanted = [source.recipe.get(column, [column])[0] for column in _PER_ROW.values()]
    free = iter(free_names([*answers, *wanted], taken))
    renamed = {name: other for name, other in zip(answers, free, strict=False) if other != name}
    names = {key: None if getattr(source, key) is None else name for key, name in zip(_PER_ROW, free, strict=True)}
    return names | {"renamed": renamed} if renamed else names


def from_tables(folder: Path, entry: Entry) -> Dataset:
    """The dataset of an entry. Raises `ValueError` if a file does not hold what was written."""
    subgroups = tuple(map(Subgroup.from_json, entry["subgroups"]))
    labels, files, rows = pd.Index(label_columns(subgroups)), files_of(entry), entry["rows"]

    def read(file: str, length: int) -> list[pd.Series]:
        return read_columns(folder / file, files[file], length, entry.get("checksums", {}).get(file, ()))

    main = iter(read(entry["file"], rows))
    X, lines = _frame(entry["features"], main, rows), None
    if part := lines_part(entry):
        row, label, *columns = read(part["file"], part["rows"])
        numbers = {name: columns.pop(0).to_numpy(float, copy=True) for name in part.get("numbers", ())}
        places = numbers["place"].astype(np.intp) if "place" in numbers else None
        values = _frame(part["features"], columns, len(row)) if columns else None
        lines = Lines(row.to_numpy(np.intp), labels.get_indexer(label), values, places)
    if entry.get("listed"):
        next(main)  # the rows' numbers
        ranks, scores = numbers["rank"], numbers.get("score")
    else:
        offer = Offer([len(labels)], rows, lines)
        ranks = offer.from_table(np.column_stack([_places(next(main), each) for each in _levels_of_labels(subgroups)]))
        scores = offer.from_table(np.column_stack(read(entry["scores"], rows))) if entry["scores"] else None
    groups = next(main).to_numpy(object, na_value="") if entry["ids"] else None
    per_row = {
        key: next(main).to_numpy(np.int64 if key in ("folds", "people") else float, copy=True)
        for key in filter(entry.get, _PER_ROW)
    }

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
        recipe=entry["recipe"],
        label_features=label_features,
        line_features=entry.get("line_features", {}),
        feature_sets=entry.get("feature_sets", {}),
        published=entry.get("published", not entry["recipe"]),  # in format 1, catalogue data is that without a recipe
        listed=lines,
        remarks=tuple(entry.get("remarks", entry["recipe"].get("notes", ()))),
        **per_row,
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
