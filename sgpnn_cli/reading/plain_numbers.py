"""The features of new rows that are plain numbers already, taken as one block.

Reading hundreds of columns one by one would take far longer than predicting for a row.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.tables.frames import as_frame


def split_off_numbers(source: Any, expected: Expected) -> tuple[pd.DataFrame | None, Any]:
    """The block of a data frame, a dict or a list of dicts, and the rest of the source. None if there is no block."""
    if expected.recipe.layout.long_key:
        return None, source
    dicts = [source] if isinstance(source, Mapping) else source
    if isinstance(dicts, list) and dicts and all(isinstance(row, Mapping) for row in dicts):
        names, values, rest = _split_dicts(dicts, expected)
    elif (frame := as_frame(source)) is not None and frame.columns.is_unique and not frame.empty:
        names, values, rest = _split_frame(frame, expected)
    else:
        return None, source
    if not len(names) or np.isinf(values).any():  # reading by column names an infinite cell
        return None, source
    return pd.DataFrame(values, columns=names, copy=False), rest


def _split_frame(frame: pd.DataFrame, expected: Expected) -> tuple[pd.Index, np.ndarray, Any]:
    by_name = {name: position for position, name in enumerate(frame.columns.tolist())}
    positions = np.array([by_name.get(name, -1) for name in expected.feature_names.tolist()], np.intp)
    is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes.tolist()])
    is_taken = expected.is_plain_number & (positions >= 0) & is_number[positions]
    values = frame.take(positions[is_taken], axis=1).to_numpy(np.float64, na_value=np.nan)
    others = np.delete(np.arange(len(by_name)), positions[is_taken])
    return expected.feature_names[is_taken], values, frame.take(others, axis=1)


def _split_dicts(dicts: Sequence[Mapping[Any, Any]], expected: Expected) -> tuple[pd.Index, np.ndarray, Any]:
    names = expected.feature_names[expected.is_plain_number].tolist()
    for row in dicts:
        names = [name for name in names if type(row.get(name)) in (float, int, np.float64)]
    values = np.array([[row[name] for name in names] for row in dicts], np.float64)
    taken = set(names)
    others = [{key: value for key, value in row.items() if key not in taken} for row in dicts]
    return pd.Index(names, object), values, others
