"""How each label's standing moves with a row feature, counted from the rankings themselves."""

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.instability import BinnedFeature, Instability
from sgpnn_cli.explanation.model import ROUGH, WorthModel
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.explanation.variables import (
    EMPTY,
    Variable,
    level_bins,
    place_variable,
    quantile_bins,
    readable_variables,
    row_features,
)
from sgpnn_cli.rankings.forms import has_preference, midranks, ranked_count

_MOST_FEATURES = 4
_SMALLEST_SHARE = 0.1  # of the leading feature's importance
_FEWEST_BINS, _MOST_BINS, _MOST_LEVELS = 3, 8, 10
_CELLS_PER_BIN = 25  # of an average label; a bin with fewer shows mostly noise
_COLUMNS = ["feature", "column", "kind", "bin", "value", "number", "label", "standing", "first", "rows"]


def those_that_matter(importance: pd.DataFrame, of_lines: float) -> list[str]:
    """The leading features whose importance is beyond chance. `of_lines` is the tau that line features may gain."""
    size = importance["importance"]
    is_large = size >= _SMALLEST_SHARE * max(size.max(), of_lines)
    return list(importance.index[(importance["low"] > 0) & is_large][:_MOST_FEATURES])


def effects(sample: Sample, line_terms: LineTerms, names: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """The table of `Explanation.effects`. A row feature shows the labels or the places, whichever it moves more."""
    if not names:
        return pd.DataFrame(columns=_COLUMNS)
    data, offer, lines = sample.data, sample.data.offer, np.flatnonzero(sample.compared)
    rows, standing = offer.rows[lines], offer.per_line(_standing, data.line_ranks)[lines]
    weights = sample.weights[rows]
    cells = pd.DataFrame({"label": offer.labels[lines], "weight": weights, "total": weights * standing})
    cells["first"] = weights * sample.first_places[lines]
    views = [] if sample.nameless else [(cells, sample.labels)]
    if line_terms.places and (place := place_variable(data)):
        places = np.nan_to_num(place.values[lines], nan=len(place.levels)).astype(int)
        views.append((cells.assign(label=places), f"{place.name}: " + pd.Index([*place.levels, EMPTY])))
    columns_of, tables = row_features(data), []
    for name in names:
        if views and (variables := readable_variables(data, data.X[columns_of[name]])):
            shown = _most_telling(sample, line_terms, variables, rng)
            table = max((_counted(view, shown, shown.values[rows], labels) for view, labels in views), key=_movement)
            kind = "category" if shown.levels else "date" if shown.is_date else "number"
            tables.append(table.assign(feature=name, kind=kind))
    return pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)


def _movement(table: pd.DataFrame) -> float:
    """The mean square between each label's bins. Chance makes it equally large for any number of labels."""
    totals = table.groupby("label")[["total", "weight"]].sum()
    squares = (table["total"] ** 2 / table["weight"]).sum() - (totals["total"] ** 2 / totals["weight"]).sum()
    return squares / max(len(table) - len(totals), 1)


def _standing(ranks: np.ndarray) -> np.ndarray:
    """The share of its row's other ranked labels that each label beats. A tie counts half."""
    count = np.where(has_preference(ranks), ranked_count(ranks), np.nan)[:, None]
    return (count - midranks(ranks)) / (count - 1)


def _counted(cells: pd.DataFrame, feature: Variable, values: np.ndarray, labels: pd.Index) -> pd.DataFrame:
    """The cells' mean standing and share of first places, for each label and each bin of their `values`."""
    if feature.levels:
        bins = level_bins(values, _MOST_LEVELS)
    else:
        wanted = len(cells) // (len(labels) * _CELLS_PER_BIN)
        bins = quantile_bins(values, int(np.clip(wanted, _FEWEST_BINS, _MOST_BINS)))
    members = [values[bins == index] for index in range(bins.max() + 1)]
    texts = np.array([_bin_text(feature, each) for each in members], object)
    means = np.array([np.nan if feature.levels else each.mean() for each in members])
    sums = cells.assign(bin=bins, rows=1).groupby(["bin", "label"], as_index=False).sum()
    sums = sums.assign(standing=sums["total"] / sums["weight"], first=sums["first"] / sums["weight"])
    return sums.assign(
        column=feature.name, value=texts[sums["bin"]], number=means[sums["bin"]], label=labels[sums["label"]]
    )


def _most_telling(
    sample: Sample, line_terms: LineTerms, variables: list[Variable], rng: np.random.Generator
) -> Variable:
    """Of a molecule's descriptors, the one along which the worths change most."""
    if len(variables) == 1:
        return variables[0]
    instability = Instability(WorthModel.fit(sample, line_terms, ROUGH))
    strength, _ = instability.test([BinnedFeature.of(feature) for feature in variables], np.arange(len(sample)), rng)
    return variables[strength.argmax()]


def _bin_text(feature: Variable, values: np.ndarray) -> str:
    distinct = np.unique(values)
    if len(distinct) == 1:
        return feature.rounded(distinct[0])
    if feature.levels:
        return f"{len(distinct):,} others"
    if feature.is_date:
        return f"{feature.text(np.floor(distinct[0]))} to {feature.text(np.floor(distinct[-1]))}"
    digits = 1 - int(np.floor(np.log10(distinct[-1] - distinct[0])))  # two digits of the bin's width
    return " to ".join(feature.text(round(float(end), max(digits, 0))) for end in distinct[[0, -1]])
