"""`sgpnn train`"""

from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sgpnn_cli.commands.label_options import label_options

if TYPE_CHECKING:
    from sgpnn_cli.training.holdout import HeldOut


@click.command()
@click.argument("source", metavar="NAME|FILE", type=click.Path(readable=False))
@click.option("--model", "--method", "method", default="sgpnn-plus", metavar="METHOD", help="Default: sgpnn-plus.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A parameter of the method.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Default: 0.")
@click.option("--no-check", is_flag=True, help="Skip the held-out score, which takes up to five more fits.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, metavar="MODEL")
@label_options
def train(
    source: str, method: str, settings: tuple[str, ...], seed: int, no_check: bool, out: Path, labels: dict[str, Any]
) -> None:
    """Fit a model on all rows of a catalogue dataset or a file, and save it.

    It first shows how the method does on held-out rows, beside the constant ranking.
    """
    from sgpnn_cli.commands.showing import show_data
    from sgpnn_cli.datasets.opening import open_data
    from sgpnn_cli.datasets.prepared import input_files
    from sgpnn_cli.files import refuse_overwrite, require_writable
    from sgpnn_cli.reading.options import parse_options
    from sgpnn_cli.training.train import learner_of, train_learner

    learner, options = learner_of(method, dict(map(_setting, settings))), parse_options(labels)
    refuse_overwrite(out, [*input_files(Path(source)), *options.sheets()])
    data = open_data(source, options)
    click.echo(show_data(data), err=True)
    require_writable(out)
    model = train_learner(data, learner, seed, check=not no_check)
    if not no_check:
        click.echo("\n".join(map(_verdict, model.held_out)) or "There are too few rows for a held-out score.")
    model.save(out)
    click.echo(f"The {method} model is saved in {out}.", err=True)
    if learner.estimator_class.holds_rows:
        click.echo(
            "This method predicts from training rows, so the file holds their feature values, rescaled, with what "
            "they ranked. Share it only where you would share the data.",
            err=True,
        )


def _setting(setting: str) -> tuple[str, Any]:
    from sgpnn_cli.experiment.spec_yaml import parse_yaml

    key, equals, value = setting.partition("=")
    if not equals:
        raise click.UsageError(f"--set takes KEY=VALUE, not '{setting}'.")
    text = f"[{value}]" if "," in value and "[" not in value else value
    return key.strip().replace("-", "_"), parse_yaml(text.encode(), f"--set {key}")


def _verdict(check: "HeldOut") -> str:
    if not check.rows:
        return f"{check.subgroup}: no held-out row could be scored."
    metric, constant = ("MAE", "constant level") if check.ordinal else ("tau", "constant ranking")
    scores = f"held-out {metric} {check.score:.3f}, {constant} {check.constant:.3f}"
    if not isnan(check.regret):
        scores += f"; regret {_amount(check.regret)}, best single label {_amount(check.best_label_regret)}"
    line = f"{check.subgroup}: {scores}, on {check.rows:,} rows."
    return line if check.better else f"{line} The model is no better than the {constant}, beyond chance."


def _amount(value: float) -> str:
    """Scores come in any unit."""
    return f"{value:.4g}" if value < 1000 else f"{value:,.0f}"
