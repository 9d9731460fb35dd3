"""Orderings: one text column such as `tea > coffee = juice`, or columns for the first, second, ... choice."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.reading.codes import refuse_named_code, rewritten
from sgpnn_cli.datasets.reading.names import find_labels
from sgpnn_cli.datasets.reading.recipe import Recipe
from sgpnn_cli.datasets.reading.splitting import (
    BEFORE,
    BREAK,
    NO_CHOICE,
    TIED,
    are_plain,
    as_choices,
    by_names,
    by_signs,
)
from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.tables.column import Column, first, merged
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_LABELS, check_limit
from sgpnn_cli.tables.text import EMPTY, fold_name, shown, tidy

_LIST_THEM = "List the labels in --labels, and any text may be inside a name or between names."
_SAMPLE = 20_000  # names
_BEYOND_CHANCE = 8  # different lists in which two names are neighbours


class _Cells:
    """The distinct cells of one column, as a flat list of the labels named in them."""

    def __init__(self, column: Column, marked: str, known: Sequence[str], passed_over: Collection[str]) -> None:
        self.column = column
        codes, texts = column.distinct
        data = np.frombuffer(f"\n{marked}".encode(errors="replace"), np.uint8)
        before = data[(data <= 1) | (data == 10)] if texts else data[:0]
        self.cell = np.cumsum(before == 10) - 1
        steps = np.cumsum(before == 0)
        self.place = steps - steps[before == 10][self.cell]
        pieces = marked.replace(BEFORE, "\n").replace(TIED, "\n").split("\n") if texts else []
        self.name, names = merged(np.arange(len(pieces)), pieces)
        names = [" ".join(name.replace(BREAK, " ").split()) for name in names]
        gaps = EMPTY - {"", *known}  # as in a>b>NA
        self.skipped = {name for name in names if name and fold_name(name) in passed_over}
        self.name, self.names = merged(self.name, [None if n in gaps or n in self.skipped else n for n in names])
        self.cell, self.place, self.name = (part[self.name >= 0] for part in (self.cell, self.place, self.name))
        rows = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        counts = np.bincount(self.name, rows[self.cell], minlength=len(self.names)).astype(int)
        self.counts = Counter(dict(zip(self.names, counts.tolist(), strict=True)))
        if "" in self.counts:
            problem = "lacks a label beside a separator. Write it as a > b = c, or list the labels in --labels."
            raise column.row_error(first(self.rows_with("")), f"{self.text_with('')} {problem}")

    def rows_with(self, name: str) -> np.ndarray:
        cells = self.cell[self.name == self.names.index(name)] if name in self.counts else []
        return np.isin(self.column.distinct[0], cells)

    def text_with(self, name: str) -> str:
        codes, texts = self.column.distinct
        return shown(texts[codes[first(self.rows_with(name))]])

    def places(self, labels: Sequence[str], positions: dict[str, int]) -> np.ndarray:
        """Rows × labels: each label's place in the row's cell, from 0."""
        label = np.array([positions[name] for name in self.names], dtype=np.intp)[self.name]
        cells = len(self.column.distinct[1])
        table = np.full((cells + 1, len(labels)), np.nan)
        table[self.cell, label] = self.place
        repeats = ranked_count(table[:-1]) < np.bincount(self.cell, minlength=cells)
        if repeats.any():
            twice = shown(labels[int(np.bincount(label[self.cell == first(repeats)]).argmax())])
            problem = f"names {twice} twice. Keep one or, if it is part of a name, list the labels in --labels."
            raise self.column.cell_error(first(repeats), problem)
        return table[self.column.distinct[0]]


def read_orderings(
    columns: Sequence[Column], known: Sequence[str], recipe: Recipe
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and rows × labels of values in which lower is better."""
    columns = [_with_breaks(column, BREAK if recipe.version > 1 else " ") for column in columns]
    passed_over = {*NO_CHOICE, *map(fold_name, recipe.no_answer)} - {*map(fold_name, known)}
    parsed, separator = [], ""
    if len(columns) > 1:
        whole = {fold_name(text) for column in columns for text in column.distinct[1]}
    for column in columns:
        cells = None
        if not known or are_plain(known):
            with suppress(*[InputError] * bool(known)):
                marked, separator = by_signs(column) if len(columns) == 1 else (as_choices(column, whole), "")
                cells = _Cells(column, marked, known, passed_over)
        if cells is None or (known and not _are_among(cells.names, known, recipe.keep_case)):
            marked = by_names(column, known, passed_over, len(columns) == 1, recipe.keep_case)
            cells = _Cells(column, marked, known, passed_over)
        parsed.append(cells)
    if skipped := {fold_name(name) for cells in parsed for name in cells.skipped} & NO_CHOICE:
        recipe.notes.append(f"taken as no choice: {listed(sorted(skipped))}")

    def error(spelling: str, problem: str) -> InputError:
        cells = next(cells for cells in parsed if spelling in cells.counts)
        return cells.column.row_error(first(cells.rows_with(spelling)), problem)

    spellings: Counter[str] = sum((cells.counts for cells in parsed), Counter())
    if not known:
        if run := _run_of_labels(spellings, parsed):
            raise error(run, f"{shown(run)} looks like several labels, or like a label and its place. {_LIST_THEM}")
        if len(parsed) == 1 and (pair := _cut_in_two(parsed[0], separator)):
            raise error(pair[0], f"{shown(pair[1])} always follows {shown(pair[0])}, as if one name. {_LIST_THEM}")
        refuse_named_code(spellings, recipe, error)
    labels, positions = find_labels(spellings, known, recipe.keep_case, columns[0].where, error)
    check_limit(len(columns[0].cells) * len(labels), MAX_CELLS, columns[0].where, "rows × labels")
    if len(parsed) == 1:
        return labels, parsed[0].places(labels, positions)
    values, repeated = _first_places(parsed, labels, positions)
    for label in () if known else np.flatnonzero(repeated > 1):
        # What fills the choices that a row leaves unused is repeated, and no label ever follows it.
        if not (np.fmax.reduce(values, axis=1) > values[:, label]).any():
            name = labels[label]
            problem = f"{shown(name)} is repeated, and no label ever follows it. Give --no-answer {shown(name)} if it"
            raise error(name, f"{problem} means no choice, or else list all labels in --labels.")
    if repeated.any():
        recipe.notes.append(f"{counted(int(repeated.sum()), 'repeated choice')}, where a label keeps its first place")
    return labels, values


def _with_breaks(column: Column, sign: str) -> Column:
    """A line break inside a cell may stand between two names, so it must outlast the tidying of spaces."""
    codes, typed = column.typed
    if not re.search("[\0\1\n\r]", "".join(typed)):
        return column
    lines = (map(tidy, re.sub("[\0\1]", " ", cell).splitlines()) for cell in typed)
    return rewritten(column, codes, [sign.join(filter(None, parts)) for parts in lines])


def _are_among(names: Sequence[str], known: Sequence[str], keep_case: bool) -> bool:
    folded = {fold_name(name, keep_case) for name in known}
    return all(fold_name(name, keep_case) in folded for name in names)


def _first_places(
    parsed: Sequence[_Cells], labels: Sequence[str], positions: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's first place among the choice columns, and how often each is named again."""
    values, repeated = parsed[0].places(labels, positions), np.zeros(len(labels), dtype=int)
    for choice, cells in enumerate(parsed[1:], start=1):
        places = cells.places(labels, positions)
        repeated += np.count_nonzero(~np.isnan(places + values), axis=0)
        values = np.fmin(values, places + choice * len(labels))
    return values, repeated


def _run_of_labels(spellings: Counter[str], parsed: Sequence[_Cells]) -> str | None:
    """A supposed label that is several, with something between them that is no separator here.

    Its parts are labels that never share a row with it. Or, where each cell has one label, others have its words in
    another order.
    """
    names = {fold_name(spelling): spelling for spelling in islice(spellings, MAX_LABELS)}

    def rows_with(name: str) -> np.ndarray:
        return np.any([cells.rows_with(names[name]) for cells in parsed], axis=0)

    counts_on = "10" in names or "0" in names
    for name, spelling in names.items():
        parts = re.split(r" ?[,;|<&+/] ?| and ", name.strip("()[]"))
        if len(parts) == 1 and len(set(name)) == len(name) and (name.isalpha() or not counts_on):
            parts = list(name)  # a>bd>c
        is_made_of_labels = len(parts) > 1 and all(part in names for part in parts)
        if is_made_of_labels and not any((rows_with(part) & rows_with(name)).any() for part in parts):
            return spelling
    numbered = Counter(found[1] for name in names if (found := re.fullmatch(r"\d+[.):] ?(\D.*)", name)))
    if numbered.total() == len(names) >= 2 * len(numbered) > 0:  # `1. tea` and `2. tea`
        return next(iter(spellings))
    if len(parsed) > 1 or parsed[0].place.any():
        return None
    words = {spelling: tuple(sorted(re.findall(r"\w+", name))) for name, spelling in names.items()}
    shuffled = Counter(words.values())
    return max(words, key=lambda name: shuffled[words[name]]) if 2 * len(shuffled) <= len(words) > 0 else None


def _cut_in_two(cells: _Cells, separator: str) -> tuple[str, str] | None:
    """Two supposed labels that only occur as neighbours, and so may be one name with the separator in it."""
    kept = cells.cell <= cells.cell[:_SAMPLE].max(initial=0)
    cell, name = cells.cell[kept], cells.name[kept]
    counts, linked = np.bincount(name), cell[1:] == cell[:-1]
    pairs = pd.DataFrame({"one": name[:-1], "next": name[1:], "place": cells.place[kept][:-1]})[linked]
    found = pairs.groupby(["one", "next"])["place"].agg(["size", "nunique"]).reset_index()
    found = found[(found["size"] == counts[found["one"]]) & (found["size"] == counts[found["next"]])]
    starts = Counter(_start(name) for name in cells.names)
    for one, following, size, places in found.to_numpy().tolist():
        start = _start(cells.names[following])
        reads_on = start in ("digit", "lower") and 2 * starts[start] < len(cells.names)  # `Range > 300 km`
        if places > 1 and (reads_on or (separator == "," and size >= _BEYOND_CHANCE)):
            return cells.names[one], cells.names[following]
    return None


def _start(name: str) -> str:
    return "digit" if name.lstrip("$€£")[:1].isdigit() else "lower" if name[0].islower() else "other"
