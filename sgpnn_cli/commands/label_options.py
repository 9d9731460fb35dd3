"""The options that say how to read a user's file, shared by the commands that take one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]


def _repeatable(metavar: str, text: str) -> dict[str, Any]:
    return {"metavar": metavar, "multiple": True, "help": text}


def _choice(choices: list[str], text: str) -> dict[str, Any]:
    return {"type": click.Choice(choices, case_sensitive=False), "help": text}


_LABEL_OPTIONS: dict[str, dict[str, Any]] = {
    "ranks": _repeatable(
        "[NAME=]COLS",
        "One column per label: 1 is best, equal values tie, empty or 0 is unranked. COLS is a comma-separated list "
        "or a glob. Each use of this or the next four options makes one subgroup.",
    ),
    "scores": _repeatable("[NAME=]COLS", "One column per label: higher is better, empty is unranked."),
    "costs": _repeatable("[NAME=]COLS", "As --scores, but lower is better: run times, errors, prices."),
    "ordering": _repeatable("[NAME=]COLS", "One text column (tea>coffee=juice), or first, second, ... choice columns."),
    "ordinal": _repeatable("[NAME=]COL", "One ordered target."),
    "shown": _repeatable("COLS", "The labels that a row was offered, one in each column. Needs --best."),
    "best": _repeatable("[NAME=]COL", "The pick among --shown, by name or position (A, B, ... or 1, 2, ...)."),
    "worst": _repeatable("[NAME=]COL", "The worst among --shown. Repeat --best and --worst for several traits."),
    "pick_by": _choice(["name", "position"], "What a pick is, where labels are called A, B, ... or 1, 2, ..."),
    "levels": _repeatable("[NAME=]LIST", "The levels of an ordinal target, lowest first."),
    "labels": _repeatable("[NAME=]LIST", "All labels of an ordering, --shown or long form. Default: those found."),
    "zero": _choice(["first", "unranked"], "What a rank of 0 means, where every row holds one."),
    "no_answer": _repeatable("LIST", "Label cells that mean unranked: 99, 'Not sure'. With 'none', 99 is a value."),
    "last": _repeatable("LIST", "Label cells that mean worse than every other: DNF, trace, timeout."),
    "long_key": _repeatable("COLS", "Long form: the columns that say which ranking a line belongs to."),
    "long_label": _repeatable("COLS", "Long form: the columns that name a line's label."),
    "aggregate": _choice(["mean"], "Long form: how to combine lines with the same key and label."),
    "top_k": {"is_flag": True, "help": "Labels left out come last, tied, instead of being unknown."},
    "id": _repeatable("COL", "Not a feature. Rows with the same id stay on one side of every split."),
    "weight": {"metavar": "COL", "help": "How many rows this one stands for. Not a feature."},
    "fold": {"metavar": "COL", "help": "Use these folds instead of random ones. Not a feature."},
    "ignore": _repeatable("COLS", "Columns that are not features."),
    "categorical": _repeatable("COLS", "Features that are categories although they look like numbers or dates."),
    "keep_case": {"is_flag": True, "help": "Cells that differ only in letter case are different (CO and Co)."},
    "join": _repeatable("FILE", "More features for the rows, matched on that file's first column."),
    "label_features": _repeatable("FILE", "Features of the labels. Its first column names a label, or a part of one."),
    "line_features": _repeatable("COLS", "Long form: features of a row and a label together, known beforehand."),
    "smiles": _repeatable("COLS", "Molecules as SMILES or InChI, turned into descriptors (the chem extra)."),
}
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "The sheet of an xlsx file, where several have the columns."},
    "encoding": {"metavar": "NAME", "help": "The text encoding, if not UTF-8, UTF-16 or Windows-1252."},
    "decimal": _choice(["point", "comma"], "The decimal mark, where the file leaves it open (1,234)."),
    "parentheses": _choice(["negative", "positive"], "What a number in parentheses is, such as (92)."),
    "dates": _choice(["day-first", "month-first"], "The order in dates, where the file leaves it open (01/02/2024)."),
}


def _spec_value(key: str, uses: Any) -> Any:
    """What a spec would say for all uses of one option."""
    from sgpnn_cli.reading.options import default_name, split_group

    if not isinstance(uses, tuple):
        return uses
    if _LABEL_OPTIONS[key]["metavar"] == "FILE":
        return list(uses)
    if len(uses) == 1 or not _LABEL_OPTIONS[key]["metavar"].startswith("[NAME=]"):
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


def _collected(command: Command, options: dict[str, dict[str, Any]], argument: str) -> Command:
    @wraps(command)
    def collect(*args: Any, **kwargs: Any) -> Any:
        given = {key: _spec_value(key, uses) for key in options if (uses := kwargs.pop(key))}
        return command(*args, **kwargs, **{argument: given})

    decorated: Command = collect
    for key, settings in reversed(options.items()):
        decorated = click.option(f"--{key.replace('_', '-')}", key, **settings)(decorated)
    return decorated


def label_options(command: Command) -> Command:
    """Add the label options. The command gets those that were given as `labels`, under their spec keys."""
    return _collected(command, _LABEL_OPTIONS | _FILE_OPTIONS, "labels")


def file_options(command: Command) -> Command:
    """Add only the options on how a file is written. The command gets those that were given as `written`."""
    return _collected(command, _FILE_OPTIONS, "written")
