"""A feature as training saw it, and how cells are read as it. It is plain data, which a model file stores."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from sgpnn_cli.errors import Question
from sgpnn_cli.tables.column import Column, merged
from sgpnn_cli.tables.dates import DateCells, read_days
from sgpnn_cli.tables.features import Values, is_yes_no, kind_and_unit, read_yes_no
from sgpnn_cli.tables.numbers import SECONDS, NumberCells, read_numbers, require_unit
from sgpnn_cli.tables.text import EMPTY, ERRORS, fold, tidy

UNSEEN = -2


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

    @classmethod
    def of(cls, name: str, column: Column, fix: str = "") -> Self:
        """The feature that a column is by the typing rule. An error ends with `fix`."""
        kind, unit = kind_and_unit(column, fix)
        categories = sorted(column.folded[1]) if kind == "category" else []
        return cls(name, kind, unit, categories, column.conventions.day_first_in.get(column.name))

    def read(self, column: Column) -> Values:
        """Cells as this feature. A known category is spelt as in training, and unknown ones follow those."""
        if self.kind == "category":
            codes, texts = merged(column.as_typed[0], self._spelt(column))
            names = pd.Index([*self.categories, *sorted(set(texts).difference(self.categories))], dtype="str")
            return pd.Categorical.from_codes(codes, texts).set_categories(names)
        if self.kind == "yes/no":
            return read_yes_no(column)
        if self.kind == "date":
            return self._days(column)
        if self.unit is None:
            return _any_numbers(column)
        numbers = read_numbers(column, hours_first=self.unit != SECONDS)
        require_unit(column, numbers, self.unit, "the model learnt this column")
        return numbers.values

    def _days(self, column: Column) -> np.ndarray:
        if self.day_first is not None:
            with suppress(Question):
                return read_days(column)
            column.conventions.day_first_in[column.name] = self.day_first  # the new dates do not show their order
        return read_days(column)

    def codes(self, column: Column, keep_case: bool) -> np.ndarray:
        """Each cell's place among the categories: -1 if it is empty, and `UNSEEN` if training lacked it."""
        texts = self._spelt(column.keeping_case(keep_case))
        places = [self._places.get(text, UNSEEN) if text else -1 for text in texts]
        return np.array([*places, -1])[column.as_typed[0]]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {category: place for place, category in enumerate(self.categories)}

    def _spelt(self, column: Column) -> list[str | None]:
        """Each distinct cell as training spelt it, or else folded. None for an empty one."""
        known, cells = self._places, column.as_typed[1]
        if all(cell in known for cell in cells):
            return list(cells)
        keep_case = column.declared.keep_case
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


def _any_numbers(column: Column) -> np.ndarray:
    """New cells for a feature that training saw as plain floats. Those may have been answers, dates or numbers."""
    if column.is_numeric:
        return read_numbers(column).values
    if is_yes_no(column) or column.texts in (["y"], ["n"]):
        return read_yes_no(column)
    if column.is_dates or DateCells(column).found.any():
        return read_days(column)
    numbers = NumberCells(column)
    return numbers.numbers("", hours_first=numbers.are_times_of_day).values
