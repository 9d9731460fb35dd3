"""What the names of some columns share, and what tells them apart."""

import re
from collections.abc import Iterable, Sequence
from os.path import commonprefix

from sgpnn_cli.tables.text import fold_name


def words_in(name: str) -> list[str]:
    """The words and numbers in a name: `home`, `goals` and `2` for `HomeGoals_02`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return list(map(fold_word, re.findall(r"[^\W\d_]+|\d+", fold_name(spaced))))


def words_of(name: str) -> frozenset[str]:
    return frozenset(words_in(name))


def fold_word(word: str) -> str:
    return str(int(word)) if word.isdecimal() else fold_name(word)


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


def named_after(columns: Iterable[str], originals: Sequence[str]) -> list[list[str]]:
    """The series of columns whose names differ from each other just as the originals do, in the originals' order.

    >>> named_after(["away_goals", "home_goals", "home_crowd"], ["home_team", "away_team"])
    [['home_goals', 'away_goals']]
    """
    parts, by_name = distinct_parts(originals), {fold_name(column): column for column in columns}
    possible = (
        [name[: found.start()] + part + name[found.end() :] for part in parts]
        for name in by_name
        for found in re.finditer(re.escape(parts[0]), name)
    )
    return [[by_name[name] for name in series] for series in possible if by_name.keys() >= set(series)]
