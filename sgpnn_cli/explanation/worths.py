"""What is preferred overall: the labels' worths and the line features' coefficients, with their intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.stats.by_id import t_multiplier


@dataclass(frozen=True)
class Estimates:
    """Three tables of `Explanation`, with the labels in the data's order. `worths` lacks `first` and `rows`."""

    worths: pd.DataFrame
    separated: pd.DataFrame
    coefficients: pd.DataFrame


def estimates(model: WorthModel) -> Estimates:
    covariance, freedom = model.covariance(), model.effective_ids() - 1
    constants, slopes = model.constants, model.slopes
    names = [term.name for term in model.line_terms.terms]
    errors = np.sqrt(np.diag(covariance)[slopes]) / model.units
    coefficients = coefficient_table(names, model.coefficients, errors, freedom[slopes], "line", "joint")
    if model.sample.nameless:
        no_labels = model.sample.labels[:0]
        worths = pd.DataFrame(index=no_labels, columns=["worth", "low", "high", "se", "component"], dtype=float)
        return Estimates(worths, pd.DataFrame(index=no_labels, columns=no_labels, dtype=bool), coefficients)
    centred = model.likelihood.centred
    of_worths = centred(centred(covariance[constants, constants]).T)
    margins = t_multiplier(freedom[constants])
    return Estimates(_worths(model, of_worths, margins), _separated(model, of_worths, margins), coefficients)


def coefficient_table(
    names: list[str], values: np.ndarray, errors: np.ndarray, freedom: np.ndarray | int, kind: str, model: str
) -> pd.DataFrame:
    """Rows of `Explanation.coefficients`, from estimates, their standard errors and their degrees of freedom."""
    margin = t_multiplier(freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):  # labels that lie exactly on a line leave no error
        p = 2 * stdtr(np.maximum(freedom, 1), -np.abs(values) / errors)
    columns = {"coefficient": values, "se": errors, "low": values - margin, "high": values + margin, "p": p}
    return pd.DataFrame({"kind": kind, **columns, "model": model}, pd.Index(names, name="feature", dtype=object))


def subgroup_numbers(model: WorthModel) -> np.ndarray:
    """Each label's subgroup."""
    widths = model.likelihood.widths
    return np.repeat(np.arange(len(widths)), widths)


def _worths(model: WorthModel, covariance: np.ndarray, reaches: np.ndarray) -> pd.DataFrame:
    worth = model.worths
    se = np.where(np.isnan(worth), np.nan, np.sqrt(np.diag(covariance)))
    columns = {"worth": worth, "low": worth - reaches * se, "high": worth + reaches * se, "se": se}
    return pd.DataFrame(columns | {"component": _components(model)}, model.sample.labels)


def _separated(model: WorthModel, covariance: np.ndarray, reaches: np.ndarray) -> pd.DataFrame:
    """Labels × labels: whether the interval of their difference leaves out 0. Never for labels that nothing links."""
    worth, variance, linked = model.worths, np.diag(covariance), model.likelihood.components("weak")
    se = np.sqrt(np.maximum(variance[:, None] + variance - 2 * covariance, 0))
    apart = np.abs(worth[:, None] - worth) > np.maximum(reaches[:, None], reaches) * se
    return pd.DataFrame(apart & (linked[:, None] == linked), model.sample.labels, model.sample.labels)


def _components(model: WorthModel) -> np.ndarray:
    """Each label's set of labels that beat each other, numbered by size in each subgroup. 0 if never compared."""
    component, subgroup = model.likelihood.components("strong"), subgroup_numbers(model)
    compared = model.likelihood.counts > 0
    numbers = np.zeros(len(component), int)
    for index in np.unique(subgroup[compared]):
        at = compared & (subgroup == index)
        _, member, sizes = np.unique(component[at], return_inverse=True, return_counts=True)
        place_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
        numbers[at] = place_by_size[member] + 1
    return numbers
