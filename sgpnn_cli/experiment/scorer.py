"""The metrics of a job's stored predictions. They are computed apart from the job, so that a new one needs no refit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from math import nan
from typing import NamedTuple

import numpy as np

from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.experiment.plan import Plan
from sgpnn_cli.experiment.prediction_log import PackedRanks
from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.forms import canonical, slices
from sgpnn_cli.rankings.metrics import evaluate, gap_closed, pooled, weight_key
from sgpnn_cli.training.known import divide_test_rows
from sgpnn_cli.training.splits import Split

_TRUTHS_KEPT = 64  # a search asks for the same few folds and subgroups for each candidate in turn


class _Sides(NamedTuple):
    """A split's number of training rows, its test rows, and those of them that are not given as history."""

    train_count: int
    test: np.ndarray
    predicted: np.ndarray


class _Truth(NamedTuple):
    """What is to be predicted of one subgroup."""

    ranks: np.ndarray
    scores: np.ndarray | None
    weights: np.ndarray | None


class Scorer:
    """Scores final fits and those of a search alike. What depends on the split alone is computed once."""

    def __init__(self, plan: Plan) -> None:
        self.sources = plan.sources()
        self.lower_is_better = plan.lower_is_better
        self._own_metrics = plan.own_metrics
        self._answers = {  # features play no part, and copying them would take most of the time
            digest: replace(data, X=np.empty((len(data), 0)), lines=None) for digest, data in self.sources.items()
        }
        self._sides = cache(self._find_sides)
        self._truth = lru_cache(_TRUTHS_KEPT)(self._find_truth)
        self._best_label_regret = cache(self._find_best_label_regret)

    def train_count(self, digest: str, split: Split) -> int:
        return self._sides(digest, split).train_count

    def test_rows(self, digest: str, split: Split) -> np.ndarray:
        """The rows that were predicted: the test rows, without those that were history."""
        return self._sides(digest, split).predicted

    def by_subgroup(self, job: Job, outcome: Outcome) -> list[tuple[str, int, PackedRanks]]:
        """For each subgroup of the job: its source's digest, its number in that source, and its predictions."""
        found = []
        for (digest, only), text in zip(job.pieces, outcome["predicted"], strict=True):
            all_sizes = self.sources[digest].sizes
            subgroups = range(len(all_sizes)) if only is None else [only]
            sizes = [all_sizes[subgroup] for subgroup in subgroups]
            for subgroup, labels in zip(subgroups, slices(sizes), strict=True):
                found.append((digest, subgroup, PackedRanks(text, sum(sizes), labels)))
        return found

    def results(self, job: Job, outcome: Outcome, metrics: Sequence[str]) -> list[dict[str, float]]:
        """For each subgroup of the job, the means of those `metrics` that apply, and what pools them."""
        results = [
            self._score(digest, subgroup, job.split, ranks.unpack(), metrics)
            for digest, subgroup, ranks in self.by_subgroup(job, outcome)
        ]
        for result, of_probabilities in zip(results, outcome.get("probability_scores", ()), strict=False):
            result |= of_probabilities
        return results

    def pooled(self, fits: Sequence[tuple[Job, Outcome]], metric: str) -> float:
        """A metric over all rows and subgroups that these jobs predicted. NaN if it has no value."""
        results = [result for job, outcome in fits for result in self.results(job, outcome, [metric])]
        if metric != "gap_closed":
            return pooled(results, metric)
        regrets = (pooled(results, name, weight_key(metric)) for name in ("regret", "regret_best_label"))
        return float(gap_closed(*regrets)[0])

    def _score(
        self, digest: str, subgroup: int, split: Split, predicted: np.ndarray, metrics: Sequence[str]
    ) -> dict[str, float]:
        if not len(predicted):
            return {"n_scored": 0, "weight": 0}
        ranks, scores, weights = self._truth(digest, subgroup, split)
        names = ["regret" if name == "gap_closed" else name for name in metrics]
        result = evaluate(ranks, predicted, scores, weights, names)
        result.setdefault("weight", result["n_scored"])
        if "gap_closed" in metrics:
            result["regret_best_label"] = self._best_label_regret(digest, subgroup, split)
        for name in metrics:
            if name in self._own_metrics and result["n_scored"]:
                result[name] = self._own_metrics[name](ranks, predicted, scores, weights)
        return result

    def _find_sides(self, digest: str, split: Split) -> _Sides:
        train, test = split.rows(self.sources[digest])
        test = test.astype(np.int32)  # there may be 100,000 splits
        predicted = divide_test_rows(self._answers[digest], test, split).rows if split.known else test
        return _Sides(len(train), test, predicted)

    def _find_truth(self, digest: str, subgroup: int, split: Split) -> _Truth:
        data, rows = self._answers[digest], self._sides(digest, split).test
        if split.inner:  # a search is judged on what training may see
            visible = split.visible(self.sources[digest])
            data = replace(data, ranks=visible.ranks, raw_scores=visible.raw_scores)
        data = divide_test_rows(data, rows, split).scored if split.known else data.take(rows)
        labels = slices(data.sizes)[subgroup]
        scores = None if data.raw_scores is None else data.raw_scores[:, labels]
        return _Truth(data.ranks[:, labels], scores, data.weights)

    def _find_best_label_regret(self, digest: str, subgroup: int, split: Split) -> float:
        source = self.sources[digest]
        visible, train = split.visible(source), split.rows(source)[0]
        if visible.raw_scores is None:
            return nan
        train_weights = None if source.weights is None else source.weights[train]
        costs = best_label_costs(visible.raw_scores[train, slices(source.sizes)[subgroup]], train_weights)
        ranks, scores, weights = self._truth(digest, subgroup, split)
        predicted = np.broadcast_to(canonical(costs[None]), ranks.shape)
        return evaluate(ranks, predicted, scores, weights, ["regret"]).get("regret", nan)
