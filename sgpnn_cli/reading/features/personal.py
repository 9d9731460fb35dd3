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
    if owners < 2 * len(names):
        return True
    sample = np.argsort(codes, kind="stable")[:_SAMPLE_ROWS]  # all rows of the first values
    return _fixes_others(
        Grouping(codes[sample]), [other._replace(values=other.values[rows[sample]]) for other in others]
    )


def _fixes_others(same_text: Grouping, others: Sequence[Feature]) -> bool:
    are_fixed = []
    for other in others:
        values = other.comparable
        value_count, is_fixed = len(pd.unique(values)), not same_text.varies(values).any()
        if is_fixed and value_count > _FEW_VALUES:
            return True
        if value_count > 1:
            are_fixed.append(is_fixed)
    return sum(are_fixed) >= len(are_fixed) / 2
