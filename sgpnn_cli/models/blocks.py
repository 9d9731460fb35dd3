"""Predicting for many rows in blocks, so that what each row needs on the way stays small."""

from collections.abc import Callable, Set

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Output
from sgpnn_cli.rankings.blocks import row_blocks


def by_blocks(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, cells_per_row: int) -> np.ndarray:
    """`function(X)`, for a function that treats each row alone."""
    return np.concatenate([function(X[rows]) for rows in row_blocks(len(X), cells_per_row)])


def forecast_by_blocks(
    forecast: Callable[[Inputs, Set[Output]], Forecast], inputs: Inputs, wanted: Set[Output], cells_per_row: int
) -> Forecast:
    """The `wanted` outputs, as far as `forecast` gives them."""
    all_rows = np.arange(len(inputs))
    blocks = [forecast(inputs.take(all_rows[rows]), wanted) for rows in row_blocks(len(inputs), cells_per_row)]
    result = Forecast()
    for name in wanted:
        pieces = [getattr(block, name) for block in blocks]
        if pieces[0] is None:
            continue
        if name == "pairwise":
            result.pairwise = [np.concatenate(tables) for tables in zip(*pieces, strict=True)]
        else:
            setattr(result, name, np.concatenate(pieces))
    return result
