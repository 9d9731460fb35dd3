"""What a user says about a file: which columns hold the labels, in which form, and how the file is written."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, get_args

from pydantic import ValidationError, field_validator, model_validator

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.options import FileOptions, Names, as_strings, split_names

Form = Literal["ranks", "scores", "ordering", "ordinal"]
FORMS: tuple[Form, ...] = get_args(Form)

Groups = Names | dict[str, Names]

_NAMED = re.compile(r"\s*(\w[\w .-]*?)\s*=(.+)", re.DOTALL)


class Group(NamedTuple):
    """One subgroup as it was asked for."""

    name: str
    form: Form
    columns: Names


def split_group(text: str) -> tuple[str | None, str]:
    """`food=a,b,c` as its subgroup's name and its columns."""
    named = _NAMED.fullmatch(text)
    return (named[1], named[2]) if named else (None, text)


def default_name(form: str, columns: Names, suffix: str = "") -> str:
    """The name of an unnamed subgroup among several: its only column, or else its form."""
    names = split_names(columns)
    return names[0] if len(names) == 1 and not set(names[0]) & set("*?[") else form + suffix


class LabelOptions(FileOptions):
    """The role of each column. The columns that no option names are the features."""

    ranks: Groups | None = None
    scores: Groups | None = None
    ordering: Groups | None = None
    ordinal: Groups | None = None
    levels: Groups | None = None
    labels: Groups | None = None
    zero: Literal["first", "unranked"] | None = None
    long_key: Names | None = None
    long_label: Names | None = None
    aggregate: Literal["mean"] | None = None
    top_k: bool = False
    id: Names | None = None
    ignore: Names | None = None
    categorical: Names | None = None
    keep_case: bool = False

    @field_validator(*FORMS, "levels", "labels", "long_key", "long_label", "id", "ignore", "categorical", mode="before")
    @classmethod
    def _names(cls, value: Any) -> Any:
        value = as_strings(value)
        for names in value.values() if isinstance(value, dict) else [] if value is None else [value]:
            plain = isinstance(names, str) or (isinstance(names, list) and all(isinstance(n, str) for n in names))
            if not plain or not split_names(names):
                raise ValueError("expected a name or a list of names")
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [group.name.casefold() for group in self.groups()]
        problems = {
            "--long-key and --long-label go together": bool(self.long_key) != bool(self.long_label),
            "long form takes its values from a --ranks or --scores column, not --ordering or --ordinal": (
                self.long_key and (self.ordering or self.ordinal)
            ),
            "--aggregate needs --long-key and --long-label": self.aggregate and not self.long_key,
            "--levels needs --ordinal": self.levels and not self.ordinal,
            "--labels needs --ordering or --long-label": self.labels and not (self.ordering or self.long_label),
            "--zero needs --ranks": self.zero and not self.ranks,
            "two subgroups have the same name; name each, as in --ranks food=a,b,c": len(set(names)) < len(names),
        }
        for problem, found in problems.items():
            if found:
                raise ValueError(problem)
        return self

    def groups(self) -> list[Group]:
        """The subgroups: those given as ranks, then scores, orderings and ordinal targets."""
        asked: list[tuple[str | None, Form, Names]] = []
        for form in FORMS:
            value = getattr(self, form)
            if isinstance(value, dict):
                asked += [(name, form, columns) for name, columns in value.items()]
            elif isinstance(value, str):
                name, columns = split_group(value)
                asked.append((name, form, columns))
            elif value and form == "ordinal":
                asked += [(None, form, [column]) for column in value]
            elif value:
                asked.append((None, form, value))
        alone = len(asked) == 1 and asked[0][1] != "ordinal"
        return [
            Group(name or ("ranking" if alone else default_name(form, columns)), form, columns)
            for name, form, columns in asked
        ]


def parse_options(labels: Mapping[str, Any]) -> LabelOptions:
    """`LabelOptions` from spec keys and their values, or an `InputError`."""
    try:
        return LabelOptions(**labels)
    except ValidationError as error:
        first = error.errors()[0]
        option = f"--{str(first['loc'][0]).replace('_', '-')}: " if first["loc"] else ""
        raise InputError(f"{option}{first['msg'].removeprefix('Value error, ')}.") from None
