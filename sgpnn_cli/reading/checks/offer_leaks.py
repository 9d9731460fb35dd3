"""Leaks that only rows with an offer can have: through their lines, or beside their shown columns."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.reading.checks.leaks import ENOUGH_ROWS, SAMPLE_ROWS, nearly_always
from sgpnn_cli.reading.features.typed import Typed, Values
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.text import shown

_NEARBY_COLUMNS = 20  # within which the two columns of one outcome are looked for


def check_top_k_has_lines(labels: Labels, listing: Listing, layout: Layout) -> None:
    """With `--top-k` and line features, the labels that come last need lines too, or lacking one would tell them."""
    ranked_rows = ~np.isnan(labels.written).all(axis=1)
    on_offer = listing.offered[ranked_rows]
    if layout.top_k and not on_offer.all() and not (on_offer & np.isnan(labels.written[ranked_rows])).any():
        raise InputError(
            f"{listing.column.conventions.file}: --top-k puts the labels without a line last, but their missing "
            "--line-features would give that away. Add a line with an empty rank for each label that was on offer, "
            "or leave out one of the two options."
        )


def check_line_is_filled(name: str, values: Values, labels: Labels, listing: Listing) -> None:
    """A line feature may not be empty for just those labels that come last in their row."""
    is_empty = pd.isna(values)
    if not is_empty.any():
        return
    is_decided = has_preference(labels.ranks)
    ranks = labels.ranks[is_decided]
    is_last = ranks == np.fmax.reduce(ranks, axis=1, keepdims=True)
    lacks_value = listing.spread(is_empty.astype(float))[is_decided] == 1
    if nearly_always(((lacks_value == is_last) | np.isnan(ranks)).all(axis=1)):
        raise InputError(
            f"{listing.column.conventions.file}: the line feature {shown(name)} is empty for just those labels that "
            "come last, which would give the answer away. Fill it in for all labels, or leave it out."
        )


def check_result_columns(features: Mapping[str, Typed], labels: Labels, listing: Listing, layout: Layout) -> None:
    """No feature, and no two nearby numbers such as goals, may tell which of the first two shown labels won.

    `features` come in the order of the file.
    """
    pairs = listing.labels.reshape(listing.row_count, -1)[:SAMPLE_ROWS, :2]
    ranks = np.where(pairs >= 0, np.take_along_axis(labels.ranks[:SAMPLE_ROWS], pairs, axis=1), np.nan)
    rows = np.flatnonzero(has_preference(ranks))
    first_won = ranks[rows, 0] < ranks[rows, 1]
    if len(rows) < ENOUGH_ROWS or nearly_always(first_won) or nearly_always(~first_won):
        return
    if len(np.unique(pairs[rows], axis=0)) == 1:  # every row has the same two labels, so a feature may well decide
        return
    values = {name: typed.feature.values[rows] for name, typed in features.items()}
    numbers = {name: column for name, column in values.items() if isinstance(column, np.ndarray)}
    leaking = [[name] for name, column in values.items() if _codes_result(column, first_won)]
    leaking += [[name] for name, column in numbers.items() if _has_sign_of_result(column, first_won)]
    names = list(numbers)
    for position, name in enumerate(names):
        for other in names[position + 1 : position + _NEARBY_COLUMNS]:
            if _has_sign_of_result(numbers[name] - numbers[other], first_won):
                leaking.append([name, other])
    if leaking:
        raise InputError(
            f"{listing.column.conventions.file}: {' and '.join(map(shown, leaking[0]))} would give away which of "
            f"{listed(layout.shown[:2])} won in nearly every row. Name outcomes in --ignore or --scores, and what is "
            "known beforehand in --line-features or --categorical."
        )


def _codes_result(values: Values, first_won: np.ndarray) -> bool:
    """Whether a column's values recur, and each goes with one result, as `H` or the score `2-1` does."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if len(distinct) > len(codes) / 2:
        return False
    usually_won = np.bincount(codes, first_won) > np.bincount(codes) / 2
    hits = usually_won[codes] == first_won
    _, free_hits = np.unique(codes[hits], return_index=True)  # any value is right in one of its rows
    return nearly_always(np.delete(hits, np.flatnonzero(hits)[free_hits]))


def _has_sign_of_result(margins: np.ndarray, first_won: np.ndarray) -> bool:
    """Whether a number is positive where one side won, and negative where the other did. A margin of 0 says nothing."""
    known = np.abs(margins) > 0
    agrees = (margins[known] > 0) == first_won[known]
    return bool(known.mean() > 0.5) and (nearly_always(agrees) or nearly_always(~agrees))
