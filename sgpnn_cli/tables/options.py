"""What a user says about how a file is written."""

import csv
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator

Names = str | list[str]  # a string is a comma-separated list


def split_names(names: Names | None) -> list[str]:
    """The names in a list or in comma-separated text, where double quotes protect a comma."""
    if isinstance(names, str):
        names = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True), [])
    return [name.strip() for name in names or () if name.strip()]


def as_strings(value: Any) -> Any:
    """YAML turns names such as 2020 and `no` into numbers and truth values."""
    if isinstance(value, Mapping):
        return {as_strings(key): as_strings(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_strings(item) for item in value]
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if value is None else str(value)


class FileOptions(BaseModel):
    """How a file is written, for what the file itself leaves open."""

    model_config = ConfigDict(extra="forbid")

    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None

    _texts = field_validator("sheet", "encoding", mode="before")(as_strings)

    @property
    def decimal_mark(self) -> str | None:
        return self.decimal and {"point": ".", "comma": ","}[self.decimal]
