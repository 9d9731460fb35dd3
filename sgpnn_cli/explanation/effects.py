"""How each label's standing moves with a feature, counted from the rankings themselves."""

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.instability import Instability
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import Variable, features, level_bins, quantile_bins, variable
from sgpnn_cli.rankings.forms import has_preference, midranks, ranked_count, slices

MOST_FEATURES = 4
_SMALLEST_SHARE = 0.1  # of the leading feature's importance
_MOST_BINS, _MOST_LEVELS = 8, 10
_CELLS_PER_BIN = 25  # of an average label; a bin with fewer shows mostly noise
_COLUMNS = ["feature", "column", "kind", "bin", "value", "label", "standing", "rows"]


def those_that_matter(importance: pd.DataFrame) -> list[str]:
    """The leading features whose importance is beyond chance."""
    size = importance["importance"]
    return list(importance.index[(importance["low"] > 0) & (size >= _SMALLEST_SHARE * size.max())][:MOST_FEATURES])


def effects(sample: Sample, names: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """The table of `Explanation.effects`."""
    data, tables = sample.data, []
    standing = np.hstack([_standing(data.ranks[:, at]) for at in slices(data.sizes)])
    rows, labels = np.nonzero(~np.isnan(standing))
    cells = pd.DataFrame({"label": labels, "weight": sample.weights[rows]})
    cells["total"] = cells["weight"] * standing[rows, labels]
    most = int(np.clip(len(cells) // (standing.shape[1] * _CELLS_PER_BIN), 3, _MOST_BINS))
    for name in names:
        columns = features(data)[name]
        if name in data.line_features:
            shown, values = Variable(name, np.zeros(0)), data.X[columns].to_numpy(float)[rows, labels]
        else:
            shown = _most_telling(sample, [variable(data, column) for column in columns], rng)
            values = shown.values[rows]
        bins = level_bins(values, _MOST_LEVELS) if shown.levels else quantile_bins(values, most)
        texts = [_bin_text(shown, values[bins == index]) for index in range(bins.max() + 1)]
        sums = cells.groupby([bins, "label"]).agg(total=("total", "sum"), weight=("weight", "sum"), rows=("total", len))
        place, label = (sums.index.get_level_values(level) for level in (0, 1))
        kind = "line" if name in data.line_features else "category" if shown.levels else "number"
        known = {"feature": name, "column": shown.name, "kind": kind, "bin": place, "value": np.take(texts, place)}
        tables.append(sums.assign(**known, label=sample.labels[label], standing=sums["total"] / sums["weight"]))
    return pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)


def _standing(ranks: np.ndarray) -> np.ndarray:
    """The share of its row's other ranked labels that each label beats. A tie counts half."""
    count = np.where(has_preference(ranks), ranked_count(ranks), np.nan)[:, None]
    return (count - midranks(ranks)) / (count - 1)


def _most_telling(sample: Sample, variables: list[Variable], rng: np.random.Generator) -> Variable:
    """Of a molecule's descriptors, the one along which the worths change most."""
    if len(variables) == 1:
        return variables[0]
    likelihood = sample.likelihood()
    scores = Instability(sample, likelihood, likelihood.worths())
    return variables[scores.test([(each.values, bool(each.levels)) for each in variables], rng)[0].argmax()]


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
