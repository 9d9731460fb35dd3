"""Fit a `LineModel`: a slope for every line feature, and those curves and interactions that are beyond chance."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.sparse.linalg import LinearOperator
from scipy.special import stdtrit

from sgpnn_cli.models.choice.terms import ONE, ChoiceTerm, Factor, LineModel, Variables
from sgpnn_cli.stats.by_id import z_scores
from sgpnn_cli.stats.likelihood import WEAK_PRECISION, CellLikelihood
from sgpnn_cli.stats.sums import summing

_FALSE_TERMS = 0.05  # the chance that a round takes a term for which there is no cause
_ROUNDS = 6  # of adding terms; each can only find what the earlier ones have left
_TERMS_PER_ROUND = 8
_MOST_OF_A_KIND = 16  # line features, row features, label features and labels that may enter interactions
_KNOTS = (0.15, 0.5, 0.85)  # quantiles at which a line feature's slope may change
_PRIOR_UPDATES = 3  # the priors' variances have settled to within their own error by then
_TOLERANCE = 1e-4  # of the solver: far below the error of any coefficient
_ROUNDING = 1e-3  # of the residuals' size: a term that cannot change a ranking has a smaller score, by rounding alone
_FOLDS = 5


@dataclass
class Cells:
    """What a model is fitted to: a likelihood, with a line of `variables` and an id for each of its cells."""

    likelihood: CellLikelihood
    variables: Variables
    ids: np.ndarray
    named_labels: int  # 0 for nameless alternatives


class _Design(LinearOperator):
    """From the labels' constants and the terms' coefficients to the cells' values."""

    def __init__(self, variables: Variables, n_constants: int, terms: list[ChoiceTerm]) -> None:
        self.variables, self.n_constants = variables, n_constants
        self.columns = np.array([term.of(variables) for term in terms], np.float64)  # terms × cells
        super().__init__(np.float64, (len(variables.lines), self.n_constants + len(terms)))

    def _matvec(self, parameters: np.ndarray) -> np.ndarray:
        values = parameters[self.n_constants :] @ self.columns
        return values + parameters[self.variables.lines.labels] if self.n_constants else values

    def _rmatvec(self, slopes: np.ndarray) -> np.ndarray:
        return np.append(self._per_label(slopes), self.columns @ slopes)

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """Each parameter's weighted sum of squares over the cells."""
        return np.append(self._per_label(weights), self.columns**2 @ weights)

    def _per_label(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.variables.lines.labels, values, self.n_constants)[: self.n_constants]


class LineFit:
    """Chooses the terms and fits them. `model` is the result, and `held_out` predicts each line without its id."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        variables = cells.variables
        first_row_feature, first_label_feature, first_label = variables.starts
        line_factors = _straight(variables, range(first_row_feature))
        label_factors = _straight(variables, range(first_label_feature, first_label))
        self._terms = [ChoiceTerm(factor) for factor in line_factors + label_factors] or [ChoiceTerm(ONE)]
        self._design = _Design(variables, cells.named_labels, self._terms)
        self._parameters = np.zeros(self._design.shape[1])
        self._precision = np.ones(self._design.shape[1])
        for _ in range(_PRIOR_UPDATES):
            self._solve()
            self._update_priors(sizes=[cells.named_labels, len(line_factors), len(label_factors)])
        self._solve()
        for _ in range(_ROUNDS if len(cells.ids) else 0):
            if not (found := self._further_terms(line_factors, label_factors)):
                break
            self._add(found)

    @property
    def model(self) -> LineModel:
        constants, coefficients = np.split(self._parameters, [self._cells.named_labels])
        return LineModel(constants, self._terms, coefficients)

    def held_out(self, variables: Variables, ids: np.ndarray) -> np.ndarray:
        """Each line's value under coefficients that were fitted without the fold of its row's id."""
        likelihood, line_folds = self._cells.likelihood, ids[variables.lines.rows] % _FOLDS
        squares = self._design.squares(likelihood.weights)
        line_design = _Design(variables, self._cells.named_labels, self._terms)
        values = np.zeros(len(line_folds))
        for fold in np.unique(line_folds):
            rest = likelihood.weighted(self._cells.ids % _FOLDS != fold)
            parameters = rest.maximise(self._design, self._precision, squares, _TOLERANCE, self._parameters)
            values[line_folds == fold] = (line_design @ parameters)[line_folds == fold]
        return values

    def _solve(self) -> None:
        likelihood = self._cells.likelihood
        squares = self._design.squares(likelihood.weights)
        self._parameters = likelihood.maximise(self._design, self._precision, squares, _TOLERANCE, self._parameters)
        self._slopes = likelihood.evaluate(self._design @ self._parameters)[1]

    def _update_priors(self, sizes: list[int]) -> None:
        """MacKay's update of the prior variance that each run of `sizes` parameters shares.

        Hundreds of teams or descriptors are then shrunk as far as the data asks, and a few attributes hardly at all.
        """
        mean_square = self._slopes @ self._slopes / max(len(self._slopes), 1)
        information = self._design.squares(self._cells.likelihood.weights) * mean_square
        determined = information / (information + self._precision)
        for run in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]):
            # As if one more parameter of size 1 had been seen, so that a few small ones do not shrink each other to 0.
            self._precision[run] = (determined[run].sum() + 1) / (np.square(self._parameters[run]).sum() + 1)

    def _add(self, terms: list[ChoiceTerm]) -> None:
        self._terms += terms
        self._design = _Design(self._cells.variables, self._cells.named_labels, self._terms)
        self._parameters = np.append(self._parameters, np.zeros(len(terms)))
        self._precision = np.append(self._precision, np.full(len(terms), WEAK_PRECISION))
        self._solve()

    def _further_terms(self, line_factors: list[Factor], label_factors: list[Factor]) -> list[ChoiceTerm]:
        """The candidates whose score test passes Bonferroni's bound, with the ids as the independent units."""
        factors, partners = self._candidates(line_factors, label_factors)
        if not factors:
            return []
        variables, ids = self._cells.variables, np.unique(self._cells.ids, return_inverse=True)[1]
        residuals = self._slopes * self._cells.likelihood.weights
        columns = np.array([factor.of(variables) for factor in factors], np.float32).T.copy()
        least_error = _ROUNDING * np.linalg.norm(residuals)
        by_id = summing(ids, ids.max() + 1).astype(np.float32)
        statistics = np.empty((len(partners), len(factors)))
        for statistic, partner in zip(statistics, partners, strict=True):
            by_id.data = (residuals * partner.of(variables))[by_id.indices].astype(np.float32)
            statistic[:] = np.abs(z_scores(by_id @ columns, least_error))
        bound = stdtrit(max(ids.max(), 1), 1 - _FALSE_TERMS / 2 / statistics.size)

        candidates = [ChoiceTerm(factor, partner) for partner, factor in product(partners, factors)]
        taken = {frozenset((term.first, term.second)) for term in self._terms}
        found = []
        for index in np.argsort(-statistics, axis=None, kind="stable")[: np.count_nonzero(statistics > bound)]:
            term = candidates[index]
            if (pair := frozenset((term.first, term.second))) not in taken:
                taken.add(pair)
                found.append(term)
        return found[:_TERMS_PER_ROUND]

    def _candidates(self, line_factors: list[Factor], label_factors: list[Factor]) -> tuple[list[Factor], list[Factor]]:
        """The factors that differ among a row's lines, and those that each may be multiplied by."""
        variables, named_labels = self._cells.variables, self._cells.named_labels
        strengths = dict(zip(self._terms, np.abs(self._parameters[named_labels:]), strict=True))
        line_factors, label_factors = (
            sorted(factors, key=lambda factor: -strengths[ChoiceTerm(factor)])[:_MOST_OF_A_KIND]
            for factors in (line_factors, label_factors)
        )
        labels = range(named_labels if named_labels <= _MOST_OF_A_KIND else 0)
        straight = line_factors + label_factors + _straight(variables, variables.starts[-1] + np.array(labels, int))
        curves = [curve for factor in line_factors for curve in _curves(variables, factor.variable)]
        row_factors = self._likeliest_row_features(straight)
        return straight + curves + row_factors, [ONE, *line_factors, *row_factors]

    def _likeliest_row_features(self, factors: list[Factor]) -> list[Factor]:
        """The few row features that go most with what the model has left unexplained along some factor."""
        variables = self._cells.variables
        features = np.flatnonzero(np.ptp(variables.X, axis=0))
        if len(features) > _MOST_OF_A_KIND:
            rows, residuals = variables.lines.rows, self._slopes * self._cells.likelihood.weights
            left = np.array([np.bincount(rows, residuals * f.of(variables), len(variables.X)) for f in (ONE, *factors)])
            X = variables.X[:, features]
            agreement = np.abs(left @ (X - X.mean(axis=0))).max(axis=0) / X.std(axis=0)
            features = features[np.argsort(-agreement, kind="stable")[:_MOST_OF_A_KIND]]
        return _straight(variables, variables.starts[0] + features)


def _straight(variables: Variables, numbers: range | np.ndarray) -> list[Factor]:
    """Each of these variables that varies, less its mean."""
    columns = {int(number): variables.column(number) for number in numbers}
    return [Factor(number, -float(column.mean()), 1.0) for number, column in columns.items() if _varies(column)]


def _varies(column: np.ndarray) -> bool:
    return bool((column != column[:1]).any())


def _curves(variables: Variables, variable: int) -> list[Factor]:
    """Changes of one variable's slope, each less its best straight line and with a deviation of 1."""
    x = variables.column(variable).astype(np.float64)
    curves = []
    for knot in np.unique(np.quantile(x, _KNOTS).round(1)).tolist():  # rounded, so that a knot is no line's value
        hinge = np.maximum(x - knot, 0)
        slope = float(np.mean((x - x.mean()) * hinge) / x.var())
        rest = hinge - slope * x
        if (deviation := float(rest.std())) > 1e-3:  # a variable with two values has no curve
            curves.append(Factor(variable, -float(rest.mean()) / deviation, -slope / deviation, 1 / deviation, knot))
    return curves
