"""The picture of a table of the paper: each printed figure beside the one measured here."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sgpnn_cli.report.document import Picture
from sgpnn_cli.report.figures.canvas import COLOURS, GREY, named_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def printed_beside_measured(what: str, rows: Sequence[str], panels: Mapping[str, list[list[float]]]) -> Picture:
    """Each panel has, for each of the rows: the printed tau, the measured one, and the constant ranking's, or NaN."""

    def draw(figure: "Figure") -> None:
        places = range(len(rows))
        for axes, (title, triples) in zip(named_rows(figure, len(panels), rows), panels.items(), strict=True):
            paper, here, constant = np.transpose(triples)
            axes.hlines(places, paper, here, color=GREY, linewidth=0.9)
            marks = axes.plot(paper, places, "o", color=COLOURS[1], markerfacecolor="white", label="printed")
            marks += axes.plot(here, places, "o", color=COLOURS[0], markersize=5, label="measured")
            if not np.isnan(constant).all():
                marks += axes.plot(constant, places, "|", color=GREY, markersize=8, label="constant ranking")
            axes.set(title=title, xlabel="Test tau")
        figure.legend(handles=marks, loc="outside lower center", ncols=len(marks))

    return Picture(f"{what}, as printed and as measured.", draw, "printed-and-measured")
