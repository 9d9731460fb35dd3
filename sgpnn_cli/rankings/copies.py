"""Copies of a row, which must stay on one side of a split although no id says so.

Equal rows need not be copies: in a survey with two categorical features they are different people, and a model may
rightly learn one from the other. So equal rows count as copies only where chance does not explain them.
"""

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.metrics import row_metrics

_FEW_VALUES = 20  # a number with no more values than this is a code or a scale, and repeats like a category
_FEW_ROWS = 20  # the counts of fewer distinct rows can share a factor by chance
_MOST_SAVES = 10  # a larger common factor is the cell size of a balanced design
_FEW_REPEATS = 5  # fewer repeated outliers prove nothing
_UNIQUE = 0.01  # features that fewer other rows than this are expected to share belong to one person
_MOST_DISTINCT = 0.95  # of rows: a feature with more values is a stamp, and more groups show no stamped copies
_BLOCK_CELLS = 1 << 20


def copy_groups(X: np.ndarray | pd.DataFrame, ranks: np.ndarray) -> np.ndarray:
    """For each row a group, numbered from 0 in the order of first appearance. Without copies, each row has its own.

    Rows with the same features and ranks are copies in three cases. Every row occurs a multiple of k times, so the data
    was saved k times over. Or their features are too rare to meet that often. Or they repeat too often, given how
    little the other rows with their features agree with them.

    Copies may differ in a serial number or a time stamp. The first two cases are then tried on the other features.
    """
    values, is_category = _as_numbers(X)
    groups = _groups(values, is_category, ranks, whole=True)
    if groups.max() + 1 == len(groups):
        repeating = _repeating(values)
        if repeating.any() and not repeating.all():
            others = _groups(values[:, repeating], is_category[repeating], ranks, whole=False)
            if others.max() < _MOST_DISTINCT * len(others):
                return others
    return groups


def _groups(values: np.ndarray, is_category: np.ndarray, ranks: np.ndarray, whole: bool) -> np.ndarray:
    """Unless `values` are the `whole` features, the others may explain repeats, so only the plainest copies count."""
    features, rankings = _hashed(values), _hashed(ranks)
    row = pd.factorize(features * np.uint64(0x9E3779B97F4A7C15) + rankings)[0]
    counts = np.bincount(row)
    if len(counts) == len(row):
        return np.arange(len(row))
    order = np.argsort(row, kind="stable")
    starts = np.cumsum(counts) - counts
    first = order[starts]
    saves = int(np.gcd.reduce(counts))
    if len(counts) < _FEW_ROWS or saves > _MOST_SAVES:
        saves = 1
    people, cell = counts // saves, pd.factorize(features[first])[0]
    expected = people.sum() * _chance(values[first], is_category, cell)
    copied = _too_rare(people, expected) if whole else expected < _UNIQUE
    if whole and not copied[people > 1].all():
        ranking = pd.factorize(rankings[first])[0]
        share = np.bincount(ranking, people)[ranking] / people.sum()
        outliers = _outliers(people, cell, ranks[first])
        # People with one taste differ by small slips. Where many of the others are outliers, there is no such taste.
        tasteless = ranking.max() > 1 and len(outliers) >= max(_FEW_REPEATS, (len(cell) - cell.max() - 1) / 3)
        copied |= _repeats_outliers(people, cell, share, outliers) or (
            tasteless and _crowds_cells(people, cell, share, values[first])
        )
    turn = np.empty_like(row)  # how many equal rows come before each
    turn[order] = np.arange(len(row)) - starts[row[order]]
    person = np.where(copied[row], 0, turn % people[row])
    return pd.factorize(starts[row] + person)[0]


def _too_rare(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Which distinct rows are copies, given how many other rows are `expected` to have their features."""
    rare = expected < 1
    if counts[rare] @ (counts[rare] - 1) > 2 * counts[rare] @ expected[rare]:
        return rare
    return expected < _UNIQUE  # rare rows meet about as often as they should


def _outliers(counts: np.ndarray, cell: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The distinct rows that disagree with the most frequent ranking of their `cell`: the rows with their features."""
    order = np.argsort(counts, kind="stable")
    usual = pd.Series(order).groupby(cell[order]).last().to_numpy()[cell]
    others = np.flatnonzero(usual != np.arange(len(cell)))
    usual = ranks[usual[others]]
    return others[row_metrics(np.where(np.isnan(usual), np.nan, ranks[others]), usual, names=["tau"])[:, 0] <= 0]


def _repeats_outliers(counts: np.ndarray, cell: np.ndarray, share: np.ndarray, outliers: np.ndarray) -> bool:
    """People with the same features may well share the usual ranking. Only copying repeats the unusual ones too.

    `share` is that of all rows with each one's ranking.
    """
    repeated = counts[outliers][counts[outliers] > 1]
    if len(repeated) < _FEW_REPEATS or repeated.mean() > _MOST_SAVES:
        return False
    strangers = np.bincount(cell, counts)[cell[outliers]] - counts[outliers]
    by_chance = (1 - np.exp(-strangers * share[outliers])).sum()
    return len(repeated) > 1.5 * by_chance + 3 * by_chance**0.5


def _crowds_cells(counts: np.ndarray, cell: np.ndarray, share: np.ndarray, values: np.ndarray) -> bool:
    """Whether more pairs of rows have equal features than independent features allow, because of the equal rows."""
    rows, in_cell, meet = counts.sum(), np.bincount(cell, counts), 1.0
    for column in values.T:
        meet *= np.square(np.bincount(pd.factorize(column, use_na_sentinel=False)[0], counts) / rows).sum()
    pairs, expected = in_cell @ (in_cell - 1), rows * (rows - 1) * meet
    repeats = counts @ (counts - 1 - (in_cell[cell] - 1) * share)  # pairs of equal rows, beyond chance
    noise = max(3 * (2 * expected) ** 0.5, 0.15 * expected)
    return bool(noise < pairs - expected < 1.5 * repeats and repeats < _MOST_SAVES * rows)


def _chance(values: np.ndarray, is_category: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """For each distinct row, the probability that another person has its features."""
    chance = np.ones(len(values))
    for column, category in zip(values.T, is_category, strict=True):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        measured = not category and len(counts) > _FEW_VALUES  # then only the other rows show that a value repeats
        chance *= (counts[codes] - measured) / len(values)
        if chance.max() < 1e-12:
            break
    # Features that depend on each other meet more often than that. Several rankings beside the same features show it.
    rankings = np.bincount(cell)
    return np.maximum(chance, np.maximum(rankings[cell] - 2, np.mean(rankings > 1)) / len(values))


def _as_numbers(X: np.ndarray | pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The features as numbers, and which of them are the codes of categories."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return X, np.zeros(X.shape[1], bool)
    frame = pd.DataFrame(X)
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.to_numpy(np.float64, na_value=np.nan), np.zeros(frame.shape[1], bool)
    codes = np.column_stack([pd.factorize(column)[0] for _, column in frame.items()])
    return codes, np.array([dtype.kind not in "iufmM" for dtype in frame.dtypes])


def _repeating(values: np.ndarray) -> np.ndarray:
    """Which columns have clearly fewer distinct values than rows."""
    step = max(1, _BLOCK_CELLS // len(values))
    blocks = (np.sort(values.T[start : start + step]) for start in range(0, values.shape[1], step))
    steps = [np.count_nonzero(block[:, 1:] > block[:, :-1], axis=1) for block in blocks]
    return np.concatenate([[], *steps]) + 1 < _MOST_DISTINCT * len(values)


def _hashed(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row."""
    factors = np.random.PCG64(0).random_raw(values.shape[1]) | np.uint64(1)
    hashes = np.empty(len(values), np.uint64)
    step = max(1, _BLOCK_CELLS // max(1, values.shape[1]))
    for start in range(0, len(values), step):
        block = np.add(values[start : start + step], 0.0, dtype=np.float64)  # −0 becomes 0
        block[np.isnan(block)] = np.nan  # NaNs differ in their bits
        bits = block.view(np.uint64)
        hashes[start : start + step] = (bits ^ (bits >> np.uint64(32)) ^ (bits >> np.uint64(52))) @ factors
    return hashes
