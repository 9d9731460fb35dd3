"""From finished models to the tables of a run."""

from collections import defaultdict
from collections.abc import Iterator
from math import nan

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.plan import Plan, PlannedModel
from sgpnn_cli.experiment.prediction_log import Predicted, SplitKey
from sgpnn_cli.experiment.results import SPLIT, TABLES
from sgpnn_cli.experiment.scorer import Scorer
from sgpnn_cli.experiment.search import Tuned
from sgpnn_cli.experiment.spec import Spec
from sgpnn_cli.rankings.metrics import gap_closed, pooled, weight_key

_FAR_BELOW = 0.2  # of tau; no method that is the right way up falls so far below both chance and the constant ranking


class RunTables:
    """Collects the rows of a run's tables, and its `predictions`."""

    def __init__(self, plan: Plan, scorer: Scorer) -> None:
        self._plan = plan
        self._scorer = scorer
        self._columns = _score_columns(plan)
        self._rows: dict[str, list[tuple]] = defaultdict(list)
        self._results: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)  # by dataset and method
        self.predictions: dict[SplitKey, Predicted] = {}

    def add(self, model: PlannedModel, tuned: Tuned) -> None:
        """Add a finished model's lines to each table, or its cause to the failures."""
        dataset, method, split, outcome = model.dataset.name, model.method.name, model.job.split, tuned.outcome
        names = [source.subgroups[index].name for source, index in model.subgroups]
        keys = [(dataset, name, method, split.repeat, split.fold) for name in names]
        if tuned.failed:
            self._rows["failures"] += [(*key, outcome["cause"]) for key in keys]
            return
        only_subgroup = names[0] if len(names) == 1 else ""  # the time and the search of a joint fit belong to none
        model_key = (dataset, only_subgroup, method, split.repeat, split.fold)
        seconds = tuned.search_seconds, outcome["fit_seconds"], outcome["predict_seconds"]
        self._rows["timings"].append((*model_key, *seconds))
        self._rows["search"] += [(*model_key, *trial) for trial in tuned.trials]
        results = self._scorer.results(model, split, outcome, self._plan.metrics)
        self._results[dataset, method] += results
        for number, (source, subgroup) in enumerate(model.subgroups):
            key, result, sides = keys[number], results[number], self._scorer.sides(source.digest, split)
            counts = sides.train_count, len(sides.predicted), result["n_scored"]
            self._rows["scores"].append((*key, *counts, *(result.get(name, nan) for name in self._columns)))
            if curve := outcome.get("curve"):
                self._rows["curves"] += [
                    (*key, *point) for point in zip(curve["epochs"], curve["rho"][number], strict=True)
                ]
            if ranks := outcome["predicted"]:
                self.predictions[key] = Predicted(model.dataset.data, source, subgroup, sides.predicted, ranks[number])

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

    def backwards_estimators(self) -> Iterator[str]:
        """A warning for each of the user's estimators that seems to rank the labels upside down."""
        for dataset in self._plan.asked:
            floor = np.fmin(0, pooled(self._results[dataset.name, "constant"], "tau")) - _FAR_BELOW
            for method in dataset.methods:
                tau = pooled(self._results[dataset.name, method.name], "tau")
                if method.learner().foreign and tau < floor:
                    yield (
                        f"{method.name} has a tau of {tau:.2f} on {dataset.name}, far below chance. It has probably "
                        "returned utilities or scores. In what predict returns, lower must be better: negate it."
                    )


def replaced_search_metrics(spec: Spec, search: pd.DataFrame) -> Iterator[str]:
    """A warning for each method whose search never used the `search_metric` that the spec names for it."""
    for method in spec.methods:
        named, used = method.search_metric or spec.search_metric, search["metric"][search["method"] == method.name]
        if named and len(used) and named not in set(used):
            yield f"{method.name} has no value of the search_metric {named}, so its search used {used.iloc[0]}."


def _score_columns(plan: Plan) -> list[str]:
    """The metrics, and what a report needs to pool them over splits."""
    columns = list(plan.metrics)
    if "gap_closed" in columns:
        columns += ["regret", "regret_best_label"]
    if any(source.weights is not None for source in plan.sources().values()):
        columns.append("weight")
    columns += [key for key in map(weight_key, plan.metrics) if key != "weight"]
    return list(dict.fromkeys(columns))
