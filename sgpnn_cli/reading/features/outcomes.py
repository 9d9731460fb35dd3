"""The columns beside `--shown` or choice columns that may be outcomes, and so are no features."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.picks import Picker
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.names import distinct_parts, named_after, named_by_initials, words_of
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.features import is_yes_no

_BEST_WORDS = {"best", "pos", "most", "winner", "chosen", "choice", "pick", "preferred"}
_PICK_WORDS = _BEST_WORDS | {"worst", "neg", "least", "loser"}
_REASON_WORDS = {"reason", "reasons", "why", "comment", "comments"}
_MOSTLY_PICKS = 0.8  # the share of cells that must be picks
_PARTLY_PICKS = 0.3  # the same under a name like a pick's, where `not observed` may be common
_ENOUGH_ROWS = 10  # to show that two columns never agree
_SAMPLE_ROWS = 5000
_OTHER_PICKS = "left out, since they hold other picks or the reasons for them, which are outcomes (see --categorical)"
_PER_SHOWN = "left out, since they describe a shown label and could be outcomes (see --line-features)"
_PER_CHOICE = "left out, since they describe the label in one place, and so could give it away (see --categorical)"


def find_outcomes(candidates: Mapping[str, Column], listing: Listing, layout: Layout, notes: Notes) -> set[str]:
    """The picks for other traits, the reasons given, and the series that have a column for each shown column."""
    reasons = [name for name in candidates if _REASON_WORDS & words_of(name)]
    picks = _other_picks([column for name, column in candidates.items() if name not in reasons], listing, layout)
    rest = {name: column for name, column in candidates.items() if name not in reasons and name not in picks}
    series = named_after(rest, layout.shown)
    initials = [part[:1].upper() for part in distinct_parts(layout.shown)]
    if len(set(initials)) == len(initials) and all(map(str.isalpha, initials)):  # as results files write home and away
        series += named_by_initials(rest, initials)
        picks += [name for name, column in rest.items() if _holds_initials(column, initials)]
    per_shown = list(dict.fromkeys(name for names in series for name in names))
    for name in (*picks, *reasons):
        notes.about(name, _OTHER_PICKS)
    for name in per_shown:
        notes.about(name, _PER_SHOWN)
    return {*reasons, *picks, *per_shown}


def find_columns_per_choice(candidates: Collection[str], layout: Layout, notes: Notes) -> set[str]:
    """The series named after the columns of an ordering: `winner_age` and `loser_age` beside `winner` and `loser`.

    A mere number does not count, since `x1` and `x2` need have nothing to do with `choice1` and `choice2`.
    """
    found = []
    for group in layout.groups:
        if group.form == "ordering" and not any(map(str.isdigit, distinct_parts(group.columns))):
            found += [name for series in named_after(candidates, group.columns) for name in series]
    for name in found:
        notes.about(name, _PER_CHOICE)
    return set(found)


def _holds_initials(column: Column, initials: Sequence[str]) -> bool:
    """Whether a column's cells are the initials of the shown columns, and perhaps one more for a draw: H, A and D."""
    cells = set() if column.is_numeric else set(column.distinct[1])
    return cells.issuperset(initials) and len(cells) <= len(initials) + 1


def _other_picks(candidates: Sequence[Column], listing: Listing, layout: Layout) -> list[str]:
    """The columns whose cells pick one of the shown labels.

    Small numbers and yes/no may be anything, so those count only under a name like a pick's, or as a best and a
    worst: two columns that never agree.
    """
    picker = Picker(listing, layout)
    used = [column for group in layout.groups if group.form == "best" for column in group.columns]
    pick_words = {word for word in _PICK_WORDS.union(*map(words_of, used)) if not word.isdigit()}
    most_spellings = 2 * (len(listing.names) + len(layout.shown))
    found, numbered = [], {}
    for column in candidates:
        if len(pd.unique(column.cells[:_SAMPLE_ROWS])) > most_spellings + 1:  # spares spelling out all numbers
            continue
        codes, texts = column.distinct
        if not 1 < len(texts) <= most_spellings:
            continue
        is_called_so = bool(words_of(column.name) & pick_words)
        share = picker.count_picks(column) / np.count_nonzero(codes >= 0)
        if share < (_PARTLY_PICKS if is_called_so else _MOSTLY_PICKS):
            continue
        if is_called_so or not (is_yes_no(column) or all(text[0].isdigit() for text in texts)):
            found.append(column.name)
        elif len(layout.shown) > 2:  # among two, any yes/no column and its opposite would never agree
            numbered[column.name] = picker.by_position(column)
    for (name, one), (other_name, other) in combinations(numbered.items(), 2):
        both = (one >= 0) & (other >= 0)
        if both.sum() >= _ENOUGH_ROWS and (one != other)[both].all():
            found += [name, other_name]
    return list(dict.fromkeys(found))
