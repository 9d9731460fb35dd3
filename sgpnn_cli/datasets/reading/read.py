"""A user's file as a dataset."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.dataset import Dataset
from sgpnn_cli.datasets.reading.labels import Labels, read_labels
from sgpnn_cli.datasets.reading.leaks import refuse_copy, refuse_leak
from sgpnn_cli.datasets.reading.long import Keys
from sgpnn_cli.datasets.reading.options import LabelOptions
from sgpnn_cli.datasets.reading.recipe import Recipe
from sgpnn_cli.datasets.reading.roles import Roles, assign_roles, wanted_names
from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.tables.column import Column, combined, first_rows
from sgpnn_cli.tables.features import Feature, infer_feature, read_feature
from sgpnn_cli.tables.limits import MAX_CATEGORIES, check_limit
from sgpnn_cli.tables.source import unpacked_name
from sgpnn_cli.tables.table import Columns, open_table
from sgpnn_cli.tables.text import all_distinct, all_tidy

_ROUNDING = 0.02  # a spreadsheet adds up its cells in full, and saves them as they are shown


def read_dataset(path: Path, options: LabelOptions, name: str | None = None) -> Dataset:
    """Read features and rankings. Labels and features come in the order of their names, whatever the file's."""
    with open_table(path, options, wanted_names(options)) as table:
        roles = assign_roles(table, options, path)
        recipe = roles.recipe
        names = [*roles.features, *(column for group in recipe.groups for column in group.columns)]
        names += recipe.id + recipe.long_key + recipe.long_label
        columns = table.read(list(dict.fromkeys(names)), {*recipe.text_columns(), *roles.categorical})
    if table.has_row_numbers:
        recipe.notes.append("left out: the first column, which has no name")
    features, keys = _features(columns, roles)
    subgroups = [
        read_labels(subgroup, group, known, columns, recipe, keys)
        for (subgroup, known), group in zip(roles.subgroups.items(), recipe.groups, strict=True)
    ]
    _require_preference(subgroups, table.file, recipe)
    for labels, group in zip(subgroups, recipe.groups, strict=True):
        if not keys and labels.form in ("ranks", "scores") and _ends_in_sums(labels.written):
            raise InputError(
                f"{table.file}, line {columns[group.columns[0]].lines[-1]}: its {labels.form} are the sums of the rows "
                "above. Delete the line, or move it up if it is data."
            )
    if not features:
        raise InputError(" ".join([f"{table.file} has no column left to be a feature.", *recipe.notes[-1:]]))
    for labels in subgroups:
        refuse_copy(table.file, features, labels)
        for column, feature in features.items():
            if column not in roles.categorical:
                refuse_leak(columns[column], feature, labels)
    recipe.kinds = {column: f.kind for column, f in features.items() if f.kind == "date" or f.kind == "yes/no"}
    recipe.units = {column: feature.unit for column, feature in features.items() if feature.unit}
    scores = None
    if any(labels.form == "scores" for labels in subgroups):
        scores = _joined([np.full_like(s.ranks, np.nan) if s.scores is None else s.scores for s in subgroups])
    return Dataset(
        name or unpacked_name(path).stem,
        pd.DataFrame({column: feature.values for column, feature in features.items()}, copy=False),
        _joined([labels.ranks for labels in subgroups]),
        tuple(labels.subgroup for labels in subgroups),
        scores,
        _ids([columns[column] for column in recipe.id], keys, recipe.keep_case) if recipe.id else None,
        recipe.model_dump(exclude_defaults=True),
    )


def _joined(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.hstack(blocks))


def _features(columns: Columns, roles: Roles) -> tuple[dict[str, Feature], Keys | None]:
    """The features, with one value for each row or key. What is left out is noted in the recipe."""
    recipe = roles.recipe

    def read(name: str) -> Feature:
        if name in roles.categorical:
            return read_feature(columns[name], "category", "", recipe.keep_case)
        return infer_feature(columns[name], recipe.keep_case)

    keys, in_key = None, {name: read(name) for name in recipe.long_key if name in roles.features}
    if recipe.long_key:
        keys = Keys(columns, in_key, recipe)
    features: dict[str, Feature] = {}
    empty, varying, of_label, respelt = [], [], [], []
    for name in roles.features:
        column = columns[name]
        try:
            feature = in_key.get(name) or read(name)
        except InputError:
            if keys is None or keys.varies(column.identities(recipe.keep_case)).sum() < max(len(keys.rows) / 2, 2):
                raise
            varying.append(name)  # whatever such a column holds, it is not needed
            continue
        if keys and keys.varies(feature.comparable).any():
            varying.append(name)
        elif pd.isna(feature.values[:1]).all() and pd.isna(feature.values).all():
            empty.append(name)
        elif keys and name not in in_key and keys.hides_label(feature.comparable, columns, recipe):
            of_label.append(name)
        else:
            values = feature.values[keys.rows] if keys else feature.values
            if isinstance(values, pd.Categorical):
                count = len(values.categories)
                check_limit(count, MAX_CATEGORIES, column.where, "categories", "Name it in --id or --ignore.")
                values = values.reorder_categories(values.categories.sort_values())
                respelt += [name] * (count < len(column.distinct[1]))
            features[name] = feature._replace(values=values)
    notes = {
        "spellings that differ only in case or form are one category (see --keep-case) in": respelt,
        "left out, since they are empty": empty,
        "left out, since they follow from the label of a key's only line": of_label,
        "left out, since they vary within a key and could give the label away": varying,
    }
    recipe.notes += [f"{note}: {listed(names)}" for note, names in notes.items() if names]
    return features, keys


def _require_preference(subgroups: Sequence[Labels], file: str, recipe: Recipe) -> None:
    for labels in subgroups:
        if labels.subgroup.levels or has_preference(labels.ranks[:1000]).any() or has_preference(labels.ranks).any():
            return
    hint = "" if recipe.top_k else " If the labels that a row leaves out come last, give --top-k."
    raise InputError(f"{file}: no row prefers one label to another, so there is nothing to learn.{hint}")


def _ends_in_sums(written: np.ndarray) -> bool:
    """Whether the last row is a total without a name. A sum of few values, or one within their range, may be data."""

    def is_sum(last: float, above: np.ndarray) -> bool:
        if not (last > np.fmax.reduce(above, initial=0) or last < np.fmin.reduce(above, initial=0)):
            return False
        terms = above[np.abs(above) > 0]
        return len(terms) > 3 and bool(np.isclose(last, terms.sum(dtype=float), rtol=_ROUNDING, atol=0))

    filled = np.flatnonzero(np.abs(written[-1]) > 0)
    return len(filled) > 1 and all(is_sum(written[-1, label], written[:-1, label]) for label in filled)


def _ids(columns: Sequence[Column], keys: Keys | None, keep_case: bool) -> np.ndarray:
    """Each row's id, in its first spelling. Rows without one share the id '', so that no split parts them."""
    cells = columns[0].cells
    if len(columns) == 1 and not keys and pd.api.types.infer_dtype(cells, skipna=False) == "string":
        typed = cells.tolist()
        if all_tidy(typed) and all_distinct(typed):
            return cells
    parts = [column.identities(keep_case) for column in columns]
    if keys:
        for column, part in zip(columns, parts, strict=True):
            keys.require_constant(column, part)
    codes = combined(parts)
    rows = first_rows(codes)
    texts = [np.array([*column.distinct[1], ""], dtype=object)[column.distinct[0][rows]] for column in columns]
    spelt = texts[0] if len(texts) == 1 else np.array([", ".join(cells) for cells in zip(*texts, strict=True)], object)
    return spelt[codes[keys.rows] if keys else codes]
