"""`sgpnn train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sgpnn_cli.commands.label_options import label_options

if TYPE_CHECKING:
    from sgpnn_cli.experiment.holdout import HeldOut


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
    from joblib import cpu_count

    from sgpnn_cli.commands.showing import show_data
    from sgpnn_cli.datasets.conjoint import sources_of
    from sgpnn_cli.datasets.opening import open_data
    from sgpnn_cli.datasets.prepared import input_files
    from sgpnn_cli.datasets.reading.options import parse_options
    from sgpnn_cli.errors import InputError
    from sgpnn_cli.experiment.holdout import held_out_check
    from sgpnn_cli.experiment.learners import Learner
    from sgpnn_cli.experiment.spec_yaml import parse_yaml
    from sgpnn_cli.experiment.trained import train_model, training_rows
    from sgpnn_cli.files import refuse_overwrite, require_writable
    from sgpnn_cli.rankings.forms import has_preference

    learner = Learner(method)
    params: dict[str, Any] = {"n_jobs": cpu_count()} if learner.takes("n_jobs") else {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes KEY=VALUE, not '{setting}'.")
        params[key.strip().replace("-", "_")] = parse_yaml(
            (f"[{value}]" if "," in value and "[" not in value else value).encode(), f"--set {key}"
        )
    learner = learner.with_params(params)
    learner.check()
    refuse_overwrite(out, input_files(Path(source)))
    data = open_data(source, parse_options(labels))
    sources = [training_rows(source) for source in sources_of(data)]
    click.echo(show_data(data), err=True)
    pieces = [source.subgroup(i) for source in sources for i in range(len(source.sizes))]
    if not any(piece.subgroups[0].levels or has_preference(piece.ranks).any() for piece in pieces):
        raise InputError("No row prefers one label to another, so there is nothing to learn.")
    require_writable(out)
    if not no_check:
        checks = held_out_check(learner, sources, seed)
        click.echo("\n".join(map(_verdict, checks)) or "There are too few rows for a held-out score.")
    train_model(learner, sources, seed).save(out)
    click.echo(f"The {method} model is saved in {out}.", err=True)


def _verdict(check: "HeldOut") -> str:
    if not check.rows:
        return f"{check.subgroup}: no held-out row could be scored."
    metric, constant = ("MAE", "constant level") if check.ordinal else ("tau", "constant ranking")
    scores = f"held-out {metric} {check.score:.3f}, {constant} {check.constant:.3f}"
    line = f"{check.subgroup}: {scores}, on {check.rows:,} rows."
    return line if check.better else f"{line} The model is no better than the {constant}, beyond chance."
