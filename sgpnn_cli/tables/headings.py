"""What a header calls each column, and how a user's names and globs are matched to that."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from sgpnn_cli.tables.text import ORDINALS, fold_name, tidy

_WORD = 3  # letters in a glob from which it is meant in any letter case


class Heading(NamedTuple):
    """A column's name, and what a second header row adds: the question, the item within it, and both together."""

    name: str
    question: str = ""
    item: str = ""
    text: str = ""
    export: bool = False  # a field that the survey tool adds, such as the start date

    @property
    def texts(self) -> set[str]:
        """All that the column can be called by."""
        return {self.name, self.question, self.item, self.text} - {""}


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def glob_matches(name: str, pattern: str) -> bool:
    """Square brackets are a set of characters, or stand for themselves, as in `Rank them [*]`."""
    name, pattern = (tidy(text).replace("_", " ").casefold() for text in (name, pattern))
    return fnmatchcase(name, pattern) or fnmatchcase(name, pattern.replace("[", "[[]"))


def glob_columns(names: Sequence[str], pattern: str) -> list[str]:
    """The names that a glob stands for. Beside L1 and L2, `L*` takes l3, but not length.

    Where those that are spelt as in the glob are one numbered series, a word keeps to it too: beside `taste_1` and
    `taste_2`, `taste_*` passes over `taste again_1`.
    """
    matches = [name for name in names if glob_matches(name, pattern)]
    stems = {name: re.sub(r"\d+", "", fold_name(name)) for name in matches}
    exact = [stems[name] for name in matches if fnmatchcase(name, pattern)]
    is_series = len(exact) > len(set(exact)) == 1
    if not exact or (sum(map(str.isalpha, pattern)) >= _WORD and not is_series):
        return matches
    exact_stems = set(exact)
    return [name for name in matches if stems[name] in exact_stems]


def in_numbered_order(names: list[str]) -> list[str]:
    """Names such as `choice 2` or `second choice` by their numbers. If some name has none, the order stays."""

    def numbers_in(name: str) -> list[float]:
        found = re.findall(rf"\d+|\b(?:{'|'.join(ORDINALS)})", fold_name(name))
        return [ORDINALS.index(word) + 1 if word in ORDINALS else float(word) for word in found]

    return sorted(names, key=numbers_in) if all(map(numbers_in, names)) else names


def count_matches(cells: Sequence[str], wanted: Sequence[str]) -> int:
    """How many of the wanted names and globs occur among a row's cells."""
    folded = set(map(fold_name, cells)) if wanted else set()
    return sum(
        fold_name(name) in folded or (is_glob(name) and any(glob_matches(cell, name) for cell in cells))
        for name in wanted
    )
