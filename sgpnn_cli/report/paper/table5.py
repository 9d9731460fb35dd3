"""Table 5: SGPNN and PNN against other label rankers."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan, nan
from typing import Any

import pandas as pd

from sgpnn_cli.errors import listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import provenance, scores
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.document import (
    METHOD,
    Block,
    Cell,
    Document,
    Findings,
    Items,
    Line,
    ReportColumn,
    ReportTable,
    SectionHeading,
    decimal,
    tabulate,
)
from sgpnn_cli.report.paper.beside import printed_beside_measured
from sgpnn_cli.report.paper.printed import AUTHORS_TAU, average, mean_score, measured, printed, require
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

Found = dict[str, dict[str, Target | None]]  # by method and dataset


def document(run: Run, against: str | None = None) -> Document:
    """Every printed figure beside the score of a run of `table5`, then tests of the paper's method against the rest."""
    paper = printed("table5")
    require(run, "Table 5", datasets=[*paper["datasets"], paper["conjoint"]], methods=["pnn", "sgpnn"], metrics=["tau"])
    analysis = Analysis(run, against or "sgpnn")
    found = {
        method: {name: _target(analysis.targets, name, method) for name in paper["datasets"]}
        for method in [*paper["methods"], *run.record["methods"]]
    }
    drawn = [method for method in found if method != "constant"]
    panels = {
        name: [[float(_entry(m).get(name, nan)), mean_score(found[m][name], m, "tau"), nan] for m in drawn]
        for name in paper["datasets"]
    }
    blocks = [
        *_findings(found),
        printed_beside_measured("Table 5's figures", drawn, panels),
        *provenance.protocol(run),
        _table(found),
        SectionHeading("Notes"),
        Items(_NOTES),
        *provenance.gaps(run, analysis.targets),
        *significance(analysis),
        *provenance.rerun(run),
    ]
    return Document("Table 5: SGPNN against other label rankers", blocks, _data(found), provenance.flags(run))


def wrong_averages() -> dict[str, float]:
    """For each method whose printed average is not the mean of its printed figures: that mean."""
    means = {method: _mean_of_printed(method) for method in printed("table5")["methods"]}
    return {method: mean for method, mean in means.items() if abs(mean - float(_entry(method)["average"])) > 0.001}


def _entry(method: str) -> dict[str, Any]:
    """What the paper prints for a method: nothing, for most."""
    return printed("table5")["methods"].get(method, {})


def _mean_of_printed(method: str) -> float:
    return average(float(_entry(method).get(name, nan)) for name in printed("table5")["datasets"])


def _target(targets: Sequence[Target], dataset: str, method: str) -> Target | None:
    """The dataset itself, or its subgroup of the conjoint set for a method that is run only there."""
    planned = {target.name: target for target in targets if target.planned(method)}
    return planned.get(dataset) or planned.get(f"{printed('table5')['conjoint']} / {dataset}")


def _mean(found: Found, method: str, metric: str = "tau") -> float:
    return average(mean_score(target, method, metric) for target in found[method].values())


def _cell(found: Found, method: str, column: str, metric: str) -> Cell:
    """A method's score on a dataset, or its average. Only tau shows its spread, to keep the table on a page."""
    if column == "average":
        mean = decimal(_mean(found, method, metric))
        return Cell(mean, mark=mean and scores.marks(found[method].values(), method))
    cell = scores.score_cell(found[method][column], method, metric)
    return cell if metric == "tau" else replace(cell, detail="")


def _table(found: Found) -> ReportTable:
    wrong = wrong_averages()
    lines: dict[str, Line] = {}
    for method in found:
        label = _entry(method).get("label", method)
        lines[method] = {METHOD: method if label.lower() == method else f"{method} ({label})"}
    row_counts = {METHOD: "Rows"}
    for column in [*printed("table5")["datasets"], "average"]:
        for method, line in lines.items():
            mark = "§" if column == "average" and method in wrong else ""
            line[ReportColumn("paper", column)] = Cell(_entry(method).get(column, ""), mark=mark)
        for metric in _METRICS:
            for method, cell in scores.embolden({m: _cell(found, m, column, metric) for m in found}, 1).items():
                lines[method][ReportColumn(metric, column)] = cell
            row_counts[ReportColumn(metric, column)] = scores.rows_text(found["pnn"].get(column))
    means = listed([f"{decimal(mean)} for {_entry(method)['label']}" for method, mean in wrong.items()])
    notes = [
        "Rows: test rows scored per repeat. Rho stands beside tau because the authors' code computes rho.",
        f"§ These {len(wrong)} printed averages do not match the printed figures, whose means are {means}.",
    ]
    caption = "Kendall's tau and Spearman's rho on the test rows"
    table = tabulate(caption, [*lines.values(), row_counts], totals=1, notes=notes, name="table5", data=_data(found))
    return scores.with_legend(table, filter(None, found["pnn"].values()))


def _findings(found: Found) -> list[Block]:
    """The paper's claim, and the order that is measured here."""
    means = {method: mean for method in found if not isnan(mean := _mean(found, method))}
    figures = {method: f"{method} {decimal(means[method])}" for method in sorted(means, key=lambda m: -means[m])}
    in_paper = [figures[method] for method in figures if _entry(method)]
    texts = [
        f"The paper prints an average of {_entry('sgpnn')['average']} for SGPNN, the best of its table.",
        f"Measured on the same splits, the table's methods come in this order of mean tau: {listed(in_paper)}.",
        f"With the methods that the paper lacks, the first three are: {', '.join(list(figures.values())[:3])}.",
    ]
    return [Findings(texts)] if means else []


def _data(found: Found) -> pd.DataFrame:
    lines = []
    for method, targets in found.items():
        for name, target in targets.items():
            lines.append({"dataset": name, "printed": _entry(method).get(name)} | measured(target, method, _METRICS))
        key = {"dataset": "Average", "method": method, "leaks": int(any(t and t.leaks for t in targets.values()))}
        paper = {"printed": _entry(method).get("average"), "mean_of_printed": _mean_of_printed(method)}
        lines.append(key | paper | {metric: _mean(found, method, metric) for metric in _METRICS})
    columns = ["dataset", "method", "leaks", "printed", "mean_of_printed", "tau", "tau_spread", "splits", "rows_scored"]
    return pd.DataFrame(lines, columns=[*columns, "rho", "rho_spread"]).round(6)
