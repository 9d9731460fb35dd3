"""A method fitted on some rows, and its predictions for the others."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import Learner


def held_out_predictions(
    learner: Learner, trains: list[Dataset], tests: list[Dataset], seed: int, clock: Callable[[], float]
) -> tuple[Any, list[np.ndarray], tuple[float, float]]:
    """Fit on `trains`. Return the model, its predictions for each of `tests`, and the seconds that both took.

    Several pieces are sources of a product. Each held-out row is scored once, beside held-out rows of the others.
    """
    if len(trains) > 1:
        trains = [replace(piece, X=_prefixed(piece, i)) for i, piece in enumerate(trains)]
    X = _test_features(tests)
    start = clock()
    model = learner.fit(trains, seed)
    fitted = clock()
    predicted = np.asarray(model.predict(X)).reshape(len(X), -1)
    columns = slices([piece.ranks.shape[1] for piece in tests])
    per_piece = [predicted[: len(piece), at] for piece, at in zip(tests, columns, strict=True)]
    return model, per_piece, (fitted - start, clock() - fitted)


def _test_features(tests: list[Dataset]) -> pd.DataFrame:
    if len(tests) == 1:
        return tests[0].X
    cycle = np.arange(max(map(len, tests)))
    cycled = [_prefixed(piece, i).take(cycle % len(piece)).set_axis(cycle) for i, piece in enumerate(tests)]
    return pd.concat(cycled, axis=1)


def _prefixed(piece: Dataset, number: int) -> pd.DataFrame:
    """Sources may use the same feature names."""
    return pd.DataFrame(piece.X).add_prefix(f"{number}:")
