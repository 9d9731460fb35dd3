"""How each label's standing moves with a feature, counted from the rankings themselves."""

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
    row_features,
    variable,
    without_embeddings,
)
from sgpnn_cli.rankings.forms import has_preference, midranks, ranked_count

ANY_LABEL = "any label"
_MOST_FEATURES = 4
_SMALLEST_SHARE = 0.1  # of the leading feature's importance
_FEWEST_BINS, _MOST_BINS, _MOST_LEVELS = 3, 8, 10
_CELLS_PER_BIN = 25  # of an average label; a bin with fewer shows mostly noise
_MOST_LABELS = 12  # beyond this, a line feature's effect is counted over all labels together
_COLUMNS = ["feature", "column", "kind", "bin", "value", "label", "standing", "rows"]


def those_that_matter(importance: pd.DataFrame) -> list[str]:
    """The leading features whose importance is beyond chance."""
    size = importance["importance"]
    return list(importance.index[(importance["low"] > 0) & (size >= _SMALLEST_SHARE * size.max())][:_MOST_FEATURES])


def effects(sample: Sample, line_terms: LineTerms, names: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """The table of `Explanation.effects`. A row feature shows the labels or the places, whichever it moves more."""
    if not names:
        return pd.DataFrame(columns=_COLUMNS)
    data, offer, lines = sample.data, sample.data.offer, np.flatnonzero(sample.compared)
    rows, standing = offer.rows[lines], offer.per_line(_standing, data.line_ranks)[lines]
    cells = pd.DataFrame({"label": offer.labels[lines], "weight": sample.weights[rows], "standing": standing})
    views = [] if sample.nameless else [(cells, sample.labels)]
    if line_terms.places and (place := place_variable(data)):
        places = np.nan_to_num(place.values[lines], nan=len(place.levels)).astype(int)
        views.append((cells.assign(label=places), f"{place.name}: " + pd.Index([*place.levels, EMPTY])))
    columns_of, readable, tables = row_features(data), without_embeddings(data, data.X).columns, []
    for name in names:
        if name in columns_of and views and columns_of[name][0] in readable:
            shown = _most_telling(sample, line_terms, columns_of[name], rng)
            table = max((_counted(view, shown, shown.values[rows], labels) for view, labels in views), key=_movement)
            tables.append(table.assign(feature=name, kind="category" if shown.levels else "number"))
        elif name not in columns_of:
            shown = variable(data, offer.values[name])
            if sample.nameless or len(sample.labels) > _MOST_LABELS:
                table = _counted(cells.assign(label=0), shown, shown.values[lines], pd.Index([ANY_LABEL]))
            else:
                table = _counted(cells, shown, shown.values[lines], sample.labels)
            tables.append(table.assign(feature=name, kind="line category" if shown.levels else "line"))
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
    """The cells' mean standing for each label and each bin of their `values`."""
    if feature.levels:
        bins = level_bins(values, _MOST_LEVELS)
    else:
        wanted = len(cells) // (len(labels) * _CELLS_PER_BIN)
        bins = quantile_bins(values, int(np.clip(wanted, _FEWEST_BINS, _MOST_BINS)))
    texts = np.array([_bin_text(feature, values[bins == index]) for index in range(bins.max() + 1)], object)
    weighted = cells.assign(bin=bins, total=cells["weight"] * cells["standing"], rows=1)
    sums = weighted.groupby(["bin", "label"], as_index=False).sum()
    standing = sums["total"] / sums["weight"]
    return sums.assign(column=feature.name, value=texts[sums["bin"]], label=labels[sums["label"]], standing=standing)


def _most_telling(sample: Sample, line_terms: LineTerms, columns: list[str], rng: np.random.Generator) -> Variable:
    """Of a molecule's descriptors, the one along which the worths change most."""
    variables = [variable(sample.data, sample.data.X[column]) for column in columns]
    if len(variables) == 1:
        return variables[0]
    instability = Instability(WorthModel.fit(sample, line_terms, ROUGH))
    strength, _ = instability.test([BinnedFeature.of(feature) for feature in variables], np.arange(len(sample)), rng)
    return variables[strength.argmax()]


def _bin_text(feature: Variable, values: np.ndarray) -> str:
    distinct = np.unique(values)
    if len(distinct) == 1:
        exact = feature.is_date or distinct[0] % 1 == 0
        return feature.text(distinct[0] if exact else float(f"{distinct[0]:.5g}"))
    if feature.levels:
        return f"{len(distinct):,} others"
    if feature.is_date:
        return f"{feature.text(np.floor(distinct[0]))} to {feature.text(np.floor(distinct[-1]))}"
    digits = 1 - int(np.floor(np.log10(distinct[-1] - distinct[0])))  # two digits of the bin's width
    return " to ".join(feature.text(round(float(end), max(digits, 0))) for end in distinct[[0, -1]])
