"""Raw features to a numeric matrix, learnt from training rows alone."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from sgpnn_cli.errors import InputError

Features = Any  # a DataFrame, or anything that converts to a two-dimensional array

MAX_ENCODED_CELLS = 2_000_000_000
MAX_MAGNITUDE = 1e100  # so that sums of squares stay finite
_BLOCK_CELLS = 1 << 20  # numbers are converted in blocks, so that no full float64 copy is ever made


def as_table(X: Features) -> pd.DataFrame | np.ndarray:
    """`X` as a DataFrame or a numeric array, without a copy where it is one already."""
    if not isinstance(X, pd.DataFrame):
        if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind != "f":
            X = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        if X.dtype.kind not in "biuf":
            X = pd.DataFrame(X).infer_objects()
    if 0 in X.shape:
        raise InputError(f"X needs at least one row and one feature, but its shape is {X.shape}.")
    return X


def _categories(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the texts of the values that occur; -1 for an empty cell."""
    codes, values = pd.factorize(column)
    return codes, [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()]


class FeatureEncoder:
    """Numbers first, then a 0/1 column for each number that has gaps, then a 0/1 column for each category.

    Gaps are filled with the training mean. A category that training did not see, like an empty one, sets none of its
    feature's columns. With `standardise`, numbers get mean 0 and variance 1, and the matrix is float32; without, they
    stay as they are, in float64. After `fit`, the first `n_numbers_` of `width_` columns are the numbers.
    """

    def __init__(self, standardise: bool = True) -> None:
        self.standardise = standardise

    def fit(self, X: Features) -> Self:
        X = as_table(X)
        frame = X if isinstance(X, pd.DataFrame) else None
        self.n_features_ = X.shape[1]
        self.names_ = list(frame.columns) if frame is not None and frame.columns.inferred_type == "string" else None
        if self.names_ and len(set(self.names_)) < len(self.names_):
            raise InputError("X has two columns of the same name.")
        numeric = [True] * X.shape[1] if frame is None else [dtype.kind in "biufmM" for dtype in frame.dtypes]
        self.numbers_ = np.flatnonzero(numeric)
        self.categorical_ = [i for i, is_number in enumerate(numeric) if not is_number]
        self.categories_ = (
            [] if frame is None else [sorted(set(_categories(frame.iloc[:, i])[1])) for i in self.categorical_]
        )
        self.n_numbers_ = len(self.numbers_)

        count, mean, squares = np.zeros((3, self.n_numbers_))
        for _, block in self._blocks(X):  # the pairwise update of Chan, Golub and LeVeque
            known = ~np.isnan(block)
            added = known.sum(axis=0)
            block_mean = np.where(known, block, 0).sum(axis=0) / np.maximum(added, 1)
            share = added / np.maximum(count + added, 1)
            squares += (np.where(known, block - block_mean, 0) ** 2).sum(axis=0)
            squares += count * share * (block_mean - mean) ** 2
            mean += share * (block_mean - mean)
            count += added
        deviation = np.sqrt(squares / np.maximum(count, 1))
        self.mean_ = mean
        # A column without spread says nothing, so its later values must not move a prediction.
        self.factor_ = np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-13 * np.abs(mean))
        self.gaps_ = np.flatnonzero((count > 0) & (count < len(X)))
        self.width_ = self.n_numbers_ + len(self.gaps_) + sum(map(len, self.categories_))
        return self

    def transform(self, X: Features) -> np.ndarray:
        X = self._matched(as_table(X))
        if len(X) * self.width_ > MAX_ENCODED_CELLS:
            raise InputError(
                f"{len(X):,} rows of {self.width_:,} encoded features (one per category) pass the limit of "
                f"{MAX_ENCODED_CELLS:,} cells. Leave out the columns with the most categories."
            )
        encoded = np.zeros((len(X), max(self.width_, 1)), np.float32 if self.standardise else np.float64)
        start = self.n_numbers_ + len(self.gaps_)
        for rows, block in self._blocks(X):
            empty = np.isnan(block)
            block = np.where(empty, self.mean_, block)
            if self.standardise:
                block = ((block - self.mean_) * self.factor_).clip(-1e6, 1e6)
            encoded[rows, : self.n_numbers_] = block
            encoded[rows, self.n_numbers_ : start] = empty[:, self.gaps_]
        for known, places, _ in self._looked_up(X):
            seen = np.flatnonzero(places >= 0)
            encoded[seen, start + places[seen]] = 1
            start += len(known)
        return encoded

    def unseen(self, X: Features) -> dict[str, int]:
        """For each categorical feature, how many rows hold a category that training did not see."""
        looked_up = zip(self.categorical_, self._looked_up(self._matched(as_table(X))), strict=True)
        counts = {self._name(i): int((filled & (places < 0)).sum()) for i, (_, places, filled) in looked_up}
        return {name: count for name, count in counts.items() if count}

    def _name(self, feature: int) -> str:
        return self.names_[feature] if self.names_ else str(feature)

    def _matched(self, X: pd.DataFrame | np.ndarray) -> pd.DataFrame | np.ndarray:
        """`X` with the training columns in the training order: by name where both have names."""
        if self.names_ and isinstance(X, pd.DataFrame) and list(X.columns) != self.names_:
            absent = [name for name in self.names_ if name not in X.columns]
            if absent:
                raise InputError(f"X lacks the features {', '.join(absent)}.")
            X = X[self.names_]
        if X.shape[1] != self.n_features_:
            raise InputError(f"X has {X.shape[1]} features, but the model was fitted on {self.n_features_}.")
        return X

    def _looked_up(self, X: pd.DataFrame | np.ndarray) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
        """Per categorical feature: its known categories, each row's place among them or -1, and the filled rows."""
        for feature, known in zip(self.categorical_, self.categories_, strict=True):
            codes, values = _categories(pd.DataFrame(X).iloc[:, feature])
            place = {category: i for i, category in enumerate(known)}
            yield known, np.array([*(place.get(value, -1) for value in values), -1])[codes], codes >= 0

    def _blocks(self, X: pd.DataFrame | np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """The numeric features in blocks of rows, as float64. Dates count in days."""
        if self.categorical_:
            X = pd.DataFrame(X).iloc[:, self.numbers_]
        if isinstance(X, pd.DataFrame) and any(dtype.kind in "mM" for dtype in X.dtypes):
            X = X.apply(_in_days)
        step = max(1, _BLOCK_CELLS // max(self.n_numbers_, 1))
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            try:
                raw = X.iloc[rows].to_numpy(np.float64, na_value=np.nan) if isinstance(X, pd.DataFrame) else X[rows]
            except (TypeError, ValueError) as error:
                raise InputError(f"A feature that held numbers in training holds something else: {error}") from None
            block = np.ascontiguousarray(raw, np.float64)
            if (too_large := np.abs(block) > MAX_MAGNITUDE).any():
                row, column = np.argwhere(too_large)[0]
                raise InputError(
                    f"Feature {self._name(self.numbers_[column])} is {block[row, column]} in row {start + row}; "
                    f"the limit is ±{MAX_MAGNITUDE}. Leave a value that is not known empty."
                )
            yield rows, block


def _in_days(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    return column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column
