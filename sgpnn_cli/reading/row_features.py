"""The features of the rows: the columns that no option names, those of joined sheets, and molecules."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.long import Keys, Lines, line_names
from sgpnn_cli.reading.molecules import describe_molecules
from sgpnn_cli.reading.picks import Offer, other_picks
from sgpnn_cli.reading.recipe import JoinRecipe
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.reading.sheets import Sheet
from sgpnn_cli.tables.column import Column, combined
from sgpnn_cli.tables.features import Feature, infer_feature, read_feature
from sgpnn_cli.tables.limits import MAX_CATEGORIES, check_limit
from sgpnn_cli.tables.text import fold, fold_name, name_order, shown

MAX_LINE_CATEGORIES = 100

_FEW = 10  # rows or lines, up to which a pattern may be chance
_NEARLY_ALL = 0.9
_RESPELT = "spellings that differ only in case or form are one category (see --keep-case) in"
_EMPTY = "left out, since they are empty"
_VARYING = "left out, since they vary within a key and could give the label away"
_UNSURE = "left out, since too few labels have a second line to show that they are no outcomes"
_TRAITS = "left out, since they hold other picks or the reasons for them, which are outcomes (see --categorical)"
_UNIQUE = "left out, since they are different for nearly every row or id (see --categorical)"
_ALIAS = "left out, since they only name a molecule"
_ONE_MOLECULE = "left out, since all rows have the same molecule"
_LIKE_SMILES = "not read as molecules (see --smiles)"


def feature_of(column: Column, roles: Roles) -> Feature:
    """A column as the kind that the options, its file or else its cells give it."""
    if column.name in roles.categorical or column.name in roles.smiles or column.declared.category:
        return read_feature(column, "category", "", roles.recipe.keep_case)
    return infer_feature(column, roles.recipe.keep_case)


def in_order(values: np.ndarray | pd.Categorical) -> np.ndarray | pd.Categorical:
    """Categories that are used, sorted, so that they do not depend on the order of the rows."""
    if not isinstance(values, pd.Categorical):
        return values
    used = np.bincount(values.codes + 1, minlength=len(values.categories) + 1)[1:] > 0
    return values.set_categories(values.categories[used].sort_values())


class RowFeatures:
    """The features, with a value for each row or key. What is left out is noted in the recipe.

    Attributes
    ----------
    read, sources : the features that stand in a column, and those columns.
    derived : molecules' descriptors and line features.
    sets : the descriptors of each molecule.
    spellings : how each category was first written.
    keys : the lines of each key, in long form.
    of_label : the columns of long form that describe a line's label.
    """

    def __init__(self, columns: Mapping[str, Column], sheets: Sequence[Sheet], roles: Roles) -> None:
        self._columns, self._roles, self._recipe = columns, roles, roles.recipe
        self._noted: dict[str, list[str]] = defaultdict(list)
        self.read: dict[str, Feature] = {}
        self.sources: dict[str, Column] = {}
        self.derived: dict[str, np.ndarray] = {}
        self.sets: dict[str, list[str]] = {}
        self.spellings: dict[str, dict[str, str]] = {}
        self.of_label: list[str] = []
        self.keys: Keys | None = None
        if self._recipe.long_key:
            self._read_lines()
        else:
            traits = self._other_traits()
            for name in roles.features:
                if name not in traits:
                    self._add(name, columns[name], feature_of(columns[name], roles))
        for sheet, join in zip(sheets, self._recipe.joins, strict=True):
            self._join(sheet, join)
        self._describe_molecules()
        self._noted[_LIKE_SMILES] = [name for name in self._text_features() if re.search("(?i)smiles|inchi", name)]
        self._leave_out_names()
        for name, feature in self.read.items():
            self._record(name, feature)
            if isinstance(feature.values, pd.Categorical):
                count, column = len(feature.values.categories), self.sources[name]
                check_limit(count, MAX_CATEGORIES, column.where, "categories", "Name it in --id or --ignore.")
                keep_case = self._recipe.keep_case or column.declared.keep_case
                self.spellings[name] = {fold(text, keep_case): text for text in reversed(column.distinct[1])}
                self._noted[_RESPELT] += [name] * (count < len(column.distinct[1]))
        for join in self._recipe.joins:
            join.columns = {name: own for name, own in join.columns.items() if name in self.read or name in self.sets}
        self._recipe.notes += [f"{note}: {listed(names)}" for note, names in self._noted.items() if names]

    def add_lines(self, labels: Sequence[str]) -> dict[str, list[str]]:
        """Add the line features. Return each one's column for each of the labels."""
        if not self.keys or not self._roles.line_features:
            return {}
        recipe, features = self._recipe, {}
        found: dict[str, list[str]] = {}
        distinct = list(dict.fromkeys(labels))
        for name in self._roles.line_features:
            column = self._columns[name]
            features[name] = feature = feature_of(column, self._roles)
            levels = sorted(feature.values.categories) if isinstance(feature.values, pd.Categorical) else []
            check_limit(len(levels), MAX_LINE_CATEGORIES, column.where, "categories for --line-features")
            if pd.isna(feature.values).all():
                raise InputError(f"{column.where} is empty, so it cannot be one of the --line-features.")
            recipe.lines[name] = levels
            self._record(name, feature)
            found |= line_names(name, levels, labels)
        parts = [self._columns[name] for name in recipe.long_label]
        self._derive(self.keys.line_features(features, parts, distinct, recipe))
        return found

    def table(self, rows: int) -> pd.DataFrame:
        """All features, in the order of their names."""
        values = {name: feature.values for name, feature in self.read.items()} | self.derived
        names = list(values)
        return pd.DataFrame({names[i]: values[names[i]] for i in name_order(names)}, pd.RangeIndex(rows), copy=False)

    def _add(self, name: str, column: Column, feature: Feature) -> None:
        if pd.isna(feature.values[:1]).all() and pd.isna(feature.values).all():
            self._noted[_EMPTY].append(name)
        else:
            self.read[name], self.sources[name] = feature._replace(values=in_order(feature.values)), column

    def _derive(self, values: Mapping[str, np.ndarray]) -> None:
        for name in values.keys() & {*self._columns, *self.read, *self.derived}:
            raise InputError(f"The column {shown(name)} has the name of a descriptor or a line feature. Rename it.")
        self.derived |= values

    def _record(self, name: str, feature: Feature) -> None:
        if feature.kind in ("date", "yes/no"):
            self._recipe.kinds[name] = feature.kind
        if feature.unit:
            self._recipe.units[name] = feature.unit

    def _other_traits(self) -> list[str]:
        recipe, columns = self._recipe, self._columns
        used = [column for group in recipe.groups if group.form == "best" for column in group.columns]
        if used:
            groups = zip(self._roles.subgroups.values(), recipe.groups, strict=True)
            known = next(labels for labels, group in groups if group.form == "best")
            offer = Offer([columns[name] for name in recipe.shown], known, recipe)
            candidates = [columns[name] for name in self._roles.features if name not in self._roles.categorical]
            self._noted[_TRAITS] = other_picks(offer, used, candidates)
        return self._noted[_TRAITS]

    def _read_lines(self) -> None:
        """Long form: a column describes the key or label within which it is constant. Others may be outcomes."""
        recipe, roles, columns = self._recipe, self._roles, self._columns
        in_key = {name: feature_of(columns[name], roles) for name in recipe.long_key if name in roles.features}
        self.keys = keys = Keys.of([columns[name] for name in recipe.long_key], in_key, recipe.keep_case)
        labels = Lines(combined([columns[name].identities(recipe.keep_case) for name in recipe.long_label]))
        # Where each label has one line, every column is constant within a label. That shows nothing.
        labels_repeat = len(labels.codes) - len(labels.rows) >= min(len(labels.rows), _FEW)
        keys_repeat = len(keys.rows) < len(keys.codes)
        for name in roles.features:
            column = columns[name]
            try:
                feature = in_key.get(name) or feature_of(column, roles)
            except InputError:
                values = column.identities(recipe.keep_case)
                if keys.varies(values).sum() < max(len(keys.rows) / 2, 2) or not labels.varies(values).any():
                    raise
                self._noted[_VARYING].append(name)  # whatever such a column holds, it is not needed
                continue
            values = feature.comparable
            varies = keys.varies(values).any()
            # With one line for each key nothing can vary, so a label's own property shows only by following the label.
            may_follow = varies or (not keys_repeat and name not in in_key and (values != values[0]).any())
            if may_follow and not labels.varies(values).any():
                (self.of_label if labels_repeat else self._noted[_UNSURE]).append(name)
            elif varies and name in roles.smiles:
                raise InputError(f"{column.where} is constant within neither a key nor a label, as --smiles needs.")
            elif varies:
                self._noted[_VARYING].append(name)
            else:
                self._add(name, column, feature._replace(values=feature.values[keys.rows]))

    def _join(self, sheet: Sheet, join: JoinRecipe) -> None:
        key = self._columns[join.key]
        if self.keys:
            if self.keys.varies(key.identities(self._recipe.keep_case)).any():
                raise InputError(
                    f"{key.where} varies within a key, so --join cannot match {sheet.file} on it. "
                    "If the sheet describes the labels, give it as --label-features."
                )
            key = key.take(self.keys.rows)
        in_use = {*map(fold_name, (*self._columns, *self.read))}
        for own, column in sheet.joined(key).items():
            name = own
            if fold_name(own) in in_use:
                if own in self._columns and own not in self._roles.features:
                    continue  # a copy of a column that is no feature, such as a label's
                prefixes = (join.key, Path(join.file).stem, f"{join.key}.{len(self.read)}")
                name = next(f"{prefix}.{own}" for prefix in prefixes if fold_name(f"{prefix}.{own}") not in in_use)
            join.columns[name] = own
            self._add(name, column, feature_of(column, self._roles))

    def _describe_molecules(self) -> None:
        for name in [name for name in self.read if self.sources[name].name in self._roles.smiles]:
            molecules, column = self.read.pop(name).comparable, self.sources[name]
            if self.keys and len(column.cells) > len(molecules):
                column = column.take(self.keys.rows)
            described = describe_molecules(column)
            if not described:
                self._noted[_ONE_MOLECULE].append(name)
                continue
            self._recipe.molecules[name] = list(described)
            self.sets[name] = [f"{name}.{descriptor}" for descriptor in described]
            self._derive(dict(zip(self.sets[name], described.values(), strict=True)))
            alike = pd.factorize(molecules)[0]
            for other in self._text_features():
                if alike.max() > 1 and np.array_equal(pd.factorize(self.read[other].comparable)[0], alike):
                    self._leave_out(other, _ALIAS)

    def _leave_out_names(self) -> None:
        """A name that hardly any two rows or ids share says nothing about new ones, and the model would store it."""
        recipe = self._recipe
        keys = [join.key for join in recipe.joins if join.key in self.read]
        names = dict.fromkeys([*self._text_features(), *sorted(set(keys) - self._roles.categorical)])
        for name in sorted(names, key=recipe.long_key.__contains__):
            values = pd.Series(self.read[name].values)
            distinct = len(values.cat.categories) if self.read[name].kind == "category" else values.nunique()
            # With nothing else to go by, a model can still complete the rankings of the keys that it has seen.
            is_needed = name in recipe.long_key and len(self.read) + len(self.derived) == 1
            if distinct > (1 if name in keys else _FEW) and not is_needed and self._is_name(values, distinct):
                self._leave_out(name, _UNIQUE)

    def _is_name(self, values: pd.Series, distinct: int) -> bool:
        if distinct > _NEARLY_ALL * values.count():
            return True
        if not self._recipe.id:
            return False
        ids = combined([self._columns[name].distinct[0] for name in self._recipe.id])
        pairs = pd.DataFrame({"id": ids[self.keys.rows] if self.keys else ids, "value": values}).dropna()
        return _NEARLY_ALL * len(pairs.drop_duplicates()) < min(distinct, pairs["id"].nunique())

    def _text_features(self) -> list[str]:
        kept = self._roles.categorical | self._roles.smiles
        return [name for name, f in self.read.items() if f.kind == "category" and self.sources[name].name not in kept]

    def _leave_out(self, name: str, note: str) -> None:
        del self.read[name]
        self._noted[note].append(name)
