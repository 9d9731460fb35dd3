"""Signs that orderings whose labels are not known were split in the wrong places."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from sgpnn_cli.reading.cells import Cells
from sgpnn_cli.tables.limits import MAX_LABELS
from sgpnn_cli.tables.text import fold_name, shown

_SAMPLE = 5000  # names
_BEYOND_CHANCE = 8  # different orderings in which two names are neighbours


def doubtful_split(spellings: Counter[str], parsed: Sequence[Cells], separator: str) -> tuple[str, str] | None:
    """A supposed label, and what is odd about it."""
    names = {fold_name(spelling): spelling for spelling in islice(spellings, MAX_LABELS)}
    if run := _made_of_labels(names, parsed):
        return run, f"{shown(run)} looks like several labels."
    if len(parsed) > 1 or not names:
        return None
    kept = parsed[0].cell <= parsed[0].cell[:_SAMPLE].max()
    tokens = pd.DataFrame({"cell": parsed[0].cell[kept], "place": parsed[0].place[kept], "name": parsed[0].name[kept]})
    if run := _rearranged(tokens, parsed[0].names):
        return run, f"{shown(run)} looks like several labels, or like a label with its place."
    if pair := _cut_in_two(tokens, parsed[0].names, separator):
        return pair[0], f"{shown(pair[1])} always follows {shown(pair[0])}, as if they were one name."
    return None


def _made_of_labels(names: dict[str, str], parsed: Sequence[Cells]) -> str | None:
    """A name whose parts are labels that never share a row with it, as those of `Gin & Tonic` would."""

    def rows_with(name: str) -> np.ndarray:
        return np.any([cells.rows_with(names[name]) for cells in parsed], axis=0)

    counts_on = "10" in names or "0" in names
    has_several = len(parsed) > 1 or parsed[0].place.any()  # in a row, so that labels have the chance to share one
    for name, spelling in names.items():
        splits = [re.split(r" ?[,;|<&+/] ?| and ", name.strip("()[]"))]
        if has_several:
            splits += [[name[: space.start()], name[space.end() :]] for space in re.finditer(" ", name[:200])]
        if len(set(name)) == len(name) and (name.isalpha() or not counts_on):
            splits.append(list(name))  # a>bd>c
        parts = next((parts for parts in splits if len(parts) > 1 and all(part in names for part in parts)), [])
        if parts and not any((rows_with(part) & rows_with(name)).any() for part in parts):
            return spelling
    return None


def _rearranged(tokens: pd.DataFrame, names: Sequence[str]) -> str | None:
    """Cells with the same letters or words should have the same labels. If they do not, a name holds an order."""
    cells: dict[int, list[str]] = defaultdict(list)
    for cell, name in zip(tokens["cell"].tolist(), tokens["name"].tolist(), strict=True):
        cells[cell].append(names[name])
    is_alone = len(cells) == len(tokens)
    for pattern in (r"\w+", r"\w"):
        bags: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
        for own in cells.values():
            bags[tuple(sorted(re.findall(pattern, " ".join(own).casefold())))].append(own)
        ways = {bag: len({frozenset(map(fold_name, own)) for own in alike}) for bag, alike in bags.items()}
        usual = max(bags, key=lambda bag: len(bags[bag]))
        is_usual = 2 * len(bags[usual]) > len(cells) and ways[usual] > 2
        # With one name in a cell, less will do: `bus tram` beside `tram bus`.
        if is_usual or (is_alone and pattern == r"\w+" and 2 * (sum(ways.values()) - len(ways)) >= min(len(cells), 4)):
            shuffled = bags[max(ways, key=ways.__getitem__)]
            counts = Counter(name for own in shuffled for name in own)
            return min(counts, key=counts.__getitem__)
    return None


def _cut_in_two(tokens: pd.DataFrame, names: Sequence[str], separator: str) -> tuple[str, str] | None:
    """Two supposed labels that only occur as neighbours, and so may be one name with the separator in it."""
    counts = np.bincount(tokens["name"])
    pairs = tokens.join(tokens.shift(-1, fill_value=-1).add_suffix("_next"))
    found = pairs[pairs["cell"] == pairs["cell_next"]].groupby(["name", "name_next"])["place"].agg(["size", "nunique"])
    starts = Counter(map(_start, names))
    for one, following, size, places in found.reset_index().itertuples(index=False):
        if places > 1 and size == counts[one] == counts[following]:
            start = _start(names[following])
            reads_on = start != "other" and 2 * starts[start] < len(names)  # `Range > 300 km`
            if reads_on or (size >= _BEYOND_CHANCE and (separator != ">" or places > 2)):
                return names[one], names[following]
    return None


def _start(name: str) -> str:
    return "digit" if name.lstrip("$€£")[:1].isdigit() else "lower" if name[0].islower() else "other"
