"""Fit a `LineModel`: first the logit, and then the trees. Both are tried on the same folds of ids, or periods."""

from collections.abc import Callable
from math import ceil

import numpy as np

from sgpnn_cli.models.choice.correction import Start, fit_correction
from sgpnn_cli.models.choice.logit import Logit
from sgpnn_cli.models.choice.state import LineModel
from sgpnn_cli.models.choice.terms import Variables, linear
from sgpnn_cli.models.contract import Training
from sgpnn_cli.stats.likelihood import CellLikelihood

_FOLDS = 5
# No further fold is fitted once enough is held out: for the logit as much as the random effects can use, and for the
# trees, which cost more, as little as will do.
_ENOUGH_LINES = 100_000
_ENOUGH_ROWS, _ENOUGH_IDS = 300, 100
_FEWEST_LINES = 200  # trees could prove nothing on fewer
_MOST_LINES, _MOST_CELLS = 200_000, 20_000_000  # that trees learn from, the latter as lines × features


def fit_line_model(
    data: Training, likelihood_of: Callable[[Training], CellLikelihood], rng: np.random.Generator
) -> tuple[LineModel, np.ndarray]:
    """The model, and each line's value as if its id had been held out. That is NaN where its fold was not needed."""
    likelihood, variables = likelihood_of(data), Variables(data, data.widths)
    logit = Logit(data, likelihood)
    owners = data.groups if data.groups.any() else np.arange(len(data))  # of one id, nothing could be held out
    if (periods := data.periods(_FOLDS)) is None:
        row_folds = owners % _FOLDS
        unseen = [row_folds == fold for fold in range(row_folds.max() + 1)]
    else:  # periods count back from the latest, and each is predicted from earlier ones alone
        row_folds = periods
        unseen = [periods <= fold for fold in range(periods.max())]
    unseen = unseen[: ceil(_FOLDS * _ENOUGH_LINES / data.offer.line_count)]
    fold_logits = [linear(logit.without(rows), variables) for rows in unseen]
    held_out = np.choose(row_folds[data.offer.rows], [*fold_logits, np.nan], mode="clip")
    linear_model = LineModel(logit.terms)
    if not _has_features(data) or len(likelihood.lines) < _FEWEST_LINES:
        return linear_model, held_out

    rows = _rows_for_trees(data, rng)
    kept = data.offer.line_numbers(rows)
    if len(rows) < len(data):
        data = data.take(rows)
        likelihood = likelihood_of(data)
    ids = len(np.unique(owners[rows]))
    # The number of folds that decide about the trees.
    judging = ceil(_FOLDS * max(_ENOUGH_ROWS / len(rows), _ENOUGH_IDS / ids))
    judging *= 1 if periods is None else 2  # a period has about half the rows of a fold
    starts = [Start(values[kept], ~each[rows]) for values, each in zip(fold_logits, unseen, strict=True)]
    if ids == len(rows):  # otherwise random effects follow, whose mean shares a fifth of the ids would miss by points
        starts = starts[:judging]
    found = fit_correction(data, likelihood, linear_model.terms, starts, row_folds[rows], judging, rng)
    if found is None:
        return linear_model, held_out
    held_out = np.full_like(held_out, np.nan)
    model, held_out[kept] = found
    return model, held_out


def _has_features(data: Training) -> bool:
    return (
        data.offer.values is not None or data.label_features is not None or bool(len(data.origins) or data.code_levels)
    )


def _rows_for_trees(data: Training, rng: np.random.Generator) -> np.ndarray:
    """All rows, or a random sample of very many."""
    tables = (data.X, data.offer.values, data.label_features)
    most_lines = min(_MOST_LINES, _MOST_CELLS // sum(table.shape[1] for table in tables if table is not None))
    return np.sort(rng.permutation(len(data))[: ceil(len(data) * most_lines / data.offer.line_count)])
