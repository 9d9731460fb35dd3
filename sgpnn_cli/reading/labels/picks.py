"""Offered and picked: a row was shown some labels, and names the best, and perhaps the worst. The others tie."""

from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np

from sgpnn_cli.errors import InputError, Question, counted, listed
from sgpnn_cli.reading.labels.listing import UNNAMED, Listing
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.names import distinct_parts
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.wide import alternative_in
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.special_cells import emptied, rows_with
from sgpnn_cli.tables.text import fold_name, shown

NOT_ON_OFFER = "picks an alternative that is not on offer. Correct the pick, or what says that it is not."

# A pick is read as the position of a slot, from 0, or as one of these.
_EMPTY, _TIE, _WRONG, _NONE = -1, -2, -3, -4

_TIE_WORDS = ("tie", "tied", "draw", "equal", "same", "no preference")


class Picker:
    """The ways to read a column of picks as positions among the slots."""

    def __init__(self, listing: Listing, layout: Layout) -> None:
        self._listing, self._layout = listing, layout
        self._labels = listing.labels.reshape(len(listing.offer), -1)

    def by_name(self, pick: Column) -> np.ndarray:
        """Each cell is the name of a label that its row was shown. Of two that have it, one on offer is meant."""
        entries = self._listing.column
        known = self._listing.known.with_new(entries.texts)  # with the names that are never on offer
        labels = self._looked_up(pick, known.numbers(pick.texts))
        is_named = entries.per_row(known.numbers(entries.texts), UNNAMED).reshape(self._labels.shape) == labels[:, None]
        positions = np.full(len(labels), _WRONG)
        for is_meant in (is_named, is_named & (self._labels >= 0)):
            for position in reversed(range(is_meant.shape[1])):  # NumPy is slow along short rows
                positions[is_meant[:, position]] = position
        return np.where(labels < 0, labels, positions)

    def by_position(self, pick: Column) -> np.ndarray:
        """Each cell is one of the `--pick-codes` or, without them, what people call a slot."""
        layout, texts = self._layout, pick.texts
        if layout.alternatives and not layout.pick_codes:
            meanings = [alternative_in(text, layout.alternatives) for text in texts]
        else:
            words = {} if layout.pick_codes else position_words(layout.shown)
            meanings = [words.get(fold_name(text), -1) for text in texts]
        positions = self._looked_up(pick, np.array(meanings, np.intp))
        for position, code in enumerate(layout.pick_codes):
            positions[rows_with(pick, [code])] = position
        picked_label = self._labels[np.arange(len(positions)), positions.clip(0)]
        return np.where((positions >= 0) & (picked_label == UNNAMED), _WRONG, positions)

    def _looked_up(self, pick: Column, meanings: np.ndarray) -> np.ndarray:
        """Each row's meaning, from that of each distinct cell, which is -1 if it has none."""
        others = [_TIE if fold_name(text) in _TIE_WORDS else _WRONG for text in pick.texts]
        found = pick.per_row(np.where(meanings < 0, others, meanings), _EMPTY)
        found[rows_with(pick, self._layout.tie)] = _TIE
        if self._layout.none:
            found[rows_with(pick, [self._layout.none])] = _NONE
        return found


def position_words(columns: Sequence[str]) -> dict[str, int]:
    """What people call each shown column: for the second, `variety_b`, they write that, `b`, `2` or `option b`."""
    short_names, positions = distinct_parts(columns), list(range(len(columns)))
    letters, numbers = list(ascii_lowercase[: len(columns)]), [str(position + 1) for position in positions]
    words = {}
    for position, name in enumerate(columns):
        words[fold_name(name)] = words[short_names[position]] = position
    # Columns that are themselves called a, b, c or 1, 2, 3 count in that order, however they were listed.
    if sorted(short_names) in (letters, numbers):
        positions.sort(key=short_names.__getitem__)
    for marks in (letters, numbers):
        for mark, position in zip(marks, positions, strict=False):
            words[mark] = words[f"option {mark}"] = words[f"item {mark}"] = position
    return words


def read_picks(columns: Sequence[Column], listing: Listing, layout: Layout, notes: Notes) -> np.ndarray:
    """For each line: 1 for the best, 3 for the worst and 2 for the others."""
    meanings = [fold_name(cell) for cell in (*layout.pick_codes, *layout.tie)]
    if len(set(meanings)) < len(meanings):
        raise InputError("A cell stands twice in --pick-codes and --tie. Give each cell one meaning.")
    picks, are_names = _positions([emptied(column, layout.no_answer) for column in columns], listing, layout)
    if layout.none and (picks[0] != _EMPTY).any():  # new tasks may have a column without any pick
        picks[0, (picks[0] == _EMPTY) & ~rows_with(columns[0], layout.no_answer)] = _NONE
    lines = [_picked_lines(column, positions, listing) for column, positions in zip(columns, picks, strict=True)]
    offer, best = listing.offer, lines[0]
    places = np.full(offer.line_count, 2.0)
    for column, picked, place in zip(columns, lines, (1, 3), strict=False):
        is_meant = _with_twins(column, picked, listing) if are_names and offer.has_repeats else picked[picked >= 0]
        places[is_meant] = place
    contradicts = (best >= 0) & (best == lines[-1]) & (len(lines) > 1)
    if contradicts.any():
        rows = counted(int(contradicts.sum()), "row")
        notes.add(f"{columns[0].name} and {columns[1].name} are the same in {rows}, taken as no answer")
    places[(contradicts | (picks == _EMPTY).all(axis=0))[offer.rows]] = np.nan
    return places


def _picked_lines(column: Column, positions: np.ndarray, listing: Listing) -> np.ndarray:
    """The line that each row picks, or -1."""
    lines = listing.line_of.reshape(len(positions), -1)[np.arange(len(positions)), positions.clip(0)]
    if (is_withheld := (positions >= 0) & (lines < 0)).any():
        column.refuse(is_withheld, f"{shown(column.row_texts[first(is_withheld)])} {NOT_ON_OFFER}")
    lines[positions < 0] = -1
    return lines if listing.none_lines is None else np.where(positions == _NONE, listing.none_lines, lines)


def _with_twins(column: Column, picked: np.ndarray, listing: Listing) -> np.ndarray:
    """All lines that have the name which their row picks. They tie, so they must not differ in their features."""
    offer = listing.offer
    lines = np.flatnonzero((picked[offer.rows] >= 0) & (offer.labels == offer.labels[picked][offer.rows]))
    for _, values in () if offer.values is None else offer.values.items():
        codes = values.factorize()[0]
        if (differs := codes[lines] != codes[picked[offer.rows[lines]]]).any():
            line = lines[first(differs)]
            raise column.row_error(
                offer.rows[line],
                f"{shown(listing.names[offer.labels[line]])} is shown twice, with different features. Write the picks "
                "as positions among the shown columns: 1, 2, ...",
            )
    return lines


def _positions(columns: Sequence[Column], listing: Listing, layout: Layout) -> tuple[np.ndarray, bool]:
    """Columns × rows of positions, and whether the picks are names. All are or none: whichever explains more cells."""
    picker = Picker(listing, layout)
    way = "position" if layout.pick_codes or layout.alternatives else layout.pick_by
    readers = {"name": picker.by_name, "position": picker.by_position}
    readings = {each: np.array(list(map(readers[each], columns))) for each in ([way] if way else readers)}
    mistakes = {each: np.count_nonzero(positions == _WRONG) for each, positions in readings.items()}
    if way is None:
        if not any(mistakes.values()) and (readings["name"] != readings["position"]).any():
            problem = f"{columns[0].where} could give the name of a label, or its position among the shown columns."
            raise Question(problem, "Give --pick-by name or --pick-by position.", pick_by="name")
        way = min(mistakes, key=mistakes.__getitem__)
    for column, positions in zip(columns, readings[way], strict=True):
        if (positions == _WRONG).any():
            names_labels = (way == "name" or bool(layout.alternatives)) and bool((positions >= 0).any())
            raise _wrong_picks(column, np.flatnonzero(positions == _WRONG), listing, layout, names_labels)
    return readings[way], way == "name"


def _wrong_picks(column: Column, rows: np.ndarray, listing: Listing, layout: Layout, names_labels: bool) -> InputError:
    """`--no-answer` is advised only once the other cells are understood: dropping the 0 of 0/1 would invert all."""
    texts, pick = column.texts, column.row_texts[rows[0]]
    labels = listing.labels.reshape(len(listing.offer), -1)[rows[0]]
    offered = layout.alternatives or [listing.names[label] for label in labels if label >= 0]
    problem = f"{shown(pick)} picks none of the labels that the row was shown ({listed(offered)})."
    if set(texts) == {"0", "1"} and not layout.pick_codes:
        advice = (
            "If each alternative has such a column of 0s and 1s, give them as --scores. Otherwise list in --pick-codes "
            f"the cells that mean {listed(layout.slots)}, in that order."
        )
    elif names_labels and listing.known.numbers([pick])[0] >= 0:  # an option would hit its other rows too
        advice = f"Correct or empty the wrong picks: {listed([column.place(row) for row in rows])}."
    elif names_labels or layout.pick_codes:
        advice = (
            "Correct it, or name it in --tie if it means a draw, or in --no-answer if the row gave no answer. "
            "If it means none of these, name it in --none."
        )
    else:
        advice = (
            f"The column holds {listed(sorted(texts))}. In --pick-codes, list the cells that mean "
            f"{listed(layout.slots)}, in that order. Name a draw in --tie, and none of these in --none."
        )
    return column.row_error(rows[0], f"{problem} {advice}")
