"""What a run will do: its datasets with their splits, the models to fit on them, and the metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from sgpnn_cli.datasets.conjoint import Conjoint, Data, sources_of
from sgpnn_cli.errors import DataUnavailable, InputError, suggest
from sgpnn_cli.experiment.experiment import Experiment, Loaded
from sgpnn_cli.experiment.jobs import Job
from sgpnn_cli.experiment.own_metric import OwnMetric
from sgpnn_cli.experiment.schemes import scheme_of, variants
from sgpnn_cli.experiment.spec import DatasetEntry, MethodEntry, Spec
from sgpnn_cli.models.contract import Output
from sgpnn_cli.rankings.forms import permutation
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS, PAIR_METRICS, lower_is_better, needs_scores
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.holdout import NO_PAIRS, can_be_scored
from sgpnn_cli.training.learners import why_no_columns
from sgpnn_cli.training.splits import Split, uncounted

NOT_ASKED = "not run: --only left it out"
_FEW_LABELS = 50  # with more, probabilities cost so much that they are scored only if a metric asks for them
_PROBABILITIES: dict[Output, Sequence[str]] = {"pairwise": PAIR_METRICS, "first": ["log_loss"]}
_TRIAL_ROWS = 200  # on which a user's metric is tried out


@dataclass(frozen=True)
class PlannedModel:
    """One model to tune and fit. It predicts the `subgroups`: each is a source, and a number within it.

    Its search optimises the first of `search_metrics` that has a value.
    """

    dataset: "PlannedDataset"
    method: MethodEntry
    subgroups: list[tuple[Dataset, int]]
    job: Job
    search_metrics: tuple[str, ...]


@dataclass(frozen=True)
class PlannedDataset:
    """One variant of the spec's dataset `base`, with its splits and methods. `scheme` describes the splits."""

    name: str
    base: str
    loaded: Loaded
    scheme: dict[str, Any]
    splits: list[Split]
    methods: list[MethodEntry]

    @property
    def data(self) -> Data:
        return self.loaded.data

    @property
    def digest(self) -> str:
        return "+".join(source.digest for source in sources_of(self.data))

    def models(self, spec: Spec, metrics: Sequence[str]) -> Iterator[PlannedModel]:
        sources = sources_of(self.data)
        has_few_labels = all(sum(source.sizes) <= _FEW_LABELS for source in sources)
        probabilities = tuple(_PROBABILITIES) if has_few_labels else probabilities_for(metrics)
        if any(map(why_no_columns, sources)):
            probabilities = tuple(output for output in probabilities if output != "pairwise")
        for method in self.methods:
            learner = method.learner()
            search_metrics = tuple(filter(None, [method.search_metric, spec.search_metric, *metrics, "tau", "mae"]))
            for part in learner.parts(sources):
                subgroups = [
                    (sources[source], index)
                    for source, only in part
                    for index in (range(len(sources[source].sizes)) if only is None else [only])
                ]
                pieces = tuple((sources[source].digest, index) for source, index in part)
                for split in self.splits[: method.splits]:
                    job = Job(pieces, split, learner, spec.curves, probabilities)
                    yield PlannedModel(self, method, subgroups, job, search_metrics)


def probabilities_for(metrics: Sequence[str]) -> tuple[Output, ...]:
    """The outputs beside the ranks that these metrics score."""
    return tuple(output for output, needing in _PROBABILITIES.items() if set(needing) & set(metrics))


@dataclass
class Plan:
    """`asked` are computed. `kept` were left out by `--only`, but the result folder has rows of them.

    `absent` says why each other dataset has no results.
    """

    asked: list[PlannedDataset] = field(default_factory=list)
    kept: list[PlannedDataset] = field(default_factory=list)
    absent: dict[str, str] = field(default_factory=dict)
    metrics: list[str] = field(default_factory=list)
    own_metrics: dict[str, OwnMetric] = field(default_factory=dict)

    @property
    def unavailable(self) -> dict[str, str]:
        """The datasets that were asked for but could not be had, and why."""
        return {name: why for name, why in self.absent.items() if why != NOT_ASKED}

    def lower_is_better(self, metric: str) -> bool:
        return self.own_metrics[metric].lower_is_better if metric in self.own_metrics else lower_is_better(metric)

    def sources(self) -> dict[str, Dataset]:
        """By digest, as jobs name them."""
        return {source.digest: source for dataset in self.asked + self.kept for source in sources_of(dataset.data)}


def plan_run(experiment: Experiment, only: Sequence[str], earlier: dict[str, str], fail_fast: bool) -> Plan:
    """Load the data, and check all that can be checked before a fit.

    `earlier` has the digest of each dataset of which the result folder holds rows from the same spec.
    """
    spec, plan = experiment.spec, Plan()
    valid = [name for entry in spec.datasets for name in (entry.name, *variants(spec, entry))]
    for name in only:
        if name not in valid:
            raise InputError(f"--only: the spec has no dataset '{name}'. {suggest(name, valid)}")
    for entry in spec.datasets:
        names = variants(spec, entry)
        asked = [name for name in names if not only or name in only or entry.name in only]
        plan.absent |= dict.fromkeys(names, NOT_ASKED)
        if not (asked or earlier.keys() & names):
            continue
        try:
            datasets = _planned(experiment, entry)
        except (DataUnavailable, InputError) as error:
            if asked and (fail_fast or isinstance(error, InputError)):
                raise
            plan.absent |= dict.fromkeys(asked, str(error))
            continue
        for dataset in datasets:
            if dataset.name in asked or earlier.get(dataset.name) == dataset.digest:
                (plan.asked if dataset.name in asked else plan.kept).append(dataset)
                del plan.absent[dataset.name]
    plan.own_metrics = experiment.own_metrics()
    plan.metrics = _metrics(spec, plan)
    _try_own_metrics(plan)
    return plan


def _planned(experiment: Experiment, entry: DatasetEntry) -> list[PlannedDataset]:
    spec, loaded = experiment.spec, experiment.load(entry)
    if not isinstance(loaded.data, Conjoint):
        loaded = replace(loaded, data=uncounted(loaded.data))
    methods = spec.methods_for(entry.name)
    sources = sources_of(loaded.data)
    if not any(map(can_be_scored, sources)):
        raise InputError(f"Methods cannot be scored on {entry.name}: {NO_PAIRS}. train can still learn its scores.")
    for method, source in product(methods, sources):
        if refusal := method.learner().table_refusal(source):
            raise InputError(f"{method.name} cannot learn {entry.name}. {refusal}")
    splits, scheme = scheme_of(spec, entry, loaded.data)
    return [
        PlannedDataset(name, entry.name, loaded, scheme, [replace(split, **variant) for split in splits], methods)
        for name, variant in variants(spec, entry).items()
    ]


def _metrics(spec: Spec, plan: Plan) -> list[str]:
    """The spec's metrics, or else tau and rho for rankings, and accuracy and MAE for ordinal targets.

    tau_x leads where a method predicts ties: tau skips the truth's ties, so a search by it would never predict one.
    """
    sources = plan.sources().values()
    has_ordinal = any(subgroup.levels for source in sources for subgroup in source.subgroups)
    has_rankings = any(not subgroup.levels for source in sources for subgroup in source.subgroups)
    if spec.metrics is None:
        of_rankings = ["tau_x", "tau", "rho"] if spec.predicts_ties() else ["tau", "rho"]
        if has_ordinal:
            return [*of_rankings, "accuracy", "mae"] if has_rankings else ["accuracy", "mae"]
        return of_rankings
    if plan.absent:  # the metrics may be meant for those
        return spec.metrics
    if all(map(needs_scores, spec.metrics)) and all(source.line_scores is None for source in sources):
        raise InputError(f"The metric '{spec.metrics[0]}' needs scores or costs, and no dataset has them.")
    problems = list(map(why_no_columns, sources))
    if all(problems) and (of_pairs := [metric for metric in spec.metrics if metric in PAIR_METRICS]):
        raise InputError(f"The metric '{of_pairs[0]}' needs a table of all pairs of labels, but {problems[0]}.")
    applies = (has_ordinal if metric in ORDINAL_METRICS else has_rankings for metric in spec.metrics)
    if not plan.own_metrics and not any(applies):
        kind = "ordinal targets, which take accuracy, mae and amae" if has_ordinal else "rankings, which take tau"
        raise InputError(f"None of the metrics applies: the datasets hold {kind}.")
    return spec.metrics


def _try_own_metrics(plan: Plan) -> None:
    """A user's metric that cannot work fails now, and not after all the fits."""
    for metric in plan.own_metrics.values():
        for source in plan.sources().values():
            if problem := source.offer.why_no_table():
                raise InputError(f"The metric '{metric.name}' needs a column for each label, but {problem}.")
            data = source.take(np.arange(min(len(source), _TRIAL_ROWS))).subgroup(0)
            metric(data, data.offer.per_line(permutation, data.line_ranks))
