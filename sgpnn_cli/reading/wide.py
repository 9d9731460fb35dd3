"""Wide choice data has a column for each line feature and alternative, such as `price.rye`, `price2` or `CAR_TT`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.layout import NUMBER_FORMS, GroupColumns, Layout
from sgpnn_cli.reading.names import fold_word, words_in
from sgpnn_cli.reading.options import LabelOptions
from sgpnn_cli.tables.dialect import Names, split_names
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, shown

SEPARATORS = " _.-:"

_GLOBS = "give --line-features a glob for each feature, whose * matches the alternatives: 'price*,time*'"


def wide_layout(
    table: Table, layout: Layout, options: LabelOptions, taken: set[str]
) -> tuple[Layout, dict[str, list[str]]]:
    """The layout with its alternatives, and each line feature's column for each of them, or '' where one lacks it.

    Named alternatives come in the order of their first columns, and numbered ones in that of their numbers.
    """
    found, spelt = _find_columns(table, options.line_features, taken)
    alternatives: dict[str, str] = {}
    for column in filter(spelt.__contains__, table.names):
        alternatives.setdefault(fold_word(spelt[column]), spelt[column])
    order = list(alternatives)
    if any(map(str.isdecimal, order)):
        if strays := [column for column in spelt if not spelt[column].isdecimal()]:
            raise InputError(
                f"{table.file}: --line-features matches numbered alternatives, but also {listed(strays)}. Put that in "
                "--ignore, or give it a glob of its own."
            )
        if options.labels or options.label_features:
            raise InputError("--labels and --label-features need names, but the columns only number the alternatives.")
        order.sort(key=int)
    if len(order) < 2:
        raise InputError(f"{table.file}: --line-features matches only one alternative. Instead, {_GLOBS}.")

    names = [alternatives[folded] for folded in order]
    groups = [_per_alternative(group, names) if group.form in NUMBER_FORMS else group for group in layout.groups]
    features = {name: [columns.get(folded, "") for folded in order] for name, columns in found.items()}
    return replace(layout, groups=groups, alternatives=names, places=order[0].isdecimal()), features


def _per_alternative(group: GroupColumns, alternatives: list[str]) -> GroupColumns:
    columns = columns_of_alternatives(group.columns, alternatives, f"--{group.form}")
    return GroupColumns(group.form, list(filter(None, columns)), per_shown=True)


def _find_columns(
    table: Table, globs: Names | None, taken: set[str]
) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """Each feature's column for each folded alternative, and each column's alternative as it is written."""
    found: dict[str, dict[str, str]] = {}
    spelt: dict[str, str] = {}
    for glob in sorted(split_names(globs), key=len, reverse=True):  # `price_ratio*` takes its columns before `price*`
        name = glob.replace("*", "").strip(SEPARATORS)
        if glob.count("*") != 1 or not name or name in found:
            raise InputError(f"{shown(glob)} is no glob for one more feature. Without --shown, {_GLOBS}.")
        found[name] = {}
        for column in table.find([glob], "--line-features", taken.union(spelt)):
            if alternative := _matched(glob, column):
                spelt[column] = alternative
                if (other := found[name].setdefault(fold_word(alternative), column)) != column:
                    raise InputError(f"{table.file}: {other} and {column} are the same feature. Put one in --ignore.")
        if not found[name]:
            raise InputError(f"{table.file}: {shown(glob)} matches no column of an alternative. Instead, {_GLOBS}.")
    return found, spelt


def _matched(glob: str, column: str) -> str:
    """What the `*` of a glob stands for in a column's name, without the separators around it."""
    start, end = (re.sub(r"\\ |_", "[ _]", re.escape(part)) for part in glob.split("*"))
    found = re.fullmatch(f"{start}(.*){end}", column, re.IGNORECASE)
    return found[1].strip(SEPARATORS) if found else ""


def alternative_in(text: str, alternatives: Sequence[str], anywhere: bool = False) -> int:
    """The position of the alternative that a text is or ends in, as `choice2` does in 2, or else -1.

    It must be a word or number of its own: `choice12` does not end in 2, nor `fair` in `air`. The longest one counts.
    """
    words = words_in(text)
    for position in sorted(range(len(alternatives)), key=lambda i: -len(alternatives[i])):
        own = words_in(alternatives[position])
        starts = range(len(words)) if anywhere else [max(len(words) - len(own), 0)]
        is_word = fold_name(text) == fold_name(alternatives[position]) or (text[:1].isalpha() and bool(own))
        if is_word and any(words[start : start + len(own)] == own for start in starts):
            return position
    return -1


def columns_of_alternatives(columns: Sequence[str], alternatives: Sequence[str], option: str) -> list[str]:
    """An option's column for each alternative, or '' if it has none. Its name must hold the alternative's."""
    found = [""] * len(alternatives)
    for column in columns:
        position = alternative_in(column, alternatives, anywhere=True)
        if position < 0 or found[position]:
            raise InputError(
                f"{option} has {shown(column)}. Call each of its columns after another of the alternatives: "
                f"{listed(alternatives)}."
            )
        found[position] = column
    return found
