"""What is preferred overall: the labels' worths and the line features' coefficients, with their intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from sgpnn_cli.explanation.covariance import Sandwich
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.rankings.forms import permutation, slices
from sgpnn_cli.stats.by_id import t_multiplier


@dataclass(frozen=True)
class Estimates:
    """Three tables of `Explanation`, with the rows in the labels' own order. `worths` lacks `first` and `rows`."""

    worths: pd.DataFrame
    separated: pd.DataFrame
    coefficients: pd.DataFrame


def estimates(sandwich: Sandwich) -> Estimates:
    return Estimates(_worths(sandwich), _separated(sandwich), _coefficients(sandwich))


def coefficient_table(
    names: list[str],
    values: np.ndarray,
    errors: np.ndarray,
    freedom: np.ndarray | int,
    kind: str | list[str],
    model: str,
) -> pd.DataFrame:
    """Rows of `Explanation.coefficients`, from estimates, their standard errors and their degrees of freedom."""
    margin = t_multiplier(freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):  # labels that lie exactly on a line leave no error
        p = 2 * stdtr(np.maximum(freedom, 1), -np.abs(values) / errors)
    columns = {"coefficient": values, "se": errors, "low": values - margin, "high": values + margin, "p": p}
    return pd.DataFrame({"kind": kind, **columns, "model": model}, pd.Index(names, name="feature", dtype=object))


def _coefficients(sandwich: Sandwich) -> pd.DataFrame:
    model, line_terms = sandwich.model, sandwich.model.line_terms
    names = [term.name for term in line_terms.terms]
    kinds = ["line"] * len(line_terms.features) + ["place"] * len(line_terms.places)
    errors = np.sqrt(sandwich.covariance.variances[model.slopes]) / model.units
    return coefficient_table(names, model.coefficients, errors, sandwich.freedom[model.slopes], kinds, "joint")


def _worths(sandwich: Sandwich) -> pd.DataFrame:
    model, at, worth = sandwich.model, sandwich.model.constants, sandwich.model.worths
    se = np.where(np.isnan(worth), np.nan, np.sqrt(sandwich.covariance.variances[at]))
    margin = t_multiplier(sandwich.freedom[at]) * se
    columns = {"worth": worth, "low": worth - margin, "high": worth + margin, "se": se}
    return pd.DataFrame(columns | {"component": _components(model)[at]}, model.sample.labels[at])


def _separated(sandwich: Sandwich) -> pd.DataFrame:
    """Labels × leading labels: whether their difference's interval leaves out 0. Never if nothing links them."""
    model, covariance, at = sandwich.model, sandwich.covariance, sandwich.model.constants
    worth, leading, labels = model.worths, model.leading, model.sample.labels[at]
    variance, linked = covariance.variances[at], model.likelihood.components("weak")[at]
    se = np.sqrt(np.maximum(variance[:, None] + variance[leading] - 2 * covariance.with_leading, 0))
    multiplier = t_multiplier(sandwich.freedom[at])
    apart = np.abs(worth[:, None] - worth[leading]) > np.maximum.outer(multiplier, multiplier[leading]) * se
    return pd.DataFrame(apart & (linked[:, None] == linked[leading]), labels, labels[leading])


def _components(model: WorthModel) -> np.ndarray:
    """Each label's set of labels that beat each other, numbered by size in each subgroup. 0 if never compared."""
    component = model.likelihood.components("strong")
    numbers = np.zeros(len(component), int)
    for labels in slices(model.likelihood.widths):
        at = labels.start + np.flatnonzero(model.likelihood.counts[labels])
        _, member, sizes = np.unique(component[at], return_inverse=True, return_counts=True)
        numbers[at] = permutation(-sizes[None])[0, member]
    return numbers
