"""What the paper's figures share: a panel for each ranking of a run, and grids of learning curves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import one_line
from sgpnn_cli.report.figures.canvas import footnote
from sgpnn_cli.report.figures.curves import draw_curves
from sgpnn_cli.report.scores import FEWER, LEAKS
from sgpnn_cli.report.targets import Target, targets_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Panel = tuple[str, Target | None]


def networks(run: Run) -> list[str]:
    return [method for method in run.record["methods"] if method != "constant"]


def panel_title(name: str, target: Target | None) -> str:
    return one_line(name) + (f" ({LEAKS} leaking split)" if target and target.leaks else "")


def curve_grid(
    run: Run, figure: "Figure", title: str, rows: Sequence[Sequence[Panel]], note: str, first_epoch: int = 0
) -> None:
    columns = max(map(len, rows))
    figure.set_size_inches(max(6.5, 3.7 * columns), 0.6 + len(rows) * (2.9 + 0.2 * len(networks(run))))
    figure.suptitle(title)
    for line, panels in zip(figure.subplots(len(rows), columns, squeeze=False, sharey="row"), rows, strict=True):
        for axes, (name, target) in zip(line, panels, strict=False):
            draw_curves(axes, run, target, networks(run), first_epoch)
            axes.set(title=panel_title(name, target), xlabel="Epoch")
        for axes in line[len(panels) :]:
            axes.remove()
        line[0].set_ylabel("Training rho")
    explain_curves(run, figure, [target for panels in rows for _, target in panels if target], note)


def explain_curves(run: Run, figure: "Figure", targets: Sequence[Target], note: str) -> None:
    if run.record["datasets"] and run.curves.empty and run.failures.empty:
        raise InputError(f"The run '{run.record['name']}' recorded no learning curves.")
    splits = max((target.finished(method) for target in targets for method in networks(run)), default=0)
    text = f"Thin lines: each of {counted(splits, 'fit')}. Thick lines: their median."
    text += " Legends: the median training rho at the end (lowest to highest)."
    if any(target.partial(method) for target in targets for method in networks(run)):
        text += f" {FEWER} On fewer splits."
    footnote(figure, f"{text} {note}")


def panels_of(run: Run) -> dict[str, list[Panel]]:
    """By dataset, a panel for each subgroup that is a ranking, and an empty one for a dataset without results."""
    panels: dict[str, list[Panel]] = {}
    for target in targets_of(run):
        if target.group["labels"] > 1:
            panels.setdefault(target.dataset, []).append((target.name, target))
    panels |= {name: [(name, None)] for name in run.record["absent"]}
    if not panels:
        raise InputError(f"The run '{run.record['name']}' has no rankings to draw.")
    return panels
