"""A line for each method, over a few levels of some condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sgpnn_cli.report.document import decimal
from sgpnn_cli.report.figures.canvas import line_style, panel_grid, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKERS = "osD^vPX<>"
_MOST_BANDS = 6  # more of them hide the lines


@dataclass(frozen=True)
class Panel:
    """`lines` and `spreads` have, by method, a value for each place `x`, where the axis says `ticks`."""

    title: str
    x: np.ndarray
    ticks: list[str]
    lines: dict[str, np.ndarray]
    spreads: dict[str, np.ndarray]

    def without_constant(self) -> dict[str, np.ndarray]:
        """The lines, less the constant ranking's where it is so far off that it would squeeze the others together."""
        others = {name: line for name, line in self.lines.items() if name != "constant"}
        far = len(self.lines) > len(others) > 1 and np.ptp([*self.lines.values()]) > 2 * np.ptp([*others.values()])
        return others if far else self.lines


def draw_lines(panels: Sequence[Panel], figure: "Figure", xlabel: str, ylabel: str, log: bool) -> None:
    """The panels, with one legend in the order in which the first panel's lines end."""
    alone = len(panels) == 1
    handles: dict[str, Any] = {}
    names = list(dict.fromkeys(name for panel in panels for name in panel.lines))
    for axes, panel in zip(panel_grid(figure, len(panels), 4.4 if alone else 2.4, 4), panels, strict=True):
        lines = panel.without_constant()
        for name in sorted(lines, key=lambda name: -lines[name][-1]):
            style, marker = line_style(names.index(name)), _MARKERS[names.index(name) % len(_MARKERS)]
            style |= {"markersize": 4.5, "linewidth": 1.5} if alone else {"markersize": 2.5, "linewidth": 1}
            handles.setdefault(name, axes.plot(panel.x, lines[name], marker=marker, **style)[0])
            if alone and name in panel.spreads:
                low, high = lines[name] - panel.spreads[name], lines[name] + panel.spreads[name]
                alpha = 0.6 / max(_MOST_BANDS, len(lines))
                axes.fill_between(panel.x, low, high, color=style["color"], alpha=alpha, linewidth=0)
        if len(lines) < len(panel.lines):
            ends = " to ".join(dict.fromkeys(decimal(value) for value in panel.lines["constant"][[0, -1]]))
            text = f"constant, not drawn: {ends}" if alone else f"constant: {ends}"
            axes.text(1, 1.01, text, transform=axes.transAxes, ha="right", va="bottom", size=7)
        axes.set_xscale("log" if log else "linear")
        axes.set_xticks(panel.x, panel.ticks)
        axes.minorticks_off()
        axes.set_title(short(panel.title, 30), pad=14)
    if alone:
        axes.set(xlabel=xlabel, ylabel=ylabel)
    else:
        figure.supxlabel(xlabel, size=9)
        figure.supylabel(ylabel, size=9)
    figure.legend(handles.values(), [short(name) for name in handles], loc="outside right center", handlelength=3)
