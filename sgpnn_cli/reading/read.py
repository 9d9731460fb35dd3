"""A user's file or data frame as a dataset."""

from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, counted, suggest
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.reading import preflib
from sgpnn_cli.reading.bookkeeping import read_folds, read_ids, read_weights
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.reading.label_features import describe_labels
from sgpnn_cli.reading.labels import Labels, read_labels
from sgpnn_cli.reading.leaks import refuse_copy, refuse_leak
from sgpnn_cli.reading.options import LabelOptions
from sgpnn_cli.reading.recipe import NUMBER_FORMS, JoinRecipe, Recipe
from sgpnn_cli.reading.roles import Roles, assign_roles, wanted_names
from sgpnn_cli.reading.row_features import RowFeatures
from sgpnn_cli.reading.sheets import Sheet, open_sheet, read_sheet
from sgpnn_cli.reading.suggestions import how_to_start
from sgpnn_cli.reading.summaries import refuse_summary
from sgpnn_cli.reading.values import refuse_other_form
from sgpnn_cli.tables.source import unpacked_name
from sgpnn_cli.tables.table import Columns, Table, open_table
from sgpnn_cli.tables.text import EMPTY, shown


def read_dataset(source: Any, options: LabelOptions, name: str | None = None) -> Dataset:
    """Read features and rankings. Labels and features come in the order of their names, whatever the file's."""
    path = Path(source) if isinstance(source, str | PathLike) else None
    name = name or (unpacked_name(path).stem if path else "data")
    if path and preflib.is_preflib(path):
        source, candidates = preflib.read_preflib(path, options.encoding)
        if options.groups():
            raise InputError(f"{path} declares its labels. Leave out --{options.groups()[0].form}.")
        given = {"ordering": [preflib.ORDERING], "labels": candidates, "weight": preflib.COUNT, "encoding": None}
        options = options.model_copy(update=given)
    columns, joined, described, roles = _read_tables(source, options)
    recipe, file = roles.recipe, str(path or "the DataFrame")
    features = RowFeatures(columns, joined, roles)
    keys = features.keys
    subgroups = [
        read_labels(subgroup, group, known, columns, recipe, keys)
        for (subgroup, known), group in zip(roles.subgroups.items(), recipe.groups, strict=True)
    ]
    _check(subgroups, features, columns, roles, file)
    subgroups, label_features = describe_labels(subgroups, described, columns, features.of_label, roles)
    lines = features.add_lines([label for labels in subgroups for label in labels.subgroup.labels])
    ids = read_ids([columns[column] for column in recipe.id], keys, recipe.keep_case) if recipe.id else None
    weights = read_weights(columns[recipe.weight[0]], keys) if recipe.weight else None
    if weights is not None and not weights.all():
        recipe.notes.append(f"left out: {counted(int((weights == 0).sum()), 'row')} with a weight of 0")
    scores = None
    if any(labels.form in ("scores", "costs") for labels in subgroups):
        scores = _joined([np.full_like(s.ranks, np.nan) if (own := s.scores) is None else own for s in subgroups])
    dataset = Dataset(
        name,
        features.table(len(subgroups[0].ranks)),
        _joined([labels.ranks for labels in subgroups]),
        tuple(labels.subgroup for labels in subgroups),
        scores,
        ids,
        recipe.to_json(),
        weights,
        read_folds(columns[recipe.fold[0]], keys, ids, weights, recipe.keep_case) if recipe.fold else None,
        label_features,
        lines,
        features.sets,
        spellings=features.spellings,
    )
    return dataset if weights is None or weights.all() else dataset.take(np.flatnonzero(weights))


def _read_tables(source: Any, options: LabelOptions) -> tuple[Columns, list[Sheet], list[Sheet], Roles]:
    """The data's columns, the joined sheets, the sheets of label features, and the part of each column."""
    with ExitStack() as stack:
        table = stack.enter_context(open_table(source, options, wanted_names(options)))
        if not options.groups() and not table.rankings:
            raise InputError(how_to_start(table))
        tables = [stack.enter_context(open_sheet(sheet, options)) for sheet in (*options.join, *options.label_features)]
        roles = assign_roles(table, tables, options)
        recipe, joins = roles.recipe, len(options.join)
        as_text = {*roles.categorical, *roles.smiles}
        sheets = [
            read_sheet(own, [name for name in own.names if name not in roles.ignored], as_text, recipe.keep_case)
            for own in tables
        ]
        recipe.joins = [_join(table, sheet, recipe) for sheet in sheets[:joins]]
        if EMPTY.intersection(recipe.last):  # or the table would take them for empty cells
            as_text.update(column for group in recipe.groups for column in group.columns)
        columns = table.read(roles.columns(), {*recipe.text_columns(), *recipe.fold, *as_text})
    if recipe.weight == [table.weight] and (columns[recipe.weight[0]].cells == 1).all():
        recipe.weight = []  # the format has weights, but this file gives none
    recipe.notes += [note for own in (table, *tables) for note in own.notes]
    if table.has_row_numbers:
        recipe.notes.append("left out: the first column, which has no name")
    return columns, sheets[:joins], sheets[joins:], roles


def _join(table: Table, sheet: Sheet, recipe: Recipe) -> JoinRecipe:
    """A sheet is matched on the data's column of its first column's name, or else on the only one with its keys."""
    heading = sheet.key.name
    key = table.lookup(heading) if heading else None
    if key is None:
        texts = {name: column.distinct[1] for name, column in table.peek().items() if name and column.distinct[1]}
        named = [name for name, own in texts.items() if not all(map(str.isdecimal, own))]  # numbers match by chance
        fitting = [name for name in named if (sheet.find(texts[name]) >= 0).mean() > 0.5]
        if len(fitting) != 1:
            raise InputError(
                f"--join matches {sheet.file} on its first column, {shown(heading)}, which {table.file} lacks. "
                f"{suggest(heading, fitting or table.names)} Give both columns the same name."
            )
        key = fitting[0]
        recipe.notes.append(f"{Path(sheet.file).name} is joined on {key}, which has its keys")
    if key in (*recipe.long_label, *recipe.shown, *(column for group in recipe.groups for column in group.columns)):
        raise InputError(f"{sheet.file} describes {shown(key)}, which holds labels. Give it as --label-features.")
    return JoinRecipe(Path(sheet.file).name, key, heading)


def _check(subgroups: Sequence[Labels], features: RowFeatures, columns: Columns, roles: Roles, file: str) -> None:
    """Refuse labels that are not what their option says, and features that give them away."""
    recipe, keys = roles.recipe, features.keys
    _require_preference(subgroups, file, recipe)
    for labels, group in zip(subgroups, recipe.groups, strict=True):
        if labels.form in NUMBER_FORMS:
            others = [columns[name] for name in (*recipe.id, *recipe.long_key, *roles.features)]
            refuse_summary(labels, columns[group.columns[0]], others, keys.rows if keys else None)
        if labels.form == "ranks":
            refuse_other_form(file, labels.subgroup.labels, labels.written, is_wide=not keys)
    for labels in subgroups:
        refuse_copy(file, features.read, labels)
        for name, feature in features.read.items():
            column = features.sources[name]
            if column.name not in roles.categorical and not column.declared.category:
                refuse_leak(column, feature, labels)


def _joined(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.hstack(blocks))


def _require_preference(subgroups: Sequence[Labels], file: str, recipe: Recipe) -> None:
    for labels in subgroups:
        if labels.subgroup.levels or has_preference(labels.ranks[:1000]).any() or has_preference(labels.ranks).any():
            return
    hint = "" if recipe.top_k else " If the labels that a row leaves out come last, give --top-k."
    hint += " If a cell holds several labels, list all in --labels." * (recipe.groups[0].form == "ordering")
    raise InputError(f"{file}: no row prefers one label to another, so there is nothing to learn.{hint}")
