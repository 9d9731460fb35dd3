"""Scores as one condition changes: the share of missing labels, the training rows, or the known answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report import scores
from sgpnn_cli.report.document import Block, Cell, Picture, ReportColumn, ReportTable, decimal, labels, places_for_all
from sgpnn_cli.report.figures.lines import Panel, draw_lines
from sgpnn_cli.report.targets import Condition, Target

_MOST_PANELS = 36


class _Axis(NamedTuple):
    part: str  # what `--part` calls the plot
    noun: str
    label: str


_AXES = {
    "missing": _Axis("missing-rate", "missing rate", "Training labels missing"),
    "train_size": _Axis("learning-curve", "training size", "Training rows"),
    "known": _Axis("history", "the answers known", "Known answers per test id"),
}


@dataclass(frozen=True)
class Sweep:
    """`rows` has, for each subgroup of a dataset, its target at each of the `levels` of the condition `axis`."""

    axis: str
    levels: list[float]
    rows: list[list[Target]]
    metric: str

    @cached_property
    def methods(self) -> list[str]:
        """Those with a score on every target, so that each point of a mean covers the same data."""
        every = [target for row in self.rows for target in row]
        return [m for m in every[0].methods if all(target.scored(m, self.metric).any() for target in every)]

    @property
    def sources(self) -> list[str]:
        return [row[0].source for row in self.rows]

    def means(self, method: str) -> np.ndarray:
        """For each level, the mean over independent sources."""
        grid = pd.DataFrame([[target.score(method, self.metric)[0] for target in row] for row in self.rows])
        return grid.groupby(np.array(self.sources)).mean().mean().to_numpy()

    def mark(self, method: str) -> str:
        fewer = any(target.finished(method) and target.partial(method) for row in self.rows for target in row)
        return scores.FEWER if fewer else ""

    @property
    def ticks(self) -> list[str]:
        if self.axis == "missing":
            return [f"{level * 100:g}%" for level in self.levels]
        if self.axis == "known":
            return [f"{level:g}" for level in self.levels]
        return [_size_tick(size) for size in self.levels]

    def panel(self, title: str, mark: Callable[[str], str]) -> Panel:
        """One dataset's lines have the spreads of its table as bands. Training sizes stand at their numbers of rows."""
        lines = {method + mark(method): self.means(method) for method in self.methods}
        spreads = {}
        if len(self.rows) == 1:
            for method in self.methods:
                spreads[method + mark(method)] = np.array([t.score(method, self.metric)[1] for t in self.rows[0]])
        places = np.array(self.levels)
        if self.axis == "train_size":
            places = np.mean([[target.training_rows for target in row] for row in self.rows], axis=0)
        return Panel(title, places, self.ticks, lines, spreads)


def _size_tick(size: float) -> str:
    if size > 1:
        return f"{size:,.0f}"
    return f"{size * 100:g}%" if size else "all"


def _level(target: Target, axis: str) -> float:
    return getattr(target.condition, axis) or 0


def sweeps(targets: Sequence[Target]) -> list[Sweep]:
    """One for each axis, each metric, and each set of datasets that was run at the same two or more levels."""
    return [sweep for axis in _AXES for sweep in _sweeps_along(axis, targets) if sweep.methods]


def _sweeps_along(axis: str, targets: Sequence[Target]) -> list[Sweep]:
    rows: dict[tuple[str, Condition], list[Target]] = {}
    for target in targets:
        rows.setdefault((target.base, target.condition.without(axis)), []).append(target)
    groups: dict[tuple[Condition, frozenset[float], str], list[list[Target]]] = {}
    for (_, fixed), row in rows.items():
        levels = frozenset(_level(target, axis) for target in row)
        for metric in row[0].metrics:
            if len(levels) > 1 and all(metric in target.metrics for target in row):
                groups.setdefault((fixed, levels, metric), []).append(row)
    found = []
    for (_, _, metric), group in groups.items():
        # Training sizes may mix shares with numbers of rows, so they go by the rows that they came to.
        first = sorted(group[0], key=lambda t: t.training_rows if axis == "train_size" else _level(t, axis))
        order = [_level(target, axis) for target in first]
        ordered = [sorted(row, key=lambda target: order.index(_level(target, axis))) for row in group]
        found.append(Sweep(axis, order, ordered, metric))
    return found


def sweep_blocks(sweep: Sweep) -> list[Block]:
    """The plot of the means, their table, and the plots of the single datasets."""
    axis, first, sources = _AXES[sweep.axis], sweep.rows[0][0], len(set(sweep.sources))
    caption = f"Mean test {sweep.metric} by {axis.noun}, "
    if sources > 1:
        caption += f"over {counted(sources, 'independent source')}"
    else:
        caption += f"on {listed([row[0].base for row in sweep.rows], most=3)}"
    if not (fixed := first.condition.without(sweep.axis)).is_complete:
        caption += f" with {fixed}"
    key = ""
    if len(sweep.rows) == 1:
        key += f" Bands: ± one {'standard error' if first.leave_one_out else 'standard deviation between splits'}."
    if any(map(sweep.mark, sweep.methods)):
        key += f" {scores.FEWER} On fewer splits."

    is_headline = sweep.metric == first.headline
    name = axis.part if is_headline else f"{axis.part}-{sweep.metric}"
    draw = partial(draw_lines, xlabel=axis.label, ylabel=f"Test {sweep.metric}", log=sweep.axis == "train_size")
    blocks: list[Block] = [
        Picture(f"{caption}.{key}", partial(draw, [sweep.panel("", sweep.mark)]), name, folded=not is_headline),
        _table(sweep, caption, axis.label, f"{name}-means"),
    ]
    if len(sweep.rows) > 1:
        panels = [replace(sweep, rows=[row]).panel(row[0].base, sweep.mark) for row in sweep.rows]
        for start in range(0, len(panels), _MOST_PANELS):
            page = partial(draw, panels[start : start + _MOST_PANELS])
            blocks.append(Picture(f"Test {sweep.metric} on each dataset", page, f"{name}-by-dataset", folded=True))
    return blocks


def _table(sweep: Sweep, caption: str, what: str, name: str) -> ReportTable:
    first, means = sweep.rows[0][0], {method: sweep.means(method) for method in sweep.methods}
    places = places_for_all(list(means.values()))
    grid = [[Cell(decimal(mean, places), mark=sweep.mark(method)) for mean in line] for method, line in means.items()]
    by_level = [scores.embolden(column, first.metrics[sweep.metric]) for column in zip(*grid, strict=True)]
    rows = [[Cell(method), *line] for method, *line in zip(means, *by_level, strict=True)]
    notes = [scores.BOLD_NOTE, *scores.legend(rows, [first])[1:]]
    if left_out := [method for method in first.methods if method not in means]:
        notes.append(f"Without {listed(left_out)}, for lack of scores.")
    data = [(method, level, mean) for method in means for level, mean in zip(sweep.levels, means[method], strict=True)]
    columns = [*labels("Method"), *(ReportColumn(tick, what) for tick in sweep.ticks)]
    frame = pd.DataFrame(data, columns=["method", sweep.axis, sweep.metric])
    return ReportTable(caption, columns, rows, notes=notes, name=name, data=frame)
