"""Figures that compare methods."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.comparison import MethodComparison, fullest
from sgpnn_cli.report.document import decimal
from sgpnn_cli.report.figures.canvas import COLOURS, GREY, INK, panel_grid, plain_ticks, short
from sgpnn_cli.report.statistics import cliques
from sgpnn_cli.report.targets import Target, seconds_per_split

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LEAST_SECONDS = 1e-4  # a logarithmic axis has no place for 0


def critical_difference(comparison: MethodComparison, figure: "Figure") -> None:
    """Demšar's (2006) diagram of mean ranks, with bars from the pairwise tests, or one if Friedman's found nothing."""
    ranks, count = comparison.ranks.mean(axis=0)[comparison.order], len(comparison.methods)
    bars = cliques(comparison.tests.all_pairs()) if comparison.tests else [(0, count - 1)]
    half = (count + 1) // 2  # methods that are named on the left
    top = 0.6 + 0.45 * len(bars)  # in lines of text below the axis: where the bars end and the names begin
    reach = 0.04 * (count - 1)  # in ranks: how far a name's line runs past the axis
    figure.set_size_inches(8, 0.8 + 0.24 * (top + half))
    axes = figure.subplots()
    for place, (method, rank) in enumerate(zip(comparison.order, ranks, strict=True)):
        left = place < half
        depth, end = top + 0.4 + (place if left else count - 1 - place), 1 - reach if left else count + reach
        axes.plot([rank, rank, end], [0, depth, depth], color=GREY, linewidth=0.9, clip_on=False)
        label = f"{short(comparison.methods[method])} ({rank:.2f})"
        offset, side = (-4, "right") if left else (4, "left")
        axes.annotate(
            label, (end, depth), (offset, 0), textcoords="offset points", ha=side, va="center", annotation_clip=False
        )
    for row, (first, last) in enumerate(bars):
        span = ranks[[first, last]] + [-reach / 6, reach / 6]
        axes.plot(span, [0.6 + 0.45 * row] * 2, color=COLOURS[0], linewidth=3.5, clip_on=False)
    axes.set(xlim=(1, count), ylim=(top + half, 0), xticks=range(1, count + 1), yticks=[])
    axes.set_title(f"Mean rank by {comparison.metric} (1 is best)", fontsize=9)
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=INK)
    axes.grid(False)


def scores_by_split(targets: Sequence[Target], figure: "Figure") -> None:
    """A panel for each target, with a row for each method: its score on every split, and their mean."""
    methods = [method for method in targets[0].methods if any(t.scored(method).any() for t in targets)]
    panels = panel_grid(figure, len(targets), height=0.8 + 0.24 * len(methods), sharey=True)
    for axes, target in zip(panels, targets, strict=True):
        metric = target.headline
        means = {method: target.score(method, metric) for method in target.scored_methods()}
        best = max(target.metrics[metric] * means[method][0] for method in fullest(target))
        for method, (mean, spread) in means.items():
            row, colour = methods.index(method), COLOURS[0] if target.metrics[metric] * mean == best else INK
            if target.leave_one_out:  # a split is one row, whose score says little
                axes.plot([mean - spread, mean + spread], [row, row], color=GREY, linewidth=1)
            else:
                values = target.by_split(method, metric, target.scored(method))[0]
                axes.plot(values, [row] * len(values), "|", color=GREY, alpha=0.7, markersize=7)
            axes.plot(mean, row, "o", color=colour, markersize=6, markeredgecolor="white")
        axes.set(title=short(target.name), xlabel=f"Test {short(metric)}", ylim=(len(methods) - 0.4, -0.6))
        axes.set_yticks(range(len(methods)), [short(method) for method in methods])
        axes.locator_params(axis="x", nbins=5)


def total_seconds(run: Run, comparison: MethodComparison) -> np.ndarray:
    """Each method's CPU time for one split of every dataset behind its mean score."""
    seconds, totals = seconds_per_split(run), []
    for method in comparison.methods:
        datasets = {name for target in comparison.targets for name in target.borrowed.get(method, [target.dataset])}
        totals.append(sum(seconds.get((name, method), 0.0) for name in sorted(datasets)))
    return np.array(totals)


def score_against_time(run: Run, comparison: MethodComparison, figure: "Figure") -> None:
    """Each method's mean score against its time, in colour if no faster method beats it."""
    seconds, scores = np.maximum(total_seconds(run, comparison), _LEAST_SECONDS), comparison.scores().mean(axis=0)
    merit = comparison.direction * scores
    unbeaten = [reached >= merit[seconds <= time].max() for reached, time in zip(merit, seconds, strict=True)]
    figure.set_size_inches(8, 4.2)
    axes = figure.subplots()
    shown = np.array([method != "constant" or len(scores) < 4 for method in comparison.methods])
    if not shown.all():  # so far from the others, it would squeeze them into a corner
        note = f"Not drawn: constant, with {decimal(scores[~shown][0])} in {seconds[~shown][0]:.2g} s"
        axes.set_title(note, loc="right", fontsize=8)
    seconds, scores = seconds[shown], scores[shown]
    axes.scatter(
        seconds, scores, c=[COLOURS[0] if best else GREY for best in compress(unbeaten, shown)], s=28, zorder=3
    )
    axes.set(xscale="log", xlim=(seconds.min() / 4, seconds.max() * 8), ylabel=f"Mean test {comparison.metric}")
    axes.set_xlabel("CPU seconds for one split of every dataset, search included")
    axes.margins(y=0.12)
    plain_ticks(axes)
    figure.draw_without_rendering()
    _label_points(
        axes, [short(name) for name in compress(comparison.methods, shown)], np.column_stack([seconds, scores])
    )


def _label_points(axes: "Axes", names: list[str], points: np.ndarray) -> None:
    """Put each name at the nearest place beside its point that is inside the axes and still free."""
    from matplotlib.transforms import Bbox

    taken = [Bbox([point - 4, point + 4]) for point in axes.transData.transform(points)]
    places = [(side, rise * sign) for rise in range(0, 130, 10) for sign in (1, -1) for side in (6, -6)]
    for name, point in zip(names, points, strict=True):
        label = axes.annotate(name, tuple(point), places[0], textcoords="offset points", va="center", in_layout=False)
        for side, rise in [*places, places[0]]:
            label.set(position=(side, rise), horizontalalignment="left" if side > 0 else "right")
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.count_contains(box.corners()) == 4:
                break
        taken.append(box)
        if abs(rise) > 10:
            line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0}
            axes.annotate("", tuple(point), (side, rise), textcoords="offset points", arrowprops=line, in_layout=False)
