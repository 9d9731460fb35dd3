"""Which results may be compared with which: the same splits, one figure per independent source, nothing that leaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb

import numpy as np

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import statistics
from sgpnn_cli.report.statistics import Tests
from sgpnn_cli.report.targets import Condition, Target


def comparable(targets: Sequence[Target]) -> list[Target]:
    """The targets that enter ranks and tests.

    A conjoint subgroup is split as its source is, so it stands in for the source where a method has no results there.
    """
    honest = [target for target in targets if not target.leaks and target.headline]
    stand_ins = {target: [other for other in honest if _stands_in(other, target)] for target in honest}
    kept = []
    for target in honest:
        homes = [home for home in honest if target in stand_ins[home]]
        finished_at_home = [
            method for method in target.scored_methods() if all(home.finished(method) for home in homes)
        ]
        if not homes or len(finished_at_home) > 1:
            kept.append(_borrow(target, stand_ins[target]))
    return kept


def _stands_in(part: Target, home: Target) -> bool:
    """Whether `part` is a conjoint set's subgroup with the same data and splits as `home`."""

    def identity(target: Target) -> tuple:
        """What must agree: the subgroup within its source, the metrics, and how the rows were split."""
        groups = [group for group in target.about["subgroups"] if group.get("source") == target.group.get("source")]
        evaluation = target.about["evaluation"]
        return (
            (target.source, [group["labels"] for group in groups], groups.index(target.group), list(target.metrics)),
            (target.condition, evaluation.get("test_size"), evaluation.get("folds")),
        )

    if part.about["family"] != "conjoint" or home.about["family"] == "conjoint":
        return False
    return home.about["digest"] in part.about["digest"] and identity(part) == identity(home)


def _borrow(home: Target, parts: Sequence[Target]) -> Target:
    """`home`, where each method without results has the mean of those on the `parts`."""
    if not parts:
        return home
    layers, borrowed = {name: layer.copy() for name, layer in home.layers.items()}, {}
    for i, method in enumerate(home.methods):
        lenders = [part for part in parts if part.finished(method)]
        if lenders and not home.finished(method):
            borrowed[method] = [part.dataset for part in lenders]
            for name, layer in layers.items():
                layer[i] = np.mean([part.layers[name][i] for part in lenders], axis=0)
    return replace(home, layers=layers, borrowed=borrowed)


def shared_splits(target: Target, methods: Sequence[str]) -> np.ndarray:
    """The splits on which every one of the methods has a score."""
    return np.all([target.scored(method) for method in methods], axis=0)


def fullest(target: Target) -> list[str]:
    """The methods that have scores on most splits."""
    splits = np.array([target.scored(method).sum() for method in target.methods])
    return [target.methods[i] for i in np.flatnonzero(splits == splits.max())]


@dataclass(frozen=True, eq=False)
class MethodComparison:
    """Methods that all have scores on all of `targets`, which have one headline metric and one condition."""

    methods: list[str]
    targets: list[Target]
    other_methods: list[str]
    other_targets: list[Target]

    @property
    def metric(self) -> str:
        return self.targets[0].headline

    @property
    def direction(self) -> int:
        return self.targets[0].metrics[self.metric]

    @property
    def condition(self) -> Condition:
        return self.targets[0].condition

    @cached_property
    def _by_target(self) -> np.ndarray:
        shared = [(target, shared_splits(target, self.methods)) for target in self.targets]
        return np.array([[t.score(method, self.metric, at)[0] for method in self.methods] for t, at in shared])

    def scores(self, family: str | None = None) -> np.ndarray:
        """Sources × methods: each source's mean over its targets, in all families or in one."""
        rows: dict[str, list[int]] = {}
        for i, target in enumerate(self.targets):
            if family in (None, target.about["family"]):
                rows.setdefault(target.source, []).append(i)
        return np.array([self._by_target[at].mean(axis=0) for at in rows.values()])

    @cached_property
    def ranks(self) -> np.ndarray:
        """Sources × methods. 1 is best."""
        return statistics.score_ranks(-self.direction * self.scores())

    @cached_property
    def order(self) -> np.ndarray:
        """The methods' indices, from the best mean rank to the worst. Equal mean ranks go by the mean score."""
        return np.lexsort([-self.direction * self.scores().mean(axis=0), self.ranks.mean(axis=0)])

    @property
    def testable(self) -> bool:
        return len(self.ranks) >= statistics.MIN_SOURCES

    @property
    def can_separate_pairs(self) -> bool:
        """Whether the sources are so many that any test of all pairs could be significant."""
        return statistics.can_reach_alpha(len(self.ranks), comb(len(self.methods), 2))

    @cached_property
    def tests(self) -> Tests | None:
        """Wilcoxon's tests, in `order`. None with too few sources, or if Friedman's test finds nothing."""
        if not self.testable or (len(self.methods) > 2 and statistics.friedman(self.ranks)[1] >= statistics.ALPHA):
            return None
        scores = self.scores().T[self.order]
        return Tests.of(
            [self.methods[i] for i in self.order],
            lambda i, j: (np.mean(scores[i] - scores[j]), statistics.wilcoxon(scores[i] - scores[j])),
        )


def comparisons(targets: Sequence[Target]) -> list[MethodComparison]:
    """The comparisons across datasets, for each condition and headline metric.

    A method with gaps must not shrink the evidence on the others. So there are up to three: of the methods that have
    every split, of those that have every dataset, and of all methods on the datasets and splits that they share.
    """
    groups: dict[tuple[Condition, str], list[Target]] = {}
    for target in targets:
        groups.setdefault((target.condition, target.headline), []).append(target)
    found = []
    for group in sorted(groups.values(), key=_scarcity):
        scored, names = [target for target in group if target.scored_methods()], group[0].methods
        tiers = (
            tuple(method for method in names if all(method in fullest(target) for target in scored)),
            tuple(method for method in names if all(target.scored(method).any() for target in scored)),
            tuple(method for method in names if any(target.scored(method).any() for target in scored)),
        )
        for methods in map(list, dict.fromkeys(tiers)):
            kept = [target for target in group if len(methods) > 1 and shared_splits(target, methods).any()]
            if kept:
                others = [method for method in names if method not in methods]
                found.append(
                    MethodComparison(methods, kept, others, [target for target in group if target not in kept])
                )
    return found


def _scarcity(group: Sequence[Target]) -> tuple[float, ...]:
    """Orders conditions from the most training data to the least, and then from no history to the most."""
    condition = group[0].condition
    rows = group[0].training_rows if condition.train_size else np.inf
    return condition.scarce, condition.missing, -rows, condition.known or 0


def paired_tests(target: Target) -> Tests:
    """The corrected paired test of the headline metric within one target, on the splits that each pair shares."""
    methods, evaluation = target.scored_methods(), target.about["evaluation"]
    if target.leave_one_out:
        folds = np.bincount(target.repeats[(target.layers["n_scored"] >= 0).any(axis=0)]).max(initial=0)
    else:
        folds = evaluation.get("folds") or 1 / evaluation["test_size"]

    def test(i: int, j: int) -> tuple[float, float]:
        if not (shared := shared_splits(target, [methods[i], methods[j]])).any():
            return np.nan, np.nan
        (first, weights), (second, _) = (target.by_split(methods[k], target.headline, shared) for k in (i, j))
        mean = np.average(first - second, weights=weights)
        # Splits of unequal weight: these terms have the weighted mean as their plain mean, and its variance.
        terms = mean + (first - second - mean) * weights / weights.mean()
        # A repeat with the same test rows is no new evidence.
        if target.leave_one_out or evaluation.get("given") or evaluation.get("later_in"):
            _, fold, repeats = np.unique(target.folds[shared], return_inverse=True, return_counts=True)
            terms = np.bincount(fold, terms) / repeats
        return mean, statistics.corrected_t(terms, 1 / (folds - 1) if folds > 1 else 1)

    return Tests.of(methods, test)


def subject_of(run: Run, named: str | None = None) -> str:
    """The method that is tested against the rest: the one named, else the user's own, else sgpnn-plus, else the last.

    The scores play no part. To test the winner against the rest would find differences by chance.
    """
    methods = run.record["methods"]
    if named and named not in methods:
        raise InputError(f"--against: the run has no method '{named}'. {suggest(named, methods)}")
    estimators = [entry["name"] for entry in run.record["spec"].get("methods", []) if entry.get("estimator")]
    last = [name for name in reversed(methods) if name != "constant"]
    return named or next(name for name in [*estimators, "sgpnn-plus", *last, "constant"] if name in methods)
