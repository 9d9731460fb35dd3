"""The paper's figures, drawn from runs of the shipped specs. Figure 3 and the toy figure have files of their own."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import Document, Picture, one_line
from sgpnn_cli.report.figures.canvas import COLOURS, GREY, footnote, panel_grid
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.paper.curves import curve_grid, networks, panel_title, rankings_of
from sgpnn_cli.report.paper.figure3 import figure3
from sgpnn_cli.report.paper.printed import require
from sgpnn_cli.report.paper.toy import toy
from sgpnn_cli.report.provenance import flags

if TYPE_CHECKING:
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
    figure.suptitle("Figure 2: the stairstep against other activations")
    by_condition = grouped((target.condition, target) for target in rankings_of(run))
    rows = [
        {f"{target.base}, {condition}": target for target in targets} for condition, targets in by_condition.items()
    ]
    note = "Labels are deleted from training rows only, and training rho is measured on those that remain."
    curve_grid(run, figure, rows, note)


def figure4(run: Run, figure: "Figure") -> None:
    """Test scores by the number of hidden layers."""
    require(run, "Figure 4", methods=[f"layers-{depth}" for depth in range(1, 5)], metrics=["rho"])
    methods = [method for method in networks(run) if method.startswith("layers-")]
    depths = [one_line(method.removeprefix("layers-")) for method in methods]
    panels, complete, left_out = {}, [], []
    for target in rankings_of(run):
        splits = target.shared_splits(list(filter(target.finished, methods)))
        scores = np.array([target.score(method, "rho", splits) for method in [*methods, "constant"]])
        panels[panel_title(target.name, target)] = scores  # a mean and a spread for each method
        if np.isnan(scores[:-1, 0]).any() or target.leaks:
            left_out.append(target.name)
        else:
            complete.append(scores * [1, 0])
    if complete:
        panels = {f"Mean of {counted(len(complete), 'dataset')}": np.mean(complete, axis=0)} | panels
    for axes, (title, scores) in zip(panel_grid(figure, len(panels), 1.9, columns=5), panels.items(), strict=True):
        means, spreads = scores[:-1].T
        axes.errorbar(depths, means, np.nan_to_num(spreads), color=COLOURS[0], marker="o", markersize=4, elinewidth=0.9)
        axes.axhline(scores[-1, 0], color=GREY, linestyle="--", linewidth=1)
        axes.set(title=title, xmargin=0.15)
    figure.suptitle("Figure 4: one to four hidden layers")
    figure.supxlabel("Hidden layers", size=9)
    figure.supylabel("Test rho", size=9)
    note = "Bars: the standard deviation between the splits that all depths share. Dashed: the constant ranking."
    if left_out:
        note += f" The mean leaves out {one_line(listed(left_out))}."
    footnote(figure, note)


def figure9(run: Run, figure: "Figure") -> None:
    """Joint against separate training."""
    require(run, "Figure 9", methods=["joint", "separate"])
    figure.suptitle("Figure 9: joint against separate training")
    by_dataset = grouped((target.dataset, target) for target in rankings_of(run))
    rows = [{target.name: target for target in targets} for targets in by_dataset.values()]
    curve_grid(run, figure, rows, "The untrained networks of epoch 0 are not shown.", first_epoch=1)


def document(number: str, run: Run | None) -> Document:
    """One figure, as a document. Figure 1 needs no run."""
    if run is None:
        return Document("Figure 1", [Picture("Figure 1", figure1, "figure1")], pd.DataFrame())
    draw = {"2": figure2, "3": figure3, "4": figure4, "9": figure9, "toy": toy}[number]
    return Document(draw.__name__, [Picture(draw.__name__, partial(draw, run))], pd.DataFrame(), flags(run))
