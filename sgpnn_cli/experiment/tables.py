"""From finished cells to the tables of a run. Metrics are computed here, so that a new one needs no refit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.evidence import Evidence
from sgpnn_cli.experiment.jobs import unpacked
from sgpnn_cli.experiment.own_metric import OwnMetric
from sgpnn_cli.experiment.plan import Cell
from sgpnn_cli.experiment.results import SPLIT, TABLES
from sgpnn_cli.experiment.search import Tuned
from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.metrics import evaluate
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.splits import Split, groups_of


def build_tables(
    finished: Sequence[tuple[Cell, Tuned]],
    datasets: Mapping[str, Dataset],
    metrics: Sequence[str],
    own: Mapping[str, OwnMetric],
) -> tuple[dict[str, pd.DataFrame], Evidence]:
    """Each table, sorted, so that neither the order of the spec nor that of the workers shows."""
    figures = [*metrics, *["regret", "regret_best_label"] * ("gap_closed" in metrics)]
    figures = list(dict.fromkeys(figures + ["weight"] * any(data.weights is not None for data in datasets.values())))
    scorer, evidence = _Scorer(datasets, figures, own), Evidence()
    rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in TABLES}
    for cell, tuned in finished:
        outcome, where = tuned.outcome, (cell.method.name, cell.job.split.repeat, cell.job.split.fold)
        places = [(cell.dataset, subgroup, *where) for subgroup in cell.subgroups]
        if "cause" in outcome:
            rows["failures"] += [(*place, outcome["cause"]) for place in places]
            continue
        model = places[0] if len(places) == 1 else (cell.dataset, "", *where)
        rows["timings"].append((*model, tuned.search_seconds, outcome["fit_seconds"], outcome["predict_seconds"]))
        rows["search"] += [
            (*model, name, value if isinstance(value, str) else json.dumps(value), score, int(chosen))
            for name, value, score, chosen in tuned.trials
        ]
        i = 0
        for (digest, subgroup), text in zip(cell.job.pieces, outcome["predicted"], strict=True):
            source = datasets[digest]
            trained, test = scorer.rows(digest, cell.job.split)
            indices = range(len(source.sizes)) if subgroup is None else [subgroup]
            sizes = [source.sizes[index] for index in indices]
            predicted = unpacked(text, sum(sizes))
            for index, at in zip(indices, slices(sizes), strict=True):
                result = scorer.score(digest, index, cell.job.split, predicted[:, at])
                result |= outcome["calibration"][i] if "calibration" in outcome else {}
                counts = (trained, len(test), result["n_scored"])
                rows["scores"].append((*places[i], *counts, *(result.get(name, nan) for name in figures)))
                if curve := outcome.get("curve"):
                    points = zip(curve["epochs"], curve["rho"][i], strict=True)
                    rows["curves"] += [(*places[i], *point) for point in points]
                evidence.add(places[i], cell.data, test, text, sum(sizes), at)
                i += 1
    tables = {
        name: pd.DataFrame(
            sorted(rows[name], key=lambda row: row[: len(SPLIT)]),
            columns=[*columns, *(figures if name == "scores" else ())],
        )
        for name, columns in TABLES.items()
    }
    if "gap_closed" in metrics:
        tables["scores"]["gap_closed"] = _gap_closed(tables["scores"])
    return tables, evidence


class _Scorer:
    """Scores predictions. What depends on the split alone is computed once for all methods."""

    def __init__(self, datasets: Mapping[str, Dataset], names: Sequence[str], own: Mapping[str, OwnMetric]) -> None:
        self._names, self._own = names, own
        self._sources = {  # features play no part, and copying them would take most of the time
            digest: replace(data, X=np.empty((len(data), 0)), groups=groups_of(data))
            for digest, data in datasets.items()
        }
        self.rows = cache(self._rows)
        self._best_label_regret = cache(self._regret_of_best_label)

    def _rows(self, digest: str, split: Split) -> tuple[int, np.ndarray]:
        train, test = split.rows(self._sources[digest])
        return len(train), test.astype(np.int32)

    def _truth(self, digest: str, subgroup: int, split: Split) -> tuple[np.ndarray, Any, Any]:
        """The ranks, scores and weights of the test rows."""
        source, test = self._sources[digest], self.rows(digest, split)[1]
        at = slices(source.sizes)[subgroup]
        scores = None if source.raw_scores is None else source.raw_scores[test, at]
        return source.ranks[test, at], scores, None if source.weights is None else source.weights[test]

    def _regret_of_best_label(self, digest: str, subgroup: int, split: Split) -> float:
        train = split.apply(self._sources[digest])[0]
        if train.raw_scores is None:
            return nan
        costs = best_label_costs(train.raw_scores[:, slices(train.sizes)[subgroup]], train.weights)
        ranks, scores, weights = self._truth(digest, subgroup, split)
        return evaluate(ranks, np.broadcast_to(costs, ranks.shape), scores, weights, ["regret"]).get("regret", nan)

    def score(self, digest: str, subgroup: int, split: Split, predicted: np.ndarray) -> dict[str, float]:
        ranks, scores, weights = self._truth(digest, subgroup, split)
        result = evaluate(ranks, predicted, scores, weights, self._names)
        result.setdefault("weight", result["n_scored"])
        if "gap_closed" in self._names:
            result["regret_best_label"] = self._best_label_regret(digest, subgroup, split)
        if result["n_scored"]:
            result |= {name: metric(ranks, predicted, scores, weights) for name, metric in self._own.items()}
        return result


def _gap_closed(scores: pd.DataFrame) -> pd.Series:
    """Each split's gain on the best single label, over the mean gap of all splits. The mean of these is pooled."""
    weight = scores.get("weight", scores["n_scored"]).astype(float)
    gap = scores["regret_best_label"].astype(float) * weight
    mean_gap = gap.groupby([scores[key] for key in ("dataset", "subgroup", "method")]).transform("mean")
    return (gap - scores["regret"].astype(float) * weight) / mean_gap.where(mean_gap > 0)
