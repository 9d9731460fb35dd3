"""Which results may be compared with which: the same splits, one figure per independent source, nothing that leaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, isnan

import numpy as np
import pandas as pd

from sgpnn_cli.report import statistics
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.statistics import PairTests, pair_tests
from sgpnn_cli.report.targets import Condition, Target, source_means


def comparable(targets: Sequence[Target]) -> list[Target]:
    """The targets that enter ranks and tests.

    A conjoint subgroup is split as its source is, so it stands in for the source, its *home*, where a method has
    no results there. It counts by itself too only if it compares two methods that also ran at home.
    """
    honest = [target for target in targets if not target.leaks and target.headline]
    kept = []
    for target in honest:
        homes = [home for home in honest if _stands_in(target, home)]
        finished_at_home = [m for m in target.scored_methods() if all(home.finished(m) for home in homes)]
        if not homes or len(finished_at_home) > 1:
            kept.append(_borrow(target, [part for part in honest if _stands_in(part, target)]))
    return kept


def _stands_in(part: Target, home: Target) -> bool:
    """Whether `part` is a conjoint set's subgroup with the same data and splits as `home`."""
    is_factor = part.about["family"] == "conjoint" != home.about["family"]
    return is_factor and home.about["digest"] in part.about["digest"] and _identity(part) == _identity(home)


def _identity(target: Target) -> tuple:
    """The subgroup within its source, the metrics, and how the rows were split."""
    groups = [group for group in target.about["subgroups"] if group.get("source") == target.group.get("source")]
    evaluation = target.about["evaluation"]
    return (
        (target.source, [group["labels"] for group in groups], groups.index(target.group), target.metrics),
        (target.condition, evaluation.get("test_size"), evaluation.get("folds")),
    )


def _borrow(home: Target, parts: Sequence[Target]) -> Target:
    """`home`, where each method without results has the mean of those on the `parts`."""
    lenders = grouped((m, part) for part in parts for m in part.methods if part.finished(m) and not home.finished(m))
    layers = {
        (column, method): np.mean([part.layer(column, method) for part in lenders[method]], axis=0)
        for method in lenders
        for column, _ in home.layers
    }
    borrowed = {method: [part.dataset for part in lenders[method]] for method in lenders}
    return replace(home, layers=home.layers | layers, borrowed=borrowed)


def fullest(target: Target) -> list[str]:
    """The methods that have scores on most splits."""
    splits = {method: target.scored(method).sum() for method in target.scored_methods()}
    return [method for method in splits if splits[method] == max(splits.values())]


def standings(scores: pd.DataFrame, direction: int) -> pd.DataFrame:
    """From sources × methods to each method's `mean_rank`, the sources that it is `best_on`, and its mean `score`.

    The best mean rank comes first. Equal mean ranks go by the mean score.
    """
    ranks = statistics.score_ranks(-direction * scores.to_numpy())
    best_on = (ranks == ranks.min(axis=1, keepdims=True)).sum(axis=0)
    table = pd.DataFrame({"mean_rank": ranks.mean(axis=0), "best_on": best_on, "score": scores.mean()})
    return table.sort_values(["mean_rank", "score"], ascending=[True, direction < 0])


@dataclass(frozen=True, eq=False)
class MethodComparison:
    """Methods that all have scores on all of `targets`, which have one `condition` and one headline `metric`.

    `left_out` names the run's other methods, and the other targets of that kind.
    """

    condition: Condition
    metric: str
    methods: list[str]
    targets: list[Target]
    left_out: list[str]

    @property
    def direction(self) -> int:
        return self.targets[0].metrics[self.metric]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Sources × methods."""
        return source_means(self.targets, self.methods, self.metric, shared=True)

    @cached_property
    def standings(self) -> pd.DataFrame:
        return standings(self.scores, self.direction)

    @property
    def can_separate_pairs(self) -> bool:
        """Whether the sources are so many that any test of all pairs could be significant."""
        return statistics.can_reach_alpha(len(self.scores), comb(len(self.methods), 2))

    @cached_property
    def tests(self) -> PairTests:
        """Wilcoxon's tests. There are none with too few sources, or if Friedman's test finds nothing."""
        if len(self.scores) < statistics.MIN_SOURCES:
            return {}
        if len(self.methods) > 2 and statistics.friedman(self.scores.to_numpy())[1] >= statistics.ALPHA:
            return {}

        def test(method: str, other: str) -> tuple[float, float]:
            differences = self.differences(method, other)
            return differences.mean(), statistics.wilcoxon(differences)

        return pair_tests(list(self.standings.index), test)

    def differences(self, method: str, other: str) -> np.ndarray:
        """One for each source."""
        return self.scores[method].to_numpy() - self.scores[other].to_numpy()


def comparisons(targets: Sequence[Target], names: Sequence[str]) -> list[MethodComparison]:
    """The comparisons of the named methods across datasets, for each condition and headline metric.

    A method with gaps must not shrink the evidence on the others. So there are up to three: of the methods that have
    every split, of those that have every dataset, and of all methods on the datasets and splits that they share.
    """
    found = []
    kinds = grouped(((target.condition, target.headline), target) for target in targets)
    for (condition, metric), group in sorted(kinds.items(), key=lambda item: _scarcity(item[1][0])):
        scored = [target for target in group if target.scored_methods()]
        tiers = (
            set(names).intersection(*map(fullest, scored)),
            set(names).intersection(*map(Target.scored_methods, scored)),
            set().union(*map(Target.scored_methods, scored)),
        )
        for tier in dict.fromkeys(map(frozenset, tiers)):
            methods = [method for method in names if method in tier]
            if len(methods) > 1 and (kept := [target for target in group if _can_compare(target, methods)]):
                left_out = [m for m in names if m not in tier] + [t.name for t in group if t not in kept]
                found.append(MethodComparison(condition, metric, methods, kept, left_out))
    return found


def _can_compare(target: Target, methods: Sequence[str]) -> bool:
    """Whether the methods share a split, and the headline has a value on those: `gap_closed` needs a gap."""
    return not isnan(target.score(methods[0], target.headline, target.shared_splits(methods))[0])


def _scarcity(target: Target) -> tuple[float, ...]:
    """Orders conditions from the most training data to the least, and then from no history to the most."""
    condition = target.condition
    rows = target.training_rows if condition.train_size else np.inf
    return condition.scarce, condition.missing, -rows, condition.known or 0


def paired_tests(target: Target, names: Sequence[str]) -> PairTests:
    """The corrected paired tests of the headline metric within one target, on the splits that each pair shares."""
    methods, evaluation = [name for name in names if target.scored(name).any()], target.about["evaluation"]
    folds = evaluation.get("folds") or 1 / evaluation["test_size"]
    if target.leave_one_out:
        folds = 1 + target.folds[np.isfinite([target.layer("n_scored", m) for m in methods]).any(axis=0)].max()

    def test(*pair: str) -> tuple[float, float]:
        if not (shared := target.shared_splits(pair)).any():
            return np.nan, np.nan
        (first, weights), (second, _) = (target.by_split(method, target.headline, shared) for method in pair)
        mean = np.average(first - second, weights=weights)
        # Splits of unequal weight: these terms have the weighted mean as their plain mean, and its variance.
        terms = mean + (first - second - mean) * weights / weights.mean()
        # A repeat with the same test rows is no new evidence.
        if target.leave_one_out or evaluation.get("given") or evaluation.get("later_in"):
            _, fold, repeats = np.unique(target.folds[shared], return_inverse=True, return_counts=True)
            terms = np.bincount(fold, terms) / repeats
        return mean, statistics.corrected_t(terms, 1 / (folds - 1) if folds > 1 else 1)

    return pair_tests(methods, test)
