"""Fit boosted trees on top of the logit. Held-out ids say how many there are, and whether they stay at all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sgpnn_cli.models.choice.boosting import Booster
from sgpnn_cli.models.choice.reversals import reverses_a_cost
from sgpnn_cli.models.choice.state import LineModel
from sgpnn_cli.models.choice.terms import Term, Variables, linear
from sgpnn_cli.models.choice.trees import Correction, TreeInputs
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.lines import feature_ranges
from sgpnn_cli.models.plus.growing import Binned, binned
from sgpnn_cli.stats.by_id import credit
from sgpnn_cli.stats.likelihood import CellLikelihood

_STRIDE, _PATIENCE, _MOST_TREES = 10, 30, 1000  # trees between two looks at the held-out rows, and after the best
_FOR_ALL_ROWS = 1.2  # times the trees that were best for four fifths of them
# Of the logit's held-out loss. A smaller gain mostly mimics differences between people, which the random effects
# describe better, and is not worth the steps that trees put into the effect of a price.
_LEAST_GAIN = 0.01
# Of the cuts that are tried, however many row features there are. They only matter below a cut on the line or label.
_ROW_SHARE = 0.25
_MOST_LABEL_COLUMNS = 16  # with more labels, each is too rare for trees of eight leaves
_BINNED_LINES = 2000  # whose quantiles are the bins' bounds


class Start(NamedTuple):
    """Where a fold's trees start: the logit's value for each line, and which rows that logit has learnt from."""

    logit: np.ndarray
    is_learnt: np.ndarray


def fit_correction(
    data: Training,
    likelihood: CellLikelihood,
    terms: list[Term],
    starts: Sequence[Start],
    row_folds: np.ndarray,
    judging: int,
    rng: np.random.Generator,
) -> tuple[LineModel, np.ndarray] | None:
    """The model with trees, and each line's value as if it had been held out. None if they do not earn their place.

    `terms` are the logit's, and there is one of the `starts` for each of the first folds. Only those are held
    out, and the lines of other folds get NaN. The first `judging` of them decide about the trees.
    """
    inputs, variables = _tree_inputs(data), Variables(data, data.widths)
    columns, logit = inputs.columns(variables), linear(terms, variables)
    features = _binned(columns.take(likelihood.lines, axis=1), row_features=data.X.shape[1] + data.codes.shape[1])
    cell_folds = row_folds[likelihood.rows]
    is_judged = cell_folds < min(judging, len(starts))
    is_splittable = is_judged.any() and all(start.is_learnt[likelihood.rows].any() for start in starts)
    if not (is_splittable and features.chances.any()):
        return None

    def started(start: Start) -> Booster:
        return Booster(likelihood, features, start.logit[likelihood.lines], start.is_learnt[likelihood.rows], rng)

    boosters = list(map(started, starts[:judging]))
    judge, without = likelihood.weighted(is_judged), _held_out(boosters, cell_folds)
    trees, with_trees = _best_stop(boosters, cell_folds, judge)
    value, slopes = judge.evaluate(without)
    gains = (slopes * judge.weights * (with_trees - without))[is_judged]  # to first order, as in a score test
    is_worthwhile = judge.evaluate(with_trees)[0] - value > _LEAST_GAIN * -value
    if not (is_worthwhile and credit(gains, data.groups[likelihood.rows[is_judged]])):
        return None

    booster = started(Start(logit, np.ones(len(data), bool)))
    booster.add(round(_FOR_ALL_ROWS * trees))
    model = LineModel(terms, Correction(inputs, booster.trees()))
    if reverses_a_cost(model, data, rng):
        return None

    for start in starts[judging:]:
        boosters.append(started(start))
        boosters[-1].add(trees)
    held_out = np.full(len(logit), np.nan)
    for fold, (booster, start) in enumerate(zip(boosters, starts, strict=True)):
        lines = np.flatnonzero(row_folds[data.offer.rows] == fold)
        held_out[lines] = start.logit[lines] + booster.trees(trees).values(columns.take(lines, axis=1))
    return model, held_out


def _best_stop(boosters: list[Booster], cell_folds: np.ndarray, judge: CellLikelihood) -> tuple[int, np.ndarray]:
    """Boost all folds in step. Return the number of trees that the judge likes best, and their held-out values."""
    best_trees, best_values = 0, _held_out(boosters, cell_folds)
    best = judge.evaluate(best_values)[0]
    for trees in range(_STRIDE, _MOST_TREES + 1, _STRIDE):
        for booster in boosters:
            booster.add(_STRIDE)
        values = _held_out(boosters, cell_folds)
        if (value := judge.evaluate(values)[0]) > best:
            best, best_trees, best_values = value, trees, values
        elif trees >= best_trees + _PATIENCE:
            break
    return best_trees, best_values


def _held_out(boosters: list[Booster], cell_folds: np.ndarray) -> np.ndarray:
    """Each cell's value by the booster that does not learn from it, if there is one."""
    return np.choose(cell_folds, [booster.values for booster in boosters], mode="clip")


def _tree_inputs(data: Training) -> TreeInputs:
    labels = sum(data.widths)
    has_own_columns = labels <= _MOST_LABEL_COLUMNS and not data.offer.nameless
    tables = [np.eye(labels, labels if has_own_columns else 0)]
    if data.label_features is not None:
        tables.append(data.label_features)
    label_lines = [data.offer.labels == label for label in range(labels if has_own_columns else 0)]
    ranges = [feature_ranges(data.offer.only(lines) if lines.any() else data.offer) for lines in label_lines]
    low, high = np.stack([*ranges, feature_ranges(data.offer)], axis=1)
    places = data.offer.places
    place_count = 0 if places is None or places.min() < 0 else int(places.max()) + 1
    return TreeInputs(np.hstack(tables, dtype=np.float32), low, high, place_count)


def _binned(columns: np.ndarray, row_features: int) -> Binned:
    """Features × lines in bins, with their chances of being tried. The last `row_features` describe the rows."""
    features = binned(columns.T, columns.T[:: 1 + columns.shape[1] // _BINNED_LINES])
    chances = (np.ptp(features.bins, axis=1) > 0).astype(float)
    for kind, share in zip(np.split(chances, [-row_features]), (1 - _ROW_SHARE, _ROW_SHARE), strict=True):
        kind *= share / max(kind.sum(), 1)
    return features._replace(chances=chances)
