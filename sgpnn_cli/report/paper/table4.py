"""Table 4: PNN and SGPNN on the paper's datasets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import isnan, nan
from typing import Any

import pandas as pd

from sgpnn_cli.errors import listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import provenance, scores
from sgpnn_cli.report.document import (
    Block,
    Cell,
    Column,
    Document,
    Heading,
    Items,
    Paragraph,
    Table,
    cells,
    decimal,
    labels,
)
from sgpnn_cli.report.paper.printed import average, measured, printed, require
from sgpnn_cli.report.targets import Target, targets_of

_PAPERS = ["pnn", "sgpnn"]
_METHODS = ["constant", *_PAPERS, "sgpnn-plus"]
_METRICS = {"tau": "Kendall's tau", "rho": "Spearman's rho"}
_SEARCHED = ["boundary", "learning_rate", "dropout"]
_NOTES = [
    "The printed table names no metric. The paper trains on rho, and its Table 5 calls the same PNN figures tau.",
    "sgpnn-plus is this project's own method, not the paper's. constant predicts the training rows' Borda ranking.",
    "On conjoint data each source is split before the sources are combined, and pnn sees one source alone. The paper "
    "splits the rows of the product, which the leaking column repeats for sgpnn.",
    "The paper has one restaurant entry for three datasets, repeated here for each. Its files hold no pair to rank, "
    "so that entry is not comparable with a ranking score.",
    "The row that the paper calls year 2007 is the 2009 election.",
    "The paper prints no PNN figure for the second and third sushi rankings, so its two averages cover different rows.",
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

    def mean(self, metric: str, method: str) -> float:
        return self.target.score(method, metric)[0] if self.target else nan

    def paper(self, method: str) -> float:
        return float(self.entry.get(method, nan))


def _rows(datasets: Sequence[dict[str, Any]], targets: Sequence[Target]) -> list[_Row]:
    found = {(target.dataset, target.subgroup): target for target in targets}
    return [
        _Row(name, group, about | entry, found.get((name, group)), found.get((about.get("leaking", ""), group)))
        for about in datasets
        for name in about["ours"]
        for group, entry in about["subgroups"].items()
    ]


def _averaged(rows: Sequence[_Row], metric: str) -> list[list[_Row]]:
    """For each printed row, the rows here that every method that was run has a score on."""
    ran = [method for method in _METHODS if any(not isnan(row.mean(metric, method)) for row in rows)]
    entries: dict[tuple[str, str], list[_Row]] = {}
    for row in rows:
        if ran and not any(isnan(row.mean(metric, method)) for method in ran):
            entries.setdefault((row.entry["ours"][0], row.subgroup), []).append(row)
    return list(entries.values())


def _average(entries: Sequence[Sequence[_Row]], figure: Callable[[_Row], float]) -> float:
    means = [average(map(figure, rows)) for rows in entries]
    return average(mean for mean in means if not isnan(mean))


def _averages(rows: Sequence[_Row], metric: str) -> tuple[list[float], list[float]]:
    """The averages of the printed columns and of the measured ones, over the same rows."""
    entries = _averaged(rows, metric)
    return (
        [_average(entries, partial(_Row.paper, method=method)) for method in _PAPERS],
        [_average(entries, partial(_Row.mean, metric=metric, method=method)) for method in _METHODS],
    )


def _scores(rows: Sequence[_Row], metric: str, printed_average: dict[str, str]) -> Table:
    grid = [
        [
            *cells(f"{row.dataset} / {row.subgroup}"),
            scores.rows_cell(row.target),
            *cells(*(row.entry.get(method, "") for method in _PAPERS)),
            *(scores.score_cell(row.target, method, metric) for method in _METHODS),
            scores.score_cell(row.leaking, "sgpnn", metric) if "leaking" in row.entry else Cell(),
        ]
        for row in rows
    ]
    used = [row for entry in _averaged(rows, metric) for row in entry]
    paper, here = _averages(rows, metric)
    means = [
        scores.average_cell(mean, (scores.score_cell(row.target, method, metric) for row in used))
        for method, mean in zip(_METHODS, here, strict=True)
    ]
    grid.append([*cells("Average, computed", "", *map(decimal, paper)), *means, Cell()])
    grid.append(cells("Average, as printed", "", *printed_average.values(), *[""] * (len(_METHODS) + 1)))
    note = "The computed average counts the three restaurant sets as one, as the paper does."
    if left_out := [f"{row.dataset} / {row.subgroup}" for row in rows if used and row not in used]:
        note += f" In every column it leaves out {listed(left_out)}, for lack of scores."
    columns = [
        *labels("Dataset"),
        Column("Rows"),
        *(Column(method.upper(), "Paper") for method in _PAPERS),
        *(Column(method, "Measured") for method in _METHODS[:-1]),
        Column("sgpnn-plus", "Not in paper"),
        Column("sgpnn", "Leaking"),
    ]
    notes = [*scores.legend(grid, [row.target for row in rows if row.target]), note]
    return Table(f"{_METRICS[metric]} on the test rows", columns, grid, totals=2, notes=notes)


def _hyperparameters(run: Run, rows: Sequence[_Row]) -> Table:
    chosen, grid = scores.choices(run), []
    for name in dict.fromkeys(row.dataset for row in rows):
        entries = [row.entry for row in rows if row.dataset == name]
        rates = ", ".join(dict.fromkeys(entry["rate"] for entry in entries))
        here = next((found for key, found in chosen.items() if key[::2] == (name, "sgpnn")), {})
        grid.append(
            cells(name, entries[0]["scale"], entries[0]["hidden"], rates, *(here.get(p, "") for p in _SEARCHED))
        )
    columns = labels("Dataset") + [Column(name, "Paper", numeric=False) for name in ("scale", "units", "rate")]
    columns += [Column(name, "Chosen", numeric=False) for name in _SEARCHED]
    return Table("Printed, and chosen by the search for sgpnn", columns, grid, notes=[scores.TALLY_NOTE])


def _data(rows: Sequence[_Row], printed_average: dict[str, str]) -> pd.DataFrame:
    lines: list[dict[str, Any]] = []
    for row in rows:
        key = {"dataset": row.dataset, "subgroup": row.subgroup, "printed_subgroup": row.entry["label"]}
        for method in _METHODS:
            here = measured(row.target, method, _METRICS)
            lines.append(key | {"method": method, "leaks": 0, "printed": row.entry.get(method)} | here)
        if "leaking" in row.entry:
            lines.append(key | {"method": "sgpnn", "leaks": 1} | measured(row.leaking, "sgpnn", _METRICS))
    means = {metric: _averages(rows, metric)[1] for metric in _METRICS}
    for i, method in enumerate(_METHODS):
        key = {
            "dataset": "Average",
            "method": method,
            "leaks": int(any(row.target and row.target.leaks for row in rows)),
        }
        lines.append(key | {"printed": printed_average.get(method)} | {m: means[m][i] for m in means})
    figures = [metric + end for metric in _METRICS for end in ("", "_spread")]
    columns = [
        "dataset",
        "subgroup",
        "printed_subgroup",
        "method",
        "leaks",
        "printed",
        *figures,
        "splits",
        "rows_scored",
    ]
    return pd.DataFrame(lines, columns=columns).round(6)


def document(run: Run) -> Document:
    """Every printed row, beside the scores of a run of `table4`."""
    paper, targets = printed("table4"), targets_of(run)
    rows = _rows(paper["datasets"], targets)
    require(run, "Table 4", datasets=[row.dataset for row in rows], methods=_PAPERS, metrics=_METRICS)
    blocks: list[Block] = provenance.protocol(run)
    blocks += [_scores(rows, metric, paper["average"]) for metric in _METRICS if metric in run.record["metrics"]]
    if relation := scores.side_by_side([target for target in targets if target.dataset == "emotions"], ["accuracy"]):
        blocks += [
            Paragraph("The relation between the two kinds of emotion is ordinal, and has no printed row."),
            *relation,
        ]
    blocks += [Heading("Notes"), Items(_NOTES), Heading("Hyperparameters"), _hyperparameters(run, rows)]
    blocks += provenance.gaps(run, targets) + provenance.rerun(run)
    return Document("Table 4: PNN and SGPNN", blocks, _data(rows, paper["average"]), provenance.flags(run))
