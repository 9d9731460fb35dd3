"""The tables of what was measured: scores and time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import floor, isnan, log10

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import (
    NOT_RUN,
    Block,
    Cell,
    ReportColumn,
    ReportTable,
    SectionHeading,
    cells,
    decimal,
    labels,
    places_for_all,
)
from sgpnn_cli.report.parameters import parameters_text
from sgpnn_cli.report.published import published_figures
from sgpnn_cli.report.statistics import score_ranks
from sgpnn_cli.report.targets import Target, seconds_per_split

MOST_ACROSS = 6  # methods that fit across a page
LEAKS, FEWER, NOTHING, NO_VALUE = "†", "‡", "–", "n/a"
BOLD_NOTE = "Bold is the best mean, whether or not the lead is significant."
_LEGEND = {
    LEAKS: f"{LEAKS} Leaks: the rows of a Cartesian product were split, so the parts of each test row were trained on. "
    "Not an estimate of accuracy on new data, and left out of ranks and tests.",
    FEWER: f"{FEWER} On fewer splits than planned for the dataset, so not directly comparable with its neighbours.",
    NOTHING: f"{NOTHING} No test row had anything to score.",
    NO_VALUE: f"{NO_VALUE}: the method has no value of this metric, as when the metric needs probabilities.",
}


def summary(targets: Sequence[Target], metrics: Sequence[str]) -> pd.DataFrame:
    """One row for each dataset, subgroup and method that the run planned."""
    rows = [
        [
            *(target.dataset, target.subgroup, method),
            *(figure for metric in metrics for figure in target.score(method, metric)),
            "se" if target.leave_one_out else "sd",
            *(target.finished(method), target.planned(method), int((target.rows(method) > 0).sum())),
            *(target.rows_per_repeat(method), int(target.leaks)),
            *(parameters_text(target.parameters[method]), " ".join(target.remarks)),
        ]
        for target in targets
        for method in _methods(target)
    ]
    figures = [name for metric in metrics for name in (metric, f"{metric}_spread")]
    counts = ["splits", "splits_planned", "splits_scored", "rows_scored"]
    columns = ["dataset", "subgroup", "method", *figures, "spread", *counts, "leaks", "parameters", "remarks"]
    return pd.DataFrame(rows, columns=columns)


def _methods(target: Target) -> list[str]:
    return [method for method in target.methods if target.planned(method) or target.finished(method)]


def score_cell(target: Target | None, method: str, metric: str) -> Cell:
    """A mean with its spread and marks, or the reason that there is none."""
    if target is None or method not in _methods(target):
        return NOT_RUN
    if metric not in target.metrics:
        return Cell()
    if not target.finished(method):
        return Cell("failed" if method in target.failed else "missing", muted=True)
    mean, spread = target.score(method, metric)
    if isnan(mean):
        return Cell(NO_VALUE if (target.rows(method) > 0).any() else NOTHING, muted=True)
    places = places_for_all(target.layers[metric])
    marks = [mark for mark, applies in ((LEAKS, target.leaks), (FEWER, target.partial(method))) if applies]
    return Cell(decimal(mean, places), "" if isnan(spread) else f"± {decimal(spread, places)}", "".join(marks))


def average_cell(mean: float, parts: Iterable[Cell]) -> Cell:
    """An average, which inherits the marks of the cells behind it."""
    marks = "".join(sorted({mark for cell in parts for mark in cell.mark}))
    return Cell() if isnan(mean) else Cell(decimal(mean), mark=marks)


def rows_cell(target: Target | None, methods: Iterable[str] = ()) -> Cell:
    """The rows scored per repeat, by the method that has most."""
    counts = [target.rows_per_repeat(m) for m in methods or target.methods if target.finished(m)] if target else []
    if not counts:
        return Cell()
    most = max(counts)
    return Cell(f"{most:,.0f}" if most >= 10 else f"{most:.2g}")


def embolden(row: Sequence[Cell], direction: int) -> list[Cell]:
    """The cells with the best of their means in bold. Marked cells do not compete."""
    means = {cell: direction * float(cell.text) for cell in row if cell and not cell.muted and not cell.mark}
    best = max(means.values()) if len(means) > 1 else None
    return [replace(cell, strong=True) if cell in means and means[cell] == best else cell for cell in row]


def legend(rows: Sequence[Sequence[Cell]], targets: Iterable[Target]) -> list[str]:
    """The notes that explain the spreads and marks in a table."""
    flat = [cell for row in rows for cell in row]
    kinds = {target.leave_one_out for target in targets}
    spreads = []
    if False in kinds:
        spreads.append("the standard deviation between splits")
    if True in kinds:
        spreads.append("the standard error of the mean over left-out rows, for leave-one-out")
    note = "Rows: test rows scored per repeat."
    if any(cell.detail for cell in flat):
        note = f"± is {', or '.join(spreads)}. {note}"
    if any(cell.strong for cell in flat):
        note += f" {BOLD_NOTE}"
    used = "".join(cell.text if cell.muted else cell.mark for cell in flat)
    return [note, *(text for mark, text in _LEGEND.items() if mark in used)]


def by_method(targets: Sequence[Target], metrics: Sequence[str]) -> list[Block]:
    """One table with a row for each method on each target, and a column for each metric."""
    metrics = [metric for metric in metrics if any(metric in target.metrics for target in targets)]
    rows = [
        [
            *cells(target.dataset, target.subgroup, method),
            *(score_cell(target, method, metric) for metric in metrics),
            _splits_cell(target, method),
            rows_cell(target, [method]),
        ]
        for target in targets
        for method in _methods(target)
    ]
    columns = [*labels("Dataset", "Subgroup", "Method"), *map(ReportColumn, [*metrics, "Splits", "Rows"])]
    notes, data = legend(rows, targets), summary(targets, metrics)
    return (
        [ReportTable("Mean test scores", columns, rows, keys=3, notes=notes, name="scores", data=data)] if rows else []
    )


def _splits_cell(target: Target, method: str) -> Cell:
    finished, planned = target.finished(method), target.planned(method)
    return Cell(f"{finished} of {planned}" if finished < planned else str(finished))


def side_by_side(targets: Sequence[Target], metrics: Sequence[str]) -> list[Block]:
    """A table for each metric, with every method on every target."""
    having = {metric: [target for target in targets if metric in target.metrics] for metric in metrics}
    return [_metric_table(having[metric], metric) for metric in metrics if having[metric]]


def _metric_table(targets: Sequence[Target], metric: str) -> ReportTable:
    """Methods go across the page, or down it if they are many and the targets few."""
    methods = [method for method in targets[0].methods if any(method in _methods(target) for target in targets)]
    direction = targets[0].metrics[metric]
    grid = [embolden([score_cell(target, method, metric) for method in methods], direction) for target in targets]
    published, published_notes = published_figures(targets, metric)
    totals, totals_notes = _totals(targets, methods, metric)
    notes = [*legend(grid, targets), *totals_notes, *published_notes]
    data = summary(targets, [metric])

    headings = ["Rows", *methods]
    lines = [[Cell(target.name), rows_cell(target), *line] for target, line in zip(targets, grid, strict=True)]
    lines += [[Cell(name), Cell(), *line] for name, line in totals.items()]
    if published:
        headings.append("Published")
        figures = [published.get(target, "") for target in targets] + [""] * len(totals)
        lines = [[*line, Cell(figure)] for line, figure in zip(lines, figures, strict=True)]
        data["published"] = [published.get(target) for target in targets for _ in _methods(target)]

    caption = f"Mean test {metric} ({'higher' if direction > 0 else 'lower'} is better)"
    table = partial(ReportTable, caption, notes=notes, name=f"scores-{metric}", data=data)
    if len(methods) <= max(MOST_ACROSS, len(targets)):
        return table([*labels("Dataset"), *map(ReportColumn, headings)], lines, keys=2, totals=len(totals))
    names, *columns = zip(*lines, strict=True)
    row_counts, *rows = ([Cell(heading), *column] for heading, column in zip(headings, columns, strict=True))
    below_methods = len(rows) + 1 - len(methods)
    return table(
        [*labels("Method"), *(ReportColumn(name.text) for name in names)], [*rows, row_counts], totals=below_methods
    )


def _totals(targets: Sequence[Target], methods: Sequence[str], metric: str) -> tuple[dict[str, list[Cell]], list[str]]:
    """The rows of means and of mean ranks, and a note on them. There are none for one source or several conditions."""
    targets = [t for t in targets if not t.leaks and any(t.scored(method, metric).any() for method in methods)]
    means = pd.DataFrame([[target.score(method, metric)[0] for method in methods] for target in targets])
    by_source = means.dropna(axis=1).groupby(np.array([target.source for target in targets])).mean()
    if min(by_source.shape) < 2 or len({target.condition for target in targets}) > 1:
        return {}, []
    direction = targets[0].metrics[metric]
    ranks = score_ranks(-direction * by_source.to_numpy()).mean(axis=0)
    places = places_for_all(by_source.to_numpy())
    mean_cells, rank_cells = [Cell()] * len(methods), [Cell()] * len(methods)
    for i, mean, rank in zip(by_source.columns, by_source.mean(), ranks, strict=True):
        mark = FEWER if any(target.partial(methods[int(i)]) for target in targets) else ""
        mean_cells[int(i)], rank_cells[int(i)] = Cell(decimal(mean, places), mark=mark), Cell(f"{rank:.2f}", mark=mark)
    note = f"The mean and the mean rank are over {counted(len(by_source), 'independent source')}"
    if len(by_source) < len(targets):
        note += ": rows that rest on one source are averaged first"
    return {"Mean": embolden(mean_cells, direction), "Mean rank": embolden(rank_cells, -1)}, [f"{note}."]


def _seconds(value: float | None) -> Cell:
    if value is None:
        return Cell()
    return Cell("<0.001" if value < 0.001 else f"{value:,.{min(3, max(0, 2 - floor(log10(value))))}f}")


def time_table(run: Run) -> list[Block]:
    """CPU seconds by dataset and method."""
    seconds = seconds_per_split(run)
    datasets = [name for name in run.record["datasets"] if any(name == key[0] for key in seconds)]
    methods = [name for name in run.record["methods"] if any(name == key[1] for key in seconds)]
    if len(methods) > len(datasets):
        key, across = "Method", datasets
        rows = [[Cell(method), *(_seconds(seconds.get((name, method))) for name in datasets)] for method in methods]
    else:
        key, across = "Dataset", methods
        rows = [[Cell(name), *(_seconds(seconds.get((name, method))) for method in methods)] for name in datasets]
    data = pd.DataFrame([(*key, value) for key, value in seconds.items()], columns=["dataset", "method", "seconds"])
    caption = "CPU seconds per split: search, fit and prediction"
    table = ReportTable(caption, [*labels(key), *map(ReportColumn, across)], rows, name="time", data=data)
    return [SectionHeading("Time"), table] if rows else []
