"""The features that a model was fitted on, and how new cells are read as them: from a file, a data frame or an array.

A schema is plain data, and is stored in the model file.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.tables.column import Ambiguous, Column, Conventions, merged
from sgpnn_cli.tables.dates import DateCells
from sgpnn_cli.tables.features import Feature, Kind, categories, infer_feature, is_yes_no, read_feature
from sgpnn_cli.tables.frames import as_frame, declared_of
from sgpnn_cli.tables.numbers import NumberCells
from sgpnn_cli.tables.text import EMPTY, ERRORS, fold, fold_name, tidy
from sgpnn_cli.tables.values import cells_of

_OR_CATEGORIES = ", or give the column the dtype 'category'"
_REAL = "biuf"  # NumPy's kinds of booleans, integers and floats


@dataclass(frozen=True)
class Field:
    """One feature.

    Attributes
    ----------
    kind : `number`, `yes/no`, `date` or `category`. A model sees the first three as numbers.
    unit : of a number. None if training had plain floats, which may have been answers, dates or numbers with a unit.
    categories : those of the training rows, sorted.
    day_first : how training wrote a date such as 01/02/2024, if it did.
    """

    name: str
    kind: str = "number"
    unit: str | None = None
    categories: list[str] = field(default_factory=list)
    day_first: bool | None = None

    def read(self, column: Column, keep_case: bool = False) -> Feature:
        """New cells as this feature. A known category is spelt as in training, and an unknown one is kept."""
        if self.kind == "category":
            return categories(*merged(column.as_typed[0], self._spelt(column, keep_case)))
        if self.kind == "number" and self.unit is None:
            return _any_numbers(column)
        kind, unit = cast(Kind, self.kind), self.unit or ""
        if self.day_first is None:
            return read_feature(column, kind, unit, keep_case)
        try:
            return read_feature(column, kind, unit, keep_case)
        except Ambiguous:  # the new dates do not show their order, so it is that of training
            column.conventions.day_first_in[column.name] = self.day_first
            return read_feature(column, kind, unit, keep_case)

    def codes(self, column: Column, keep_case: bool) -> tuple[np.ndarray, int]:
        """Each cell's place among the categories, or -1; and how many rows hold a category that training lacked."""
        codes, spelt = column.as_typed[0], [*self._spelt(column, keep_case), None]  # None is for the code -1
        places = np.array([self._places.get(text, -1) for text in spelt])[codes]
        is_filled = np.array([text is not None for text in spelt])[codes]
        return places, int(np.count_nonzero(is_filled & (places < 0)))

    @cached_property
    def _places(self) -> dict[str | None, int]:
        return {category: place for place, category in enumerate(self.categories)}

    def _spelt(self, column: Column, keep_case: bool) -> list[str | None]:
        """Each distinct cell as training spelt it, or else folded. None for an empty one."""
        known, cells = self._places, column.as_typed[1]
        if all(cell in known for cell in cells):
            return list(cells)
        spellings = {fold(tidy(category), keep_case): category for category in reversed(self.categories)}
        if column.is_numeric:  # pandas has read `007` as 7
            for category in self.categories:
                with suppress(ValueError):
                    spellings.setdefault(str(float(category)).removesuffix(".0"), category)

        def spelling(cell: str) -> str | None:
            text = tidy(cell)
            if text in known:  # such as `na` for sodium
                return text
            folded = fold(text, keep_case)
            if not keep_case and folded[:1].isdigit() and folded not in spellings and folded.casefold() in known:
                return folded.casefold()  # a model of format 1 or 2 has `5 mm` for `5 mM`
            if folded not in spellings and folded.isdecimal() and folded.lstrip("0") in known:  # or training had 7
                return folded.lstrip("0")
            is_value = folded in spellings and (column.declared.verbatim or text in ERRORS)
            return None if text in EMPTY and not is_value else spellings.get(folded, folded)

        return [cell if cell in known else spelling(cell) for cell in cells]


def _any_numbers(column: Column) -> Feature:
    """New cells for a feature that training saw as plain floats. Those may have been answers, dates or numbers."""
    if column.is_numeric:
        return read_feature(column, "number", "", False)
    if is_yes_no(column) or column.distinct[1] in (["y"], ["n"]):
        return read_feature(column, "yes/no", "", False)
    if column.is_dates or DateCells(column).found.any():
        return read_feature(column, "date", "", False)
    numbers = NumberCells(column)
    return Feature("number", *numbers.numbers("", hours_first=numbers.are_times_of_day))


class Encoded(NamedTuple):
    """Some rows as arrays, with the columns in the schema's order."""

    numbers: np.ndarray  # rows × numeric fields, of any real dtype; NaN is empty
    codes: np.ndarray  # rows × categorical fields: the place among the field's categories, or -1 if empty or unseen
    unseen: dict[str, int]  # for each field with any, the rows that hold a category which training did not see


@dataclass(frozen=True)
class Schema:
    """Columns are matched by name if the schema is `named` and they have names too, and otherwise by position."""

    fields: list[Field]
    named: bool = True
    keep_case: bool = False

    @classmethod
    def fit(cls, X: Any) -> Self:
        """The schema of an array or a data frame. Text is read as in a file; a categorical column is taken as it is."""
        table = _table(X)
        names = _names(table)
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

    @property
    def numeric(self) -> list[Field]:
        return [feature for feature in self.fields if feature.kind != "category"]

    @property
    def categorical(self) -> list[Field]:
        return [feature for feature in self.fields if feature.kind == "category"]

    def as_written(self, kinds: Mapping[str, str], units: Mapping[str, str], keep_case: bool = False) -> Self:
        """The schema of a dataset's `X`, with what its file showed: each number's kind and unit, if it had one."""

        def written(feature: Field) -> Field:
            if feature.kind == "category":
                return feature
            name = feature.name
            return replace(feature, kind=kinds.get(name, feature.kind), unit=units.get(name, feature.unit or ""))

        return replace(self, fields=list(map(written, self.fields)), keep_case=keep_case)

    def read(self, columns: Mapping[str, Column]) -> pd.DataFrame:
        """A table's columns, under the fields' names, as a dataset's `X` has them."""
        values = {each.name: each.read(columns[each.name], self.keep_case).values for each in self.fields}
        return pd.DataFrame(values)

    @cached_property
    def _positions(self) -> tuple[list[int], list[int]]:
        """Those of the numeric fields, and those of the categorical ones."""
        numeric = [i for i, feature in enumerate(self.fields) if feature.kind != "category"]
        categorical = [i for i, feature in enumerate(self.fields) if feature.kind == "category"]
        return numeric, categorical

    def encode(self, X: Any) -> Encoded:
        """An array or a data frame as numbers and codes. An array of numbers is not copied."""
        table = self._matched(_table(X))
        categorical = self._positions[1]
        codes = np.empty((len(table), len(categorical)), np.int32)
        unseen: dict[str, int] = {}
        if isinstance(table, np.ndarray):
            if not categorical:
                return Encoded(table, codes, unseen)
            table = pd.DataFrame(table, copy=False)
        for at, position in enumerate(categorical):
            feature = self.fields[position]
            codes[:, at], count = feature.codes(_column(table, position, feature.name), self.keep_case)
            if count:
                unseen[feature.name] = count
        return Encoded(self._numbers(table), codes, unseen)

    def _numbers(self, table: pd.DataFrame) -> np.ndarray:
        numeric, dtypes = self._positions[0], table.dtypes.tolist()
        plain = [at for at, position in enumerate(numeric) if dtypes[position].kind in _REAL]
        if len(plain) == len(dtypes):
            is_narrow = set(dtypes) == {np.dtype(np.float32)}
            return table.to_numpy(np.float32 if is_narrow else np.float64, na_value=np.nan)
        numbers = np.empty((len(table), len(numeric)), order="F")
        numbers[:, plain] = table.take([numeric[at] for at in plain], axis=1).to_numpy(np.float64, na_value=np.nan)
        for at, position in enumerate(numeric):
            if dtypes[position].kind not in _REAL:
                feature = self.fields[position]
                numbers[:, at] = feature.read(_column(table, position, feature.name)).values
        return numbers

    def _matched(self, table: pd.DataFrame | np.ndarray) -> pd.DataFrame | np.ndarray:
        """The table with a column for each field, in the fields' order."""
        names, wanted = _names(table), self.names
        if self.named and isinstance(table, pd.DataFrame) and names is not None and names != wanted:
            return table.take(_positions_of(wanted, names), axis=1)
        if table.shape[1] != len(wanted):
            raise InputError(f"X has {counted(table.shape[1], 'feature')}, but the model was fitted on {len(wanted)}.")
        return table


def _positions_of(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where each wanted name is among the `names`, in any spelling. One column cannot stand for both `T` and `t`."""
    exact, folded, wanted_exactly = defaultdict(list), defaultdict(list), set(wanted)
    for position, name in enumerate(names):
        if name in wanted_exactly:
            exact[name].append(position)
        else:
            folded[fold_name(name)].append(position)
    found = {name: exact[name] or folded[fold_name(name)] for name in wanted}
    if absent := [name for name, positions in found.items() if not positions]:
        raise InputError(f"X lacks the features {listed(absent, 30)}.")
    if twice := [name for name, positions in found.items() if len(positions) > 1]:
        raise InputError(f"X has two columns for the features {listed(twice)}.")
    return [positions[0] for positions in found.values()]


def _table(X: Any) -> pd.DataFrame | np.ndarray:
    """A data frame, or an array of numbers."""
    if (frame := as_frame(X)) is not None:
        return frame
    array = np.asarray(X)
    if array.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {array.shape}. Reshape your data.")
    if array.dtype.kind in _REAL:
        return array
    return pd.DataFrame(np.asarray(X, object) if array.dtype.kind in "US" else array).infer_objects()


def _names(table: pd.DataFrame | np.ndarray) -> list[str] | None:
    named = isinstance(table, pd.DataFrame) and table.columns.inferred_type == "string"
    return cast(pd.DataFrame, table).columns.tolist() if named else None


def _column(table: pd.DataFrame, position: int, name: str) -> Column:
    series = table.iloc[:, position]
    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported, but feature {name} is complex.")
    conventions = Conventions("X", row="row", in_memory=True, comma_may_list=False)
    return Column.of(name, [cells_of(series)], np.arange(len(series)), conventions, declared_of(series.dtype))


def _fitted(column: Column) -> Field:
    is_empty_text = column.cells.dtype == object and not column.distinct[1]
    if column.declared.category or is_empty_text:
        return Field(column.name, "category", categories=sorted(set(column.as_typed[1]) - {""}))
    try:
        feature = infer_feature(column, keep_case=False, fix=_OR_CATEGORIES)
    except Ambiguous as error:  # an estimator has no options for how text is written
        raise InputError(f"{error.problem} Convert the column{_OR_CATEGORIES}.") from None
    if isinstance(feature.values, pd.Categorical):
        return Field(column.name, "category", categories=sorted(feature.values.categories))
    return Field(column.name, feature.kind, feature.unit, day_first=column.conventions.day_first_in.get(column.name))
