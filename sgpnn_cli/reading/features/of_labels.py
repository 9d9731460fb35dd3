"""The features of the labels: from sheets, from long-form columns that follow them, and from their names' parts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.dataset import Subgroup, label_columns
from sgpnn_cli.reading.features.embeddings import Embedding
from sgpnn_cli.reading.features.fields import first_spellings, fit_field, refuse_addresses
from sgpnn_cli.reading.features.label_cells import WHOLE, LabelCells
from sgpnn_cli.reading.features.molecules import Molecules
from sgpnn_cli.reading.features.sheets import Sheet
from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.reading.labels.listing import spell_labels
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import Column, Conventions, Declared, first_rows
from sgpnn_cli.tables.features import Values
from sgpnn_cli.tables.limits import MAX_LABELS, MAX_LISTED_LABELS, check_limit
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import name_order, shown

_USELESS = "left out of the label features, since they are empty or different for every label"

Features = Iterator[tuple[str, Values]]  # each with a value for every column of the ranks


class DescribedLabels(NamedTuple):
    """The subgroups with the labels that only a sheet names, any features of the labels, and how those were spelt."""

    subgroups: list[Subgroup]
    features: pd.DataFrame | None
    spellings: dict[str, dict[str, str]]
    embeddings: Sequence[Embedding] = ()


def describe_labels(
    subgroups: Sequence[Subgroup],
    sheets: Sequence[Columns],
    columns: Columns,
    of_labels: Sequence[str],
    roles: Roles,
    notes: Notes,
) -> DescribedLabels:
    """Gather what is known about the labels. `of_labels` has the columns of long form that follow them."""
    subgroups, parts = list(subgroups), roles.layout.long_label
    if not (sheets or of_labels or len(parts) > 1 or roles.described.intersection(parts)):
        return DescribedLabels(subgroups, None, {})
    cells = LabelCells(columns, of_labels, roles.layout)
    labels = list(filter(None, _all_labels(subgroups)))
    matched = [cells.match(sheet, next(iter(sheet)), labels) for sheet in sheets]
    for sheet, column in matched:
        subgroups = _with_labels_of_sheet(subgroups, sheet, column, cells, roles, notes)
        _require_rows(subgroups, sheet, column, cells, roles.layout.none)

    source = _Source(_all_labels(subgroups), cells, columns, roles, notes)
    features: dict[str, Values] = {}
    for name in parts:
        _collect(features, source.of_part(name), "", source.labels, notes)
    for name in of_labels:
        _collect(features, source.of_column(name), "", source.labels, notes)
    for sheet, column in matched:
        prefix = column or Path(sheet.file).stem
        elsewhere = {name for other, its_column in matched if its_column != column for name in other.columns}
        found = source.of_sheet(sheet, column, prefix, elsewhere.union(parts, of_labels))
        _collect(features, found, prefix, source.labels, notes)
    if not features:
        return DescribedLabels(subgroups, None, {})
    names, index = list(features), label_columns(subgroups)
    table = pd.DataFrame({names[i]: features[names[i]] for i in name_order(names)}, index)
    spellings = {name: source.spellings[name] for name in table if name in source.spellings}
    return DescribedLabels(subgroups, table, spellings, source.embeddings)


def _all_labels(subgroups: Sequence[Subgroup]) -> list[str]:
    """The label of each column of the ranks, and '' for an ordinal target."""
    return [label for group in subgroups for label in ([""] if group.levels else group.labels)]


def _covered(subgroups: Sequence[Subgroup], sheet: Sheet, column: str, cells: LabelCells) -> list[Subgroup]:
    """The subgroups of which a sheet describes some label."""
    rankings = [group for group in subgroups if not group.levels]
    return [group for group in rankings if (sheet.find(cells.of(group.labels, column)) >= 0).any()]


def _with_labels_of_sheet(
    subgroups: list[Subgroup], sheet: Sheet, column: str, cells: LabelCells, roles: Roles, notes: Notes
) -> list[Subgroup]:
    """The subgroups with the labels that only the sheet names, unless `--labels` lists all."""
    covered = _covered(subgroups, sheet, column, cells)
    old = covered[0].labels
    new = cells.new_labels(sheet, column, old, _all_labels(subgroups))
    extensible = [group for group in covered if not roles.subgroups[group.name]]
    if not new or not extensible:
        return subgroups
    if any(group.labels != old for group in covered):
        notes.add(f"not ranked, since they could belong to several subgroups: {listed(new)}")
        return subgroups
    names = [*old, *new]
    fix = "Keep only the rows that should be ranked."
    limit = MAX_LISTED_LABELS if all(map(roles.layout.is_listed, roles.layout.groups)) else MAX_LABELS
    check_limit(len(names), limit, f"With {sheet.file}, the data", "labels", fix)
    notes.add(f"never ranked in the data, so known only by their features: {listed(new)}")
    labels = tuple(names[i] for i in name_order(names))
    return [replace(group, labels=labels) if group in extensible else group for group in subgroups]


def _require_rows(subgroups: Sequence[Subgroup], sheet: Sheet, column: str, cells: LabelCells, none: str) -> None:
    """A sheet that describes one label of a subgroup must have a row for each, but for that of `--none`."""
    labels = _all_labels(_covered(subgroups, sheet, column, cells))
    keys = cells.of([label for label in labels if label != none], column)
    lacking = dict.fromkeys(shown(key) for key, row in zip(keys, sheet.find(keys), strict=True) if key and row < 0)
    if lacking:
        raise InputError(
            f"{sheet.key.where} has no row for {counted(len(lacking), 'label')}: {listed(list(lacking))}. "
            "Correct the spelling, or add the rows; their other cells may be empty."
        )


@dataclass(frozen=True)
class _Source:
    """Makes the features of `labels`."""

    labels: list[str]
    cells: LabelCells
    columns: Columns
    roles: Roles
    notes: Notes
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    embeddings: list[Embedding] = field(default_factory=list)

    def of_part(self, name: str) -> Features:
        """A part of the labels' names is a feature if it is a molecule, a text, or one of several parts."""
        texts = np.array([text or np.nan for text in self.cells.of(self.labels, name)], dtype=object)
        column = Column(name, texts, np.arange(len(texts)), Conventions("The labels", "label"))
        if name in self.roles.smiles:
            Molecules.fit(name, self.columns[name])  # so that an error names its line
        if name in self.roles.described:
            yield from self._typed(name, column)
        elif len(self.cells.parts) > 1:
            try:  # a part may be a number, such as a temperature
                yield from self._typed(name, column)
            except InputError:
                yield from self._typed(name, replace(column, declared=Declared(category=True)))

    def of_column(self, name: str) -> Features:
        """A column that follows one part of the label describes that part, in a new combination too."""
        column, keep_case = self.columns[name], self.roles.layout.keep_case
        followed, parts = WHOLE, [self.columns[part] for part in self.cells.parts]
        for part in parts:
            if Grouping([part], keep_case).is_described_by(column):
                followed, parts = part.name, [part]
                break
        alike, spellings = spell_labels(parts)
        positions = LabelNames([text or "" for text in spellings], keep_case).numbers(
            self.cells.of(self.labels, followed)
        )
        groups = Grouping(parts, keep_case)
        of_spellings = groups.one_cell_each(column).take(groups.codes[first_rows(alike)])
        return self._typed(name, of_spellings.take(positions))

    def of_sheet(self, sheet: Sheet, column: str, prefix: str, elsewhere: Collection[str]) -> Features:
        """A sheet's column whose name stands `elsewhere` too is called after what it describes: `base.mass`."""
        rows = sheet.find(self.cells.of(self.labels, column))
        columns = dict(sheet.columns)
        if sheet.key.name in self.roles.described and sheet.key.name not in self.cells.column_names:
            columns[sheet.key.name] = sheet.key
        for name, cells in columns.items():
            yield from self._typed(f"{prefix}.{name}" if name in elsewhere else name, cells.take(rows))

    def _typed(self, name: str, column: Column) -> Features:
        if column.name in self.roles.smiles:
            yield from Molecules.fit(name, column).transform(column).items()
            return
        if embedding := Embedding.fit(name, column, self.roles, self.notes):
            self.embeddings.append(embedding)
            yield from embedding.transform(column).items()
            return
        feature, keep_case = fit_field(name, column, self.roles), self.roles.layout.keep_case
        if len(feature.categories) < len(set(self.labels)):  # otherwise it is left out
            refuse_addresses(feature, column, self.roles)
        if feature.categories:
            self.spellings[name] = first_spellings(column, keep_case)
        yield name, feature.read(column, keep_case)


def _collect(features: dict[str, Values], new: Features, prefix: str, labels: list[str], notes: Notes) -> None:
    """Add the new features, but none that is empty or is text which only gives each label another name."""
    is_first = ~pd.Index(labels).duplicated()  # subgroups may share their labels
    for name, values in new:
        earlier = features.get(name)
        if isinstance(earlier, np.ndarray) and isinstance(values, np.ndarray) and np.isnan(earlier + values).all():
            features[name] = np.where(np.isnan(values), earlier, values)  # from a sheet for each subgroup
            continue
        while name in features:
            name = f"{prefix}.{name}"
        filled = pd.Series(values[is_first]).dropna()
        if filled.empty or (isinstance(values, pd.Categorical) and filled.is_unique):
            notes.about(name, _USELESS)
        else:
            features[name] = values
