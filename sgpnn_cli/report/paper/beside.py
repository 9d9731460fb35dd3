"""The picture of a table of the paper: each printed figure beside the one measured here."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sgpnn_cli.report.figures.canvas import COLOURS, GREY, panel_grid, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# For each row: the printed tau, the measured one, and that of the constant ranking. NaN where there is none.
Triples = Sequence[tuple[float, float, float]]


def printed_beside_measured(rows: Sequence[str], panels: Mapping[str, Triples], figure: "Figure") -> None:
    """A panel for each key, with the same rows in each."""
    places = np.arange(len(rows))
    grid = panel_grid(figure, len(panels), height=1.1 + 0.2 * len(rows), sharey=True)
    for axes, (title, triples) in zip(grid, panels.items(), strict=True):
        paper, here, constant = np.array(triples).T
        axes.hlines(places, paper, here, color=GREY, linewidth=0.9)
        marks = axes.plot(paper, places, "o", color=COLOURS[1], markerfacecolor="white", label="printed")
        marks += axes.plot(here, places, "o", color=COLOURS[0], markersize=5, label="measured")
        if not np.isnan(constant).all():
            marks += axes.plot(constant, places, "|", color=GREY, markersize=8, label="constant ranking")
        axes.set(title=title, xlabel="Test tau", ylim=(len(rows) - 0.4, -0.6))
        axes.set_yticks(places, [short(row) for row in rows])
    figure.legend(handles=marks, loc="outside lower center", ncols=len(marks))
