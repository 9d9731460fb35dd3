"""Everything that a report concludes from a run, computed once."""

from itertools import combinations

import pandas as pd

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.comparison import MethodComparison, comparable, comparisons, paired_tests
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.statistics import PairTest
from sgpnn_cli.report.targets import COMPLETE, targets_of

_FEW_METHODS = 4  # up to this many, a table has room for every pair, and Holm's correction costs little
_P_VALUE_KEYS = ["test", "dataset", "subgroup", "metric", "sources", "missing", "train_size", "known", "methods"]


class Analysis:
    """The ranks and tests of a run. `against` names the method to test against the rest, in place of the default."""

    def __init__(self, run: Run, against: str | None = None) -> None:
        methods = run.record["methods"]
        self.run = run
        self.subject = _subject(run, against)
        self.targets = targets_of(run)
        fair = comparable(self.targets)
        self.varied = len({target.condition for target in fair}) > 1  # such as by missing rate
        self.across = comparisons(fair, methods)
        # For each condition and headline metric, the comparison with the most evidence behind each method.
        self.leading = [first for first, *_ in grouped(((c.condition, c.metric), c) for c in self.across).values()]
        self.within = {target: paired_tests(target, methods) for target in fair if len(target.scored_methods()) > 1}
        self.headline = next((target.headline for target in self.within), "")  # where targets differ, the first one's
        self.tested = [method for method in methods if any(target.scored(method).any() for target in self.within)]
        self.shows_every_pair = self.subject not in self.tested or (len(self.tested) <= _FEW_METHODS and not against)

    def corrected_p(self, test: PairTest) -> float:
        """The p-value of a test within a dataset, corrected for all those that the report shows there."""
        return test.p_all_pairs if self.shows_every_pair else test.p_against

    def scope(self, comparison: MethodComparison) -> str:
        """Such as ` with 30% of training labels missing`. Empty where the run has complete data alone."""
        return f" with {comparison.condition}" if self.varied or comparison.condition != COMPLETE else ""

    def p_values(self) -> pd.DataFrame:
        """Every test of two methods, with the subject first. docs/reports.md describes the columns."""
        families: list[tuple] = [
            (("wilcoxon", None, None, c.metric, len(c.scores)), c.condition, c.tests) for c in self.across
        ]
        for target, tests in self.within.items():
            families.append(
                (("corrected-t", target.dataset, target.subgroup, target.headline, 1), target.condition, tests)
            )
        rows = []
        for scope, condition, tests in families:
            methods = sorted(grouped(tests), key=lambda method: method != self.subject)
            start = (*scope, condition.missing, condition.train_size or None, condition.known, len(methods))
            rows += [(*start, *pair, *tests[pair]) for pair in combinations(methods, 2)]
        table = pd.DataFrame(rows, columns=[*_P_VALUE_KEYS, "method", "other", *PairTest._fields])
        return table.assign(p_against=table["p_against"].where(table["method"] == self.subject))


def _subject(run: Run, named: str | None) -> str:
    """The method that is tested against the rest: the one named, else the user's own, else sgpnn-plus, else the last.

    The scores play no part. To test the winner against the rest would find differences by chance.
    """
    methods = run.record["methods"]
    if named and named not in methods:
        raise InputError(f"--against: the run has no method '{named}'. {suggest(named, methods)}")
    estimators = [entry["name"] for entry in run.record["spec"].get("methods", []) if entry.get("estimator")]
    last = [name for name in reversed(methods) if name != "constant"]
    return next(name for name in [named or "", *estimators, "sgpnn-plus", *last, "constant"] if name in methods)
