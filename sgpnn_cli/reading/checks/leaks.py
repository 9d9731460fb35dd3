"""Features that spell out the answer. One that fits nearly every row counts, since files have slips."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from sgpnn_cli.errors import Question, listed
from sgpnn_cli.rankings.forms import canonical, has_preference
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.names import distinct_parts, named_after, words_of
from sgpnn_cli.tables.features import Values
from sgpnn_cli.tables.text import fold_name
from sgpnn_cli.tables.values import text_of

_SAMPLE_ROWS = 2000
_ENOUGH_ROWS = 20  # below which a feature may fit the labels by chance
_SLIPS = 0.05  # the share of rows that may contradict a leak


def check_row_features(X: pd.DataFrame, labels: Labels) -> None:
    """No feature may repeat the answer: in the labels' names, in numbers named after them, or as other levels."""
    X, ranks, names = X[:_SAMPLE_ROWS], labels.ranks[:_SAMPLE_ROWS], labels.subgroup.labels
    if labels.subgroup.levels:
        leaking = [name for name in X if words_of(names[0]) <= words_of(name) and _recodes(X[name], ranks[:, 0])]
    else:
        leaking = [name for name, column in X.items() if _names_an_end(column, names, ranks)]
        leaking += _copies(X.select_dtypes("number"), names, ranks)
    if leaking:
        raise Question(
            f"{labels.columns[0].conventions.file}: {listed(leaking)} would give the answer away in nearly every row.",
            "Name that in --ignore, or in --features if it is known before the answer is.",
            ignore=leaking,
        )


def check_line_features(values: Mapping[str, Values], labels: Labels, listing: Listing, top_k: bool) -> None:
    """A line feature may not be missing for just those labels that come last in their row."""
    is_decided = has_preference(labels.ranks)
    for name, cells in values.items():
        lacks_value = listing.spread(pd.isna(cells).astype(float)) != 0
        ranks = np.where(top_k & ~listing.offered, np.inf, labels.ranks)  # a label without a line was left out too
        is_last = ranks == np.fmax.reduce(ranks, axis=1, keepdims=True)
        if _nearly_always(((lacks_value == is_last) | np.isnan(ranks)).all(axis=1)[is_decided]):
            raise Question(
                f"{listing.column.conventions.file}: {name} is missing for just those labels that come last, which "
                "would give the answer away.",
                "Give each label on offer a line with that feature, or take it out of --line-features.",
            )


def _nearly_always(holds: np.ndarray) -> bool:
    return len(holds) >= _ENOUGH_ROWS and np.mean(~holds) <= _SLIPS


def _names_an_end(column: pd.Series, names: tuple[str, ...], ranks: np.ndarray) -> bool:
    """Whether the cells start with each row's best label, or with its worst, and so beat naming one label always."""
    codes, cells = pd.factorize(column)
    if cells.dtype.kind == "f" and len(cells) > len(names):
        return False
    positions = {fold_name(name): position for position, name in enumerate(names)}
    texts = [fold_name(text_of(cell)) for cell in cells]
    named = np.array([*(positions.get(text, positions.get(re.split(" ?[>=;,]", text)[0], -1)) for text in texts), -1])
    rows = np.flatnonzero((named[codes] >= 0) & has_preference(ranks))
    if len(rows) <= np.count_nonzero(codes >= 0) / 2:
        return False
    for end in (np.fmin, np.fmax):
        is_end = ranks[rows] == end.reduce(ranks[rows], axis=1, keepdims=True)
        hits = is_end[np.arange(len(rows)), named[codes[rows]]]
        if _nearly_always(hits) and np.sum(~hits) < np.sum(~is_end, axis=0).min() / 2:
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


def _recodes(column: pd.Series, levels: np.ndarray) -> bool:
    """Whether each value goes with one level, and each level with one value."""
    counts = pd.crosstab(column.array, levels).to_numpy()
    usual = min(counts.max(axis=axis, initial=0).sum() for axis in (0, 1))
    return counts.sum() >= _ENOUGH_ROWS and usual >= (1 - _SLIPS) * counts.sum()
