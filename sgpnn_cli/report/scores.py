"""The tables of what was measured: scores, chosen hyperparameters and time."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import floor, isnan, log10
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import NOT_RUN, Block, Cell, Column, Heading, Table, cells, decimal, labels, places_for
from sgpnn_cli.report.targets import Target, seconds_per_split

LEAKS, FEWER, NOTHING, NO_VALUE = "†", "‡", "–", "n/a"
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
        ]
        for target in targets
        for method in _methods(target)
    ]
    figures = [name for metric in metrics for name in (metric, f"{metric}_spread")]
    counts = ["splits", "splits_planned", "splits_scored", "rows_scored"]
    return pd.DataFrame(rows, columns=["dataset", "subgroup", "method", *figures, "spread", *counts, "leaks"])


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
    places = places_for(float(np.nanmax(np.abs(target.layers[metric]), initial=0)) / 10)
    return Cell(
        decimal(mean, places),
        "" if isnan(spread) else f"± {decimal(spread, places)}",
        LEAKS * target.leaks + FEWER * target.partial(method),
    )


def average_cell(mean: float, parts: Iterable[Cell]) -> Cell:
    """An average, which inherits the marks of the cells behind it."""
    marks = "".join(sorted({mark for cell in parts for mark in cell.mark}))
    return Cell() if isnan(mean) else Cell(decimal(mean), mark=marks)


def rows_cell(target: Target | None, methods: Iterable[str] = ()) -> Cell:
    """The rows scored per repeat, by the method that has most."""
    counts = [target.rows_per_repeat(m) for m in methods or target.methods if target.finished(m)] if target else []
    most = max(counts, default=None)
    return Cell("" if most is None else f"{most:,.0f}" if most >= 10 else f"{most:.2g}")


def embolden(row: Sequence[Cell], direction: int) -> list[Cell]:
    """The cells with the best of their means in bold. Marked cells do not compete."""
    means = {cell: direction * float(cell.text) for cell in row if cell and not cell.muted and not cell.mark}
    best = max(means.values()) if len(means) > 1 else None
    return [replace(cell, strong=True) if cell in means and means[cell] == best else cell for cell in row]


def legend(rows: Sequence[Sequence[Cell]], targets: Iterable[Target]) -> list[str]:
    """The notes that explain the spreads and marks in a table."""
    flat = [cell for row in rows for cell in row]
    kinds = {target.leave_one_out for target in targets}
    spreads = ["the standard deviation between splits"] * (False in kinds)
    spreads += ["the standard error of the mean over left-out rows, for leave-one-out"] * (True in kinds)
    note = "Rows: test rows scored per repeat."
    if any(cell.detail for cell in flat):
        note = f"± is {', or '.join(spreads)}. {note}"
    if any(cell.strong for cell in flat):
        note += " Bold is the best mean, whether or not the lead is significant."
    used = "".join(cell.text if cell.muted else cell.mark for cell in flat)
    return [note, *(text for mark, text in _LEGEND.items() if mark in used)]


def by_method(targets: Sequence[Target], metrics: Sequence[str]) -> list[Block]:
    """One table with a row for each method on each target, and a column for each metric."""
    metrics = [metric for metric in metrics if any(metric in target.metrics for target in targets)]
    rows = [
        [
            *cells(target.dataset, target.subgroup, method),
            *(score_cell(target, method, metric) for metric in metrics),
            Cell(f"{target.finished(method)}" + f" of {target.planned(method)}" * _unfinished(target, method)),
            rows_cell(target, [method]),
        ]
        for target in targets
        for method in _methods(target)
    ]
    columns = [*labels("Dataset", "Subgroup", "Method"), *map(Column, [*metrics, "Splits", "Rows"])]
    notes, data = legend(rows, targets), summary(targets, metrics)
    return [Table("Mean test scores", columns, rows, keys=3, notes=notes, name="scores", data=data)] if rows else []


def _unfinished(target: Target, method: str) -> bool:
    return target.finished(method) < target.planned(method)


def side_by_side(targets: Sequence[Target], metrics: Sequence[str]) -> list[Block]:
    """A table for each metric, with every method on every target. Methods go down the page if targets are few."""
    tables: list[Block] = []
    for metric in metrics:
        having = [target for target in targets if metric in target.metrics]
        if not having:
            continue
        methods = [method for method in having[0].methods if any(method in _methods(target) for target in having)]
        direction = having[0].metrics[metric]
        grid = [embolden([score_cell(target, method, metric) for method in methods], direction) for target in having]
        caption = f"Mean test {metric} ({'higher' if direction > 0 else 'lower'} is better)"
        table = partial(
            Table, caption, notes=legend(grid, having), name=f"scores-{metric}", data=summary(having, [metric])
        )
        if len(methods) > max(6, len(having)):
            columns = [*labels("Method"), *(Column(target.name) for target in having)]
            rows = [[Cell(method), *line] for method, line in zip(methods, zip(*grid, strict=True), strict=True)]
            rows.append([Cell("Rows"), *map(rows_cell, having)])
            tables.append(table(columns, rows, totals=1))
        else:
            columns = [*labels("Dataset"), *map(Column, ["Rows", *methods])]
            rows = [[Cell(target.name), rows_cell(target), *line] for target, line in zip(having, grid, strict=True)]
            tables.append(table(columns, rows, keys=2))
    return tables


def choices(run: Run) -> dict[tuple[str, str, str], dict[str, str]]:
    """By dataset, subgroup (empty for a model of several) and method: how often each parameter took each value."""
    chosen = run.search.loc[run.search["chosen"] == 1, ["dataset", "subgroup", "method", "parameter", "value"]]
    tallies: dict[tuple[str, str, str], dict[str, Counter[str]]] = {}
    for dataset, subgroup, method, parameter, value in chosen.to_numpy().tolist():
        shown = "2n" if (parameter, value) == ("boundary", "null") else value
        tallies.setdefault((dataset, subgroup, method), {}).setdefault(parameter, Counter())[shown] += 1
    return {key: {name: _tally(values) for name, values in found.items()} for key, found in tallies.items()}


def usual_parameters(run: Run, dataset: str, method: str) -> dict[str, Any]:
    """A method's parameters in the spec, with each searched one at the value that most splits of the dataset chose."""
    entries = [entry for entry in run.record["spec"].get("methods", []) if entry["name"] == method]
    search = run.search[(run.search["dataset"] == dataset) & (run.search["method"] == method)]
    chosen = search[search["chosen"] == 1].groupby("parameter")["value"].agg(lambda values: values.mode().iloc[0])
    params = dict(entries[0].get("params", {})) if entries else {}
    for name, text in chosen.items():
        try:
            params[name] = json.loads(text)
        except ValueError:
            params[name] = text
    return params


def _tally(values: Counter[str]) -> str:
    return ", ".join(f"{value} ({count})" if len(values) > 1 else value for value, count in values.most_common())


TALLY_NOTE = "Where splits chose differently, the number of splits follows each value in brackets."


def hyperparameters(run: Run) -> list[Block]:
    """A table for each method that searched."""
    found, tables = choices(run), []
    for method in run.record["methods"]:
        own = {
            name if not subgroup or len(about["subgroups"]) == 1 else f"{name} / {subgroup}": found[
                name, subgroup, method
            ]
            for name, about in run.record["datasets"].items()
            for subgroup in ["", *(group["name"] for group in about["subgroups"])]
            if (name, subgroup, method) in found
        }
        names = list(dict.fromkeys(name for chosen in own.values() for name in chosen))
        rows = [cells(key, *(chosen.get(name, "") for name in names)) for key, chosen in own.items()]
        if rows:
            tables.append(Table(f"Chosen for {method}", labels("Dataset", *names), rows, name=f"chosen-{method}"))
    if not tables:
        return []
    return [Heading("Hyperparameters"), *tables[:-1], replace(tables[-1], notes=[TALLY_NOTE])]


def _seconds(value: float | None) -> Cell:
    if value is None:
        return Cell()
    return Cell("<0.001" if value < 0.001 else f"{value:,.{min(3, max(0, 2 - floor(log10(value))))}f}")


def times(run: Run) -> list[Block]:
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
    table = Table(caption, [*labels(key), *map(Column, across)], rows, name="time", data=data)
    return [Heading("Time"), table] if rows else []
