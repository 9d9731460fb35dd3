"""Spec files: finding one by its name, telling it from data, and saving one among the results."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import yaml

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.experiment.folder import seen_from
from sgpnn_cli.experiment.spec import Spec
from sgpnn_cli.files import shipped
from sgpnn_cli.reading.options import SHEETS
from sgpnn_cli.tables.suffixes import is_data_file


def shipped_specs() -> dict[str, Path]:
    return {spec.stem: spec for spec in sorted(shipped("experiments").glob("*.yaml"))}


def spec_path(name: str) -> Path:
    """A spec file, or the shipped spec of that name (`table4`, or `experiments/table4.yaml` outside a clone)."""
    path = Path(name)
    if path.is_file():
        return path
    ours = shipped_specs()
    if name in ours or (path.parent == Path("experiments") and path.stem in ours):
        return ours[path.stem]
    raise InputError(f"There is no file {name}, and no shipped spec of that name. {suggest(path.stem, ours)}")


def named_spec(sources: Sequence[Any], has_data_options: bool) -> Path | None:
    """The spec file that the one source names, or None if the sources are data."""
    names = [fspath(source) for source in sources if isinstance(source, str | PathLike)]
    yaml_files = [name for name in names if Path(name).suffix.lower() in (".yaml", ".yml")]
    if len(sources) > 1 and yaml_files:
        raise InputError(f"{yaml_files[0]} is a spec, and runs by itself. Name the other datasets inside it.")
    if len(sources) != 1 or not names:
        return None
    name, path = names[0], Path(names[0])
    is_prepared_folder = (path / "dataset.json").exists()
    if yaml_files or (name in shipped_specs() and not is_prepared_folder):
        return spec_path(name)
    if has_data_options or name in CATALOGUE or path.is_dir() or is_data_file(path):
        return None
    if not path.is_file() and path.parent == Path():
        hint = suggest(path.stem, [*shipped_specs(), *CATALOGUE])
        raise InputError(f"There is no file {path}, and no shipped spec or dataset of that name. {hint}")
    return spec_path(name)


def spec_as_yaml(spec: Spec, folder: Path) -> str:
    """The spec as a file that works from inside `folder`."""
    content = spec.model_dump(exclude_unset=True)
    for entry in content["datasets"]:
        if entry.get("file"):
            entry["file"] = seen_from(folder, Path(entry["file"]).expanduser())
        for key in entry.keys() & SHEETS:
            entry[key] = [seen_from(folder, Path(sheet).expanduser()) for sheet in entry[key]]
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
