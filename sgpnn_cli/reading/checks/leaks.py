"""Features that spell out the answer. One that fits nearly every row counts, since files have slips."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sgpnn_cli.errors import Question, listed
from sgpnn_cli.rankings.forms import canonical, has_preference, last_place
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.names import distinct_parts, named_after, words_of
from sgpnn_cli.tables.text import plain
from sgpnn_cli.tables.values import text_of

_SAMPLE_ROWS = 2000
_SPREAD_ROWS = 100_000  # taken evenly from a larger file, which show a share to a tenth of a percent
_ENOUGH_ROWS = 20  # below which a feature may fit the labels by chance
_SLIPS = 0.05  # the share of rows that may contradict a leak


def check_row_features(X: pd.DataFrame, labels: Labels) -> None:
    """No feature may repeat the answer: in the labels' names, in numbers about each, or as other levels."""
    if X.empty:
        return
    X, names = X[:_SAMPLE_ROWS], labels.names
    offer, ranks = labels.sample(labels.ranks, slice(_SAMPLE_ROWS))
    if labels.subgroup.levels:
        [target] = names
        leaking = [name for name in X if words_of(target) <= words_of(name) and _recodes(X[name], ranks)]
    else:
        known, is_decided = LabelNames(names, keep_case=False), _is_decided(offer, ranks)[offer.rows]
        ends = [offer.per_line(is_end, ranks) & is_decided for is_end in (_is_first, _is_last)]
        leaking = [name for name in X if _names_an_end(X[name], known, offer, ends)]
        numbers = X.select_dtypes("number")
        if len(names) <= X.shape[1] and not offer.why_no_table():
            leaking += _copies(numbers, names, offer.table(ranks))
        if offer.suits_table:
            leaking = leaking or _marks_of_best(numbers, offer.table(ends[0], False))
    if leaking:
        raise Question(
            f"{labels.file}: {listed(leaking)} would give the answer away in nearly every row.",
            "Name that in --ignore, or in --features if it is known before the answer is.",
            ignore=leaking,
        )


def check_line_features(labels: Labels, listing: Listing, layout: Layout) -> None:
    """A line feature may not be 1 for just the best labels of each row, or missing for just the last."""
    offer, ranks = labels.offer, labels.ranks.copy()
    if offer.values is None:
        return
    if listing.none_lines is not None:  # which have no features
        ranks[listing.none_lines] = np.nan
    is_decided = _is_decided(offer, ranks)
    is_first, is_last = offer.per_line(_is_first, ranks), offer.per_line(_is_last, ranks)
    if layout.top_k and not layout.available:  # a label without a line was left out too
        is_short = offer.counts[:, 0] < len(listing.names)
        is_last &= ~is_short[offer.rows]
    has_enough_rows, in_decided_row = is_decided.sum() >= _ENOUGH_ROWS, is_decided[offer.rows]
    for name, column in offer.values.items():
        # No option overrules this question, so no row may contradict it.
        if has_enough_rows and ((column == 1) == is_first)[in_decided_row].all():
            raise Question(
                f"{listing.column.file}: {name} is 1 for just the best of each row, which would give the answer away.",
                "Take it out of --line-features.",
            )
        contradicts = (column.isna().to_numpy() != is_last) & ~np.isnan(ranks)
        if _nearly_always(offer.count_in_rows(contradicts)[is_decided] == 0):
            raise Question(
                f"{listing.column.file}: {name} is missing for just those labels that come last, which "
                "would give the answer away.",
                "Give each label on offer a line with that feature, or take it out of --line-features.",
            )


def is_sorted_by_result(labels: Labels) -> bool:
    """Whether the first of a row's columns, or else the last, is the best in nearly every row that prefers one."""
    offer, ranks = labels.sample(labels.ranks, slice(None, None, len(labels.offer) // _SPREAD_ROWS + 1))
    if offer.places is None:
        return False
    ranks, places = np.where(offer.places >= 0, [ranks, offer.places], np.nan)
    is_best, is_decided = offer.per_line(_is_first, ranks), _is_decided(offer, ranks)
    wins = (offer.count_in_rows(is_best & offer.per_line(end, places))[is_decided] for end in (_is_first, _is_last))
    return any(len(won) and np.mean(won == 0) <= _SLIPS for won in wins)


def _is_first(table: np.ndarray) -> np.ndarray:
    return table == np.fmin.reduce(table, axis=1, keepdims=True)


def _is_last(table: np.ndarray) -> np.ndarray:
    return table == last_place(table)[:, None]


def _is_decided(offer: Offer, ranks: np.ndarray) -> np.ndarray:
    """Which rows prefer some label to another."""
    return offer.per_ranking(has_preference, ranks)[:, 0]


def _nearly_always(holds: np.ndarray) -> bool:
    return len(holds) >= _ENOUGH_ROWS and np.mean(~holds) <= _SLIPS


def _names_an_end(column: pd.Series, known: LabelNames, offer: Offer, ends: list[np.ndarray]) -> bool:
    """Whether the cells start with each row's best label, or with its worst, and so beat naming one label always.

    `ends` has a mask of the best lines and one of the worst, in the rows that prefer a label.
    """
    codes, cells = pd.factorize(column)
    if cells.dtype.kind == "f" and len(cells) > len(known):
        return False
    texts = list(map(text_of, cells))
    whole, start = known.numbers(texts), known.numbers(re.split("[>=;,]", plain(text))[0] for text in texts)
    named = np.append(np.where(whole >= 0, whole, start), -1)[codes]  # each row's label
    counts = (named >= 0) & (offer.count_in_rows(ends[0]) > 0)
    if counts.sum() <= column.count() / 2:
        return False
    for is_end in ends:
        hits = offer.count_in_rows(is_end & (offer.labels == named[offer.rows]))[counts] > 0
        hits_of_one_label = np.bincount(offer.labels[is_end & counts[offer.rows]]).max()
        if _nearly_always(hits) and np.sum(~hits) < (len(hits) - hits_of_one_label) / 2:
            return True
    return False


def _copies(X: pd.DataFrame, names: tuple[str, ...], ranks: np.ndarray) -> Iterator[str]:
    """The numbers that are named after the labels and order them as the rows do: `tea_score` beside `tea_rank`."""
    if all(map(str.isdecimal, distinct_parts(names))):  # x1 is not named after L1
        return
    for series in named_after(X.columns, names):
        absent = np.isnan(X[series].to_numpy() + ranks)
        truth = canonical(np.where(absent, np.nan, ranks))
        copies = (canonical(np.where(absent, np.nan, sign * X[series])) for sign in (1, -1))
        if any(_nearly_always(((copy == truth) | absent).all(axis=1)[has_preference(truth)]) for copy in copies):
            yield from series


def _marks_of_best(X: pd.DataFrame, is_best: np.ndarray) -> list[str]:
    """The columns that are 1 in just the rows in which some label is the best."""
    is_one, wins = (X == 1).to_numpy(float), is_best.sum(axis=0)
    contradictions = is_one.sum(axis=0)[:, None] + wins - 2 * is_one.T @ is_best  # columns × labels
    marks = (contradictions <= _SLIPS * wins) & (wins >= _ENOUGH_ROWS)
    return list(X.columns[marks.any(axis=1)])


def _recodes(column: pd.Series, levels: np.ndarray) -> bool:
    """Whether each value goes with one level, and each level with one value."""
    counts = pd.crosstab(column.array, levels).to_numpy()
    usual = min(counts.max(axis=axis, initial=0).sum() for axis in (0, 1))
    return counts.sum() >= _ENOUGH_ROWS and usual >= (1 - _SLIPS) * counts.sum()
