"""Which subgroups of the rows differ: a small tree with a Plackett–Luce model in each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.instability import Instability, Split
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import EMPTY, Variable, row_columns, variable
from sgpnn_cli.rankings.forms import canonical, readable, slices

LEVEL = 0.01  # of each split's test
MOST_CONDITIONS = 3
SEGMENT_IDS, SMALLEST_SHARE = 10, 0.05  # of a segment
_RARE_IDS, _RARE_SHARE = 5, 0.01  # a category with fewer of the ids is rare
_LISTED = 3  # beyond this many categories, a rule names those that it leaves out, if they are fewer
_TOLERANCE = 1e-5
_TRIED = 5  # features that pass the test, in case the strongest cannot leave enough ids on both sides


@dataclass(frozen=True)
class _Step:
    """One side of a split, on the way from the root to a segment. `rows` took it, and `others` did not."""

    split: Split
    is_left: bool
    rows: np.ndarray
    others: np.ndarray
    p: float


def segments(sample: Sample, rng: np.random.Generator) -> pd.DataFrame:
    """A row per leaf, as in `Explanation.segments`."""
    data = sample.data
    variables = [_without_rare(variable(data, name), sample.units) for name in row_columns(data)]
    fewest = max(SEGMENT_IDS, int(SMALLEST_SHARE * (sample.units.max() + 1)))

    def grow(rows: np.ndarray, path: list[_Step]) -> Iterator[tuple[np.ndarray, list[_Step], np.ndarray]]:
        node = sample.take(rows)
        likelihood = node.likelihood()
        worths = likelihood.worths(_TOLERANCE)
        if variables and len(path) < MOST_CONDITIONS and node.units.max() + 1 >= fewest:
            scores = Instability(node, likelihood, worths)
            strength, p = scores.test([(each.values[rows], bool(each.levels)) for each in variables], rng)
            for index in np.argsort(-strength, kind="stable")[: min(_TRIED, np.count_nonzero(p <= LEVEL))]:
                if split := scores.split(variables[index], variables[index].values[rows], fewest):
                    for is_left, side in ((True, split.left), (False, ~split.left)):
                        yield from grow(rows[side], [*path, _Step(split, is_left, rows[side], rows[~side], p[index])])
                    return
        yield rows, path, np.where(likelihood.counts > 0, worths, np.nan)

    weights = np.ones(len(data)) if data.weights is None else data.weights
    records = [
        {
            "rule": " and ".join(map(" ".join, _conditions(path).items())) or "all rows",
            "rows": len(rows),
            "weight": weights[rows].sum(),
            "order": _order(sample, worths),
            "conditions": _conditions(path),
            "p": path[-1].p if path else np.nan,
        }
        | dict(zip("worth." + sample.labels, worths, strict=True))
        for rows, path, worths in grow(np.arange(len(data)), [])
    ]
    return pd.DataFrame(records, pd.RangeIndex(1, len(records) + 1, name="segment"))


def _order(sample: Sample, worths: np.ndarray) -> str:
    groups = sample.data.subgroups
    orders = [
        readable(canonical(-worths[None, at].round(4))[0], group.labels)
        for group, at in zip(groups, slices(sample.data.sizes), strict=True)
    ]
    return orders[0] if len(groups) == 1 else "; ".join(f"{g.name}: {o}" for g, o in zip(groups, orders, strict=True))


def _without_rare(feature: Variable, units: np.ndarray) -> Variable:
    """With its rare categories as one. A split that sorted them one by one would fit noise, and could not be read."""
    if not feature.levels:
        return feature
    ids = pd.Series(units).groupby(feature.values).nunique()
    rare = ids.index[ids < max(_RARE_IDS, _RARE_SHARE * (units.max() + 1))]
    if len(rare) < 2:
        return feature
    values = np.where(np.isin(feature.values, rare), len(feature.levels), feature.values)
    return replace(feature, values=values, levels=(*feature.levels, "a rare value"))


def _conditions(path: list[_Step]) -> dict[str, str]:
    """What the path says of each feature, such as `over 45` or `is north`."""
    by_feature: dict[str, list[_Step]] = {}
    for step in path:
        by_feature.setdefault(step.split.variable.name, []).append(step)
    return {name: _condition(steps[0].split.variable, steps) for name, steps in by_feature.items()}


def _condition(feature: Variable, steps: list[_Step]) -> str:
    inside = np.unique(feature.values[steps[-1].rows])
    known = inside[~np.isnan(inside)]
    if feature.levels or (len(known) <= 1 and not (known % 1).any()):
        outside = np.unique(feature.values[np.concatenate([step.others for step in steps])])
        negated = len(inside) > max(len(outside), _LISTED)
        names = [f"“{text}”" if "," in text else text for text in map(feature.text, outside if negated else inside)]
        return f"is {'not ' * negated}{', '.join(names[:-1])}{' or ' * (len(names) > 1)}{names[-1]}"
    cuts = [step for step in steps if not np.isnan(step.split.cut)]
    lows, highs = ([step.split.cut for step in cuts if step.is_left == left] for left in (False, True))
    bounds = [f"{'after' if feature.is_date else 'over'} {feature.text(max(lows))}"] if lows else []
    bounds += [f"up to {feature.text(min(highs))}"] if highs else []
    text = ", ".join(bounds) or f"is not {EMPTY}"
    return text if len(known) == len(inside) else f"{text} (or {EMPTY})"
