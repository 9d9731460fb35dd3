"""The features that a model was fitted on, and how new cells are read as them: from a file, a data frame or an array.

A schema is plain data, and is stored in the model file.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.tables.column import Column, Conventions, Declared, merged
from sgpnn_cli.tables.dates import DateCells
from sgpnn_cli.tables.features import Feature, Kind, categories, infer_feature, is_yes_no, read_feature
from sgpnn_cli.tables.frames import as_frame, cells_of
from sgpnn_cli.tables.numbers import read_numbers
from sgpnn_cli.tables.text import EMPTY, ERRORS, fold, fold_name, tidy

_FEW = 20  # distinct cells, up to which a mixture such as 1, 2 and `3+` is taken for categories
_OR_CATEGORIES = ", or give the column the dtype 'category'"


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
            codes, cells = column.typed
            return categories(*merged(codes, self._spelt(cells, column, keep_case)))
        kind = cast(Kind, self.kind)
        if kind == "number" and self.unit is None:
            if not column.is_numeric and (is_yes_no(column) or set(column.distinct[1][:2]) in ({"y"}, {"n"})):
                kind = "yes/no"
            elif column.cells.dtype.kind == "M" or (not column.is_numeric and DateCells(column).found.any()):
                kind = "date"
            else:
                return Feature(kind, *read_numbers(column))
        if self.day_first is not None:
            with suppress(InputError):
                return read_feature(column, kind, "", keep_case)
            column.conventions.day_first_in.setdefault(column.name, self.day_first)
        return read_feature(column, kind, self.unit or "", keep_case)

    def _spelt(self, cells: Sequence[str], column: Column, keep_case: bool) -> list[str | None]:
        known = set(self.categories)
        if known.issuperset(cells):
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
            if folded not in spellings and folded.isdecimal() and folded.lstrip("0") in known:  # or training had 7
                return folded.lstrip("0")
            is_value = folded in spellings and (column.declared.verbatim or text in ERRORS)
            return None if text in EMPTY and not is_value else spellings.get(folded, folded)

        return [cell if cell in known else spelling(cell) for cell in cells]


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
                if dtype.kind not in "biuf":
                    fields[i] = _fitted(_column(table, i, fields[i].name))
        return cls(fields, names is not None)

    @property
    def names(self) -> list[str]:
        return [own.name for own in self.fields]

    @property
    def numeric(self) -> list[Field]:
        return [own for own in self.fields if own.kind != "category"]

    @property
    def categorical(self) -> list[Field]:
        return [own for own in self.fields if own.kind == "category"]

    def as_written(self, kinds: Mapping[str, str], units: Mapping[str, str], keep_case: bool = False) -> Self:
        """The schema of a dataset's `X`, with what its file showed: each number's kind and unit, if it had one."""
        fields = [
            replace(own, kind=kinds.get(own.name, own.kind), unit=units.get(own.name, own.unit or ""))
            if own.kind != "category"
            else own
            for own in self.fields
        ]
        return replace(self, fields=fields, keep_case=keep_case)

    def read(self, columns: Mapping[str, Column]) -> pd.DataFrame:
        """A table's columns, under the fields' names, as a dataset's `X` has them."""
        values = {own.name: own.read(columns[own.name], self.keep_case).values for own in self.fields}
        return pd.DataFrame(values, range(len(next(iter(columns.values())).cells)) if columns else None, copy=False)

    def encode(self, X: Any) -> Encoded:
        """An array or a data frame as numbers and codes. An array of numbers is not copied."""
        table = self._matched(_table(X))
        categorical = [i for i, own in enumerate(self.fields) if own.kind == "category"]
        codes = np.empty((len(table), len(categorical)), np.int32)
        unseen: dict[str, int] = {}
        if isinstance(table, np.ndarray) and not categorical:
            return Encoded(table, codes, unseen)
        table = pd.DataFrame(table, copy=False)
        for at, i in enumerate(categorical):
            own = self.fields[i]
            values = cast(pd.Categorical, own.read(_column(table, i, own.name), self.keep_case).values)
            places = {category: place for place, category in enumerate(own.categories)}
            codes[:, at] = np.array([*(places.get(text, -1) for text in values.categories.tolist()), -1])[values.codes]
            if count := int(np.count_nonzero((codes[:, at] < 0) & (values.codes >= 0))):
                unseen[own.name] = count
        numeric = [i for i, own in enumerate(self.fields) if own.kind != "category"]
        dtypes = table.dtypes.tolist()
        plain = [at for at, i in enumerate(numeric) if dtypes[i].kind in "biuf"]
        if len(plain) == len(dtypes):
            narrow = all(dtype == np.float32 for dtype in dtypes)
            return Encoded(table.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan), codes, unseen)
        numbers = np.empty((len(table), len(numeric)), order="F")
        numbers[:, plain] = table.iloc[:, [numeric[at] for at in plain]].to_numpy(np.float64, na_value=np.nan)
        for at, i in enumerate(numeric):
            if dtypes[i].kind not in "biuf":
                numbers[:, at] = self.fields[i].read(_column(table, i, self.fields[i].name)).values
        return Encoded(numbers, codes, unseen)

    def _matched(self, table: pd.DataFrame | np.ndarray) -> pd.DataFrame | np.ndarray:
        names, wanted = _names(table), self.names
        if self.named and isinstance(table, pd.DataFrame) and names is not None and names != wanted:
            exact: dict[str, list[int]] = {}
            others: dict[str, list[int]] = {}
            for i, name in enumerate(names):
                exact.setdefault(name, []).append(i)
            for name in exact.keys() - set(wanted):  # with features `T` and `t`, one column cannot stand for both
                others.setdefault(fold_name(name), []).extend(exact[name])
            found = {name: exact.get(name) or others.get(fold_name(name), []) for name in wanted}
            if absent := [name for name, places in found.items() if not places]:
                raise InputError(f"X lacks the features {listed(absent, 30)}.")
            if twice := [name for name, places in found.items() if len(places) > 1]:
                raise InputError(f"X has two columns for the features {listed(twice)}.")
            return table.iloc[:, [places[0] for places in found.values()]]
        if table.shape[1] != len(wanted):
            raise InputError(f"X has {counted(table.shape[1], 'feature')}, but the model was fitted on {len(wanted)}.")
        return table


def _table(X: Any) -> pd.DataFrame | np.ndarray:
    """A data frame, or an array of numbers."""
    if (frame := as_frame(X)) is not None:
        return frame
    array = np.asarray(X)
    if array.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {array.shape}. Reshape your data.")
    if array.dtype.kind in "biuf":
        return array
    return pd.DataFrame(np.asarray(X, object) if array.dtype.kind in "US" else array).infer_objects()


def _names(table: pd.DataFrame | np.ndarray) -> list[str] | None:
    named = isinstance(table, pd.DataFrame) and table.columns.inferred_type == "string"
    return cast(pd.DataFrame, table).columns.tolist() if named else None


def _column(table: pd.DataFrame, position: int, name: str) -> Column:
    series = table.iloc[:, position]
    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported, but feature {name} is complex.")
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    conventions = Conventions("X", "row", comma_may_list=False)
    return Column.of(name, [cells_of(series)], np.arange(len(series)), conventions, Declared(declared, declared))


def _fitted(column: Column) -> Field:
    if column.declared.category or not (column.is_numeric or column.cells.dtype.kind == "M" or column.distinct[1]):
        return Field(column.name, "category", categories=sorted(set(column.typed[1]) - {""}))
    try:
        feature = infer_feature(column, False, _OR_CATEGORIES)
    except InputError as error:
        if column.is_numeric or len(column.distinct[1]) > _FEW:
            # An estimator has no options for how text is written.
            raise InputError(
                error.args[0].partition(" Give --")[0] + " Convert the column." * ("Give --" in error.args[0])
            ) from None
        feature = read_feature(column, "category", "", False)
    if isinstance(feature.values, pd.Categorical):
        return Field(column.name, "category", categories=sorted(feature.values.categories))
    return Field(column.name, feature.kind, feature.unit, day_first=column.conventions.day_first_in.get(column.name))
