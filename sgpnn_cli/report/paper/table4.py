"""Table 4: PNN and SGPNN on the paper's datasets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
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
    Block,
    Cell,
    Document,
    Findings,
    Items,
    Paragraph,
    Picture,
    ReportColumn,
    ReportTable,
    SectionHeading,
    cells,
    decimal,
    labels,
)
from sgpnn_cli.report.paper.beside import printed_beside_measured
from sgpnn_cli.report.paper.printed import AUTHORS_TAU, average, measured, printed, require
from sgpnn_cli.report.statistics import score_ranks
from sgpnn_cli.report.targets import Target, targets_of

_PAPERS = ["pnn", "sgpnn"]
_METHODS = ["constant", *_PAPERS, "sgpnn-plus"]
_AS_PRINTED = {method: f"{method}-printed" for method in _PAPERS}
_METRICS = {"tau": "Kendall's tau", "rho": "Spearman's rho"}
_SEARCHED = ["boundary", "learning_rate", "dropout"]
_NOTES = [
    f"The printed table names no metric, and Table 5 calls the same PNN figures tau. {AUTHORS_TAU}",
    "sgpnn-plus is this project's own method, not the paper's. constant predicts the training rows' consensus.",
    "On conjoint data each source is split before the sources are combined, and pnn sees one source alone. The paper "
    "splits the rows of the product, which the leaking column repeats for sgpnn.",
    "The paper has one restaurant entry for three datasets, repeated here for each. Its files have one rated "
    "restaurant per row and so no pair to rank: that entry is not comparable with a ranking score. It may have come "
    "from Eq. 2 on the files' raw columns, by which a constant prediction averages 0.88 to 0.93 over the three files.",
    "emotions has all 593 songs. For the 391 that the authors used, see: sgpnn report songs",
    "The row that the paper calls year 2007 is the 2009 election.",
    "For SGPNN on iris-wine-stock, Table 5 prints 0.921 and 0.865 where this table prints 0.912 and 0.856.",
]


@dataclass(frozen=True)
class _Row:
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
    def comparable(self) -> bool:
        """Whether the paper's figure can be a ranking score on such data."""
        return self.entry.get("comparable", True)

    def mean(self, metric: str, method: str) -> float:
        return self.target.score(method, metric)[0] if self.target else nan

    def paper(self, method: str) -> float:
        return float(self.entry.get(method, nan))


def _rows(datasets: Sequence[dict[str, Any]], targets: Sequence[Target]) -> list[_Row]:
    """The paper's rows, with the comparable ones first."""
    found = {(target.dataset, target.subgroup): target for target in targets}
    rows = [
        _Row(name, group, about | entry, found.get((name, group)), found.get((about.get("leaking", ""), group)))
        for about in datasets
        for name in about["ours"]
        for group, entry in about["subgroups"].items()
    ]
    return sorted(rows, key=lambda row: not row.comparable)


def _averaging(rows: Sequence[_Row]) -> dict[str, Sequence[_Row]]:
    """The rows behind each computed average, by its name in a table."""
    return {"Average, comparable rows": [row for row in rows if row.comparable], "Average, with restaurants": rows}


def _averaged(rows: Sequence[_Row], metric: str, methods: Sequence[str]) -> list[list[_Row]]:
    """For each row where the paper prints both figures, the rows here on which every method that ran has a score."""
    ran = [method for method in methods if any(not isnan(row.mean(metric, method)) for row in rows)]
    entries: dict[tuple[str, str], list[_Row]] = {}
    for row in rows:
        if ran and "pnn" in row.entry and not any(isnan(row.mean(metric, method)) for method in ran):
            entries.setdefault((row.entry["ours"][0], row.subgroup), []).append(row)
    return list(entries.values())


def _average(entries: Sequence[Sequence[_Row]], figure: Callable[[_Row], float]) -> float:
    means = [average(map(figure, rows)) for rows in entries]
    return average(mean for mean in means if not isnan(mean))


def _averages(rows: Sequence[_Row], metric: str, methods: Sequence[str]) -> tuple[dict[str, float], dict[str, float]]:
    """The averages of the printed columns and of the measured ones, all over the same rows."""
    entries = _averaged(rows, metric, methods)
    return (
        {method: _average(entries, partial(_Row.paper, method=method)) for method in _PAPERS},
        {method: _average(entries, partial(_Row.mean, metric=metric, method=method)) for method in methods},
    )


def _average_cells(rows: Sequence[_Row], metric: str, methods: Sequence[str]) -> tuple[list[Cell], list[Cell], str]:
    """The averages of the printed and of the measured columns, and a note on the rows behind them."""
    used = [row for entry in _averaged(rows, metric, methods) for row in entry]
    paper, here = _averages(rows, metric, methods)
    means = [scores.average_cell(here[m], (scores.score_cell(row.target, m, metric) for row in used)) for m in methods]
    note = (
        "A computed average covers the same rows in every column: those for which the paper prints both figures, so "
        "not sushi's second and third rankings, which have few test rows. The three restaurant sets count as one."
    )
    if left_out := [row.name for row in rows if used and row not in used and "pnn" in row.entry]:
        note += f" It also leaves out {listed(left_out)}, for lack of scores."
    return cells(*map(decimal, paper.values())), means, note


def _scores(rows: Sequence[_Row], metric: str, printed_average: dict[str, str]) -> ReportTable:
    grid = [
        [
            Cell(row.name),
            scores.rows_cell(row.target),
            *cells(*(row.entry.get(method, "") for method in _PAPERS)),
            *(scores.score_cell(row.target, method, metric) for method in _METHODS),
            scores.score_cell(row.leaking, "sgpnn", metric) if "leaking" in row.entry else Cell(),
        ]
        for row in rows
    ]
    for name, averaged in _averaging(rows).items():
        paper, means, note = _average_cells(averaged, metric, _METHODS)
        grid.append([*cells(name, ""), *paper, *means, Cell()])
    grid.append(cells("Average, as printed", "", *printed_average.values(), *[""] * (len(_METHODS) + 1)))
    columns = [
        *labels("Dataset"),
        ReportColumn("Rows"),
        *(ReportColumn(method.upper(), "Paper") for method in _PAPERS),
        *(ReportColumn(method, "Measured") for method in _METHODS[:-1]),
        ReportColumn("sgpnn-plus", "Not in paper"),
        ReportColumn("sgpnn", "Leaking"),
    ]
    notes = [*scores.legend(grid, [row.target for row in rows if row.target]), note]
    notes.append("The paper's own SGPNN average includes those two sushi rankings, and its PNN average does not.")
    caption, data = f"{_METRICS[metric]} on the test rows", _data(rows, printed_average)
    return ReportTable(caption, columns, grid, totals=3, notes=notes, name=f"table4-{metric}", data=data)


def _at_printed_settings(run: Run, rows: Sequence[_Row], metric: str) -> Block:
    if not set(_AS_PRINTED.values()) & set(run.record["methods"]):
        lacking = listed(list(_AS_PRINTED.values()))
        return Paragraph(f"This run lacks the fits at the printed hyperparameters ({lacking}). Run: sgpnn cv table4")
    methods = [name for method in _PAPERS for name in (_AS_PRINTED[method], method)]

    def line(name: str, paper: Sequence[Cell], here: Sequence[Cell]) -> list[Cell]:
        return [Cell(name), paper[0], *here[:2], paper[1], *here[2:]]

    grid = [
        line(
            row.name,
            cells(*(row.entry.get(method, "") for method in _PAPERS)),
            [scores.score_cell(row.target, method, metric) for method in methods],
        )
        for row in rows
    ]
    for name, averaged in _averaging(rows).items():
        paper, means, note = _average_cells(averaged, metric, methods)
        grid.append(line(name, paper, means))
    columns = [ReportColumn(side, method.upper()) for method in _PAPERS for side in ("paper", "as printed", "searched")]
    notes = [
        "As printed: the scale, units and rates of the paper's table, for 5,000 epochs. It gives no dropout, so "
        "there is none. Where it prints two rates for a dataset, sgpnn uses both and pnn the first.",
        note,
        *scores.legend(grid, [row.target for row in rows if row.target])[1:],
    ]
    caption = f"{_METRICS[metric]} at the printed hyperparameters, beside the searched ones"
    return ReportTable(caption, [*labels("Dataset"), *columns], grid, totals=2, notes=notes, name="printed-settings")


def _opening(rows: Sequence[_Row], metrics: Sequence[str]) -> list[Block]:
    """The averages over the comparable rows, what the others do to them, and the picture of the comparable ones."""
    metric, comparable = metrics[0], [row for row in rows if row.comparable]
    paper, here = _averages(comparable, metric, _METHODS)
    if any(isnan(here[method]) for method in _PAPERS):
        return []

    def both(means: dict[str, float]) -> str:
        return f"{decimal(means['pnn'])} and {decimal(means['sgpnn'])}"

    count = counted(len(_averaged(comparable, metric, _METHODS)), "comparable row")
    text = f"Over the {count}, the paper's PNN and SGPNN average {both(paper)}. Here, pnn and sgpnn average "
    text += ", and ".join(f"a {name} of {both(_averages(comparable, name, _METHODS)[1])}" for name in metrics)
    texts = [f"{text}."]
    if others := [f"{decimal(here[m])} for {m}" for m in _METHODS if m not in _PAPERS and not isnan(here[m])]:
        texts.append(f"On the same rows, {metric} is {' and '.join(others)}.")
    if len(_averaged(rows, metric, _METHODS)) > len(_averaged(comparable, metric, _METHODS)):
        paper, here = _averages(rows, metric, _METHODS)
        texts.append(
            f"The restaurant rows are not comparable: see the notes. With them, the printed figures average "
            f"{both(paper)}, and the measured {metric} {both(here)}."
        )
    panels = {
        method.upper(): [
            (row.paper(method), row.mean("tau", method), row.mean("tau", "constant")) for row in comparable
        ]
        for method in _PAPERS
    }
    draw = partial(printed_beside_measured, [row.name for row in comparable], panels)
    caption = "Table 4's comparable rows, as printed and as measured."
    return [Findings(texts), Picture(caption, draw, "printed-and-measured")]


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
    chosen, grid = parameters.choices(run), []
    for name in dict.fromkeys(row.dataset for row in rows):
        entries = [row.entry for row in rows if row.dataset == name]
        rates = ", ".join(dict.fromkeys(entry["rate"] for entry in entries))
        here = next((found for key, found in chosen.items() if key[::2] == (name, "sgpnn")), {})
        grid.append(
            cells(name, entries[0]["scale"], entries[0]["hidden"], rates, *(here.get(p, "") for p in _SEARCHED))
        )
    columns = labels("Dataset") + [ReportColumn(name, "Paper", numeric=False) for name in ("scale", "units", "rate")]
    columns += [ReportColumn(name, "Chosen", numeric=False) for name in _SEARCHED]
    return ReportTable(
        "Printed, and chosen by the search for sgpnn",
        columns,
        grid,
        notes=[parameters.TALLY_NOTE],
        name="hyperparameters",
    )


def _data(rows: Sequence[_Row], printed_average: dict[str, str]) -> pd.DataFrame:
    lines: list[dict[str, Any]] = []
    for row in rows:
        key = {"dataset": row.dataset, "subgroup": row.subgroup, "printed_subgroup": row.entry["label"]}
        for method in _METHODS:
            here = measured(row.target, method, _METRICS)
            lines.append(key | {"method": method, "leaks": 0, "printed": row.entry.get(method)} | here)
        for method, name in _AS_PRINTED.items():
            if here := measured(row.target, name, _METRICS):
                lines.append(key | {"method": name, "printed": row.entry.get(method)} | here)
        if "leaking" in row.entry:
            lines.append(key | {"method": "sgpnn", "leaks": 1} | measured(row.leaking, "sgpnn", _METRICS))
    leaks = int(any(row.target and row.target.leaks for row in rows))
    comparable = [row for row in rows if row.comparable]
    comparable_average = {m: decimal(mean) for m, mean in _averages(comparable, "tau", _METHODS)[0].items()}
    for name, averaged, paper in [
        ("Average", rows, printed_average),
        ("Average of comparable rows", comparable, comparable_average),
    ]:
        means = {metric: _averages(averaged, metric, _METHODS)[1] for metric in _METRICS}
        for method in _METHODS:
            line = {"dataset": name, "method": method, "leaks": leaks, "printed": paper.get(method)}
            lines.append(line | {metric: means[metric][method] for metric in _METRICS})
    keys = ["dataset", "subgroup", "printed_subgroup", "method", "leaks", "printed"]
    figures = [metric + end for metric in _METRICS for end in ("", "_spread")]
    return pd.DataFrame(lines, columns=[*keys, *figures, "splits", "rows_scored"]).round(6)


def document(run: Run) -> Document:
    """Every printed row, beside the scores of a run of `table4`."""
    paper, targets = printed("table4"), targets_of(run)
    rows = _rows(paper["datasets"], targets)
    require(run, "Table 4", datasets=[row.dataset for row in rows], methods=_PAPERS, metrics=_METRICS)
    metrics = [metric for metric in _METRICS if metric in run.record["metrics"]]
    blocks = [*_opening(rows, metrics), *provenance.protocol(run)]
    blocks += [_scores(rows, metric, paper["average"]) for metric in metrics]
    if relation := scores.side_by_side([target for target in targets if target.dataset == "emotions"], ["accuracy"]):
        blocks += [
            Paragraph("The relation between the two kinds of emotion is ordinal, and has no printed row."),
            *relation,
        ]
    blocks += [SectionHeading("Notes"), Items([*_NOTES, _ties_note()])]
    blocks += [
        SectionHeading("Hyperparameters"),
        _at_printed_settings(run, rows, metrics[0]),
        _hyperparameters(run, rows),
    ]
    blocks += provenance.gaps(run, targets) + provenance.rerun(run)
    return Document("Table 4: PNN and SGPNN", blocks, _data(rows, paper["average"]), provenance.flags(run))
