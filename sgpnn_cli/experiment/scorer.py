"""The metrics of a job's stored predictions. They are computed apart from the job, so that a new one needs no refit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from math import nan
from typing import NamedTuple

import numpy as np

from sgpnn_cli.experiment.jobs import Outcome, unpacked
from sgpnn_cli.experiment.plan import Plan, PlannedModel
from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.metrics import evaluate, gap_closed, pooled, row_metrics, weight_key, weighted_mean
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.known import divide_test_rows
from sgpnn_cli.training.learners import each_subgroup
from sgpnn_cli.training.splits import Split

_TRUTHS_KEPT = 64  # a search asks for the same few folds for each candidate in turn


class Sides(NamedTuple):
    """A split's number of training rows, its test rows, and those of them that are not given as history."""

    train_count: int
    test: np.ndarray
    predicted: np.ndarray


class Scorer:
    """Scores final fits and those of a search alike. What depends on the split alone is computed once."""

    def __init__(self, plan: Plan) -> None:
        self.sources = plan.sources()
        self.lower_is_better = plan.lower_is_better
        self._own_metrics = plan.own_metrics
        self._answers = {  # features play no part, and copying them would take most of the time
            digest: replace(data, X=np.empty((len(data), 0)), listed=data.offer.bare().listed, label_features=None)
            for digest, data in self.sources.items()
        }
        self.sides = cache(self._find_sides)
        self._truth = lru_cache(_TRUTHS_KEPT)(self._find_truth)
        self._best_label_regret = cache(self._find_best_label_regret)

    def results(
        self, model: PlannedModel, split: Split, outcome: Outcome, metrics: Sequence[str]
    ) -> list[dict[str, float]]:
        """For each of the model's subgroups, the means of those `metrics` that apply, and what pools them."""
        if not outcome["predicted"]:
            return [{"n_scored": 0, "weight": 0}] * len(model.subgroups)
        results = [
            self._score(source.digest, subgroup, split, unpacked(text), metrics)
            for (source, subgroup), text in zip(model.subgroups, outcome["predicted"], strict=True)
        ]
        for result, of_probabilities in zip(results, outcome.get("probability_scores", ()), strict=False):
            result |= of_probabilities
        return results

    def pooled(self, model: PlannedModel, fits: Mapping[Split, Outcome], metric: str) -> float:
        """A metric over all rows and subgroups that these fits predicted. NaN if it has no value."""
        results = [result for split in fits for result in self.results(model, split, fits[split], [metric])]
        if metric != "gap_closed":
            return pooled(results, metric)
        regrets = (pooled(results, name, weight_key(metric)) for name in ("regret", "regret_best_label"))
        return float(gap_closed(*regrets)[0])

    def _score(
        self, digest: str, subgroup: int, split: Split, predicted: np.ndarray, metrics: Sequence[str]
    ) -> dict[str, float]:
        test = self._truth(digest, split)[subgroup]
        names = ["regret" if name == "gap_closed" else name for name in metrics]
        result = evaluate(test.line_ranks, predicted, test.line_scores, test.weights, names, offer=test.offer)
        result.setdefault("weight", result["n_scored"])
        if "gap_closed" in metrics:
            result["regret_best_label"] = self._best_label_regret(digest, subgroup, split)
        for name in metrics:
            if name in self._own_metrics and result["n_scored"]:
                result[name] = self._own_metrics[name](test, predicted)
        return result

    def _find_sides(self, digest: str, split: Split) -> Sides:
        train, test = split.rows(self.sources[digest])
        test = test.astype(np.int32)  # there may be 100,000 splits
        predicted = divide_test_rows(self._answers[digest], test, split).rows if split.known else test
        return Sides(len(train), test, predicted)

    def _find_truth(self, digest: str, split: Split) -> list[Dataset]:
        """What is to be predicted on a split: the answers of each subgroup."""
        data, rows = self._answers[digest], self.sides(digest, split).test
        if split.inner:  # a search is judged on what training may see
            visible = split.visible(self.sources[digest])
            data = replace(data, line_ranks=visible.line_ranks, line_scores=visible.line_scores)
        if split.known:  # some of each test id's answers are given as its history, and only the others are scored
            return each_subgroup(divide_test_rows(data, rows, split).scored)
        return each_subgroup(data.take(rows))

    def _find_best_label_regret(self, digest: str, subgroup: int, split: Split) -> float:
        source = self.sources[digest]
        train = split.visible(source).subgroup(subgroup).take(split.rows(source)[0])
        if train.line_scores is None:
            return nan
        test = self._truth(digest, split)[subgroup]
        costs = best_label_costs(train.offer, train.line_scores, train.weights)[test.offer.labels]
        regrets = row_metrics(test.line_ranks, costs, test.line_scores, ["regret"], test.offer)[:, 0]
        return weighted_mean(regrets, test.weights)
