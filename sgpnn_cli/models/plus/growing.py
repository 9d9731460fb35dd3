"""Growing a forest of extremely randomised trees on binned features, for many targets at once."""

from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import numpy as np

from sgpnn_cli.models.growing import kernels
from sgpnn_cli.models.growing.joining import Tree, joined
from sgpnn_cli.models.growing.kernels import BEYOND_CHANCE, BY_CHANCE, Examples, Workspace
from sgpnn_cli.models.plus.members import ForestMember

ROWS_PER_BIN = 4  # cuts lie on a grid that is coarser than the rows, so they do not trace a row's values
_LEAST_BINS, _MOST_BINS = 12, 255  # a bin number is one byte
_MOST_AXES = 8  # principal axes of the targets that cuts are judged on; more cost time and gain nothing
_POWER_ITERATIONS = 4  # the axes need not be exact
_JUDGED_ROWS = 256  # of a node: enough to tell a good cut from a bad one
_MIN_VARIANCE = 1e-5  # of the guide's total. Less is the rounding of float32, so such a node is not cut
_FREE_WORK = 8000  # rows × tries that a node may always spend, so that few rows can search many features

_LEAST_TREES = 4
_TREES_POWER = 1.5  # a trial saves more on trees than on rows, since fewer trees change its standing less
_MOST_LEAVES, _MOST_LEAF_VALUES = 250_000, 3_000_000  # per forest; they bound the size of the model file
_LEAVES_PER_ROW = 0.6  # with a `min_leaf` of 1; a leaf holds about 1.7 times its least number of rows
_LEAF_STEPS = 16_000  # for the target that is furthest from the mean; the sum of two fits in int16

_REFOCUS_AFTER = (2, 4, 8, 16)  # trees; then the features' chances are set anew from their records
_CHANCE_RECORD = 0.02  # a record of this size arises by chance, so no feature counts as worse
_RECORD_PRIOR = 0.1  # of the mean feature's tries: it damps the record of a feature that was rarely tried
_LEAST_DRAWS, _DRAWS_PER_FEATURE = 4096, 8  # the length of the list that features are drawn from


@dataclass(frozen=True)
class TreeSettings:
    """The settings of a forest. With `focus`, a feature is drawn the more often, the more its cuts have explained."""

    trees: int = 64
    feature_share: float = 1 / 3  # that a node tries, between `least_tries` and `most_tries`
    least_tries: int = 2
    most_tries: int = 16
    min_leaf: int = 1
    focus: float = 0.5  # the share of the draws that follows the features' records
    focus_power: float = 1.0  # above 1, the best features get more than their share of those
    shrinkage: float = 0.0  # in rows: of a leaf towards its ancestors
    most_rows: int = 20_000  # per tree


class Binned(NamedTuple):
    """Features as bin numbers. `chances` are the features' relative chances of being drawn, before any focus."""

    bins: np.ndarray  # features × rows
    bounds: np.ndarray  # features × bins: each bin's largest value
    chances: np.ndarray

    def take(self, rows: np.ndarray) -> "Binned":
        return self._replace(bins=self.bins.take(rows, axis=1))


def binned(X: np.ndarray, sample: np.ndarray) -> Binned:
    """`X` in bins whose bounds lie halfway from a quantile of the `sample` to its next larger value."""
    count = int(np.clip(len(sample) // ROWS_PER_BIN, _LEAST_BINS, _MOST_BINS))
    sorted_columns = np.sort(np.vstack([sample, np.full(X.shape[1], np.inf, np.float32)]).T, axis=1)
    quantile_rows = np.linspace(0, len(sample) - 1, count).astype(int)
    bounds = np.zeros((X.shape[1], _MOST_BINS), np.float32)
    bins = np.empty((X.shape[1], len(X)), np.uint8)
    for feature, values in enumerate(sorted_columns):
        quantiles = values[quantile_rows]
        next_larger = values[values.searchsorted(quantiles, "right")]
        bounds[feature, :count] = (quantiles + next_larger) / 2
        bins[feature] = bounds[feature, :count].searchsorted(X[:, feature])
    return Binned(bins, bounds, np.ones(X.shape[1]))


def principal_components(targets: np.ndarray) -> np.ndarray:
    """Rows × at most `_MOST_AXES`: the centred targets, 0 where unknown, along their leading principal axes."""
    means = np.nansum(targets, axis=0) / (~np.isnan(targets)).sum(axis=0).clip(1)
    centred = np.nan_to_num(targets - means)
    if centred.shape[1] <= _MOST_AXES:
        return centred
    axes = np.random.default_rng(0).standard_normal((centred.shape[1], _MOST_AXES), np.float32)
    for _ in range(_POWER_ITERATIONS):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    return centred @ axes


def grow_forest(
    settings: TreeSettings,
    features: Binned,
    values: np.ndarray,
    weights: np.ndarray,
    seed: int,
    *,
    guide: np.ndarray | None = None,
    effort: float = 1.0,
    cancelled: Event | None = None,
) -> ForestMember:
    """Trees whose leaves hold means of `values`, which are rows × targets with NaN for unknown.

    The rows must be in a random order. The cuts explain the `guide`, by default the values themselves. An `effort`
    below 1 grows fewer and smaller trees.
    """
    rng = np.random.default_rng(seed)
    trees = max(_LEAST_TREES, round(settings.trees * effort**_TREES_POWER))
    tree_rows = min(len(values), round(settings.most_rows * effort))
    examples = Examples(
        columns=features.bins,
        guide=_weighted_guide(values if guide is None else guide, weights),
        tries=_tries(settings, len(features.bins), tree_rows),
        min_leaf=_min_leaf(settings, tree_rows, values.shape[1]),
        min_variance=_MIN_VARIANCE,
    )
    terms, offset, unit = _leaf_terms(values, weights)
    room = np.empty((2 * tree_rows, 3 * len(offset)), np.float32)
    work = Workspace.of(examples, tree_rows, _JUDGED_ROWS)
    chances = features.chances * (np.ptp(features.bins, axis=1) > 0) + 1e-9
    feature_draws = draws_of(chances)

    rows_twice = np.tile(np.arange(len(values), dtype=np.uint32), 2)
    grown, leaves = [], []
    for tree, tree_seed in enumerate(rng.integers(2**63, size=trees, dtype=np.uint64)):
        if tree and cancelled and cancelled.is_set():
            break
        if tree in _REFOCUS_AFTER and settings.focus:
            feature_draws = draws_of(_focused(chances, work.records, settings))
        # Each tree starts at another place among the rows, and so is judged on others.
        start = tree * len(values) // trees
        rows = rows_twice[start : start + tree_rows].copy()
        count = kernels.grow(examples, rows, feature_draws, tree_seed, work, None)
        leaves.append(np.empty((count // 2 + 1, len(offset)), np.int16))
        kernels.fill_leaves(work.nodes[:count], rows, terms, np.float32(settings.shrinkage), room, leaves[-1])
        grown.append(Tree.of(work, count))
    splits = joined(grown)
    splits.cut = np.where(splits.child < 0, 0, features.bounds[splits.feature, splits.cut])
    return ForestMember(**vars(splits), leaves=np.vstack(leaves), offset=offset, unit=unit)


def _weighted_guide(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows × columns: the weight, and the targets' weighted components, scaled to a total variance of 1."""
    components = principal_components(targets)
    components /= np.sqrt(np.square(components).sum(axis=1).mean()) + 1e-30
    return np.ascontiguousarray(np.column_stack([weights, components * weights[:, None]]), np.float32)


def _tries(settings: TreeSettings, features: int, tree_rows: int) -> int:
    most = max(settings.most_tries, _FREE_WORK // tree_rows)
    return min(max(round(settings.feature_share * features), settings.least_tries), most)


def _min_leaf(settings: TreeSettings, tree_rows: int, targets: int) -> int:
    """The least rows of a leaf: as the settings say, or more where the forest would grow too large."""
    leaves_per_tree = min(_MOST_LEAVES, _MOST_LEAF_VALUES / targets) / settings.trees
    return max(settings.min_leaf, 1 + int(_LEAVES_PER_ROW * tree_rows / leaves_per_tree))


def _leaf_terms(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The `terms` of `fill_leaves`, with an offset and a unit. A mean is the offset plus the unit times a leaf."""
    cell_weights = ~np.isnan(values) * weights[:, None]
    offset = (np.nansum(values * cell_weights, axis=0) / cell_weights.sum(axis=0).clip(1e-6)).astype(np.float32)
    centred = np.nan_to_num(values - offset)
    unit = float(np.abs(centred).max()) / _LEAF_STEPS or 1.0
    return np.ascontiguousarray(np.hstack([centred / unit * cell_weights, cell_weights]), np.float32), offset, unit


def _focused(chances: np.ndarray, records: np.ndarray, settings: TreeSettings) -> np.ndarray:
    """The features' chances of being drawn, of which the share `focus` follows what their cuts have explained."""
    by_chance = records[:, BY_CHANCE] + _RECORD_PRIOR * records[:, BY_CHANCE].mean() + 1e-30
    merit = records[:, BEYOND_CHANCE].clip(0) / by_chance + _CHANCE_RECORD
    earned = chances * merit**settings.focus_power
    return (1 - settings.focus) * chances / chances.sum() + settings.focus * earned / earned.sum()


def draws_of(chances: np.ndarray) -> np.ndarray:
    """Feature numbers, each as often as its chance says, so that the kernel draws one with a single look-up."""
    length = max(_LEAST_DRAWS, _DRAWS_PER_FEATURE * len(chances))
    evenly_spaced = (np.arange(length) + 0.5) / length * chances.sum()
    return np.searchsorted(np.cumsum(chances), evenly_spaced).astype(np.uint32)
