"""Copies of a row, which must stay on one side of a split although no id says so.

Equal rows need not be copies: in a survey with two categorical features they are different people, and a model may
rightly learn one from the other. So equal rows count as copies only where chance does not explain them.
"""

import numpy as np
import pandas as pd

_FEW_VALUES = 20  # a number with no more values than this is a code or a scale, and repeats like a category
_FEW_ROWS = 20  # the counts of fewer distinct rows can share a factor by chance
_MOST_SAVES = 10  # a larger common factor is the cell size of a balanced design
_BLOCK_CELLS = 1 << 20


def copy_groups(X: np.ndarray | pd.DataFrame, ranks: np.ndarray) -> np.ndarray:
    """For each row a group, numbered from 0 in the order of first appearance. Without copies, each row has its own.

    Rows with the same features and ranks are copies if less than one row with those features is to be expected. And
    where every row occurs a multiple of k times, the data was saved k times over, whatever its features.
    """
    values, is_category = _as_numbers(X)
    features = _hashed(values)
    row = pd.factorize(features * np.uint64(0x9E3779B97F4A7C15) + _hashed(ranks))[0]
    counts = np.bincount(row)
    if len(counts) == len(row):
        return np.arange(len(row))
    order = np.argsort(row, kind="stable")
    starts = np.cumsum(counts) - counts
    first = order[starts]
    saves = int(np.gcd.reduce(counts))
    if len(counts) < _FEW_ROWS or saves > _MOST_SAVES:
        saves = 1
    expected = len(row) / saves * _chance(values[first], is_category, features[first])
    turn = np.empty_like(row)  # how many equal rows come before each
    turn[order] = np.arange(len(row)) - starts[row[order]]
    person = np.where(expected[row] < 1, 0, turn % (counts[row] // saves))
    return pd.factorize(starts[row] + person)[0]


def _chance(values: np.ndarray, is_category: list[bool], features: np.ndarray) -> np.ndarray:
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
    cell = pd.factorize(features)[0]
    return np.maximum(chance, (np.bincount(cell)[cell] - 2) / len(values))


def _as_numbers(X: np.ndarray | pd.DataFrame) -> tuple[np.ndarray, list[bool]]:
    """The features as numbers, and which of them are the codes of categories."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return X, [False] * X.shape[1]
    frame = pd.DataFrame(X)
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.to_numpy(np.float64, na_value=np.nan), [False] * frame.shape[1]
    codes = np.column_stack([pd.factorize(column)[0] for _, column in frame.items()])
    return codes, [dtype.kind not in "iufmM" for dtype in frame.dtypes]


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
