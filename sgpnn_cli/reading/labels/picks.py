"""Offered and picked: a row was shown some labels, and names the best, and perhaps the worst. The others tie."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import numpy as np

from sgpnn_cli.errors import InputError, Question, counted, listed
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.special_cells import emptied, rows_with
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.names import distinct_parts
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import fold_name, shown

# A pick is read as the position of a shown column, from 0, or as one of these.
_EMPTY, _TIE, _WRONG = -1, -2, -3

_TIE_WORDS = ("tie", "tied", "draw", "equal", "same", "no preference")


class Picker:
    """The ways to read a column of picks as positions among the shown columns."""

    def __init__(self, listing: Listing, layout: Layout) -> None:
        self._names, self._layout = listing.names, layout
        self.shown = listing.labels.reshape(listing.row_count, -1)  # -1 where a row was shown fewer labels

    def by_name(self, pick: Column) -> np.ndarray:
        """Each cell is the name of a label that its row was shown."""
        keep_case = self._layout.keep_case
        numbers = {fold_name(name, keep_case): number for number, name in enumerate(self._names)}
        labels = self._looked_up(pick, numbers, keep_case)
        positions = np.full(len(labels), _WRONG)
        for position in reversed(range(self.shown.shape[1])):  # NumPy is slow along short rows
            positions[self.shown[:, position] == labels] = position
        return np.where(labels < 0, labels, positions)

    def by_position(self, pick: Column) -> np.ndarray:
        """Each cell is one of the `--pick-codes` or, without them, a letter, a number or a shown column's name."""
        codes = self._layout.pick_codes
        positions = self._looked_up(pick, {} if codes else _position_words(self._layout.shown), keep_case=False)
        for position, code in enumerate(codes):
            positions[rows_with(pick, [code])] = position
        picked_label = self.shown[np.arange(len(positions)), positions.clip(0)]
        return np.where((positions >= 0) & (picked_label < 0), _WRONG, positions)

    def _looked_up(self, pick: Column, meanings: Mapping[str, int], keep_case: bool) -> np.ndarray:
        """The meaning of each row's folded cell."""
        meanings = dict.fromkeys(_TIE_WORDS, _TIE) | dict(meanings)
        codes, texts = pick.distinct
        found = np.array([*(meanings.get(fold_name(text, keep_case), _WRONG) for text in texts), _EMPTY])[codes]
        if self._layout.tie:
            found[rows_with(pick, self._layout.tie)] = _TIE
        return found


def _position_words(columns: Sequence[str]) -> dict[str, int]:
    """What people call each shown column: for the second, `variety_b`, they write that, `b`, `2` or `option b`."""
    names = [fold_name(column) for column in columns]
    short_names = distinct_parts(columns)
    letters, numbers = list(ascii_lowercase[: len(names)]), [str(i + 1) for i in range(len(names))]
    words: dict[str, int] = {}
    for position, (name, short_name) in enumerate(zip(names, short_names, strict=True)):
        words[name] = words[short_name] = position
    # Columns that are themselves called a, b, c or 1, 2, 3 count in that order, however they were listed.
    order = list(range(len(names)))
    if sorted(short_names) in (letters, numbers):
        order.sort(key=short_names.__getitem__)
    for counter in (letters, numbers):
        for mark, position in zip(counter, order, strict=False):
            words[mark] = words[f"option {mark}"] = words[f"item {mark}"] = position
    return words


def read_picks(columns: Sequence[Column], listing: Listing, layout: Layout, notes: Notes) -> np.ndarray:
    """Rows × labels with 1 for the best, 3 for the worst and 2 for the others that were shown."""
    meanings = [fold_name(cell) for cell in (*layout.pick_codes, *layout.tie)]
    if len(set(meanings)) < len(meanings):
        raise InputError("A cell stands twice in --pick-codes and --tie. Give each cell one meaning.")
    picks = _positions([emptied(column, layout.no_answer) for column in columns], listing, layout)
    best = picks[0]
    worst = picks[1] if len(picks) > 1 else np.full(len(best), _EMPTY)
    contradicts = (best == worst) & (best >= 0)
    if contradicts.any():
        rows = counted(int(contradicts.sum()), "row")
        notes.add(f"{columns[0].name} and {columns[1].name} are the same in {rows}, taken as no answer")
    positions = np.arange(len(layout.shown))
    places = 2.0 - (best[:, None] == positions) + (worst[:, None] == positions)
    places[contradicts | ((best == _EMPTY) & (worst == _EMPTY))] = np.nan
    return listing.spread(places.ravel())


def _positions(columns: Sequence[Column], listing: Listing, layout: Layout) -> np.ndarray:
    """Columns × rows of positions. A trait's picks are all names or all positions: whichever explains more cells."""
    picker = Picker(listing, layout)
    readings = {
        "name": np.array([picker.by_name(column) for column in columns]),
        "position": np.array([picker.by_position(column) for column in columns]),
    }
    mistakes = {way: np.count_nonzero(positions == _WRONG) for way, positions in readings.items()}
    way = "position" if layout.pick_codes else layout.pick_by
    if way is None:
        if not any(mistakes.values()) and (readings["name"] != readings["position"]).any():
            problem = f"{columns[0].where} could give the name of a label, or its position among the shown columns."
            raise Question(problem, "Give --pick-by name or --pick-by position.", pick_by="name")
        way = min(mistakes, key=mistakes.__getitem__)
    for column, positions in zip(columns, readings[way], strict=True):
        if (positions == _WRONG).any():
            names_labels = way == "name" and bool((positions >= 0).any())
            raise _wrong_picks(column, np.flatnonzero(positions == _WRONG), listing, layout, names_labels)
    return readings[way]


def _wrong_picks(column: Column, rows: np.ndarray, listing: Listing, layout: Layout, names_labels: bool) -> InputError:
    """`--no-answer` is advised only once the other cells are understood: dropping the 0 of 0/1 would invert all."""
    codes, texts = column.distinct
    pick = texts[codes[rows[0]]]
    offered = [listing.names[label] for label in listing.labels[listing.rows == rows[0]] if label >= 0]
    problem = f"{shown(pick)} picks none of the labels that the row was shown ({listed(offered)})."
    if names_labels and fold_name(pick) in map(fold_name, listing.names):  # an option would hit its other rows too
        advice = f"Correct or empty the wrong picks: {listed([column.place(row) for row in rows])}."
    elif names_labels or layout.pick_codes:
        advice = "Correct it, or name it in --tie if it means a draw, or in --no-answer if the row gave no answer."
    else:
        advice = (
            f"The column holds {listed(sorted(texts))}. In --pick-codes, list the cells that mean "
            f"{listed(layout.shown)}, in that order. Name any that mean a draw in --tie."
        )
    return column.row_error(rows[0], f"{problem} {advice}")
