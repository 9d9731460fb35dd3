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
from sgpnn_cli.models.plus.intervals import fit_intervals
from sgpnn_cli.models.plus.state import Blend
from sgpnn_cli.rankings.forms import canonical, slices
from sgpnn_cli.rankings.metrics import row_metrics
from sgpnn_cli.rankings.offers import Lines
from sgpnn_cli.stats.likelihood import CellLikelihood, GaussianLikelihood, Likelihood

FitBlend = Callable[[Training], tuple[Blend, Forecast]]

_WEIGHT_PRECISION = 4.0  # a weight is expected within ±0.5 of its usual value, which decides where rows are few
_TOLERANCE = 1e-5  # of the solver: far below the error of any weight
_LEAST_GAIN = 2.0  # of held-out log-likelihood, for the blend to take part: chance gives that in about 2% of fits


def fit_choices(data: Training, fit_blend: FitBlend, ties: bool) -> tuple[LineBlend, Forecast]:
    """The state, and its utilities and scores for rows as if they had been held out."""
    assert data.offer is not None
    has_row_features = bool(np.ptp(data.X, axis=0).any() or data.code_levels)
    blend, of_blend = None, Forecast()
    if any(data.ordinal) or (has_row_features and not data.offer.nameless):
        blend, of_blend = fit_blend(replace(data, offer=replace(data.offer, lines=None)))

    choices: list[Choice | None] = []
    held_out = []
    for index, labels in enumerate(slices(data.widths)):
        choice, forecast = None, Forecast()
        if not data.ordinal[index]:
            choice, forecast = _Subgroup(data, index, of_blend.of_labels(labels)).fit(ties)
        choices.append(choice)
        held_out.append(forecast)
    state = LineBlend(list(data.widths), choices, blend if any(map(_needs_blend, choices)) else None)
    return state, Forecast.side_by_side(held_out, len(data), data.widths)


def _needs_blend(choice: Choice | None) -> bool:
    return choice is None or bool(choice.utilities.blend_weight or (choice.scores and choice.scores.stack.blend_weight))


class _Subgroup:
    """One subgroup's training data. Tables are rows × its labels, and `of_blend` is the blend's held-out forecast."""

    def __init__(self, data: Training, index: int, of_blend: Forecast) -> None:
        assert data.offer is not None
        labels, offer = slices(data.widths)[index], data.offer.subgroup(index)
        assert offer.lines is not None
        self.data, self.of_blend, self.nameless = data, of_blend, offer.nameless
        self.ranks = data.ranks[:, labels]
        self.scores = None if data.scores is None else data.scores[:, labels]
        self.weights = np.ones(len(data)) if data.weights is None else data.weights
        described = np.zeros((self.ranks.shape[1], 0)) if data.label_features is None else data.label_features[labels]
        self.variables = Variables(offer.lines, data.X, described)
        self.line_of_cell = offer.lines.numbers(self.ranks.shape)
        self.offered = self.line_of_cell >= 0

    def fit(self, ties: bool) -> tuple[Choice, Forecast]:
        scores, standardised = self._fit_scores()
        likelihood = Likelihood(self.ranks, self.ranks.shape[1:], self.weights)
        stack, score_weight, utilities = self._fit_stack(likelihood, self.of_blend.utilities, standardised)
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
        stack, _, held_out = self._fit_stack(likelihood, self.of_blend.scores, None)
        scores = Scores(stack, offset, unit, float(np.nanmin(self.scores)), float(np.nanmax(self.scores)))
        expected = scores.expected(held_out)
        scores.intervals = fit_intervals(expected, self.scores, self.weights, scores.lowest, scores.highest)
        return scores, held_out

    def _fit_stack(
        self, likelihood: CellLikelihood, of_blend: np.ndarray | None, of_scores: np.ndarray | None
    ) -> tuple[Stack, float, np.ndarray]:
        """The stack, the weight of the held-out scores `of_scores` beside it, and the table of held-out values.

        Where the blend takes part, that table is NaN in the rows that it did not hold out.
        """
        line_fit = LineFit(self._cells(likelihood))
        of_lines = self._table(line_fit.held_out(self.variables, self.data.groups))
        tables = [of_lines, np.zeros_like(of_lines) if of_scores is None else np.nan_to_num(of_scores)]
        weights, _ = _weigh(likelihood, tables)
        blend_means = np.zeros(of_lines.shape[1])
        if of_blend is not None and (rows := ~np.isnan(of_blend).any(axis=1)).any():
            blend_means = of_blend[rows].mean(axis=0)
            spread = float(np.std(of_blend[rows] - blend_means)) or 1.0
            with_blend = [*tables, np.nan_to_num(of_blend - blend_means) / spread]
            on_rows = likelihood.weighted(rows[likelihood.rows])
            blended, log_likelihood = _weigh(on_rows, with_blend)
            line_weight, score_weight, blend_weight = blended
            if blend_weight > 0 and log_likelihood > _weigh(on_rows, tables)[1] + _LEAST_GAIN:
                held_out = np.where(rows[:, None], np.tensordot(blended, with_blend, 1), np.nan)
                return Stack(line_fit.model, line_weight, blend_weight / spread, blend_means), score_weight, held_out
        line_weight, score_weight = weights
        return Stack(line_fit.model, line_weight, 0.0, blend_means), score_weight, np.tensordot(weights, tables, 1)

    def _cells(self, likelihood: CellLikelihood) -> Cells:
        values = self.variables.lines.values[self.line_of_cell[likelihood.rows, likelihood.labels]]
        lines = Lines(likelihood.rows, likelihood.labels, np.asfortranarray(values))
        named_labels = 0 if self.nameless else self.ranks.shape[1]
        return Cells(likelihood, replace(self.variables, lines=lines), self.data.groups[likelihood.rows], named_labels)

    def _table(self, of_lines: np.ndarray) -> np.ndarray:
        table = np.zeros(self.ranks.shape)
        table[self.variables.lines.rows, self.variables.lines.labels] = of_lines
        return table

    def _first_sharpness(self, utilities: np.ndarray) -> float:
        """The factor that fits first places alone: people choose their favourite with more care than the rest."""
        rows = ~np.isnan(utilities).any(axis=1)
        likelihood = Likelihood(np.minimum(self.ranks[rows], 2), self.ranks.shape[1:], self.weights[rows])
        return _weigh(likelihood, [utilities[rows]])[0][0]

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


def _weigh(likelihood: CellLikelihood, tables: list[np.ndarray]) -> tuple[list[float], float]:
    """Weights of 0 or more for some tables, and their log-likelihood. Usually the first has 1, and the others 0."""
    design = np.column_stack([table[likelihood.rows, likelihood.labels] for table in tables])
    usual, precision = np.eye(len(tables))[0], np.full(len(tables), _WEIGHT_PRECISION)
    weights = likelihood.maximise(
        design, precision, likelihood.weights @ design**2, _TOLERANCE, start=usual, mean=usual
    )
    weights = weights.clip(0)
    return weights.tolist(), likelihood.evaluate(design @ weights)[0]
