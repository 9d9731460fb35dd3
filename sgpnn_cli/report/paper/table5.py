"""Table 5: SGPNN and PNN against other label rankers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import isnan, nan
from typing import Any

import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import provenance, scores
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.document import (
    Block,
    Cell,
    Document,
    Findings,
    Items,
    Picture,
    ReportColumn,
    ReportTable,
    SectionHeading,
    decimal,
    labels,
)
from sgpnn_cli.report.paper.beside import printed_beside_measured
from sgpnn_cli.report.paper.printed import AUTHORS_TAU, average, measured, printed, require
from sgpnn_cli.report.significance import significance
from sgpnn_cli.report.targets import Target

_METRICS = ["tau", "rho"]
_NOTES = [
    f"{AUTHORS_TAU} The figures that they quote for other methods are tau.",
    "The paper copied its baselines' figures from other papers. Those measured here all come from the same splits.",
    "sgpnn is one network trained on iris-wine-stock, with each source split before the three are combined.",
    "The paper's DT column holds the figures of IBLR. Its MLP-LR figures are those of the local approach (LA) on iris "
    "and wine, and of the combined approach (CA) on stock.",
    "For SGPNN on iris and wine, Table 4 prints 0.912 and 0.856 where this table prints 0.921 and 0.865.",
    "Methods without a printed figure are not in the paper's table. sgpnn-plus is this project's own method.",
]


def wrong_averages(paper: dict[str, Any]) -> dict[str, float]:
    """For each method whose printed average is not the mean of its printed figures: that mean."""
    means = {name: average(float(entry[key]) for key in paper["datasets"]) for name, entry in paper["methods"].items()}
    return {name: mean for name, mean in means.items() if abs(mean - float(paper["methods"][name]["average"])) > 0.001}


def _target(paper: dict[str, Any], targets: Sequence[Target], dataset: str, method: str) -> Target | None:
    """The dataset itself, or its subgroup of the conjoint set for a method that is run only there."""
    of_dataset = [target for target in targets if target.dataset == dataset]
    parts = [target for target in targets if (target.dataset, target.subgroup) == (paper["conjoint"], dataset)]
    return next((target for target in of_dataset + parts if target.planned(method)), None)


def _mean(targets: Sequence[Target | None], method: str, metric: str = "tau") -> float:
    return average(target.score(method, metric)[0] if target else nan for target in targets)


def _measured_cells(targets: Sequence[Target | None], method: str, metric: str) -> list[Cell]:
    """A method's score on each dataset, and their average. Only tau shows its spread, to keep the table on a page."""
    line = [scores.score_cell(target, method, metric) for target in targets]
    if metric != "tau":
        line = [replace(cell, detail="") for cell in line]
    return [*line, scores.average_cell(_mean(targets, method, metric), line)]


def _table(paper: dict[str, Any], found: dict[str, list[Target | None]]) -> ReportTable:
    wrong = wrong_averages(paper)
    entries = [paper["methods"].get(method, {}) for method in found]
    names = []
    for method, entry in zip(found, entries, strict=True):
        label = entry.get("label", method)
        names.append(Cell(method if label.lower() == method else f"{method} ({label})"))
    here = {metric: [_measured_cells(found[method], method, metric) for method in found] for metric in _METRICS}
    tested = [next(filter(None, targets), None) for targets in zip(*found.values(), strict=True)]

    columns, by_column = labels("Method"), [[*names, Cell("Rows")]]
    for i, (key, target) in enumerate(zip([*paper["datasets"], "average"], [*tested, None], strict=True)):
        group = "Average" if key == "average" else key
        marks = ["§" if key == "average" and method in wrong else "" for method in found]
        columns.append(ReportColumn("paper", group))
        by_column.append([*(Cell(e.get(key, ""), mark=mark) for e, mark in zip(entries, marks, strict=True)), Cell()])
        for metric in _METRICS:
            columns.append(ReportColumn(metric, group))
            by_column.append([*scores.embolden([line[i] for line in here[metric]], 1), scores.rows_cell(target)])
    rows = list(zip(*by_column, strict=True))

    means = listed([f"{decimal(mean)} for {paper['methods'][name]['label']}" for name, mean in wrong.items()])
    notes = [
        *scores.legend(rows, filter(None, tested)),
        "Rho stands beside tau because the authors' code computes rho under the name of tau.",
        f"§ These {len(wrong)} printed averages do not match the printed figures, whose means are {means}.",
    ]
    caption = "Kendall's tau and Spearman's rho on the test rows"
    return ReportTable(caption, columns, rows, totals=1, notes=notes, name="table5", data=_data(paper, found))


def _opening(paper: dict[str, Any], found: dict[str, list[Target | None]]) -> list[Block]:
    """The paper's claim, what is measured here, and the picture of both."""
    means = {method: mean for method, targets in found.items() if not isnan(mean := _mean(targets, method))}
    texts = []
    if "sgpnn" in means:
        others = {method: means[method] for method in paper["methods"] if method in means and method != "sgpnn"}
        ahead = sum(means["sgpnn"] > mean for mean in others.values())
        figures = f"a tau of {decimal(means['sgpnn'])}"
        if not isnan(rho := _mean(found["sgpnn"], "sgpnn", "rho")):
            figures += f" and a rho of {decimal(rho)}"
        texts.append(
            f"sgpnn averages {figures} here; the paper prints {paper['methods']['sgpnn']['average']}, the best of its "
            f"table. By tau on shared splits, it is ahead of {ahead} of the table's "
            f"{counted(len(others), 'other method')}."
        )
    if means:
        best = max(means, key=means.__getitem__)
        texts.append(f"The best mean tau of all {counted(len(means), 'method')} is {decimal(means[best])}, for {best}.")
    methods = [method for method in found if method != "constant"]
    panels = {
        name: [(float(paper["methods"].get(m, {}).get(name, nan)), _mean([found[m][i]], m), nan) for m in methods]
        for i, name in enumerate(paper["datasets"])
    }
    draw = partial(printed_beside_measured, methods, panels)
    picture = Picture("Table 5's figures, as printed and as measured.", draw, "printed-and-measured")
    return [Findings(texts), picture] if texts else [picture]


def _data(paper: dict[str, Any], found: dict[str, list[Target | None]]) -> pd.DataFrame:
    lines = []
    for method, targets in found.items():
        entry = paper["methods"].get(method, {})
        for name, target in zip(paper["datasets"], targets, strict=True):
            key = {"dataset": name, "method": method, "printed": entry.get(name), "leaks": 0}
            lines.append(key | measured(target, method, _METRICS))
        mean = average(float(entry.get(name, nan)) for name in paper["datasets"])
        key = {"dataset": "Average", "method": method, "printed": entry.get("average"), "mean_of_printed": mean}
        key["leaks"] = int(any(target and target.leaks for target in targets))
        lines.append(key | {metric: _mean(targets, method, metric) for metric in _METRICS})
    columns = ["dataset", "method", "leaks", "printed", "mean_of_printed", "tau", "tau_spread", "splits", "rows_scored"]
    return pd.DataFrame(lines, columns=[*columns, "rho", "rho_spread"]).round(6)


def document(run: Run, against: str | None = None) -> Document:
    """Every printed figure beside the score of a run of `table5`, then tests of the paper's method against the rest."""
    if not against and "sgpnn" in run.record["methods"]:
        against = "sgpnn"
    paper, analysis = printed("table5"), Analysis(run, against)
    require(run, "Table 5", datasets=[*paper["datasets"], paper["conjoint"]], methods=["pnn", "sgpnn"], metrics=["tau"])
    methods, targets = dict.fromkeys([*paper["methods"], *run.record["methods"]]), analysis.targets
    found = {method: [_target(paper, targets, name, method) for name in paper["datasets"]] for method in methods}
    blocks = [
        *_opening(paper, found),
        *provenance.protocol(run),
        _table(paper, found),
        SectionHeading("Notes"),
        Items(_NOTES),
    ]
    blocks += provenance.gaps(run, targets) + significance(analysis) + provenance.rerun(run)
    return Document("Table 5: SGPNN against other label rankers", blocks, _data(paper, found), provenance.flags(run))
