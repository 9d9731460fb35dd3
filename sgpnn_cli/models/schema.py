"""The features that a model was fitted on, and a user's `X` as their numbers and category codes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, Question, listed
from sgpnn_cli.models.features import Features, Table, Values, as_table, column_names
from sgpnn_cli.tables.column import Column, Conventions
from sgpnn_cli.tables.field import UNSEEN, Field
from sgpnn_cli.tables.frames import declared_of
from sgpnn_cli.tables.text import fold_name
from sgpnn_cli.tables.values import cells_of

MAX_MAGNITUDE = 1e100  # so that sums of squares stay finite

_OR_CATEGORIES = ", or give the column the dtype 'category'"
_REAL = "biuf"  # NumPy's kinds of booleans, integers and floats


@dataclass(frozen=True)
class Schema:
    """Columns are matched by name if the schema is `named` and they have names too, and otherwise by position."""

    fields: list[Field]
    named: bool = True
    keep_case: bool = False

    @classmethod
    def fit(cls, X: Features) -> Self:
        """The schema of an array or a data frame. Text is read as in a file; a categorical column is taken as it is."""
        table = as_table(X)
        names = column_names(table)
        if names and len(set(names)) < len(names):
            raise InputError("X has two columns of the same name.")
        fields = [Field(name) for name in names or map(str, range(table.shape[1]))]
        if isinstance(table, pd.DataFrame):
            for i, dtype in enumerate(table.dtypes):
                if dtype.kind not in _REAL:
                    fields[i] = _fitted(_column(table, i, fields[i].name))
        return cls(fields, names is not None)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.fields]

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns of `X` that are numeric, and those that are categorical."""
        categorical = np.array([feature.kind == "category" for feature in self.fields], bool)
        return np.flatnonzero(~categorical), np.flatnonzero(categorical)

    @property
    def numeric(self) -> list[Field]:
        return [self.fields[position] for position in self.positions[0]]

    @property
    def categorical(self) -> list[Field]:
        return [self.fields[position] for position in self.positions[1]]

    def as_written(self, kinds: Mapping[str, str], units: Mapping[str, str], keep_case: bool = False) -> Self:
        """The schema of a dataset's `X`, with what its file showed: each number's kind and unit, if it had one."""

        def written(feature: Field) -> Field:
            if feature.kind == "category":
                return feature
            name = feature.name
            return replace(feature, kind=kinds.get(name, feature.kind), unit=units.get(name, feature.unit or ""))

        return replace(self, fields=list(map(written, self.fields)), keep_case=keep_case)

    def read(self, X: Features, reader: str = "the model") -> Values:
        """The values of `X`, in the fields' order. An array of floats is not copied."""
        table, (numeric, categorical) = self._matched(as_table(X), reader), self.positions
        codes, unseen = np.empty((len(table), len(categorical)), np.int32), {}
        if len(categorical):
            table = pd.DataFrame(table, copy=False)
            for at, feature in enumerate(self.categorical):
                codes[:, at] = feature.codes(_column(table, categorical[at], feature.name), self.keep_case)
                if count := int(np.count_nonzero(codes[:, at] == UNSEEN)):
                    unseen[feature.name] = count
            table = table.take(numeric, axis=1)
        numbers = self._numbers(table)
        lowest, highest = np.fmin.reduce(numbers, axis=None, initial=0), np.fmax.reduce(numbers, axis=None, initial=0)
        if float(max(-lowest, highest)) > MAX_MAGNITUDE:
            row, column = np.argwhere(np.abs(numbers, dtype=float) > MAX_MAGNITUDE)[0]
            raise InputError(
                f"Feature {self.numeric[column].name} is {numbers[row, column]} in row {row}; "
                f"the limit is ±{MAX_MAGNITUDE}. Leave a value that is not known empty."
            )
        return Values(numbers, codes.clip(-1), unseen)

    def _numbers(self, table: Table) -> np.ndarray:
        """The columns of the numeric fields as one array of floats."""
        if isinstance(table, np.ndarray):
            return table if table.dtype.kind == "f" else table.astype(np.float64)
        table, dtypes = table.copy(deep=False), table.dtypes.tolist()
        for position, (feature, dtype) in enumerate(zip(self.numeric, dtypes, strict=True)):
            if dtype.kind not in _REAL:
                table.isetitem(position, feature.read(_column(table, position, feature.name)))
        is_narrow = set(dtypes) == {np.dtype(np.float32)}
        return table.to_numpy(np.float32 if is_narrow else np.float64, na_value=np.nan)

    def _matched(self, table: Table, reader: str) -> Table:
        """The table with a column for each field, in the fields' order."""
        names, wanted = column_names(table), self.names
        if not wanted:
            return np.empty((len(table), 0))
        if self.named and names and names != wanted:
            return table.take(positions_of(wanted, names, "X", "features"), axis=1)
        if table.shape[1] != len(wanted):
            width = table.shape[1]
            raise InputError(f"X has {width} features, but {reader} is expecting {len(wanted)} features as input.")
        return table


def positions_of(wanted: Sequence[str], names: Sequence[str], table: str, kind: str) -> list[int]:
    """Where each wanted name is among a `table`'s `names`, in any spelling. One cannot stand for both `T` and `t`."""
    exact, folded, wanted_exactly = defaultdict(list), defaultdict(list), set(wanted)
    for position, name in enumerate(names):
        if name in wanted_exactly:
            exact[name].append(position)
        else:
            folded[fold_name(name)].append(position)
    found = {name: exact[name] or folded[fold_name(name)] for name in wanted}
    if absent := [name for name, positions in found.items() if not positions]:
        raise InputError(f"{table} lacks the {kind} {listed(absent, 30)}.")
    if twice := [name for name, positions in found.items() if len(positions) > 1]:
        raise InputError(f"{table} has two columns for the {kind} {listed(twice)}.")
    return [positions[0] for positions in found.values()]


def _column(table: pd.DataFrame, position: int, name: str) -> Column:
    series = table.iloc[:, position]
    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported, but feature {name} is complex.")
    conventions = Conventions("X", row="row", in_memory=True, comma_may_list=False)
    return Column(name, cells_of(series), np.arange(len(series)), conventions, declared_of(series.dtype))


def _fitted(column: Column) -> Field:
    is_empty_text = column.cells.dtype == object and not column.texts
    if column.declared.category or is_empty_text:
        return Field(column.name, "category", categories=sorted(set(column.as_typed[1]) - {""}))
    try:
        return Field.of(column.name, column, fix=_OR_CATEGORIES)
    except Question as error:  # an estimator has no options for how text is written
        raise InputError(f"{error.problem} Convert the column{_OR_CATEGORIES}.") from None
