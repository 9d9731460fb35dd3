"""Scores as one condition changes: the share of missing labels, the training rows, or the known answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sgpnn_cli.errors import listed
from sgpnn_cli.report.document import (
    METHOD,
    Block,
    Cell,
    Picture,
    ReportColumn,
    ReportTable,
    decimal,
    places_for_all,
    tabulate,
)
from sgpnn_cli.report.figures.canvas import line_style, panel_grid, short
from sgpnn_cli.report.figures.methods import worth_drawing
from sgpnn_cli.report.findings import sources_text
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.scores import FEWER, embolden, marks, with_legend
from sgpnn_cli.report.targets import COMPLETE, Target, source_means

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PARTS = {"missing": "missing-rate", "train_size": "learning-curve", "known": "history"}
_LABELS = {"missing": "Missing training labels", "train_size": "Training rows", "known": "Known answers per test id"}
_MARKERS = "osD^vPX<>"
_MOST_PANELS = 36
_MOST_BANDS = 6  # more of them must be fainter, or they hide the lines


@dataclass(frozen=True)
class Sweep:
    """`rows` has, for each subgroup of a dataset, its targets at the same levels of the condition `axis`, in order."""

    axis: str
    rows: list[list[Target]]
    methods: Sequence[str]
    metric: str

    @cached_property
    def means(self) -> pd.DataFrame:
        """Levels × methods: the mean over independent sources. Only methods with every score are in it."""
        by_level = [source_means(targets, self.methods, self.metric).mean() for targets in zip(*self.rows, strict=True)]
        return pd.DataFrame(by_level, [_level(target, self.axis) for target in self.rows[0]]).dropna(axis=1)

    def mark(self, method: str) -> str:
        return marks(chain(*self.rows), method)

    def tick(self, level: float) -> str:
        if self.axis == "known" or level > 1:
            return f"{level:,.0f}"
        return f"{level * 100:g}%" if level or self.axis == "missing" else "all"


def sweep_blocks(targets: Sequence[Target], methods: Sequence[str]) -> list[Block]:
    """Plots and tables for each axis, each metric, and each set of datasets that ran at the same two or more levels."""
    blocks = []
    for axis in _PARTS:
        rows = grouped(((target.base, target.condition.without(axis)), target) for target in targets)
        alike = grouped(
            ((fixed, frozenset(_level(target, axis) for target in row), metric), tuple(row))
            for (_, fixed), row in rows.items()
            for metric in row[0].metrics
            if len(row) > 1
        )
        for (*_, metric), group in alike.items():
            order = [_level(target, axis) for target in sorted(group[0], key=partial(_place, axis=axis))]
            ordered = [sorted(row, key=lambda target: order.index(_level(target, axis))) for row in group]
            if not (sweep := Sweep(axis, ordered, methods, metric)).means.empty:
                blocks += _blocks(sweep)
    return blocks


def _level(target: Target, axis: str) -> float:
    return getattr(target.condition, axis) or 0


def _place(target: Target, axis: str) -> float:
    """Training sizes may mix shares with numbers of rows, so they go by the rows that they came to."""
    return target.training_rows if axis == "train_size" else _level(target, axis)


def _blocks(sweep: Sweep) -> list[Block]:
    """The plot of the means, their table, and the plots of the single datasets."""
    firsts = [row[0] for row in sweep.rows]
    caption = f"Mean test {sweep.metric} by {_LABELS[sweep.axis].lower()}, {sources_text(firsts)}"
    if (fixed := firsts[0].condition.without(sweep.axis)) != COMPLETE:
        caption += f" with {fixed}"
    key = ""
    if len(firsts) == 1:
        key += f" Bands: ± one {'standard error' if firsts[0].leave_one_out else 'standard deviation between splits'}."
    if any(map(sweep.mark, sweep.means)):
        key += f" {FEWER} On fewer splits."

    is_headline = sweep.metric == firsts[0].headline
    name = _PARTS[sweep.axis] if is_headline else f"{_PARTS[sweep.axis]}-{sweep.metric}"
    blocks: list[Block] = [
        Picture(f"{caption}.{key}", partial(_draw, sweep, {"": sweep.rows}), name, folded=not is_headline),
        _table(sweep, caption, f"{name}-means"),
    ]
    if len(firsts) > 1:
        for start in range(0, len(firsts), _MOST_PANELS):
            draw = partial(_draw, sweep, {row[0].base: [row] for row in sweep.rows[start : start + _MOST_PANELS]})
            blocks.append(Picture(f"Test {sweep.metric} on each dataset", draw, f"{name}-by-dataset", folded=True))
    return blocks


def _table(sweep: Sweep, caption: str, name: str) -> ReportTable:
    means, places = sweep.means, places_for_all(sweep.means)
    lines = {method: {METHOD: Cell(method)} for method in means}
    for level, at_level in means.iterrows():
        cells = {method: Cell(decimal(mean, places), mark=sweep.mark(method)) for method, mean in at_level.items()}
        for method, cell in embolden(cells, sweep.rows[0][0].metrics[sweep.metric]).items():
            lines[method][ReportColumn(sweep.tick(level), _LABELS[sweep.axis])] = cell
    left_out = [method for method in sweep.methods if method not in means]
    notes = [f"For lack of scores, this leaves out {listed(left_out)}."] if left_out else []
    data = means.unstack().rename_axis(["method", sweep.axis]).reset_index(name=sweep.metric)
    return with_legend(tabulate(caption, list(lines.values()), notes=notes, name=name, data=data))


def _draw(sweep: Sweep, panels: dict[str, list[list[Target]]], figure: "Figure") -> None:
    """A titled panel for each set of the sweep's rows, with a line for each method. One dataset alone has bands."""
    methods = worth_drawing(list(sweep.means), figure)
    grid = panel_grid(figure, len(panels), height=4.4 if len(panels) == 1 else 2.4, columns=4)
    for axes, (title, rows) in zip(grid, panels.items(), strict=True):
        means = replace(sweep, rows=rows).means
        x = np.mean([[_place(target, sweep.axis) for target in row] for row in rows], axis=0)
        lines = {}
        for i, method in enumerate(methods):
            [lines[method]] = axes.plot(
                x, means[method], marker=_MARKERS[i % len(_MARKERS)], markersize=3.5, **line_style(i)
            )
            if len(sweep.rows) == 1:
                mean, spread = np.transpose([target.score(method, sweep.metric) for target in rows[0]])
                alpha = 0.6 / max(_MOST_BANDS, len(methods))
                axes.fill_between(
                    x, mean - spread, mean + spread, color=lines[method].get_color(), alpha=alpha, linewidth=0
                )
        axes.set(title=short(title, 30), xscale="log" if sweep.axis == "train_size" else "linear")
        axes.set_xticks(x, map(sweep.tick, means.index))
        axes.minorticks_off()
    figure.supxlabel(_LABELS[sweep.axis], size=9)
    figure.supylabel(f"Test {sweep.metric}", size=9)
    order = sweep.means[methods].iloc[-1].sort_values(ascending=False).index  # as the lines of the means end
    names = [short(method) + sweep.mark(method) for method in order]
    figure.legend([lines[method] for method in order], names, loc="outside right center", handlelength=3)
