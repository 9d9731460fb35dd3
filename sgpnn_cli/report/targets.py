"""A run's scores, arranged by what was predicted: one `Target` for each subgroup of each dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.errors import counted
from sgpnn_cli.experiment.results import SPLIT, Run
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS, gap_closed, lower_is_better, weight_key
from sgpnn_cli.stats.by_id import mean_with_interval

_NEARLY_CLASSIFICATION = (
    "This data is nearly classification: most rows are one winner above a tie of all others. Published sets of the "
    "same names differ, so do not compare these scores with published ones."
)


class Condition(NamedTuple):
    """What a spec may vary about one dataset. The defaults are all training data, and no history."""

    missing: float = 0  # the share of the training labels that were deleted
    train_size: float = 0  # rows or a share of them; 0 is all
    known: int | None = None  # answers of each test id that were given as history
    scarce: bool = False  # whether only a few training rows answered this subgroup

    def without(self, name: str) -> "Condition":
        """The condition with one field at its default."""
        return self._replace(**{name: self._field_defaults[name]})

    def __str__(self) -> str:
        parts = []
        if self.train_size > 1:
            parts.append(f"{self.train_size:,.0f} training rows")
        elif self.train_size:
            parts.append(f"{self.train_size * 100:g}% of the training rows")
        if self.missing:
            parts.append(f"{self.missing * 100:g}% of training labels missing")
        if self.known is not None:
            parts.append(f"{counted(self.known, 'known answer')} per test id")
        if self.scarce:
            parts.append("a scarce subgroup")
        return " and ".join(parts) or "complete training data"


COMPLETE = Condition()


@dataclass(frozen=True, eq=False)
class Target:
    """One subgroup of one dataset, with every method's scores on it."""

    dataset: str
    about: dict[str, Any]  # the dataset's entry in run.json
    group: dict[str, Any]  # the subgroup's
    parameters: dict[str, dict[str, Any]]  # for each method that the run plans here: those that the spec fixes
    repeats: np.ndarray  # of each of the run's splits
    folds: np.ndarray  # likewise
    layers: dict[tuple[str, str], np.ndarray]  # by column of scores.csv and method: its value on each split, or NaN
    metrics: dict[str, int]  # those that apply: 1 if higher is better, else −1
    failed: Counter[str]  # by method: the splits on which it failed
    borrowed: dict[str, list[str]] = field(default_factory=dict)  # by method: conjoint sets that stand in for it

    @property
    def methods(self) -> list[str]:
        """Those that the run plans here."""
        return list(self.parameters)

    @property
    def subgroup(self) -> str:
        return self.group["name"]

    @property
    def name(self) -> str:
        return self.dataset if len(self.about["subgroups"]) == 1 else f"{self.dataset} / {self.subgroup}"

    @property
    def condition(self) -> Condition:
        scarce = (self.about.get("scarce") or {}).get("subgroup") == self.subgroup
        return Condition(self.about["missing"], self.about.get("train_size") or 0, self.about.get("known"), scarce)

    @property
    def training_rows(self) -> float:
        """The mean over the finished splits, or 0."""
        rows = np.array([self.layer("n_train", method) for method in self.methods])
        return float(np.nansum(rows) / max(1, np.isfinite(rows).sum()))

    @property
    def base(self) -> str:
        """The name without its condition: `iris` for `iris@30%`."""
        return base_name(self.dataset, self.about) + self.name.removeprefix(self.dataset)

    @property
    def source(self) -> str:
        """The independent data behind the target. Today's catalogue also decides that for a run stored earlier."""
        stored = self.group.get("source") or self.about["sources"][0]
        if self.about["family"] == "file" or stored not in CATALOGUE:
            return stored
        return CATALOGUE[stored].origin or stored

    @property
    def headline(self) -> str:
        """The first of the spec's metrics that applies, or an empty string."""
        return next(iter(self.metrics), "")

    @property
    def remarks(self) -> list[str]:
        """Sentences about the dataset that belong beside its scores."""
        notes = self.about.get("notes", [])
        return [*notes, _NEARLY_CLASSIFICATION] if self.about["family"] == "ties" else notes

    @property
    def leaks(self) -> bool:
        return self.about["split"] == "product-rows"

    @property
    def leave_one_out(self) -> bool:
        return self.about["evaluation"].get("folds") == "loo"

    def planned(self, method: str) -> int:
        return self.about["methods"].get(method, 0)

    def layer(self, column: str, method: str) -> np.ndarray:
        """A column of scores.csv on each split."""
        return self.layers.get((column, method), np.full(len(self.repeats), nan))

    def finished(self, method: str) -> int:
        return int((self.layer("n_scored", method) >= 0).sum())

    def partial(self, method: str) -> bool:
        """Whether the method has results on fewer splits than the spec plans for some method here."""
        return self.finished(method) < max(self.about["methods"].values(), default=0)

    def scored(self, method: str, metric: str = "") -> np.ndarray:
        """Which splits gave the method a value of the metric, by default the headline."""
        return np.isfinite(self.layer(metric or self.headline, method))

    def scored_methods(self) -> list[str]:
        return [method for method in self.parameters | self.borrowed if self.scored(method).any()]

    def rows_per_repeat(self, method: str) -> float:
        """The test rows behind one repeat's score, on average."""
        rows = self.layer("n_scored", method)
        return np.nansum(rows) / len(np.unique(self.repeats[rows >= 0])) if self.finished(method) else nan

    def by_split(self, method: str, metric: str, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A value and a weight for each of the splits. Their weighted mean is the method's score on them.

        Splits count equally, except with leave-one-out. For `gap_closed` the values already allow for their weights.
        """
        weights, equal = self.layer(weight_key(metric), method)[splits], np.ones(splits.sum())
        if metric == "gap_closed":
            regrets, best_label_regrets = (self.layer(name, method)[splits] for name in ("regret", "regret_best_label"))
            return gap_closed(regrets, best_label_regrets, weights), equal
        return self.layer(metric, method)[splits], weights if self.leave_one_out else equal

    def score(self, method: str, metric: str, splits: np.ndarray | bool = True) -> tuple[float, float]:
        """The mean and its spread, on the method's own splits or on those of them that are given.

        The spread is the standard deviation between splits. Leave-one-out splits are single rows, and its repeats
        differ only in the seed, so there rows are pooled within a repeat, and the spread is that mean's standard error.
        """
        splits = self.scored(method, metric) & splits
        if not splits.any():
            return nan, nan
        values, weights = self.by_split(method, metric, splits)
        if not self.leave_one_out:
            return float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else nan
        repeats = self.repeats[splits]
        rows_by_repeat = (np.flatnonzero(repeats == repeat) for repeat in np.unique(repeats))
        pooled = [mean_with_interval(values[rows], weights[rows], ids=rows) for rows in rows_by_repeat]
        mean, error, _, _ = np.mean(pooled, axis=0)
        return float(mean), float(error)

    def shared_splits(self, methods: Sequence[str]) -> np.ndarray:
        """The splits on which every one of the methods has a score."""
        return np.all([self.scored(method) for method in methods], axis=0)


def source_means(targets: Sequence[Target], methods: Sequence[str], metric: str, shared: bool = False) -> pd.DataFrame:
    """Sources × methods: the mean over each independent source's targets. A method that lacks one is left out.

    With `shared`, only the splits count that all the methods have.
    """
    means = []
    for target in targets:
        splits = target.shared_splits(methods) if shared else True
        means.append([target.score(method, metric, splits)[0] for method in methods])
    by_target = pd.DataFrame(means, [target.source for target in targets], methods)
    return by_target.dropna(axis=1).groupby(level=0, sort=False).mean()


def base_name(dataset: str, about: dict[str, Any]) -> str:
    """A dataset's name in the spec. Result format 1 does not store it."""
    return about.get("base") or dataset.removesuffix(f"@{about['missing'] * 100:g}%")


def fixed_parameters(run: Run, dataset: str, method: str) -> dict[str, Any]:
    """What the spec sets for a method on one of the run's datasets."""
    base = base_name(dataset, run.record["datasets"][dataset])
    for entry in run.record["spec"].get("methods", []):
        if entry["name"] == method and base in (entry.get("datasets") or [base]):
            return dict(entry.get("params", {}))
    return {}


def targets_of(run: Run) -> list[Target]:
    """Every subgroup of every dataset that the run has, in the spec's order."""
    metrics = run.record["metrics"]
    lower = [*run.record.get("lower_is_better", ()), *filter(lower_is_better, metrics)]
    splits, split_at = np.unique(run.scores[["repeat", "fold"]].to_numpy(int), axis=0, return_inverse=True)
    repeats, folds = splits.T
    numbers = _numbers(run)
    rows_of = run.scores.groupby(["dataset", "subgroup", "method"]).indices
    failed_splits = run.failures.drop_duplicates(["dataset", "method", "repeat", "fold"])
    targets = []
    for dataset, about in run.record["datasets"].items():
        failed = Counter(failed_splits["method"][failed_splits["dataset"] == dataset])
        methods = [method for method in run.record["methods"] if method in about["methods"]]
        parameters = {method: fixed_parameters(run, dataset, method) for method in methods}
        for group in about["subgroups"]:
            layers = {}
            for method, (column, values) in product(methods, numbers.items()):
                rows = rows_of.get((dataset, group["name"], method), [])
                layers[column, method] = np.full(len(splits), nan)
                layers[column, method][split_at.flat[rows]] = values[rows]
            # Where there are scores, they tell which metrics apply. Elsewhere the kind of target does.
            measured = [m for m in metrics if np.isfinite([layers[m, method] for method in methods]).any()]
            applying = measured or [m for m in metrics if (m in ORDINAL_METRICS) == (group["labels"] == 1)]
            directions = {metric: -1 if metric in lower else 1 for metric in applying}
            targets.append(Target(dataset, about, group, parameters, repeats, folds, layers, directions, failed))
    return targets


def _numbers(run: Run) -> dict[str, np.ndarray]:
    """The numeric columns of scores.csv, with the sum of weights behind each metric. A run stores those that differ."""
    numbers = run.scores.drop(columns=SPLIT).astype(float)
    numbers = numbers.combine_first(numbers["n_scored"].to_frame("weight"))
    numbers = numbers.combine_first(pd.DataFrame({weight_key(m): numbers["weight"] for m in run.record["metrics"]}))
    return {column: values.to_numpy() for column, values in numbers.items()}


def seconds_per_split(run: Run) -> dict[tuple[str, str], float]:
    """The mean CPU time of a split's search, fits and predictions, by dataset and method."""
    seconds = run.timings[["search_seconds", "fit_seconds", "predict_seconds"]].astype(float).sum(axis=1)
    splits = seconds.groupby([run.timings[key] for key in ("dataset", "method", "repeat", "fold")]).sum()
    return splits.groupby(level=["dataset", "method"]).mean().to_dict()
