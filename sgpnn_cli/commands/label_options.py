"""The data options as flags, for the commands that take a user's file. They derive from `DeclaredOptions`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, get_args, get_origin, get_type_hints

import click

from sgpnn_cli.commands.grouped_help import option
from sgpnn_cli.reading.declared_options import DIALECT_HELP, DeclaredOptions, Help
from sgpnn_cli.tables.dialect import Dialect

Command = Callable[..., Any]
Declarations = dict[str, tuple[Any, Help]]  # each option's type and help

_FILE_OPTIONS: Declarations = {key: (get_type_hints(Dialect)[key], shown) for key, shown in DIALECT_HELP.items()}
_LABEL_OPTIONS: Declarations = {
    key: get_args(hint) for key, hint in get_type_hints(DeclaredOptions, include_extras=True).items()
}


def label_options(command: Command) -> Command:
    """Add the data options. The command gets those that were given as `labels`, under their spec keys."""
    return _collected(command, _LABEL_OPTIONS | _FILE_OPTIONS, "labels")


def file_options(command: Command) -> Command:
    """Add the options on how a new file is written. The command gets those that were given as `cells` and `written`."""
    of_cells = {key: _LABEL_OPTIONS[key] for key in ("aggregate", "last", "no_answer")}
    return _collected(_collected(command, _FILE_OPTIONS, "written"), of_cells, "cells")


def _collected(command: Command, options: Declarations, argument: str) -> Command:
    @wraps(command)
    def collect(*args: Any, **kwargs: Any) -> Any:
        uses = {key: kwargs.pop(key) for key in options}
        given = {key: _spec_value(key, use, options[key][1]) for key, use in uses.items() if use not in (None, ())}
        return command(*args, **kwargs, **{argument: given})

    decorated: Command = collect
    for key, (kind, shown) in reversed(options.items()):
        name = key.replace("_", "-")
        flag = f"--{name}/--no-{name}" if kind == bool | None else f"--{name}"
        decorated = option(flag, key, group=shown.group, help=shown.text, **_settings(kind, shown))(decorated)
    return decorated


def _settings(kind: Any, shown: Help) -> dict[str, Any]:
    """What click needs to know about an option of this type."""
    if kind in (bool, bool | None):
        return {"is_flag": True, "default": None}
    for alternative in get_args(kind):
        if get_origin(alternative) is Literal:
            return {"type": click.Choice(get_args(alternative), case_sensitive=False)}
    return {"metavar": shown.metavar, "multiple": shown.repeatable}


def _spec_value(key: str, uses: Any, shown: Help) -> Any:
    """What a spec would say for all uses of one option."""
    from sgpnn_cli.reading.options import default_name, split_group

    if not isinstance(uses, tuple):
        return uses
    if shown.metavar == "FILE":
        return list(uses)
    if len(uses) == 1 or not shown.metavar.startswith("[NAME=]"):
        return ",".join(uses)
    groups = {}
    for number, (name, columns) in enumerate(map(split_group, uses), start=1):
        if name is None and key in ("levels", "labels"):
            raise click.UsageError(f"With several --{key}, start each with its subgroup's name: --{key} NAME=a,b,c.")
        name = name or default_name(key, columns, str(number))
        if name in groups:
            raise click.UsageError(f"--{key} names the subgroup '{name}' twice.")
        groups[name] = columns
    return groups
