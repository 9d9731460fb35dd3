"""Table 4: PNN and SGPNN on the paper's datasets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.datasets.conjoint import sources_of
from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import parameters, provenance, scores
from sgpnn_cli.report.document import (
    DATASET,
    Block,
    Cell,
    Command,
    Document,
    Findings,
    Items,
    Line,
    Paragraph,
    ReportColumn,
    ReportTable,
    SectionHeading,
    decimal,
    tabulate,
)
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.paper.beside import printed_beside_measured
from sgpnn_cli.report.paper.printed import AUTHORS_TAU, average, mean_score, measured, printed, require
from sgpnn_cli.report.statistics import score_ranks
from sgpnn_cli.report.targets import Target, targets_of

_PAPERS = ["pnn", "sgpnn"]
_METHODS = ["constant", *_PAPERS, "sgpnn-plus"]
_BY_PROTOCOL = ["sgpnn-paper", "constant-paper"]
_METRICS = {"tau": "Kendall's tau", "rho": "Spearman's rho"}
_PRINTED = "printed"  # in place of a metric: the figure that the paper prints
_NOTES = [
    f"The printed table names no metric, and Table 5 calls the same PNN figures tau. {AUTHORS_TAU}",
    "sgpnn-plus is this project's own method, not the paper's. constant predicts the training rows' consensus.",
    "On conjoint data each source is split before the sources are combined, and pnn sees one source alone. The paper "
    "splits the rows of the product, which the leaking column repeats for sgpnn.",
    "The paper has one restaurant entry for three datasets, repeated here for each. Its files have one rated "
    "restaurant per row and so no pair to rank: that entry is not comparable with a ranking score.",
    "emotions has all 593 songs. For the 391 that the authors used, see: sgpnn report songs",
    "The row that the paper calls year 2007 is the 2009 election.",
    "For SGPNN on iris-wine-stock, Table 5 prints 0.921 and 0.865 where this table prints 0.912 and 0.856.",
]
_AVERAGE_NOTE = (
    "The average leaves out two kinds of rows: the restaurants, whose printed figures cannot be ranking scores, and "
    "sushi's second and third rankings, for which the paper prints no PNN figure. Both have so few test rows that "
    "their differences are mostly noise."
)
_PROTOCOL_NOTE = (
    f"{scores.LEAKS} The paper's own protocol gives no estimate of accuracy on new data. It has the printed settings, "
    "0 as the target of an unranked label, outputs read as plateaus, and products split by rows, which leaks. The "
    "score is Eq. 2 on those outputs, over all test rows, also those that rank nothing. constant predicts each label's "
    "mean training target, rounded. ± is the standard deviation between splits."
)
_SETTINGS_NOTE = (
    "As printed: the scale, units and rates of the paper's table, for 5,000 epochs. It gives no dropout, so there is "
    "none. Where it prints two rates for a dataset, sgpnn uses both and pnn the first."
)

Columns = dict[ReportColumn, tuple[str, str]]  # under each heading, a method and a metric


@dataclass(frozen=True)
class _Row:
    """A subgroup of one of our datasets, with the paper's entry for it. The restaurant sets share their entries."""

    dataset: str
    subgroup: str
    entry: dict[str, Any]
    honest: Target | None
    as_in_paper: Target | None  # the same, but for a product, which the paper splits by rows

    @property
    def name(self) -> str:
        return f"{self.dataset} / {self.subgroup}"

    @property
    def is_comparable(self) -> bool:
        """Whether the paper prints both figures, and they can be ranking scores."""
        return "pnn" in self.entry and self.entry.get("comparable", True)

    def target(self, method: str) -> Target | None:
        return self.as_in_paper if method in _BY_PROTOCOL else self.honest

    def figure(self, method: str, metric: str) -> float:
        if metric == _PRINTED:
            return float(self.entry.get(method, nan))
        return mean_score(self.target(method), method, metric)

    def cell(self, method: str, metric: str) -> Cell:
        if metric == _PRINTED:
            return Cell(self.entry.get(method, ""))
        return scores.score_cell(self.target(method), method, metric)


def document(run: Run) -> Document:
    """Every printed row, beside the scores of a run of `table4`."""
    require(run, "Table 4", **wanted())
    targets = targets_of(run)
    rows = _rows(targets)
    data = _data(rows)
    shown = [row for row in rows if row.entry.get("comparable", True)]
    panels = {
        method.upper(): [
            [r.figure(method, _PRINTED), r.figure(method, "tau"), r.figure("constant", "tau")] for r in shown
        ]
        for method in _PAPERS
    }
    blocks = [
        *_findings(rows),
        printed_beside_measured("Table 4 without the restaurants", [row.name for row in shown], panels),
        *provenance.protocol(run),
        *(_scores(rows, metric, data) for metric in _METRICS if metric in run.record["metrics"]),
        Paragraph("The relation between the two kinds of emotion is ordinal, and has no printed row."),
        *scores.side_by_side([t for t in targets if t.dataset == "emotions"], run.record["methods"], ["accuracy"]),
        _by_protocol(rows),
        SectionHeading("Notes"),
        Items([*_NOTES, _ties_note()]),
        SectionHeading("Hyperparameters"),
        _at_printed_settings(rows),
        _hyperparameters(run, rows),
        *provenance.gaps(run, targets),
        *provenance.rerun(run),
    ]
    return Document("Table 4: PNN and SGPNN", blocks, data, provenance.flags(run))


def brief(run: Run, command: str) -> Document:
    """The findings and the table of tau, and the `command` for the rest."""
    whole = document(run)
    opening = [block for block in whole.blocks if isinstance(block, Findings)]
    rest = Paragraph("The full report has rho, the paper's own protocol and the hyperparameters:")
    return replace(
        whole, blocks=[*provenance.protocol(run), whole.parts()["table4-tau"], *opening, rest, Command(command)]
    )


def wanted() -> dict[str, list[str]]:
    """What a run of `table4` has."""
    datasets = [name for entry in printed("table4")["datasets"] for name in entry["ours"]]
    return {"datasets": datasets, "methods": _PAPERS, "metrics": ["tau"]}


def _rows(targets: Sequence[Target]) -> list[_Row]:
    """The paper's rows, with the comparable ones first."""
    found = {(target.dataset, target.subgroup): target for target in targets}
    rows = [
        _Row(name, group, about | entry, found.get((name, group)), found.get((about.get("leaking", name), group)))
        for about in printed("table4")["datasets"]
        for name in about["ours"]
        for group, entry in about["subgroups"].items()
    ]
    return sorted(rows, key=lambda row: not row.is_comparable)


def _averaged(rows: Sequence[_Row], methods: Sequence[str] = _METHODS, metric: str = "tau") -> list[_Row]:
    """The rows behind an average: the same in every column, so every method that ran has a score on each."""
    rows = [row for row in rows if row.is_comparable]
    ran = [method for method in methods if any(not isnan(row.figure(method, metric)) for row in rows)]
    return [row for row in rows if ran and not any(isnan(row.figure(method, metric)) for method in ran)]


def _average(rows: Sequence[_Row], method: str, metric: str) -> float:
    return average(row.figure(method, metric) for row in rows)


def _average_cell(rows: Sequence[_Row], method: str, metric: str) -> Cell:
    """The average of the rows' figures, and the standard deviation of that average between splits."""
    mean, targets = _average(rows, method, metric), [row.target(method) for row in rows]
    if metric == _PRINTED or isnan(mean):
        return Cell(decimal(mean))
    spread = pd.DataFrame(target.layer(metric, method) for target in targets if target).dropna(axis=1).mean().std()
    return Cell(decimal(mean), "" if isnan(spread) else f"± {decimal(spread)}", scores.marks(targets, method))


def _lines(rows: Sequence[_Row], columns: Columns, metric: str) -> tuple[list[Line], str]:
    """A line for each row and one for their average, and a note on that average."""
    used = _averaged(rows, [method for method, shown in columns.values() if shown == metric], metric)
    lines = [{DATASET: row.name} | {heading: row.cell(*columns[heading]) for heading in columns} for row in rows]
    lines.append({DATASET: "Average, comparable rows"} | {h: _average_cell(used, *columns[h]) for h in columns})
    if lacking := [row.name for row in rows if used and row.is_comparable and row not in used]:
        return lines, f"{_AVERAGE_NOTE} It also leaves out {listed(lacking)}, for lack of scores."
    return lines, _AVERAGE_NOTE


def _scores(rows: Sequence[_Row], metric: str, data: pd.DataFrame) -> ReportTable:
    columns = {ReportColumn(method.upper(), "Paper"): (method, _PRINTED) for method in _PAPERS}
    as_printed = {heading: printed("table4")["average"][method] for heading, (method, _) in columns.items()}
    columns |= {ReportColumn(method, "Measured"): (method, metric) for method in _METHODS}
    lines, note = _lines(rows, columns, metric)
    for i, row in enumerate(rows):
        lines[i] = {DATASET: row.name, scores.ROWS: scores.rows_text(row.honest)} | lines[i]
        if "leaking" in row.entry:
            lines[i][ReportColumn("sgpnn", "Leaking")] = scores.score_cell(row.as_in_paper, "sgpnn", metric)
    lines.append({DATASET: "Average, as printed"} | as_printed)
    caption, notes = f"{_METRICS[metric]} on the test rows", [note, "The paper's own averages cover all its rows."]
    table = tabulate(caption, lines, totals=2, notes=notes, name=f"table4-{metric}", data=data)
    return scores.with_legend(table, filter(None, (row.honest for row in rows)))


def _by_protocol(rows: Sequence[_Row]) -> ReportTable:
    columns = {ReportColumn("SGPNN", "Paper"): ("sgpnn", _PRINTED)}
    columns |= {ReportColumn(method.removesuffix("-paper"), "Eq. 2"): (method, "paper_rho") for method in _BY_PROTOCOL}
    lines, note = _lines(rows, columns, "paper_rho")
    for line in lines:
        for heading in columns:
            if heading.group == "Eq. 2" and (cell := line[heading]) and not cell.muted:
                line[heading] = replace(cell, mark=scores.LEAKS + cell.mark.removeprefix(scores.LEAKS))
    return tabulate("By the paper's own protocol", lines, totals=1, notes=[_PROTOCOL_NOTE, note], name="paper-protocol")


def _at_printed_settings(rows: Sequence[_Row]) -> ReportTable:
    columns: Columns = {}
    for method in _PAPERS:
        sides = {"paper": (method, _PRINTED), "as printed": (f"{method}-printed", "tau"), "searched": (method, "tau")}
        columns |= {ReportColumn(side, method.upper()): shown for side, shown in sides.items()}
    lines, note = _lines(rows, columns, "tau")
    caption = "Kendall's tau at the printed hyperparameters, beside the searched ones"
    return scores.with_legend(tabulate(caption, lines, totals=1, notes=[_SETTINGS_NOTE, note], name="printed-settings"))


def _findings(rows: Sequence[_Row]) -> list[Block]:
    """The averages in words. What has none is not mentioned."""
    used, by_protocol = _averaged(rows), _averaged(rows, _BY_PROTOCOL, "paper_rho")
    averages = {
        f"Over the {counted(len(used), 'comparable row')}, the paper's figures average": (used, _PAPERS, _PRINTED),
        "On the same rows, the tau measured here averages": (used, _METHODS, "tau"),
        "Rho, which the authors' code computes, averages": (used, _METHODS, "rho"),
        "The paper's own protocol, which is no estimate of accuracy, gives": (by_protocol, _BY_PROTOCOL, "paper_rho"),
    }
    texts = []
    for opening, (over, methods, metric) in averages.items():
        means = {method.removesuffix("-paper"): decimal(_average(over, method, metric)) for method in methods}
        if figures := [f"{mean} for {method}" for method, mean in means.items() if mean]:
            texts.append(f"{opening} {listed(figures)}.")
    return [Findings(texts)] if texts else []


def _ties_note() -> str:
    """A strict order cannot have the mid-ranks of a ranking with ties, so its rho stays below 1."""
    emotions = sources_of(catalogue.load("emotions"))[0]
    ranks = score_ranks(emotions.subgroup(0).ranks)
    ceilings = ranks.std(axis=1) / np.arange(ranks.shape[1]).std()
    return (
        "On emotions most labels tie. Tau skips tied pairs, so it can reach 1. Rho counts them, so on the positive "
        f"feelings no strict order can pass {ceilings[ceilings > 0].mean():.2f}."
    )


def _hyperparameters(run: Run, rows: Sequence[_Row]) -> ReportTable:
    choices, lines = parameters.chosen(run, "sgpnn"), []
    rates = grouped((row.dataset, row.entry["rate"]) for row in rows)
    for name, entry in {row.dataset: row.entry for row in rows}.items():
        paper = {"scale": entry["scale"], "units": entry["hidden"], "rate": ", ".join(rates[name])}
        sides = {"Paper": paper, "Chosen": parameters.tallies(choices[choices["dataset"] == name])}
        lines.append(
            {DATASET: name}
            | {ReportColumn(p, side, numeric=False): sides[side][p] for side in sides for p in sides[side]}
        )
    caption = f"Printed, and chosen for sgpnn{parameters.by_metric(choices)}"
    return tabulate(caption, lines, notes=[parameters.TALLY_NOTE], name="hyperparameters")


def _data(rows: Sequence[_Row]) -> pd.DataFrame:
    """Every figure of the tables, with a line for each row and method."""
    lines = []
    for row in rows:
        key = {"dataset": row.dataset, "subgroup": row.subgroup, "printed_subgroup": row.entry["label"]}
        for method in [*_METHODS, "pnn-printed", "sgpnn-printed"]:
            paper = row.entry.get(method.removesuffix("-printed"))
            lines.append(key | {"printed": paper} | measured(row.honest, method, _METRICS))
        if "leaking" in row.entry:
            lines.append(key | measured(row.as_in_paper, "sgpnn", _METRICS) | {"leaks": 1})
        for method in _BY_PROTOCOL:
            paper = row.entry.get(method.removesuffix("-paper"))
            lines.append(key | {"printed": paper} | measured(row.as_in_paper, method, ["paper_rho"]) | {"leaks": 1})
    used = _averaged(rows)
    leaks = int(any(row.honest and row.honest.leaks for row in used))
    for method in _METHODS:
        means = {metric: _average(used, method, metric) for metric in _METRICS}
        paper = decimal(_average(used, method, _PRINTED))
        lines.append(
            {"dataset": "Average of comparable rows", "method": method, "leaks": leaks, "printed": paper} | means
        )
    columns = [*key, "method", "leaks", "printed", "tau", "tau_spread", "rho", "rho_spread", "splits", "rows_scored"]
    return pd.DataFrame(lines, columns=[*columns, "paper_rho", "paper_rho_spread"]).round(6)
