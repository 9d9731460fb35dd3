"""What a user says about a file: which columns hold the labels, in which form, and how the file is written."""

import re
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple, Self, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.reading.declared_options import DeclaredOptions, Groups
from sgpnn_cli.reading.layout import FORMS, Form
from sgpnn_cli.tables.dialect import Dialect, Names, split_names
from sgpnn_cli.tables.text import EMPTY

SHEETS = ("join", "label_features")  # the options that name further files
_NAME_OPTIONS = [
    name for name, kind in get_type_hints(DeclaredOptions).items() if kind in (Names | None, Groups | None)
]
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


def _as_strings(value: Any) -> Any:
    """YAML turns names such as 2020 and `no` into numbers and truth values."""
    if isinstance(value, Mapping):
        return {_as_strings(key): _as_strings(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_strings(item) for item in value]
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if value is None else str(value)


class LabelOptions(BaseModel, DeclaredOptions, Dialect):
    """The data options that a user gave, checked for their types and against each other."""

    model_config = ConfigDict(extra="forbid")

    _texts = field_validator("sheet", "encoding", "header_rows", "none", mode="before")(_as_strings)

    @field_validator("text_model", mode="before")
    @classmethod
    def _folder(cls, value: Any) -> Any:
        return fspath(value) if isinstance(value, PathLike) else value

    @field_validator(*SHEETS, mode="before")
    @classmethod
    def _sheets(cls, value: Any) -> list[Any]:
        if value is None:
            return []
        sheets = list(value) if isinstance(value, list | tuple) else [value]
        if not all(isinstance(sheet, str | PathLike) or hasattr(sheet, "columns") for sheet in sheets):
            raise ValueError("expected a file or a list of files")
        return [fspath(sheet) if isinstance(sheet, PathLike) else sheet for sheet in sheets]

    @field_validator(*_NAME_OPTIONS, mode="before")
    @classmethod
    def _check_names(cls, value: Any) -> Any:
        """The option as text: a name, a list of names, or a dict from each subgroup to one of those."""
        value = _as_strings(value.tolist() if hasattr(value, "tolist") else value)  # such as `frame.columns[3:]`
        if value is None:
            return None
        for names in value.values() if isinstance(value, dict) else [value]:
            plain = isinstance(names, str) or (isinstance(names, list) and all(isinstance(n, str) for n in names))
            if not plain or not split_names(names):
                raise ValueError("expected a name or a list of names")
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [group.name.casefold() for group in self.groups()]
        has_numbers = self.ranks or self.scores or self.costs
        problems = {
            "--long-label needs --long-key": self.long_label and not self.long_key,
            "--long-key needs --long-label or, for alternatives without names, --line-features": (
                self.long_key and not (self.long_label or self.line_features)
            ),
            "long form takes its values from a --ranks, --scores or --costs column": (
                self.long_key and (self.ordering or self.ordinal or self.shown or self.best)
            ),
            "--best needs --shown or, where each alternative has its own columns, --line-features 'price*,time*'": (
                self.best and not (self.shown or self.line_features)
            ),
            "--available and --none need --long-key, --shown or --line-features": (
                (self.available or self.none)
                and (self.ordering or not (self.long_key or self.shown or self.line_features))
            ),
            "--none needs a word that does not stand for an empty cell": (
                self.none is not None and self.none.strip() in EMPTY
            ),
            "--shown needs --best, or a --scores or --costs column for each shown column": (
                self.shown and not (self.best or has_numbers or self.ordering)
            ),
            "--worst needs --best": self.worst and not self.best,
            "--pick-by needs --shown and --best": self.pick_by and not (self.shown and self.best),
            "--pick-codes needs --best": self.pick_codes and not self.best,
            "--pick-codes name positions, so leave out --pick-by": self.pick_codes and self.pick_by == "name",
            "--tie needs --best": self.tie and not self.best,
            "--last needs --ranks, --scores or --costs": self.last and not has_numbers,
            "--aggregate needs --long-key and --long-label": self.aggregate and not self.long_label,
            "--label-features needs labels with names, so give --long-label": (
                self.label_features and self.long_key and not self.long_label
            ),
            "--levels needs --ordinal, --scores or --costs": (
                self.levels and not (self.ordinal or self.scores or self.costs)
            ),
            "--labels needs --ordering, --shown, --best or --long-label": (
                self.labels and not (self.ordering or self.shown or self.best or self.long_label)
            ),
            "--text-model needs --text": self.text_model and not self.text,
            "--zero needs --ranks": self.zero and not self.ranks,
            "--time holds out the latest rows, and --fold those that you chose. Give one of them": (
                self.time and self.fold
            ),
            "All --scores and --costs share one list of --levels": isinstance(self.levels, dict) and not self.ordinal,
            "two subgroups have the same name; name each, as in --ranks food=a,b,c": len(set(names)) < len(names),
        }
        for problem, found in problems.items():
            if found:
                raise ValueError(problem)
        return self

    def groups(self) -> list[Group]:
        """The subgroups: those given as ranks, then scores, costs, orderings, ordinal targets and picks."""
        asked = [(name, form, columns) for form in FORMS for name, columns in self.uses(form)]
        alone = len(asked) == 1 and asked[0][1] != "ordinal"
        return [
            Group(name or ("ranking" if alone else default_name(form, columns)), form, columns)
            for name, form, columns in asked
        ]

    def uses(self, option: str) -> list[tuple[str | None, Names]]:
        """The subgroup's name, if it has one, and the columns of each use of an option."""
        value = getattr(self, option)
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, str):
            return [split_group(value)]
        if value and option == "ordinal":
            return [(None, [column]) for column in value]
        return [(None, value)] if value else []

    def sheets(self) -> list[Path]:
        """The other files that reading needs."""
        return [Path(sheet) for sheet in (*self.join, *self.label_features) if isinstance(sheet, str)]

    def relative_to(self, folder: Path) -> Self:
        """The options with their files looked for from `folder`, as a spec's are."""

        def moved(sheet: Any) -> Any:
            return str(folder / Path(sheet).expanduser()) if isinstance(sheet, str) else sheet

        changes: dict[str, Any] = {key: list(map(moved, getattr(self, key))) for key in SHEETS}
        if self.text_model and Path(moved(self.text_model)).is_dir():
            changes["text_model"] = moved(self.text_model)
        return self.model_copy(update=changes)

    def assuming(self, answer: Mapping[str, Any]) -> Self:
        """The options with a question's answer. Its lists add to those that were given."""
        lists = {key: split_names(getattr(self, key)) + more for key, more in answer.items() if isinstance(more, list)}
        return self.model_copy(update={**answer, **lists})

    def given(self) -> list[str]:
        """The options that are not at their defaults."""
        return [key for key, value in self if value not in (None, False, [])]


def parse_options(labels: Mapping[str, Any]) -> LabelOptions:
    """`LabelOptions` from spec keys and their values, or an `InputError`."""
    for key in labels:
        if key not in LabelOptions.model_fields:
            raise InputError(f"There is no data option '{key}'. {suggest(key, LabelOptions.model_fields)}")
    try:
        return LabelOptions(**labels)
    except ValidationError as error:
        first = error.errors()[0]
        option = f"--{str(first['loc'][0]).replace('_', '-')}: " if first["loc"] else ""
        raise InputError(f"{option}{first['msg'].removeprefix('Value error, ')}.") from None
