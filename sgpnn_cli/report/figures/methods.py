"""Figures that compare methods."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.comparison import MethodComparison, fullest
from sgpnn_cli.report.figures.canvas import COLOURS, GREY, INK, named_rows, plain_ticks, short
from sgpnn_cli.report.statistics import cliques
from sgpnn_cli.report.targets import Target, seconds_per_split

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LEAST_SECONDS = 1e-4  # a logarithmic axis has no place for 0
_FEW_METHODS = 3


def worth_drawing(methods: list[str], figure: "Figure") -> list[str]:
    """Among more than a few methods, not the constant ranking: it lies so far off that it would squeeze the others."""
    if "constant" not in methods or len(methods) <= _FEW_METHODS:
        return methods
    figure.suptitle("Not drawn: constant", x=0.99, ha="right", size=8)
    return [method for method in methods if method != "constant"]


def critical_difference(comparison: MethodComparison, figure: "Figure") -> None:
    """Demšar's (2006) diagram of mean ranks, with bars from the pairwise tests, or one if Friedman's found nothing."""
    ranks, count = comparison.standings["mean_rank"], len(comparison.methods)
    bars = cliques(list(ranks.index), comparison.tests)
    half = (count + 1) // 2  # methods that are named on the left
    top = 0.6 + 0.45 * len(bars)  # in lines of text below the axis: where the bars end and the names begin
    overhang = 0.04 * (count - 1)  # in ranks: how far a name's line runs past the axis
    figure.set_size_inches(8, 0.8 + 0.24 * (top + half))
    axes = figure.subplots()
    for place, (method, rank) in enumerate(ranks.items()):
        line, end, side = (
            (place, 1 - overhang, "right") if place < half else (count - 1 - place, count + overhang, "left")
        )
        depth = top + 0.4 + line
        axes.plot([rank, rank, end], [0, depth, depth], color=GREY, linewidth=0.9, clip_on=False)
        axes.text(end, depth, f" {short(method)} ({rank:.2f}) ", ha=side, va="center")
    for row, ends in enumerate(bars):
        span = ranks.iloc[list(ends)]
        axes.plot(span, [0.6 + 0.45 * row] * 2, "|-", color=COLOURS[0], linewidth=3.5, markeredgewidth=3, clip_on=False)
    axes.set(xlim=(1, count), ylim=(top + half, 0), xticks=range(1, count + 1), yticks=[])
    axes.set_title(f"Mean rank by {comparison.metric} (1 is best)", fontsize=9)
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=INK)
    axes.grid(False)


def scores_by_split(targets: Sequence[Target], figure: "Figure") -> None:
    """A panel for each target, with a row for each method: its score on every split, and their mean."""
    methods = list(dict.fromkeys(method for target in targets for method in target.scored_methods()))
    for axes, target in zip(named_rows(figure, len(targets), methods), targets, strict=True):
        metric = target.headline
        means = {method: target.score(method, metric) for method in target.scored_methods()}
        best = max(target.metrics[metric] * means[method][0] for method in fullest(target))
        for method, (mean, spread) in means.items():
            row, colour = methods.index(method), COLOURS[0] if target.metrics[metric] * mean == best else INK
            if target.leave_one_out:  # a split is one row, whose score says little
                axes.hlines(row, mean - spread, mean + spread, color=GREY, linewidth=1)
            else:
                values = target.by_split(method, metric, target.scored(method))[0]
                axes.plot(values, [row] * len(values), "|", color=GREY, alpha=0.7, markersize=7)
            axes.plot(mean, row, "o", color=colour, markersize=6, markeredgecolor="white")
        axes.set(title=short(target.name), xlabel=f"Test {short(metric)}")


def total_seconds(run: Run, comparison: MethodComparison) -> pd.Series:
    """Each method's CPU time for one split of every dataset behind its mean score."""
    seconds, totals = seconds_per_split(run), {}
    for method in comparison.methods:
        datasets = {name for target in comparison.targets for name in target.borrowed.get(method, [target.dataset])}
        totals[method] = sum(seconds.get((name, method), 0.0) for name in sorted(datasets))
    return pd.Series(totals)


def score_against_time(run: Run, comparison: MethodComparison, figure: "Figure") -> None:
    """Each method's mean score against its time, in colour if no faster method beats it."""
    seconds, scores = total_seconds(run, comparison).clip(lower=_LEAST_SECONDS), comparison.scores.mean()
    merit, methods = comparison.direction * scores, worth_drawing(comparison.methods, figure)
    colours = [COLOURS[0] if merit[method] >= merit[seconds <= seconds[method]].max() else GREY for method in methods]
    figure.set_size_inches(8, 4.2)
    axes = figure.add_subplot(xscale="log", ymargin=0.12, ylabel=f"Mean test {comparison.metric}")
    dots = axes.scatter(seconds[methods], scores[methods], c=colours, s=28, zorder=3)
    axes.set_xlim(seconds[methods].min() / 4, seconds.max() * 8)  # over a decade, so that it has a tick
    axes.set_xlabel("CPU seconds for one split of every dataset, search included")
    plain_ticks(axes)
    figure.draw_without_rendering()
    _label_points(axes, methods, np.asarray(dots.get_offsets()))


def _label_points(axes: "Axes", names: list[str], points: np.ndarray) -> None:
    """Put each name at the nearest free place beside its point, with a line to the point."""
    from matplotlib.transforms import Bbox

    taken = [Bbox([point - 4, point + 4]) for point in axes.transData.transform(points)]
    line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5}
    for name, point in zip(names, map(tuple, points), strict=True):
        label = axes.annotate(short(name), point, (0, 0), textcoords="offset points", va="center")
        for rise, side in product(sorted(range(-120, 120, 10), key=abs), (6, -6)):
            label.set(position=(side, rise), horizontalalignment="left" if side > 0 else "right")
            if not label.get_window_extent().count_overlaps(taken):
                break
        taken.append(label.get_window_extent())
        axes.annotate("", point, (side, rise), textcoords="offset points", arrowprops=line)
