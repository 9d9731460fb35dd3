"""Everything that a report concludes from a run, computed once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.comparison import MethodComparison, comparable, comparisons, paired_tests, subject_of
from sgpnn_cli.report.statistics import Tests
from sgpnn_cli.report.targets import Target, targets_of

_FEW_METHODS = 4  # up to this many, a table has room for every pair, and Holm's correction costs little


@dataclass(frozen=True)
class Analysis:
    """`against` names the method to test against the rest, in place of the default."""

    run: Run
    against: str | None = None

    @cached_property
    def targets(self) -> list[Target]:
        return targets_of(self.run)

    @cached_property
    def subject(self) -> str:
        return subject_of(self.run, self.against)

    @cached_property
    def fair(self) -> list[Target]:
        """The targets on which two or more methods can be compared."""
        return [target for target in self._comparable if len(target.scored_methods()) > 1]

    @cached_property
    def _comparable(self) -> list[Target]:
        return comparable(self.targets)

    @cached_property
    def varied(self) -> bool:
        """Whether the run has several conditions, such as missing rates."""
        return len({target.condition for target in self._comparable}) > 1

    @cached_property
    def across(self) -> list[MethodComparison]:
        return comparisons(self._comparable)

    @cached_property
    def leading(self) -> list[MethodComparison]:
        """For each condition and headline metric, the comparison with the most evidence behind each method."""
        first: dict[tuple, MethodComparison] = {}
        for comparison in self.across:
            first.setdefault((comparison.condition, comparison.metric), comparison)
        return list(first.values())

    @cached_property
    def within(self) -> dict[Target, Tests]:
        return {target: paired_tests(target) for target in self.fair}

    @cached_property
    def tested(self) -> list[str]:
        """The methods in the tests within datasets."""
        return [m for m in self.run.record["methods"] if any(m in tests.methods for tests in self.within.values())]

    @property
    def every_pair(self) -> bool:
        """Whether the tests within datasets are shown for every pair, and not for the subject against the rest."""
        return self.subject not in self.tested or (len(self.tested) <= _FEW_METHODS and not self.against)

    def subject_p(self, tests: Tests) -> np.ndarray:
        """The subject's p-values within a dataset, corrected for all the tests that the report shows there."""
        return tests.all_pairs()[tests.methods.index(self.subject)] if self.every_pair else tests.against(self.subject)

    def p_values(self) -> pd.DataFrame:
        """Every test of two methods. docs/reports.md describes the columns."""
        rows = []
        for comparison in self.across:
            if comparison.tests:
                scope = "wilcoxon", None, None, comparison.metric, len(comparison.ranks)
                rows += self._rows(comparison.targets[0], scope, comparison.tests)
        for target, tests in self.within.items():
            rows += self._rows(target, ("corrected-t", target.dataset, target.subgroup, target.headline, 1), tests)
        columns = ["test", "dataset", "subgroup", "metric", "sources", "missing", "train_size", "known", "methods"]
        return pd.DataFrame(rows, columns=[*columns, "method", "other", "difference", "p", "p_all_pairs", "p_against"])

    def _rows(self, target: Target, scope: tuple, tests: Tests) -> list[tuple[Any, ...]]:
        """A row for each pair of methods, with the subject first."""
        names, condition, all_pairs = tests.methods, target.condition, tests.all_pairs()
        start = (*scope, condition.missing, condition.train_size or np.nan, condition.known, len(names))
        rows = []
        for i, j in combinations(range(len(names)), 2):
            if names[j] == self.subject:
                i, j = j, i
            against = tests.against(self.subject)[j] if names[i] == self.subject else np.nan
            rows.append((*start, names[i], names[j], tests.differences[i, j], tests.p[i, j], all_pairs[i, j], against))
        return rows
