"""The rows of Table 4, each with its printed figures and its results in a run, and their averages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Any

import numpy as np

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import scores
from sgpnn_cli.report.document import Cell, decimal
from sgpnn_cli.report.paper.printed import average, printed
from sgpnn_cli.report.targets import Target, targets_of


@dataclass(frozen=True)
class Row:
    """A subgroup of one of our datasets, with the paper's entry for it. The restaurant sets share their entries."""

    dataset: str
    subgroup: str
    entry: dict[str, Any]
    target: Target | None
    leaking: Target | None

    @property
    def name(self) -> str:
        return f"{self.dataset} / {self.subgroup}"

    @property
    def is_averaged(self) -> bool:
        """Whether the paper prints both figures, and they can be ranking scores. The other rows have few test rows."""
        return "pnn" in self.entry and self.entry.get("comparable", True)

    @property
    def on_papers_split(self) -> Target | None:
        return self.leaking if "leaking" in self.entry else self.target

    def mean(self, method: str, metric: str) -> float:
        return self.target.score(method, metric)[0] if self.target else nan

    def paper(self, method: str) -> float:
        return float(self.entry.get(method, nan))


def rows_of(run: Run) -> list[Row]:
    """The paper's rows, with those first that the averages cover."""
    found = {(target.dataset, target.subgroup): target for target in targets_of(run)}
    rows = [
        Row(name, group, about | entry, found.get((name, group)), found.get((about.get("leaking", ""), group)))
        for about in printed("table4")["datasets"]
        for name in about["ours"]
        for group, entry in about["subgroups"].items()
    ]
    return sorted(rows, key=lambda row: not row.is_averaged)


def averaged(rows: Sequence[Row], methods: Sequence[str], metric: str) -> list[Row]:
    """The rows behind an average: the same in every column, so every method that ran has a score on each."""
    rows = [row for row in rows if row.is_averaged]
    ran = [method for method in methods if any(not isnan(row.mean(method, metric)) for row in rows)]
    return [row for row in rows if ran and not any(isnan(row.mean(method, metric)) for method in ran)]


def printed_average(rows: Sequence[Row], method: str) -> float:
    return average(row.paper(method) for row in rows)


def measured_average(rows: Sequence[Row], method: str, metric: str) -> float:
    return average(row.mean(method, metric) for row in rows)


def average_cell(rows: Sequence[Row], method: str, metric: str) -> Cell:
    """The average of the rows' means, and the standard deviation of that average between splits."""
    parts = (scores.score_cell(row.target, method, metric) for row in rows)
    cell = scores.average_cell(measured_average(rows, method, metric), parts)
    if not cell:
        return cell
    by_split = np.mean([row.target.layer(metric, method) for row in rows if row.target], axis=0)
    by_split = by_split[~np.isnan(by_split)]
    return replace(cell, detail=f"± {decimal(by_split.std(ddof=1))}") if len(by_split) > 1 else cell
