"""Figure 3: does the stairstep learn faster than a sigmoid? Once with the same settings, and once with each tuned."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.datasets.conjoint import sources_of
from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import decimal
from sgpnn_cli.report.figures.canvas import GREY, line_style, plain_ticks, short
from sgpnn_cli.report.paper.curves import BELOW_AXES, draw_curves, explain_curves, learning_curves, networks
from sgpnn_cli.report.paper.printed import printed, require
from sgpnn_cli.report.parameters import usual_parameters
from sgpnn_cli.report.targets import COMPLETE, Target, targets_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SEEDS = 5  # one seed alone may be stuck
_EARLY = 30  # the epoch at which the paper first quotes the stairstep


def figure3(run: Run, figure: "Figure") -> None:
    """The two comparisons, and the paper's four panels of output weights."""
    quoted = printed("figure3")
    require(run, "Figure 3", datasets=["stock"], methods=quoted)
    settings = {t.dataset: t for t in targets_of(run) if t.source == "stock" and t.condition == COMPLETE}
    if not (tuned := settings.pop("stock", None)):
        raise InputError(f"The run '{run.record['name']}' has no results for stock.")
    figure.set_size_inches(11, 9)
    figure.suptitle("Figure 3: sigmoid against stairstep on stock")
    above, below = figure.subfigures(2, height_ratios=[2.4, 1], squeeze=False).flat
    left, right = above.subplots(1, 2)
    _same_settings(left, {name: _leads(run, target) for name, target in settings.items()})
    draw_curves(right, run, tuned)
    right.set(title=f"Each with its own search{_verdict([_leads(run, tuned)])}", ylabel="Training rho")

    panels = iter(zip("abcd", below.subplots(1, 4), strict=True))
    for method in ("sigmoid", "stairstep"):
        colour = line_style(networks(run).index(method))["color"]
        for epoch, rho in quoted[method].items():
            right.plot(epoch, float(rho), "o", color=colour, markerfacecolor="white", markeredgewidth=1.5)
            right.annotate(rho, (epoch, float(rho)), (0, -13), textcoords="offset points", ha="center", size=8)
        models = _typical_fit(usual_parameters(run, "stock", method), list(quoted[method]))
        for model, (letter, axes) in zip(models, panels, strict=False):
            sums = model.output_weights_.sum(axis=0)  # each hidden unit's weights to the labels
            axes.bar(np.arange(1, len(sums) + 1), sums, width=0.85, color=colour)
            title = (
                f"({letter}) {method}, epoch {model.n_epochs_:,}\ntraining rho {decimal(model.learning_curve_[-1, 0])}"
            )
            axes.set(title=title, xlabel="Hidden unit")
    below.axes[0].set_ylabel("Sum of output weights")
    note = (
        "Circles: the values that the paper's text quotes. On the left, each line is the median of one setting's fits. "
        "The counts interpolate between the recorded epochs. "
        f"Panels (a) to (d): of {_SEEDS} more fits on all rows, with the tuned settings that most splits chose, the "
        "one with the median rho at the earlier epoch."
    )
    explain_curves(run, figure, note)


def _leads(run: Run, target: Target) -> pd.DataFrame:
    """Epochs × splits: the stairstep's training rho minus the sigmoid's."""
    stairstep, sigmoid = (learning_curves(run, target, method) for method in ("stairstep", "sigmoid"))
    return pd.DataFrame() if stairstep.empty or sigmoid.empty else (stairstep - sigmoid).dropna(axis=1, how="all")


def _verdict(leads: Iterable[pd.DataFrame]) -> str:
    """In how many fits the stairstep is ahead, early and at the end."""
    fits = [of_fit.dropna() for table in leads for _, of_fit in table.items()]
    if not fits:
        return ""
    last = max(fit.index[-1] for fit in fits)
    early, late = (sum(np.interp(epoch, fit.index, fit) > 0 for fit in fits) for epoch in (min(_EARLY, last), last))
    return f"\nthe stairstep leads in {early} of {len(fits)} fits at epoch {min(_EARLY, last)}, and {late} at {last:,}"


def _same_settings(axes: "Axes", leads: dict[str, pd.DataFrame]) -> None:
    """The run's other datasets are stock again, each with one setting for both activations."""
    axes.axhline(0, color=GREY, linewidth=0.9)
    lines = [axes.plot(table.loc[1:].median(axis=1), **line_style(i))[0] for i, table in enumerate(leads.values())]
    axes.legend(lines, map(short, leads), ncols=3, **BELOW_AXES)
    axes.set(xscale="log", xlabel="Epoch", ylabel="Training rho, stairstep minus sigmoid")
    axes.set_title(f"The same settings, as in the paper{_verdict(leads.values())}")
    plain_ticks(axes)


def _typical_fit(params: dict[str, Any], epochs: Sequence[int]) -> list[Any]:
    """One network after each number of epochs. With the same seed, a longer fit continues a shorter one."""
    from sgpnn_cli.models.sgpnn.estimator import PNN

    stock = sources_of(catalogue.load("stock"))[0]

    def fit(count: int, seed: int) -> Any:
        settings: dict[str, Any] = {"epochs": min(count, params.get("epochs", count)), "random_state": seed}
        return PNN(**params | settings).fit(stock.X, stock.ranks)

    early = sorted((fit(epochs[0], seed) for seed in range(_SEEDS)), key=lambda model: model.learning_curve_[-1, 0])
    median = early[_SEEDS // 2]
    return [median, *(fit(count, median.random_state) for count in epochs[1:])]
