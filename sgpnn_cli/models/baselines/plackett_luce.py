"""The Plackett–Luce model with features."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import LinearOperator

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.log_worths import LogWorths
from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.parameters import Count, Positive
from sgpnn_cli.stats.likelihood import WEAK_PRECISION, Likelihood

_TOLERANCE = 1e-5  # with features; far below the error of any estimate
_MOST_AXES = 1000
_SPARSE = 1 / 30  # where a smaller share of the cells is ranked, only those cells' log-worths are computed


class PlackettLuce(Ranker):
    """The Plackett–Luce model, or rank-ordered logit (Plackett 1975; Beggs, Cardell and Hausman 1981).

    For a row with features x, label l has the log-worth aₗ + x·bₗ + (c + Mx)·zₗ + d·vₗ, where zₗ are the label's
    features and vₗ the line features of the two together. The first label is drawn with a probability in proportion to
    exp(log-worth), the second likewise from the rest, and so on. Unranked labels take no part, and tied labels stand in
    an order that was not observed. Without features the fit is the maximum of the likelihood. Where that is infinite,
    because some labels never beat some others even indirectly, a weak prior keeps it finite. Alternatives without
    names have only d·vₗ, which is the conditional logit.

    Parameters
    ----------
    subgroups : the sizes of the subgroups that stand side by side in y. None means one.
    alpha : the ridge penalty: one over the prior variance of each standardised row feature's coefficients.

    Attributes
    ----------
    worths_ : each label's log-worth where the encoded features are 0. Without features, the worths, with mean 0.

    Examples
    --------
    >>> model = PlackettLuce().fit([[], [], [], []], [[1, 2], [1, 2], [1, 2], [2, 1]])
    >>> model.predict_first([[]]).round(2).tolist()
    [[0.75, 0.25]]
    """

    state = LogWorths
    uses_weights = reads_lines = learns_history = True

    def __init__(self, subgroups: Sequence[Count] | None = None, alpha: Positive = 1.0) -> None:
        self.subgroups = subgroups
        self.alpha = alpha

    @property
    def worths_(self) -> np.ndarray:
        state = self.fitted_.state
        return state.intercepts if isinstance(state, LogWorths) else np.zeros(sum(self.fitted_.widths))

    def _fit_with_forecast(self, data: Training) -> tuple[LogWorths, Forecast]:
        """With so few parameters for each row, the training rows' own utilities stand in for held-out ones."""
        state = self._fit(data)
        return state, state.forecast(data, {"utilities"})

    def _fit(self, data: Training) -> LogWorths:
        likelihood = Likelihood.of_table(data.ranks, data.widths, data.weights)
        if data.offer is not None and data.offer.nameless:
            return _conditional_logit(data, likelihood)
        if data.label_features is None and data.offered_lines is None and not np.ptp(data.X, axis=0).any():
            return LogWorths(likelihood.worths(), np.zeros((data.X.shape[1], likelihood.n_labels)), data.widths)
        design = _Design(data, likelihood)
        return design.fitted(likelihood.maximise(design, design.precision(self.alpha), design.squares(), _TOLERANCE))


def _conditional_logit(data: Training, likelihood: Likelihood) -> LogWorths:
    """Coefficients of the line features alone: a place in a list has no effect."""
    design = _line_values(data, likelihood).T
    precision = np.full(design.shape[1], WEAK_PRECISION)
    coefficients = likelihood.maximise(design, precision, likelihood.weights @ design**2, _TOLERANCE)
    labels = likelihood.n_labels
    return LogWorths(np.zeros(labels), np.zeros((data.X.shape[1], labels)), data.widths, coefficients)


def _line_values(data: Training, likelihood: Likelihood) -> np.ndarray:
    """Line features × the likelihood's cells."""
    if (lines := data.offered_lines) is None:
        return np.zeros((0, len(likelihood.rows)))
    line_of_cell = lines.numbers(data.ranks.shape)[likelihood.rows, likelihood.labels]
    return np.ascontiguousarray(lines.values.take(line_of_cell, axis=0).T, np.float64)


class _Design(LinearOperator):
    """From the parameters to the log-worths of the ranked cells, without a matrix of cells × parameters.

    The parameters are a table of labels × (1 and the row features), then the line features' coefficients. Row features
    are turned to their principal axes, which changes no ridge solution but makes the search short. With label features
    Z, the table's rows are likewise the axes of the labels' prior covariance I + ZZᵀ, and every entry is shrunk, so
    that the features carry what they can to labels that no row ranks.
    """

    def __init__(self, data: Training, likelihood: Likelihood) -> None:
        self.data, self.likelihood = data, likelihood
        labels = likelihood.n_labels
        self.columns = np.flatnonzero(np.ptp(data.X, axis=0))
        centred = data.X[:, self.columns].astype(np.float64)
        self.means = centred.mean(axis=0)
        centred -= self.means
        self.axes = _principal_axes(centred)
        self.rows = np.column_stack([np.ones(len(centred)), centred @ self.axes])
        self.basis = eye_array(labels, format="csr")
        if data.label_features is not None:
            described = data.label_features.astype(np.float64)
            variances, axes = np.linalg.eigh(described @ described.T / max(described.shape[1], 1))
            self.basis = axes * np.sqrt(1 + variances)
        self.cells = _line_values(data, likelihood)
        self.places = likelihood.rows * labels + likelihood.labels
        self.sparse = len(self.places) < _SPARSE * data.ranks.size
        super().__init__(np.float64, (len(self.places), self.rows.shape[1] * labels + len(self.cells)))

    def _per_label(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Labels × their coefficients of 1 and the row features, and the line features' coefficients."""
        table, lines = np.split(parameters, [len(parameters) - len(self.cells)])
        return self.basis @ table.reshape(self.likelihood.n_labels, -1), lines

    def _matvec(self, parameters: np.ndarray) -> np.ndarray:
        coefficients, lines = self._per_label(parameters)
        if not self.sparse:
            return (self.rows @ coefficients.T).take(self.places) + lines @ self.cells
        rows, labels = self.likelihood.rows, self.likelihood.labels
        return np.einsum("cf,cf->c", self.rows[rows], coefficients[labels]) + lines @ self.cells

    def _rmatvec(self, slopes: np.ndarray) -> np.ndarray:
        return self._summed(slopes, self.rows, self.basis, self.cells)

    def _summed(self, values: np.ndarray, rows: np.ndarray, basis: np.ndarray, cells: np.ndarray) -> np.ndarray:
        shape = self.data.ranks.shape
        if self.sparse:
            spread = csr_array((values, (self.likelihood.rows, self.likelihood.labels)), shape)
        else:
            spread = np.bincount(self.places, values, shape[0] * shape[1]).reshape(shape)
        return np.append(basis.T @ (spread.T @ rows), cells @ values)

    def squares(self) -> np.ndarray:
        """Each parameter's weighted sum of squares over the cells."""
        return self._summed(self.likelihood.weights, self.rows**2, self.basis**2, self.cells**2)

    def precision(self, alpha: float) -> np.ndarray:
        table = np.full((self.likelihood.n_labels, self.rows.shape[1]), float(alpha))
        table[:, 0] = self.likelihood.needed_precision() if self.data.label_features is None else 1
        return np.append(table, np.full(len(self.cells), WEAK_PRECISION))

    def fitted(self, parameters: np.ndarray) -> LogWorths:
        table, lines = self._per_label(parameters)
        constants = self.likelihood.centred(table[:, 0]) if self.data.label_features is None else table[:, 0]
        coefficients = np.zeros((self.data.X.shape[1], self.likelihood.n_labels))
        coefficients[self.columns] = self.axes @ table[:, 1:].T
        intercepts = constants - self.means @ coefficients[self.columns]
        return LogWorths(intercepts, coefficients, self.data.widths, lines if len(lines) else None)


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """Features × the axes along which the rows vary; the features themselves where finding those would take long."""
    rows, features = centred.shape
    if min(rows, features) > _MOST_AXES or not features:
        return eye_array(features, format="csr")
    if rows < features:
        return np.linalg.svd(centred, full_matrices=False)[2].T
    return np.linalg.eigh(centred.T @ centred)[1]
