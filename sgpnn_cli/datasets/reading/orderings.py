"""Orderings: one text column such as `tea > coffee = juice`, or columns for the first, second, ... choice."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from sgpnn_cli.datasets.reading.names import find_labels
from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.tables.column import Column, first, merged
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_LABELS, check_limit
from sgpnn_cli.tables.text import EMPTY, fold_name, shown

_BEFORE = re.compile(r"[≻＞→]|(?<=\w) ?->")
_TIED = re.compile(r"[∼＝]|(?<=\w) ?~")
_WORST_FIRST = re.compile(r"\w ?[<≺] ?[^\W\d]|\d ?[<≺] ?\d")


class _Cells:
    """The distinct cells of one column, as a flat list of the labels named in them."""

    def __init__(self, column: Column, alone: bool, known: Sequence[str]) -> None:
        self.column = column
        codes, texts = column.distinct
        joined = "\n".join(texts)
        if not any(set(label) & set(">=") for label in known) or alone:
            joined = _with_plain_signs(column, joined, known) if alone else joined
            joined = joined.replace(">", "\0").replace("=", "\1")
        # Splitting all cells at once keeps a million different orderings out of Python loops.
        data = np.frombuffer(f"\n{joined}".encode(), np.uint8)
        before = data[(data <= 1) | (data == 10)] if texts else data[:0]
        self.cell = np.cumsum(before == 10) - 1
        steps = np.cumsum(before == 0)
        self.place = steps - steps[before == 10][self.cell]
        pieces = joined.replace("\0", "\n").replace("\1", "\n").split("\n") if texts else []
        self.name, names = merged(np.arange(len(pieces)), pieces)
        gaps = EMPTY - {"", *known}  # as in a>b>NA
        self.name, self.names = merged(self.name, [None if name.strip() in gaps else name.strip() for name in names])
        self.cell, self.place, self.name = (part[self.name >= 0] for part in (self.cell, self.place, self.name))
        rows = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        counts = np.bincount(self.name, rows[self.cell], minlength=len(self.names)).astype(int)
        self.counts = Counter(dict(zip(self.names, counts.tolist(), strict=True)))
        if "" in self.counts:
            raise column.cell_error(self.cell_with(""), "lacks a label beside a separator. Write it as a > b = c.")

    def cell_with(self, name: str) -> int:
        return int(self.cell[first(self.name == self.names.index(name))])

    def places(self, labels: Sequence[str], positions: dict[str, int]) -> np.ndarray:
        """Rows × labels: each label's place in the row's cell, from 0."""
        label = np.array([positions[name] for name in self.names], dtype=np.intp)[self.name]
        cells = len(self.column.distinct[1])
        table = np.full((cells + 1, len(labels)), np.nan)
        table[self.cell, label] = self.place
        repeats = ranked_count(table[:-1]) < np.bincount(self.cell, minlength=cells)
        if repeats.any():
            twice = int(np.bincount(label[self.cell == first(repeats)]).argmax())
            raise self.column.cell_error(first(repeats), f"names {shown(labels[twice])} twice. Keep one.")
        return table[self.column.distinct[0]]


def _with_plain_signs(column: Column, joined: str, known: Sequence[str]) -> str:
    """A column's distinct cells, one to a line, with > and = for whatever signs they use."""
    if not joined.isascii() or "->" in joined or "~" in joined:
        joined = _TIED.sub("=", _BEFORE.sub(">", joined))
    if ">" in joined:
        return joined
    if not known and (found := _WORST_FIRST.search(joined)):
        problem = "may put the best label first or last. Write it best first, as a > b = c."
        raise column.cell_error(joined.count("\n", 0, found.start()), problem)
    texts = [
        re.sub(r"(?<!\w)'|'(?!\w)", "", text[1:-1]) if text.startswith("[") and text.endswith("]") else text
        for text in joined.split("\n")
    ]
    separator = _list_separator(texts, known)
    return "\n".join(text.strip(f" {separator}").replace(separator, ">") for text in texts) if separator else joined


def _list_separator(texts: Sequence[str], known: Sequence[str]) -> str | None:
    """What separates the labels in a column without >, as in `tea; coffee; juice`."""
    joined = "\n".join(texts)
    for separator in ";|,":
        if separator in joined and not any(separator in label for label in known):
            lists = [[part.strip().casefold() for part in text.split(separator)] for text in texts[:1000]]
            # In `Smith, Ann` the comma is part of a label: what comes first in one cell never comes later in another.
            if (
                known
                or len(lists) == 1
                or {parts[0] for parts in lists} & {part for parts in lists for part in parts[1:]}
            ):
                return separator
    return None


def _run_of_labels(spellings: Counter[str], alone: bool) -> str | None:
    """A supposed label that is several, with a sign between them that is no separator here.

    Either its parts are labels too or, where every cell has one label `alone`, others have its words in another order.
    """
    names = {fold_name(spelling): spelling for spelling in islice(spellings, MAX_LABELS)}
    for name, spelling in names.items():
        parts = re.split(r" ?[,;|<] ?", name)
        if len(parts) > 1 and all(part in names for part in parts):
            return spelling
    words = {spelling: tuple(sorted(re.findall(r"\w+", name))) for name, spelling in names.items()}
    shuffled = Counter(words.values())
    return max(words, key=lambda name: shuffled[words[name]]) if alone and 2 * len(shuffled) <= len(words) > 0 else None


def read_orderings(
    columns: Sequence[Column], known: Sequence[str], keep_case: bool
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and rows × labels of values in which lower is better."""
    parsed = [_Cells(column, len(columns) == 1, known) for column in columns]

    def error(spelling: str, problem: str) -> InputError:
        cells = next(cells for cells in parsed if spelling in cells.counts)
        return cells.column.row_error(first(cells.column.distinct[0] == cells.cell_with(spelling)), problem)

    spellings: Counter[str] = sum((cells.counts for cells in parsed), Counter())
    if not known and (run := _run_of_labels(spellings, alone=len(columns) == 1 and not parsed[0].place.any())):
        problem = "looks like several labels. Write them as a > b = c, or list all labels in --labels if it is one."
        raise error(run, f"{shown(run)} {problem}")
    labels, positions = find_labels(spellings, known, keep_case, columns[0].where, error)
    check_limit(len(columns[0].cells) * len(labels), MAX_CELLS, columns[0].where, "rows × labels")
    values = parsed[0].places(labels, positions)
    for choice, cells in enumerate(parsed[1:], start=1):
        places = cells.places(labels, positions)
        again = ~np.isnan(places) & ~np.isnan(values)
        if again.any():
            row = first(again.any(axis=1))
            raise cells.column.row_error(row, f"{shown(labels[first(again[row])])} is an earlier choice too. Keep one.")
        values = np.fmin(values, places + choice * len(labels))
    return labels, values
