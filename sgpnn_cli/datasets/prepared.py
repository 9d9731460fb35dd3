"""Prepared data: a folder with `dataset.json` and plain CSV files, which other programs can read too."""

import errno
import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.conjoint import Conjoint, Data, row_count, sources_of
from sgpnn_cli.datasets.dataset import Dataset, Subgroup, feature_kinds, label_columns
from sgpnn_cli.errors import InputError
from sgpnn_cli.files import refuse_overwrite, replacing, write_text
from sgpnn_cli.spreadsheet import as_typed, to_csv
from sgpnn_cli.tables.dates import MICROSECONDS_A_DAY, iso_days

FORMAT_VERSION = 1
MANIFEST = "dataset.json"


def input_files(path: Path) -> list[Path]:
    """What a command may read when it is given `path`, a file or a prepared folder."""
    return [path, path / MANIFEST, *path.glob("*.csv")]


def prepared_table(path: Path) -> Path | None:
    """The `data.csv` of a prepared folder, if `path` is that file or its folder."""
    table = path / "data.csv" if path.is_dir() else path
    return table if table.name == "data.csv" and table.with_name(MANIFEST).is_file() else None


def id_column(names: Sequence[str]) -> str:
    """What the one column is called that holds the ids from these columns."""
    return ", ".join(names) or "id"


def _dates(features: Iterable[str], recipe: dict[str, Any]) -> list[str]:
    return [name for name in features if recipe.get("kinds", {}).get(name) == "date"]


def _features(source: Dataset) -> pd.DataFrame:
    """Dates as dates, not as the day numbers that a model sees."""
    table = source.X.reset_index(drop=True)
    for name in _dates(table, source.recipe):
        table[name] = np.rint(table[name].to_numpy() * MICROSECONDS_A_DAY).astype("datetime64[us]")
    return table


def _labels(source: Dataset, names: Sequence[str]) -> pd.DataFrame:
    """Ranks as whole numbers, and ordinal targets as their levels' text."""
    levels = [group.levels for group in source.subgroups for _ in group.labels]
    columns = [
        pd.Series(ranks).map(dict(enumerate(texts, 1))) if texts else pd.Series(ranks).astype("Int64")
        for ranks, texts in zip(source.ranks.T, levels, strict=True)
    ]
    return pd.concat(columns, axis=1).set_axis(names, axis=1)


def write_prepared(data: Data, folder: Path, expand: bool = False, inputs: Iterable[Path] = ()) -> None:
    """Write `data` into `folder`. Conjoint data is written as its sources, and with `expand` as the product too."""
    tables, described = {}, []
    for i, source in enumerate(sources_of(data)):
        stem = f"source-{i + 1}" if isinstance(data, Conjoint) else "data"
        names = label_columns(source.subgroups)
        ids = [] if source.groups is None else [pd.Series(source.groups, name=id_column(source.recipe.get("id", ())))]
        tables[f"{stem}.csv"] = pd.concat([_features(source), _labels(source, names), *ids], axis=1)
        if source.raw_scores is not None:
            tables[f"{stem}-scores.csv"] = pd.DataFrame(source.raw_scores, columns=names)
        described.append(
            {
                "name": source.name,
                "file": f"{stem}.csv",
                "rows": len(source),
                "features": feature_kinds(source),
                "subgroups": [asdict(group) for group in source.subgroups],
                "ids": source.groups is not None,
                "scores": None if source.raw_scores is None else f"{stem}-scores.csv",
                "recipe": source.recipe,
            }
        )
    for name in {*tables, "data.csv"}:
        refuse_overwrite(folder / name, inputs)
        if (folder / name).exists() and not (folder / MANIFEST).exists():
            raise InputError(f"{folder / name} is not prepared data, and would be overwritten. Choose another --out.")
    manifest = {"format": FORMAT_VERSION, "name": data.name, "rows": row_count(data), "sources": described}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
    for name, table in tables.items():
        write_text(folder / name, to_csv(table))
    if expand and isinstance(data, Conjoint):
        _write_product(data, folder / "data.csv")


def _lines(table: pd.DataFrame) -> list[bytes]:
    return to_csv(table, header=False, line_end="\0\n").encode().split(b"\0\n")[:-1]


def _write_product(data: Conjoint, path: Path) -> None:
    """Stream every row of the product. Each source's rows are turned into text once."""
    rendered = [
        list(zip(_lines(source.X), _lines(_labels(source, label_columns(source.subgroups))), strict=True))
        for source in data.sources
    ]
    size = sum(row_count(data) // len(rows) * sum(len(x) + len(y) + 2 for x, y in rows) for rows in rendered)
    if size > shutil.disk_usage(path.parent).free:
        raise OSError(errno.ENOSPC, f"the product needs {size / 1e9:,.1f} GB, more than the disk has free", str(path))
    header = [*(name for source in data.sources for name in source.X), *label_columns(data.subgroups)]
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(to_csv(pd.DataFrame(columns=header)).encode())
        for outer in product(*rendered[:-1]):
            features, labels = (b",".join(cells) for cells in zip(*outer, strict=True))
            file.write(b"".join([b"%b,%b,%b,%b\n" % (features, x, labels, y) for x, y in rendered[-1]]))


def read_prepared(folder: Path) -> Data:
    """Open what `write_prepared` wrote."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is a folder, but not one that `sgpnn prepare` wrote: it has no {MANIFEST}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer sgpnn (data format {manifest['format']}). Upgrade.")
        sources = tuple(_read_source(folder, described) for described in manifest["sources"])
        return sources[0] if len(sources) == 1 else Conjoint(manifest["name"], sources)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"The prepared data in {folder} is damaged ({error}). Prepare it again.") from None


def _read_source(folder: Path, described: dict[str, Any]) -> Dataset:
    subgroups = tuple(Subgroup.from_json(group) for group in described["subgroups"])
    levels = [group.levels for group in subgroups for _ in group.labels]
    count = len(described["features"])
    dates = _dates(described["features"], described["recipe"])
    is_text = [kind == "category" or name in dates for name, kind in described["features"].items()]
    is_text += [bool(texts) for texts in levels] + [True] * described["ids"]
    table = _read(folder / described["file"], [str if text else float for text in is_text], described["rows"])
    for i in np.flatnonzero(is_text).tolist():
        table[i] = table[i].astype("category").cat.rename_categories(as_typed)
    for i, name in enumerate(described["features"]):
        if name in dates:
            table[i] = iso_days(table[i].tolist())
    for i, texts in enumerate(levels, count):
        if texts:
            table[i] = table[i].astype(object).map({text: place for place, text in enumerate(texts, 1)})
    scores = described["scores"] and _read(folder / described["scores"], [float] * len(levels), len(table)).to_numpy()
    return Dataset(
        described["name"],
        table.iloc[:, :count].set_axis(list(described["features"]), axis=1),
        table.iloc[:, count : count + len(levels)].to_numpy(float, copy=True),
        subgroups,
        scores,
        table.iloc[:, -1].to_numpy(object, na_value="") if described["ids"] else None,
        described["recipe"],
    )


def _read(path: Path, kinds: Sequence[type], rows: int) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        header=0,
        names=range(len(kinds)),
        dtype=dict(enumerate(kinds)),
        keep_default_na=False,
        na_values=[""],
    )
    if len(table) != rows:
        raise ValueError(f"{path.name} has {len(table)} rows instead of {rows}")
    return table
