"""Fit a `LineModel`: the logit, and the trees if held-out ids show that they add to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.choice.boosting import Booster, E
from sgpnn_cli.models.choice.logit import Logit
from sgpnn_cli.models.choice.state import LineModel
from sgpnn_cli.models.choice.terms import Term, Variables, linear
from sgpnn_cli.models.choice.trees import Correction, TreeInputs
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.plus.growing import Binned, binned
from sgpnn_cli.stats.by_id import credit, z_score
from sgpnn_cli.stats.likelihood import CellLikelihood

LikelihoodOf = Callable[[Training], CellLikelihood]

_FOLDS = 5
_ENOUGH_LINES = 100_000  # no further fold of the logit is fitted once so many are held out
_ENOUGH_ROWS, _ENOUGH_IDS = int(E("ROWS", 3000)), int(E("IDS", 300))
_MOST_CELLS = 20_000_000  # lines × features that trees learn from
_MOST_LINES = 200_000
_FEWEST_LINES = 200
_SHARE = E("SHARE", 0.5)
_STRIDE, _PATIENCE, _MOST_TREES = 10, int(E("PAT", 3)), 1000
_MOST_LABEL_COLUMNS = 16
_BINNED_LINES = 2000
_GRID = 32


def fit_line_model(
    data: Training, likelihood_of: LikelihoodOf, rng: np.random.Generator
) -> tuple[LineModel, np.ndarray]:
    """The model, and each line's value as if its id had been held out. That is NaN where the fold was not needed."""
    logit, variables = Logit(data, likelihood_of(data)), Variables(data, data.widths)
    row_folds = (data.groups if data.groups.any() else np.arange(len(data))) % _FOLDS
    line_folds, held_out = row_folds[data.offer.rows], np.full(data.offer.line_count, np.nan)
    fold_terms = []
    for fold in range(min(row_folds.max() + 1, _ENOUGH_LINES * _FOLDS // len(held_out) + 1)):
        fold_terms.append(logit.without(row_folds == fold))
        np.copyto(held_out, linear(fold_terms[-1], variables), where=line_folds == fold)
    if not _has_features(data) or len(held_out) < _FEWEST_LINES:
        return LineModel(logit.terms), held_out

    rows = _tree_rows(data, rng)
    sample = data.take(rows)
    trees = _TreeFit(sample, likelihood_of(sample), row_folds[rows], rng)
    found = trees.tried(fold_terms)
    if found is None:
        return LineModel(logit.terms), held_out
    held_out = np.full(len(held_out), np.nan)
    held_out[data.offer.line_numbers(rows)] = found.held_out
    return LineModel(logit.terms, trees.correction(logit.terms, found.trees, found.weight)), held_out


def _has_features(data: Training) -> bool:
    return data.offer.values is not None or bool(
        len(data.origins) or data.code_levels or data.label_features is not None
    )


def _tree_rows(data: Training, rng: np.random.Generator) -> np.ndarray:
    most_lines = min(_MOST_LINES, _MOST_CELLS // data.X.shape[1])
    return np.sort(rng.permutation(len(data))[: len(data) * most_lines // data.offer.line_count + 1])


@dataclass
class _Verdict:
    trees: int
    weight: float
    held_out: np.ndarray


class _TreeFit:
    def __init__(
        self, data: Training, likelihood: CellLikelihood, row_folds: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._data, self._likelihood, self._row_folds, self._rng = data, likelihood, row_folds, rng
        self._variables = Variables(data, data.widths)
        self._inputs = _tree_inputs(data)
        self._features: Binned | None = None

    def _booster(self, terms: list[Term], is_training: np.ndarray) -> tuple[Booster, np.ndarray]:
        lines = self._likelihood.lines
        values = linear(terms, self._variables)
        columns = self._inputs.columns(self._variables, values).take(lines, axis=1).T
        sample = columns[:: 1 + len(lines) // _BINNED_LINES]
        if self._features is None:
            features = binned(columns, sample)
            chances = (np.ptp(features.bins, axis=1) > 0) * 1.0
            n = 0 if self._data.offer.values is None else self._data.offer.values.shape[1]
            chances[:] *= 1
            chances[1 : 2 * n + 2 + self._inputs.label_table.shape[1]] *= E("LINEW", 3)
            chances[0] *= E("LOGITW", 3)
            self._features = features._replace(chances=chances)
        first = binned(columns[:, :1], sample[:, :1])
        bins, bounds = self._features.bins.copy(), self._features.bounds.copy()
        bins[0], bounds[0] = first.bins[0], first.bounds[0]
        features = self._features._replace(bins=bins, bounds=bounds)
        return Booster(self._likelihood, features, (1 - _SHARE) * values[lines], is_training, self._rng), values

    def tried(self, fold_terms: list[list[Term]]) -> _Verdict | None:
        data, likelihood = self._data, self._likelihood
        cell_folds = self._row_folds[likelihood.rows]
        needed = max(_ENOUGH_ROWS / len(data), _ENOUGH_IDS / (data.groups.max() + 1)) * _FOLDS
        folds = range(min(int(needed) + 1, len(fold_terms)))
        boosters, logits = zip(*[self._booster(fold_terms[fold], cell_folds != fold) for fold in folds], strict=True)
        judge = likelihood.weighted(cell_folds < len(folds))
        cell_logit = np.choose(cell_folds, [each[likelihood.lines] for each in logits], mode="clip")
        best, best_trees, best_values = -np.inf, 0, cell_logit
        for trees in range(_STRIDE, _MOST_TREES + 1, _STRIDE):
            for booster in boosters:
                for _ in range(_STRIDE):
                    booster.add_tree()
            values = np.choose(cell_folds, [booster.values for booster in boosters], mode="clip")
            if (value := judge.evaluate(values)[0]) > best:
                best, best_trees, best_values = value, trees, values
            elif trees >= best_trees + _PATIENCE * _STRIDE:
                break
        change = best_values - cell_logit
        held = cell_folds < len(folds)
        gains = (likelihood.evaluate(cell_logit)[1] * likelihood.weights * change)[held]
        weights = np.linspace(0, 1, 11)
        lls = [judge.evaluate(cell_logit + w * change)[0] for w in weights]
        weight = weights[np.argmax(lls)] * credit(gains, data.groups[likelihood.rows[held]])
        if E("V", 0):
            print(
                "  folds",
                len(folds),
                "trees",
                best_trees,
                "w",
                weights[np.argmax(lls)],
                "z %.1f" % z_score(gains, data.groups[likelihood.rows[held]]),
            )
        if not weight:
            return None
        held_out = np.full(data.offer.line_count, np.nan)
        held_out[likelihood.lines[held]] = (cell_logit + weight * change)[held]
        return _Verdict(best_trees, weight, held_out)

    def correction(self, terms: list[Term], trees: int, weight: float) -> Correction:
        booster, _ = self._booster(terms, np.ones(len(self._likelihood.lines), bool))
        for _ in range(int(trees * E("MORE", 1.2))):
            booster.add_tree()
        return Correction(self._inputs, booster.trees(weight), weight * _SHARE)


def _tree_inputs(data: Training) -> TreeInputs:
    labels, values = sum(data.widths), data.offer.values
    tables = [np.eye(labels, labels if labels <= _MOST_LABEL_COLUMNS and not data.offer.nameless else 0)]
    if data.label_features is not None:
        tables.append(data.label_features)
    steps = np.zeros((1, 0)) if values is None else values * _GRID
    return TreeInputs(
        np.hstack(tables, dtype=np.float32), np.floor(steps.min(axis=0)) / _GRID, np.ceil(steps.max(axis=0)) / _GRID
    )
