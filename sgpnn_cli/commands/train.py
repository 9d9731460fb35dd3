"""`sgpnn train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sgpnn_cli.commands.gates import echo_json, gate_options
from sgpnn_cli.commands.grouped_help import GroupedCommand, option
from sgpnn_cli.commands.label_options import label_options
from sgpnn_cli.commands.settings import set_option

if TYPE_CHECKING:
    from sgpnn_cli.training.held_out_scores import HeldOut
    from sgpnn_cli.training.trained import TrainedModel

_MODEL = "The model"
_HOLDS_ROWS = (
    "This method predicts from training rows, so the file holds their feature values, rescaled, with what they ranked. "
    "Share it only where you would share the data."
)
_OUT = click.Path(dir_okay=False, path_type=Path)


@click.command(cls=GroupedCommand)
@click.argument("source", metavar="NAME|FILE", type=click.Path(readable=False))
@option("--out", group=_MODEL, type=_OUT, required=True, metavar="MODEL", help="The file to save it in.")
@option(
    "--model", "--method", "method", group=_MODEL, default="sgpnn-plus", metavar="METHOD", help="Default: sgpnn-plus."
)
@set_option("settings", group=_MODEL, help_text="A parameter of the method.")
@option("--seed", group=_MODEL, type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Default: 0.")
@option("--no-check", group=_MODEL, is_flag=True, help="Skip the held-out score, which takes up to five more fits.")
@label_options
@gate_options
def train(
    source: str,
    out: Path,
    method: str,
    settings: dict[str, Any],
    seed: int,
    no_check: bool,
    labels: dict[str, Any],
    as_json: bool,
    fail_under: tuple[str, ...],
    fail_over: tuple[str, ...],
) -> None:
    """Fit a model on all rows of a catalogue dataset or a file, and save it.

    It first shows how the method does on held-out rows, beside the constant ranking. A model that misses a bound is
    not saved.
    """
    from sgpnn_cli.commands.showing import show_data
    from sgpnn_cli.datasets.conjoint import sources_of
    from sgpnn_cli.datasets.opening import open_data
    from sgpnn_cli.datasets.prepared import input_files
    from sgpnn_cli.files import refuse_overwrite, require_writable
    from sgpnn_cli.reading.options import parse_options
    from sgpnn_cli.stats.periods import half_life_text
    from sgpnn_cli.training.bounds import enforce, parse_bounds, verdicts
    from sgpnn_cli.training.held_out_scores import summary_of
    from sgpnn_cli.training.holdout import NO_PAIRS, can_be_scored
    from sgpnn_cli.training.train import learner_of, train_learner

    bounds = parse_bounds(fail_under, fail_over)
    if bounds and no_check:
        raise click.UsageError(f"{bounds[0]} judges the held-out score, which --no-check skips.")
    learner, options = learner_of(method, settings), parse_options(labels)
    refuse_overwrite(out, [*input_files(Path(source)), *options.sheets()])
    data = open_data(source, options)
    click.echo(show_data(data), err=True)
    require_writable(out)

    model = train_learner(data, learner, seed, not no_check, bounds)
    if not no_check:
        is_scorable = any(map(can_be_scored, sources_of(data)))
        click.echo(
            "\n".join(_check_lines(model)) if is_scorable else f"There is no held-out score: {NO_PAIRS}.", err=as_json
        )
    if model.half_life:
        layout = model.expected.layout
        click.echo(half_life_text(model.half_life, layout.time[0], layout.dated), err=as_json)
    summary = summary_of(model.held_out, data.name, model.method)
    judged = verdicts(bounds, summary)
    has_passed = all(verdict["held"] for verdict in judged)
    if has_passed:
        model.save(out)
        click.echo(f"The {method} model is saved in {out}.", err=True)
        if learner.build(model.sizes, seed).holds_rows:
            click.echo(_HOLDS_ROWS, err=True)
    else:
        click.echo(f"No model is saved, and {out} is left as it was.", err=True)
    if as_json:
        echo_json({"model": str(out) if has_passed else None, "summary": summary, "bounds": judged})
    enforce(bounds, summary)


def _check_lines(model: "TrainedModel") -> list[str]:
    if not model.held_out:
        return ["There are too few rows for a held-out score."]
    pick_one = {group.name: picks for group, picks in zip(model.subgroups, model.pick_one, strict=True)}
    groupings = dict.fromkeys(check.grouping for check in model.held_out if check.grouping)
    rows = "later rows" if model.recipe.get("time") else "rows"
    return [*groupings, *(_verdict(check, pick_one[check.subgroup], rows) for check in model.held_out)]


def _verdict(check: "HeldOut", pick_one: bool, rows: str) -> str:
    if not check.rows:
        return f"{check.subgroup}: no held-out row could be scored."
    metric, constant = ("MAE", "constant level") if check.ordinal else ("tau", "constant ranking")
    figures = [f"held-out {metric} {check.score:z.3f}, {constant} {check.constant:z.3f}"]
    if pick_one:
        figures.append(f"hit rate {check.metrics['top1']:.3f}, constant choice {check.constant_metrics['top1']:.3f}")
        if "log_loss" in check.metrics:
            loss, constant_loss = check.metrics["log_loss"], check.constant_metrics["log_loss"]
            figures.append(f"log_loss {loss:.3f}, constant choice {constant_loss:.3f}")
    elif "regret" in check.metrics:
        figures.append(f"regret {_amount(check.regret)}, best single label {_amount(check.best_label_regret)}")
    line = f"{check.subgroup}: {'; '.join(figures)}, on {check.rows:,} {rows}."
    if not check.beats_constant:
        line += f" The model is no better than the {constant}, beyond chance."
    elif check.beats_best_label is False:
        line += " Its first pick is no better than the best single label, beyond chance."
    return line


def _amount(value: float) -> str:
    """Scores come in any unit."""
    return f"{value:.4g}" if value < 1000 else f"{value:,.0f}"
