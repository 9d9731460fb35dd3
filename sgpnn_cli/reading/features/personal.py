"""Text that may identify people. It says nothing about new rows, and a model or a page would give it away."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.tables.column import combined
from sgpnn_cli.tables.features import Feature

_FEW_VALUES = 10  # up to which text is a category
_SAMPLE_ROWS = 20_000
_EMAIL = re.compile(r"\w@\w[\w-]*\.\w")


def identifies_people(text: Feature, others: Sequence[Feature], ids: np.ndarray | None) -> bool:
    """Whether a text column holds e-mail addresses, or has more than ten values and behaves like an id.

    It does so if its values have fewer than two rows or ids each, or if they fix the `others` as a person's name does:
    one with many values, such as the age, or half of them.
    """
    assert isinstance(text.values, pd.Categorical)
    names = text.values.categories.tolist()
    if _EMAIL.search("\n".join(names)):
        return True
    if len(names) <= _FEW_VALUES:
        return False
    rows = np.flatnonzero(text.values.codes >= 0)
    codes = pd.factorize(text.values.codes[rows])[0]
    owners = len(rows) if ids is None else combined([codes, pd.factorize(ids[rows])[0]]).max() + 1
    return bool(owners < 2 * len(names)) or _fixes_others(text.values.codes, others)


def number_people(text: Feature, others: Sequence[Feature]) -> np.ndarray | None:
    """Each row's person, from 1, if some of many names repeat with the same `others`. A nameless row is on its own."""
    assert isinstance(text.values, pd.Categorical)
    codes, count = text.values.codes.astype(np.int64), len(text.values.categories)
    is_named = codes >= 0
    if count <= _FEW_VALUES or is_named.sum() == count or not others or not _fixes_others(codes, others):
        return None
    return np.where(is_named, codes + 1, count + np.cumsum(~is_named))


def _fixes_others(codes: np.ndarray, others: Sequence[Feature]) -> bool:
    """Whether rows with the same code agree in a feature with many values, or in half of those that vary at all."""
    rows = np.flatnonzero(codes >= 0)
    rows = rows[np.argsort(codes[rows], kind="stable")[:_SAMPLE_ROWS]]  # all rows of the first values
    same_text = Grouping(pd.factorize(codes[rows])[0])
    are_fixed = []
    for other in others:
        values = other._replace(values=other.values[rows]).comparable
        value_count, is_fixed = len(pd.unique(values)), not same_text.varies(values).any()
        if is_fixed and value_count > _FEW_VALUES:
            return True
        if value_count > 1:
            are_fixed.append(is_fixed)
    return sum(are_fixed) >= len(are_fixed) / 2
