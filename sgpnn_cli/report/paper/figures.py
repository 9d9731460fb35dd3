"""The paper's figures, drawn from runs of the shipped specs. Figure 3 and the toy figure have files of their own."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.comparison import shared_splits
from sgpnn_cli.report.document import Document, Picture, one_line
from sgpnn_cli.report.figures.canvas import COLOURS, GREY, footnote, say_missing
from sgpnn_cli.report.paper.figure3 import figure3
from sgpnn_cli.report.paper.panels import curve_grid, networks, panel_title, panels_of
from sgpnn_cli.report.paper.printed import require
from sgpnn_cli.report.paper.toy import toy
from sgpnn_cli.report.provenance import flags

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def figure1(figure: "Figure") -> None:
    """The stairstep activation."""
    from sgpnn_cli.models.sgpnn.activation import stairstep

    figure.set_size_inches(8, 3.3)
    figure.suptitle("Figure 1: the stairstep activation")
    for axes, edges in zip(figure.subplots(1, 2, sharey=True), (3, 5), strict=True):
        boundary = 2 * edges
        x = np.linspace(-1.4 * boundary, 1.4 * boundary, 2001)
        axes.axvspan(-boundary, boundary, color=COLOURS[0], alpha=0.06, linewidth=0)
        axes.plot(x, stairstep(x, edges, boundary), color=COLOURS[0], linewidth=1.8)
        axes.set(
            title=f"n = {edges} labels, b = {boundary}", xlabel="x", xticks=np.linspace(-boundary, boundary, edges)
        )
    figure.axes[0].set_ylabel("f(x)")
    footnote(figure, "n edges between −b and b (shaded) give n + 1 steps, at the values 0 to n.")


def figure2(run: Run, figure: "Figure") -> None:
    """Activations, with complete and with missing labels."""
    require(run, "Figure 2", datasets=["iris", "wine", "stock"], methods=["stairstep"])
    found = {tuple(name.partition("@")[::2]): panels[0][1] for name, panels in panels_of(run).items()}
    rows = [
        [
            (f"{name}, {rate} of labels missing" if rate else f"{name}, complete labels", found.get((name, rate)))
            for name in dict.fromkeys(name for name, _ in found)
        ]
        for rate in sorted({rate for _, rate in found})
    ]
    note = "Labels are deleted from training rows only, and training rho is measured on those that remain."
    curve_grid(run, figure, "Figure 2: the stairstep against other activations", rows, note)


def figure4(run: Run, figure: "Figure") -> None:
    """Test scores by the number of hidden layers."""
    require(run, "Figure 4", methods=[f"layers-{depth}" for depth in range(1, 5)], metrics=["rho"])
    methods = [method for method in networks(run) if method.startswith("layers-")]
    panels = [panel for found in panels_of(run).values() for panel in found]
    columns = min(4, len(panels))
    rows = -(-len(panels) // columns)
    figure.set_size_inches(3 + 1.75 * columns, max(3.4, 0.5 + 1.7 * rows))
    figure.suptitle("Figure 4: one to four hidden layers")
    grid = figure.add_gridspec(rows, columns + 1, width_ratios=[1.7] + [1] * columns)
    overall, complete = figure.add_subplot(grid[:, 0], ylabel="Test rho", xlabel="Hidden layers"), {}
    for i, (name, target) in enumerate(panels):
        axes = figure.add_subplot(grid[i // columns, 1 + i % columns], title=panel_title(name, target))
        if target is None:
            say_missing(axes)
            continue
        splits = shared_splits(target, [method for method in methods if target.finished(method)] or methods)
        scores = [target.score(method, "rho", splits & target.scored(method)) for method in [*methods, "constant"]]
        means, spreads = np.array(scores).T
        _by_depth(axes, methods, means, spreads[:-1])
        if not np.isnan(means[:-1]).any() and not target.leaks:
            complete[name] = means
    overall.set_title(f"Mean of {counted(len(complete), 'dataset')}")
    if complete:
        _by_depth(overall, methods, np.mean(list(complete.values()), axis=0))
    else:
        say_missing(overall)
    note = "Bars: the standard deviation between the splits that all depths share. Dashed: the constant ranking."
    if left_out := [name for name, _ in panels if name not in complete]:
        note += f" The mean leaves out {one_line(listed(left_out))}."
    footnote(figure, note)


def _by_depth(axes: "Axes", methods: Sequence[str], means: np.ndarray, spreads: np.ndarray | None = None) -> None:
    """`means` has one value for each method, and then that of the constant ranking."""
    places = range(len(methods))
    bars = None if spreads is None else np.nan_to_num(spreads)
    axes.errorbar(places, means[:-1], bars, color=COLOURS[0], marker="o", markersize=4, elinewidth=0.9)
    axes.axhline(means[-1], color=GREY, linestyle="--", linewidth=1)
    axes.set_xticks(places, [one_line(method.removeprefix("layers-")) for method in methods])
    axes.set_xlim(-0.4, len(methods) - 0.6)
    axes.locator_params(axis="y", nbins=8 if spreads is None else 4)


def figure9(run: Run, figure: "Figure") -> None:
    """Joint against separate training."""
    require(run, "Figure 9", methods=["joint", "separate"])
    note = "The untrained networks of epoch 0 are not shown."
    curve_grid(
        run, figure, "Figure 9: joint against separate training", list(panels_of(run).values()), note, first_epoch=1
    )


def document(number: str, run: Run | None) -> Document:
    """One figure, as a document. Figure 1 needs no run."""
    if run is None:
        return Document("Figure 1", [Picture("Figure 1", figure1, "figure1")], pd.DataFrame())
    draw = {"2": figure2, "3": figure3, "4": figure4, "9": figure9, "toy": toy}[number]
    return Document(draw.__name__, [Picture(draw.__name__, partial(draw, run))], pd.DataFrame(), flags(run))
