"""Prepared data: a folder with `dataset.json` and plain CSV files, which other programs can read too.

This module writes the folder whole or not at all. `prepared_source` says what its files hold.
"""

import errno
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from sgpnn_cli.datasets.conjoint import Conjoint, Data, row_count, sources_of
from sgpnn_cli.datasets.prepared_source import files_of, from_tables, label_table, lines_part, to_tables
from sgpnn_cli.errors import InputError
from sgpnn_cli.files import refuse_overwrite, replacing, sync
from sgpnn_cli.reading.dataset import Dataset, label_columns
from sgpnn_cli.spreadsheet import to_csv

FORMAT_VERSION = 4
MANIFEST = "dataset.json"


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


def prepared_with_offers(path: Path) -> Dataset | None:
    """The dataset of a prepared folder or its `data.csv`, if it has offers or lines, which `data.csv` does not hold."""
    table = prepared_table(path)
    if table is None:
        return None
    with _opened(table.parent) as manifest:
        entry, *others = manifest["sources"]
        return from_tables(table.parent, entry) if lines_part(entry) and not others else None


def write_prepared(data: Data, folder: Path, expand: bool = False, inputs: Iterable[Path] = ()) -> None:
    """Write `data` into `folder`. Conjoint data is written as its sources, and with `expand` as the product too.

    No file is replaced before all are on the disk. Files that are not part of prepared data stay.
    """
    entries = []
    tables: dict[str, pd.DataFrame] = {}
    for number, source in enumerate(sources_of(data), start=1):
        entry, of_source = to_tables(source, f"source-{number}" if isinstance(data, Conjoint) else "data")
        entries.append(entry)
        tables |= of_source
    inputs, earlier = list(inputs), _earlier_files(folder)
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
            "sources": entries,
        }
        # Entered last, it is renamed first: if the power fails among the renames, its checksums show the mixture.
        stack.enter_context(replacing(folder / MANIFEST)).write_bytes(json.dumps(manifest, indent=1).encode() + b"\n")
    for name in earlier - staged.keys():
        (folder / name).unlink(missing_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _earlier_files(folder: Path) -> set[str]:
    """The tables that an earlier `prepare` wrote into a folder."""
    with suppress(InputError), _opened(folder) as manifest:
        return {"data.csv", *(Path(name).name for entry in manifest["sources"] for name in files_of(entry))}
    return set()


def _csv_lines(table: pd.DataFrame) -> list[bytes]:
    """Each row as CSV, without its line end. A zero byte tells that from a line break within a cell."""
    return to_csv(table, header=False, line_end="\0\n").encode().split(b"\0\n")[:-1]


def _write_product(data: Conjoint, path: Path) -> None:
    """Stream every row of the product: all features, and then all labels. Each source's rows become text once."""
    sources = [source.wide() for source in data.sources]
    texts = [list(zip(_csv_lines(source.X), _csv_lines(label_table(source)), strict=True)) for source in sources]
    size = 0
    for rows in texts:
        size += row_count(data) // len(rows) * sum(len(x) + len(y) + len(",,") for x, y in rows)
    if size > shutil.disk_usage(path.parent).free:
        raise OSError(errno.ENOSPC, f"the product needs {size / 1e9:,.1f} GB, more than the disk has free", str(path))
    header = [*(name for source in sources for name in source.X), *label_columns(data.subgroups)]
    with path.open("wb") as file:
        file.write(to_csv(pd.DataFrame(columns=header)).encode())
        for outer in product(*texts[:-1]):
            features, labels = (b",".join(cells) for cells in zip(*outer, strict=True))
            file.write(b"".join([b"%b,%b,%b,%b\n" % (features, x, labels, y) for x, y in texts[-1]]))


@contextmanager
def _opened(folder: Path) -> Iterator[dict[str, Any]]:
    """The manifest. What goes wrong while it is used is damage."""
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
        sources = tuple(from_tables(folder, entry) for entry in manifest["sources"])
        return sources[0] if len(sources) == 1 else Conjoint(manifest["name"], sources)
