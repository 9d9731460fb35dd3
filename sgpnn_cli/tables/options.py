"""A `Dialect` as a spec or a caller gives it, validated."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

from sgpnn_cli.tables.dialect import Dialect, Names, split_names

__all__ = ["FileOptions", "Names", "as_strings", "split_names"]


def as_strings(value: Any) -> Any:
    """YAML turns names such as 2020 and `no` into numbers and truth values."""
    if isinstance(value, Mapping):
        return {as_strings(key): as_strings(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_strings(item) for item in value]
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if value is None else str(value)


class FileOptions(BaseModel, Dialect):
    model_config = ConfigDict(extra="forbid")

    _texts = field_validator("sheet", "encoding", mode="before")(as_strings)
