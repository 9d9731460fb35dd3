"""From finished models to the tables of a run. Metrics of ranks are computed here, so that a new one needs no refit."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import cache
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.plan import Plan, PlannedModel
from sgpnn_cli.experiment.prediction_log import PackedRanks, PredictionLog
from sgpnn_cli.experiment.results import SPLIT, TABLES
from sgpnn_cli.experiment.search import Tuned
from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.metrics import counts_tied_rows, evaluate, gap_closed, pooled
from sgpnn_cli.training.known import divide_test_rows
from sgpnn_cli.training.splits import Split

_FAR_BELOW = 0.2  # of tau; no method that is the right way up falls so far below both chance and the constant ranking


class RunTables:
    """Collects the rows of a run's tables, and its `predictions`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._scorer = _Scorer(plan)
        self._columns = _score_columns(plan)
        self._rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in TABLES}
        self._results: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)  # by dataset and method
        self.predictions = PredictionLog()

    def add(self, model: PlannedModel, tuned: Tuned) -> None:
        dataset, method, split, outcome = model.dataset.name, model.method.name, model.job.split, tuned.outcome
        keys = [(dataset, subgroup, method, split.repeat, split.fold) for subgroup in model.subgroups]
        if tuned.failed:
            self._rows["failures"] += [(*key, outcome["cause"]) for key in keys]
            return
        model_key = keys[0] if len(keys) == 1 else (dataset, "", method, split.repeat, split.fold)
        seconds = tuned.search_seconds, outcome["fit_seconds"], outcome["predict_seconds"]
        self._rows["timings"].append((*model_key, *seconds))
        for trial in tuned.trials:
            value = trial.value if isinstance(trial.value, str) else json.dumps(trial.value)
            self._rows["search"].append((*model_key, trial.parameter, value, trial.score, int(trial.chosen)))
        for number, (digest, subgroup, ranks) in enumerate(self._by_subgroup(model, tuned)):
            key, test_rows = keys[number], self._scorer.test_rows(digest, split)
            result = self._scorer.score(digest, subgroup, split, ranks.unpack())
            if "probability_scores" in outcome:
                result |= outcome["probability_scores"][number]
            counts = self._scorer.train_count(digest, split), len(test_rows), result["n_scored"]
            self._rows["scores"].append((*key, *counts, *(result.get(name, nan) for name in self._columns)))
            if curve := outcome.get("curve"):
                self._rows["curves"] += [
                    (*key, *point) for point in zip(curve["epochs"], curve["rho"][number], strict=True)
                ]
            self._results[dataset, method].append(result)
            self.predictions.add(key, model.dataset.data, test_rows, ranks)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table, sorted, so that neither the order of the spec nor that of the workers shows."""
        tables = {}
        for name, columns in TABLES.items():
            rows = sorted(self._rows[name], key=lambda row: row[: len(SPLIT)])
            tables[name] = pd.DataFrame(rows, columns=columns + self._columns if name == "scores" else columns)
        if "gap_closed" in self._columns:
            scores = tables["scores"]
            for _, splits in scores.groupby(["dataset", "subgroup", "method"]):
                terms = splits["regret"], splits["regret_best_label"], splits["weight_with_ties"]
                scores.loc[splits.index, "gap_closed"] = gap_closed(*terms)
        return tables

    def backwards_estimators(self) -> list[str]:
        """A warning for each of the user's estimators that seems to rank the labels upside down."""
        warnings = []
        for dataset in self._plan.asked:
            floor = np.fmin(0, pooled(self._results[dataset.name, "constant"], "tau")) - _FAR_BELOW
            for method in dataset.methods:
                tau = pooled(self._results[dataset.name, method.name], "tau")
                if method.learner().foreign and tau < floor:
                    warnings.append(
                        f"{method.name} has a tau of {tau:.2f} on {dataset.name}, far below chance. It has probably "
                        "returned utilities or scores. In what predict returns, lower must be better: negate it."
                    )
        return warnings

    def _by_subgroup(self, model: PlannedModel, tuned: Tuned) -> list[tuple[str, int, PackedRanks]]:
        """For each subgroup of the model: its source's digest, its number in that source, and its predictions."""
        found = []
        for (digest, only), text in zip(model.job.pieces, tuned.outcome["predicted"], strict=True):
            all_sizes = self._scorer.sources[digest].sizes
            subgroups = range(len(all_sizes)) if only is None else [only]
            sizes = [all_sizes[subgroup] for subgroup in subgroups]
            for subgroup, labels in zip(subgroups, slices(sizes), strict=True):
                found.append((digest, subgroup, PackedRanks(text, sum(sizes), labels)))
        return found


def _score_columns(plan: Plan) -> list[str]:
    """The metrics, and what a report needs to pool them over splits."""
    columns = list(plan.metrics)
    if "gap_closed" in columns:
        columns += ["regret", "regret_best_label"]
    if any(source.weights is not None for source in plan.sources().values()):
        columns.append("weight")
    if any(map(counts_tied_rows, plan.metrics)):
        columns.append("weight_with_ties")
    return list(dict.fromkeys(columns))


class _Sides(NamedTuple):
    """A split's number of training rows, its test rows, and those of them that are not given as history."""

    train_count: int
    test: np.ndarray
    predicted: np.ndarray


class _Scorer:
    """Scores predictions. What depends on the split alone is computed once for all methods."""

    def __init__(self, plan: Plan) -> None:
        self.sources = plan.sources()
        self._names, self._own_metrics = _score_columns(plan), plan.own_metrics
        self._answers = {  # features play no part, and copying them would take most of the time
            digest: replace(data, X=np.empty((len(data), 0)), lines=None) for digest, data in self.sources.items()
        }
        self._sides = cache(self._find_sides)
        self._best_label_regret = cache(self._find_best_label_regret)

    def train_count(self, digest: str, split: Split) -> int:
        return self._sides(digest, split).train_count

    def test_rows(self, digest: str, split: Split) -> np.ndarray:
        """The rows that were predicted: the test rows, without those that were history."""
        return self._sides(digest, split).predicted

    def score(self, digest: str, subgroup: int, split: Split, predicted: np.ndarray) -> dict[str, float]:
        if not len(predicted):
            return {"n_scored": 0, "weight": 0}
        ranks, scores, weights = self._truth(digest, subgroup, split)
        result = evaluate(ranks, predicted, scores, weights, self._names)
        result.setdefault("weight", result["n_scored"])
        if "gap_closed" in self._names:
            result["regret_best_label"] = self._best_label_regret(digest, subgroup, split)
        if result["n_scored"]:
            result |= {name: metric(ranks, predicted, scores, weights) for name, metric in self._own_metrics.items()}
        return result

    def _find_sides(self, digest: str, split: Split) -> _Sides:
        train, test = split.rows(self.sources[digest])
        test = test.astype(np.int32)  # there may be 100,000 splits
        predicted = divide_test_rows(self._answers[digest], test, split).rows if split.known else test
        return _Sides(len(train), test, predicted)

    def _truth(self, digest: str, subgroup: int, split: Split) -> tuple[np.ndarray, Any, Any]:
        """The ranks, scores and weights that are to be predicted."""
        data, rows = self._answers[digest], self._sides(digest, split).test
        data = divide_test_rows(data, rows, split).scored if split.known else data.take(rows)
        labels = slices(data.sizes)[subgroup]
        return data.ranks[:, labels], None if data.raw_scores is None else data.raw_scores[:, labels], data.weights

    def _find_best_label_regret(self, digest: str, subgroup: int, split: Split) -> float:
        source = self.sources[digest]
        visible, train = split.visible(source), split.rows(source)[0]
        if visible.raw_scores is None:
            return nan
        train_weights = None if source.weights is None else source.weights[train]
        costs = best_label_costs(visible.raw_scores[train, slices(source.sizes)[subgroup]], train_weights)
        ranks, scores, weights = self._truth(digest, subgroup, split)
        return evaluate(ranks, np.broadcast_to(costs, ranks.shape), scores, weights, ["regret"]).get("regret", nan)
