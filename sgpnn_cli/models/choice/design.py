"""The design of a linear model of lines, without a matrix of lines × parameters."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import eye_array
from scipy.sparse.linalg import LinearOperator

from sgpnn_cli.models.choice.terms import Columns, Groups, Product, Term, Variables
from sgpnn_cli.models.contract import Training
from sgpnn_cli.rankings.forms import slices

_MOST_AXES = 1000


class Effect(NamedTuple):
    """A term to fit. If it is `described`, the labels' coefficients are a linear function of their features."""

    of: Columns
    by: Groups
    described: bool = False


def is_possible(effect: Effect, data: Training) -> bool:
    """Whether the data has what the effect needs."""
    offer = data.offer
    has_groups = {"label": not offer.nameless, "rival": not offer.nameless, "place": offer.places is not None}
    if not has_groups.get(effect.by, True) or (effect.described and data.label_features is None):
        return False
    if effect.of == "row":
        return bool(np.ptp(data.X, axis=0).any())
    return effect.of == "one" or offer.values is not None


class Design(LinearOperator):
    """From the parameters to the values of some `lines`. `runs` says where each of the `effects` has its parameters.

    Row and label features are turned to their principal axes, which changes no ridge solution but makes the search
    short.
    """

    def __init__(self, data: Training, lines: np.ndarray, effects: list[Effect]) -> None:
        self.effects, self._data = effects, data
        variables = Variables(data, data.widths)
        self._products = []
        for effect in effects:
            table, at = variables.columns(effect.of)
            table = self._row_table if effect.of == "row" else table.astype(np.float64)
            groups = variables.groups(effect.by)
            count = sum(data.widths) if effect.by in ("label", "rival") else groups.max(initial=0) + 1
            self._products.append(Product(table, at[lines], groups[lines], count))
        self._bases = [self._label_basis if effect.described else None for effect in effects]
        sizes = [
            (product.count if basis is None else basis.shape[1]) * product.table.shape[1]
            for product, basis in zip(self._products, self._bases, strict=True)
        ]
        self.runs = slices(sizes)
        super().__init__(np.float64, (len(lines), sum(sizes)))

    @cached_property
    def _row_axes(self) -> tuple[np.ndarray, Any]:
        """The row features' means, and features × axes."""
        means = self._data.X.mean(axis=0, dtype=np.float64)
        return means, _principal_axes(self._data.X - means)

    @cached_property
    def _row_table(self) -> np.ndarray:
        means, axes = self._row_axes
        return (self._data.X - means) @ axes

    @cached_property
    def _label_basis(self) -> np.ndarray:
        """Labels × axes, scaled so that all features together have the variance of one."""
        assert self._data.label_features is not None
        described = self._data.label_features.astype(np.float64)
        return described @ _principal_axes(described) / np.sqrt(described.shape[1])

    def _coefficients(self, parameters: np.ndarray) -> list[np.ndarray]:
        """Groups × columns for each effect."""
        tables = []
        for run, product, basis in zip(self.runs, self._products, self._bases, strict=True):
            table = parameters[run].reshape(-1, product.table.shape[1])
            tables.append(table if basis is None else basis @ table)
        return tables

    def _matvec(self, parameters: np.ndarray) -> np.ndarray:
        values = np.zeros(self.shape[0])
        for product, coefficients in zip(self._products, self._coefficients(parameters), strict=True):
            values += product.values(coefficients)
        return values

    def _rmatvec(self, slopes: np.ndarray) -> np.ndarray:
        return self._totals(slopes, lambda table: table)

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """Each parameter's weighted sum of squares over the lines."""
        return self._totals(weights, np.square)

    def _totals(self, weights: np.ndarray, power: Any) -> np.ndarray:
        totals = np.empty(self.shape[1])
        for run, product, basis in zip(self.runs, self._products, self._bases, strict=True):
            table = product.totals(weights, power(product.table))
            totals[run] = (table if basis is None else power(basis).T @ table).ravel()
        return totals

    def terms(self, parameters: np.ndarray) -> list[Term]:
        """The fitted model, on the row features as they are."""
        sums: dict[tuple[Columns, Groups], Any] = defaultdict(float)
        for effect, coefficients in zip(self.effects, self._coefficients(parameters), strict=True):
            if effect.of == "row":
                means, axes = self._row_axes
                coefficients = coefficients @ axes.T
                sums["one", effect.by] -= coefficients @ means[:, None]
            sums[effect.of, effect.by] += coefficients
        return [Term(of, by, coefficients) for (of, by), coefficients in sums.items()]


def _principal_axes(table: np.ndarray) -> Any:
    """Columns × the axes along which the rows vary; the columns themselves where finding those would take long."""
    rows, columns = table.shape
    if min(rows, columns) > _MOST_AXES:
        return eye_array(columns, format="csr")
    if rows < columns:
        return np.linalg.svd(table, full_matrices=False)[2].T
    return np.linalg.eigh(table.T @ table)[1]
