"""A user's file or data frame as a dataset: a recipe is fitted to its columns, and checks look at the rows it makes."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, Question, counted
from sgpnn_cli.reading.checks.leaks import is_sorted_by_result
from sgpnn_cli.reading.checks.training import check_features, check_labels
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.reading.features.fields import first_spellings
from sgpnn_cli.reading.features.joins import Join, match_join
from sgpnn_cli.reading.features.lines import LineFeature
from sgpnn_cli.reading.features.long_form import sort_long_form
from sgpnn_cli.reading.features.molecules import rdkit_version, spelt_alike
from sgpnn_cli.reading.features.of_labels import LabelFeatures
from sgpnn_cli.reading.features.of_rows import RowFeatures
from sgpnn_cli.reading.features.sheets import Sheet, first_column, keyed, open_sheet
from sgpnn_cli.reading.keys import Grouping, read_keys
from sgpnn_cli.reading.labels import preflib
from sgpnn_cli.reading.labels.entries import read_entries
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.notes import LEFT_OUT, Notes
from sgpnn_cli.reading.options import LabelOptions
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.reading.roles import Roles, assign_roles, wanted_names
from sgpnn_cli.reading.row_identity import holds_dates, read_folds, read_ids
from sgpnn_cli.reading.suggestions import how_to_start
from sgpnn_cli.tables.opening import open_table
from sgpnn_cli.tables.suffixes import is_path, unpacked_name
from sgpnn_cli.tables.table import Columns, Table
from sgpnn_cli.tables.text import by_name

_MOST_READINGS = 12  # in search of further questions; each takes as long as reading the file

Spellings = dict[str, dict[str, str]]  # how the file first wrote each category of some features


@dataclass(frozen=True)
class _Input:
    """The data's columns and their parts, the joins with their sheets, and the sheets of label features."""

    columns: Columns
    roles: Roles
    joins: list[Join]
    sheets: list[Sheet]
    label_sheets: list[Columns]


def read_dataset(source: Any, options: LabelOptions, name: str | None = None) -> Dataset:
    """Read features and rankings. Labels and features come in the order of their names, whatever the file's.

    All of a file's questions come in one error. To find the next, it is read again with an answer to the last.
    """
    name = name or (unpacked_name(Path(source)).stem if is_path(source) else "data")
    questions: list[str] = []
    for _ in range(_MOST_READINGS):
        try:
            dataset = _read(source, options, name)
        except Question as question:
            questions.append(question.args[0])
            if question.answer:
                options = options.assuming(question.answer)
                continue
        except InputError:
            if not questions:  # or else it may follow from an answer that the user would not give
                raise
        break
    if questions:
        raise InputError("\n".join(dict.fromkeys(questions)))
    return dataset


def _read(source: Any, options: LabelOptions, name: str) -> Dataset:
    notes = Notes()
    data = _read_input(source, options, notes)
    roles, layout = data.roles, data.roles.layout
    recipe, features, of_labels, spellings = _fit_recipe(data, notes)

    given = list(zip(roles.subgroups.items(), layout.groups, strict=True))
    listed = [label for (_, labels), group in given if layout.is_listed(group) for label in labels]
    rows = recipe.transform(data.columns, data.sheets, LabelNames.given(listed, layout.keep_case), is_new=False)
    answers = [rows.answers(subgroup, group, known, notes) for (subgroup, known), group in given]
    check_features(rows, answers, [field.name for field in recipe.fields if field.name not in roles.named])
    check_labels(answers, rows.listing, roles, notes)
    if layout.places and any(map(is_sorted_by_result, answers)):
        notes.add("places are no feature, since the first or the last column nearly always holds the best")
        layout = replace(layout, places=False)
        recipe, rows = replace(recipe, layout=layout), replace(rows, layout=layout)

    weights = rows.weights()
    folds = read_folds(rows.of_rows[layout.fold[0]], features.ids, weights) if layout.fold else None
    if weights is not None and not weights.all():
        notes.add(f"{LEFT_OUT}: {counted(np.sum(weights == 0), 'row')} with a weight of 0")
    labels = LabelFeatures([each.subgroup for each in answers], roles, notes)
    label_features = labels.fit(data.columns, of_labels, data.label_sheets)
    ranks, scores = rows.ranks_and_scores(labels.subgroups, dict(enumerate(answers)))
    dataset = Dataset(
        name,
        rows.X[by_name(rows.X)],
        ranks,
        tuple(labels.subgroups),
        line_scores=scores,
        groups=features.ids,
        people=features.people,
        recipe=replace(recipe, label_embeddings=labels.embeddings).to_json(),
        weights=weights,
        folds=folds,
        times=rows.times(),
        label_features=label_features,
        feature_sets={step.name: step.feature_names for step in recipe.steps},
        spellings=labels.spellings | spellings | features.spellings,
        listed=rows.offer(labels.subgroups).listed,
        remarks=notes.lines(),
    )
    return dataset if weights is None or weights.all() else dataset.take(np.flatnonzero(weights))


def _read_input(source: Any, options: LabelOptions, notes: Notes) -> _Input:
    """The options are resolved here, and go no further."""
    if preflib.is_preflib(source):
        source, options = _ballots(Path(source), options)
    with ExitStack() as stack:
        table = stack.enter_context(open_table(source, options, wanted_names(options)))
        if not options.groups() and not table.rankings:
            raise InputError(how_to_start(table))
        opened = [stack.enter_context(open_sheet(each, options)) for each in (*options.join, *options.label_features)]
        roles = assign_roles(table, opened, options, notes)
        layout, sheets = roles.layout, [_read_sheet(sheet, table, roles) for sheet in opened]
        joins = [match_join(table, sheet, layout.label_columns(), notes) for sheet in sheets[: len(options.join)]]
        links = [join.key for join in joins]
        columns = table.read(
            [*roles.columns(), *links], {*layout.text_columns(), *roles.categorical, *roles.text, *links}
        )
    if table.weight in layout.weight and (columns[layout.weight[0]].cells == 1).all():
        roles = replace(roles, layout=replace(layout, weight=()))  # the format has weights, but this file gives none
    if layout.time:
        roles = replace(roles, layout=replace(roles.layout, dated=holds_dates(columns[layout.time[0]])))
    notes.add(*(note for each in (table, *opened) for note in each.notes))
    if table.has_row_numbers and "" not in links:
        notes.add(f"{LEFT_OUT}: the first column, which has no name")
    spellings: dict[str, str] = {}
    columns, *sheets = (spelt_alike(each, layout, spellings) for each in (columns, *sheets))
    joined = [keyed(sheet, join.heading, layout.keep_case) for join, sheet in zip(joins, sheets, strict=False)]
    return _Input(columns, roles, joins, joined, sheets[len(joins) :])


def _ballots(path: Path, options: LabelOptions) -> tuple[Table, LabelOptions]:
    """A PrefLib file as a table, and the options that read it."""
    table, candidates = preflib.read_preflib(path, options.encoding)
    if options.groups():
        raise InputError(f"{path} declares its labels. Leave out --{options.groups()[0].form}.")
    declared = {"ordering": [preflib.ORDERING], "labels": candidates, "weight": preflib.COUNT}
    return table, options.model_copy(update=declared)


def _read_sheet(sheet: Table, data: Table, roles: Roles) -> Columns:
    """A sheet's columns, starting with its first. Those that could be its key are kept as typed."""
    possible_keys = [first_column(sheet), *(name for name in sheet.names if data.lookup(name))]
    names = [first_column(sheet), *(name for name in sheet.names if name not in roles.ignored)]
    return sheet.read(names, {*possible_keys, *roles.categorical, *roles.described})


def _fit_recipe(data: _Input, notes: Notes) -> tuple[Recipe, RowFeatures, list[str], Spellings]:
    """Also what fitting the rows' features found, the columns that describe the labels, and the lines' spellings."""
    columns, roles, layout = data.columns, data.roles, data.roles.layout
    links = [join.key for join in data.joins]
    candidates = {name: columns[name] for name in roles.features}
    of_labels: list[str] = []
    naming = {name: columns[name] for name in (*layout.id, *links)}
    keys = read_keys(columns, layout, roles.features) if layout.long_key else None
    if keys is not None:
        candidates, of_labels = sort_long_form(columns, keys, roles, notes)
        naming = {name: keys.one_cell_each(column) for name, column in naming.items()}
    joins = []
    for join, sheet in zip(data.joins, data.sheets, strict=True):
        # A sheet may repeat the data's labels or ids under the same names. As features, those would leak.
        offered = [name for name in sheet.columns if name not in columns or name in roles.features]
        joins.append(join.taking(offered, [*columns, *candidates]))
        candidates |= joins[-1].transform(naming, sheet)

    ids = read_ids([naming[name] for name in layout.id]) if layout.id else None
    features = RowFeatures(roles, ids, links, notes)
    features.fit(candidates)
    lines, spellings = _fit_lines(columns, keys, roles)
    rdkit = rdkit_version() if roles.smiles else ""
    recipe = Recipe(
        layout, features.fields, molecules=features.molecules, embeddings=features.embeddings, lines=lines, rdkit=rdkit
    )
    return replace(recipe, joins=[join.only(recipe.sources) for join in joins]), features, of_labels, spellings


def _fit_lines(columns: Columns, keys: Grouping | None, roles: Roles) -> tuple[list[LineFeature], Spellings]:
    """The line features in the order of their names, and then that of `--none`."""
    layout = roles.layout
    if not roles.line_features:
        return [], {}
    cells = read_entries(columns, layout, keys, roles.line_features).features
    lines = [LineFeature.fit(name, cells[name], roles) for name in by_name(cells)]
    spellings = {step.name: first_spellings(cells[step.name]) for step in lines if step.categories}
    return [*lines, LineFeature(layout.none)] if layout.none and layout.nameless else lines, spellings
