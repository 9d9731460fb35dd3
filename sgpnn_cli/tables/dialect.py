"""What a user says about how a file is written."""

import csv
from dataclasses import dataclass
from typing import Any, Literal

Names = str | list[str]  # a string is a comma-separated list


@dataclass
class Dialect:
    """How a file is written, for what the file itself leaves open."""

    sheet: str | None = None
    encoding: str | None = None
    header_rows: Literal["1", "2"] | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    parentheses: Literal["negative", "positive"] | None = None

    def but(self, **changes: Any) -> "Dialect":
        """A plain copy with some changes."""
        return Dialect(**{name: getattr(self, name) for name in vars(Dialect())} | changes)

    @property
    def decimal_mark(self) -> str | None:
        return self.decimal and {"point": ".", "comma": ","}[self.decimal]


def split_names(names: Names | None) -> list[str]:
    """The names in a list or in comma-separated text, where double quotes protect a comma."""
    if isinstance(names, str):
        names = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True), [])
    return [name.strip() for name in names or () if name.strip()]
