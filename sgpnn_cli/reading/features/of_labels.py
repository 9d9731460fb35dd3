"""The features of the labels: from sheets, from long-form columns that follow them, and from their names' parts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.dataset import Subgroup, label_columns
from sgpnn_cli.reading.features.embeddings import Embedding
from sgpnn_cli.reading.features.fields import first_spellings, fit_field, refuse_addresses
from sgpnn_cli.reading.features.label_cells import LabelCells
from sgpnn_cli.reading.features.molecules import Molecules
from sgpnn_cli.reading.features.sheets import Sheet
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import Column, Conventions
from sgpnn_cli.tables.features import Values
from sgpnn_cli.tables.limits import MAX_LABELS, MAX_LISTED_LABELS, check_limit
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import by_name, shown

_USELESS = "left out of the label features, since they are empty or different for every label"


class LabelFeatures:
    """Gathers what is known about the labels.

    Attributes
    ----------
    subgroups : with the labels that only a sheet names.
    spellings, embeddings : how the categories were written, and how texts and vectors were read.
    """

    def __init__(self, subgroups: list[Subgroup], roles: Roles, notes: Notes) -> None:
        self.subgroups, self._roles, self._notes = subgroups, roles, notes
        self.spellings: dict[str, dict[str, str]] = {}
        self.embeddings: list[Embedding] = []
        self._features: dict[str, Values] = {}  # each with a value for every column of the ranks

    def fit(self, columns: Columns, of_labels: list[str], sheets: list[Columns]) -> pd.DataFrame | None:
        """A row for each label, if any has a feature. `of_labels` has the columns of long form that follow them."""
        parts = self._roles.layout.long_label
        if not (sheets or of_labels or len(parts) > 1 or self._roles.described.intersection(parts)):
            return None
        self._cells = LabelCells(columns, of_labels, self._roles.layout)
        matched = [self._cells.match(sheet, list(filter(None, self._labels))) for sheet in sheets]
        for sheet, described in matched:
            self._add_labels_of(sheet, described)

        self._is_first = ~pd.Index(self._labels).duplicated()  # subgroups may share their labels
        for name in parts:
            self._add_part(columns[name])
        for name in of_labels:
            self._add(name, self._cells.following(columns[name], self._labels))
        for sheet, described in matched:
            elsewhere = {name for other, of_other in matched if of_other != described for name in other.columns}
            self._add_sheet(sheet, described, elsewhere.union(parts, of_labels))
        if not self._features:
            return None
        return pd.DataFrame(self._features, label_columns(self.subgroups), by_name(self._features))

    @property
    def _labels(self) -> list[str]:
        """The label of each column of the ranks, and '' for an ordinal target."""
        return [label for group in self.subgroups for label in ([""] if group.levels else group.labels)]

    def _add_labels_of(self, sheet: Sheet, described: str) -> None:
        """Add the labels that only a sheet names, unless `--labels` lists all.

        A sheet that describes one label of a subgroup must have a row for each, but for that of `--none`.
        """
        cells, layout = self._cells, self._roles.layout
        rankings = [group for group in self.subgroups if not group.levels]
        covered = [group for group in rankings if (sheet.find(cells.of(group.labels, described)) >= 0).any()]
        keys = cells.of([label for group in covered for label in group.labels if label != layout.none], described)
        lacking = dict.fromkeys(shown(key) for key, row in zip(keys, sheet.find(keys), strict=True) if key and row < 0)
        if lacking:
            raise InputError(
                f"{sheet.key.where} has no row for {counted(len(lacking), 'label')}: {listed(list(lacking))}. "
                "Correct the spelling, or add the rows; their other cells may be empty."
            )

        old = covered[0].labels
        new = cells.new_labels(sheet, described, old, self._labels)
        extensible = [group for group in covered if not self._roles.subgroups[group.name]]
        if not new or not extensible:
            return
        if any(group.labels != old for group in covered):
            self._notes.add(f"not ranked, since they could belong to several subgroups: {listed(new)}")
            return
        labels = tuple(by_name([*old, *new]))
        limit = MAX_LISTED_LABELS if all(map(layout.is_listed, layout.groups)) else MAX_LABELS
        fix = "Keep only the rows that should be ranked."
        check_limit(len(labels), limit, f"With {sheet.key.file}, the data", "labels", fix)
        self._notes.add(f"never ranked in the data, so known only by their features: {listed(new)}")
        self.subgroups = [replace(group, labels=labels) if group in extensible else group for group in self.subgroups]

    def _add_part(self, part: Column) -> None:
        """A part of the labels' names is a feature if it is a molecule, a text, or one of several parts."""
        name, roles = part.name, self._roles
        texts = np.array([text or np.nan for text in self._cells.of(self._labels, name)], object)
        column = Column(name, texts, np.arange(len(texts)), Conventions("The labels", "label"))
        column = column.keeping_case(roles.layout.keep_case)
        if name in roles.smiles:
            Molecules.fit(name, part)  # so that an error names its line
        if name in roles.described:
            self._add(name, column)
        elif len(roles.layout.long_label) > 1:
            try:  # a part may be a number, such as a temperature
                self._add(name, column)
            except InputError:
                self._add(name, replace(column, declared=replace(column.declared, category=True)))

    def _add_sheet(self, sheet: Sheet, described: str, elsewhere: set[str]) -> None:
        """A sheet's column whose name stands `elsewhere` too is called after what it describes: `base.mass`."""
        rows, prefix = sheet.find(self._cells.of(self._labels, described)), described or Path(sheet.key.file).stem
        columns, key = dict(sheet.columns), sheet.key
        if key.name in self._roles.described and key.name not in self._cells.column_names:
            columns[key.name] = key
        for name, column in columns.items():
            self._add(f"{prefix}.{name}" if name in elsewhere else name, column.take(rows), prefix)

    def _add(self, name: str, column: Column, prefix: str = "") -> None:
        """Make features of a cell for each label, but none that is empty or only gives each label another name."""
        for feature, values in self._read(name, column).items():
            earlier = self._features.get(feature)
            if isinstance(earlier, np.ndarray) and isinstance(values, np.ndarray) and np.isnan(earlier + values).all():
                self._features[feature] = np.fmax(earlier, values)  # from a sheet for each subgroup
                continue
            while feature in self._features:
                feature = f"{prefix}.{feature}"
            filled = pd.Series(values[self._is_first]).dropna()
            if filled.empty or (isinstance(values, pd.Categorical) and filled.is_unique):
                self._notes.about(feature, _USELESS)
                continue
            self._features[feature] = values
            if filled.dtype == "category":
                refuse_addresses(filled, column, self._roles)
                self.spellings[feature] = first_spellings(column)

    def _read(self, name: str, column: Column) -> dict[str, Values]:
        if column.name in self._roles.smiles:
            return Molecules.fit(name, column).transform(column)
        if embedding := Embedding.fit(name, column, self._roles, self._notes):
            self.embeddings.append(embedding)
            return embedding.transform(column)
        return {name: fit_field(name, column, self._roles).read(column)}
