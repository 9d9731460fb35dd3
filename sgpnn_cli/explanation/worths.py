"""What is preferred overall: the labels' worths and the line features' coefficients, with their intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from sgpnn_cli.explanation.covariance import Covariance, Sandwich
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.stats.by_id import t_multiplier


@dataclass(frozen=True)
class Estimates:
    """Three tables of `Explanation`, with the rows in the labels' own order. `worths` lacks `first` and `rows`."""

    worths: pd.DataFrame
    separated: pd.DataFrame
    coefficients: pd.DataFrame


def estimates(sandwich: Sandwich) -> Estimates:
    model, line_terms = sandwich.model, sandwich.model.line_terms
    covariance, freedom = sandwich.covariance, sandwich.freedom
    constants, slopes = model.constants, model.slopes
    names = [term.name for term in line_terms.terms]
    kinds = np.repeat(["line", "place"], [len(line_terms.features), len(line_terms.places)])
    errors = np.sqrt(covariance.variances[slopes]) / model.units
    coefficients = coefficient_table(names, model.coefficients, errors, freedom[slopes], kinds, "joint")
    if model.sample.nameless:
        no_labels = model.sample.labels[:0]
        worths = pd.DataFrame(index=no_labels, columns=["worth", "low", "high", "se", "component"], dtype=float)
        return Estimates(worths, pd.DataFrame(index=no_labels, columns=no_labels, dtype=bool), coefficients)
    margins = t_multiplier(freedom[constants])
    return Estimates(_worths(model, covariance, margins), _separated(model, covariance, margins), coefficients)


def coefficient_table(
    names: list[str],
    values: np.ndarray,
    errors: np.ndarray,
    freedom: np.ndarray | int,
    kind: str | np.ndarray,
    model: str,
) -> pd.DataFrame:
    """Rows of `Explanation.coefficients`, from estimates, their standard errors and their degrees of freedom."""
    margin = t_multiplier(freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):  # labels that lie exactly on a line leave no error
        p = 2 * stdtr(np.maximum(freedom, 1), -np.abs(values) / errors)
    columns = {"coefficient": values, "se": errors, "low": values - margin, "high": values + margin, "p": p}
    return pd.DataFrame({"kind": kind, **columns, "model": model}, pd.Index(names, name="feature", dtype=object))


def _worths(model: WorthModel, covariance: Covariance, reaches: np.ndarray) -> pd.DataFrame:
    worth = model.worths
    se = np.where(np.isnan(worth), np.nan, np.sqrt(covariance.variances[model.constants]))
    columns = {"worth": worth, "low": worth - reaches * se, "high": worth + reaches * se, "se": se}
    return pd.DataFrame(columns | {"component": _components(model)}, model.sample.labels)


def _separated(model: WorthModel, covariance: Covariance, reaches: np.ndarray) -> pd.DataFrame:
    """Labels × leading labels: whether their difference's interval leaves out 0. Never if nothing links them."""
    worth, leading, labels = model.worths, model.leading, model.sample.labels
    variance, linked = covariance.variances[model.constants], model.likelihood.components("weak")
    se = np.sqrt(np.maximum(variance[:, None] + variance[leading] - 2 * covariance.with_leading, 0))
    apart = np.abs(worth[:, None] - worth[leading]) > np.maximum(reaches[:, None], reaches[leading]) * se
    return pd.DataFrame(apart & (linked[:, None] == linked[leading]), labels, labels[leading])


def _components(model: WorthModel) -> np.ndarray:
    """Each label's set of labels that beat each other, numbered by size in each subgroup. 0 if never compared."""
    component = model.likelihood.components("strong")
    numbers = np.zeros(len(component), int)
    for labels in slices(model.likelihood.widths):
        at = labels.start + np.flatnonzero(model.likelihood.counts[labels])
        _, member, sizes = np.unique(component[at], return_inverse=True, return_counts=True)
        place_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
        numbers[at] = place_by_size[member] + 1
    return numbers
