"""The words in the names of columns and labels."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from os.path import commonprefix

from sgpnn_cli.tables.text import fold_name


def words_of(name: str) -> frozenset[str]:
    """The words and numbers in a name: `home`, `goals` and `2` for `HomeGoals_2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return frozenset(re.findall(r"[^\W\d]+|\d+", fold_name(spaced)))


def shared_ends(names: Sequence[str]) -> tuple[str, str]:
    """The text with which all names start, and that with which they all end."""
    start = commonprefix(names)  # noqa: RUF071 (text, not paths)
    end = commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    return start, end


def distinct_parts(names: Sequence[str]) -> list[str]:
    """Each folded name without the start and the end that all share: `home` and `away` for HomeTeam and AwayTeam."""
    folded = [fold_name(name) for name in names]
    start, end = map(len, shared_ends(folded))
    return [name[start : len(name) - end].strip() for name in folded]


def named_by_initials(columns: Collection[str], initials: Sequence[str]) -> list[list[str]]:
    """The series of columns whose names differ only in one letter, which is each of the initials in turn.

    >>> named_by_initials(["HTHG", "HTAG", "HTR"], ["H", "A"])
    [['HTHG', 'HTAG']]
    """
    possible = (
        [column[:at] + initial + column[at + 1 :] for initial in initials]
        for column in columns
        for at, letter in enumerate(column)
        if letter == initials[0]
    )
    return [series for series in possible if all(name in columns for name in series)]


def named_after(columns: Iterable[str], originals: Sequence[str]) -> list[list[str]]:
    """The series of columns that have one column named after each of the originals, in their order.

    >>> named_after(["away_goals", "home_goals", "home_crowd"], ["home_team", "away_team"])
    [['home_goals', 'away_goals']]
    """
    words = [words_of(name) for name in originals]
    shared = frozenset.intersection(*words)
    marks = [original - shared for original in words]
    if not all(marks):
        return []
    series: dict[frozenset[str], dict[int, str]] = defaultdict(dict)  # by the words that stand beside the mark
    column_words = {column: words_of(column) for column in columns}
    for column, found in column_words.items():
        for position, mark in enumerate(marks):
            if mark <= found:
                series[found - mark][position] = column
    # x1 and x2 are not named after team1 and team2 if there is an x3.
    next_number = str(len(originals) + 1)
    return [
        [members[position] for position in range(len(originals))]
        for stem, members in series.items()
        if len(members) == len(originals) and stem | {next_number} not in column_words.values()
    ]
