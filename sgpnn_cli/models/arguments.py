"""The arguments of `fit` beside `X`, checked and brought into the form of `Training`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.models.encoding import FeatureEncoder
from sgpnn_cli.models.features import Features, as_table, column_names, take
from sgpnn_cli.models.schema import Schema, positions_of
from sgpnn_cli.rankings.forms import canonical, check_rankings, ranked_count
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.tables.dates import days_of
from sgpnn_cli.tables.frames import as_frame
from sgpnn_cli.tables.limits import MAX_LEVELS
from sgpnn_cli.tables.text import fold_name

LineFeatures = Mapping[str, Sequence[str] | Sequence[int]]


def telling_rows(
    offer: Offer, ranks: np.ndarray, are_scores: bool, weights: np.ndarray | None, every_row: bool
) -> np.ndarray:
    """The rows with a weight that rank two labels of some subgroup, or have a level or a score, if any do.

    With `every_row`, all that have a weight.
    """
    weighted = np.ones(len(offer), bool) if weights is None else weights > 0
    ranked = offer.per_ranking(ranked_count, ranks) if np.isnan(ranks).any() else offer.counts
    needed = 1 if are_scores else np.minimum(offer.sizes, 2)
    tells = weighted & ((ranked >= needed).any(axis=1) | every_row)
    return np.flatnonzero(tells if tells.any() else weighted)


def read_answers(
    y: Any, subgroups: Sequence[int] | None, are_scores: bool, offer: Offer | None, names: list[str] | None = None
) -> tuple[np.ndarray, np.ndarray | None, Offer]:
    """Each line's canonical rank and score, and the offer. `y` is rows × labels, or has a value for each line."""
    if offer is not None and isinstance(y, np.ndarray) and y.shape == (offer.line_count,):
        offer = replace(offer, sizes=check_rankings(np.ones((1, sum(offer.sizes))), subgroups)[1])
        return *_line_answers(y.astype(np.float64, copy=False), offer, are_scores), offer
    ranks, scores, sizes = read_targets(y, subgroups, are_scores, names)
    if offer is not None and (len(offer), sum(offer.sizes)) != ranks.shape:
        raise InputError(f"The offer is not that of these {len(ranks):,} rows. Take both from one dataset.")
    offer = Offer(sizes, len(ranks)) if offer is None else replace(offer, sizes=sizes)
    line_ranks = offer.from_table(ranks)
    if offer.listed is not None and np.isfinite(line_ranks).sum() != np.isfinite(ranks).sum():
        raise InputError(
            "y ranks labels that its rows do not have on offer. Take both from the same rows of a dataset."
        )
    return line_ranks, None if scores is None else offer.from_table(scores), offer


def _line_answers(values: np.ndarray, offer: Offer, are_scores: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """As `read_targets` does for a table."""
    is_ranked = ~offer.is_level
    if np.isinf(values).any() or (not are_scores and (is_ranked & (values < 0)).any()):
        raise InputError("y holds an infinite value, or a negative rank.")
    if are_scores:
        return _ranks_and_scores(values, offer)
    return np.where(is_ranked, offer.per_line(canonical, np.where(values == 0, np.nan, values)), values), None


def _ranks_and_scores(values: np.ndarray, offer: Offer) -> tuple[np.ndarray, np.ndarray]:
    """Each line's rank and score. An ordinal target keeps its values as its ranks, and its scores are NaN."""
    is_level = offer.is_level
    return np.where(is_level, values, offer.per_line(canonical, -values)), np.where(is_level, np.nan, values)


def read_targets(
    y: Any, subgroups: Sequence[int] | None, are_scores: bool, names: list[str] | None = None
) -> tuple[np.ndarray, np.ndarray | None, tuple[int, ...]]:
    """Canonical ranks, scores and the subgroups' sizes. Columns that have `names` are put in their order."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if (frame := as_frame(y)) is not None:
        y = frame
    given = column_names(y)
    if names and given and given != names and set(map(fold_name, given)) & set(map(fold_name, names)):
        y = y.take(positions_of(names, given, "y", "labels"), axis=1)
    try:
        if isinstance(y, pd.DataFrame | pd.Series):
            y = y.to_numpy(np.float64, na_value=np.nan)
        y = np.asarray(y)
        if y.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        y = y.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers, with NaN for unranked labels: {error}") from None
    ranks, sizes = check_rankings(np.ones(y.shape) if are_scores else y, subgroups)
    if not are_scores:
        return ranks, None, sizes
    if np.isinf(y).any():
        raise InputError(f"Row {np.argwhere(np.isinf(y))[0, 0]} of y holds an infinite score.")
    ranks, scores = _ranks_and_scores(y.ravel(), Offer(sizes, len(y)))
    return ranks.reshape(len(y), -1), scores.reshape(len(y), -1), sizes


def marks_of(offer: Offer, scores: np.ndarray) -> np.ndarray | None:
    """The scores of the worst, the others and the best, if they only mark each row's one best, or also its worst."""
    values = np.unique(scores[~np.isnan(scores)])
    if len(values) not in (2, 3):
        return None
    has_scores = offer.per_ranking(ranked_count, scores) > 0
    for mark in values[[0, 2]] if len(values) == 3 else values[1:]:
        if (offer.per_ranking(partial(np.sum, axis=1), scores == mark) != has_scores).any():
            return None
    return values[[0, -2, -1]]


def ordinal_levels(column: np.ndarray) -> np.ndarray:
    """The values of an ordinal target, lowest first."""
    levels = np.unique(column[~np.isnan(column)])
    if len(levels) > MAX_LEVELS:
        raise InputError(f"An ordinal target has {len(levels):,} levels; the limit is {MAX_LEVELS}.")
    if not len(levels):
        return np.ones(1, dtype=int)
    return levels.astype(int) if (levels == np.rint(levels)).all() else levels


def among_thresholds(places: np.ndarray, levels: int) -> np.ndarray:
    """Rankings of the row itself (column 0) and the thresholds between levels: at level k, it comes k-th."""
    thresholds = np.where(np.isnan(places), np.nan, np.arange(1.5, levels))
    return canonical(np.hstack([places, thresholds]))


def read_sample_weights(sample_weight: ArrayLike | None, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from None
    if not weights.ndim:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs one number for each of the {rows} rows, not the shape {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight holds a weight that is negative, infinite or empty.")
    if not weights.any():
        raise InputError("Every weight in sample_weight is zero.")
    return weights


def read_groups(groups: ArrayLike, rows: int) -> np.ndarray:
    """Each row's group as a number. A row without one is a group of its own."""
    values = np.asarray(groups)
    if values.shape != (rows,):
        raise InputError(f"groups needs one value for each of the {rows} rows, not the shape {values.shape}.")
    codes = pd.factorize(values)[0]
    return np.where(codes < 0, rows + np.arange(rows), codes)


def read_times(times: ArrayLike, rows: int) -> np.ndarray:
    """Numbers as they are, and dates as days."""
    values = pd.Index(times).infer_objects() if np.shape(times) == (rows,) else pd.Index([None])
    if values.dtype.kind not in "iufM" or values.hasnans:
        raise InputError(f"times needs a number or a datetime for each of the {rows} rows.")
    return days_of(pd.DatetimeIndex(values)) if values.dtype.kind == "M" else values.to_numpy(np.float64)


def read_label_features(label_features: Features, names: list[Any] | None, labels: int) -> np.ndarray:
    """An encoded row for each label. A table names them in its index or in a column, or lists them in turn."""
    table = as_table(label_features, "label_features")
    if isinstance(table, pd.DataFrame) and names:
        if table.index.inferred_type != "string":
            naming = (name for name, column in table.items() if column.dtype.kind == "O" and set(names) <= set(column))
            if (key := next(naming, None)) is not None:
                table = table.set_index(key)
        if isinstance(names[0], str):
            named = table.index.inferred_type == "string"
        else:  # pandas' own row numbers name nothing
            named = not table.index.equals(pd.RangeIndex(len(table))) and set(names) <= set(table.index)
        if named and list(table.index) != names:
            if table.index.has_duplicates:
                raise InputError(f"label_features has two rows for '{table.index[table.index.duplicated()][0]}'.")
            if absent := [name for name in names if name not in table.index]:
                raise InputError(f"label_features has no row for {listed(absent)}.")
            table = take(table, table.index.get_indexer(names))
    if len(table) != labels:
        raise InputError(f"label_features needs a row for each of the {labels} labels, but it has {len(table)}.")
    return FeatureEncoder().fit(table).transform(table)


def read_line_features(line_features: LineFeatures, schema: Schema, labels: int) -> np.ndarray:
    """Line features × labels: the places among the numeric features."""
    places: dict[str | int, int] = {feature: place for place, feature in enumerate(schema.positions[0].tolist())}
    if schema.named:
        places |= {field.name: place for place, field in enumerate(schema.numeric)}
    for name, columns in line_features.items():
        if len(columns) != labels:
            raise InputError(f"The line feature '{name}' needs a column of X for each of the {labels} labels.")
        if absent := [str(column) for column in columns if column not in places]:
            raise InputError(f"The line feature '{name}' names {listed(absent)}, but X has no such numeric column.")
    return np.array([[places[column] for column in columns] for columns in line_features.values()])
