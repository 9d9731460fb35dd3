"""Scores as one condition of the training rows changes: the share of missing labels, or the number of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report import scores
from sgpnn_cli.report.document import Block, Cell, Column, Picture, Table, decimal, labels, places_for
from sgpnn_cli.report.figures.lines import Panel, draw_lines
from sgpnn_cli.report.targets import Target

_MOST_PANELS = 36
_AXES = {"missing": ("train_size", "missing-rate"), "train_size": ("missing", "learning-curve")}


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
        return scores.FEWER * any(t.finished(method) and t.partial(method) for row in self.rows for t in row)

    @property
    def ticks(self) -> list[str]:
        if self.axis == "missing":
            return [f"{level * 100:g}%" for level in self.levels]
        return [f"{size:,.0f}" if size > 1 else f"{size * 100:g}%" if size else "all" for size in self.levels]

    def panel(self, title: str, mark: Callable[[str], str]) -> Panel:
        """One dataset's lines have the spreads of its table as bands. Training sizes stand at their numbers of rows."""
        lines = {method + mark(method): self.means(method) for method in self.methods}
        spreads = {
            method + mark(method): np.array([target.score(method, self.metric)[1] for target in self.rows[0]])
            for method in self.methods * (len(self.rows) == 1)
        }
        if self.axis == "missing":
            return Panel(title, np.array(self.levels), self.ticks, lines, spreads)
        return Panel(
            title,
            np.mean([[target.training_rows for target in row] for row in self.rows], axis=0),
            self.ticks,
            lines,
            spreads,
        )


def sweeps(targets: Sequence[Target]) -> list[Sweep]:
    """One for each metric and each set of datasets that was run at the same two or more levels."""
    found = []
    for axis, (other, _) in _AXES.items():
        rows: dict[tuple[str, float], list[Target]] = {}
        for target in targets:
            rows.setdefault((target.base, getattr(target.condition, other)), []).append(target)
        groups: dict[tuple[float, frozenset[float], str], list[list[Target]]] = {}
        for (_, fixed), row in rows.items():
            levels = frozenset(getattr(target.condition, axis) for target in row)
            for metric in row[0].metrics if len(levels) > 1 else ():
                if all(metric in target.metrics for target in row):
                    groups.setdefault((fixed, levels, metric), []).append(row)
        for (*_, metric), group in groups.items():
            first = sorted(group[0], key=lambda t: (t.condition.missing, t.training_rows))
            order = [getattr(target.condition, axis) for target in first]
            ordered = [sorted(row, key=lambda t: order.index(getattr(t.condition, axis))) for row in group]
            found.append(Sweep(axis, order, ordered, metric))
    return [sweep for sweep in found if sweep.methods]


def sweep_blocks(sweep: Sweep) -> list[Block]:
    """The plot of the means, their table, and the plots of the single datasets."""
    (other, name), first = _AXES[sweep.axis], sweep.rows[0][0]
    what = "Training labels missing" if sweep.axis == "missing" else "Training rows"
    sources = len(set(sweep.sources))
    scope = f"over {counted(sources, 'independent source')}" if sources > 1 else ""
    scope = scope or f"on {listed([row[0].base for row in sweep.rows], most=3)}"
    if getattr(first.condition, other):
        scope += f" with {first.condition._replace(**{sweep.axis: 0})}"
    caption = f"Mean test {sweep.metric} by {'missing rate' if sweep.axis == 'missing' else 'training size'}, {scope}"
    side = sweep.metric != first.headline
    name += f"-{sweep.metric}" * side
    draw = partial(draw_lines, xlabel=what, ylabel=f"Test {sweep.metric}", log=sweep.axis == "train_size")
    bands = f" Bands: ± one {'standard error' if first.leave_one_out else 'standard deviation between splits'}."
    fewer = f" {scores.FEWER} On fewer splits." * any(map(sweep.mark, sweep.methods))
    whole = partial(draw, [sweep.panel("", sweep.mark)])
    blocks: list[Block] = [Picture(f"{caption}.{bands * (len(sweep.rows) == 1)}{fewer}", whole, name, side)]
    blocks.append(_table(sweep, caption, what, f"{name}-means"))
    if len(sweep.rows) > 1:
        for start in range(0, len(sweep.rows), _MOST_PANELS):
            singles = [
                Sweep(sweep.axis, sweep.levels, [row], sweep.metric) for row in sweep.rows[start:][:_MOST_PANELS]
            ]
            panels = [single.panel(single.rows[0][0].base, sweep.mark) for single in singles]
            blocks.append(
                Picture(f"Test {sweep.metric} on each dataset", partial(draw, panels), f"{name}-by-dataset", True)
            )
    return blocks


def _table(sweep: Sweep, caption: str, what: str, name: str) -> Table:
    first, means = sweep.rows[0][0], {method: sweep.means(method) for method in sweep.methods}
    places = places_for(np.abs([*means.values()]).max() / 10)
    grid = [[Cell(decimal(mean, places), mark=sweep.mark(method)) for mean in line] for method, line in means.items()]
    by_level = [scores.embolden(column, first.metrics[sweep.metric]) for column in zip(*grid, strict=True)]
    rows = [[Cell(method), *line] for method, *line in zip(means, *by_level, strict=True)]
    notes = ["Bold is the best mean, whether or not the lead is significant.", *scores.legend(rows, [first])[1:]]
    if left_out := [method for method in first.methods if method not in means]:
        notes.append(f"Without {listed(left_out)}, for lack of scores on some datasets.")
    data = [(method, level, mean) for method in means for level, mean in zip(sweep.levels, means[method], strict=True)]
    columns = [*labels("Method"), *(Column(tick, what) for tick in sweep.ticks)]
    frame = pd.DataFrame(data, columns=["method", sweep.axis, sweep.metric])
    return Table(caption, columns, rows, notes=notes, name=name, data=frame)
