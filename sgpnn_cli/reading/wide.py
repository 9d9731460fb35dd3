"""Wide choice data has a column for each line feature and alternative, such as `price.rye`, `price2` or `CAR_TT`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.layout import NUMBER_FORMS, GroupColumns
from sgpnn_cli.tables.dialect import Names, split_names
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, shown

SEPARATORS = " _.-:"

_GLOBS = "give --line-features a glob for each feature, whose * matches the alternatives: 'price*,time*'"


@dataclass(frozen=True)
class WideColumns:
    """The `alternatives`, and each line feature's column for each of them, which is '' where one lacks it."""

    alternatives: list[str]
    features: dict[str, list[str]]

    def columns(self) -> list[str]:
        return [column for columns in self.features.values() for column in columns if column]

    def paired(self, group: GroupColumns) -> GroupColumns:
        """A subgroup of numbers with its column for each alternative, in their order. Picks stay as they are."""
        if group.form not in NUMBER_FORMS:
            return group
        columns = columns_of_alternatives(group.columns, self.alternatives, f"--{group.form}")
        return GroupColumns(group.form, list(filter(None, columns)), per_shown=True)


def find_wide_columns(table: Table, globs: Names | None, taken: Collection[str]) -> WideColumns:
    """Named alternatives come in the order of their first columns, and numbered ones in that of their numbers."""
    found: dict[str, dict[str, str]] = {}  # by feature, then by folded alternative
    spellings: dict[str, tuple[str, str]] = {}  # each column's alternative, folded and as it is written
    for glob in sorted(split_names(globs), key=len, reverse=True):  # `price_ratio*` takes its columns before `price*`
        name = glob.replace("*", "").strip(SEPARATORS)
        if glob.count("*") != 1 or not name or name in found:
            raise InputError(f"{shown(glob)} is no glob for one more feature. Without --shown, {_GLOBS}.")
        found[name] = {}
        for column in table.find([glob], "--line-features", {*taken, *spellings}):
            if alternative := _matched(glob, column):
                spellings[column] = (folded := _folded(alternative)), alternative
                if (other := found[name].setdefault(folded, column)) != column:
                    raise InputError(f"{table.file}: {other} and {column} are the same feature. Put one in --ignore.")
        if not found[name]:
            raise InputError(f"{table.file}: {shown(glob)} matches no column of an alternative. Instead, {_GLOBS}.")
    alternatives: dict[str, str] = {}
    for column in filter(spellings.__contains__, table.names):
        alternatives.setdefault(*spellings[column])
    order = list(alternatives)
    if any(map(str.isdecimal, order)):
        if strays := [column for column, (folded, _) in spellings.items() if not folded.isdecimal()]:
            raise InputError(
                f"{table.file}: --line-features matches numbered alternatives, but also {listed(strays)}. Put that in "
                "--ignore, or give it a glob of its own."
            )
        order.sort(key=int)
    if len(order) < 2:
        raise InputError(f"{table.file}: --line-features matches only one alternative. Instead, {_GLOBS}.")
    features = {name: [columns.get(folded, "") for folded in order] for name, columns in found.items()}
    return WideColumns([alternatives[folded] for folded in order], features)


def _matched(glob: str, column: str) -> str:
    """What the `*` of a glob stands for in a column's name, without the separators around it."""
    start, end = (re.sub(r"\\ |_", "[ _]", re.escape(part)) for part in glob.split("*"))
    found = re.fullmatch(f"{start}(.*){end}", column, re.IGNORECASE)
    return found[1].strip(SEPARATORS) if found else ""


def _folded(alternative: str) -> str:
    return str(int(alternative)) if alternative.isdecimal() else fold_name(alternative)


def alternative_in(text: str, alternatives: Sequence[str], anywhere: bool = False) -> int:
    """The position of the alternative that a text is or ends in, as `choice2` does in 2, or else -1.

    It must be a word or number of its own: `choice12` does not end in 2, nor `fair` in `air`. The longest one counts.
    """
    words = _words(text)
    for position in sorted(range(len(alternatives)), key=lambda i: -len(alternatives[i])):
        own = _words(alternatives[position])
        starts = range(len(words)) if anywhere else [max(len(words) - len(own), 0)]
        is_word = fold_name(text) == fold_name(alternatives[position]) or (text[:1].isalpha() and bool(own))
        if is_word and any(words[start : start + len(own)] == own for start in starts):
            return position
    return -1


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return list(map(_folded, re.findall(r"[^\W\d_]+|\d+", fold_name(spaced))))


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
