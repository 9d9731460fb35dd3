"""A user's file or data frame as a dataset: columns become labels and features, and checks look at the result."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.reading.checks.training import check_features, check_labels
from sgpnn_cli.reading.checks.two_readings import check_keys_are_repeated
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.reading.features.joins import Join, match_join
from sgpnn_cli.reading.features.lines import LineFeature, make_offer
from sgpnn_cli.reading.features.long_form import LongForm, sort_long_form
from sgpnn_cli.reading.features.molecules import rdkit_version
from sgpnn_cli.reading.features.of_labels import describe_labels
from sgpnn_cli.reading.features.of_rows import RowFeatures, fit_row_features, join_sheet
from sgpnn_cli.reading.features.outcomes import find_columns_per_choice, find_outcomes
from sgpnn_cli.reading.features.sheets import Sheet, first_column, keyed, open_sheet
from sgpnn_cli.reading.features.typed import Typed, feature_of, first_spellings
from sgpnn_cli.reading.labels import preflib
from sgpnn_cli.reading.labels.listing import Listing, read_listing, stacked
from sgpnn_cli.reading.labels.subgroup import LabelReader, Labels
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.options import LabelOptions
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.reading.roles import Roles, assign_roles, wanted_names
from sgpnn_cli.reading.row_identity import read_folds, read_ids, read_weights
from sgpnn_cli.reading.suggestions import how_to_start
from sgpnn_cli.tables.opening import open_table
from sgpnn_cli.tables.suffixes import unpacked_name
from sgpnn_cli.tables.table import Columns, Table


@dataclass(frozen=True)
class _Input:
    """The data's columns in the file's order and their parts, the joined sheets, and the sheets of label features."""

    columns: Columns
    roles: Roles
    joins: list[tuple[Join, Sheet]]
    label_sheets: list[Columns]


def read_dataset(source: Any, options: LabelOptions, name: str | None = None) -> Dataset:
    """Read features and rankings. Labels and features come in the order of their names, whatever the file's."""
    path = Path(source) if isinstance(source, str | PathLike) else None
    if path and preflib.is_preflib(path):
        source, options = _ballots(path, options)
    notes = Notes()
    data = _read_input(source, options, notes)
    columns, roles, layout = data.columns, data.roles, data.roles.layout

    long_form = sort_long_form(columns, roles, notes) if layout.long_key else None
    keys = long_form.keys if long_form else None
    if keys:
        check_keys_are_repeated(keys, [columns[column].take(keys.first_lines) for column in layout.long_key])
    listing = read_listing(columns, layout, keys, _listed_labels(roles)) if keys or layout.shown else None
    reader = LabelReader(columns, layout, listing, bool(roles.line_features), notes)
    given = zip(roles.subgroups.items(), layout.groups, strict=True)
    subgroups = [reader.read(subgroup, group, known) for (subgroup, known), group in given]
    check_labels(subgroups, listing, roles, notes)

    ids = read_ids([columns[column] for column in layout.id], keys, layout.keep_case) if layout.id else None
    weights = read_weights(columns[layout.weight[0]], keys) if layout.weight else None
    folds = read_folds(columns[layout.fold[0]], keys, ids, weights, layout.keep_case) if layout.fold else None
    if weights is not None and not weights.all():
        notes.add(f"left out: {counted(int((weights == 0).sum()), 'row')} with a weight of 0")

    features = _row_features(data, long_form, listing, ids, len(subgroups[0].ranks), notes)
    lines = [
        LineFeature.fit(feature, [columns[column] for column in names], roles)
        for feature, names in roles.line_features.items()
    ]
    line_values = {step.name: step.transform(columns, layout.keep_case) for step in lines}
    check_features(features.typed, line_values, subgroups, listing, roles, notes)
    of_labels = long_form.of_labels if long_form else []
    described = describe_labels(subgroups, data.label_sheets, columns, of_labels, roles, notes)
    subgroups = described.subgroups
    offer = make_offer([labels.subgroup for labels in subgroups], layout, listing, line_values)

    dataset = Dataset(
        name or (unpacked_name(path).stem if path else "data"),
        features.X,
        _side_by_side([labels.ranks for labels in subgroups]),
        tuple(labels.subgroup for labels in subgroups),
        raw_scores=_scores(subgroups),
        groups=features.people if ids is None else ids,
        recipe=_recipe(roles, features, lines).to_json(),
        weights=weights,
        folds=folds,
        label_features=described.features,
        feature_sets={step.name: step.feature_names for step in features.molecules},
        spellings=described.spellings | _spellings(data, features, lines),
        offered=offer.offered,
        lines=offer.lines,
        remarks=notes.lines(),
    )
    return dataset if weights is None or weights.all() else dataset.take(np.flatnonzero(weights))


def _ballots(path: Path, options: LabelOptions) -> tuple[Table, LabelOptions]:
    """A PrefLib file as a table, and the options that read it."""
    table, candidates = preflib.read_preflib(path, options.encoding)
    if options.groups():
        raise InputError(f"{path} declares its labels. Leave out --{options.groups()[0].form}.")
    declared = {"ordering": [preflib.ORDERING], "labels": candidates, "weight": preflib.COUNT}
    return table, options.model_copy(update=declared)


def _read_input(source: Any, options: LabelOptions, notes: Notes) -> _Input:
    with ExitStack() as stack:
        table = stack.enter_context(open_table(source, options, wanted_names(options)))
        if not options.groups() and not table.rankings:
            raise InputError(how_to_start(table))
        joined = [stack.enter_context(open_sheet(sheet, options)) for sheet in options.join]
        describing = [stack.enter_context(open_sheet(sheet, options)) for sheet in options.label_features]
        roles = assign_roles(table, [*joined, *describing], options, notes)
        layout = roles.layout
        joins = []
        for sheet in joined:
            sheet_columns = _read_sheet(sheet, table, roles)
            join = match_join(table, sheet_columns, first_column(sheet), layout.label_columns(), notes)
            joins.append((join, keyed(sheet_columns, join.heading, layout.keep_case)))
        label_sheets = [_read_sheet(sheet, table, roles) for sheet in describing]
        join_keys = {join.key for join, _ in joins}
        needed = {*roles.columns(), *join_keys}
        in_order = [name for name in table.names if name in needed] + sorted(needed.difference(table.names))
        columns = table.read(in_order, {*layout.text_columns(), *roles.categorical, *roles.smiles, *join_keys})
    if table.weight in layout.weight and (columns[layout.weight[0]].cells == 1).all():
        roles = replace(roles, layout=replace(layout, weight=()))  # the format has weights, but this file gives none
    notes.add(*(note for opened in (table, *joined, *describing) for note in opened.notes))
    if table.has_row_numbers and "" not in join_keys:
        notes.add("left out: the first column, which has no name")
    return _Input(columns, roles, joins, label_sheets)


def _read_sheet(sheet: Table, data: Table, roles: Roles) -> Columns:
    """A sheet's columns, starting with its first. Those that could be its key are kept as typed."""
    possible_keys = [first_column(sheet), *(name for name in sheet.names if data.lookup(name))]
    names = [first_column(sheet), *(name for name in sheet.names if name not in roles.ignored)]
    return sheet.read(list(dict.fromkeys(names)), {*possible_keys, *roles.categorical, *roles.smiles})


def _listed_labels(roles: Roles) -> list[str]:
    """The `--labels` of the subgroups whose rows list their labels."""
    given = zip(roles.subgroups.values(), roles.layout.groups, strict=True)
    return [label for labels, group in given if roles.layout.is_listed(group) for label in labels]


def _row_features(
    data: _Input, long_form: LongForm | None, listing: Listing | None, ids: np.ndarray | None, rows: int, notes: Notes
) -> RowFeatures:
    """The rows' features: the file's own, without those that tell a row's result, and those of the joined sheets."""
    columns, roles = data.columns, data.roles
    if long_form:
        candidates = dict(long_form.of_keys)
    else:
        features = set(roles.features)
        of_file = {name: column for name, column in columns.items() if name in features}
        asked_for = roles.categorical | roles.smiles  # the user has said that these are features
        may_leak = {name: column for name, column in of_file.items() if name not in asked_for}
        leaking = find_columns_per_choice(may_leak, roles.layout, notes)
        if listing:
            leaking |= find_outcomes(may_leak, listing, roles.layout, notes)
        candidates = {
            name: Typed(column, feature_of(column, roles)) for name, column in of_file.items() if name not in leaking
        }
    joins = []
    for join, sheet in data.joins:
        fitted, of_sheet = join_sheet(join, sheet, columns, long_form.keys if long_form else None, roles, candidates)
        joins.append(fitted)
        candidates |= of_sheet
    return fit_row_features(candidates, joins, ids, rows, roles, notes)


def _recipe(roles: Roles, features: RowFeatures, lines: Sequence[LineFeature]) -> Recipe:
    written = {name: (feature.kind, feature.unit) for name, (_, feature) in sorted(features.typed.items())}
    kinds = {name: str(kind) for name, (kind, _) in written.items()} | {step.name: step.kind for step in lines}
    units = {name: unit for name, (_, unit) in written.items()} | {step.name: step.unit for step in lines}
    return Recipe(
        roles.layout,
        features.joins,
        features.molecules,
        lines,
        kinds={name: kind for name, kind in kinds.items() if kind in ("date", "yes/no")},
        units={name: unit for name, unit in units.items() if unit},
        rdkit=rdkit_version() if roles.smiles else "",
    )


def _spellings(data: _Input, features: RowFeatures, lines: Sequence[LineFeature]) -> dict[str, dict[str, str]]:
    texts = {name: column for name, (column, feature) in features.typed.items() if feature.kind == "category"}
    texts |= {step.name: stacked([data.columns[name] for name in step.columns]) for step in lines if step.categories}
    return {name: first_spellings(column, data.roles.layout.keep_case) for name, column in texts.items()}


def _scores(subgroups: Sequence[Labels]) -> np.ndarray | None:
    """NaN for the subgroups that have none, and None if none has any."""
    scores = [labels.scores for labels in subgroups]
    if all(block is None for block in scores):
        return None
    pairs = zip(scores, subgroups, strict=True)
    return _side_by_side([np.full_like(labels.ranks, np.nan) if block is None else block for block, labels in pairs])


def _side_by_side(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.hstack(blocks))
