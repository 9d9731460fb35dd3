"""The paper's Figures 1, 2, 3, 4 and 9, drawn from runs of the shipped specs."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.datasets.conjoint import sources_of
from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.comparison import shared_splits
from sgpnn_cli.report.document import Document, Picture, decimal, one_line
from sgpnn_cli.report.figures.canvas import COLOURS, GREY, footnote, line_style, say_missing
from sgpnn_cli.report.figures.curves import draw_curves
from sgpnn_cli.report.paper.printed import printed, require
from sgpnn_cli.report.paper.toy import toy
from sgpnn_cli.report.parameters import usual_parameters
from sgpnn_cli.report.provenance import flags
from sgpnn_cli.report.scores import FEWER, LEAKS
from sgpnn_cli.report.targets import Target, targets_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SEEDS = 5  # one seed alone may be stuck
Panel = tuple[str, Target | None]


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


def _networks(run: Run) -> list[str]:
    return [method for method in run.record["methods"] if method != "constant"]


def _title(name: str, target: Target | None) -> str:
    return one_line(name) + (f" ({LEAKS} leaking split)" if target and target.leaks else "")


def _curve_grid(
    run: Run, figure: "Figure", title: str, rows: Sequence[Sequence[Panel]], note: str, first_epoch: int = 0
) -> None:
    columns = max(map(len, rows))
    figure.set_size_inches(max(6.5, 3.7 * columns), 0.6 + len(rows) * (2.9 + 0.2 * len(_networks(run))))
    figure.suptitle(title)
    for line, panels in zip(figure.subplots(len(rows), columns, squeeze=False, sharey="row"), rows, strict=True):
        for axes, (name, target) in zip(line, panels, strict=False):
            draw_curves(axes, run, target, _networks(run), first_epoch)
            axes.set(title=_title(name, target), xlabel="Epoch")
        for axes in line[len(panels) :]:
            axes.remove()
        line[0].set_ylabel("Training rho")
    _explain_curves(run, figure, [target for panels in rows for _, target in panels if target], note)


def _explain_curves(run: Run, figure: "Figure", targets: Sequence[Target], note: str) -> None:
    if run.record["datasets"] and run.curves.empty and run.failures.empty:
        raise InputError(f"The run '{run.record['name']}' recorded no learning curves.")
    splits = max((target.finished(method) for target in targets for method in _networks(run)), default=0)
    text = f"Thin lines: each of {counted(splits, 'fit')}. Thick lines: their median."
    text += " Legends: the median training rho at the end (lowest to highest)."
    if any(target.partial(method) for target in targets for method in _networks(run)):
        text += f" {FEWER} On fewer splits."
    footnote(figure, f"{text} {note}")


def _panels(run: Run) -> dict[str, list[Panel]]:
    """By dataset, a panel for each subgroup that is a ranking, and an empty one for a dataset without results."""
    panels: dict[str, list[Panel]] = {}
    for target in targets_of(run):
        if target.group["labels"] > 1:
            panels.setdefault(target.dataset, []).append((target.name, target))
    panels |= {name: [(name, None)] for name in run.record["absent"]}
    if not panels:
        raise InputError(f"The run '{run.record['name']}' has no rankings to draw.")
    return panels


def figure2(run: Run, figure: "Figure") -> None:
    """Activations, with complete and with missing labels."""
    require(run, "Figure 2", methods=["stairstep"])
    found = {tuple(name.partition("@")[::2]): panels[0][1] for name, panels in _panels(run).items()}
    rows = [
        [
            (f"{name}, {rate} of labels missing" if rate else f"{name}, complete labels", found.get((name, rate)))
            for name in dict.fromkeys(name for name, _ in found)
        ]
        for rate in sorted({rate for _, rate in found})
    ]
    note = "Labels are deleted from training rows only, and training rho is measured on those that remain."
    _curve_grid(run, figure, "Figure 2: the stairstep against other activations", rows, note)


def figure3(run: Run, figure: "Figure") -> None:
    """Sigmoid against stairstep on stock: the curves with the points that the paper quotes, and its four panels."""
    quoted = printed("figure3")
    require(run, "Figure 3", datasets=["stock"], methods=quoted)
    _, target = _panels(run)["stock"][0]
    figure.set_size_inches(11, 5)
    figure.suptitle("Figure 3: sigmoid against stairstep on stock")
    grid = figure.add_gridspec(2, 3, width_ratios=[2, 1, 1])
    axes = figure.add_subplot(grid[:, 0], xlabel="Epoch", ylabel="Training rho")
    draw_curves(axes, run, target, _networks(run), first_epoch=0)
    colours = {method: line_style(i)["color"] for i, method in enumerate(_networks(run))}
    for method in filter(colours.__contains__, quoted):
        for epoch, rho in quoted[method].items():
            axes.plot(epoch, float(rho), "o", color=colours[method], markerfacecolor="white", markeredgewidth=1.5)
            axes.annotate(rho, (epoch, float(rho)), (0, -13), textcoords="offset points", ha="center", size=8)
            axes.set_xlim(0, max(axes.get_xlim()[1], 1.6 * epoch))
    letters = iter("abcd")
    for row, method in enumerate(["sigmoid", "stairstep"]):
        panels = [figure.add_subplot(grid[row, column]) for column in (1, 2)]
        panels[1].sharey(panels[0])
        panels[0].set_ylabel("Sum of output weights")
        titles = [f"({next(letters)}) {method}" for _ in panels]
        if target and target.finished(method):
            models = _typical_fit(usual_parameters(run, "stock", method), list(quoted[method]))
            for panel, title, model in zip(panels, titles, models, strict=True):
                _output_weights(panel, title, model, colours[method])
        else:
            for panel, title in zip(panels, titles, strict=True):
                say_missing(panel)
                panel.set_title(title)
    note = (
        f"Circles: the values that the paper's text quotes. Panels (a) to (d): of {_SEEDS} more fits on all rows, with "
        "the settings that most splits chose, the one with the median rho at the earlier epoch."
    )
    _explain_curves(run, figure, [target] if target else [], note)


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


def _output_weights(axes: "Axes", title: str, model: Any, colour: str) -> None:
    """Each hidden unit's weights to the labels, summed."""
    sums = model.output_weights_.sum(axis=0)
    axes.bar(np.arange(1, len(sums) + 1), sums, width=0.85, color=colour)
    axes.set_title(f"{title}, epoch {model.n_epochs_:,}\ntraining rho {decimal(model.learning_curve_[-1, 0])}", size=9)
    axes.set_xlabel("Hidden unit")


def figure4(run: Run, figure: "Figure") -> None:
    """Test scores by the number of hidden layers."""
    require(run, "Figure 4", methods=[f"layers-{depth}" for depth in range(1, 5)], metrics=["rho", "tau"])
    methods = [method for method in _networks(run) if method.startswith("layers-")]
    metric = "rho" if "rho" in run.record["metrics"] else "tau"
    panels = [panel for found in _panels(run).values() for panel in found]
    columns = min(4, len(panels))
    rows = -(-len(panels) // columns)
    figure.set_size_inches(3 + 1.75 * columns, max(3.4, 0.5 + 1.7 * rows))
    figure.suptitle("Figure 4: one to four hidden layers")
    grid = figure.add_gridspec(rows, columns + 1, width_ratios=[1.7] + [1] * columns)
    overall, complete = figure.add_subplot(grid[:, 0], ylabel=f"Test {metric}", xlabel="Hidden layers"), {}
    for i, (name, target) in enumerate(panels):
        axes = figure.add_subplot(grid[i // columns, 1 + i % columns], title=_title(name, target))
        if target is None:
            say_missing(axes)
            continue
        splits = shared_splits(target, [method for method in methods if target.finished(method)] or methods)
        scores = [target.score(method, metric, splits & target.scored(method)) for method in [*methods, "constant"]]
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
    _curve_grid(
        run, figure, "Figure 9: joint against separate training", list(_panels(run).values()), note, first_epoch=1
    )


def document(number: str, run: Run | None) -> Document:
    """One figure, as a document. Figure 1 needs no run."""
    if run is None:
        return Document("Figure 1", [Picture("Figure 1", figure1, "figure1")], pd.DataFrame())
    draw = {"2": figure2, "3": figure3, "4": figure4, "9": figure9, "toy": toy}[number]
    return Document(draw.__name__, [Picture(draw.__name__, partial(draw, run))], pd.DataFrame(), flags(run))
