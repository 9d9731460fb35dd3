"""Prepared data: a folder with `dataset.json` and plain CSV files, which other programs can read too.

The manifest names each column and has a checksum of its values. Format 1 has no checksums, and nothing of a dataset
but its features, ranks, scores and ids. `docs/files.md` describes both.
"""

import errno
import json
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.conjoint import Conjoint, Data, row_count, sources_of
from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.files import refuse_overwrite, replacing, sync
from sgpnn_cli.reading.dataset import Dataset, Subgroup, id_column, label_columns
from sgpnn_cli.spreadsheet import as_typed, to_csv
from sgpnn_cli.tables.dates import MICROSECONDS_A_DAY, iso_days
from sgpnn_cli.tables.delimited import EXACT_FLOATS

FORMAT_VERSION = 2
MANIFEST = "dataset.json"

Kinds = list[tuple[str, str]]  # each column's name, and `number`, `date`, `category` or `id`


def input_files(path: Path) -> list[Path]:
    """What a command may read when it is given `path`, a file or a prepared folder."""
    return [path, path / MANIFEST, *path.glob("*.csv")]


def prepared_table(path: Path) -> Path | None:
    """The `data.csv` of a prepared folder, if `path` is that file or its folder. It is checked if its size changed."""
    table = path / "data.csv" if path.is_dir() else path
    if table.name != "data.csv" or not table.with_name(MANIFEST).is_file():
        return None
    with _opened(table.parent) as manifest:
        if table.is_file() and manifest.get("sizes", {}).get(table.name) != table.stat().st_size:
            if manifest["format"] > 1 and len(manifest["sources"]) > 1:
                raise ValueError("data.csv is not the file that was written")
            read_prepared(table.parent)
    return table


def _kinds(table: pd.DataFrame) -> dict[str, str]:
    return {str(name): "number" if dtype.kind in "iuf" else "category" for name, dtype in table.dtypes.items()}


def _layout(described: dict[str, Any]) -> dict[str, Kinds]:
    """The columns of each file of one source, in the order in which they are written."""
    subgroups = [Subgroup.from_json(group) for group in described["subgroups"]]
    labels, recipe = label_columns(subgroups), described["recipe"]
    dates = {name for name, kind in recipe.get("kinds", {}).items() if kind == "date"}
    main = [(name, "date" if name in dates else kind) for name, kind in described["features"].items()]
    main += zip(
        labels, ["category" if group.levels else "number" for group in subgroups for _ in group.labels], strict=True
    )
    main += [(id_column(recipe.get("id", ())), "id")] * described["ids"]
    main += [(described[key], "number") for key in ("weights", "folds") if described.get(key)]
    files = {described["file"]: main}
    if described["scores"]:
        files[described["scores"]] = [(name, "number") for name in labels]
    if about := described.get("label_features"):
        files[about["file"]] = [("label", "id"), *about["features"].items()]
    return files


def _checksum(values: pd.Series, kind: str) -> int:
    """Of a column's values, such that a program may save `1` as `1.0`, round to 15 digits, or save the id 007 as 7."""
    if kind in ("number", "date"):
        with np.errstate(over="ignore"):
            numbers = values.to_numpy(np.float64, na_value=np.nan).astype("<f4")
        return zlib.crc32(np.where(np.isnan(numbers), np.inf, numbers + 0).astype("<f4").tobytes())
    texts = map(str, values.to_numpy(object, na_value="").tolist())
    return zlib.crc32(
        "\0".join(text.lstrip("0") for text in texts).encode() if kind == "id" else "\0".join(texts).encode()
    )


def _labels(source: Dataset) -> pd.DataFrame:
    """Ranks as whole numbers, and ordinal targets as their levels' text."""
    levels = [group.levels for group in source.subgroups for _ in group.labels]
    columns = [
        pd.Series(ranks).map(dict(enumerate(texts, 1))) if texts else pd.Series(ranks).astype("Int64")
        for ranks, texts in zip(source.ranks.T, levels, strict=True)
    ]
    return pd.concat(columns, axis=1).set_axis(label_columns(source.subgroups), axis=1)


def _described(source: Dataset, stem: str) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """A source's part of the manifest, and its files."""
    taken = {*source.X, *label_columns(source.subgroups), id_column(source.recipe.get("id", ()))}

    def column(role: str, values: np.ndarray | None) -> str | None:
        name = source.recipe.get(role) or role
        name = name if isinstance(name, str) else name[0]
        while name in taken:
            name += "_"
        return None if values is None else name

    about = source.label_features
    described: dict[str, Any] = {
        "name": source.name,
        "file": f"{stem}.csv",
        "rows": len(source),
        "features": _kinds(source.X),
        "subgroups": [asdict(group) for group in source.subgroups],
        "ids": source.groups is not None,
        "weights": column("weight", source.weights),
        "folds": column("fold", source.folds),
        "scores": None if source.raw_scores is None else f"{stem}-scores.csv",
        "label_features": None if about is None else {"file": f"{stem}-labels.csv", "features": _kinds(about)},
        "line_features": source.line_features,
        "feature_sets": source.feature_sets,
        "published": source.published,
        "recipe": source.recipe,
        "checksums": {},
    }
    per_row = [pd.Series(values) for values in (source.groups, source.weights, source.folds) if values is not None]
    contents = [pd.concat([source.X.reset_index(drop=True), _labels(source), *per_row], axis=1)]
    contents += [] if source.raw_scores is None else [pd.DataFrame(source.raw_scores)]
    contents += [] if about is None else [about.reset_index(allow_duplicates=True)]
    tables = {}
    for (file, kinds), table in zip(_layout(described).items(), contents, strict=True):
        described["checksums"][file] = [_checksum(table.iloc[:, i], kind) for i, (_, kind) in enumerate(kinds)]
        for i, (_, kind) in enumerate(kinds):
            if kind == "date":  # as dates, not as the day numbers that a model sees
                table.isetitem(i, np.rint(table.iloc[:, i].to_numpy() * MICROSECONDS_A_DAY).astype("datetime64[us]"))
        tables[file] = table.set_axis([name for name, _ in kinds], axis=1)
    return described, tables


def write_prepared(data: Data, folder: Path, expand: bool = False, inputs: Iterable[Path] = ()) -> None:
    """Write `data` into `folder`. Conjoint data is written as its sources, and with `expand` as the product too.

    No file is replaced before all are on the disk. Files that are not part of prepared data stay.
    """
    is_product = isinstance(data, Conjoint)
    parts = [
        _described(source, f"source-{i + 1}" if is_product else "data") for i, source in enumerate(sources_of(data))
    ]
    tables = {name: table for _, own in parts for name, table in own.items()}
    inputs, earlier = list(inputs), _files_of(folder)
    for name in {*tables, "data.csv", *earlier}:
        refuse_overwrite(folder / name, inputs)
        if (folder / name).exists() and not (folder / MANIFEST).exists():
            raise InputError(f"{folder / name} is not prepared data, and would be overwritten. Choose another --out.")
    with ExitStack() as stack:
        if not folder.exists():
            stack.callback(_remove_if_empty, folder)
        staged = {}
        for name, table in tables.items():
            staged[name] = stack.enter_context(replacing(folder / name))
            staged[name].write_bytes(to_csv(table).encode())
        if expand and isinstance(data, Conjoint):
            staged["data.csv"] = stack.enter_context(replacing(folder / "data.csv"))
            _write_product(data, staged["data.csv"])
        for path in staged.values():
            sync(path)
        manifest = {
            "format": FORMAT_VERSION,
            "name": data.name,
            "rows": row_count(data),
            "sizes": {name: path.stat().st_size for name, path in staged.items()},
            "sources": [described for described, _ in parts],
        }
        # Entered last, it is renamed first: if the power fails among the renames, its checksums show the mixture.
        stack.enter_context(replacing(folder / MANIFEST)).write_bytes(json.dumps(manifest, indent=1).encode() + b"\n")
    for name in earlier - staged.keys():
        (folder / name).unlink(missing_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _files_of(folder: Path) -> set[str]:
    """The tables that an earlier `prepare` wrote into a folder."""
    with suppress(InputError), _opened(folder) as manifest:
        return {"data.csv", *(Path(name).name for described in manifest["sources"] for name in _layout(described))}
    return set()


def _lines(table: pd.DataFrame) -> list[bytes]:
    return to_csv(table, header=False, line_end="\0\n").encode().split(b"\0\n")[:-1]


def _write_product(data: Conjoint, path: Path) -> None:
    """Stream every row of the product. Each source's rows are turned into text once."""
    rendered = [list(zip(_lines(source.X), _lines(_labels(source)), strict=True)) for source in data.sources]
    size = sum(row_count(data) // len(rows) * sum(len(x) + len(y) + 2 for x, y in rows) for rows in rendered)
    if size > shutil.disk_usage(path.parent).free:
        raise OSError(errno.ENOSPC, f"the product needs {size / 1e9:,.1f} GB, more than the disk has free", str(path))
    header = [*(name for source in data.sources for name in source.X), *label_columns(data.subgroups)]
    with path.open("wb") as file:
        file.write(to_csv(pd.DataFrame(columns=header)).encode())
        for outer in product(*rendered[:-1]):
            features, labels = (b",".join(cells) for cells in zip(*outer, strict=True))
            file.write(b"".join([b"%b,%b,%b,%b\n" % (features, x, labels, y) for x, y in rendered[-1]]))


@contextmanager
def _opened(folder: Path) -> Iterator[dict[str, Any]]:
    """The manifest. What goes wrong while it is used is damage."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is a folder, but not one that `sgpnn prepare` wrote: it has no {MANIFEST}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer sgpnn (data format {manifest['format']}). Upgrade.")
        yield manifest
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, FileNotFoundError) as error:
        raise InputError(
            f"The prepared data in {folder} is damaged or was changed ({str(error).strip()}). Prepare it again, or "
            "copy its data.csv elsewhere and give that file with label options."
        ) from None


def read_prepared(folder: Path) -> Data:
    """Open what `write_prepared` wrote."""
    with _opened(folder) as manifest:
        sources = tuple(_read_source(folder, described) for described in manifest["sources"])
        return sources[0] if len(sources) == 1 else Conjoint(manifest["name"], sources)


def _read_source(folder: Path, described: dict[str, Any]) -> Dataset:
    subgroups = tuple(Subgroup.from_json(group) for group in described["subgroups"])
    levels = [group.levels for group in subgroups for _ in group.labels]
    layout, rows = _layout(described), described["rows"]

    def columns(file: str, rows: int) -> list[pd.Series]:
        return _read(folder / file, layout[file], rows, described.get("checksums", {}).get(file))

    def frame(names: Iterable[str], values: Iterable[pd.Series], rows: int) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(names, values, strict=False)), pd.RangeIndex(rows))

    main = iter(columns(described["file"], rows))
    X = frame(described["features"], main, rows)
    ranks = np.column_stack([_places(next(main), texts) for texts in levels])
    groups = next(main).to_numpy(object, na_value="") if described["ids"] else None
    weights = next(main).to_numpy(float, copy=True) if described.get("weights") else None
    folds = next(main).to_numpy(np.int64) if described.get("folds") else None
    label_features = None
    if about := described.get("label_features"):
        names, *values = columns(about["file"], len(levels))
        label_features = frame(about["features"], values, len(levels)).set_axis(names.tolist())
    return Dataset(
        described["name"],
        X,
        ranks,
        subgroups,
        np.column_stack(columns(described["scores"], rows)) if described["scores"] else None,
        groups,
        described["recipe"],
        weights,
        folds,
        label_features,
        described.get("line_features", {}),
        described.get("feature_sets", {}),
        described.get("published", not described["recipe"]),  # in format 1, catalogue data is that without a recipe
    )


def _places(column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    if not levels:
        return column.to_numpy(float)
    if unknown := set(column.dropna()) - set(levels):
        raise ValueError(f"{listed(sorted(unknown))} is no level")
    return column.astype(object).map({text: place for place, text in enumerate(levels, 1)}).to_numpy(float)


def _read(path: Path, kinds: Kinds, rows: int, checksums: list[int] | None) -> list[pd.Series]:
    """A file's columns, found by their names. Columns of one name keep their order."""
    options: dict[str, Any] = {"header": None, "keep_default_na": False, "encoding": "utf-8-sig"}
    places = defaultdict(list)
    header = pd.read_csv(path, nrows=1, dtype=str, **options).iloc[0].tolist()
    for place, name in enumerate(header):
        places[as_typed(name)].append(place)
    found = [places[name].pop(0) if places[name] else -1 for name, _ in kinds]
    if absent := [name for (name, _), place in zip(kinds, found, strict=True) if place < 0]:
        raise ValueError(f"{path.name} lacks {listed(absent)}")
    dtypes = {place: float if kind == "number" else str for place, (_, kind) in zip(found, kinds, strict=True)}
    options |= {"header": 0, "names": range(len(header)), "na_values": [""], **EXACT_FLOATS}
    table = pd.read_csv(path, dtype=dtypes, **options)
    if len(table) != rows:
        raise ValueError(f"{path.name} has {len(table)} rows instead of {rows}")
    if checksums is None:
        with path.open("rb") as file:
            file.seek(-1, 2)
            if file.read() not in b"\r\n":
                raise ValueError(f"{path.name} ends within a line")
    columns = []
    for i, (place, (name, kind)) in enumerate(zip(found, kinds, strict=True)):
        column = table[place]
        if kind == "date":
            column = pd.Series(iso_days(column.tolist()))
        elif kind != "number":
            column = column.astype("category").cat.rename_categories(as_typed)
        if checksums is not None and _checksum(column, kind) != checksums[i]:
            raise ValueError(f"the column {name} of {path.name} does not hold what was written")
        columns.append(column)
    return columns
