"""Which column plays which part."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from sgpnn_cli.datasets.reading.options import Group, Groups, LabelOptions, split_group, split_names
from sgpnn_cli.datasets.reading.recipe import GroupRecipe, Recipe
from sgpnn_cli.errors import InputError, listed, suggest
from sgpnn_cli.tables.limits import MAX_LABELS, check_limit
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, name_order, shown, tidy


@dataclass
class Roles:
    """`subgroups` has each subgroup's name and the labels or levels given for it, in the order of `recipe.groups`."""

    recipe: Recipe
    subgroups: dict[str, list[str]]
    features: list[str]
    categorical: set[str]


def wanted_names(options: LabelOptions) -> list[str]:
    """The column names and globs in the options."""
    named = [*(group.columns for group in options.groups()), options.long_key, options.long_label, options.id]
    return [name for names in named for name in split_names(names)]


def assign_roles(table: Table, options: LabelOptions, path: Path) -> Roles:
    """Look the options' names up in the header. No column gets two parts."""
    declared = {tidy(name): values for name, kind, values in table.attributes if kind == "ranking"}
    groups = options.groups() or [
        Group(name if len(declared) > 1 else "ranking", "ordering", [name]) for name in declared
    ]
    if not groups:
        raise InputError(_how_to_start(table, path))
    by_name = [name for names in (options.id, options.ignore, options.long_key) for name in split_names(names)]
    taken = {column for name in by_name if (column := table.lookup(name))}
    recipe = Recipe(
        groups=[GroupRecipe(form=g.form, columns=table.find(g.columns, f"--{g.form}", taken)) for g in groups],
        id=table.find(options.id, "--id"),
        long_key=table.find(options.long_key, "--long-key"),
        long_label=table.find(options.long_label, "--long-label"),
        aggregate=bool(options.aggregate),
        zero=options.zero,
        top_k=options.top_k,
        keep_case=options.keep_case,
    )
    ignored, categorical = table.find(options.ignore, "--ignore"), table.find(options.categorical, "--categorical")
    labelled: dict[str, str] = {}
    for option, columns in [*((f"--{g.form}", g.columns) for g in recipe.groups), ("--long-label", recipe.long_label)]:
        for column in columns:
            _refuse_second_part(table, labelled, column, option)
            labelled[column] = option
    others = {"--long-key": recipe.long_key, "--id": recipe.id, "--ignore": ignored, "--categorical": categorical}
    for option, columns in others.items():
        for column in columns:
            _refuse_second_part(table, labelled, column, option)
    for group in recipe.groups:
        _check_count(table, group, bool(recipe.long_key))

    unused = {*labelled, *recipe.id, *ignored, *declared}
    features = [name for name in table.names if name not in unused]
    folded = {fold_name(column, options.keep_case): column for column in labelled}
    for feature in features:
        if twin := folded.get(fold_name(feature, options.keep_case)):
            raise InputError(
                f"{table.file}: {shown(twin)} is a label and {shown(feature)} would be a feature. "
                "Rename one, or name the feature in --ignore."
            )
    levels = _per_subgroup(options.levels, "--levels", [g.name for g in groups if g.form == "ordinal"])
    open_ended = [g.name for g in groups if g.form == "ordering" or recipe.long_key]
    given = levels | _per_subgroup(options.labels, "--labels", open_ended)
    return Roles(
        recipe,
        {
            g.name: given.get(g.name) or declared.get(r.columns[0], [])
            for g, r in zip(groups, recipe.groups, strict=True)
        },
        [features[i] for i in name_order(features)],
        {*categorical, *(tidy(name) for name, kind, _ in table.attributes if kind in ("nominal", "string"))},
    )


def _refuse_second_part(table: Table, labelled: dict[str, str], column: str, option: str) -> None:
    if column in labelled:
        raise InputError(
            f"{table.file}: column {shown(column)} is named by {labelled[column]} and again by {option}. "
            "A column that holds labels can have no other part."
        )


def _check_count(table: Table, group: GroupRecipe, is_long: bool) -> None:
    count, option = len(group.columns), f"--{group.form}"
    check_limit(count, MAX_LABELS, table.file, f"columns for one {option}")
    if count > 1 and (is_long or group.form == "ordinal"):
        raise InputError(f"{option} takes one column{' in long form' * is_long}, not {listed(group.columns)}.")
    if count == 1 and not is_long and group.form in ("ranks", "scores"):
        raise InputError(
            f"{option} needs a column for each of at least two labels, as in {option} a,b,c, but has only "
            f"{shown(group.columns[0])}. For one line per label, add --long-key and --long-label. "
            "For text such as a>b>c, use --ordering. For one ordered target, use --ordinal."
        )


def _per_subgroup(value: Groups | None, option: str, names: list[str]) -> dict[str, list[str]]:
    """A list for every subgroup in `names`, or lists for some of them by name."""
    folded = {fold_name(name): name for name in names}
    if isinstance(value, str):
        name, rest = split_group(value)
        if name and fold_name(name) in folded:
            value = {name: rest}
    if not isinstance(value, dict):
        return dict.fromkeys(names, split_names(value)) if value else {}
    for name in value:
        if fold_name(name) not in folded:
            raise InputError(f"{option} names {shown(name)}, which is no subgroup for it. {suggest(name, names)}")
    return {folded[fold_name(name)]: split_names(items) for name, items in value.items()}


def _how_to_start(table: Table, path: Path) -> str:
    start = f"sgpnn prepare {shlex.quote(str(path))}"
    last = shlex.quote(table.names[-1]) if table.names else "COL"
    names = [f'"{name}"' if "," in name else name for name in table.names]
    several = shlex.quote(",".join(names[1:][-3:])) if len(names) > 2 else "COLS"
    return (
        f"Say which columns of {table.file} hold the labels. It has: {listed(table.names, 60)}.\n"
        "With your own columns in place of these:\n"
        f"  {start} --ranks {several}    (a column per label, 1 is best)\n"
        f"  {start} --scores {several}    (a column per label, higher is better)\n"
        f"  {start} --ordering {last}    (text such as tea>coffee=juice)\n"
        f"  {start} --ordinal {last}    (one ordered target)\n"
        f"  {start} --long-key COLS --long-label COLS --scores {last}    (a line per key and label)"
    )
