"""Training rho by epoch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import decimal
from sgpnn_cli.report.figures.canvas import line_style, plain_ticks, say_missing, short
from sgpnn_cli.report.scores import FEWER
from sgpnn_cli.report.targets import Target

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEGEND_DROP = 0.42  # inches


def learning_curves(run: Run, target: Target, method: str) -> pd.DataFrame:
    """Epochs × splits of training rho. A fit that stopped early at rho 1 stays there to the end."""
    curves = run.curves[(run.curves["dataset"] == target.dataset) & (run.curves["subgroup"] == target.subgroup)]
    of_method = curves[curves["method"] == method].astype({"epoch": int, "rho": float})
    table = of_method.pivot_table(index="epoch", columns=["repeat", "fold"], values="rho")
    if table.empty:
        return table
    last = table.ffill().iloc[-1]
    if (last.round(5) == 1).all() and curves["epoch"].max() > table.index[-1]:
        table.loc[curves["epoch"].max()] = last
    return table.interpolate(method="index")


def _legend_entry(target: Target, method: str, curves: pd.DataFrame) -> str:
    """The method, and where its curves end: their median, lowest and highest."""
    text = short(method)
    if curves.empty:
        return text
    ends = curves.ffill().iloc[-1]
    text += f": {decimal(ends.median())}"
    if len(ends) > 1:
        text += f" ({decimal(ends.min(), 2)} to {decimal(ends.max(), 2)})"
    return text + FEWER if target.partial(method) else text


def draw_curves(axes: "Axes", run: Run, target: Target | None, methods: Sequence[str], first_epoch: int) -> None:
    """A thin line for each fit, and for each method their median, which one stuck fit cannot drag down."""
    from matplotlib.collections import LineCollection

    if target is None:
        say_missing(axes)
        return
    lines, names, end = [], [], 1
    for i, method in enumerate(methods):
        curves = learning_curves(run, target, method).loc[first_epoch:]
        epochs, style = curves.index.to_numpy(float), line_style(i)
        end = max([end, *curves.index])
        lines += axes.plot(epochs, curves.median(axis=1), linewidth=1.8, zorder=3, **style)
        runs = [np.column_stack([epochs, rho]) for rho in curves.to_numpy(float).T]
        axes.add_collection(LineCollection(runs, colors=style["color"], linewidths=0.6, alpha=0.35))
        names.append(_legend_entry(target, method, curves))
    axes.autoscale_view()
    legend_below(axes, lines, names)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set_xlim(first_epoch, end * 1.15)
    plain_ticks(axes)


def legend_below(axes: "Axes", lines: Sequence[Any], names: Sequence[str], columns: int = 1) -> None:
    from matplotlib.transforms import ScaledTranslation

    below_axis_label = axes.transAxes + ScaledTranslation(0, -_LEGEND_DROP, axes.figure.dpi_scale_trans)
    axes.legend(
        lines, names, loc="upper center", ncols=columns, bbox_to_anchor=(0.5, 0), bbox_transform=below_axis_label
    )
