"""Table 4: PNN and SGPNN on the paper's datasets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import isnan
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
    Command,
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
from sgpnn_cli.report.paper.printed import AUTHORS_TAU, lacking, measured, printed, require
from sgpnn_cli.report.paper.table4_rows import (
    Row,
    average_cell,
    averaged,
    measured_average,
    printed_average,
    rows_of,
)
from sgpnn_cli.report.statistics import score_ranks
from sgpnn_cli.report.targets import targets_of

_TITLE = "Table 4: PNN and SGPNN"
_PAPERS = ["pnn", "sgpnn"]
_METHODS = ["constant", *_PAPERS, "sgpnn-plus"]
_AS_PRINTED = {method: f"{method}-printed" for method in _PAPERS}
_BY_PROTOCOL = {"sgpnn": "sgpnn-paper", "constant": "constant-paper"}
_METRICS = {"tau": "Kendall's tau", "rho": "Spearman's rho"}
_SEARCHED = ["boundary", "learning_rate", "dropout"]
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
_AVERAGE = "Average, comparable rows"
_AVERAGE_NOTE = (
    "The average leaves out the restaurants, which are not comparable, and sushi's second and third rankings, for "
    "which the paper prints no PNN figure. Those rows have so few test rows that their differences are mostly noise."
)
_PROTOCOL_NOTE = (
    f"{scores.LEAKS} The paper's own protocol, and no estimate of accuracy on new data. It has the printed settings, "
    "0 as the target of an unranked label, outputs read as plateaus, and products split by rows, which leaks. The "
    "score is Eq. 2 on those outputs, over all test rows, also those that rank nothing. constant predicts each label's "
    "mean training target, rounded."
)


def _wanted() -> dict[str, list[str]]:
    """What a run of `table4` has."""
    datasets = [name for entry in printed("table4")["datasets"] for name in entry["ours"]]
    return {"datasets": datasets, "methods": _PAPERS, "metrics": ["tau"]}


def _printed_cells(row: Row) -> list[Cell]:
    return cells(*(row.entry.get(method, "") for method in _PAPERS))


def _printed_average_cells(rows: Sequence[Row]) -> list[Cell]:
    return cells(*(decimal(printed_average(rows, method)) for method in _PAPERS))


def _average_note(rows: Sequence[Row], used: Sequence[Row]) -> str:
    if left_out := [row.name for row in rows if used and row.is_averaged and row not in used]:
        return f"{_AVERAGE_NOTE} It also leaves out {listed(left_out)}, for lack of scores."
    return _AVERAGE_NOTE


def _legend(rows: Sequence[Row], grid: Sequence[Sequence[Cell]]) -> list[str]:
    return scores.legend(grid, [row.target for row in rows if row.target])


def _scores(rows: Sequence[Row], metric: str, data: pd.DataFrame) -> ReportTable:
    grid = [
        [
            Cell(row.name),
            scores.rows_cell(row.target),
            *_printed_cells(row),
            *(scores.score_cell(row.target, method, metric) for method in _METHODS),
            scores.score_cell(row.leaking, "sgpnn", metric) if "leaking" in row.entry else Cell(),
        ]
        for row in rows
    ]
    used = averaged(rows, _METHODS, metric)
    means = [average_cell(used, method, metric) for method in _METHODS]
    grid.append([*cells(_AVERAGE, ""), *_printed_average_cells(used), *means, Cell()])
    grid.append(cells("Average, as printed", "", *printed("table4")["average"].values(), *[""] * (len(_METHODS) + 1)))
    columns = [
        *labels("Dataset"),
        ReportColumn("Rows"),
        *(ReportColumn(method.upper(), "Paper") for method in _PAPERS),
        *(ReportColumn(method, "Measured") for method in _METHODS[:-1]),
        ReportColumn("sgpnn-plus", "Not in paper"),
        ReportColumn("sgpnn", "Leaking"),
    ]
    notes = [
        *_legend(rows, grid),
        _average_note(rows, used),
        "The paper's own averages cover every row that it prints.",
    ]
    caption = f"{_METRICS[metric]} on the test rows"
    return ReportTable(caption, columns, grid, totals=2, notes=notes, name=f"table4-{metric}", data=data)


def _protocol_cells(row: Row) -> list[Cell]:
    """sgpnn and the constant by the paper's protocol."""
    found = (scores.score_cell(row.on_papers_split, method, "paper_rho") for method in _BY_PROTOCOL.values())
    return [_marked(cell) for cell in found]


def _marked(cell: Cell) -> Cell:
    return replace(cell, mark=scores.LEAKS + cell.mark.removeprefix(scores.LEAKS)) if cell and not cell.muted else cell


def _protocol_averages(rows: Sequence[Row]) -> tuple[list[Row], list[Cell]]:
    """The rows behind the averages by the paper's protocol, and those of sgpnn and the constant."""
    on_papers_split = [replace(row, target=row.on_papers_split) for row in rows]
    used = averaged(on_papers_split, list(_BY_PROTOCOL.values()), "paper_rho")
    return used, [_marked(average_cell(used, method, "paper_rho")) for method in _BY_PROTOCOL.values()]


def _by_protocol(run: Run, rows: Sequence[Row]) -> Block:
    if _BY_PROTOCOL["sgpnn"] not in run.record["methods"]:
        return Paragraph("This run lacks the fits by the paper's own protocol. Run: sgpnn cv table4")
    grid = [[*cells(row.name, row.entry["sgpnn"]), *_protocol_cells(row)] for row in rows]
    used, means = _protocol_averages(rows)
    grid.append([*cells(_AVERAGE, decimal(printed_average(used, "sgpnn"))), *means])
    columns = [*labels("Dataset"), ReportColumn("SGPNN", "Paper"), *(ReportColumn(m, "Eq. 2") for m in _BY_PROTOCOL)]
    notes = ["± is the standard deviation between splits.", _PROTOCOL_NOTE]
    return ReportTable("By the paper's own protocol", columns, grid, totals=1, notes=notes, name="paper-protocol")


def _at_printed_settings(run: Run, rows: Sequence[Row], metric: str) -> Block:
    if not set(_AS_PRINTED.values()) & set(run.record["methods"]):
        names = listed(list(_AS_PRINTED.values()))
        return Paragraph(f"This run lacks the fits at the printed hyperparameters ({names}). Run: sgpnn cv table4")
    methods = [name for method in _PAPERS for name in (_AS_PRINTED[method], method)]

    def line(name: str, paper: Sequence[Cell], here: Sequence[Cell]) -> list[Cell]:
        return [Cell(name), paper[0], *here[:2], paper[1], *here[2:]]

    grid = [
        line(row.name, _printed_cells(row), [scores.score_cell(row.target, method, metric) for method in methods])
        for row in rows
    ]
    used = averaged(rows, methods, metric)
    grid.append(line(_AVERAGE, _printed_average_cells(used), [average_cell(used, m, metric) for m in methods]))
    columns = [ReportColumn(side, method.upper()) for method in _PAPERS for side in ("paper", "as printed", "searched")]
    notes = [
        "As printed: the scale, units and rates of the paper's table, for 5,000 epochs. It gives no dropout, so "
        "there is none. Where it prints two rates for a dataset, sgpnn uses both and pnn the first.",
        _average_note(rows, used),
        *_legend(rows, grid)[1:],
    ]
    caption = f"{_METRICS[metric]} at the printed hyperparameters, beside the searched ones"
    return ReportTable(caption, [*labels("Dataset"), *columns], grid, totals=1, notes=notes, name="printed-settings")


def _findings(rows: Sequence[Row], metrics: Sequence[str]) -> list[Block]:
    """The averages in words. Nothing if pnn or sgpnn has none."""
    used = averaged(rows, _METHODS, "tau")
    taus = {method: measured_average(used, method, "tau") for method in _METHODS}
    if any(isnan(taus[method]) for method in _PAPERS):
        return []
    paper = " and ".join(decimal(printed_average(used, method)) for method in _PAPERS)
    here = [
        f"a {metric} of " + " and ".join(decimal(measured_average(used, method, metric)) for method in _PAPERS)
        for metric in metrics
    ]
    texts = [
        f"Over the {counted(len(used), 'comparable row')}, the paper's PNN and SGPNN average {paper}. "
        f"Here, pnn and sgpnn average {', and '.join(here)}."
    ]
    if others := [f"{decimal(taus[m])} for {m}" for m in _METHODS if m not in _PAPERS and not isnan(taus[m])]:
        texts.append(f"On the same rows, tau is {' and '.join(others)}.")
    network, constant = _protocol_averages(rows)[1]
    if network and constant:
        texts.append(
            f"By the paper's own protocol, which is no estimate of accuracy, sgpnn averages {network.text} and a "
            f"constant prediction {constant.text}."
        )
    return [Findings(texts)]


def _picture(rows: Sequence[Row]) -> Picture:
    shown = [row for row in rows if row.entry.get("comparable", True)]
    panels = {
        method.upper(): [(row.paper(method), row.mean(method, "tau"), row.mean("constant", "tau")) for row in shown]
        for method in _PAPERS
    }
    draw = partial(printed_beside_measured, [row.name for row in shown], panels)
    return Picture("Table 4 without the restaurants, as printed and as measured.", draw, "printed-and-measured")


def _ties_note() -> str:
    """A strict order cannot have the mid-ranks of a ranking with ties, so its rho stays below 1."""
    emotions = sources_of(catalogue.load("emotions"))[0]
    ranks = score_ranks(emotions.subgroup(0).ranks)
    ceilings = ranks.std(axis=1) / np.arange(ranks.shape[1]).std()
    return (
        "On emotions most labels tie. Tau skips tied pairs, so it can reach 1. Rho counts them, so on the positive "
        f"feelings no strict order can pass {ceilings[ceilings > 0].mean():.2f}."
    )


def _hyperparameters(run: Run, rows: Sequence[Row]) -> ReportTable:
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
        f"Printed, and chosen for sgpnn{parameters.by_metric(run, 'sgpnn')}",
        columns,
        grid,
        notes=[parameters.TALLY_NOTE],
        name="hyperparameters",
    )


def _data(rows: Sequence[Row]) -> pd.DataFrame:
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
        for method, name in _BY_PROTOCOL.items():
            if here := measured(row.on_papers_split, name, ["paper_rho"]):
                lines.append(key | {"method": name, "printed": row.entry.get(method)} | here | {"leaks": 1})
    used = averaged(rows, _METHODS, "tau")
    leaks = int(any(row.target and row.target.leaks for row in used))
    for method in _METHODS:
        line = {"dataset": "Average of comparable rows", "method": method, "leaks": leaks}
        line["printed"] = decimal(printed_average(used, method)) or None
        lines.append(line | {metric: measured_average(used, method, metric) for metric in _METRICS})
    keys = ["dataset", "subgroup", "printed_subgroup", "method", "leaks", "printed"]
    figures = [metric + end for metric in _METRICS for end in ("", "_spread")]
    columns = [*keys, *figures, "splits", "rows_scored", "paper_rho", "paper_rho_spread"]
    return pd.DataFrame(lines, columns=columns).round(6)


def document(run: Run) -> Document:
    """Every printed row, beside the scores of a run of `table4`."""
    require(run, "Table 4", **_wanted())
    rows, targets = rows_of(run), targets_of(run)
    metrics = [metric for metric in _METRICS if metric in run.record["metrics"]]
    blocks = [*_findings(rows, metrics), _picture(rows), *provenance.protocol(run)]
    data = _data(rows)
    blocks += [_scores(rows, metric, data) for metric in metrics]
    if relation := scores.side_by_side([target for target in targets if target.dataset == "emotions"], ["accuracy"]):
        blocks += [
            Paragraph("The relation between the two kinds of emotion is ordinal, and has no printed row."),
            *relation,
        ]
    blocks += [_by_protocol(run, rows), SectionHeading("Notes"), Items([*_NOTES, _ties_note()])]
    blocks += [SectionHeading("Hyperparameters"), _at_printed_settings(run, rows, "tau"), _hyperparameters(run, rows)]
    blocks += provenance.gaps(run, targets) + provenance.rerun(run)
    return Document(_TITLE, blocks, data, provenance.flags(run))


def brief(run: Run, command: str) -> Document | None:
    """The table on one screen, and the `command` for all of it. None if the run cannot fill the table."""
    if lacking(run, **_wanted()):
        return None
    rows = rows_of(run)
    metrics = [metric for metric in _METRICS if metric in run.record["metrics"]]
    shown = [(method, metric) for metric in metrics for method in _PAPERS]
    grid = [
        [
            Cell(row.name),
            scores.rows_cell(row.target),
            *_printed_cells(row),
            *(scores.score_cell(row.target, *column) for column in shown),
            *_protocol_cells(row),
        ]
        for row in rows
        if row.target or row.leaking
    ]
    used = averaged(rows, _METHODS, "tau")
    means = [average_cell(used, *column) for column in shown]
    grid.append([*cells(_AVERAGE, ""), *_printed_average_cells(used), *means, *_protocol_averages(rows)[1]])
    grid = [[replace(cell, detail="") for cell in line] for line in grid]
    headings = [
        "Rows",
        "PNN",
        "SGPNN",
        *(f"{method} {metric}" for method, metric in shown),
        *(f"{method} Eq. 2" for method in _BY_PROTOCOL),
    ]
    notes = [
        "PNN and SGPNN are the printed figures. The authors' code computes rho. Rows: test rows scored per repeat.",
        _average_note(rows, used),
        *_legend(rows, [line[: -len(_BY_PROTOCOL)] for line in grid])[1:],
        _PROTOCOL_NOTE,
    ]
    table = ReportTable(
        "Printed beside measured", [*labels("Dataset"), *map(ReportColumn, headings)], grid, notes=notes
    )
    blocks = [*provenance.protocol(run), table, *_findings(rows, metrics)]
    blocks += [
        Paragraph("The full report has the spreads, the other methods and the hyperparameters:"),
        Command(command),
    ]
    return Document(_TITLE, blocks, pd.DataFrame(), provenance.flags(run))
