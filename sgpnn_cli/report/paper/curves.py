"""Training rho by epoch, as Figures 2, 3 and 9 show it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import decimal, one_line
from sgpnn_cli.report.figures.canvas import footnote, line_style, plain_ticks, short
from sgpnn_cli.report.scores import FEWER, LEAKS
from sgpnn_cli.report.targets import Target, targets_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BELOW_AXES: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2)}  # where a legend covers no curve


def rankings_of(run: Run) -> list[Target]:
    """The run's targets without the ordinal ones."""
    if rankings := [target for target in targets_of(run) if target.group["labels"] > 1]:
        return rankings
    raise InputError(f"The run '{run.record['name']}' has no rankings to draw.")


def networks(run: Run) -> list[str]:
    return [method for method in run.record["methods"] if method != "constant"]


def panel_title(name: str, target: Target) -> str:
    return one_line(name) + (f" ({LEAKS} leaking split)" if target.leaks else "")


def learning_curves(run: Run, target: Target, method: str) -> pd.DataFrame:
    """Epochs × splits of training rho. A fit that stopped early at rho 1 stays there to the end."""
    curves = run.curves[(run.curves["dataset"] == target.dataset) & (run.curves["subgroup"] == target.subgroup)]
    of_method = curves[curves["method"] == method].astype({"epoch": int, "rho": float})
    table = of_method.pivot_table(index="epoch", columns=["repeat", "fold"], values="rho")
    if table.empty:
        return table
    last = table.ffill().iloc[-1]
    if (last.round(5) == 1).all():
        table.loc[curves["epoch"].max()] = last
    return table.interpolate(method="index")


def draw_curves(axes: "Axes", run: Run, target: Target, first_epoch: int = 0) -> None:
    """A thin line for each fit, and for each method their median, which one stuck fit cannot drag down."""
    from matplotlib.collections import LineCollection

    medians, names = [], []
    for i, method in enumerate(networks(run)):
        curves = learning_curves(run, target, method).loc[first_epoch:]
        epochs, style = curves.index.to_numpy(float), line_style(i)
        medians += axes.plot(epochs, curves.median(axis=1), linewidth=1.8, zorder=3, **style)
        fits = [np.column_stack([epochs, rho]) for rho in curves.to_numpy(float).T]
        axes.add_collection(LineCollection(fits, colors=style["color"], linewidths=0.6, alpha=0.35))
        names.append(f"{short(method)}: {_ends(curves)}{FEWER * target.partial(method)}")
    axes.legend(medians, names, **BELOW_AXES)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.autoscale_view()
    axes.set(xlim=(first_epoch, None), xlabel="Epoch")
    plain_ticks(axes)


def _ends(curves: pd.DataFrame) -> str:
    """Where the curves end: their median, lowest and highest."""
    if curves.empty:
        return "no fit"
    ends = curves.iloc[-1]
    return f"{decimal(ends.median())} ({decimal(ends.min(), 2)} to {decimal(ends.max(), 2)})"


def curve_grid(
    run: Run, figure: "Figure", rows: Sequence[Mapping[str, Target]], note: str, first_epoch: int = 0
) -> None:
    """Rows of panels, each under its title."""
    columns = max(map(len, rows))
    figure.set_size_inches(max(6.5, 3.7 * columns), 0.6 + len(rows) * (2.9 + 0.2 * len(networks(run))))
    for line, panels in zip(figure.subplots(len(rows), columns, squeeze=False, sharey="row"), rows, strict=True):
        for axes, (title, target) in zip(line, panels.items(), strict=False):
            draw_curves(axes, run, target, first_epoch)
            axes.set_title(panel_title(title, target))
        for axes in line[len(panels) :]:
            axes.remove()
        line[0].set_ylabel("Training rho")
    explain_curves(run, figure, note)


def explain_curves(run: Run, figure: "Figure", note: str) -> None:
    if run.curves.empty and run.failures.empty:
        raise InputError(f"The run '{run.record['name']}' recorded no learning curves.")
    fits = counted(len(run.scores.value_counts(["repeat", "fold"])), "fit")
    footnote(
        figure,
        f"Thin lines: each of {fits}. Thick lines: their median. Legends: the median training rho at the end (lowest "
        f"to highest), with {FEWER} where fits are missing. {note}",
    )
