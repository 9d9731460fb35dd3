"""The tables of what was measured: scores and time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import floor, isnan, log10
from typing import Any

import pandas as pd

from sgpnn_cli.experiment.results import SUMMARY, Run
from sgpnn_cli.report.comparison import standings
from sgpnn_cli.report.document import (
    DATASET,
    METHOD,
    NOT_RUN,
    Block,
    Cell,
    Line,
    ReportColumn,
    ReportTable,
    SectionHeading,
    decimal,
    places_for_all,
    tabulate,
)
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.parameters import parameters_text
from sgpnn_cli.report.published import published_figures
from sgpnn_cli.report.targets import Target, seconds_per_split, source_means

ROWS = ReportColumn("Rows")
LEAKS, FEWER, NOTHING, NO_VALUE = "†", "‡", "–", "n/a"
_LEGEND = {
    "±": "± is the standard deviation between splits.",
    LEAKS: f"{LEAKS} Leaks: the rows of a Cartesian product were split, so the parts of each test row were trained on. "
    "Not an estimate of accuracy on new data, and left out of ranks and tests.",
    FEWER: f"{FEWER} On fewer splits than planned for the dataset, so not directly comparable with its neighbours.",
    NOTHING: f"{NOTHING} No test row had anything to score.",
    NO_VALUE: f"{NO_VALUE}: the method has no value of this metric, as when the metric needs probabilities.",
}
_LEAVE_ONE_OUT = {"±": "± is the standard error of the mean for leave-one-out, and otherwise the standard deviation."}


def summary_line(target: Target, method: str, metrics: Iterable[str]) -> dict[str, Any]:
    """One row of `summary.csv`, without the names of the dataset and subgroup."""
    line: dict[str, Any] = {"method": method}
    for metric in metrics:
        line[metric], line[f"{metric}_spread"] = target.score(method, metric)
    return line | {
        "spread": "se" if target.leave_one_out else "sd",
        "splits": target.finished(method),
        "splits_planned": target.planned(method),
        "splits_scored": (target.layer("n_scored", method) > 0).sum(),
        "rows_scored": target.rows_per_repeat(method),
        "leaks": int(target.leaks),
        "parameters": parameters_text(target.parameters[method]),
        "remarks": " ".join(target.remarks),
    }


def summary(targets: Sequence[Target], metrics: Sequence[str]) -> pd.DataFrame:
    """One row for each dataset, subgroup and method that the run planned."""
    lines = [
        {"dataset": target.dataset, "subgroup": target.subgroup} | summary_line(target, method, metrics)
        for target in targets
        for method in target.methods
    ]
    figures = [name for metric in metrics for name in (metric, f"{metric}_spread")]
    return pd.DataFrame(lines, columns=["dataset", "subgroup", "method", *figures, *SUMMARY])


def score_cell(target: Target | None, method: str, metric: str) -> Cell:
    """A mean with its spread and marks, or the reason that there is none."""
    if target is None or not target.planned(method):
        return NOT_RUN
    if metric not in target.metrics:
        return Cell()
    if not target.finished(method):
        return Cell("failed" if method in target.failed else "missing", muted=True)
    mean, spread = target.score(method, metric)
    if isnan(mean):
        return Cell(NO_VALUE if target.rows_per_repeat(method) else NOTHING, muted=True)
    places = places_for_all([target.layer(metric, each) for each in target.methods])
    return Cell(decimal(mean, places), "" if isnan(spread) else f"± {decimal(spread, places)}", marks([target], method))


def marks(targets: Iterable[Target | None], method: str) -> str:
    """The warnings on a figure that rests on the method's scores on these targets."""
    present = list(filter(None, targets))
    return LEAKS * any(target.leaks for target in present) + FEWER * any(target.partial(method) for target in present)


def rows_text(target: Target | None, methods: Iterable[str] = ()) -> str:
    """The rows scored per repeat, by the method that has most."""
    counts = [target.rows_per_repeat(m) for m in methods or target.methods if target.finished(m)] if target else []
    if not counts:
        return ""
    return f"{max(counts):,.0f}" if max(counts) >= 10 else f"{max(counts):.2g}"


def embolden(cells: dict[str, Cell], direction: int) -> dict[str, Cell]:
    """The methods' cells, with the best of their means in bold. Marked cells do not compete."""
    means = {key: direction * float(cell.text) for key, cell in cells.items() if cell and not (cell.muted or cell.mark)}
    best = [key for key in means if len(means) > 1 and means[key] == max(means.values())]
    return cells | {key: replace(cells[key], strong=True) for key in best}


def with_legend(table: ReportTable, targets: Iterable[Target] = ()) -> ReportTable:
    """The table with notes on the spreads and marks that it has, before its own."""
    cells = [cell for row in table.rows for cell in row]
    used = "".join(cell.text if cell.muted else cell.detail + cell.mark for cell in cells)
    legend = _LEGEND | _LEAVE_ONE_OUT if any(target.leave_one_out for target in targets) else _LEGEND
    notes = [text for mark, text in legend.items() if mark in used]
    if ROWS in table.columns:
        notes.append("Rows: test rows scored per repeat.")
    if any(cell.strong for cell in cells):
        notes.append("Bold is the best mean, whether or not the lead is significant.")
    return replace(table, notes=[*filter(None, [" ".join(notes)]), *table.notes])


def by_method(targets: Sequence[Target], metrics: Sequence[str]) -> list[Block]:
    """One table with a row for each method on each target, and a column for each metric."""
    metrics = [metric for metric in metrics if any(metric in target.metrics for target in targets)]
    lines = [
        {DATASET: target.dataset, ReportColumn("Subgroup", numeric=False): target.subgroup, METHOD: method}
        | {metric: score_cell(target, method, metric) for metric in metrics}
        | {"Splits": target.finished(method), ROWS: rows_text(target, [method])}
        for target in targets
        for method in target.methods
    ]
    table = tabulate("Mean test scores", lines, keys=3, name="scores", data=summary(targets, metrics))
    return [with_legend(table, targets)] if lines else []


def side_by_side(targets: Sequence[Target], methods: Sequence[str], metrics: Sequence[str]) -> list[Block]:
    """A table for each metric, with every method on every target."""
    having = grouped((metric, target) for metric in metrics for target in targets if metric in target.metrics)
    return [_metric_table(having[metric], methods, metric) for metric in having]


def _metric_table(targets: Sequence[Target], methods: Sequence[str], metric: str) -> ReportTable:
    methods = [method for method in methods if any(target.planned(method) for target in targets)]
    direction = targets[0].metrics[metric]
    published, notes = published_figures(targets, metric)
    data = summary(targets, [metric])
    lines: list[Line] = []
    for target in targets:
        scores = embolden({method: score_cell(target, method, metric) for method in methods}, direction)
        lines.append({DATASET: target.name, ROWS: rows_text(target), **scores})
        if target in published:
            lines[-1][ReportColumn("Published")] = published[target]
    if published:
        data["published"] = [published.get(target) for target in targets for _ in target.methods]
    if totals := _totals(targets, methods, metric):
        notes.insert(0, "In the mean and the mean rank, rows that rest on one source are averaged, and count once.")
    caption = f"Mean test {metric} ({'higher' if direction > 0 else 'lower'} is better)"
    table = tabulate(
        caption, lines + totals, keys=2, totals=len(totals), notes=notes, name=f"scores-{metric}", data=data
    )
    return with_legend(table, targets).upright()


def _totals(targets: Sequence[Target], methods: Sequence[str], metric: str) -> list[Line]:
    """The rows of means and of mean ranks. There are none for one source, or for several conditions."""
    targets = [t for t in targets if not t.leaks and any(t.scored(method, metric).any() for method in methods)]
    by_source = source_means(targets, methods, metric)
    if min(by_source.shape) < 2 or len({target.condition for target in targets}) > 1:
        return []
    direction = targets[0].metrics[metric]
    means, ranks = {}, {}
    for method, rank, _, mean in standings(by_source, direction).itertuples():
        means[method] = Cell(decimal(mean, places_for_all(by_source)), mark=marks(targets, method))
        ranks[method] = Cell(f"{rank:.2f}", mark=marks(targets, method))
    return [{DATASET: "Mean", **embolden(means, direction)}, {DATASET: "Mean rank", **embolden(ranks, -1)}]


def _seconds_text(value: float) -> str:
    """Three digits, or all before the point."""
    return "<0.001" if value < 0.001 else f"{value:,.{min(3, max(0, 2 - floor(log10(value))))}f}"


def time_table(run: Run) -> list[Block]:
    """CPU seconds by dataset and method."""
    seconds = seconds_per_split(run)
    lines = [
        {DATASET: name} | {m: _seconds_text(seconds[name, m]) for m in run.record["methods"] if (name, m) in seconds}
        for name in run.record["datasets"]
    ]
    data = pd.DataFrame([(*key, value) for key, value in seconds.items()], columns=["dataset", "method", "seconds"])
    table = tabulate("CPU seconds per split: search, fit and prediction", lines, name="time", data=data)
    return [SectionHeading("Time"), table.upright()] if seconds else []
