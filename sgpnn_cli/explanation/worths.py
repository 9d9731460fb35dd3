"""What is preferred overall: Plackett–Luce worths and coefficients, with standard errors by id."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from scipy.special import expit, softmax, stdtrit

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.likelihood import Likelihood

_STEP = 1e-6  # of the differences of the gradient that give the information matrix
_FLAT_PRECISION = 1e-3  # on a standardised feature's coefficient: finite even if the feature predicts every choice
_COEFFICIENTS = ["kind", "coefficient", "se", "low", "high", "model"]


@dataclass(frozen=True)
class Overall:
    """The model without features. The tables are those of `Explanation`."""

    worths: pd.DataFrame
    beats: pd.DataFrame
    separated: pd.DataFrame


def critical(units: np.ndarray | float) -> np.ndarray:
    """How many standard errors a 95% interval reaches to each side, for an estimate from this many ids."""
    return stdtrit(np.maximum(units - 1, 1), 0.975)


def overall(sample: Sample) -> Overall:
    likelihood, labels = sample.likelihood(), sample.labels
    estimate, covariance, units = _fit(sample, likelihood, constants=True)
    covariance = likelihood.centred(likelihood.centred(covariance).T)
    worth = np.where(likelihood.counts > 0, likelihood.centred(estimate), np.nan)
    variance = np.diag(covariance)
    se = np.where(likelihood.counts > 0, np.sqrt(variance), np.nan)
    margin = critical(units) * se
    subgroup = np.repeat(np.arange(len(likelihood.widths)), likelihood.widths)
    first = np.full(len(labels), np.nan)
    for at in slices(likelihood.widths):
        if len(seen := at.start + np.flatnonzero(likelihood.counts[at])):
            first[seen] = softmax(worth[seen])
    table = pd.DataFrame(
        {"worth": worth, "low": worth - margin, "high": worth + margin, "se": se, "first": first}
        | {"rows": np.bincount(likelihood.labels, minlength=len(labels))}
        | {"component": _numbered(likelihood.components("strong"), subgroup, likelihood.counts > 0)},
        labels,
    )

    lead = np.where(subgroup[:, None] == subgroup, worth[:, None] - worth, np.nan)
    spread = np.sqrt(np.maximum(variance[:, None] + variance - 2 * covariance, 0))
    reach, linked = critical(units), likelihood.components("weak")
    separated = (np.abs(lead) > np.maximum(reach[:, None], reach) * spread) & (linked[:, None] == linked)
    order = np.lexsort((-worth, subgroup))
    beats, apart = (pd.DataFrame(matrix, labels, labels).iloc[order, order] for matrix in (expit(lead), separated))
    return Overall(table.iloc[order], beats, apart)


def _numbered(component: np.ndarray, subgroup: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """Each subgroup's components numbered from 1, largest first. A label that was never compared has 0."""
    numbers = np.zeros(len(component), int)
    for index in np.unique(subgroup[compared]):
        at = compared & (subgroup == index)
        _, member, sizes = np.unique(component[at], return_inverse=True, return_counts=True)
        numbers[at] = np.argsort(np.argsort(-sizes, kind="stable"))[member] + 1
    return numbers


def coefficients(sample: Sample) -> pd.DataFrame:
    """Line features beside a constant per label, and label features in place of those constants."""
    data, likelihood = sample.data, sample.likelihood()
    lines = pd.DataFrame(
        {
            name: data.X[columns].to_numpy(float)[likelihood.rows, likelihood.labels]
            for name, columns in data.line_features.items()
        },
        pd.RangeIndex(len(likelihood.rows)),
    )
    lines = lines.loc[:, lines.nunique() > 1]
    tables = [_coefficients(sample, likelihood, lines, True).assign(kind="line", model="joint")] if lines.size else []

    described = _label_terms(data.label_features, likelihood.counts > 0)
    if described:
        joint = pd.concat(described, axis=1)
        values = joint.fillna(joint.mean()).to_numpy()
        rank = np.linalg.matrix_rank(likelihood.centred(values.T / values.std(axis=0)[:, None]))
        model, sets = ("joint", [joint]) if rank == joint.shape[1] else ("alone", described)
        for terms in sets:
            cells = pd.concat([terms.iloc[likelihood.labels].reset_index(drop=True), lines], axis=1)
            table = _coefficients(sample, likelihood, cells, False).iloc[: terms.shape[1]]
            tables.append(table.assign(kind="label", model=model))
    table = pd.concat(tables)[_COEFFICIENTS] if tables else pd.DataFrame(columns=_COEFFICIENTS)
    return table.rename_axis("feature")


def _label_terms(features: pd.DataFrame | None, compared: np.ndarray) -> list[pd.DataFrame]:
    """For each label feature that varies, its columns: the number, or each category against the most common one."""
    if features is None:
        return []
    terms, partitions = [], set()
    for name, column in features.reset_index(drop=True).items():
        counts = column[compared].value_counts()
        levels = counts.index[counts > 0]
        if len(levels) > 1 and column.dtype.kind in "biuf":
            terms.append(column.astype(float).to_frame())
        elif 1 < len(levels) < compared.sum():  # a category per label would only repeat the worths
            if (partition := pd.factorize(column)[0].tobytes()) in partitions:
                continue  # another name for an earlier feature
            partitions.add(partition)
            contrasts = {f"{name}: {level} against {levels[0]}": column == level for level in levels[1:]}
            terms.append(pd.DataFrame(contrasts).astype(float))
    return terms


def _coefficients(sample: Sample, likelihood: Likelihood, cells: pd.DataFrame, constants: bool) -> pd.DataFrame:
    """Of features with a value for each ranked cell, in their own units. An empty value counts as the mean."""
    values = cells.to_numpy(float)
    spread = np.nanstd(values, axis=0)
    standardised = np.nan_to_num((values - np.nanmean(values, axis=0)) / spread)
    estimate, covariance, units = _fit(sample, likelihood, constants, standardised)
    last = slice(-len(spread), None)
    value, se = estimate[last] / spread, np.sqrt(np.diag(covariance)[last]) / spread
    margin = critical(units[last]) * se
    return pd.DataFrame({"coefficient": value, "se": se, "low": value - margin, "high": value + margin}, cells.columns)


def _fit(
    sample: Sample, likelihood: Likelihood, constants: bool, features: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The estimate, its sandwich covariance, and the effective number of ids behind each parameter.

    The plain sandwich is too small for a label that few ids rank. As in Morel, Bokossa and Neerchal's correction, one
    id's worth of the model's own information is added to it.
    """
    parts, precisions = ([likelihood.constants()], [likelihood.needed_precision()]) if constants else ([], [])
    if features is not None:
        parts.append(csr_array(features))
        precisions.append(np.full(features.shape[1], _FLAT_PRECISION))
    design, precision = csr_array(hstack(parts)), np.concatenate(precisions)
    estimate = likelihood.maximise(design, precision, design.power(2).T @ likelihood.weights)

    gradient = likelihood.gradient(design, estimate)[1]
    steps = np.eye(len(estimate)) * _STEP
    information = np.array([gradient - likelihood.gradient(design, estimate + step)[1] for step in steps]) / _STEP
    information = (information + information.T) / 2

    def by_id(values: np.ndarray) -> csr_array:
        cells = np.arange(len(values))
        return csr_array((values, (sample.units[likelihood.rows], cells)))

    slopes = likelihood.evaluate(design @ estimate)[1]
    scores = by_id(slopes * (np.sqrt(likelihood.weights) if sample.counted else likelihood.weights)) @ design
    exposure = by_id(likelihood.weights) @ (design != 0)
    units = exposure.sum(axis=0)
    if not sample.counted:
        units = units**2 / np.maximum(exposure.power(2).sum(axis=0), 1e-300)
    units = np.maximum(units, 1)
    meat = (scores.T @ scores).toarray() + information / np.sqrt(np.outer(units, units)) + np.diag(precision)

    bread = information + np.diag(precision)
    if constants:  # fix what the data leaves open: each subgroup's mean, and labels that were never compared
        for at in slices(likelihood.widths):
            seen = likelihood.counts[at] > 0
            bread[at, at] += np.outer(seen, seen) * np.diag(bread)[at].mean() / len(seen) + np.diag(~seen)
    inverse = np.linalg.inv(bread)
    return estimate, inverse @ meat @ inverse, units
