"""Table 5: SGPNN and PNN against other label rankers."""

from collections.abc import Sequence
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
    Column,
    Document,
    Findings,
    Heading,
    Items,
    Picture,
    Table,
    decimal,
    labels,
)
from sgpnn_cli.report.paper.beside import printed_beside_measured
from sgpnn_cli.report.paper.printed import average, measured, printed, require
from sgpnn_cli.report.significance import significance
from sgpnn_cli.report.targets import Target

_NOTES = [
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
    own = [target for target in targets if target.dataset == dataset]
    parts = [target for target in targets if (target.dataset, target.subgroup) == (paper["conjoint"], dataset)]
    return next((target for target in own + parts if target.planned(method)), None)


def _mean(targets: Sequence[Target | None], method: str) -> float:
    return average(target.score(method, "tau")[0] if target else nan for target in targets)


def _table(paper: dict[str, Any], found: dict[str, list[Target | None]]) -> Table:
    wrong, here = wrong_averages(paper), []
    for method, targets in found.items():
        line = [scores.score_cell(target, method, "tau") for target in targets]
        here.append([*line, scores.average_cell(_mean(targets, method), line)])
    by_column = [scores.embolden(column, 1) for column in zip(*here, strict=True)]
    rows = []
    for method, *line in zip(found, *by_column, strict=True):
        entry = paper["methods"].get(method, {})
        row = [Cell(f"{method} ({entry['label']})" if entry.get("label", method).lower() != method else method)]
        for key, cell in zip([*paper["datasets"], "average"], line, strict=True):
            row += [Cell(entry.get(key, ""), mark="§" * (key == "average" and method in wrong)), cell]
        rows.append(row)
    tested = [next(filter(None, targets), None) for targets in zip(*found.values(), strict=True)]
    rows.append([Cell("Rows"), *(cell for target in [*tested, None] for cell in (Cell(), scores.rows_cell(target)))])
    means = listed([f"{decimal(mean)} for {paper['methods'][name]['label']}" for name, mean in wrong.items()])
    note = f"§ These {len(wrong)} printed averages do not match the printed figures, whose means are {means}."
    columns = [Column(side, group) for group in [*paper["datasets"], "Average"] for side in ("paper", "here")]
    notes = [*scores.legend(rows, filter(None, tested)), note]
    columns = [*labels("Method"), *columns]
    return Table(
        "Kendall's tau on the test rows", columns, rows, totals=1, notes=notes, name="table5", data=_data(paper, found)
    )


def _opening(paper: dict[str, Any], found: dict[str, list[Target | None]]) -> list[Block]:
    """The paper's claim, what is measured here, and the picture of both."""
    means = {method: mean for method, targets in found.items() if not isnan(mean := _mean(targets, method))}
    texts = []
    if "sgpnn" in means:
        others = {method: means[method] for method in paper["methods"] if method in means and method != "sgpnn"}
        ahead = sum(means["sgpnn"] > mean for mean in others.values())
        texts.append(
            f"sgpnn averages a tau of {decimal(means['sgpnn'])} here; the paper prints "
            f"{paper['methods']['sgpnn']['average']}, the best of its table. On shared splits it is ahead of {ahead} "
            f"of the table's {counted(len(others), 'other method')}."
        )
    if means:
        best = max(means, key=means.__getitem__)
        texts.append(f"The best average of all {counted(len(means), 'method')} is {decimal(means[best])}, for {best}.")
    methods = [method for method in found if method != "constant"]
    panels = {
        name: [(float(paper["methods"].get(m, {}).get(name, nan)), _mean([found[m][i]], m), nan) for m in methods]
        for i, name in enumerate(paper["datasets"])
    }
    draw = partial(printed_beside_measured, methods, panels)
    return [
        *[Findings(texts)] * bool(texts),
        Picture("Table 5's figures, as printed and as measured.", draw, "printed-and-measured"),
    ]


def _data(paper: dict[str, Any], found: dict[str, list[Target | None]]) -> pd.DataFrame:
    lines = []
    for method, targets in found.items():
        entry = paper["methods"].get(method, {})
        for name, target in zip(paper["datasets"], targets, strict=True):
            key = {"dataset": name, "method": method, "printed": entry.get(name), "leaks": 0}
            lines.append(key | measured(target, method, ["tau"]))
        mean = average(float(entry.get(name, nan)) for name in paper["datasets"])
        key = {"dataset": "Average", "method": method, "printed": entry.get("average"), "mean_of_printed": mean}
        lines.append(key | {"tau": _mean(targets, method), "leaks": int(any(t and t.leaks for t in targets))})
    columns = ["dataset", "method", "leaks", "printed", "mean_of_printed", "tau", "tau_spread", "splits", "rows_scored"]
    return pd.DataFrame(lines, columns=columns).round(6)


def document(run: Run, against: str | None = None) -> Document:
    """Every printed figure beside the score of a run of `table5`, then tests of the paper's method against the rest."""
    paper, analysis = (
        printed("table5"),
        Analysis(run, against or ("sgpnn" if "sgpnn" in run.record["methods"] else None)),
    )
    require(run, "Table 5", datasets=paper["datasets"], metrics=["tau"])
    methods, targets = dict.fromkeys([*paper["methods"], *run.record["methods"]]), analysis.targets
    found = {method: [_target(paper, targets, name, method) for name in paper["datasets"]] for method in methods}
    blocks = [*_opening(paper, found), *provenance.protocol(run), _table(paper, found), Heading("Notes"), Items(_NOTES)]
    blocks += provenance.gaps(run, targets) + significance(analysis) + provenance.rerun(run)
    return Document("Table 5: SGPNN against other label rankers", blocks, _data(paper, found), provenance.flags(run))
