"""From training rows with lines to a `LineBlend`.

Each subgroup gets a line model of its rankings, and one of its scores. The usual blend learns from the row features
alone. Held-out rows then say how much each of them counts.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sgpnn_cli.models.choice.selection import Cells, LineFit
from sgpnn_cli.models.choice.state import Choice, LineBlend, Scores, Stack, mean_edges
from sgpnn_cli.models.choice.terms import Variables
from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.plus.state import Blend
from sgpnn_cli.rankings.forms import canonical, slices
from sgpnn_cli.rankings.metrics import row_metrics
from sgpnn_cli.rankings.offers import Lines
from sgpnn_cli.stats.by_id import credit
from sgpnn_cli.stats.calibration import fit_factors, fit_first_factors
from sgpnn_cli.stats.likelihood import CellLikelihood, GaussianLikelihood, Likelihood

FitBlend = Callable[[Training], tuple[Blend, Forecast]]

_PRIOR_PRECISION = 4.0  # a weight is expected within ±0.5 of its prior value, which decides where rows are few


def fit_choices(data: Training, fit_blend: FitBlend, ties: bool) -> tuple[LineBlend, Forecast]:
    """The state, and its utilities and scores for rows as if they had been held out."""
    assert data.offer is not None
    has_row_features = bool(np.ptp(data.X, axis=0).any() or data.code_levels)
    blend, blend_forecast = None, Forecast()
    if any(data.ordinal) or (has_row_features and not data.offer.nameless):
        blend, blend_forecast = fit_blend(replace(data, offer=replace(data.offer, lines=None)))

    choices: list[Choice | None] = []
    held_out = []
    for index, labels in enumerate(slices(data.widths)):
        choice, forecast = None, Forecast()
        if not data.ordinal[index]:
            choice, forecast = _Subgroup(data, index, blend_forecast.of_labels(labels)).fit(ties)
        choices.append(choice)
        held_out.append(forecast)
    state = LineBlend(list(data.widths), choices, blend if any(map(_needs_blend, choices)) else None)
    return state, Forecast.side_by_side(held_out, len(data), data.widths)


def _needs_blend(choice: Choice | None) -> bool:
    return choice is None or bool(choice.utilities.blend_weight or (choice.scores and choice.scores.stack.blend_weight))


class _Subgroup:
    """One subgroup's training data. Tables are rows × its labels, and `blend_forecast` is for held-out rows."""

    def __init__(self, data: Training, index: int, blend_forecast: Forecast) -> None:
        assert data.offer is not None
        labels, offer = slices(data.widths)[index], data.offer.subgroup(index)
        assert offer.lines is not None
        self.data, self.blend_forecast, self.nameless = data, blend_forecast, offer.nameless
        self.ranks = data.ranks[:, labels]
        self.scores = None if data.scores is None else data.scores[:, labels]
        self.weights = np.ones(len(data)) if data.weights is None else data.weights
        described = np.zeros((self.ranks.shape[1], 0)) if data.label_features is None else data.label_features[labels]
        self.variables = Variables(offer.lines, data.X, described)
        self.line_of_cell = offer.lines.numbers(self.ranks.shape)
        self.offered = self.line_of_cell >= 0

    def fit(self, ties: bool) -> tuple[Choice, Forecast]:
        scores, standardised = self._fit_scores()
        likelihood = Likelihood.of_table(self.ranks, self.ranks.shape[1:], self.weights)
        stack, score_weight, utilities = self._fit_stack(likelihood, self.blend_forecast.utilities, standardised)
        choice = Choice(self.variables.label_features, stack, scores, score_weight)
        choice.first_sharpness = self._first_sharpness(utilities)
        choice.tau_per_edge = self._tau_per_edge(utilities)
        choice.tie_gap = self._tie_gap(utilities) if ties else 0.0
        expected = None if scores is None or standardised is None else scores.expected(standardised)
        return choice, Forecast(utilities=utilities, scores=expected)

    def _fit_scores(self) -> tuple[Scores | None, np.ndarray | None]:
        """The model of the scores, and its standardised held-out predictions."""
        if self.scores is None or np.isnan(self.scores).all():
            return None, None
        offset, unit = float(np.nanmean(self.scores)), float(np.nanstd(self.scores)) or 1.0
        likelihood = GaussianLikelihood((self.scores - offset) / unit, self.weights)
        stack, _, held_out = self._fit_stack(likelihood, self.blend_forecast.scores, None)
        scores = Scores(stack, offset, unit, float(np.nanmin(self.scores)), float(np.nanmax(self.scores)))
        return scores, held_out

    def _fit_stack(
        self, likelihood: CellLikelihood, blend_values: np.ndarray | None, scores: np.ndarray | None
    ) -> tuple[Stack, float, np.ndarray]:
        """The stack, the weight of the held-out `scores` beside it, and the table of held-out values.

        Where the blend takes part, that table is NaN in the rows that it did not hold out.
        """
        line_fit = LineFit(self._cells(likelihood))
        line_values = self._table(line_fit.held_out(self.variables, self.data.groups))
        tables = [line_values, np.zeros_like(line_values) if scores is None else np.nan_to_num(scores)]
        line_weight, score_weight = weights = _weigh(likelihood, tables)
        held_out = np.tensordot(weights, tables, 1)
        blend_weight, blend_means = 0.0, np.zeros(held_out.shape[1])

        if blend_values is not None and (rows := ~np.isnan(blend_values).any(axis=1)).any():
            blend_means = blend_values[rows].mean(axis=0)
            unit = float(np.std(blend_values[rows] - blend_means)) or 1.0
            standardised = (blend_values - blend_means) / unit
            if self._adds_to(likelihood, held_out, standardised):
                tables.append(standardised)
                weights = _weigh(likelihood.weighted(rows[likelihood.rows]), list(np.nan_to_num(tables)))
                line_weight, score_weight, blend_weight = weights[0], weights[1], weights[2] / unit
                held_out = np.tensordot(weights, tables, 1)
        return Stack(line_fit.model, line_weight, blend_weight, blend_means), score_weight, held_out

    def _adds_to(self, likelihood: CellLikelihood, values: np.ndarray, addition: np.ndarray) -> bool:
        """The score test: whether the likelihood of `values` rises along `addition`, where known, by more than luck."""
        cells = likelihood.rows, likelihood.labels
        gains = likelihood.evaluate(values[cells])[1] * likelihood.weights * addition[cells]
        known = ~np.isnan(gains)
        return credit(gains[known], self.data.groups[likelihood.rows[known]]) > 0

    def _cells(self, likelihood: CellLikelihood) -> Cells:
        values = self.variables.lines.values[self.line_of_cell[likelihood.rows, likelihood.labels]]
        lines = Lines(likelihood.rows, likelihood.labels, np.asfortranarray(values))
        named_labels = 0 if self.nameless else self.ranks.shape[1]
        return Cells(likelihood, replace(self.variables, lines=lines), self.data.groups[likelihood.rows], named_labels)

    def _table(self, line_values: np.ndarray) -> np.ndarray:
        table = np.zeros(self.ranks.shape)
        table[self.variables.lines.rows, self.variables.lines.labels] = line_values
        return table

    def _first_sharpness(self, utilities: np.ndarray) -> float:
        """The factor on the utilities in the chance of being first."""
        rows = ~np.isnan(utilities).any(axis=1)
        predictors = utilities[rows, :, None]
        (factor,) = fit_first_factors(predictors, self.ranks[rows], self.weights[rows], np.ones(1), _PRIOR_PRECISION)
        return max(float(factor), 0.0)

    def _tau_per_edge(self, utilities: np.ndarray) -> float:
        rows = ~np.isnan(utilities).any(axis=1)
        taus = row_metrics(self.ranks[rows], canonical(-utilities[rows]), names=["tau"])[:, 0]
        weights = self.weights[rows] * ~np.isnan(taus)
        expected = weights @ mean_edges(utilities[rows], self.offered[rows])
        return max(float(weights @ np.nan_to_num(taus) / expected), 0.0) if expected else 0.0

    def _tie_gap(self, utilities: np.ndarray) -> float:
        """The gap between neighbours in the predicted order below which a tie gains most tau_x."""
        rows, labels = np.nonzero(~np.isnan(self.ranks + utilities))
        order = np.lexsort((-utilities[rows, labels], rows))
        rows, labels = rows[order], labels[order]
        neighbours = np.diff(rows) == 0
        gaps = -np.diff(utilities[rows, labels])[neighbours]
        in_right_order = np.diff(self.ranks[rows, labels])[neighbours] > 0
        gains = np.where(in_right_order, -1, 1) * self.weights[rows[1:][neighbours]]  # of a tie, over the strict order
        by_gap = np.argsort(gaps)
        best = np.append(0, gains[by_gap].cumsum()).argmax()
        return float(np.append(0, gaps[by_gap])[best])


def _weigh(likelihood: CellLikelihood, tables: list[np.ndarray]) -> list[float]:
    """Weights of 0 or more for some tables. The prior gives the first 1, and the others 0."""
    return fit_factors(likelihood, np.dstack(tables), np.eye(len(tables))[0], _PRIOR_PRECISION).clip(0).tolist()
