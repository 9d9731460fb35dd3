"""What is known about the labels: sheets, the long-form columns that follow them, and the parts of their names."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.dataset import label_columns
from sgpnn_cli.reading.labels import Labels
from sgpnn_cli.reading.long import EMPTY_PART, JOINER, Lines, spell_labels, texts_at
from sgpnn_cli.reading.molecules import describe_molecules
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.reading.row_features import feature_of, in_order
from sgpnn_cli.reading.sheets import Sheet
from sgpnn_cli.tables.column import Column, Conventions, combined
from sgpnn_cli.tables.features import read_feature
from sgpnn_cli.tables.limits import MAX_LABELS, check_limit
from sgpnn_cli.tables.text import fold_name, name_order, shown

_WHOLE = ""  # in place of a column's name: the label's whole name


def describe_labels(
    subgroups: Sequence[Labels],
    sheets: Sequence[Sheet],
    columns: Mapping[str, Column],
    of_label: Sequence[str],
    roles: Roles,
) -> tuple[list[Labels], pd.DataFrame | None]:
    """The subgroups with the labels that only a sheet names, and a row of features for each label, if there are any."""
    recipe = roles.recipe
    parts = recipe.long_label
    if not (sheets or of_label or len(parts) > 1 or roles.smiles.intersection(parts)):
        return list(subgroups), None
    described = _Described(subgroups, columns, of_label, roles)
    matched = [(sheet, described.match(sheet)) for sheet in sheets]
    for sheet, on in matched:
        described.extend(sheet, on)
    for name in parts:
        described.add_part(name)
    for name in of_label:
        described.add_column(name)
    for sheet, on in matched:
        elsewhere = {name for other, own in matched if own != on for name in other.columns}
        described.add_sheet(sheet, on, elsewhere.union(parts, of_label))
    return described.subgroups, described.table()


class _Described:
    def __init__(
        self, subgroups: Sequence[Labels], columns: Mapping[str, Column], of_label: Sequence[str], roles: Roles
    ) -> None:
        self.subgroups, self._columns, self._roles, self._recipe = list(subgroups), columns, roles, roles.recipe
        self._features: dict[str, np.ndarray | pd.Categorical] = {}
        self._useless: list[str] = []
        self._parts = parts = self._recipe.long_label
        self._cells: dict[str, dict[str, str | None]] = {}  # of each folded label, in the columns that follow it
        if parts:
            _, rows, spelt = spell_labels([columns[name] for name in parts])
            texts = {name: texts_at(columns[name], rows) for name in (*parts, *of_label)}
            for i, spelling in enumerate(spelt):
                self._cells.setdefault(self._folded(spelling), {name: own[i] for name, own in texts.items()})
        self._matchable = [_WHOLE, *parts, *of_label]

    def _folded(self, name: str | None) -> str:
        return fold_name(name or "", self._recipe.keep_case)

    def _keys(self, on: str, labels: Sequence[str] | None = None) -> list[str | None]:
        """What some labels, or those of all subgroups, have in a column. An ordinal target has nothing."""
        if labels is None:
            groups = [own.subgroup for own in self.subgroups]
            return [key for group in groups for key in ([None] if group.levels else self._keys(on, group.labels))]

        def cell(label: str) -> str | None:
            split = label.split(JOINER) if len(self._parts) > 1 else [label]  # for a label that has no line
            own = dict(zip(self._parts, split, strict=True)) if len(split) == len(self._parts) else {}
            found = self._cells.get(self._folded(label), own).get(on)
            return None if found == EMPTY_PART else found

        return list(labels) if on == _WHOLE else list(map(cell, labels))

    def match(self, sheet: Sheet) -> str:
        """What a sheet's first column names: the column of its own name, or else whatever it has most of."""
        found = {on: int((sheet.find(self._keys(on)) >= 0).sum()) for on in self._matchable}
        if not any(found.values()):
            labels = [label for label in self._keys(_WHOLE) if label]
            raise InputError(
                f"{sheet.key.where} names none of the labels. It has {listed(sheet.key.distinct[1], 3)}, and they are "
                f"{listed(labels, 3)}. The first column of --label-features must name a label, or a part of one."
            )
        namesakes = [on for on in self._matchable if found[on] and on and fold_name(on) == fold_name(sheet.key.name)]
        return max(namesakes or found, key=found.__getitem__)

    def extend(self, sheet: Sheet, on: str) -> None:
        """Add the labels that only the sheet names. A new part combines with all that the other parts had."""
        covered = self._covered(sheet, on)
        seen = {self._folded(key) for key in self._keys(on)}
        new = list({self._folded(t): t for t in sheet.key.distinct[1] if self._folded(t) not in seen}.values())
        if not new or on not in (_WHOLE, *self._parts):
            return
        if len({self.subgroups[i].subgroup.labels for i in covered}) > 1:
            self._recipe.notes.append(f"not ranked, since they could belong to several subgroups: {listed(new)}")
            return
        labels = self.subgroups[covered[0]].subgroup.labels
        if on != _WHOLE:
            others = zip(
                *([None] * len(labels) if p == on else self._keys(p, labels) for p in self._parts), strict=True
            )
            new = [
                JOINER.join(
                    text if part == on else cell or EMPTY_PART for part, cell in zip(self._parts, own, strict=True)
                )
                for text, own in product(new, dict.fromkeys(others))
            ]
        covered = [i for i in covered if not self._roles.subgroups[self.subgroups[i].subgroup.name]]  # no --labels
        if covered:
            names = [*labels, *new]
            fix = "Keep only the rows that should be ranked."
            check_limit(len(names), MAX_LABELS, f"With {sheet.file}, the data", "labels", fix)
            self._recipe.notes.append(f"never ranked in the data, so known only by their features: {listed(new)}")
            for i in covered:
                self.subgroups[i] = self.subgroups[i].over([names[at] for at in name_order(names)])

    def _covered(self, sheet: Sheet, on: str) -> list[int]:
        """The subgroups of which a sheet describes some label."""
        groups = enumerate(own.subgroup for own in self.subgroups)
        return [i for i, group in groups if not group.levels and (sheet.find(self._keys(on, group.labels)) >= 0).any()]

    def add_part(self, name: str) -> None:
        cells = np.array([np.nan if key is None else key for key in self._keys(name)], dtype=object)
        column = Column(name, cells, np.arange(len(cells)), Conventions("The labels", "label"))
        if name in self._roles.smiles:
            describe_molecules(self._columns[name], ())  # so that an error names its line
            self._add(name, column, np.arange(len(cells)))
        elif len(self._parts) > 1:
            try:  # a part may be a number, such as a temperature
                feature = feature_of(column, self._roles)
            except InputError:
                feature = read_feature(column, "category", "", self._recipe.keep_case)
            self._keep(name, feature.values)

    def add_column(self, name: str) -> None:
        """A column that follows one part of the label describes that part, in a new combination too."""
        column, keep_case = self._columns[name], self._recipe.keep_case
        lines = {part: Lines(combined([self._columns[part].identities(keep_case)])) for part in self._parts}
        on = next((part for part in self._parts if not lines[part].varies(column.identities(keep_case)).any()), _WHOLE)
        _, rows, spelt = spell_labels([self._columns[part] for part in ([on] if on else self._parts)])
        positions = {self._folded(spelling): position for position, spelling in enumerate(spelt)}
        groups = [own.subgroup for own in self.subgroups]
        at = [positions.get(self._folded(key), -1) for group in groups for key in self._keys(on, group.labels)]
        self._add(name, column.take(rows), np.array(at))

    def add_sheet(self, sheet: Sheet, on: str, elsewhere: Collection[str]) -> None:
        """A column whose name stands `elsewhere` too is called after what it describes: `base.mass`."""
        keys = [key for i in self._covered(sheet, on) for key in self._keys(on, self.subgroups[i].subgroup.labels)]
        lacking = [shown(key) for key, row in zip(keys, sheet.find(keys), strict=True) if key and row < 0]
        if lacking := list(dict.fromkeys(lacking)):
            raise InputError(
                f"{sheet.key.where} has no row for {counted(len(lacking), 'label')}: {listed(lacking)}. "
                "Correct the spelling, or add the rows; their other cells may be empty."
            )
        at = sheet.find(self._keys(on))
        key = {sheet.key.name: sheet.key} if sheet.key.name in self._roles.smiles - {*self._matchable} else {}
        for name, column in (key | sheet.columns).items():
            prefix = on or Path(sheet.file).stem
            self._add(f"{prefix}.{name}" if name in elsewhere else name, column, at, prefix)

    def _add(self, name: str, column: Column, at: np.ndarray, prefix: str = "") -> None:
        """`at` has the column's row for each label, or -1."""
        column = column.take(at)
        if column.name in self._roles.smiles:
            found = {f"{name}.{descriptor}": values for descriptor, values in describe_molecules(column).items()}
        else:
            found = {name: feature_of(column, self._roles).values}
        for own, values in found.items():
            earlier = self._features.get(own)
            if isinstance(earlier, np.ndarray) and isinstance(values, np.ndarray) and np.isnan(earlier + values).all():
                self._features[own] = np.where(np.isnan(values), earlier, values)  # a sheet for each subgroup
                continue
            while own in self._features:
                own = f"{prefix}.{own}"
            self._keep(own, values)

    def _keep(self, name: str, values: np.ndarray | pd.Categorical) -> None:
        """Keep a feature unless it is empty, or text that only gives each label another name."""
        by_label = pd.Series(values, self._keys(_WHOLE))
        filled = by_label[~by_label.index.duplicated()].dropna()
        if filled.empty or (isinstance(values, pd.Categorical) and filled.is_unique):
            self._useless.append(name)
        else:
            self._features[name] = in_order(values)

    def table(self) -> pd.DataFrame | None:
        if self._useless:
            note = "left out of the label features, since they are empty or different for every label"
            self._recipe.notes.append(f"{note}: {listed(self._useless)}")
        names = list(self._features)
        index = label_columns([own.subgroup for own in self.subgroups])
        return pd.DataFrame({names[i]: self._features[names[i]] for i in name_order(names)}, index) if names else None
