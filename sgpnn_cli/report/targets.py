"""A run's scores, arranged by what was predicted: one `Target` for each subgroup of each dataset."""

from dataclasses import dataclass, field
from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS, lower_is_better

_GAP_TERMS = ("regret", "regret_best_label")


class Condition(NamedTuple):
    """What a spec may vary in the training rows of one dataset. A `train_size` of 0 stands for all rows."""

    missing: float
    train_size: float

    def __str__(self) -> str:
        size = f"{self.train_size:,.0f} training rows" if self.train_size > 1 else ""
        size = size or f"{self.train_size * 100:g}% of the training rows" * bool(self.train_size)
        missing = f"{self.missing * 100:g}% of training labels missing" * bool(self.missing)
        return " and ".join(filter(None, [size, missing])) or "complete training data"


@dataclass(frozen=True, eq=False)
class Target:
    """`layers` has a column of `scores.csv` as methods × splits, over all of the run's, with NaN for no result.

    `about` and `group` are the dataset's and the subgroup's entries in `run.json`. `metrics` has those that apply: 1 if
    higher is better, else −1. `borrowed` names, for a method, the conjoint datasets whose results stand in for its own.
    """

    dataset: str
    about: dict[str, Any]
    group: dict[str, Any]
    methods: list[str]
    repeats: np.ndarray
    folds: np.ndarray
    layers: dict[str, np.ndarray]
    metrics: dict[str, int]
    failed: frozenset[str]
    borrowed: dict[str, list[str]] = field(default_factory=dict)

    @property
    def subgroup(self) -> str:
        return self.group["name"]

    @property
    def name(self) -> str:
        return self.dataset if len(self.about["subgroups"]) == 1 else f"{self.dataset} / {self.subgroup}"

    @property
    def condition(self) -> Condition:
        return Condition(self.about["missing"], self.about.get("train_size") or 0)

    @property
    def training_rows(self) -> float:
        """The mean over the finished splits, or 0."""
        rows = self.layers["n_train"]
        return float(np.nansum(rows) / max(1, np.isfinite(rows).sum()))

    @property
    def base(self) -> str:
        """The name without its condition: `iris` for `iris@30%`."""
        return base_name(self.dataset, self.about) + self.name.removeprefix(self.dataset)

    @property
    def source(self) -> str:
        """The independent data behind the target. Today's catalogue also decides that for a run stored earlier."""
        stored = self.group.get("source") or self.about["sources"][0]
        known = self.about["family"] != "file" and stored in CATALOGUE
        return (known and CATALOGUE[stored].origin) or stored

    @property
    def headline(self) -> str:
        """The first of the spec's metrics that applies, or an empty string."""
        return next(iter(self.metrics), "")

    @property
    def leaks(self) -> bool:
        return self.about["split"] == "product-rows"

    @property
    def leave_one_out(self) -> bool:
        return self.about["evaluation"].get("folds") == "loo"

    def planned(self, method: str) -> int:
        return self.about["methods"].get(method, 0)

    def rows(self, method: str) -> np.ndarray:
        """The number of rows scored on each split."""
        return self.layers["n_scored"][self.methods.index(method)] if method in self.methods else self.repeats * nan

    def finished(self, method: str) -> int:
        return int((self.rows(method) >= 0).sum())

    def partial(self, method: str) -> bool:
        """Whether the method has results on fewer splits than the spec plans for some method here."""
        return self.finished(method) < max(self.about["methods"].values(), default=0)

    def scored(self, method: str, metric: str = "") -> np.ndarray:
        """Which splits gave the method a value of the metric, by default the headline."""
        has_rows = self.rows(method) > 0
        if (metric := metric or self.headline) not in self.metrics or method not in self.methods:
            return np.zeros_like(has_rows)
        return has_rows & np.isfinite(self.layers[metric][self.methods.index(method)])

    def scored_methods(self) -> list[str]:
        return [method for method in self.methods if self.scored(method).any()]

    def rows_per_repeat(self, method: str) -> float:
        """The test rows behind one repeat's score, on average."""
        rows = self.rows(method)
        return np.nansum(rows) / len(np.unique(self.repeats[rows >= 0])) if self.finished(method) else nan

    def by_split(self, method: str, metric: str, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A value and a weight for each of the splits. Their weighted mean is the method's score on them.

        Splits count equally, except for leave-one-out and for `gap_closed`, which is a ratio of sums over the rows of
        all splits. There a split's value is that ratio plus the split's first-order effect on it (the delta method),
        so that spreads and paired tests work as for a plain mean.
        """
        own = {name: layer[self.methods.index(method), splits] for name, layer in self.layers.items()}
        weights = np.where(np.isnan(own["weight"]), own["n_scored"], own["weight"])
        if metric != "gap_closed":
            return own[metric], weights if self.leave_one_out else np.ones(len(weights))
        regret, yardstick = (own[term] for term in _GAP_TERMS)
        scale = np.average(yardstick, weights=weights) or nan
        left = np.average(regret, weights=weights) / scale
        return 1 - left - (regret - left * yardstick) / scale, weights

    def score(self, method: str, metric: str, splits: np.ndarray | None = None) -> tuple[float, float]:
        """The mean and its spread, on the method's own splits or on those of them that are given.

        The spread is the standard deviation between splits. Leave-one-out splits are single rows, and its repeats
        differ only in the seed, so there rows are pooled within a repeat, and the spread is that mean's standard error.
        """
        splits = self.scored(method, metric) & (True if splits is None else splits)
        if not splits.any():
            return nan, nan
        values, weights = self.by_split(method, metric, splits)
        if not self.leave_one_out:
            return float(np.average(values, weights=weights)), float(values.std(ddof=1)) if len(values) > 1 else nan
        repeats = self.repeats[splits]
        pooled = [_pool(values[repeats == repeat], weights[repeats == repeat]) for repeat in np.unique(repeats)]
        mean, error = np.mean(pooled, axis=0)
        return float(mean), float(error)


def base_name(dataset: str, about: dict[str, Any]) -> str:
    """A dataset's name in the spec. Result format 1 does not store it."""
    return about.get("base") or dataset.removesuffix(f"@{about['missing'] * 100:g}%")


def _pool(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """A weighted mean and its standard error."""
    shares, count = weights / weights.sum(), len(values)
    mean = shares @ values
    return mean, sqrt(((shares * (values - mean)) ** 2).sum() * count / (count - 1)) if count > 1 else nan


def targets_of(run: Run) -> list[Target]:
    """Every subgroup of every dataset that the run has, in the spec's order."""
    scores, methods, metrics = run.scores, run.record["methods"], run.record["metrics"]
    lower = [*run.record.get("lower_is_better", ()), *filter(lower_is_better, metrics)]
    splits, split_at = np.unique(scores[["repeat", "fold"]].to_numpy(int), axis=0, return_inverse=True)
    method_at = pd.Index(methods).get_indexer(scores["method"])
    columns = list(dict.fromkeys(["n_train", "n_scored", "weight", *_GAP_TERMS, *metrics]))
    numbers = scores.reindex(columns=columns).to_numpy(float)
    rows_of = scores.groupby(["dataset", "subgroup"], sort=False).indices
    failures = set(zip(run.failures["dataset"], run.failures["method"], strict=True))
    targets = []
    for dataset, about in run.record["datasets"].items():
        failed = frozenset(method for name, method in failures if name == dataset)
        for group in about["subgroups"]:
            at = rows_of.get((dataset, group["name"]), np.empty(0, int))
            at = at[method_at[at] >= 0]
            grid = np.full((len(columns), len(methods), len(splits)), nan)
            grid[:, method_at[at], split_at.ravel()[at]] = numbers[at].T
            layers = dict(zip(columns, grid, strict=True))
            applying = {m: -1 if m in lower else 1 for m in metrics if _applies(m, layers, group["labels"] == 1)}
            targets.append(Target(dataset, about, group, methods, splits[:, 0], splits[:, 1], layers, applying, failed))
    return targets


def _applies(metric: str, layers: dict[str, np.ndarray], ordinal: bool) -> bool:
    """Where rows were scored, their values tell. Elsewhere the kind of target does."""
    if not (layers["n_scored"] > 0).any():
        return (metric in ORDINAL_METRICS) == ordinal
    return bool(np.isfinite(layers[metric]).any())


def seconds_per_split(run: Run) -> dict[tuple[str, str], float]:
    """The mean CPU time of a split's search, fits and predictions, by dataset and method."""
    seconds = run.timings[["search_seconds", "fit_seconds", "predict_seconds"]].astype(float).sum(axis=1)
    splits = seconds.groupby([run.timings[key] for key in ("dataset", "method", "repeat", "fold")]).sum()
    return splits.groupby(level=["dataset", "method"]).mean().to_dict()
