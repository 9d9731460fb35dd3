"""The NCLOR paper's picture: both ensembles against a regression network, on the toy data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.datasets.conjoint import sources_of
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.figures.canvas import INK, footnote
from sgpnn_cli.report.paper.printed import require
from sgpnn_cli.report.parameters import usual_parameters
from sgpnn_cli.report.scores import score_cell
from sgpnn_cli.report.targets import targets_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TITLES = {"regression-network": "Regression network", "nclor-ft": "NCLOR-FT", "nclor-at": "NCLOR-AT"}
_COLOURS = ["#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00"]  # of the five levels, in order
_GRID = np.linspace(0, 1, 200)


def toy(run: Run, figure: "Figure") -> None:
    """For each method, the level that it predicts over the plane, and its latent projection of the rows."""
    from sgpnn_cli.models.ordinal.nclor import NCLORAdaptive, NCLORFixed

    require(run, "the toy figure", datasets=["toy"], methods=["nclor-ft"])
    target = next((target for target in targets_of(run) if target.dataset == "toy"), None)
    data = sources_of(catalogue.load("toy"))[0]
    X, levels = np.asarray(data.X), data.ranks[:, 0].astype(int)
    colours = np.take(_COLOURS, levels - 1)
    figure.set_size_inches(10, 6)
    figure.suptitle("NCLOR against a regression network on the generated toy data")
    grid = figure.subplots(2, len(_TITLES), height_ratios=[2, 1])
    for (method, title), plane, line in zip(_TITLES.items(), *grid, strict=True):
        if not target or not target.finished(method):
            plane.set_title(f"{title}\nnot measured")
            continue
        kind: Any = NCLORAdaptive if method == "nclor-at" else NCLORFixed
        model = kind(**usual_parameters(run, "toy", method) | {"random_state": 0}).fit(X, levels)
        error = score_cell(target, method, "mae")
        plane.set_title(f"{title}\ntest MAE {error.text} {error.detail}{error.mark}" if error.text else title)
        _regions(plane, model)
        plane.scatter(*X.T, c=colours, s=14, edgecolors="white", linewidths=0.4)
        line.scatter(model.transform(X)[:, 0], levels, c=colours, marker="|", s=60)
        for threshold in model.thresholds_:
            line.axvline(threshold, color=INK, linestyle="--", linewidth=0.8)
        line.set(xlabel="Latent projection", ylabel="True level", yticks=np.unique(levels), ymargin=0.15)
        line.grid(False)
    footnote(
        figure,
        "Above: the rows by their true level, on the predicted levels. Below: the rows along the latent projection, "
        "with the thresholds. Each model is fitted on all rows, with the settings that most splits chose. The test MAE "
        "is that of the run's held-out rows.",
    )


def _regions(axes: "Axes", model: Any) -> None:
    x, y = np.meshgrid(_GRID, _GRID)
    predicted = model.predict(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    axes.contourf(x, y, predicted, np.arange(len(_COLOURS) + 1) + 0.5, colors=_COLOURS, alpha=0.25)
    axes.set(xlabel="x₁", ylabel="x₂", aspect="equal")
    axes.grid(False)
