"""Data from what a user names: a catalogue entry, a file, or a prepared folder."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from sgpnn_cli.datasets import aslib, catalogue
from sgpnn_cli.datasets.conjoint import Conjoint, Data
from sgpnn_cli.datasets.prepared import MANIFEST, read_prepared
from sgpnn_cli.datasets.unification import unify
from sgpnn_cli.errors import IN_SHELL, InputError, suggest
from sgpnn_cli.reading.notes import LEFT_OUT
from sgpnn_cli.reading.options import LabelOptions, parse_options
from sgpnn_cli.reading.read import read_dataset
from sgpnn_cli.tables.suffixes import is_path


def read(source: Any, *, name: str | None = None, unify: bool = False, **options: Any) -> Data:
    """Read features and rankings from a file, a prepared folder, an ASlib scenario or a DataFrame.

    Parameters
    ----------
    source : a path, or a DataFrame.
    name : what the data is called in tables. By default it is called after its file.
    unify : merge rows with equal features, whose rankings become subgroups.
    **options : the data options, as in a spec: `ranks`, `scores`, `long_key`, `id`, `weight` and so on. `join` and
        `label_features` take a path or a DataFrame, or a list of them.

    Returns
    -------
    A `Dataset`, with `X`, `Y`, `scores`, `groups`, `weights` and `label_features`. Rows and columns that are left out
    give a warning.

    Examples
    --------
    >>> import pandas as pd
    >>> read(pd.DataFrame({"age": [30, 60], "order": ["tea > coffee", "coffee > tea"]}), ordering="order").Y
       coffee  tea
    0     2.0  1.0
    1     1.0  2.0
    """
    parsed = parse_options(options)
    data = open_file(Path(source).expanduser(), parsed) if is_path(source) else _read_table(source, parsed)
    data = renamed(data, name) if name else data
    return unified(data) if unify else data


def load_dataset(name: str) -> Data:
    """A dataset of the catalogue, which is downloaded on first use unless it is shipped.

    Parameters
    ----------
    name : one of the names that `sgpnn prepare --list` shows.

    Returns
    -------
    A `Dataset`. Conjoint data, such as `iris-wine`, is the product of its `sources`, each a `Dataset`.

    Examples
    --------
    >>> load_dataset("iris").Y.shape
    (150, 3)
    """
    return catalogue.load(name)


def open_file(path: Path, options: LabelOptions) -> Data:
    is_scenario = aslib.is_scenario(path)
    if not is_scenario and not (path / MANIFEST).is_file():
        return _read_table(path, options)
    if options.given():
        kind = "An ASlib scenario" if is_scenario else "Prepared data"
        raise InputError(f"{path} is a folder. {kind} knows its labels, and takes no label options.")
    return aslib.read_scenario(path) if is_scenario else read_prepared(path)


def _read_table(source: Any, options: LabelOptions) -> Data:
    """The command line describes the data. In Python, what was left out gives a warning."""
    data = read_dataset(source, options)
    if not IN_SHELL.get():
        for note in (note for note in data.notes if note.startswith(LEFT_OUT)):
            warnings.warn(f"{data.name}: {note}", stacklevel=4 if isinstance(source, Path) else 3)
    return data


def open_data(name: str, options: LabelOptions) -> Data:
    """The catalogue's dataset of that name or, with label options or any other name, the file."""
    if name in catalogue.CATALOGUE and not options.given():
        return catalogue.load(name)
    if Path(name).exists():
        return open_file(Path(name), options)
    if name in catalogue.CATALOGUE:
        raise InputError(f"'{name}' is in the catalogue, which knows its labels. Leave out the label options.")
    if Path(name).suffix or Path(name).parent != Path():
        raise InputError(f"There is no file {name}.")
    raise InputError(f"'{name}' is neither a file nor in the catalogue. {suggest(name, catalogue.CATALOGUE)}")


def unified(data: Data) -> Data:
    """The rows of a product differ as soon as those of each source do."""
    return replace(data, sources=tuple(map(unify, data.sources))) if isinstance(data, Conjoint) else unify(data)


def renamed(data: Data, name: str) -> Data:
    return replace(data, name=name)
