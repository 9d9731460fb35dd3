"""The features of the rows: the columns that no option names, those of joined sheets, and molecules."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.features.joins import Join, feature_name
from sgpnn_cli.reading.features.mere_names import PEOPLE, reasons_to_leave_out
from sgpnn_cli.reading.features.molecules import Molecules
from sgpnn_cli.reading.features.personal import number_people
from sgpnn_cli.reading.features.sheets import Sheet
from sgpnn_cli.reading.features.typed import Typed, feature_of, with_sorted_categories
from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.features import Feature
from sgpnn_cli.tables.limits import MAX_CATEGORIES, check_limit
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import fold_name, name_order, shown

_EMPTY = "left out, since they are empty"
_ONE_MOLECULE = "left out, since all rows have the same molecule"
_LIKE_SMILES = "not read as molecules (see --smiles)"
_RESPELT = "spellings that differ only in case or form are one category (see --keep-case) in"


@dataclass(frozen=True)
class RowFeatures:
    """`X`, those of its features that stand in a column of the data or a sheet, and the steps that made the rest.

    `people` numbers each row's person, where a column that was left out shows that people repeat.
    """

    X: pd.DataFrame
    typed: dict[str, Typed]
    joins: list[Join]
    molecules: list[Molecules]
    people: np.ndarray | None


def join_sheet(
    join: Join, sheet: Sheet, columns: Columns, keys: Grouping | None, roles: Roles, taken: Collection[str]
) -> tuple[Join, dict[str, Typed]]:
    """The fitted join, and the features that it takes from the sheet.

    `keys` groups the lines of long form into rows. A sheet's column is renamed if its name is already `taken`.
    """
    matched_on = columns[join.key]
    if keys:
        if keys.varies(matched_on.identities(roles.layout.keep_case)).any():
            raise InputError(
                f"{matched_on.where} varies within a key, so --join cannot match {sheet.file} on it. "
                "If the sheet describes the labels, give it as --label-features."
            )
        matched_on = matched_on.take(keys.first_lines)
    # A sheet may repeat the data's labels or ids under the same names. As features, those would leak.
    no_features = set(columns).difference(roles.features)
    names_in_use = set(map(fold_name, (*columns, *taken)))
    names = {feature_name(column, join, names_in_use): column for column in sheet.columns if column not in no_features}
    join = replace(join, columns=names)
    joined = join.transform({join.key: matched_on}, sheet)
    return join, {name: Typed(column, feature_of(column, roles)) for name, column in joined.items()}


def fit_row_features(
    candidates: dict[str, Typed], joins: Sequence[Join], ids: np.ndarray | None, rows: int, roles: Roles, notes: Notes
) -> RowFeatures:
    """Turn molecules into descriptors, and leave out the candidates that say nothing about new rows.

    Where a column that names people is left out, and nothing else groups the rows, the result numbers those people.
    """
    typed, of_molecules = {}, {}
    for name, (column, feature) in candidates.items():
        if pd.isna(feature.values[:1]).all() and pd.isna(feature.values).all():  # one cell mostly settles it
            notes.about(name, _EMPTY)
        elif column.name in roles.smiles:
            of_molecules[name] = Typed(column, feature)
        else:
            typed[name] = Typed(column, feature._replace(values=with_sorted_categories(feature.values)))
    features = {name: feature for name, (_, feature) in typed.items()}
    reasons = reasons_to_leave_out(typed, [feature for _, feature in of_molecules.values()], joins, ids, roles)
    people = None
    if ids is None and not roles.layout.fold:
        people = _people({name: features[name] for name, reason in reasons.items() if reason == PEOPLE}, notes)
    for name in features:
        if re.search("(?i)smiles|inchi", name) and typed[name].feature.kind == "category":
            notes.about(name, _LIKE_SMILES)
        if reason := reasons.get(name):
            notes.about(name, reason)
            del typed[name]
        elif typed[name].feature.kind == "category":
            _review_categories(name, typed[name], notes)

    values = {name: feature.values for name, (_, feature) in typed.items()}
    molecules = []
    for name, (column, _) in of_molecules.items():
        step = Molecules.fit(name, column)
        if clash := values.keys() & step.feature_names:
            raise InputError(f"The column {shown(min(clash))} has the name of a descriptor. Rename it.")
        if step.descriptors:
            molecules.append(step)
            values |= step.transform(column)
        else:
            notes.about(name, _ONE_MOLECULE)
    names = list(values)
    X = pd.DataFrame({names[i]: values[names[i]] for i in name_order(names)}, pd.RangeIndex(rows), copy=False)
    used = {*typed, *(step.name for step in molecules)}
    joins = [
        replace(join, columns={name: join.columns[name] for name in join.columns if name in used}) for join in joins
    ]
    return RowFeatures(X, typed, joins, molecules, people)


def _people(personal: Mapping[str, Feature], notes: Notes) -> np.ndarray | None:
    """Each row's person, by the column that tells most people apart, so that no split parts one person's rows."""
    if not personal:
        return None
    name = max(personal, key=lambda name: len(pd.unique(personal[name].comparable)))
    people = number_people(pd.Categorical(personal[name].values))
    if people is not None:
        notes.add(f"rows with the same {name} count as one person, and are held out together (see --id)")
    return people


def _review_categories(name: str, typed: Typed, notes: Notes) -> None:
    column, feature = typed
    assert isinstance(feature.values, pd.Categorical)
    count = len(feature.values.categories)
    check_limit(count, MAX_CATEGORIES, column.where, "categories", "Name it in --id or --ignore.")
    if count < len(column.distinct[1]):
        notes.about(name, _RESPELT)
